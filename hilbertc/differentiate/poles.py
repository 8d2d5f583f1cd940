"""Which of 0 and infinity wins where the chain rule multiplies them. Both modes follow one rule.

1. A *gap* always wins: a branch not taken, a term masked out, or an entry that is not read.
2. Otherwise a *pole* wins, where a finite operand has an infinite derivative, as in `ln(0)`. The
   limit could be any number, so the product is NaN.
3. Otherwise an operation that *levels off* wins, as `exp` does at −inf and `1 / x` at inf. The
   infinity that it meets is a constant or an overflow, and the limit is 0.

A change of 0 does not show whether it is a gap. So from the first factor that may make a real
change 0, as far as the last pole, a change has a *trail* beside it. That is a number from 0 up,
which passes the same branches, masks and indices, is multiplied by nothing, and is 0 only in a gap.

Loops seldom carry the infinite value of a pole only to drop it. So for such poles a loop saves the
cost of carrying a trail, and what it carries counts as having no gaps. That can only give a NaN.
"""

import math

from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.terms import (
    Change,
    Operand,
    built,
    derivative_factors,
    is_scale,
    operands_of,
)
from hilbertc.ir import build
from hilbertc.ir.build import ONE, ZERO, apply
from hilbertc.ir.derivatives import Formula
from hilbertc.ir.entrywise import ENTRYWISE, pole_of
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op, Reduction


def may_vanish(activity: Activity, node: Node, position: int) -> bool:
    """Return whether a node's derivative in one operand may be 0 at a point, yet not around it."""

    def varies(formula: Formula) -> bool:
        if isinstance(formula, tuple):
            return any(varies(x) for x in formula[1:] if not isinstance(x, Op))
        return isinstance(formula, Node) and activity.varies(formula)

    if node.op in ENTRYWISE:
        factors = derivative_factors(node, position)
        return any(varies(x) for x in factors if not _is_plain(built(x)))
    if node.op in (Op.EINSUM, Op.CHAIN):
        return activity.positions(node) != [position]
    if node.op == Op.SOLVE:
        return activity.varies(node.args[0])
    return node.op == Op.REDUCE and node.attr is Reduction.PRODUCT


def _is_plain(factor: Node) -> bool:
    return factor.kind is not Kind.REAL or is_scale(factor)


def masks_of(node: Node, position: int) -> list[Node]:
    """Return the factors of an entrywise node's derivative that make gaps."""
    factors = [built(x) for x in derivative_factors(node, position)]
    return [build.mask(x) for x in factors if x.kind is not Kind.REAL and not x.constant]


def masks_among(node: Node, position: int) -> list[Operand]:
    """Return the gaps that the other operands of an `einsum` or a `chain` make."""
    others = [x for at, x in enumerate(operands_of(node)) if at != position]
    gapped = [x for x in others if x.has_gaps or x.value.kind is not Kind.REAL]
    return [Operand(build.mask(x.value), x.letters) for x in gapped]


def everywhere(like: Node) -> Change:
    """Return a trail with no gaps."""
    return Change(build.broadcast(ONE, like.shape))


def trail_of(change: Change, trail: Change | None) -> Change:
    """Return the trail of a change that is about to be multiplied, given any that it has so far."""
    if not change.has_gaps or (trail and not trail.has_gaps):
        return everywhere(change.value)
    present = build.mask(change.value)
    if trail:
        present = apply(Op.OR, present, build.mask(trail.value))
    return Change(build.number(present), True)


def at_poles(node: Node, position: int, change: Change, trail: Change | None) -> Change:
    """Return a change with NaN for each 0 that is no gap, and is about to meet a pole."""
    pole = pole_of(node, position)
    if pole is None or trail is None or not change.has_gaps:
        return change
    is_lost = [built(pole), apply(Op.EQ, change.value, ZERO)]
    is_lost += [build.mask(trail.value)] if trail.has_gaps else []
    return Change(apply(Op.SELECT, build.both(is_lost), build.const(math.nan), change.value), True)


def levelled(node: Node, position: int, tangent: Change, after_pole: Change | None) -> Change:
    """Return a tangent with 0 where the node has levelled off.

    `after_pole` is a trail that starts at the poles, and where that is not 0 the tangent stays.
    """
    factors = [built(x) for x in derivative_factors(node, position)]
    derivative = factors[0] if len(factors) == 1 else apply(Op.MUL, *factors)
    stays = build.mask(derivative)
    if len(node.args) > 1:  # the other operand can make it 0 too, and then it has a derivative
        stays = apply(Op.OR, stays, apply(Op.LT, apply(Op.ABS, tangent.value), build.FOREVER))
    if after_pole:
        stays = apply(Op.OR, stays, build.mask(after_pole.value))
    return tangent._replace(value=apply(Op.SELECT, stays, tangent.value, ZERO))
