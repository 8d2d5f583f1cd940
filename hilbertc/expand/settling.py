"""When `fixedPoint` stops: once it knows of a point within tol that f hardly moves at all.

A step within tol proves little, since a slow contraction has far to go. But if f moves a point by a
millionth of tol, and contracts by a millionth or more, then that point is within tol of the limit.

To wait for so short a step would take half as many iterations again. So a step within tol is
*marked*, and when the largest move has halved since the mark, the secant through the two steps is
followed to where its move is least. This is Anderson's extrapolation, with a memory of one. So near
the limit f is as good as linear, and the move at that point is known without calling f. If it is
not negligible, or the point is not near, then this step is the next mark.

A step is also looked at if that halving is overdue. The moves may just shrink slowly. Or an inexact
f may keep them from shrinking at all. Such a point wanders, and no step brings it closer.
"""

from collections.abc import Iterable
from functools import partial, reduce
from typing import NamedTuple

from hilbertc.ir import build
from hilbertc.ir.build import FOREVER, ZERO, apply, const
from hilbertc.ir.nodes import EXACT, MOST_FIXED_POINT_ITERATIONS, Node
from hilbertc.ir.operations import Op

# A move by this share of an entry may be rounding alone.
_ROUNDING = const(2.0**-50)
# A secant is followed only if the moves have shrunk to this share, as they do not near a point that
# repels.
_SHRINKING = const(0.9)
# A secant falls short where the derivative of f is 1 at the limit, so its length gets a margin.
_MARGIN = const(8)
# A secant cannot see a corner of f that lies ahead. But once the moves are this share of tol, no
# corner matters unless f contracts by less than this share.
SHORT = const(1e-3)
# A point wanders if it has come less than one step for every so many that it has made, and by less
# than this share of tol for each.
_DETOUR, _CREEP = const(16), const(1e-4)


class Step(NamedTuple):
    """One tensor at the start, before a step and after it, and its point and move at the mark."""

    first: Node
    old: Node
    new: Node
    marked_point: Node
    marked_move: Node

    @property
    def gaps(self) -> Node:
        """An entry that starts infinite may stay so. One that gets there moves by NaN."""
        stays = apply(Op.AND, apply(Op.EQ, self.new, self.old), apply(Op.EQ, self.old, self.first))
        return apply(Op.SELECT, stays, ZERO, apply(Op.ABS, apply(Op.SUB, self.new, self.old)))

    @property
    def rounding(self) -> Node:
        return apply(Op.MUL, _ROUNDING, apply(Op.ABS, self.new))

    @property
    def move(self) -> Node:
        """The move back, where it is more than rounding. It shares no table with `gaps`."""
        back = apply(Op.SUB, self.old, self.new)
        return apply(Op.SELECT, apply(Op.LT, self.rounding, apply(Op.ABS, back)), back, ZERO)

    @property
    def fall(self) -> Node:
        """How much less the move is than at the mark."""
        return apply(Op.SUB, self.marked_move, self.move)

    @property
    def travelled(self) -> Node:
        distance = apply(Op.ABS, apply(Op.SUB, self.new, self.marked_point))
        return apply(Op.SELECT, apply(Op.EQ, self.new, self.marked_point), ZERO, distance)


class Mark(NamedTuple):
    """What is known of the step that was last marked."""

    gap: Node  # its largest move: inf before the first mark, and 0 once the search is done
    iteration: Node
    peak_before: Node  # the largest gap between the mark before and this one
    peak_since: Node


def goes_on(gap: Node, mark: Mark, tol: Node) -> Node:
    """A gap that is NaN ends the loop too."""
    in_doubt = apply(Op.AND, apply(Op.LE, gap, tol), apply(Op.LT, ZERO, mark.gap))
    return apply(Op.OR, apply(Op.LT, tol, gap), in_doubt)


