"""When `fixedPoint` stops: once the distance that is still to go is estimated to be within tol.

A step within tol proves little, since a slow contraction has far to go. So such a step is *marked*,
and when the largest move has halved since the mark, Aitken's extrapolation estimates how far each
entry has left. If any has too far, that step is the next mark.

A quick part of an entry's move can hide a slow part. But the limit that is extrapolated then
*drifts* from mark to mark, as fast as the slow part moves. So that drift must be fading too.

A step is also looked at if that halving is overdue. The moves may just shrink slowly, as they do
where the derivative of f is 1 at the limit, and then the estimate gets a wider margin. Or rounding,
or an inexact f, may keep them from shrinking. Such a point wanders, where a slow one travels
straight on, and no step brings it closer.
"""

from collections.abc import Iterable
from functools import partial, reduce
from typing import NamedTuple

from hilbertc.ir import build
from hilbertc.ir.build import FOREVER, ONE, ZERO, apply, const
from hilbertc.ir.nodes import EXACT, MOST_FIXED_POINT_ITERATIONS, Node
from hilbertc.ir.operations import Op

# A move by this share of an entry may be rounding alone.
_ROUNDING = const(2.0**-50)
# Moves that shrink quickly may hide some that do not, and a few more such steps cost little.
_QUICK_MARGIN = const(256)
# Overdue moves give an estimate if they have shrunk to this share. Its margin is this much wider.
_SLOW_SHRINKING, _SLOW_MARGIN = const(0.9), const(4)
# A point wanders if it has come less than one step for every so many that it has made.
_DETOUR = const(16)
# Moves above this share of the point are more likely a spiral than noise, and get longer to halve.
_NOISE, _LONGEST_SPIRAL = const(1e-9), const(20_000)
# A mark is dropped if a move is this many times tol, as when the point leaves one that repels it.
_ESCAPE = const(16)
# Extrapolation magnifies rounding, so a drift by this share of the largest entry is none.
_ROUNDED_DRIFT = const(2.0**-48)
# Uneven marks make even a steady drift wobble, so it must first shrink by this factor.
_FIRST_FADE = const(16)


class Step(NamedTuple):
    """One tensor at the start, before a step and after it, and three things from the mark."""

    first: Node
    old: Node
    new: Node
    marked_point: Node
    marked_move: Node
    marked_limit: Node  # inf if the mark was the first, and so gave no estimate

    @property
    def gaps(self) -> Node:
        """An entry that starts infinite may stay so. One that gets there moves by NaN."""
        stays = apply(Op.AND, apply(Op.EQ, self.new, self.old), apply(Op.EQ, self.old, self.first))
        return apply(Op.SELECT, stays, ZERO, apply(Op.ABS, apply(Op.SUB, self.new, self.old)))

    @property
    def move(self) -> Node:
        """The move back, where it is more than rounding. It shares no table with `gaps`."""
        back = apply(Op.SUB, self.old, self.new)
        slight = apply(Op.MUL, _ROUNDING, apply(Op.ABS, self.new))
        return apply(Op.SELECT, apply(Op.LT, slight, apply(Op.ABS, back)), back, ZERO)

    @property
    def travelled(self) -> Node:
        distance = apply(Op.ABS, apply(Op.SUB, self.new, self.marked_point))
        return apply(Op.SELECT, apply(Op.EQ, self.new, self.marked_point), ZERO, distance)

    @property
    def left(self) -> Node:
        """If its moves shrank by q over a distance d, an entry has d · q / (1 − q) to go."""
        odds = apply(Op.DIV, self.move, apply(Op.SUB, self.marked_move, self.move))
        distance = apply(Op.SUB, self.new, self.marked_point)
        moves = apply(Op.AND, build.mask(self.move), build.mask(self.travelled))
        return apply(Op.SELECT, moves, apply(Op.MUL, distance, odds), ZERO)

    def limit(self, mark: "Mark") -> Node:
        has_mark = apply(Op.LT, mark.gap, FOREVER)
        return apply(Op.SELECT, has_mark, apply(Op.ADD, self.new, self.left), FOREVER)


class Mark(NamedTuple):
    """The largest move at the mark, and its iteration. The move is inf before, and 0 once done."""

    gap: Node
    iteration: Node
    drift: Node  # what the limit's drift in a step must fade from; inf if that is not known


def goes_on(gap: Node, mark: Mark, tol: Node) -> Node:
    """A gap that is NaN ends the loop too."""
    in_doubt = apply(Op.AND, apply(Op.LE, gap, tol), apply(Op.LT, ZERO, mark.gap))
    return apply(Op.OR, apply(Op.LT, tol, gap), in_doubt)


