"""The process's helper threads, which kernels and `hilbertc.replay` share.

A caller never waits for a helper to arrive. It cuts its work into parts, wakes some
helpers, and takes parts itself until none is left. So it finishes even if they are busy
with other callers, were never started, or are gone because Python is exiting.

This is no `ThreadPoolExecutor`, as Ctrl-C in its `submit` can leave a lock held for good.
"""

import contextlib
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue


def _usable_threads() -> int:
    """Return how many threads may work at once, the caller's among them."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = min(len(affinity(0)) if affinity else os.cpu_count() or 1, _cpu_quota())
    if limit := os.environ.get("HILBERT_THREADS", "").strip():
        if not (limit.isdecimal() and int(limit) > 0):
            raise ValueError(
                f"HILBERT_THREADS is a whole number from 1 up, not {limit!r}"
            )
    else:  # OpenMP's variable may list a number for each depth of nesting
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


@functools.cache
def _cpu_quota(root: str = "/") -> int:
    """Return the whole CPUs that this process's cgroups, and those above them, allow."""
    try:
        lines = os.fsdecode(Path(root, "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        lines = []
    allowed = sys.maxsize
    for line in lines:
        controllers, _, own = line.partition(":")[2].partition(":")
        if not controllers:  # version 2
            files = ["cpu.max"]
        elif "cpu" in controllers.split(","):
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        cgroup = Path(own.lstrip("/"))
        for each in (cgroup, *cgroup.parents):
            folder = Path(root, "sys/fs/cgroup", controllers, each)
            with contextlib.suppress(OSError, ValueError):  # no limit is "max", or -1
                words = b" ".join((folder / x).read_bytes() for x in files).split()
                quota, period = map(int, words)
                if quota > 0:
                    allowed = min(allowed, max(1, quota // period))
    return allowed


class _Pool:
    """Threads that sleep until there is a task. None in their queue ends them all."""

    def __init__(self) -> None:
        self._reset()
        # A child would lack the threads, and Python warns of a fork while any is alive.
        if sys.platform != "win32" and hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._dismiss, after_in_child=self._reset)

    def offer(self, tasks: list[Callable[[], None]], helpers: int) -> None:
        """Queue tasks for the last of some helpers, as far as there can be helpers."""
        if len(self._threads) < helpers and not sys.is_finalizing():
            self._grow(helpers)
        for task in tasks[max(helpers - len(self._threads), 0) :]:
            self._tasks.put(task)

    def _reset(self) -> None:
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._growing = threading.RLock()

    def _grow(self, count: int) -> None:
        # The system may refuse a thread, and so does Python as it exits.
        with self._growing, contextlib.suppress(RuntimeError, MemoryError):
            threads, tasks = self._threads, self._tasks
            while len(threads) < count:
                thread = threading.Thread(
                    target=self._serve, args=(tasks,), name="hilbert", daemon=True
                )
                thread.start()
                threads.append(thread)

    @staticmethod
    def _serve(tasks: SimpleQueue[Callable[[], None] | None]) -> None:
        # Wait for a free core. Linux can otherwise choose the waker's, call after call.
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                if os.sched_getscheduler(0) == os.SCHED_OTHER:
                    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        while task := tasks.get():
            task()
            del task
        tasks.put(None)

    def _dismiss(self) -> None:
        """End the helpers. One that is busy for another caller is given a second."""
        threads, tasks, deadline = self._threads, self._tasks, time.monotonic() + 1
        self._reset()
        tasks.put(None)
        for thread in threads:
            thread.join(deadline - time.monotonic())
            # Python asks the system for its threads, and there one outlasts `join`.
            listed = f"/proc/self/task/{thread.native_id}"
            while os.path.exists(listed) and time.monotonic() < deadline:
                time.sleep(1e-4)


def _pool() -> _Pool:
    """Return the one pool, whichever copy of this code made it.

    The number in its name must change whenever the meaning of `offer` does.
    """
    shared, name = sys.__dict__, "_hilbert_pool_2"
    pool: _Pool = shared.get(name) or shared.setdefault(name, _Pool())
    return pool
