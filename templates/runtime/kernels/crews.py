"""Sharing the parts of a parallel loop among threads, as OpenMP does.

A loop that is shared is a job. Each thread begins with a range of parts of its own, and
so meets the same memory sweep after sweep. Then it takes what the others have left. The
owner of a job never waits for a helper to arrive, only for parts that have begun.

Between jobs a helper spins briefly and then sleeps, all in machine code. It returns to
Python's pool only when no kernel is running.
"""

import ctypes
import functools
import os
from typing import Any

import numpy as np

from ..pool import _pool, _usable_threads
from .frames import _ask, _call_python, _Frame, _Launch, _Run
from .records import _call_at, _call_c, _native, _record, _View
from .values import _call, _code, _number
from .walker import _inlined

# A crew's memory is records of this many bytes, so that no two share a cache line.
# First comes its `_Head`, then a `_Seat` for each thread, then the jobs. Job 0 shares
# the instances of a batch, and job 1 + s a loop that the thread in seat s has met.
_LINE = 128

# `changes` counts the jobs and the ends of launches. `held` is a lock that is never free.
_Head = _record("changes threads is_running held", is_shared=True)

_Seat = _record("state lock", is_shared=True)

# A job is followed by a `_Range` for each thread. Parts from `wanted` on are dropped.
_Job = _record("is_open body given parts ranges parent done wanted", is_shared=True)

_Range = _record("left", is_shared=True)

# The states of a seat.
_ABSENT = 0

_AWAKE = 1

_ASLEEP = 2

# About a tenth of a millisecond.
_SPINS = 4000

# The operations that a launch must have offered before helpers are worth waking.
_WORTH_WAKING = 300_000

# Operations between looks for Ctrl-C: some tens of milliseconds.
_WORK_BETWEEN_POLLS = 2**26


class _Crew:
    """The memory through which some threads share the work of one launch at a time."""

    def __init__(self, threads: int) -> None:
        self.key = os.getpid(), threads
        self._memory = np.zeros(_LINE * (2 + threads + (threads + 1) ** 2), np.uint8)
        self.address = -(-self._memory.ctypes.data // _LINE) * _LINE
        form = ctypes.PYFUNCTYPE(ctypes.c_int64)
        new_lock = form(("PyThread_allocate_lock", ctypes.pythonapi))
        form = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_int)
        acquire = form(("PyThread_acquire_lock", ctypes.pythonapi))
        locks = [new_lock() for _ in range(threads)]
        if not all(lock and acquire(lock, 0) for lock in locks):
            raise MemoryError("there is no memory for a lock")
        head = _Head.from_address(self.address)
        head.threads, head.held = threads, locks[0]
        for seat in range(1, threads):
            _Seat.from_address(self.address + _LINE * (1 + seat)).lock = locks[seat]

    def serve(self, address: int, seat: int) -> None:
        ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(address)(
            self.address, seat
        )


# By process and number of threads. A forked child lacks the helpers of its parent's.
_IDLE_CREWS: dict[tuple[int, int], list[_Crew]] = {}


def _idle_crew() -> _Crew | None:
    """Take a crew, if there may be more threads than one."""
    if (threads := _usable_threads()) < 2:
        return None
    try:
        return _IDLE_CREWS.setdefault((os.getpid(), threads), []).pop()
    except IndexError:
        return _Crew(threads)


def _recruit(launch: _Launch, _frame: Any, seat: int) -> None:
    """Ask the pool for a thread to take a seat."""
    _pool().offer([functools.partial(launch.crew.serve, _serve.address, seat)], seat)


def _pause() -> None:
    """Tell the processor that this thread is only waiting."""
    if _code().unit.is_x86:
        _call("llvm.x86.sse2.pause", None)


def _seat(crew: Any, number: Any) -> Any:
    return _View(_Seat, crew + _LINE * (1 + number))


def _job(crew: Any, number: Any) -> Any:
    threads = _View(_Head, crew).threads
    return _View(_Job, crew + _LINE * (1 + _number(number)) * (1 + threads))


def _range(job: Any, number: Any) -> Any:
    return _View(_Range, job.address + _LINE * (1 + number))


@_native
def _wake(frame: int, crew: int, threads: int) -> None:
    """Wake the helpers among the first threads. With a frame, call absent ones too."""
    for number in range(1, threads):
        seat = _seat(crew, number)
        if seat.state == _ASLEEP and seat.replaces("state", _ASLEEP, _AWAKE):
            _call_c("PyThread_release_lock", seat.lock)
        elif (
            frame and seat.state == _ABSENT and seat.replaces("state", _ABSENT, _AWAKE)
        ):
            _ask(frame, _recruit, number)


@_inlined
def _run_part(own: Any, job: Any, part: int) -> None:
    parent, frame = _View(_Frame, job.parent), _View(_Frame)
    frame.run, frame.parent, frame.instance = (
        parent.run,
        parent.address,
        parent.instance,
    )
    frame.job, frame.part = job.address, part
    frame.seat, frame.until_poll = own.seat, own.until_poll
    is_wanted = part < job.wanted and not _View(_Run, frame.run).is_stopped
    if not is_wanted or _call_at(job.body, frame.address, job.given, part, job.parts):
        job.change("wanted", "min", part)
    own.until_poll = frame.until_poll


