"""Launching a kernel on a card, waiting for it, and answering what has stopped it."""

import contextlib
import ctypes
import dataclasses
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..calls import _Value
from ..kernels.arguments import _READ_AS_GIVEN, _is_row_major, _reading_of
from ..kernels.frames import _in_python, _leaves
from ..kernels.launch import _MOST_PLANS, _bound_of, _Interface, _prepare
from ..kernels.machine import _BUILDING, _hearing_ctrl_c
from ..kernels.memory import _Tensor
from ..kernels.walker import _Inlined
from ..kernels.watching import _draw_progress
from ..progress import _LATEST, _Bar
from ..tracing import _print_trace
from .card import _cupy, _is_on_card, _on_card, _on_host
from .entry import _CardForm, _Given, _write_for_card
from .plans import _grid_for, _known_on_card, _layout_for, _memory_of
from .ptx import _loaded
from .threads import (
    _KEYS,
    _LEAST_KEY,
    _LOG_LENGTH,
    _PLEASE_REPORT,
    _PLEASE_STOP,
    _REASONS,
    _WORDS_A_TEAM,
    _CardUnit,
    _Signals,
)

# A shorter wait keeps the core, as a sleep may overrun by a tenth of a millisecond.
_BRIEF_WAIT = 0.01

# A table is worth repacking from so many entries, if there is so much work for each.
_FEWEST_REPACKED = 4096

_WORK_AN_ENTRY = 64

_NOT_READY = 600  # CUDA's code for it

# Threads are arranged for this count, where each instance has its own.
_TYPICAL_COUNT = 256

_MOST_PARAMETERS = 512

_FIRST_LOG_WORDS = 2**16


class _CardPlan(NamedTuple):
    """What a launch needs that depends only on shapes. `words` open with the offsets."""

    function: Any
    unit: _CardUnit
    memory: Any
    teams: int
    blocks: int
    words: Any
    passed: list[Any]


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
        self.source, self.describe = _Inlined(function), describe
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
        instances, sizes = (
            math.prod(launch.batch),
            lengths[: len(lengths) - len(bounds)],
        )
        ranks = [len(x) for x, _ in interface.inputs] + [0] * len(interface.samplers)
        found = [
            (
                _reading_of(x, rank, launch.batch, False)
                if _is_on_card(x)
                else (x.dtype, [])
            )
            for x, rank in zip(arrays, ranks, strict=False)
        ]
        words = [*sizes, min(interface.work, 2**16)]
        words += [word for _, own in found for word in own]
        words += [length for guide in arrays[len(ranks) :] for length in guide.shape]
        passed = words[: _room_for_words(len(arrays) + len(interface.outputs))]
        form = _CardForm(
            _known_on_card(sizes, layout, instances * interface.work),
            bounds,
            tuple(reading for reading, _ in found),
            tuple(
                (
                    tuple(own[-ranks[at] :])
                    if at in self._columns and reading.has_strides
                    else ()
                )
                for at, (reading, own) in enumerate(found)
            ),
            layout,
            len(passed),
        )
        function, unit = self._built(form)
        memory = _memory_of(unit, self.source, sizes, launch.needed)
        width = max(interface.widths, default=1)
        teams, blocks = _grid_for(function, unit, memory, instances, width)
        on_card = _cupy().asarray(np.array([*memory.offsets, *words], np.int64))
        _cupy().cuda.get_current_stream().synchronize()  # another stream may read it next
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


def _kernel(describe: Callable[..., _Interface], **options: Any) -> Any:
    """Make a `_CardKernel` of a function."""
    return lambda function: _CardKernel(function, describe, **options)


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
    steps = x.strides[: x.ndim - rank]
    once = x[(*(slice(None if step else 1) for step in steps), ...)]
    return once.astype(dtype or np.float64, order="C")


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


