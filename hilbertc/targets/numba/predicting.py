"""Shaping an argmax for the processor's branch predictor, just before a kernel is printed.

An exit at the first NaN makes LLVM keep the comparison as a branch, which the processor guesses and
runs on past. That pays where a loop's next iteration waits for the answer. Where entries are
independent nothing waits, and code with no branch is quicker.
"""

from dataclasses import replace

from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import test
from hilbertc.kernel.statements import BreakIf, Code, For, If, Let, Order, Statement


def with_predicted_argmaxes(code: Code, in_iterations: bool = False) -> Code:
    def changed(each: Statement) -> Statement:
        if not isinstance(each, For):
            return walk.with_blocks(
                each, lambda block: with_predicted_argmaxes(block, in_iterations)
            )
        if in_iterations and (stopping := _stopping_at_nan(each)):
            return stopping
        return replace(
            each, body=with_predicted_argmaxes(each.body, each.order is Order.ITERATIONS)
        )

    return tuple(map(changed, code))


def _stopping_at_nan(loop: For) -> For | None:
    """Return such a form of a loop that finds one argmax and does nothing else."""
    if loop.order is not Order.INDEPENDENT or len(loop.totals) != 1 or not loop.totals[0].place:
        return None
    *terms, last = loop.body
    best = loop.totals[0].variable
    match last:
        case If(is_greater, (If(is_open, wins, ()),), ()) if is_open == test(Op.EQ, best, best):
            if all(isinstance(each, Let) for each in terms):
                found = If(is_greater, (*wins, BreakIf(test(Op.NE, best, best))))
                return replace(loop, body=(*terms, found))
    return None
