"""How `fixedPoint` goes on past tol, if a derivative passes through it.

A derivative is taken at the point that was found. An entry far below tol may have no correct digit
there, and then neither has its derivative. So the iteration continues until each entry's move is
small beside that entry. The exception is an entry that is within tol of 0 and still shrinks. Its
limit is likely 0, and following it there would take until it underflowed.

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
# Progress is awaited for so many iterations, and for an eighth as many again as have been made.
_PATIENCE = const(16)


class Progress(NamedTuple):
    """What is known of the iterations past tol."""

    move: Node  # the largest that still matters, or 0 once they are done
    most_at_rest: Node
    least_move: Node
    farthest: Node
    iteration: Node  # the last that made progress


NO_PROGRESS = Progress(FOREVER, ZERO, FOREVER, ZERO, ZERO)


def progressed(steps: list[Step], before: Progress, counter: Node, tol: Node) -> Progress:
    """Return what is known after one more step.

    Each entry is sought as closely, for its size, as tol asks of the largest. The longer the search
    has lasted, the more slowly its moves shrink and the more is still to come.
    """
    size = greatest([ONE, *(_finite_size(each.new) for each in steps)])
    to_come = apply(Op.ADD, apply(Op.DIV, ONE, SHORT), counter)
    share = apply(Op.MAX, apply(Op.DIV, tol, apply(Op.MUL, size, to_come)), _FINEST)
    pairs = [(each, _matters(each, share, tol)) for each in steps]
    move = greatest(apply(Op.SELECT, matters, each.gaps, ZERO) for each, matters in pairs)
    at_rest = total(
        build.number(apply(Op.AND, apply(Op.NE, each.new, each.first), apply(Op.NOT, matters)))
        for each, matters in pairs
    )
    distance = total(
        apply(Op.SELECT, matters, _finite_size(apply(Op.SUB, each.new, each.first)), ZERO)
        for each, matters in pairs
    )
    has_rested = apply(Op.LT, before.most_at_rest, at_rest)
    has_slowed = apply(Op.OR, has_rested, apply(Op.LT, move, before.least_move))
    has_gained = apply(Op.OR, has_slowed, apply(Op.LT, before.farthest, distance))
    iteration = apply(Op.SELECT, has_gained, counter, before.iteration)
    patience = apply(Op.ADD, _PATIENCE, apply(Op.DIV, iteration, const(8)))
    is_patient = apply(Op.LT, apply(Op.SUB, counter, iteration), patience)
    return Progress(
        apply(Op.SELECT, is_patient, move, ZERO),
        apply(Op.SELECT, has_rested, at_rest, before.most_at_rest),
        apply(Op.SELECT, has_slowed, move, before.least_move),
        apply(Op.SELECT, has_gained, distance, before.farthest),
        iteration,
    )


def _matters(step: Step, share: Node, tol: Node) -> Node:
    old, new = map(partial(apply, Op.ABS), (step.old, step.new))
    fades = apply(Op.AND, apply(Op.LT, new, old), apply(Op.LE, new, tol))
    wanted = apply(Op.MAX, apply(Op.MUL, share, apply(Op.MAX, old, new)), _TINY)
    return apply(Op.AND, apply(Op.LT, wanted, step.gaps), apply(Op.NOT, fades))


def _finite_size(x: Node) -> Node:
    size = apply(Op.ABS, x)
    return apply(Op.SELECT, apply(Op.LT, size, FOREVER), size, ZERO)
