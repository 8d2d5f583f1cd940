"""Letting another axis take the lanes when the best one turns out to be short.

Most lengths are known only when machine code is built. So a nest is written once for all its axes,
and the build gives a width to one of them.
"""

from collections.abc import Collection
from dataclasses import replace

from hilbertc.ir.costs import REGISTER
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import nests, tensor_sums, vectorising, walk
from hilbertc.kernel.choosing import Choices
from hilbertc.kernel.expressions import Constant, Variable
from hilbertc.kernel.rows import with_rows_at_hand
from hilbertc.kernel.statements import ChooseLanes, Code, For, If, Order, Parts, Statement

# The best axis keeps the lanes whenever it is as long as its rivals.
_AT_MOST_AS_GOOD = 0.95
# Loops within a nest get a text of their own only if their lanes gain so much.
_WORTH_A_SECOND_TEXT = 1.5
_GAIN_OF_TERMS = 1.5  # of a sum of tensors, which is too little for a few terms


def with_lanes(code: Code, choices: Choices, sizes: Collection[Variable]) -> Code:
    """Return code in lanes. `sizes` are the variables whose shortness a build knows."""
    return _Fitter(choices, sizes).block(code)


class _Fitter:
    def __init__(self, choices: Choices, sizes: Collection[Variable]) -> None:
        self._choices, self._sizes = choices, sizes

    def block(self, code: Code) -> Code:
        return tuple(new for statement in code for new in self._statement(statement))

    def _statement(self, statement: Statement) -> Code:
        if isinstance(statement, For):
            if statement.order is Order.INDEPENDENT and (fitted := self._nest(statement)):
                return fitted
            if fitted := self._sum_of_tensors(statement):
                return fitted
            if form := self._choices.forms.get(statement.variable):
                return form
        statement = walk.with_blocks(statement, self.block)
        if not isinstance(statement, Parts):
            return (statement,)
        # Each part holds whole blocks of lanes, so those are chosen first.
        first = tuple(each for each in statement.body if isinstance(each, ChooseLanes))
        body = tuple(each for each in statement.body if not isinstance(each, ChooseLanes))
        return *first, replace(statement, body=body)

    def _nest(self, top: For) -> Code:
        """Return a form of a nest for any sizes, or none if it needs none."""
        nest, choices = nests.nest_of(top, self._sizes), self._choices
        best = next((each for each in nest if each.variable in choices.winners), None)
        if not best or best.stop not in self._sizes or not walk.has(For, top.body):
            return ()
        loops = [x for x in nest if x.variable in choices.gains and self._may_be_long(x)]
        most = max(choices.widths[each.variable] for each in (top, best))
        widths = tuple(Variable(f"{each.variable.hint}_width", Kind.INTEGER) for each in loops)
        axes = {
            each.variable: vectorising.Axis(width, most if each is best else 1)
            for each, width in zip(loops, widths, strict=True)
        }
        first, last, inner_gain = loops[0].variable, nest[-1].variable, self._inner_gain(nest)
        code = nests.with_loops((top,), axes, lambda each: (with_rows_at_hand(each),))
        code = nests.with_loops(code, [first], lambda each: vectorising.nest(each, axes))
        if inner_gain > 1:
            within = nests.with_loops((top,), [last], lambda x: (walk.with_blocks(x, self.block),))
            code = (If(ex.test(Op.LT, ex.ONE, ex.volume(widths)), code, within),)
        rounding = (Reduction.SUM, Reduction.PRODUCT)
        adding = walk.all_of(For, (top,)) if inner_gain > 1 else nest
        limit = _AT_MOST_AS_GOOD * choices.gains[best.variable]
        gains = (choices.gains[x.variable] for x in loops)
        own = (
            gain if x is best else min(gain, limit) for x, gain in zip(loops, gains, strict=True)
        )
        choice = ChooseLanes(
            widths,
            tuple(each.stop for each in loops if each.stop),
            tuple(gain / inner_gain for gain in own),
            most,
            any(x.how in rounding for each in adding for x in each.totals),
        )
        return choice, *code

    def _sum_of_tensors(self, loop: For) -> Code:
        """Return a form whose terms take the lanes if all within them is short, or else none."""
        lengths = tensor_sums.inner_lengths(loop)
        sizes = tuple(x for x in lengths if not (isinstance(x, Constant) and x.value <= REGISTER))
        is_known = isinstance(loop.stop, Constant) or loop.stop in self._sizes
        if not (loop.stop and lengths and is_known) or loop.stop in sizes:
            return ()
        if not all(x in self._sizes for x in sizes):
            return ()
        width = Variable(f"{loop.variable.hint}_width", Kind.INTEGER)
        choice = ChooseLanes(
            (width,), (loop.stop,), (_GAIN_OF_TERMS,), tensor_sums.WIDTH, True, sizes
        )
        arms = tensor_sums.terms_in_lanes(loop), (walk.with_blocks(loop, self.block),)
        return choice, If(ex.test(Op.LT, ex.ONE, width), *arms)

    def _may_be_long(self, loop: For) -> bool:
        is_short = isinstance(loop.stop, Constant) and loop.stop.value < REGISTER
        return nests.is_axis(loop, self._sizes) and not is_short

    def _inner_gain(self, nest: list[For]) -> float:
        """Return the gain from the loops within a nest, if they can be long where it is short."""
        choices, own = self._choices, {each.stop for each in nest}
        inner = walk.all_of(For, nest[-1].body)
        others = (x for x in inner if x.stop not in own and self._may_be_long(x))
        gain = choices.inner_gains[nest[-1].variable]
        is_useful = gain >= _WORTH_A_SECOND_TEXT and any(
            x.variable in choices.forms for x in others
        )
        return gain if is_useful else 1
