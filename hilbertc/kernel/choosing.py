"""Choosing what runs in lanes, by trying each axis and comparing their costs."""

from collections.abc import Collection
from dataclasses import replace

from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import nests, vectorising, walk
from hilbertc.kernel.costs import typical_cost
from hilbertc.kernel.expressions import Apply, Buffer, Constant, Draw, Guarded, Variable
from hilbertc.kernel.rows import with_rows_at_hand
from hilbertc.kernel.statements import (
    ChooseLanes,
    Code,
    For,
    If,
    Kernel,
    Let,
    Order,
    Parts,
    Statement,
    Store,
)

_INNER_WIDTH = 8
_LONG_REDUCTION, _LONG_ROW = 32, 16
# How much more expensive than it looks an inner axis is, as it is often too short to fill the
# lanes.
_SHORT_AXIS = 1.25
_WORTHWHILE = 0.9


def with_lanes(code: Code, sizes: Collection[Variable]) -> Code:
    """Return code in which each nest of independent loops runs its best axis in lanes, if any.

    `sizes` are the variables of which machine code knows whether they are short.
    """
    return _Chooser(sizes).block(code, outermost=True, in_iterations=False)[0]


class _Chooser:
    def __init__(self, sizes: Collection[Variable]) -> None:
        self._sizes = sizes
        self._inner: set[Variable] = set()  # the axes of a nest but for its first
        self._gains: dict[Variable, float] = {}  # how much quicker each axis is in lanes
        self._winners: set[Variable] = set()  # each beats all the axes within it

    def block(self, code: Code, outermost: bool, in_iterations: bool) -> tuple[Code, float]:
        result: Code = ()
        total = 0.0
        for statement in code:
            nest = []
            if isinstance(statement, For) and statement.variable not in self._inner:
                nest = nests.nest_of(statement, self._sizes) if _is_independent(statement) else []
                self._inner.update(each.variable for each in nest[1:])
            best, cost = self._best(statement, outermost, in_iterations)
            if isinstance(statement, Parts):
                best = _with_choices_first(*best)
            result, total = result + (self._for_any_sizes(nest, outermost) or best), total + cost
        return result, total

    def _best(
        self, statement: Statement, outermost: bool, in_iterations: bool
    ) -> tuple[Code, float]:
        """Return the cheapest form of a statement, and its cost as a share of the plain one's."""
        is_loop = isinstance(statement, For)
        plain = typical_cost((statement,))
        shares = []

        def inside(block: Code) -> Code:
            is_repeated = in_iterations or (outermost and is_loop)
            is_repeated = is_repeated and not _is_independent(statement)
            new, cost = self.block(block, outermost and not is_loop, is_repeated)
            shares.append((cost, typical_cost(block)))
            return new

        kept = walk.with_blocks(statement, inside)
        after, before = (sum(each) for each in zip((1.0, 1.0), *shares, strict=True))
        cost = plain * after / before
        if not isinstance(statement, For) or not _is_candidate(statement, outermost, in_iterations):
            return (kept,), cost
        lanes = vectorising.iterations(with_rows_at_hand(statement), _width(statement, outermost))
        estimate = typical_cost(lanes) * (1 if outermost else _SHORT_AXIS)
        if estimate < _WORTHWHILE * plain:
            self._gains[statement.variable] = plain / estimate
        if estimate >= min(cost, _WORTHWHILE * plain):
            return (kept,), cost
        if outermost or not _is_leaf(statement) or _is_expensive(statement):
            self._winners.add(statement.variable)
            return lanes, estimate
        return _leaf(statement, lanes, plain, estimate)

    def _for_any_sizes(self, nest: list[For], outermost: bool) -> Code:
        """Return a form of a nest in which, if its best axis is short, another takes the lanes."""
        best = next((each for each in nest if each.variable in self._winners), None)
        if not best or best.stop not in self._sizes or _is_leaf(nest[0]):
            return ()
        loops = [x for x in nest if x.variable in self._gains and self._may_be_long(x)]
        most, top = _width(best, outermost), self._gains[best.variable]
        widths = [Variable(f"{each.variable.hint}_lanes", Kind.INTEGER) for each in loops]
        axes = {
            each.variable: vectorising.Axis(width, most if each is best else 1)
            for each, width in zip(loops, widths, strict=True)
        }
        rounding = (Reduction.SUM, Reduction.PRODUCT)
        choice = ChooseLanes(
            tuple(widths),
            tuple(each.stop for each in loops if each.stop),
            tuple(top if x is best else min(self._gains[x.variable], 0.95 * top) for x in loops),
            most,
            has_sum=any(x.how in rounding for each in nest for x in each.totals),
        )
        code = nests.with_loops((nest[0],), axes, lambda each: (with_rows_at_hand(each),))
        code = nests.with_loops(code, [loops[0].variable], lambda x: vectorising.nest(x, axes))
        return choice, *code

    def _may_be_long(self, loop: For) -> bool:
        is_short = isinstance(loop.stop, Constant) and loop.stop.value < _INNER_WIDTH
        return nests.is_axis(loop, self._sizes) and not is_short


