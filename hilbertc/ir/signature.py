"""What a function looks like from outside: its sizes, shapes and results."""

from hilbertc.ir import build
from hilbertc.ir.nodes import Dtypes, Function, Node
from hilbertc.ir.operations import Op


def size_text(size: Node) -> str:
    """Return `4`, `S` or `T + 1`, and `?` for a size that only the data decide."""
    if size.op == Op.LONGEST:
        return " or ".join(map(size_text, size.args))
    terms, offset = build.linear(size)
    if any(atom.op != Op.SIZE or times != 1 for atom, times in terms.items()):
        return "?"
    names = " + ".join(atom.attr for atom in terms)
    return f"{names} + {offset}".replace("+ -", "- ") if names and offset else names or str(offset)


def shape_text(node: Node) -> str:
    return f"[{', '.join(map(size_text, node.shape))}]" if node.shape else "scalar"


def leaves(dtypes: Dtypes) -> list[str]:
    return [dtypes] if isinstance(dtypes, str) else [x for each in dtypes for x in leaves(each)]


def absent_axes(function: Function, result: Node) -> list[tuple[Node, ...]]:
    """Return, for each leading axis of a result that may not exist, the sizes that give it.

    A parameter that broadcasts is padded with axes of length 1. An axis of a result that comes
    from padding alone was never there, and is dropped.
    """
    optional = {size for each in function.parameters if each.broadcasts for size in each.node.shape}
    optional -= {s for each in function.parameters if not each.broadcasts for s in each.node.shape}
    axes = []
    kept = function.least_ranks.get(function.results.index(result), 0)
    for size in result.shape[: result.rank - kept]:
        sources = size.args if size.op == Op.LONGEST else (size,)
        if not all(each.op == Op.SIZE and each in optional for each in sources):
            break
        axes.append(sources)
    return axes
