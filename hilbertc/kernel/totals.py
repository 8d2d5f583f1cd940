"""Joining terms one at a time into a sum, a product, an extreme or an argmax."""

import math

from hilbertc.ir.names import Name, origin_of
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel.expressions import ZERO, Apply, Constant, Expression, Variable, negation, test
from hilbertc.kernel.statements import Code, If, Let, Total

_JOINED_BY = {
    Reduction.SUM: Op.ADD,
    Reduction.PRODUCT: Op.MUL,
    Reduction.MOST: Op.MAX,
    Reduction.LEAST: Op.MIN,
}
_NEUTRAL = {
    Reduction.SUM: 0.0,
    Reduction.PRODUCT: 1.0,
    Reduction.MOST: -math.inf,
    Reduction.LEAST: math.inf,
    Reduction.ARGMAX: -math.inf,
}


def new_total(how: Reduction, hint: str, kind: Kind = Kind.REAL) -> Total:
    if how is Reduction.ARGMAX:
        best = Name("best", origin_of(hint), [f"best_for_{hint}"])
        return Total(how, Variable(best, Kind.REAL), Variable(hint, Kind.INTEGER))
    return Total(how, Variable(hint, kind))


def neutral(how: Reduction, kind: Kind = Kind.REAL) -> Constant:
    return Constant(_NEUTRAL[how], kind)


def begun(total: Total) -> Code:
    start = Let(total.variable, neutral(total.how, total.variable.kind))
    return (start, Let(total.place, ZERO)) if total.place else (start,)


def joined(how: Reduction, so_far: Expression, term: Expression) -> Expression:
    # An extreme tests its first operand for NaN, so the running value need not wait for the test.
    is_extreme = how in (Reduction.MOST, Reduction.LEAST)
    return Apply(_JOINED_BY[how], (term, so_far) if is_extreme else (so_far, term), so_far.kind)


def beats(term: Expression, best: Expression) -> tuple[Expression, Expression]:
    """Return the two tests that make a term the argmax. The first NaN is never beaten."""
    return negation(test(Op.LE, term, best)), test(Op.EQ, best, best)


def with_term(total: Total, term: Expression, position: Expression) -> Code:
    """Return the statements that join one more term."""
    if not total.place:
        return (Let(total.variable, joined(total.how, total.variable, term)),)
    entry = Variable("entry", Kind.REAL)
    is_greater, is_open = beats(entry, total.variable)
    wins = (Let(total.variable, entry), Let(total.place, position))
    return Let(entry, term), If(is_greater, (If(is_open, wins),))
