"""Calling a kernel from Python, over a batch.

The first call with some shapes makes a plan: which machine code serves, and how it finds
each instance. Later calls with those shapes only allocate the results and jump.
"""

import ctypes
import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..calls import _Value
from .arguments import (
    _copied,
    _integer_if_whole,
    _is_better_left,
    _is_readable,
    _new_array,
    _reading_of,
)
from .crews import (
    _IDLE_CREWS,
    _WORK_BETWEEN_POLLS,
    _WORTH_WAKING,
    _idle_crew,
    _share_batch,
)
from .entry import _enter, _Form, _Header, _write_kernel
from .frames import _Launch
from .functions import _FEW_ITERATIONS
from .machine import _BUILDING, _Machine
from .outlining import _MOST_PARTS
from .walker import _Inlined
from .watching import _show_progress

# A large call makes constants of the lengths of short inner loops, so that LLVM unrolls
# them. That changes no result, but takes new machine code, so it is done only twice.
_MOST_FIXED_FORMS = 2

# From so many operations on, a launch lets other Python threads run.
_LONG_WORK = 50_000

# The least operations in one part of a batch.
_WORK_A_SHARE = 75_000

_MOST_PLANS = 64

_layout_of = operator.attrgetter("shape", "strides", "dtype", "flags.aligned")


class _Interface(NamedTuple):
    """A kernel's arrays, as the shape and dtype for one instance, and the cost of one.

    An input with no dtype is read as it was given. One with `float` or `bool` is read
    entry by entry as that, so it may have any dtype, and any strides unless its axes
    are read as one, `flat`. `samplers` are the shapes of tables that `prepare` makes
    ready for about so many `searches`. The `work` is a count of operations, which
    `is_guessed` if the data decide it.

    A card is also told the `span`, which is the work that would be left to one thread if
    each independent iteration had its own, and the `widths` of those loops. A kernel
    `has_tables` if its loops read scratch where the data say.
    """

    inputs: Sequence[tuple[tuple[Any, ...], Any]] = ()
    outputs: Sequence[tuple[tuple[Any, ...], Any]] = ()
    work: Any = 0
    is_guessed: bool = False
    samplers: Sequence[tuple[Any, ...]] = ()
    prepare: Any = None
    searches: Any = 0
    flat: Sequence[int] = ()
    span: Any = 0
    widths: Sequence[Any] = ()
    has_tables: bool = False


class _Vectorised(NamedTuple):
    """A second text of a kernel, which runs `width` instances at once.

    It serves the sizes that it `suits`, unless each instance has its own of an input
    that is `swept` from end to end.
    """

    source: _Inlined
    width: int
    suits: Callable[..., bool]
    swept: Sequence[int]


class _Plan(NamedTuple):
    """What a launch needs that depends only on shapes.

    `rooms` say how to allocate each result. The machine code is given the bytes of
    `block`, followed by the addresses of the arrays, which `pack` writes.
    """

    interface: _Interface
    copies: list[Any]
    rooms: list[tuple[Any, tuple[int, ...], Any]]
    block: bytes
    pack: Any
    enter: Any
    width: int
    wants_crew: bool


def _bound_of(size: int) -> float:
    """Round a size up, so that one piece of machine code serves many."""
    bounds = [2**bits for bits in range(3, 17, 2) if abs(size) <= 2**bits]
    return min(bounds, default=math.inf)