def judged(
    steps: list[Step], mark: Mark, counter: Node, tol: Node, may_mark: Node
) -> tuple[Node, Node, Mark]:
    """Return the largest move, whether the step is marked, and the mark from now on.

    Most steps only find their gap. All else stands in one branch, which only a marked step takes.
    """
    gap, age = greatest(each.gaps for each in steps), apply(Op.SUB, counter, mark.iteration)
    peak = apply(Op.MAX, mark.peak_since, gap)
    has_halved = apply(Op.LE, apply(Op.ADD, gap, gap), mark.gap)
    is_late = apply(Op.LE, apply(Op.ADD, _DETOUR, apply(Op.DIV, counter, const(8))), age)
    is_due = apply(Op.AND, apply(Op.LE, gap, tol), apply(Op.OR, has_halved, is_late))
    is_marked = apply(Op.AND, is_due, may_mark)
    has_mark = apply(Op.LT, mark.gap, FOREVER)
    has_shrunk = apply(Op.LE, gap, apply(Op.MUL, _SHRINKING, mark.gap))
    is_stalled = apply(Op.AND, is_late, apply(Op.LE, mark.peak_before, peak))
    travelled = greatest(each.travelled for each in steps)
    largest_move = greatest(apply(Op.ABS, each.move) for each in steps)
    is_short = apply(Op.LE, largest_move, apply(Op.MUL, SHORT, tol))
    reasons = [
        # No rate is nearer to 1 than 1 − 2⁻⁵³, so this much needs no more evidence.
        apply(Op.LE, gap, apply(Op.DIV, tol, const(EXACT))),
        apply(Op.LE, largest_move, ZERO),
        build.both([has_mark, has_shrunk, is_short, _is_near(steps, travelled, tol)]),
        build.both([has_mark, is_stalled, _wanders(steps, travelled, age, tol)]),
    ]
    marked_gap = apply(Op.SELECT, reduce(partial(apply, Op.OR), reasons), ZERO, gap)
    marked, kept = Mark(marked_gap, counter, peak, ZERO), mark._replace(peak_since=peak)
    return gap, is_marked, Mark(*map(partial(apply, Op.SELECT, is_marked), marked, kept))


def _is_near(steps: list[Step], travelled: Node, tol: Node) -> Node:
    """Return whether the secant leads within tol to a negligible move."""
    share = apply(
        Op.DIV,
        total(apply(Op.MUL, each.move, each.fall) for each in steps),
        total(apply(Op.MUL, each.fall, each.fall) for each in steps),
    )

    def beyond_rounding(step: Step) -> Node:
        left = apply(Op.SUB, step.move, apply(Op.MUL, share, step.fall))
        return apply(Op.SUB, apply(Op.ABS, left), step.rounding)

    negligible = apply(Op.DIV, tol, const(MOST_FIXED_POINT_ITERATIONS))
    is_still = apply(Op.LE, greatest(map(beyond_rounding, steps)), negligible)
    to_go = apply(Op.MUL, apply(Op.ABS, share), travelled)
    return apply(Op.AND, is_still, apply(Op.LE, apply(Op.MUL, _MARGIN, to_go), tol))


def _wanders(steps: list[Step], travelled: Node, age: Node, tol: Node) -> Node:
    def lead(step: Step) -> Node:
        straight = apply(Op.MUL, age, apply(Op.ABS, step.marked_move))
        return apply(Op.SUB, apply(Op.MUL, _DETOUR, step.travelled), straight)

    allowed = apply(Op.MUL, tol, apply(Op.MIN, apply(Op.MUL, _CREEP, age), build.ONE))
    return apply(
        Op.AND, apply(Op.LE, total(map(lead, steps)), ZERO), apply(Op.LE, travelled, allowed)
    )


def total(tensors: Iterable[Node]) -> Node:
    return reduce(partial(apply, Op.ADD), [build.total(x) if x.rank else x for x in tensors])


def greatest(tensors: Iterable[Node]) -> Node:
    return reduce(partial(apply, Op.MAX), [build.extreme(Op.MOST, each) for each in tensors])