@dataclasses.dataclass
class _CardLaunch:
    """Python's side of one launch, which is made again if the kernel lacked something."""

    kernel: _CardKernel
    batch: tuple[int, ...]
    whole_batch: tuple[int, ...]
    needed: frozenset[int] = frozenset()
    log_words: int = _FIRST_LOG_WORDS
    has_ended: bool = False

    def need(self, room: int) -> None:
        self.needed |= {room}

    def run(self, plan: _CardPlan, arrays: list[Any]) -> None:
        """Run every instance, unless one stops for a reason that is no error."""
        instances = math.prod(self.batch)
        control, signals, log = self._attempt(plan, arrays, range(instances), -1)
        key = _KEYS - int(control[_LEAST_KEY]) if signals.has_reason else _KEYS
        instance = key // self._key_step
        if log is not None and (length := int(control[_LOG_LENGTH])) > self.log_words:
            self.log_words = 2 * length
            return
        try:
            if signals.has_reason:
                return self._answer(plan, arrays, key)
            self.has_ended = True
        except ValueError:
            self.has_ended = True
            raise
        finally:
            if self.has_ended and log is not None:
                self._print(plan.unit, log[:length].get(), instance)

    @property
    def _key_step(self) -> int:
        return _KEYS // _REASONS // math.prod(self.batch) * _REASONS

    def _answer(self, plan: _CardPlan, arrays: list[Any], key: int) -> None:
        answer, values = plan.unit.reasons[key % _REASONS]
        if answer is None:
            raise IndexError(
                "a kernel was about to leave its memory: a fault in hilbertc"
            )
        instance, places = key // self._key_step, {}
        if leaves := _leaves(values):
            _, signals, _ = self._attempt(
                plan, arrays, range(instance, instance + 1), key
            )
            first = ctypes.addressof(signals) + ctypes.sizeof(signals)
            places = {x.text: first + 8 * at for at, x in enumerate(leaves)}
        answer(
            self, instance, *(_in_python(x, lambda y: places[y.text]) for x in values)
        )

    def _attempt(
        self, plan: _CardPlan, arrays: list[Any], instances: range, wanted: int
    ) -> tuple[Any, Any, Any]:
        """Launch and wait. Return the control words, the signals, and any log."""
        cupy, unit, memory = _cupy(), plan.unit, plan.memory
        teams, blocks, private, shared = _scratch_for(plan, len(instances))
        control = cupy.zeros(_WORDS_A_TEAM * (1 + teams * (blocks > 1)), np.int64)
        log = cupy.empty(self.log_words, np.int64) if unit.traces else None
        values = (
            max((len(_leaves(x)) for _, x in unit.reasons), default=0)
            if wanted >= 0
            else 0
        )
        pinned = cupy.cuda.alloc_pinned_memory(ctypes.sizeof(_Signals) + 8 * values)
        ctypes.memset(pinned.ptr, 0, ctypes.sizeof(_Signals))
        signals = _Signals.from_address(pinned.ptr)
        signals.memory = pinned  # which must last as long
        given = _Given(
            first=instances.start,
            last=instances.stop,
            blocks=blocks,
            key_step=self._key_step,
            wanted=wanted,
            thread_words=memory.thread_words,
            team_words=memory.team_words,
            log_words=self.log_words,
            control=control.data.ptr,
            signals=pinned.ptr,
            log=0 if log is None else log.data.ptr,
            private=private.data.ptr,
            shared=shared.data.ptr,
            offsets=plan.words.data.ptr,
            words=plan.words.data.ptr + 8 * len(memory.offsets),
        )
        stream = cupy.cuda.get_current_stream()
        try:
            plan.function(
                (teams * blocks,),
                (unit.layout.block,),
                (*map(np.int64, given), *arrays, *map(np.int64, plan.passed)),
                shared_mem=8 * unit.near_words,
            )
            self._wait(stream, signals, unit)
        except BaseException:  # its memory must not be freed until it has stopped
            signals.request = _PLEASE_STOP
            stream.synchronize()
            raise
        return control, signals, log

    def _wait(self, stream: Any, signals: Any, unit: _CardUnit) -> None:
        """Wait in Python, where Ctrl-C is heard and a progress bar can be drawn."""
        began = time.monotonic()
        with contextlib.closing(_Bar(_LATEST.call, began, False)) as bar:
            while _cupy().cuda.runtime.streamQuery(stream.ptr) == _NOT_READY:
                if (now := time.monotonic()) - began > _BRIEF_WAIT:
                    time.sleep(min((now - began) / 100, 0.05))
                if now + 1 >= bar.due:
                    signals.request = _PLEASE_REPORT
                if now >= bar.due:
                    form = unit.forms[signals.form - 1] if signals.form else None
                    counts = signals.instance, math.prod(self.batch)
                    _draw_progress(bar, *counts, form, signals, signals.done)
        stream.synchronize()  # which raises if the card has faulted

    def _print(self, unit: _CardUnit, log: Any, last: int) -> None:
        """Print the lines of a log, instance by instance, up to the last that counts."""
        lines, at = [], 0
        while at < len(log):
            instance, parts = int(log[at]), list(unit.traces[log[at + 1]])
            tensors = [i for i, x in enumerate(parts) if isinstance(x, _Tensor)]
            shapes, at = [], at + 2
            for i in tensors:
                shapes.append(log[at : (at := at + len(parts[i].shape))])
            for i, shape in zip(tensors, shapes, strict=True):
                entries = log[at : (at := at + math.prod(shape))]
                parts[i] = entries.view(np.float64).reshape(shape)
            lines.append((instance, parts))
        for instance, parts in sorted(lines, key=lambda line: line[0]):
            if instance <= last:
                _print_trace(parts, np.unravel_index(instance, self.batch))


def _scratch_for(plan: _CardPlan, instances: int) -> tuple[int, int, Any, Any]:
    """Return the teams, their blocks and their memory, with fewer if the card is short of it."""
    (block, is_team, _), memory = plan.unit.layout, plan.memory
    teams = min(plan.teams, instances if is_team else -(-instances // block))
    blocks, empty = plan.blocks, _cupy().empty
    while True:
        threads = teams * blocks * block if is_team else min(teams * block, instances)
        words = threads * memory.thread_words
        try:
            both = empty(words + teams * memory.team_words, np.int64)
            return teams, blocks, both, both[words:]
        except MemoryError:
            if teams == blocks == 1:
                raise
            teams, blocks = (teams // 2, blocks) if teams > 1 else (1, blocks // 2)
