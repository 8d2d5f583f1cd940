"""A kernel for a card: making its inputs readable there, building it, and planning launches."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..calls import _Value
from ..kernels.arguments import _READ_AS_GIVEN, _copied, _is_row_major, _reading_of
from ..kernels.launch import _MOST_PLANS, _bound_of, _Interface, _prepare
from ..kernels.machine import _BUILDING, _hearing_ctrl_c
from ..kernels.walker import _Inlined
from .card import _cupy, _is_on_card, _on_card, _on_host
from .entry import _CardForm, _Given, _write_for_card
from .launch import _CardLaunch
from .plans import _CardPlan, _grid_for, _known_on_card, _layout_for, _memory_of
from .ptx import _loaded
from .threads import _CardUnit

# A table is worth repacking from so many entries, if there is so much work for each.
_FEWEST_REPACKED = 4096

_WORK_AN_ENTRY = 64

# Threads are arranged for this count, where each instance has its own.
_TYPICAL_COUNT = 256

_MOST_PARAMETERS = 512


class _CardKernel:
    """A function of one instance, as `_Kernel` is, which runs on a card.

    `columns` gives, for some inputs, the axis along which neighbouring threads read.
    """

    def __init__(
        self,
        function: Any,
        describe: Callable[..., _Interface],
        counts: int = 0,
        columns: dict[int, int] | None = None,
    ) -> None:
        self.source, self.describe = _Inlined(function, is_kernel=True), describe
        self._counts, self._columns = counts, columns or {}
        self._reached = frozenset[int]()
        self._needed: dict[Any, frozenset[int]] = {}  # the rooms, for the last sizes
        self._plans: dict[Any, _CardPlan] = {}
        self.built: dict[Any, tuple[Any, _CardUnit]] = {}

    def __call__(
        self, batch: Any, sizes: Any, *inputs: _Value, within: Any = None
    ) -> list[_Value]:
        """Run every instance of a batch, which may be part of one that it is `within`."""
        counts = [_on_host(x) for x in inputs[: self._counts]]
        sizes, instances = [*map(int, sizes)], math.prod(batch)
        # What an instance gives must not depend on the counts of the others.
        assumed = [_TYPICAL_COUNT if np.ndim(x) else int(x) for x in counts]
        layout = _layout_for(self.describe(*sizes, *assumed), instances)
        bounds = tuple(math.inf if np.ndim(x) else _bound_of(int(x)) for x in counts)
        sizes = (*sizes, *(int(np.max(x)) for x in counts))
        interface = self.describe(*sizes)
        wanted = [(len(shape), dtype) for shape, dtype in interface.inputs]
        # A sampler's rows are numbered through the whole batch.
        wanted += [(np.ndim(x), np.float64) for x in inputs[len(wanted) :]]
        arrays = [_readable(x, *y) for x, y in zip(inputs, wanted, strict=True)]
        if layout.is_team:
            self._repack(arrays, interface, instances)
        _prepare(arrays, interface, (), batch)
        arrays = [_on_card(x) if np.ndim(x) else x for x in arrays]
        results = [_cupy().empty(batch + x, dtype) for x, dtype in interface.outputs]
        launch = _CardLaunch(self, batch, batch if within is None else within)
        launch.needed = self._needed.get(sizes, launch.needed)
        while not launch.has_ended:
            plan = self._plan(launch, (sizes, bounds, layout), interface, arrays)
            launch.run(plan, [*map(_by_value, arrays), *results])
        self._needed = {sizes: launch.needed}
        return [x if x.ndim else _on_host(x) for x in results]

    def reach(self, line: int) -> None:
        """Have the arm that begins at a line built from now on."""
        self._reached |= {line}

    def _repack(self, arrays: list[Any], interface: _Interface, instances: int) -> None:
        """Lay out the tables that a team reads often, so that neighbours read neighbours."""
        most = instances * interface.work / _WORK_AN_ENTRY
        for at, axis in self._columns.items():
            shape, dtype = interface.inputs[at]
            if _FEWEST_REPACKED <= arrays[at].size <= most:
                arrays[at] = _repacked(arrays[at], axis - len(shape), dtype)

    def _plan(self, launch: Any, known: Any, interface: Any, arrays: Any) -> _CardPlan:
        shapes = ((x.shape, x.strides, x.dtype, _is_on_card(x)) for x in arrays)
        device, reached = _cupy().cuda.Device().id, self._reached
        key = device, reached, launch.needed, launch.batch, known, *shapes
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[key] = self._new_plan(launch, known, interface, arrays)
        return plan

    def _new_plan(self, launch: Any, known: Any, interface: Any, arrays: Any) -> Any:
        lengths, bounds, layout = known
        instances = math.prod(launch.batch)
        sizes = lengths[: len(lengths) - len(bounds)]
        ranks = [len(x) for x, _ in interface.inputs] + [0] * len(interface.samplers)
        found = [
            _reading_on_card(x, rank, launch.batch)
            for x, rank in zip(arrays, ranks, strict=False)
        ]
        words = [*sizes, min(interface.work, 2**16)]
        words += [word for _, own in found for word in own]
        words += [length for guide in arrays[len(ranks) :] for length in guide.shape]
        passed = words[: _room_for_words(len(arrays) + len(interface.outputs))]
        strides = [()] * len(found)
        for at in self._columns:
            reading, own = found[at]
            strides[at] = tuple(own[-ranks[at] :]) if reading.has_strides else ()
        form = _CardForm(
            sizes=_known_on_card(sizes, layout, instances * interface.work),
            counts=bounds,
            readings=tuple(reading for reading, _ in found),
            strides=tuple(strides),
            layout=layout,
            words_passed=len(passed),
        )
        function, unit = self._built(form)
        memory = _memory_of(unit, self.source, sizes, launch.needed)
        width = max(interface.widths, default=1)
        teams, blocks = _grid_for(function, unit, memory, instances, width)
        on_card = _cupy().asarray(np.array([*memory.offsets, *words], np.int64))
        # Another stream may be the next to read those.
        _cupy().cuda.get_current_stream().synchronize()
        return _CardPlan(function, unit, memory, teams, blocks, on_card, passed)

    def _built(self, form: _CardForm) -> tuple[Any, _CardUnit]:
        key = _cupy().cuda.Device().id, self._reached, form
        with _BUILDING, _hearing_ctrl_c():
            if key not in self.built:
                unit = _CardUnit(form.layout, self._reached)
                given = self.source, self.describe, form
                text = unit.written(lambda _: _write_for_card(unit, *given))
                function = _loaded(text, form.layout.is_grid)
                function.max_dynamic_shared_size_bytes = 8 * unit.near_words
                self.built[key] = function, unit
        return self.built[key]


def _kernel(
    describe: Callable[..., _Interface], **options: Any
) -> Callable[[Any], _CardKernel]:
    """Make a `_CardKernel` of a function."""
    return lambda function: _CardKernel(function, describe, **options)


def _reading_on_card(x: _Value, rank: int, batch: tuple[int, ...]) -> tuple[Any, Any]:
    """Do as `_reading_of` does. A number that is passed by value has only its dtype."""
    return _reading_of(x, rank, batch, False) if _is_on_card(x) else (x.dtype, [])


def _room_for_words(arrays: int) -> int:
    """Return how many more numbers can be passed to a kernel of so many arrays."""
    most = _MOST_PARAMETERS - len(_Given._fields)
    if arrays > most:
        raise ValueError(
            f"a kernel on a card can read and write {most} tensors and scalars, but one of"
            f" this doorway's has {arrays}: stack some of them into larger tensors"
        )
    return most - arrays


def _readable(x: _Value, rank: int, dtype: Any) -> _Value:
    """Return an input on the card, as a kernel can read it. One number stays where it is."""
    if not _is_on_card(x) and not np.ndim(x):
        return np.asarray(x, dtype)
    x = _on_card(x)
    if dtype is None and x.dtype in _READ_AS_GIVEN:
        return x
    if x.dtype == dtype and _is_row_major(x, rank):
        return x
    return _copied(x, rank, dtype)


def _repacked(x: _Value, axis: int, dtype: Any) -> _Value:
    """Return a copy in which an axis is the last in memory, and positions take 32 bits."""
    fits = dtype is None and x.dtype == np.int64 and x.size > 2**20
    is_narrowed = fits and int(x.min()) >= 0 and int(x.max()) < 2**31
    moved = np.moveaxis(x, axis, -1).astype(
        np.int32 if is_narrowed else x.dtype, order="C"
    )
    return np.moveaxis(moved, -1, axis)


def _by_value(x: _Value) -> Any:
    if _is_on_card(x):
        return x
    return np.float64(x) if x.dtype.kind == "f" else np.int64(x)
