"""Sharing a pass over many megabytes among threads. NumPy lets go of the GIL for it."""

import functools
import importlib.util
import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType

from hilbertc import resources

_BYTES_A_THREAD = 3 << 20
_HEAD_START = 1 << 20  # the bytes that the caller gets through while a helper wakes
_MOST_THREADS = 8  # memory can feed no more
_FIRST_PROCESS = os.getpid()
_Part = tuple[int, int]  # a first row, and the one after the last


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

    def serve(parts: Iterator[_Part]) -> None:
        for first, last in parts:
            work(slice(first, last))

    lead = rows * _HEAD_START // size
    _on_threads(serve, _even_parts(rows, threads, lead), threads)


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


def _even_parts(rows: int, count: int, lead: int) -> list[_Part]:
    """Cut some rows into at most `count` parts, of which the first is `lead` longer."""
    lead = min(lead, rows)
    edges = [0, *(lead + (rows - lead) * at // count for at in range(1, count)), rows]
    return [(a, b) for a, b in itertools.pairwise(edges) if a < b]


def _on_threads(
    serve: Callable[[Iterator[_Part]], None], parts: Sequence[_Part], threads: int
) -> None:
    """Call `serve` here, and on helpers that wake in time. Each part goes to one call.

    What it raises on a helper is raised here. What it raises here, Ctrl-C included,
    leaves at once, and helpers may then still be at work.
    """
    left = deque([*parts, *[None] * threads])
    failures: list[BaseException] = []
    # Helpers reach the work only through this, so none can keep its arrays alive.
    wanted: list[Callable[[], None]] = [lambda: serve(iter(left.popleft, None))]

    def attempt() -> None:
        try:
            for work in wanted.copy():
                work()
        except BaseException as failure:  # the caller raises it
            failures.append(failure)

    def assist(seat: threading.Lock) -> None:
        if seat.acquire(blocking=False):
            attempt()
            seat.release()

    seats = [threading.Lock() for _ in range(threads - 1)]
    try:
        _pool._pool().offer([functools.partial(assist, seat) for seat in seats], len(seats))
        wanted[0]()
        for seat in seats:
            while not seat.acquire(timeout=0.05):  # Windows hears no Ctrl-C in a wait
                pass
        if failures:
            raise failures[0]
    finally:
        wanted.clear()
        failures.clear()
