"""How `fixedPoint` goes on past tol, if a derivative passes through it.

A derivative is taken at the point that was found. An entry far below tol may have no correct digit
there, and then neither has its derivative. So the iteration continues until each entry's move is
small beside that entry.

An entry *fades* if it is within tol of 0, and shrinks fast enough to get there. Its limit may be 0,
and to follow it would take until it underflowed. `restarts.py` finds those that have another limit.

An entry that is rounding alone never comes to rest, nor does any if f is inexact. So the iteration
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
# Progress is awaited for so many iterations, and for an eighth as many again as have been made.
_PATIENCE = const(16)


class Progress(NamedTuple):
    """What is known of the iterations past tol."""

    mattering: Node  # how many entries still move and do not fade, or 0 once they are done
    most_at_rest: Node
    least_move: Node
    farthest: Node
    iteration: Node  # the last that made progress
    has_restarted: Node  # 1 or 0
    was_thrown: Node  # 1 if the point has since been far from where it was found


NO_PROGRESS = Progress(FOREVER, ZERO, FOREVER, ZERO, ZERO, ZERO, ZERO)


class Entries(NamedTuple):
    """What a step shows of each entry of one tensor."""

    step: Step
    moves: Node
    fades: Node
    distance: Node  # from its start


def examined(steps: list[Step], counter: Node, tol: Node) -> list[Entries]:
    """Each entry is sought as closely, for its size, as tol asks of the largest.

    The longer the search has lasted, the more slowly its moves shrink and the more is to come.
    """
    size = greatest([ONE, *(finite_size(each.new) for each in steps)])
    to_come = apply(Op.ADD, apply(Op.DIV, ONE, SHORT), counter)
    share = apply(Op.MAX, apply(Op.DIV, tol, apply(Op.MUL, size, to_come)), _FINEST)

    def entries(step: Step) -> Entries:
        old, new = map(partial(apply, Op.ABS), (step.old, step.new))
        wanted = apply(Op.MAX, apply(Op.MUL, share, apply(Op.MAX, old, new)), _TINY)
        reach = apply(Op.MIN, apply(Op.MUL, step.gaps, to_come), tol)
        fades = apply(Op.AND, apply(Op.LT, new, old), apply(Op.LE, new, reach))
        distance = finite_size(apply(Op.SUB, step.new, step.first))
        return Entries(step, apply(Op.LT, wanted, step.gaps), fades, distance)

    return [*map(entries, steps)]


def progressed(entries: list[Entries], before: Progress, counter: Node) -> Progress:
    """Return what is known after one more step."""
    mattering = count([apply(Op.AND, x.moves, apply(Op.NOT, x.fades)) for x in entries])
    at_rest = count([*map(has_come_to_rest, entries)])
    move = greatest(apply(Op.SELECT, x.moves, x.step.gaps, ZERO) for x in entries)
    distance = total(apply(Op.SELECT, x.moves, x.distance, ZERO) for x in entries)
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
        before.has_restarted,
        before.was_thrown,
    )


def has_come_to_rest(entries: Entries) -> Node:
    return apply(Op.AND, apply(Op.LT, ZERO, entries.distance), apply(Op.NOT, entries.moves))


def count(masks: list[Node]) -> Node:
    return total(map(build.number, masks))


def finite_size(x: Node) -> Node:
    size = apply(Op.ABS, x)
    return apply(Op.SELECT, apply(Op.LT, size, FOREVER), size, ZERO)
