"""When `fixedPoint` stops: once the distance that is still to go is estimated to be within tol.

A step within tol proves little, since a slow contraction has far to go. So such a step is *marked*,
and when the largest move has halved since the mark, Aitken's extrapolation estimates how far each
entry has left. If any has too far, that step is the next mark.

Rounding, or an inexact f, can keep the moves from halving. The point then wanders, where a slow
one travels straight on, and no further step would bring it closer.
"""

from collections.abc import Iterable
from functools import partial, reduce
from string import ascii_letters
from typing import NamedTuple

from hilbertc.ir import build
from hilbertc.ir.build import FOREVER, ONE, ZERO, apply, const
from hilbertc.ir.nodes import EXACT, Node
from hilbertc.ir.operations import Op

# A move by this share of an entry may be rounding alone.
_ROUNDING = const(2.0**-50)
# Moves that shrink quickly may hide some that do not, and a few more such steps cost little.
_QUICK_MARGIN = const(256)
# A point wanders if it has come less than one step for every so many that it has made.
_DETOUR = const(16)
# Moves above this share of the point are more likely a spiral than noise, and get longer to halve.
_NOISE, _LONGEST_SPIRAL = const(1e-9), const(10_000)
# A mark is dropped if a move is this many times tol, as when the point leaves one that repels it.
_ESCAPE = const(16)


class Step(NamedTuple):
    """One tensor's new value and its move, and both as they were at the mark."""

    point: Node
    move: Node
    marked_point: Node
    marked_move: Node


class Verdict(NamedTuple):
    """The largest move, whether a move within tol is still in doubt, and what marks the step."""

    gap: Node
    in_doubt: Node
    is_marked: Node
    marked_gap: Node  # inf while there is no mark
    age: Node  # the steps since the mark


def move_of(first: Node, old: Node, new: Node, tol: Node) -> Node:
    """An entry that starts infinite may stay so. One that gets there moves by inf − inf, a NaN."""
    move = apply(Op.SUB, new, old)
    slight = apply(Op.MIN, tol, apply(Op.MUL, _ROUNDING, apply(Op.ABS, new)))
    stays = apply(Op.AND, apply(Op.EQ, new, old), apply(Op.EQ, old, first))
    is_still = apply(Op.OR, stays, apply(Op.LE, apply(Op.ABS, move), slight))
    return apply(Op.SELECT, is_still, ZERO, move)


def judged(steps: list[Step], marked_gap: Node, age: Node, counter: Node, tol: Node) -> Verdict:
    gap, age = _greatest(apply(Op.ABS, each.move) for each in steps), apply(Op.ADD, age, ONE)
    is_near, has_mark = apply(Op.LE, gap, tol), apply(Op.LT, marked_gap, FOREVER)
    has_halved = apply(Op.AND, is_near, apply(Op.LE, apply(Op.ADD, gap, gap), marked_gap))
    margin = apply(Op.ADD, const(2), apply(Op.DIV, _QUICK_MARGIN, apply(Op.MUL, age, age)))
    left = apply(Op.MUL, margin, _greatest(map(_still_to_go, steps)))
    is_close = _only_if([has_halved, has_mark], apply(Op.LE, left, tol))
    patience = apply(Op.ADD, _DETOUR, apply(Op.DIV, counter, const(8)))
    is_late = apply(Op.LE, patience, age)
    is_stuck = _only_if([is_near, has_mark, is_late], _is_stuck(steps, gap, age))
    # No rate is nearer to 1 than 1 − 2⁻⁵³, so this much needs no estimate.
    is_tiny = apply(Op.LE, gap, apply(Op.DIV, tol, const(EXACT)))
    is_sure = apply(Op.OR, is_tiny, apply(Op.OR, is_close, is_stuck))
    kept = apply(Op.SELECT, apply(Op.LE, gap, apply(Op.MUL, _ESCAPE, tol)), marked_gap, FOREVER)
    return Verdict(
        gap,
        apply(Op.AND, is_near, apply(Op.NOT, is_sure)),
        has_halved,
        apply(Op.SELECT, has_halved, gap, kept),
        apply(Op.SELECT, has_halved, ZERO, age),
    )


def _only_if(conditions: list[Node], test: Node) -> Node:
    """A branch, so that most iterations skip the test."""
    return apply(Op.SELECT, build.both(conditions), test, build.FALSE)


def _travelled(step: Step) -> Node:
    distance = apply(Op.ABS, apply(Op.SUB, step.point, step.marked_point))
    return apply(Op.SELECT, apply(Op.EQ, step.point, step.marked_point), ZERO, distance)


def _still_to_go(step: Step) -> Node:
    """If its moves shrank by q over a distance d, an entry has d · q / (1 − q) to go."""
    odds = apply(Op.ABS, apply(Op.DIV, step.move, apply(Op.SUB, step.marked_move, step.move)))
    distance = _travelled(step)
    moves = apply(Op.AND, build.mask(step.move), build.mask(distance))
    return apply(Op.SELECT, moves, apply(Op.MUL, distance, odds), ZERO)


def _is_stuck(steps: list[Step], gap: Node, age: Node) -> Node:
    def lead(step: Step) -> Node:
        straight = apply(Op.MUL, age, apply(Op.ABS, step.marked_move))
        each = apply(Op.SUB, apply(Op.MUL, _DETOUR, _travelled(step)), straight)
        return build.einsum([(each, ascii_letters[: each.rank])], "") if each.rank else each

    wanders = apply(Op.LE, reduce(partial(apply, Op.ADD), map(lead, steps)), ZERO)
    size = _greatest(apply(Op.ABS, each.point) for each in steps)
    is_faint = apply(Op.LE, gap, apply(Op.MUL, _NOISE, size))
    return apply(Op.AND, wanders, apply(Op.OR, is_faint, apply(Op.LE, _LONGEST_SPIRAL, age)))


def _greatest(tensors: Iterable[Node]) -> Node:
    found = []
    for each in tensors:
        while each.rank:
            each = apply(Op.MOST, each)
        found.append(each)
    return reduce(partial(apply, Op.MAX), found)
