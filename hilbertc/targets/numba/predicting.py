"""Shaping an argmax for the processor's branch predictor, just before a kernel is printed.

A hint that a term is seldom the best makes LLVM keep the comparison as a branch, which the
processor guesses and runs on past. That pays where a loop's next iteration waits for the answer.
Where entries are independent nothing waits, and code with no branch is quicker.
"""

from dataclasses import replace

from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Constant, Guarded, negation, test
from hilbertc.kernel.statements import Code, For, If, Order, Statement


def with_predicted_argmaxes(code: Code, in_iterations: bool = False) -> Code:
    def changed(each: Statement) -> Statement:
        if not isinstance(each, For):
            return walk.with_blocks(
                each, lambda block: with_predicted_argmaxes(block, in_iterations)
            )
        if in_iterations and (predicted := _predicted(each)):
            return predicted
        return replace(
            each, body=with_predicted_argmaxes(each.body, each.order is Order.ITERATIONS)
        )

    return tuple(map(changed, code))


def _predicted(loop: For) -> For | None:
    """Return such a form of a loop that finds an argmax, and has no loop inside it."""
    if loop.order is not Order.INDEPENDENT or walk.has(For, loop.body):
        return None
    are_open = [test(Op.EQ, x.variable, x.variable) for x in loop.totals if x.place]

    def hinted(each: Statement) -> Statement:
        match each:
            case If(is_greater, (If(is_open, wins, ()),), ()) if is_open in are_open:
                return If(Guarded(negation(is_greater), Constant(0, Kind.MASK), is_open), wins)
        return each

    return replace(loop, body=tuple(map(hinted, loop.body))) if are_open else None