class _Kernel:
    """A function of one instance, which takes sizes, inputs and outputs in that order.

    `describe` gives its `_Interface` from the sizes, and from the greatest of each of the
    first inputs that are `counts` of loops. The `inner` sizes bound its inner loops.
    The inputs that may be `integers` are given as such if they are whole.
    """

    def __init__(
        self,
        function: Callable[..., None],
        describe: Callable[..., _Interface],
        counts: int = 0,
        inner: Sequence[int] = (),
        integers: Sequence[int] = (),
        prints: bool = False,
    ) -> None:
        self.source, self._describe = _Inlined(function, is_kernel=True), describe
        self._counts, self._inner, self._prints = counts, inner, prints
        self._integers = integers
        self._vectorised: _Vectorised | None = None
        self._plans: dict[Any, _Plan] = {}
        self._fixed: list[Any] = []
        self.built: dict[_Form, _Machine] = {}

    def in_lanes(self, width: int, suits: Any, swept: Sequence[int] = ()) -> Any:
        """Decorate the kernel's `_Vectorised` text."""

        def keep(function: Callable[..., None]) -> None:
            self._vectorised = _Vectorised(
                _Inlined(function, is_kernel=True), width, suits, swept
            )

        return keep

    def __call__(
        self, batch: Any, sizes: Any, *inputs: _Value, within: Any = None
    ) -> list[_Value]:
        """Run every instance of a batch, which may be part of one that it is `within`."""
        arrays, sizes = [*map(np.asarray, inputs)], sizes and tuple(map(int, sizes))
        for x in arrays[: self._counts]:
            sizes += (int(x.max(initial=0) if x.ndim else x),)
        for at in self._integers:
            arrays[at] = _integer_if_whole(arrays[at])
        plan = self._plans.get(key := (batch, sizes, *map(_layout_of, arrays)))
        if plan is None:
            interface = self._describe(*sizes)
            copies = _copies_needed(arrays, interface, math.prod(batch))
            _prepare(arrays, interface, copies, batch)
            plan = self._new_plan(key, interface, copies, arrays)
        elif plan.copies or plan.interface.samplers:
            _prepare(arrays, plan.interface, plan.copies, batch)
        results = [allocate(shape, dtype) for allocate, shape, dtype in plan.rooms]
        block = plan.block + plan.pack(*map(id, arrays + results))
        whole_batch = batch if within is None else within
        launch = _Launch(batch, whole_batch, plan.width > 1, [], _show_progress)
        crew = launch.crew = _idle_crew() if plan.wants_crew else None
        try:
            has_failed = plan.enter(block, launch, crew.address if crew else 0)
        finally:
            if launch.bar:
                launch.bar.close()
        if crew:  # not after Ctrl-C, which may have left a seat with no helper
            _IDLE_CREWS[crew.key].append(crew)
        if has_failed:
            raise _first_failure(plan, block, launch)
        return results if batch else [x if x.ndim else x[()] for x in results]

    def _new_plan(self, key: Any, interface: Any, copies: Any, arrays: Any) -> _Plan:
        batch, sizes, *_ = key
        instances = math.prod(batch)
        ranks = [len(x) for x, _ in interface.inputs] + [0] * len(interface.samplers)
        vectorised = (
            self._vectorised if self._suits_lanes(batch, sizes, arrays, ranks) else None
        )
        width, work = vectorised.width if vectorised else 1, instances * interface.work
        # Guesses multiply in nested loops, so on small inputs only a huge one is believed.
        is_small = instances + sum(x.size for x in arrays) < 2**14
        is_large = work > (1e9 if interface.is_guessed and is_small else _WORTH_WAKING)
        found = [
            _reading_of(x, rank, batch, width > 1)
            for x, rank in zip(arrays, ranks, strict=False)
        ]
        split = len(sizes) - self._counts
        sizes, counts = sizes[:split], sizes[split:]
        form = _Form(
            self._known(sizes, is_large),
            tuple(map(_bound_of, counts)),
            tuple(reading for reading, _ in found),
            width,
        )
        machine = self._machine(form, vectorised.source if vectorised else self.source)
        header = _header_for(interface, instances, width, machine, self._prints)
        words = [*sizes, *(word for _, own in found for word in own)]
        form_of_entry = ctypes.PYFUNCTYPE(
            ctypes.c_int64, ctypes.c_char_p, ctypes.py_object, ctypes.c_int64
        )
        # Only a kernel that works long on a result gains by its starting a cache line.
        aligned = _new_array if header.is_long else np.empty
        plan = _Plan(
            interface,
            copies=copies,
            rooms=[
                (aligned if math.prod(x) > 256 else np.empty, batch + x, dtype)
                for x, dtype in interface.outputs
            ],
            block=bytes(header) + struct.pack(f"{len(words)}q", *words),
            pack=struct.Struct(f"{len(arrays) + len(interface.outputs)}q").pack,
            enter=form_of_entry(_enter.address),
            width=width,
            wants_crew=bool(header.share),
        )
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        self._plans[key] = plan
        return plan

    def _suits_lanes(self, batch: Any, sizes: Any, arrays: Any, ranks: Any) -> bool:
        if not (own := self._vectorised) or math.prod(batch) < own.width // 2:
            return False
        swept = (_reading_of(arrays[at], ranks[at], batch, True)[0] for at in own.swept)
        return own.suits(*sizes) and not any(each.runs for each in swept)

    def _known(self, sizes: Sequence[int], is_large: bool) -> Any:
        """Return what machine code is to know of each size."""
        short = {
            at: sizes[at] for at in self._inner if 0 < sizes[at] <= _FEW_ITERATIONS
        }
        has_room = len(self._fixed) < _MOST_FIXED_FORMS
        if is_large and short and has_room and short not in self._fixed:
            self._fixed.append(short)
        fixed = short if short in self._fixed else {}
        return tuple(
            (size, True) if at in fixed else (_bound_of(size), False)
            for at, size in enumerate(sizes)
        )

    def _machine(self, form: _Form, source: _Inlined) -> _Machine:
        with _BUILDING:
            if form not in self.built:
                self.built[form] = _Machine(
                    lambda unit: _write_kernel(unit, source, self._describe, form)
                )
        return self.built[form]


