"""Launching a kernel on a card, waiting for it, and answering what has stopped it."""

import contextlib
import ctypes
import dataclasses
import math
import time
from typing import Any

import numpy as np

from ..kernels.frames import _from_words, _leaves
from ..kernels.memory import _Tensor
from ..kernels.watching import _draw_progress
from ..progress import _LATEST, _Bar
from ..tracing import _print_trace
from .card import _cupy
from .entry import _Given
from .plans import _CardPlan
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

_NOT_READY = 600  # CUDA's code for it

_FIRST_LOG_WORDS = 2**16


@dataclasses.dataclass
class _CardLaunch:
    """Python's side of one launch, which is made again if the kernel lacked something."""

    kernel: Any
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
        length = 0 if log is None else int(control[_LOG_LENGTH])
        if length > self.log_words:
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
        instance = key // self._key_step
        alone, words = range(instance, instance + 1), 0
        if _leaves(values):
            _, signals, _ = self._attempt(plan, arrays, alone, key)
            words = ctypes.addressof(signals) + ctypes.sizeof(signals)
        answer(self, instance, *_from_words(values, words))

    def _attempt(
        self, plan: _CardPlan, arrays: list[Any], instances: range, wanted: int
    ) -> tuple[Any, Any, Any]:
        """Launch and wait. Return the control words, the signals, and any log."""
        cupy, unit, memory = _cupy(), plan.unit, plan.memory
        teams, blocks, private, shared = _scratch_for(plan, len(instances))
        control = cupy.zeros(_WORDS_A_TEAM * (1 + teams * (blocks > 1)), np.int64)
        log = cupy.empty(self.log_words, np.int64) if unit.traces else None
        values = len(_leaves(unit.reasons[wanted % _REASONS][1])) if wanted >= 0 else 0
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
