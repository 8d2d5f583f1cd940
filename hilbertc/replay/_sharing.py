"""Sharing a pass over many megabytes among threads. NumPy lets go of the GIL for it.

The threads sleep between calls. Starting one afresh would cost a third of a typical pass. They are
not a `ThreadPoolExecutor`, as Ctrl-C in its `submit` can leave a lock held for good.
"""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue

_BYTES_A_THREAD = 3 << 20
_HEAD_START = 1 << 20  # the bytes that the caller gets through while a helper wakes
_MOST_THREADS = 8  # memory can feed no more
_FIRST_PROCESS = os.getpid()


def suits_torch(size: int) -> bool:
    """Return whether torch's own threads should share a pass over `size` bytes of a tensor.

    They spin for milliseconds after any work, on the cores that ours would need. But they hang in
    a forked child, and `HILBERT_THREADS` cannot limit them.
    """
    return size >= 2 * _BYTES_A_THREAD and not _is_forked() and "HILBERT_THREADS" not in os.environ


def in_parts(work: Callable[[slice], object], rows: int, size: int) -> None:
    """Call `work` on slices that cover some rows, which take `size` bytes in all."""
    count = size // _BYTES_A_THREAD
    if count < 2 or (count := min(count, _usable_threads())) < 2:
        work(slice(rows))
        return
    lead = rows * _HEAD_START // size
    ends = [lead + (rows - lead) * (at + 1) // count for at in range(count)]
    own, *others = map(slice, [0, *ends], ends)
    parts = [_Part(functools.partial(work, each)) for each in others]
    _helpers().offer(parts)
    work(own)
    for part in reversed(parts):  # the helpers begin at the other end
        part.finish()


class _Part:
    """Work that falls to the first thread to reach it. A helper may be busy, or lack a core."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._undone = [work]
        self._failures: list[BaseException] = []
        self._lock = threading.Lock()

    def help(self) -> None:
        """Do the work on a helper's thread, unless the caller has it."""
        if self._lock.acquire(blocking=False):
            try:
                self._do()
            except BaseException as failure:
                self._failures.append(failure)
            finally:
                self._lock.release()

    def finish(self) -> None:
        """Do the work on the caller's thread, or wait for the helper that has it."""
        with self._lock:
            self._do()
        if self._failures:
            raise self._failures.pop()

    def _do(self) -> None:
        if self._undone:
            self._undone.pop()()


class _Helpers:
    """Threads that wait for parts. None in their queue ends them all."""

    def __init__(self) -> None:
        self._parts: SimpleQueue[_Part | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []

    def offer(self, parts: list[_Part]) -> None:
        with contextlib.suppress(RuntimeError):  # Python is exiting, or may start no more threads
            while len(self._threads) < len(parts):
                thread = threading.Thread(target=self._serve, name="hilbertc.replay", daemon=True)
                thread.start()
                self._threads.append(thread)
        for part in parts[: len(self._threads)]:
            self._parts.put(part)

    def dismiss(self) -> None:
        self._parts.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        _wait_for_a_free_core()
        while part := self._parts.get():
            part.help()
        self._parts.put(None)


_helpers = functools.cache(_Helpers)


def _dismiss_helpers() -> None:
    helpers = _helpers()
    _helpers.cache_clear()
    helpers.dismiss()


def _wait_for_a_free_core() -> None:
    """Keep this thread from taking its waker's core, which Linux can choose call after call."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _is_forked() -> bool:
    if os.getpid() != _FIRST_PROCESS:
        return True
    # A worker may first import this module after it was forked.
    processes = sys.modules.get("multiprocessing")
    return bool(
        processes and processes.parent_process() and processes.get_start_method() != "spawn"
    )


def _usable_threads() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("HILBERT_THREADS", "").strip()
    return min(cores, int(limit) if limit.isdecimal() else cores, _MOST_THREADS)


# A child would not inherit the threads, and Python warns of a fork while any are alive.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_dismiss_helpers, after_in_child=_helpers.cache_clear)
