"""A kernel for a card as Python, with the decorator that tells its launcher how wide it is."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from hilbertc.ir import build
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Reduction
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.costs import as_expression, counted_cost
from hilbertc.kernel.expressions import Buffer, Constant, Expression, Variable
from hilbertc.kernel.regions import Region
from hilbertc.kernel.statements import Code, For, Kernel, Statement, Trace
from hilbertc.targets.code import call, tuple_of
from hilbertc.targets.cuda.nests import is_shareable, nest_at, nests_in, read_by_column
from hilbertc.targets.cuda.passes import for_the_card, tables_in
from hilbertc.targets.numba.interface import description, listed
from hilbertc.targets.numba.printer import KernelPrinter

# With its barrier, a loop that threads share takes about as long as so many of its iterations.
_ITERATIONS_A_BARRIER = 4
_UNKNOWN_WIDTH = Constant(2**12, Kind.INTEGER)


class CardPrinter(KernelPrinter):
    """Marks the loops that threads may share, and the scratch that is read out of order."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.tables = tables_in(kernel.body)
        loops = walk.all_of(For, kernel.body)
        nests = (nest_at(each, ()) for each in loops if is_shareable(each))
        self._joined = {each.variable for nest in nests for each in nest.loops[1:]}

    def _body(self) -> Code:
        return self.kernel.body

    def _scratch(self, buffer: Buffer, **options: str) -> str:
        return super()._scratch(buffer, **({"is_table": "True"} if buffer in self.tables else {}))

    def _steps(self, loop: For, bounds: list[str]) -> str:
        if not is_shareable(loop):
            return super()._steps(loop, bounds)
        totals: dict[str, list[str]] = {}
        written = walk.writes(loop.body)
        for each in (x for x in loop.totals if x.variable in written):
            how, name = each.how, self.name(each.variable)
            if each.place and each.place in written:
                name = tuple_of([name, self.name(each.place)])
            elif each.place:  # nothing reads it
                how = Reduction.MOST
            totals.setdefault(how, []).append(name)
        for how, buffer in loop.tensor_totals:
            totals.setdefault(how, []).append(self.name(buffer))
        options = {how: listed(names) for how, names in totals.items()}
        if loop.variable not in self._joined:
            nest = nest_at(loop, self.kernel.inputs.values())
            if nest.loops[1:]:
                options["depth"] = str(len(nest.loops))
            if nest.across is not nest.loops[-1]:
                options["across"] = f"'{self.name(nest.across.variable)}'"
        return call("_independent_range", *bounds, **options)


def card_source(name: str, doorway: str, region: Region) -> tuple[Kernel, str]:
    """Return a stage's kernel, and its function."""
    kernel, plain = for_the_card(region)
    printer, lengths = CardPrinter(kernel), kernel.lengths
    prints = walk.has(Trace, plain)
    # Lines are printed in order only by one thread.
    widths = [] if prints else [*dict.fromkeys(_widths(plain, lengths))]
    span = as_expression(counted_cost(_side_by_side(plain), lengths)[0], Kind.INTEGER)
    interface = description(
        printer,
        plain,
        span=printer.printed(span) if widths else None,
        widths=listed(map(printer.printed, widths)),
        has_tables="True" if printer.tables else None,
    )
    inputs = list(kernel.inputs.values())
    columns = {inputs.index(x): axis for x, axis in read_by_column(plain, inputs).items()}
    decorator = call(
        "_kernel",
        interface,
        counts=len(kernel.counts) or None,
        columns=repr(columns) if columns and widths else None,
    )
    return kernel, printer.source(name, doorway, decorator)


def _side_by_side(code: Code, is_shared: bool = False) -> Code:
    """Return code that costs what this would with a thread for every independent iteration."""

    def changed(statement: Statement) -> Statement:
        if not (isinstance(statement, For) and is_shareable(statement)):
            return walk.with_blocks(statement, lambda block: _side_by_side(block, is_shared))
        count = Constant(1 if is_shared else _ITERATIONS_A_BARRIER, Kind.INTEGER)
        body = _side_by_side(statement.body, is_shared=True)
        return replace(statement, stop=count, counts=(build.ONE,), body=body)

    return tuple(map(changed, code))


def _widths(code: Code, lengths: Collection[Variable]) -> Iterator[Expression]:
    """Yield the most threads that each nest of independent loops could keep busy."""
    for nest in nests_in(code, ()):
        stops = (each.stop for each in nest.loops if each.stop)
        yield ex.volume(
            tuple(x if walk.reads_of(x).issubset(lengths) else _UNKNOWN_WIDTH for x in stops)
        )
        yield from _widths(nest.loops[-1].body, lengths)