def _header_for(
    interface: _Interface, instances: int, width: int, machine: _Machine, prints: bool
) -> Any:
    """Decide how a launch is cut into parts, and how soon it polls."""
    is_guessed, work = interface.is_guessed, instances * interface.work
    work = min(work // 4 if width > 1 else work, 2**50)
    parts, is_large = min(-(-instances // width), _MOST_PARTS), work >= _WORTH_WAKING
    if not is_guessed:
        parts = min(parts, work // _WORK_A_SHARE) if is_large else 1
    may_share = not prints and (parts > 1 or machine.unit.may_share)
    return _Header(
        body=machine.address,
        share=_share_batch.address if may_share and (is_guessed or is_large) else 0,
        count=instances,
        parts=max(parts, 1),
        work=work if parts > 1 else 0,
        # A guess is mostly of long loops, which count their own work.
        own_work=min(width * interface.work, 2**16 if is_guessed else 2**50),
        first_poll=_WORTH_WAKING if parts > 1 and not is_large else _WORK_BETWEEN_POLLS,
        is_long=is_guessed or work >= _LONG_WORK,
    )


def _kernel(
    describe: Callable[..., _Interface], **options: Any
) -> Callable[[Any], _Kernel]:
    """Make a `_Kernel` of a function."""
    return lambda function: _Kernel(function, describe, **options)


def _copies_needed(
    arrays: list[_Value], interface: _Interface, instances: int
) -> list[Any]:
    """Return the place, the rank and the dtype of each input that is to be copied."""
    wanted = [*interface.inputs, *((shape, np.float64) for shape in interface.samplers)]
    copies = []
    for at, (x, (shape, dtype)) in enumerate(zip(arrays, wanted, strict=True)):
        # A sampler's rows are numbered through the whole batch.
        rank = len(shape) if at < len(interface.inputs) else x.ndim
        work = max(instances * interface.work, x.size * (at in interface.flat))
        if not _is_readable(x, rank, dtype) and not (
            dtype in (float, bool)
            and _is_better_left(x, rank, work, interface.is_guessed)
        ):
            copies.append((at, len(shape), dtype))
    return copies


def _prepare(
    arrays: list[_Value], interface: _Interface, copies: Any, batch: tuple[int, ...]
) -> None:
    """Copy some inputs. Give each sampler's place to its rows, and add its guides."""
    for at, rank, dtype in copies:
        arrays[at] = _copied(arrays[at], rank, dtype)
    for at, shape in enumerate(interface.samplers, len(interface.inputs)):
        own = arrays[at].shape[: arrays[at].ndim - len(shape)]
        arrays += interface.prepare(arrays[at], math.prod(batch) * interface.searches)
        arrays[at] = np.arange(math.prod(own), dtype=np.int64).reshape(own)


def _first_failure(plan: _Plan, block: bytes, launch: _Launch) -> Exception:
    """Return the error of the first instance that has one."""
    if not launch.failures:
        return IndexError("a kernel was about to leave its memory: a fault in hilbertc")
    while True:
        (instance, _), failure = min(launch.failures, key=lambda each: each[0])
        launch.failures.clear()
        # An instance that shared a register with this one may have been about to fail.
        header = _Header.from_buffer_copy(block)
        header.count = instance % plan.width
        header.first = instance - header.count
        earlier = bytes(header) + block[ctypes.sizeof(header) :]
        if not (header.count and plan.enter(earlier, launch, 0) and launch.failures):
            return failure


def _own_batch(x: _Value, rank: int, batch: tuple[int, ...]) -> _Value:
    """Return a result with just its own batch axes, not those of its kernel's others."""
    extra = x.ndim - rank - len(batch)
    return x[(0,) * extra + tuple(map(slice, batch))]