def _with_choices_first(*code: Statement) -> Code:
    """Choose lanes before a nest is cut into parts, as each part holds whole blocks of them."""
    (parts,) = code
    assert isinstance(parts, Parts)
    choices = tuple(each for each in parts.body if isinstance(each, ChooseLanes))
    body = tuple(each for each in parts.body if not isinstance(each, ChooseLanes))
    return *choices, replace(parts, body=body)


def _is_independent(statement: Statement) -> bool:
    return isinstance(statement, For) and statement.order is Order.INDEPENDENT


def _leaf(loop: For, lanes: Code, plain: float, estimate: float) -> tuple[Code, float]:
    """Return the form and the cost of a cheap innermost loop, which gains only if it is long."""
    assert loop.stop
    if not loop.totals and _suits_llvm(loop):
        return (loop,), estimate
    if isinstance(loop.stop, Constant):
        is_long = bool(loop.totals) or loop.stop.value >= _LONG_ROW
        return (lanes, estimate) if is_long else ((loop,), plain)
    shortest = Constant(_LONG_REDUCTION if loop.totals else _LONG_ROW, Kind.INTEGER)
    done = Variable("done", Kind.INTEGER)
    left = ex.integer(Op.MOD, loop.stop, Constant(_INNER_WIDTH, Kind.INTEGER))
    blocks = vectorising.iterations(loop, _INNER_WIDTH, full_blocks=True)
    blocks += (Let(done, ex.integer(Op.SUB, loop.stop, left)),)
    code = (
        Let(done, ex.ZERO),
        If(ex.test(Op.LE, shortest, loop.stop), blocks),
        replace(loop, start=done, is_remainder=True),
    )
    # Rows are often long, but an outer axis that gains as much is a better bet than a sum's.
    return code, (estimate + plain) / 2 if loop.totals else estimate


def _is_candidate(loop: For, outermost: bool, in_iterations: bool) -> bool:
    if loop.order is not Order.INDEPENDENT or not vectorising.can_vectorise(loop.body):
        return False
    if outermost or _is_expensive(loop):
        return True
    # Every lane has its own scratch, which only the work of an outer loop can repay.
    sizes = (size for each in walk.declared(loop.body) for size in each.sizes)
    if not loop.is_part and any(size.constant is None for size in sizes):
        return False
    # In an iteration, the extreme of a table's row is seldom long, where that of a vector often is.
    is_of_row = any(len(each.at) > 1 for each in walk.accesses(loop.body))
    is_extreme = bool(loop.totals) and all(x.how is not Reduction.SUM for x in loop.totals)
    return not (
        _is_leaf(loop) and is_extreme and in_iterations and (is_of_row or loop.totals[0].place)
    )


def _suits_llvm(loop: For) -> bool:
    """Return whether a leaf is so plain that LLVM will vectorise it by itself."""
    branches = any(not isinstance(each, Let | Store) for each in loop.body)
    return not branches and not any(
        isinstance(each, Guarded | Draw)
        or (isinstance(each, Apply) and ENTRYWISE[each.op].cost.branches)
        for each in walk.parts_in(loop.body)
    )


def _is_leaf(loop: For) -> bool:
    return not any(isinstance(each, For) for each in walk.statements_in(loop.body))


def _is_expensive(loop: For) -> bool:
    parts = walk.parts_in(loop.body)
    return _is_leaf(loop) and any(
        isinstance(each, Apply) and ENTRYWISE[each.op].cost.needs_lanes for each in parts
    )


def _width(loop: For, outermost: bool) -> int:
    """Steps that wait for one another leave time for more lanes."""
    inner = (each for each in walk.statements_in(loop.body) if isinstance(each, For))
    is_wide = outermost or any(each.order is Order.ITERATIONS for each in inner)
    width = vectorising.WIDEST if is_wide else _INNER_WIDTH
    while isinstance(loop.stop, Constant) and width > 2 and width >= 2 * loop.stop.value:
        width //= 2
    return width


def pays(several: Kernel, single: Kernel) -> bool:
    """Return whether running instances in lanes looks quicker than running one at a time."""
    each = typical_cost(several.body, several.width) / several.width
    return each < _WORTHWHILE * typical_cost(single.body)


def swept_buffers(code: Code) -> set[Variable | Buffer]:
    """Return the buffers that a loop's iterations run through from end to end.

    Instances in lanes read such a buffer slowly, unless their entries lie side by side.
    """
    loops = [each for each in walk.statements_in(code) if isinstance(each, For)]
    iterations = [each for loop in loops if loop.order is Order.ITERATIONS for each in loop.body]
    axes = {x.variable for x in walk.statements_in(tuple(iterations)) if isinstance(x, For)}
    axes -= {loop.variable for loop in loops if loop.order is Order.ITERATIONS}
    return {x.buffer for x in walk.accesses(tuple(iterations)) if x.at and axes.issuperset(x.at)}
