"""Sizes that a count never exceeds. No size may depend on an index or on a loop's iteration."""

from functools import reduce

from hilbertc.differentiate.terms import masked
from hilbertc.ir import build, walk
from hilbertc.ir.build import ZERO, apply, const
from hilbertc.ir.nodes import LARGEST_COUNT, Kind, Node
from hilbertc.ir.operations import Op, Reduction

_SMALL = 1024
_DEEPEST = 8


def is_size(count: Node) -> bool:
    return not (count.loops or count.indices)


def from_zero(count: Node) -> Node:
    """Return a count, or 0 if it is negative, as a whole number however little is proved of it."""
    raised = count if count.low >= 0 else apply(Op.MAX, count, ZERO)
    return raised if raised.kind is Kind.INTEGER else apply(Op.NATURAL, count)


def upper_bound(count: Node) -> Node | None:
    """Return a size that is at least a count wherever that is evaluated, if one can be found."""
    if is_size(count):
        return from_zero(count)
    bound = _above(count, _DEEPEST)
    return bound and apply(
        Op.NATURAL, bound if bound.kind is Kind.INTEGER else apply(Op.CEIL, bound)
    )


def _above(x: Node, depth: int) -> Node | None:
    if not x.loops:
        return _over_indices(x)
    if x.kind is Kind.INTEGER and x.high <= _SMALL:
        return const(x.high)
    if not depth:
        return None
    match x.op:
        case Op.COUNTER | Op.INDEX if x.args[0].kind is Kind.INTEGER:
            return _above(x.args[0], depth - 1)
        case Op.NATURAL | Op.GATHER:
            bound = _above(x.args[0], depth - 1)
            return bound and apply(Op.MAX, bound, ZERO)
        case Op.SUB if x.args[1].kind is Kind.INTEGER and x.args[1].low >= 0:
            return _above(x.args[0], depth - 1)
        case Op.MIN:
            return _above(x.args[0], depth - 1) or _above(x.args[1], depth - 1)
        case Op.ADD | Op.MAX | Op.SELECT:
            a, b = (_above(each, depth - 1) for each in x.args[-2:])
            return a and b and apply(Op.ADD if x.op == Op.ADD else Op.MAX, a, b)
    return None


def _over_indices(x: Node) -> Node:
    """Return the greatest entry of x that could be a count, for any values of its indices."""
    if x.kind is not Kind.INTEGER:
        x = masked(apply(Op.LE, build.number(x), const(LARGEST_COUNT)), build.number(x))
    free = [_index_of(x, level) for level in x.indices]
    # An index whose count reads another must be bound first.
    free.sort(key=lambda index: (-len(index.indices), index.attr))
    most = build.extreme(Op.MOST, x)
    return reduce(lambda body, index: build.reduced(Reduction.MOST, index, body), free, most)


def _index_of(x: Node, level: int) -> Node:
    reached = walk.ordered([x], lambda node: node.args if level in node.indices else ())
    return next(node for node in reached if node.op == Op.INDEX and node.attr == level)
