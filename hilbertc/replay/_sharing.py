"""Sharing a pass over many megabytes among threads. NumPy lets go of the GIL for it."""

import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType

from hilbertc import resources

_BYTES_A_THREAD = 3 << 20
_HEAD_START = 1 << 20  # the bytes that the caller gets through while a helper wakes
_MOST_THREADS = 8  # memory can feed no more
_FIRST_PROCESS = os.getpid()


def _import_pool() -> ModuleType:
    """Import the pool that generated modules copy. In a checkout it lies outside the package."""
    path = resources.folder("templates") / "runtime" / "pool.py"
    spec = importlib.util.spec_from_file_location(f"{__name__}.pool", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_pool = _import_pool()


def suits_torch(size: int) -> bool:
    """Return whether torch's own threads should share a pass over `size` bytes of a tensor.

    They spin for milliseconds after any work, on the cores that ours would need. But they hang in
    a forked child, and `HILBERT_THREADS` cannot limit them.
    """
    return size >= 2 * _BYTES_A_THREAD and not _is_forked() and "HILBERT_THREADS" not in os.environ


def in_parts(work: Callable[[slice], object], rows: int, size: int) -> None:
    """Call `work` on slices that cover some rows, which take `size` bytes in all."""
    threads = min(size // _BYTES_A_THREAD, _MOST_THREADS)
    if threads < 2 or (threads := min(threads, _usable_threads())) < 2:
        work(slice(rows))
        return

    def serve(parts: Iterator[tuple[int, int]]) -> None:
        for first, last in parts:
            work(slice(first, last))

    lead = rows * _HEAD_START // size
    _pool._on_threads(serve, _pool._even_parts(0, rows, threads, lead, 1), threads)


def _usable_threads() -> int:
    try:
        return int(_pool._usable_threads())
    except ValueError:  # only kernels refuse a limit that makes no sense
        return 1


def _is_forked() -> bool:
    if os.getpid() != _FIRST_PROCESS:
        return True
    # A worker may first import this module after it was forked.
    processes = sys.modules.get("multiprocessing")
    return bool(
        processes and processes.parent_process() and processes.get_start_method() != "spawn"
    )
