"""How `fixedPoint` goes on past tol, if a derivative passes through it.

A derivative is taken at the point that was found. An entry far below tol may have no correct digit
there, and then neither has its derivative. So the iteration continues until each entry's move is
small beside that entry.

An entry *fades* if it is within tol of 0, and shrinks fast enough to get there. Its limit may be 0,
and to follow it would take until it underflowed. So once nothing else matters, all such entries are
lowered to almost 0 in one step. One whose limit is not 0 then rises again, and is followed.

An entry that is rounding alone never gets so far, nor does any if f is inexact. So the iteration
also ends after a while with no *progress*. That is any of these, each of which starts the records
of the later ones afresh:

1. a new high in the number of entries that have left their start and come to rest;
2. a new low in the largest move of the others;
3. a new high in how far those have come from their start.
"""

from functools import partial
from typing import NamedTuple

from hilbertc.expand.settling import SHORT, Step, greatest, total
from hilbertc.ir import build
from hilbertc.ir.build import FOREVER, ONE, ZERO, apply, const
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

# No move matters that is this share of its entry, or that is about to underflow.
_FINEST, _TINY = const(1e-13), const(1e-300)
# Fading entries are lowered to this, and not to 0, where f may have a pole.
_FLOOR = const(1e-100)
# Progress is awaited for so many iterations, and for an eighth as many again as have been made.
_PATIENCE = const(16)


class Progress(NamedTuple):
    """What is known of the iterations past tol."""

    mattering: Node  # how many entries still move and do not fade, or 0 once they are done
    most_at_rest: Node
    least_move: Node
    farthest: Node
    iteration: Node  # the last that made progress
    lowering: Node  # the one in which fading entries are lowered, or 0 if none is yet


NO_PROGRESS = Progress(FOREVER, ZERO, FOREVER, ZERO, ZERO, ZERO)


def progressed(steps: list[Step], before: Progress, counter: Node, tol: Node) -> Progress:
    """Return what is known after one more step."""
    after = _recorded(steps, before, counter, tol)
    highest = greatest(
        apply(Op.SELECT, _fades(each, counter, tol), apply(Op.ABS, each.new), ZERO)
        for each in steps
    )
    are_done = apply(Op.LE, apply(Op.MAX, after.mattering, before.lowering), ZERO)
    will_lower = apply(Op.AND, are_done, apply(Op.LT, _FLOOR, highest))
    lowering = apply(Op.SELECT, will_lower, apply(Op.ADD, counter, ONE), before.lowering)
    is_afresh = apply(Op.LE, counter, lowering)
    afresh = NO_PROGRESS._replace(iteration=counter, lowering=lowering)
    return Progress(*map(partial(apply, Op.SELECT, is_afresh), afresh, after))


def lowers(before: Progress, counter: Node) -> Node:
    """Return whether this step lowers. The first never does, and a derivative takes it for f."""
    return apply(Op.AND, apply(Op.LT, ZERO, counter), apply(Op.EQ, counter, before.lowering))


def lowered(step: Step, counter: Node, tol: Node) -> Node:
    """Return where a step leads, with its fading entries no further from 0 than the floor."""
    share = apply(Op.MIN, apply(Op.DIV, _FLOOR, apply(Op.ABS, step.new)), ONE)
    scale = apply(Op.SELECT, _fades(step, counter, tol), share, ONE)
    return apply(Op.MUL, step.new, apply(Op.FROZEN, scale, build.broadcast(ZERO, scale.shape)))


def _recorded(steps: list[Step], before: Progress, counter: Node, tol: Node) -> Progress:
    """Each entry is sought as closely, for its size, as tol asks of the largest."""
    size = greatest([ONE, *(_finite_size(each.new) for each in steps)])
    share = apply(Op.MAX, apply(Op.DIV, tol, apply(Op.MUL, size, _to_come(counter))), _FINEST)
    pairs = [(each, _moves(each, share)) for each in steps]
    move = greatest(apply(Op.SELECT, moves, each.gaps, ZERO) for each, moves in pairs)
    at_rest = total(
        build.number(apply(Op.AND, apply(Op.LT, ZERO, _distance(x, before)), apply(Op.NOT, moves)))
        for x, moves in pairs
    )
    distance = total(apply(Op.SELECT, moves, _distance(x, before), ZERO) for x, moves in pairs)
    mattering = total(
        build.number(apply(Op.AND, moves, apply(Op.NOT, _fades(each, counter, tol))))
        for each, moves in pairs
    )
    has_rested = apply(Op.LT, before.most_at_rest, at_rest)
    has_slowed = apply(Op.OR, has_rested, apply(Op.LT, move, before.least_move))
    has_gained = apply(Op.OR, has_slowed, apply(Op.LT, before.farthest, distance))
    iteration = apply(Op.SELECT, has_gained, counter, before.iteration)
    patience = apply(Op.ADD, _PATIENCE, apply(Op.DIV, iteration, const(8)))
    is_patient = apply(Op.LT, apply(Op.SUB, counter, iteration), patience)
    return Progress(
        apply(Op.SELECT, is_patient, mattering, ZERO),
        apply(Op.SELECT, has_rested, at_rest, before.most_at_rest),
        apply(Op.SELECT, has_slowed, move, before.least_move),
        apply(Op.SELECT, has_gained, distance, before.farthest),
        iteration,
        before.lowering,
    )


def _to_come(counter: Node) -> Node:
    """Return how many moves of this size may remain. A search that lasts longer is slower."""
    return apply(Op.ADD, apply(Op.DIV, ONE, SHORT), counter)


def _moves(step: Step, share: Node) -> Node:
    size = apply(Op.MAX, apply(Op.ABS, step.old), apply(Op.ABS, step.new))
    return apply(Op.LT, apply(Op.MAX, apply(Op.MUL, share, size), _TINY), step.gaps)


def _fades(step: Step, counter: Node, tol: Node) -> Node:
    old, new = map(partial(apply, Op.ABS), (step.old, step.new))
    reach = apply(Op.MIN, apply(Op.MUL, step.gaps, _to_come(counter)), tol)
    return apply(Op.AND, apply(Op.LT, new, old), apply(Op.LE, new, reach))


def _distance(step: Step, progress: Progress) -> Node:
    """Return how far each entry has come from its start. After the lowering, that is the floor."""
    from_floor = apply(Op.MAX, apply(Op.SUB, apply(Op.ABS, step.new), _FLOOR), ZERO)
    has_lowered = apply(Op.LT, ZERO, progress.lowering)
    return _finite_size(
        apply(Op.SELECT, has_lowered, from_floor, apply(Op.SUB, step.new, step.first))
    )


def _finite_size(x: Node) -> Node:
    size = apply(Op.ABS, x)
    return apply(Op.SELECT, apply(Op.LT, size, FOREVER), size, ZERO)
