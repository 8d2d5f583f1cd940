"""The IR as text, one operation a line, with each body indented under its owner."""

from collections.abc import Sequence

from hilbertc.ir import walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import BINDERS, EFFECTS, Op
from hilbertc.ir.scopes import outside_inputs
from hilbertc.ir.signature import shape_text

_UNLISTED = frozenset({Op.CONST, Op.SIZE, Op.PARAM, Op.COUNTER, Op.CARRIED, Op.ACTIVE, Op.INDEX})


def show(function: Function) -> str:
    """Return a listing of a function."""
    names = _names(function)

    def listed(items: Sequence[Node]) -> str:
        return ", ".join(names[item] for item in items)

    def inputs(node: Node) -> Sequence[Node]:
        if node.op == Op.LOOP or node.op in BINDERS:
            return outside_inputs(node)
        return () if node.op in _UNLISTED else node.args

    def block(roots: Sequence[Node], known: Sequence[Node]) -> list[str]:
        lines, outside = [], set(known)
        for node in walk.ordered(roots, lambda x: () if x in outside else inputs(x)):
            if node in outside or node.op in _UNLISTED:
                continue
            typed = "" if node.op in EFFECTS else f": {node.kind.value} {shape_text(node)}"
            head, inside = f"{node.op}{_attr(node)}({listed(node.args)})", []
            if node.op == Op.LOOP:
                loop = Loop.of(node)
                head = f"loop {loop.name}, for {names[loop.counter]} < {names[loop.count]}"
                head += f" if {names[loop.live]}:"
                inside = [f"carry {listed(loop.variables)} from {listed(loop.firsts)}"]
                inside += block(loop.iteration, inputs(node))
                inside.append(f"while {names[loop.go]}, next {listed(loop.nexts)}")
            elif node.op in BINDERS:
                binder = Binder.of(node)
                head = f"{node.op}{_attr(node)} for {names[binder.index]} < {names[binder.count]}:"
                inside = [*block(binder.body, inputs(node)), listed(binder.body)]
            lines += [f"{names[node]}{typed} = {head}", *(f"  {line}" for line in inside)]
        return lines

    return "\n".join([*block(function.roots, ()), f"return {listed(function.results)}"])


def _names(function: Function) -> dict[Node, str]:
    names, numbered = {}, 0
    for node in walk.ordered(function.roots):
        if node.op == Op.CONST:
            value = repr(node.constant).removesuffix(".0")
            names[node] = str(value == "1").lower() if node.kind is Kind.MASK else value
        elif node.op in (Op.SIZE, Op.PARAM):
            names[node] = node.attr if node.op == Op.SIZE else node.attr[0]
        else:
            unnamed = node.op if node.op in (Op.COUNTER, Op.ACTIVE, Op.INDEX) else ""
            names[node] = f"{function.names.get(node, unnamed)}%{numbered}"
            numbered += 1
    return names


def _attr(node: Node) -> str:
    match node.op:
        case Op.EINSUM:
            return f"[{','.join(node.attr[0])}->{node.attr[1]}]"
        case Op.SCATTER:
            return f"_{'add' if node.attr[1] else 'set'}{list(node.attr[0])}"
        case Op.CHECK:
            return f"[{'{}'.join(node.attr.parts) + (node.attr.after_instance or '')!r}]"
        case Op.TRACE:
            return f"[{'{}'.join(node.attr)!r}]"
        case Op.LOOP:
            return ""
        case Op.GATHER | Op.BROADCAST:
            return str(list(node.attr))
    return "" if node.attr is None else f"[{node.attr}]"
