"""How a refined `fixedPoint` tells a tiny limit from a limit of 0.

Once only fading entries move, the point is marked, and they all *restart* from almost 0. One whose
limit is 0 stays there. Any other rises to its limit, and is refined like the rest.

But f may overflow or cancel so near to 0, and most of its checks are waived there. So the outcome
stands only if some entry has found a tiny limit, and all are as near to the mark as tol promised.
Otherwise the marked point is the result.
"""

from functools import partial
from typing import NamedTuple

from hilbertc.expand.refining import (
    NO_PROGRESS,
    Entries,
    Progress,
    count,
    examined,
    finite_size,
    has_come_to_rest,
    progressed,
)
from hilbertc.expand.settling import Step
from hilbertc.ir import build
from hilbertc.ir.build import FOREVER, ONE, ZERO, apply, const
from hilbertc.ir.nodes import MOST_FIXED_POINT_ITERATIONS, Node
from hilbertc.ir.operations import Op

# Entries restart from here, and not from 0, which may be a pole or another fixed point.
_FLOOR = const(1e-290)
# One that does not rise ends here, where a derivative can still square its reciprocal.
_AS_GOOD_AS_ZERO = const(1e-100)
# A tiny limit is news if the marked point misses it by this share.
_NEWS = const(1e-7)


class Refinement(NamedTuple):
    """What becomes of a step past tol."""

    progress: Progress
    points: list[Node]  # from which the search goes on


def refined(steps: list[Step], before: Progress, counter: Node, tol: Node) -> Refinement:
    has_restarted = apply(Op.LT, ZERO, before.has_restarted)
    entries = [_since_restart(each, before) for each in examined(steps, counter, tol)]
    after = progressed(entries, before, counter)
    is_last = apply(Op.LE, const(MOST_FIXED_POINT_ITERATIONS - 1), counter)
    is_done = apply(Op.LE, after.mattering, ZERO)
    is_due = build.both([is_done, *(apply(Op.NOT, x) for x in (has_restarted, is_last))])
    restarts = apply(Op.AND, is_due, _any([_lies_above_floor(x.step, x.fades) for x in entries]))
    stops = apply(Op.OR, apply(Op.OR, is_done, is_last), _any([*map(_has_broken, steps)]))
    ends = apply(Op.AND, has_restarted, stops)
    strays = _any([_has_strayed(each, tol) for each in steps])
    has_found = _any([_has_found_a_limit(each, tol) for each in entries])
    stands = apply(Op.AND, has_found, apply(Op.NOT, strays))
    was_thrown = apply(
        Op.MAX, before.was_thrown, build.number(apply(Op.AND, has_restarted, strays))
    )

    def point(each: Entries) -> Node:
        new, marked = each.step.new, each.step.marked_point
        lowered = apply(Op.SELECT, each.fades, _no_larger(new, _FLOOR), new)
        has_risen = apply(Op.LT, _FLOOR, apply(Op.ABS, new))
        found = apply(Op.SELECT, has_risen, new, _no_larger(marked, _AS_GOOD_AS_ZERO))
        last = apply(Op.SELECT, stands, found, marked)
        return apply(Op.SELECT, restarts, lowered, apply(Op.SELECT, ends, last, new))

    afresh = NO_PROGRESS._replace(iteration=counter, has_restarted=ONE)
    after = after._replace(
        mattering=apply(Op.SELECT, ends, ZERO, after.mattering), was_thrown=was_thrown
    )
    progress = Progress(*map(partial(apply, Op.SELECT, restarts), afresh, after))
    return Refinement(progress, [*map(point, entries)])


def _since_restart(entries: Entries, progress: Progress) -> Entries:
    """After a restart, distances are from the floor. An entry fades only below its mark.

    None does if f threw the point far from there, as Newton's step does, since 0 is then no limit.
    """
    has_restarted = apply(Op.LT, ZERO, progress.has_restarted)
    new, marked = map(finite_size, (entries.step.new, entries.step.marked_point))
    is_low = apply(Op.OR, apply(Op.NOT, has_restarted), apply(Op.LE, new, marked))
    return entries._replace(
        fades=build.both([entries.fades, is_low, apply(Op.LE, progress.was_thrown, ZERO)]),
        distance=apply(Op.SELECT, has_restarted, apply(Op.SUB, new, _FLOOR), entries.distance),
    )


def _lies_above_floor(step: Step, among: Node) -> Node:
    return apply(Op.AND, among, apply(Op.LT, _FLOOR, apply(Op.ABS, step.new)))


def _from_mark(step: Step) -> Node:
    """This shares no table with `Step.travelled`, or every step would have to work it out."""
    back = apply(Op.ABS, apply(Op.SUB, step.marked_point, step.new))
    return apply(Op.SELECT, apply(Op.NE, step.marked_point, step.new), back, ZERO)


def _has_broken(step: Step) -> Node:
    return apply(Op.NOT, apply(Op.LT, _from_mark(step), FOREVER))


def _has_strayed(step: Step, tol: Node) -> Node:
    """Two points within tol of one limit are within twice that of each other, but for rounding."""
    rounding = apply(Op.MUL, _NEWS, finite_size(step.marked_point))
    allowed = apply(Op.ADD, apply(Op.ADD, tol, tol), rounding)
    return apply(Op.NOT, apply(Op.LE, _from_mark(step), allowed))


def _has_found_a_limit(entries: Entries, tol: Node) -> Node:
    size = apply(Op.ABS, entries.step.new)
    is_news = apply(Op.LT, apply(Op.MUL, _NEWS, size), _from_mark(entries.step))
    return build.both([has_come_to_rest(entries), apply(Op.LE, size, tol), is_news])


def _no_larger(x: Node, bound: Node) -> Node:
    return apply(Op.MAX, apply(Op.MIN, x, bound), apply(Op.NEG, bound))


def _any(masks: list[Node]) -> Node:
    return apply(Op.LT, ZERO, count(masks))
