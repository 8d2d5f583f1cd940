"""The function that each of a card's threads runs, and how threads wait and stop.

An instance belongs to one thread, or to a team of blocks of threads. Python cannot be
called from a card, so a thread that needs it notes why, and stops. Each reason has a key,
which orders it as one thread running everything would have met it. The least key wins.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..kernels.frames import _as_words, _packed
from ..kernels.functions import _PLAIN_LOOP, _Function, _Unit
from ..kernels.records import _record, _View
from ..kernels.values import (
    _INTEGER,
    _MASK,
    _POINTER,
    _call,
    _code,
    _emit,
    _Emitted,
    _number,
)
from ..kernels.walker import _inlined

# A key counts instances, then the iterations of a shared loop, and last the reasons.
_KEYS = 2**62

_REASONS = 2**16

# A thread looks for Ctrl-C after so many operations.
_WORK_BETWEEN_LOOKS = 2**18

# With more registers each, too few threads would be running to hide the wait for memory.
_REGISTERS_IN_A_GRID = 64

# In the count of the blocks that have reached a barrier, one that must stop adds this.
_MUST_STOP = 2**48

# `key` is that of a thread's present work, and `stopped_at` the last at which it
# stopped. `epoch` counts its team's barriers.
_Own = _record("key stopped_at until_poll epoch iterations is_watched")

# This lies in the host's memory, where the card reaches it. The host's `request` is one
# of the two below. Progress is as `_report` takes it, and a reason's values follow.
_Signals = _record("request has_reason instance form done total bound limit")

_PLEASE_REPORT = 1

_PLEASE_STOP = 2

# The words of `control`: `_KEYS` less the least key, the length of the log of traces,
# and from then on two counts for each team, each pair in a cache line of its own.
_LEAST_KEY = 0

_LOG_LENGTH = 1

_WORDS_A_TEAM = 16

# The hint for a loop that is never unrolled, which `_CardUnit._globals` defines.
_ROLLED_LOOP = "!8"

# The memory that a block shares. Its first word is the barrier at which to stop.
_NEAR = _Emitted(_POINTER, "addrspacecast (ptr addrspace(3) @near to ptr)")


class _Layout(NamedTuple):
    """How many threads make a block, and whether a block, or several, take an instance."""

    block: int
    is_team: bool
    is_grid: bool


class _Room(NamedTuple):
    """Scratch in the card's main memory, for each thread or else for each team.

    `shape` is in terms of the kernel's sizes. One that `may_wait` is in a branch.
    """

    shape: Any
    is_private: bool
    may_wait: bool


class _CardUnit(_Unit):
    """A kernel for a card, with the large arms that are `reached`."""

    is_card, c_prefix = True, "__nv_"

    def __init__(self, layout: _Layout, reached: frozenset[int]) -> None:
        self.layout, self.reached = layout, reached
        _Unit.__init__(self, "", "")

    def _begin(self) -> None:
        _Unit._begin(self)
        self.reasons: list[tuple[Callable[..., Any], Any]] = []  # with their values
        self.forms: list[str] = []  # of the bounds that it reports
        self.traces: list[Any] = []
        self.rooms: list[_Room] = []
        self.near_words = self.board_words = 0

    def _globals(self) -> list[str]:
        # Without the first, LLVM would read each integer in two halves.
        lines = ['target datalayout = "e-i64:64"']
        lines += ["@near = external addrspace(3) global [0 x i64], align 8"]
        lines += ['!8 = distinct !{!8, !{!"llvm.loop.unroll.disable"}}']
        if self.layout.is_grid:
            lines += ["!nvvm.annotations = !{!9}"]
            lines += [f'!9 = !{{ptr @entry, !"maxnreg", i32 {_REGISTERS_IN_A_GRID}}}']
        return lines

    def _head(self, name: str, is_entry: bool) -> str:
        return "ptx_kernel void @entry"


class _Thread(_Function):
    """The kernel's one function. What it is `given` is set as it is written."""

    unit: _CardUnit

    def __init__(self, unit: _CardUnit, parameters: Sequence[_Emitted]) -> None:
        _Function.__init__(self, unit, parameters)
        self.given: Any = None
        self.layout = unit.layout
        self.is_together = False  # whether a whole team runs the next instruction
        self.is_alone = False  # whether its first thread does, for them all
        self.instance: Any = None
        self.leave = ""  # where a thread that stops apart from its team waits for it
        self.stack_words = 0

    def open(self, given: Any) -> None:
        """Work out where this thread stands, before all else."""
        self.given, block = given, self.layout.block
        self.state = _View(_Own)
        self.state.until_poll, self.state.stopped_at = _WORK_BETWEEN_LOOKS, _KEYS
        self.seat, number = _register("tid.x"), _register("ctaid.x")
        self.slot_number = number * block + self.seat
        self.blocks = given.blocks if self.layout.is_grid else _number(1)
        self.team, self.member = number // self.blocks, number % self.blocks
        self.rank = self.member * block + self.seat
        self.teams = _register("nctaid.x") // self.blocks
        if self.layout.is_team:
            self.unit.near_words = 1
            _set_watched(_NEAR, 0, _number(0))
            _wait_for_block()

    def _finish(self) -> None:
        self.jump("end", then="end")
        self._define("nounwind convergent", "ret void")

    def stop_if(self, test: Any) -> None:
        """Stop a kernel that is about to leave its memory."""
        self.branch(test.to(_MASK), lambda: self.stop_for(None))

    def stop_for(self, answer: Any, *values: Any) -> None:
        """Stop, and have Python call `answer(launch, instance, *values)`."""
        key = self.state.key + len(self.unit.reasons)
        self.unit.reasons.append((answer, values))
        _atomically("max", self.given.control, _LEAST_KEY, _KEYS - key)
        self.signal("has_reason", _number(1))
        # Many threads may stop at once, so values are written only in a second launch.
        if words := _as_words(values):
            is_wanted = key == self.given.wanted
            after = self.given.signals.at(_INTEGER, len(_Signals._fields_))
            self.branch(is_wanted, lambda: _packed(words, after))
        self.stop()

    def signal(self, name: str, value: Any) -> None:
        """Write a field of the signals."""
        _set_watched(self.given.signals, getattr(_Signals, name).offset // 8, value)

    def stop(self) -> None:
        if self.leave:
            self.state.stopped_at = self.state.key
            _set_watched(_NEAR, 0, self.state.epoch + 1)
        self.jump(self.leave or "end")

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """Let a team's threads go their own ways. They must then `meet`."""
        self.is_together, self.leave = False, self.label()
        yield
        self.jump(self.leave, then=self.leave)
        self.is_together, self.leave = True, ""

    def among(self, test: Any, write: Callable[[], Any]) -> None:
        """Write work for the threads that pass a test, which is no branch of the program's."""
        self.branches -= 1
        self.branch(test, write)
        self.branches += 1

    def meet(self) -> None:
        """Wait for the whole team, and see what it has written. If one has stopped, all do."""
        self.branch(_barrier(self), lambda: self.jump("end"))

    def board(self, words: int) -> Callable[[Any], Any]:
        """Return where to leave each of some words, to be read after the next barrier.

        Barriers alternate between two boards, so that one is not written while it is read.
        """
        self.unit.board_words = max(self.unit.board_words, 2 * words)
        first = self.team_memory().at(_INTEGER, self.state.epoch & 1)
        return lambda at: first.at(_INTEGER, 2 * _number(at))

    def team_memory(self) -> Any:
        return self.given.shared.at(_INTEGER, self.team * self.given.team_words)

    @contextlib.contextmanager
    def strided(
        self, first: Any, stop: Any, step: Any, stays_rolled: bool = False
    ) -> Iterator[Any]:
        """Repeat what is written meanwhile, with a step that need be no constant."""
        counter = self.slot(_INTEGER)
        head, body, after = self.label(), self.label(), self.label()
        counter.store(_number(first))
        self.jump(head, then=head)
        index = counter.load(_INTEGER)
        self.fork(index < stop, body, after, then=body)
        self.loops.append(math.inf)
        # This changes no value, but keeps LLVM from giving each address a register.
        yield index & (2**48 - 1)
        self.loops.pop()
        counter.store(index + step)
        hints = _ROLLED_LOOP if stays_rolled else _PLAIN_LOOP
        self.add(f"br label %{head}, !llvm.loop {hints}")
        self.begin(after)


def _register(name: str) -> Any:
    found = _call(f"llvm.nvvm.read.ptx.sreg.{name}", _Emitted("i32", ""))
    return found.cast("zext", _INTEGER)


def _wait_for_block() -> None:
    _call("llvm.nvvm.barrier.sync", None, _Emitted("i32", "0"))


def _fence() -> None:
    _call("llvm.nvvm.membar.gl", None)


def _atomically(how: str, words: Any, at: Any, value: Any) -> Any:
    """Apply "add" or "max" to a word, and return its old value."""
    place = words.at(_INTEGER, at)
    return _emit(_INTEGER, f"atomicrmw {how} {place}, {_number(value)} monotonic")


def _watched(words: Any, at: Any) -> Any:
    """Read a word that another thread, or the host, may be writing."""
    return _emit(_INTEGER, f"load volatile i64, {words.at(_INTEGER, at)}")


def _set_watched(words: Any, at: Any, value: Any) -> None:
    _code().add(f"store volatile {value}, {words.at(_INTEGER, at)}")


@_inlined
def _barrier(thread: Any) -> Any:
    """Wait for the team, and return whether it must stop.

    Each block's first thread adds to a count, and waits until all the blocks have.
    """
    epoch = thread.state.epoch + 1
    thread.state.epoch = epoch
    _wait_for_block()
    if thread.blocks > 1:
        if thread.seat == 0:
            control, at = thread.given.control, _WORDS_A_TEAM * (thread.team + 1)
            _fence()
            arrival = 1 + (_MUST_STOP if _watched(_NEAR, 0) else 0)
            count = _atomically("add", control, at + epoch % 2, arrival) + arrival
            while count % _MUST_STOP < (epoch + 1) // 2 * thread.blocks:
                count = _watched(control, at + epoch % 2)
            _fence()
            if count >= _MUST_STOP:
                _set_watched(_NEAR, 0, epoch)
        _wait_for_block()
    stops_at = _watched(_NEAR, 0)
    return (stops_at > 0) & (stops_at <= epoch)


def _follows_a_stop(thread: Any) -> Any:
    """Return whether some work before this thread's has stopped."""
    return _KEYS - _watched(thread.given.control, _LEAST_KEY) < thread.state.key


def _tell_instance(thread: Any) -> None:
    thread.signal("instance", thread.instance)


@_inlined
def _is_unwanted(thread: Any) -> Any:
    """Look for Ctrl-C too. The host's memory is slow to read, so pass that on to all."""
    request = _watched(thread.given.signals, 0)
    if request == _PLEASE_STOP:
        _atomically("max", thread.given.control, _LEAST_KEY, _KEYS + 1)
    thread.state.is_watched = (request == _PLEASE_REPORT) & (thread.seat == 0)
    if thread.state.is_watched:
        _tell_instance(thread)
    return _follows_a_stop(thread)
