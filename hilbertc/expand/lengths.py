"""Numbers that say how many: the length of a new axis, and the bound of a `for`."""

from hilbertc.diagnostics import Span
from hilbertc.expand.context import Context
from hilbertc.ir import bounds, build
from hilbertc.ir.build import ZERO
from hilbertc.ir.nodes import LARGEST_COUNT, Kind, Node
from hilbertc.ir.operations import Op

KEEP_ONE_LENGTH = (
    "keep one length, carry how many entries count, and reduce those, as in `sum(x[:k])`"
)
_REDUCE_INSTEAD = (
    "only a reduction's bound or slice may vary, as in `sum(x[j] for j < i)` or `sum(x[:i])`;\n"
    "to store it, keep one length, as in `[(j < i) · x[j] for j < n]`"
)


def length(context: Context, n: Node, complaint: str, span: Span) -> Node:
    """Return a number as the length of an axis, and raise `complaint` where it is none."""
    return fixed(context, n if bounds.at_most(ZERO, n) else _natural(context, n, complaint), span)


def count(context: Context, n: Node, complaint: str) -> Node:
    """Return a number as a count of terms or iterations, which may differ each time."""
    if bounds.at_most(ZERO, n):
        return n
    if n.kind is not Kind.INTEGER or n.high > LARGEST_COUNT:
        return _natural(context, n, complaint)
    context.check(build.apply(Op.LE, ZERO, n), complaint, n)
    return build.apply(Op.MAX, n, ZERO)  # unlike `natural`, bounds can be proved through this


def fixed(context: Context, size: Node, span: Span) -> Node:
    """Return a length, or refuse one that is not the same throughout a call."""
    if size.loops:
        title = "this length would change from one iteration of a loop to the next"
        raise context.error("H305", title, span, hint=_REDUCE_INSTEAD)
    if size.indices:
        name = context.indices[max(size.indices)].name
        title = f"this length depends on `{name}`, so the tensor would be ragged"
        raise context.error("H305", title, span, hint=_REDUCE_INSTEAD)
    return size


def _natural(context: Context, n: Node, complaint: str) -> Node:
    natural = build.apply(Op.NATURAL, n)
    context.check(build.apply(Op.EQ, natural, n), complaint, n)
    return natural
