"""Slices: `x[a:b]` reads or updates `x[a + range(b − a)]`, once its bounds are checked."""

import math
from collections.abc import Sequence

from hilbertc.expand.context import Context, SliceLength
from hilbertc.expand.differences import difference
from hilbertc.expand.values import Value
from hilbertc.ir import bounds, build
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


def positions(context: Context, syntax: tree.Slice, given: Value, size: Node) -> Node:
    """Return the positions that a slice names in an axis. `given` has the bounds that it writes."""
    assert isinstance(given, tuple)
    written = {
        each: build.number(context.ranked(value, 0, "the bound of a slice", each.span))
        for each, value in zip(tree.children(syntax), given, strict=True)
    }
    for each, bound in written.items():
        if bound.constant is not None and not math.isfinite(bound.constant):
            value = "NaN" if math.isnan(bound.constant) else "infinite"
            title = f"this bound of a slice is {value}, whatever the arguments are"
            hint = "a bound is a whole number from 0 to the axis's length; for an end, leave it out"
            context.slip("H703", title, each.span, hint=hint)
            break
    start = written[syntax.start] if syntax.start else ZERO
    stop = written[syntax.stop] if syntax.stop else size
    length = difference(stop, start)
    first, count = _natural(start), _natural(length)
    tests = [
        _holds(Op.EQ, first, start),
        _holds(Op.EQ, count, length),
        _holds(Op.LE, apply(Op.ADD, first, count) if syntax.stop else first, size),
    ]
    if syntax.stop and stop.kind is Kind.INTEGER:
        tests[-1] = _holds(Op.LE, stop, size)
    parts = (f"{context.doorway.name}: the slice ", ":", " does not fit an axis of size ", "")
    context.expect(build.both(tests), parts, [start, stop, size], syntax.span)
    if count.varies or count.loops:
        _note(context, syntax, count, size)
    return (
        apply(Op.ADD, first, apply(Op.IOTA, count)) if first is not ZERO else apply(Op.IOTA, count)
    )


def _natural(n: Node) -> Node:
    """Return a number as a count. Where it is none, the slice's check fails."""
    if bounds.at_most(ZERO, n):
        return n
    # Bounds can be proved through a `max`. But `range(n)` makes `natural`, and should be as long.
    is_ragged = n.kind is Kind.INTEGER and (n.loops or n.indices)
    return apply(Op.MAX, n, ZERO) if is_ragged else apply(Op.NATURAL, n)


def _holds(op: Op, a: Node, b: Node) -> Node:
    """Return a comparison, or true where that is plain. A clamped integer need only be tested."""
    if op == Op.EQ and a is not b and b.kind is Kind.INTEGER:
        return apply(Op.LE, ZERO, b)
    return TRUE if a is b or (op == Op.LE and bounds.at_most(a, b)) else apply(op, a, b)


def _note(context: Context, syntax: tree.Slice, count: Node, size: Node) -> None:
    """Note a length that may have to be removed, with the most that it can be."""
    limits: Sequence[Node] = context.slices[size].limits if size in context.slices else [size]
    known = context.slices.get(count, SliceLength(context.place(syntax.span), ()))
    context.slices[count] = SliceLength(known.place, tuple(dict.fromkeys((*known.limits, *limits))))