def judged(steps: list[Step], mark: Mark, counter: Node, tol: Node) -> tuple[Node, Node, Mark]:
    """Return the largest move, whether the step is marked, and the mark from now on.

    Most steps only find their gap. All else stands in one branch, which only a marked step takes.
    """
    gap, age = _greatest(each.gaps for each in steps), apply(Op.SUB, counter, mark.iteration)
    has_halved = apply(Op.LE, apply(Op.ADD, gap, gap), mark.gap)
    is_late = apply(Op.LE, apply(Op.ADD, _DETOUR, apply(Op.DIV, counter, const(8))), age)
    is_marked = apply(Op.AND, apply(Op.LE, gap, tol), apply(Op.OR, has_halved, is_late))
    has_mark = apply(Op.LT, mark.gap, FOREVER)
    has_shrunk = apply(Op.LE, gap, apply(Op.MUL, _SLOW_SHRINKING, mark.gap))
    to_go = apply(Op.MUL, apply(Op.SELECT, has_halved, ONE, _SLOW_MARGIN), _still_to_go(steps, age))
    drift = _greatest(_drift(each, mark, age) for each in steps)
    is_steady, allowed = _steadiness(drift, gap, mark, tol)
    is_near = apply(Op.AND, apply(Op.LE, to_go, tol), is_steady)
    reasons = [
        # No rate is nearer to 1 than 1 − 2⁻⁵³, so this much needs no estimate.
        apply(Op.LE, gap, apply(Op.DIV, tol, const(EXACT))),
        apply(Op.LE, _greatest(apply(Op.ABS, each.move) for each in steps), ZERO),
        build.both([has_mark, has_shrunk, is_near]),
        build.both([has_mark, is_late, _wanders(steps, age), _may_be_noise(steps, gap, counter)]),
    ]
    marked_gap = apply(Op.SELECT, reduce(partial(apply, Op.OR), reasons), ZERO, gap)
    kept = apply(Op.SELECT, apply(Op.LE, gap, apply(Op.MUL, _ESCAPE, tol)), mark.gap, FOREVER)
    choose = partial(apply, Op.SELECT, is_marked)
    following = map(choose, (marked_gap, counter, allowed), (kept, mark.iteration, mark.drift))
    return gap, is_marked, Mark(*following)


def _still_to_go(steps: list[Step], age: Node) -> Node:
    margin = apply(Op.ADD, const(2), apply(Op.DIV, _QUICK_MARGIN, apply(Op.MUL, age, age)))
    return apply(Op.MUL, margin, _greatest(apply(Op.ABS, each.left) for each in steps))


def _drift(step: Step, mark: Mark, age: Node) -> Node:
    drift = apply(Op.DIV, apply(Op.ABS, apply(Op.SUB, step.limit(mark), step.marked_limit)), age)
    size = apply(Op.ABS, step.new)
    largest = _greatest([apply(Op.SELECT, apply(Op.LT, size, FOREVER), size, ZERO)])
    slight = apply(Op.MUL, _ROUNDED_DRIFT, largest)
    return apply(Op.SELECT, apply(Op.LT, slight, drift), drift, ZERO)


def _steadiness(drift: Node, gap: Node, mark: Mark, tol: Node) -> tuple[Node, Node]:
    """Return whether the limit is steady, and what its drift must fade from next.

    It must have faded since every mark at half the pace of the moves, or never add up to tol.
    """
    faded = apply(Op.MUL, mark.drift, apply(Op.SQRT, apply(Op.DIV, gap, mark.gap)))
    harmless = apply(Op.DIV, tol, const(MOST_FIXED_POINT_ITERATIONS))
    is_known = apply(Op.AND, apply(Op.LT, ZERO, faded), apply(Op.LT, faded, FOREVER))
    has_faded = apply(Op.AND, is_known, apply(Op.LE, drift, faded))
    allowed = apply(
        Op.SELECT, is_known, apply(Op.MIN, drift, faded), apply(Op.DIV, drift, _FIRST_FADE)
    )
    return apply(Op.OR, has_faded, apply(Op.LE, drift, harmless)), allowed


def _wanders(steps: list[Step], age: Node) -> Node:
    def lead(step: Step) -> Node:
        straight = apply(Op.MUL, age, apply(Op.ABS, step.marked_move))
        each = apply(Op.SUB, apply(Op.MUL, _DETOUR, step.travelled), straight)
        return build.total(each) if each.rank else each

    return apply(Op.LE, reduce(partial(apply, Op.ADD), map(lead, steps)), ZERO)


def _may_be_noise(steps: list[Step], gap: Node, counter: Node) -> Node:
    size = _greatest(apply(Op.ABS, each.new) for each in steps)
    is_faint = apply(Op.LE, gap, apply(Op.MUL, _NOISE, size))
    return apply(Op.OR, is_faint, apply(Op.LE, _LONGEST_SPIRAL, counter))


def _greatest(tensors: Iterable[Node]) -> Node:
    return reduce(partial(apply, Op.MAX), [build.extreme(Op.MOST, each) for each in tensors])
