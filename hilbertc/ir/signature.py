"""What a function looks like from outside: its sizes, shapes and results."""

from hilbertc.ir import build
from hilbertc.ir.nodes import Function, Node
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


def guessed_sizes(function: Function) -> list[Node]:
    """Return the sizes that only parameters with a guessed rank have."""
    exact = {size for x in function.parameters if not x.broadcasts for size in x.node.shape}
    return [size for x in function.parameters for size in x.node.shape if size not in exact]


def absent_axes(function: Function, result: Node) -> list[tuple[Node, ...]]:
    """Return the sizes that give each axis of a result, up to the last that may not exist.

    A parameter that broadcasts is padded with axes of length 1. An axis of a result that comes
    from padding alone was never there, and is dropped. It is a leading one, or one that a
    derivative adds. An axis that always exists is given by no sizes.
    """
    optional = guessed_sizes(function)
    axes: list[tuple[Node, ...]] = []
    kept = function.least_ranks.get(function.results.index(result), 0)
    for size in result.shape[: result.rank - kept]:
        sources = size.args if size.op == Op.LONGEST else (size,)
        is_optional = all(each.op == Op.SIZE and each in optional for each in sources)
        axes.append(
            sources if is_optional and (all(axes) or size in function.variable_sizes) else ()
        )
    while axes and not axes[-1]:
        axes.pop()
    return axes
