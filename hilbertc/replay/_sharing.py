"""Sharing a pass over many megabytes among threads. NumPy lets go of the GIL for it."""

import os
import threading
from collections.abc import Callable

_BYTES_A_THREAD = 3 << 20
_MOST_THREADS = 8  # memory can feed no more


def in_parts(work: Callable[[slice], object], rows: int, size: int) -> None:
    """Call `work` on slices that cover some rows, which take `size` bytes in all."""
    count = size // _BYTES_A_THREAD
    count = min(count, _usable_threads()) if count > 1 else 1
    failures: list[Exception] = []

    def run(part: int) -> None:
        try:
            work(slice(rows * part // count, rows * (part + 1) // count))
        except Exception as failure:
            failures.append(failure)

    helpers = [threading.Thread(target=run, args=(part,)) for part in range(1, count)]
    for helper in helpers:
        helper.start()
    run(0)
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]


def _usable_threads() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("HILBERT_THREADS", "").strip()
    return max(1, min(cores, int(limit) if limit.isdecimal() else cores, _MOST_THREADS))
