"""Proving one test of integers from others, so that `i > 0` spares `x[i − 1]` its check."""

from collections.abc import Sequence
from typing import NamedTuple

from hilbertc.ir import build
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op

_TESTS = frozenset({Op.INSIDE, Op.LT, Op.LE, Op.EQ, Op.NE})


class _Gap(NamedTuple):
    """low + least ≤ high."""

    low: Node
    high: Node
    least: int


def implies(facts: Sequence[Node], goal: Node) -> bool:
    """Return whether a mask holds in each entry where some others, which line up with it, do."""
    given = [each for fact in facts for each in build.conjuncts(fact)]
    wanted = [_gaps(each) for each in build.conjuncts(goal) if each not in given]
    if not all(wanted):
        return False
    known = [gap for each in given for gap in _gaps(each)] if wanted else []
    return all(
        at_most(*gap) or any(_follows(gap, fact) for fact in known)
        for gaps in wanted
        for gap in gaps
    )


def _follows(goal: _Gap, fact: _Gap) -> bool:
    """A gap that is as wide as a known one, with enough to spare, is wide enough."""
    low, high = apply(Op.ADD, goal.low, fact.high), apply(Op.ADD, goal.high, fact.low)
    return at_most(low, high, goal.least - fact.least)


def _gaps(test: Node) -> list[_Gap]:
    """Return inequalities that together say just what a test does, or none."""
    is_negated = test.op == Op.NOT
    test = test.args[0] if is_negated else test
    if test.op not in _TESTS or any(each.kind is not Kind.INTEGER for each in test.args):
        return []
    a, b = test.args
    if test.op == Op.INSIDE:
        return [] if is_negated else [_Gap(ZERO, a, 0), _Gap(a, b, 1)]
    if test.op in (Op.LT, Op.LE):
        least = int(test.op == Op.LT)
        return [_Gap(b, a, 1 - least) if is_negated else _Gap(a, b, least)]
    if (test.op == Op.EQ) != is_negated:
        return [_Gap(a, b, 0), _Gap(b, a, 0)]
    return [_Gap(x, y, 1) for x, y in ((a, b), (b, a)) if at_most(x, y)][:1]