@_native
def _take_parts(frame: int, address: int, threads: int) -> None:
    """Run parts of a job until none is left. It cannot end while one is unreported."""
    own, job = _View(_Frame, frame), _View(_Job, address)
    for offset in range(threads):
        number, done = (own.seat + offset) % threads, 0
        counter = _range(job, number)
        left = counter.left
        while left > 0:
            if counter.replaces("left", left, left - 1):
                _run_part(own, job, (number + 1) * job.parts // job.ranges - left)
                done += 1
            left = counter.left
        if done:
            job.change("done", "add", done)


@_inlined
def _help(frame: int, crew: int, first: int) -> None:
    """Take parts of each open job, from the `first` on."""
    threads = _View(_Head, crew).threads
    for number in range(first, threads + 1):
        job = _job(crew, number)
        if job.is_open:
            _take_parts(frame, job.address, threads)


@_native
def _serve(crew: int, number: int) -> None:
    """Help from a seat, until no kernel has run for a while."""
    head, seat, frame = _View(_Head, crew), _seat(crew, number), _View(_Frame)
    frame.seat, frame.until_poll = number, _WORK_BETWEEN_POLLS
    while True:
        seen, spins = head.changes, 0
        _help(frame.address, crew, 0)
        while head.changes == seen and spins < _SPINS:
            _pause()
            spins += 1
        if spins == _SPINS:
            state = _ASLEEP if head.is_running else _ABSENT
            seat.change("state", "xchg", state)
            # Whoever made a change meanwhile may have seen this seat awake.
            if head.changes == seen or not seat.replaces("state", state, _AWAKE):
                if state == _ABSENT:
                    break
                _call_c("PyThread_acquire_lock", seat.lock, 1)


@_inlined
def _wait_for(job: Any, frame: Any, crew: int, is_batch: bool) -> None:
    """Wait until a job's parts are done. Only the wait for a batch helps other jobs."""
    head, spins, seen = _View(_Head, crew), 0, -1
    while job.done < job.parts:
        if is_batch and head.changes != seen:
            seen, spins = head.changes, 0
            _help(frame.address, crew, 1)
        spins += 1
        if spins < 4 * _SPINS:
            _pause()
        else:
            microseconds = min(spins - 4 * _SPINS + 20, 1000)
            _call_c("PyThread_acquire_lock_timed", head.held, microseconds, 0)
            if frame.seat == 0 and spins % 64 == 0:
                _call_python(frame.address, 0, 0)


@_native
def _share(address: int, body: int, given: int, parts: int, work: int) -> Any:
    """Call `body(frame, given, part, parts)` for each part. Return whether to stop.

    A negative amount of `work` marks the instances of a batch.
    """
    frame = _View(_Frame, address)
    run = _View(_Run, frame.run)
    crew = run.crew
    if parts == 1 or not crew:
        for part in range(parts):
            if _call_at(body, address, given, part, parts):
                return 1
        return 0
    head, job = _View(_Head, crew), _job(crew, 0 if work < 0 else 1 + frame.seat)
    ranges = min(parts, head.threads)
    job.body, job.given, job.parent = body, given, address
    job.parts, job.ranges, job.wanted, job.done = parts, ranges, parts, 0
    for number in range(ranges):
        end = (number + 1) * parts // ranges
        _range(job, number).left = end - number * parts // ranges
    job.is_open = 1
    head.change("changes", "add", 1)
    if run.work < _WORTH_WAKING:
        run.change("work", "add", abs(work))
    if run.work >= _WORTH_WAKING:
        _wake(address, crew, ranges)
    _take_parts(address, job.address, head.threads)
    job.is_open = 0
    _wait_for(job, frame, crew, work < 0)
    return job.wanted < parts or frame.has_failed


@_native
def _share_batch(frame: int, body: int, given: int, parts: int, work: int) -> Any:
    """Run a whole launch with its crew, and then let the helpers go."""
    crew = _View(_Run, _View(_Frame, frame).run).crew
    head = _View(_Head, crew)
    head.is_running = 1
    has_stopped = _share(frame, body, given, parts, -1 - work)
    head.is_running = 0
    head.change("changes", "add", 1)
    _wake(0, crew, head.threads)
    return has_stopped


@_native
def _look_up(address: int) -> Any:
    """Let Python handle any signal, and return whether this frame's work is unwanted."""
    frame = _View(_Frame, address)
    run = _View(_Run, frame.run)
    frame.until_poll = _WORK_BETWEEN_POLLS
    if frame.job and run.work < _WORTH_WAKING:  # the work was guessed too low
        run.work = _WORTH_WAKING
        _wake(address, run.crew, _View(_Head, run.crew).threads)
    elif frame.seat == 0:
        _call_python(address, 0, 0)
    is_unwanted, at = frame.has_failed | run.is_stopped, address
    while _View(_Frame, at).job:
        outer = _View(_Frame, at)
        is_unwanted |= outer.part > _View(_Job, outer.job).wanted
        at = outer.parent
    return is_unwanted
