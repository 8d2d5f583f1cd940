"""A kernel's decorator, which tells the launcher its shapes and its cost."""

from collections.abc import Collection, Iterable

from hilbertc.ir.nodes import Kind
from hilbertc.kernel import choosing, walk
from hilbertc.kernel.costs import Cost, as_expression, counted_cost, only_checks, searches
from hilbertc.kernel.expressions import Across, Buffer, Variable, has_lanes
from hilbertc.kernel.regions import Region
from hilbertc.kernel.statements import ChooseLanes, Code, For, Kernel, Trace
from hilbertc.targets.code import DTYPES, call
from hilbertc.targets.numba.passes import LONG_AXIS, Forms
from hilbertc.targets.numba.printer import KernelPrinter

_MOST_SCRATCH = 2**17  # entries, in all the lanes
_READ_AS = {Kind.REAL: "float", Kind.MASK: "bool"}


def kernel_sources(name: str, doorway: str, region: Region, forms: Forms) -> list[str]:
    """Return a kernel's function, and that of its form in lanes if it has one."""
    single, plain = KernelPrinter(forms.single), region.body
    printed = forms.single.body + (forms.vectorised.body if forms.vectorised else ())
    decorator = _decorator(single, region, printed)
    found = [single.source(f"{name}_kernel", doorway, decorator)]
    if forms.vectorised:
        several, swept = KernelPrinter(forms.vectorised), choosing.swept_buffers(plain)
        given = forms.single.inputs.values()
        decorator = call(
            f"{name}_kernel.in_lanes",
            str(forms.vectorised.width),
            suits=_of_lengths(several, _suits_lanes(several, region)),
            swept=listed(str(at) for at, each in enumerate(given) if each in swept),
        )
        found.append(several.source(f"{name}_vectorised", doorway, decorator))
    return found


def _suits_lanes(printer: KernelPrinter, region: Region) -> str:
    """Print when lanes pay: if their scratch is small, or with no loop if every axis is short."""
    kernel = printer.kernel
    if region.has_loop:
        scratch = Cost(each.shape for each in walk.declared(kernel.body))
        return f"{_printed(printer, scratch)} <= {_MOST_SCRATCH}" if scratch else "True"
    stops = dict.fromkeys(x.stop for x in walk.all_of(For, kernel.body))
    # A launch is told the greatest of each count, which is where its lanes stop.
    plain = (x.operand if isinstance(x, Across) else x for x in stops)
    usable = (x for x in plain if x and (isinstance(x, Variable) or not has_lanes(x)))
    known = (x for x in usable if set() < walk.reads_of(x) <= set(kernel.lengths))
    return " and ".join(f"{printer.printed(each)} < {LONG_AXIS}" for each in known) or "True"


def description(
    printer: KernelPrinter,
    plain: Code,
    printed: Code = (),
    as_given: Collection[Variable] = (),
    **more: str | None,
) -> str:
    """Print the function that gives a kernel's `_Interface`, which may have `more` fields.

    `plain` is its code before the CPU's passes. An input that all the code which they have
    `printed` reads entry by entry may have any dtype, and so may the scalars `as_given`.
    """
    kernel = printer.kernel
    whole = walk.taken_whole(printed)
    flat = {x.buffer for x in walk.accesses(printed) if len(x.at) < len(x.buffer.shape)}
    by_entry = [
        x
        for x in kernel.inputs.values()
        if printed and isinstance(x, Buffer) and x not in whole and x.kind in _READ_AS
    ]

    def array(each: Variable | Buffer) -> str:
        if isinstance(each, Variable):
            return f"((), {None if each in as_given else DTYPES[each.kind]})"
        dtype = (_READ_AS if each in by_entry else DTYPES)[each.kind]
        return f"({printer.shape(each)}, {None if each.is_as_given else dtype})"

    cost, is_exact = counted_cost(plain, kernel.lengths)
    interface = call(
        "_Interface",
        inputs=listed(map(array, kernel.inputs.values())),
        outputs=listed(array(each.buffer) for each in kernel.outputs),
        work=_printed(printer, cost),
        is_guessed=None if is_exact else "True",
        samplers=listed(printer.shape(table) for table, _ in kernel.samplers.values()),
        prepare="_with_guides" if kernel.samplers else None,
        searches=_printed(printer, searches(plain, kernel.lengths)) if kernel.samplers else None,
        flat=listed(
            str(at) for at, x in enumerate(kernel.inputs.values()) if x in flat and x in by_entry
        ),
        **more,
    )
    return _of_lengths(printer, interface)


def _decorator(printer: KernelPrinter, region: Region, printed: Code) -> str:
    kernel, plain = printer.kernel, region.kernel().body
    integers = (str(at) for at, x in enumerate(kernel.inputs.values()) if x in region.integers)
    return call(
        "_kernel",
        description(printer, plain, printed, region.integers),
        counts=len(kernel.counts) or None,
        inner=listed(map(str, _inner_sizes(kernel, plain))),
        integers=listed(integers),
        prints="True" if walk.has(Trace, plain) else None,
    )


def _inner_sizes(kernel: Kernel, code: Code) -> list[int]:
    """Return the places of the sizes that bound loops within loops, or that choose lanes."""
    inner = (x for loop in walk.all_of(For, code) for x in walk.all_of(For, loop.body))
    checks = tuple(filter(only_checks, walk.statements_in(code)))
    rare = set(map(id, walk.statements_in(checks)))
    bounds = {each.stop for each in inner if id(each) not in rare}
    choices = walk.all_of(ChooseLanes, kernel.body)
    bounds.update(size for each in choices if not each.has_sum for size in each.sizes)
    return [at for at, size in enumerate(kernel.sizes.values()) if size in bounds]


def _of_lengths(printer: KernelPrinter, value: str) -> str:
    names = ", ".join(map(printer.name, printer.kernel.lengths))
    return f"lambda{' ' * bool(names)}{names}: {value}"


def _printed(printer: KernelPrinter, cost: Cost) -> str:
    return printer.printed(as_expression(cost, Kind.INTEGER))


def listed(items: Iterable[str]) -> str | None:
    return f"[{joined}]" if (joined := ", ".join(items)) else None
