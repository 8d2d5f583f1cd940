"""Sharing a pass over many megabytes among threads. NumPy lets go of the GIL for it.

The threads sleep between calls. Starting one afresh would cost a third of a typical pass.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_BYTES_A_THREAD = 3 << 20
_HEAD_START = 1 << 20  # the bytes that the caller gets through while a helper wakes
_MOST_THREADS = 8  # memory can feed no more
_FIRST_PROCESS = os.getpid()


def suits_torch(size: int) -> bool:
    """Return whether torch's own threads should share a pass over `size` bytes of a tensor.

    They spin for milliseconds after any work, on the cores that ours would need. But they hang in
    a forked child, and `HILBERT_THREADS` cannot limit them.
    """
    is_large = size >= 2 * _BYTES_A_THREAD
    return is_large and os.getpid() == _FIRST_PROCESS and "HILBERT_THREADS" not in os.environ


def in_parts(work: Callable[[slice], object], rows: int, size: int) -> None:
    """Call `work` on slices that cover some rows, which take `size` bytes in all.

    It must be harmless to do a row twice.
    """
    count = size // _BYTES_A_THREAD
    if count < 2 or (count := min(count, _usable_threads())) < 2:
        work(slice(rows))
        return
    lead = rows * _HEAD_START // size
    ends = [lead + (rows - lead) * (at + 1) // count for at in range(count)]
    own, *others = map(slice, [0, *ends], ends)
    helpers = _helpers()
    try:
        handed = [(helpers.submit(work, part), part) for part in others]
    except RuntimeError:  # Python is forking or exiting, or may start no more threads
        _dismiss(helpers)
        own, handed = slice(rows), []
    work(own)
    for future, part in reversed(handed):
        if future.cancel():  # the helpers are busy, or are waiting for a core
            work(part)
    for future, _ in handed:
        if not future.cancelled():
            future.result()


@functools.cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS - 1, "hilbertc.replay")


def _dismiss(helpers: ThreadPoolExecutor) -> None:
    _helpers.cache_clear()
    helpers.shutdown(cancel_futures=True)


def _usable_threads() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("HILBERT_THREADS", "").strip()
    return min(cores, int(limit) if limit.isdecimal() else cores, _MOST_THREADS)


# A child would not inherit the threads, and Python warns of a fork while any are alive.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: _dismiss(_helpers()), after_in_child=_helpers.cache_clear)
