"""The IR as text, one operation a line, with each loop's turn indented under it."""

from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.signature import shape_text


def show(function: Function) -> str:
    """Return a listing of a function."""
    nodes = walk.ordered(function.roots)
    names: dict[Node, str] = {}
    by_loop: dict[int | None, list[Node]] = {}
    for node in nodes:
        if node.op == "const":
            value = repr(node.constant).removesuffix(".0")
            names[node] = str(value == "1").lower() if node.kind is Kind.MASK else value
        elif node.op in ("size", "param"):
            names[node] = node.attr if node.op == "size" else node.attr[0]
        else:
            hint = function.names.get(node, node.op if node.op in ("counter", "active") else "")
            names[node] = f"{hint}%{sum(map(len, by_loop.values()))}"
            by_loop.setdefault(max(node.loops, default=None), []).append(node)

    def listed(items: tuple[Node, ...]) -> str:
        return ", ".join(names[item] for item in items)

    def block(loop_id: int | None) -> list[str]:
        lines = []
        for node in by_loop.get(loop_id, []):
            if node.op == "loop":
                loop = Loop.of(node)
                head = f"{names[loop.counter]} < {names[loop.count]} if {names[loop.live]}"
                lines.append(f"{names[node]} = loop {loop.name}, for {head}:")
                turn = [f"carry {listed(loop.variables)} from {listed(loop.firsts)}"]
                turn += [*block(loop.id), f"while {names[loop.go]}, next {listed(loop.nexts)}"]
                lines += ["  " + line for line in turn]
            elif node.op not in ("counter", "carried", "active"):
                typed = f": {node.kind.value} {shape_text(node)}" * (node.op != "check")
                lines.append(f"{names[node]}{typed} = {node.op}{_attr(node)}({listed(node.args)})")
        return lines

    return "\n".join([*block(None), f"return {listed(function.results)}"])


def _attr(node: Node) -> str:
    match node.op:
        case "einsum":
            return f"[{','.join(node.attr[0])}->{node.attr[1]}]"
        case "scatter":
            return f"_{'add' if node.attr[1] else 'set'}{list(node.attr[0])}"
        case "check":
            return f"[{'{}'.join(node.attr)!r}]"
        case "gather" | "broadcast":
            return str(list(node.attr))
    return "" if node.attr is None else f"[{node.attr}]"
