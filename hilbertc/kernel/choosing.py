"""Choosing what runs in lanes, by trying each axis and comparing their costs."""

from dataclasses import replace

from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import vectorising, walk
from hilbertc.kernel.costs import typical_cost
from hilbertc.kernel.expressions import Apply, Buffer, Constant, Draw, Guarded, Variable
from hilbertc.kernel.rows import with_rows_at_hand
from hilbertc.kernel.statements import Code, For, If, Kernel, Let, Order, Statement, Store

_INNER_WIDTH = 8
_LONG_REDUCTION, _LONG_ROW = 12, 16
# How much more expensive than it looks an inner axis is, as it is often too short to fill the
# lanes.
_SHORT_AXIS = 1.25
_WORTHWHILE = 0.9


class Choices:
    """The best form of some code, as it is if no axis turns out to be short.

    The rest is by a loop's variable. `forms` has the loops that are best with lanes of their own,
    and `winners` those that are then in lanes throughout. `gains` says how much quicker a loop is
    in as many lanes as `widths` gives, and `inner_gains` with lanes for the loops within it.
    """

    def __init__(self, code: Code) -> None:
        self.forms: dict[Variable, Code] = {}
        self.winners: set[Variable] = set()
        self.widths: dict[Variable, int] = {}
        self.gains: dict[Variable, float] = {}
        self.inner_gains: dict[Variable, float] = {}
        self.code = self._block(code, outermost=True, in_iterations=False)[0]

    def _block(self, code: Code, outermost: bool, in_iterations: bool) -> tuple[Code, float]:
        choices = [self._best(statement, outermost, in_iterations) for statement in code]
        return tuple(x for each, _ in choices for x in each), sum(cost for _, cost in choices)

    def _best(
        self, statement: Statement, outermost: bool, in_iterations: bool
    ) -> tuple[Code, float]:
        """Return the cheapest form of a statement, and its cost as a share of the plain one's."""
        is_loop = isinstance(statement, For)
        is_independent = isinstance(statement, For) and statement.order is Order.INDEPENDENT
        plain = typical_cost((statement,))
        shares = []

        def inside(block: Code) -> Code:
            is_repeated = (in_iterations or (outermost and is_loop)) and not is_independent
            new, cost = self._block(block, outermost and not is_loop, is_repeated)
            shares.append((cost, typical_cost(block)))
            return new

        kept = walk.with_blocks(statement, inside)
        after, before = (sum(each) for each in zip((1.0, 1.0), *shares, strict=True))
        cost = plain * after / before
        if not isinstance(statement, For):
            return (kept,), cost
        axis, self.inner_gains[statement.variable] = statement.variable, before / after
        width = self.widths[axis] = _width(statement, outermost)
        if not _is_candidate(statement, outermost, in_iterations):
            return (kept,), cost
        lanes = vectorising.iterations(with_rows_at_hand(statement), width)
        estimate = typical_cost(lanes) * (1 if outermost else _SHORT_AXIS)
        if estimate < _WORTHWHILE * plain:
            self.gains[axis] = plain / estimate
        if estimate >= min(cost, _WORTHWHILE * plain):
            return (kept,), cost
        if outermost or not _is_leaf(statement) or _is_expensive(statement):
            self.winners.add(axis)
        else:
            lanes, estimate = _leaf(statement, lanes, plain, estimate)
        self.forms[axis] = lanes
        return lanes, estimate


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
    if _divides_often(loop):
        return True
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
    return not walk.has(For, loop.body)


def _is_expensive(loop: For) -> bool:
    parts = walk.parts_in(loop.body)
    return _is_leaf(loop) and any(
        isinstance(each, Apply) and ENTRYWISE[each.op].cost.needs_lanes for each in parts
    )


def _divides_often(loop: For) -> bool:
    """Return whether a leaf that may be long waits for the divider, as a bandit's bounds do."""
    is_short = isinstance(loop.stop, Constant) and loop.stop.value < _LONG_REDUCTION
    ops = [each.op for each in walk.parts_in(loop.body) if isinstance(each, Apply)]
    return _is_leaf(loop) and not is_short and ops.count(Op.DIV) + ops.count(Op.SQRT) > 1


def _width(loop: For, outermost: bool) -> int:
    """Steps that wait for one another leave time for more lanes."""
    is_wide = outermost or any(x.order is Order.ITERATIONS for x in walk.all_of(For, loop.body))
    width = vectorising.WIDEST if is_wide else _INNER_WIDTH
    while isinstance(loop.stop, Constant) and width > 2 and width >= 2 * loop.stop.value:
        width //= 2
    return width


def pays(several: Kernel, single: Code) -> bool:
    """Return whether running instances in lanes looks quicker than running one at a time."""
    each = typical_cost(several.body, several.width) / several.width
    return each < _WORTHWHILE * typical_cost(single)


def swept_buffers(code: Code) -> set[Variable | Buffer]:
    """Return the buffers that a loop's iterations run through from end to end.

    Instances in lanes read such a buffer slowly, unless their entries lie side by side.
    """
    loops = [each for each in walk.all_of(For, code) if each.order is Order.ITERATIONS]
    inside = tuple(each for loop in loops for each in loop.body)
    axes = {x.variable for x in walk.all_of(For, inside)} - {x.variable for x in loops}
    return {x.buffer for x in walk.accesses(inside) if x.at and axes.issuperset(x.at)}
