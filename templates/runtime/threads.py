"""Sharing a kernel's independent lanes among threads."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from .pool import _even_parts, _on_threads, _Part, _usable_threads

# The simple operations that a caller gets through in the time that a helper costs it.
_HANDOVER = 75_000

# Runs the lanes from one number up to another, and returns an error or None.
_Worker = Callable[[int, int], Exception | None]


def _share(
    new_worker: Callable[[bool], _Worker],
    lanes: int,
    work: float,
    guessed: bool,
    group: int,
    watch: NDArray[Any],
) -> None:
    """Run lanes of about `work` operations, and raise the error of the first with one.

    Parts begin at multiples of `group`. Lanes from `watch[0]` on are no longer wanted.
    A helper calls `new_worker(True)` on its own thread.
    """
    worker, done, enough = new_worker(False), 0, 4 * _HANDOVER
    if guessed and lanes > group:
        if lanes * work < 8 * enough:
            done, work = _timed_lanes(worker, lanes, group)
        else:  # a guess is usually far too low
            work = math.inf
    total = (lanes - done) * work
    if lanes - done > group and total >= enough:
        # n threads take total / n + n * _HANDOVER, which is least at this n.
        best = math.sqrt(total / _HANDOVER)
        if (threads := int(min(best, _usable_threads()))) > 1:
            # More parts even out the load, but each is one more call from Python.
            each = int(min(16, 1 + total / (threads * 16 * _HANDOVER)))
            parts = _even_parts(
                done, lanes, threads * each, int(_HANDOVER / work), group
            )
            _run_parts(worker, new_worker, parts, min(threads, len(parts)), watch)
            return
    if done < lanes and (failure := worker(done, lanes)):
        raise failure


def _timed_lanes(worker: _Worker, lanes: int, group: int) -> tuple[int, float]:
    """Run the first lanes for 0.1 ms. Return how many, and the nanoseconds of each."""
    done, spent, began = 0, 0, time.perf_counter_ns()
    while done < lanes and spent < 100_000:
        first, done = done, min(lanes, max(group, 4 * done))
        if failure := worker(first, done):
            raise failure
        spent = time.perf_counter_ns() - began
    return done, spent / done


def _run_parts(
    worker: _Worker,
    new_worker: Callable[[bool], _Worker],
    parts: Sequence[_Part],
    threads: int,
    watch: NDArray[Any],
) -> None:
    """Run parts on several threads, and drop those that come after a failure."""
    failures: dict[int, Exception] = {}
    caller, lock = threading.get_ident(), threading.Lock()

    def drop_from(lane: int) -> None:
        with lock:
            watch[0] = min(watch[0], lane)

    def serve(own: Iterator[_Part]) -> None:
        run = worker if threading.get_ident() == caller else None
        for first, last in own:
            if first >= watch[0]:
                return
            run = run or new_worker(True)
            if failure := run(first, last):
                failures[first] = failure
                drop_from(first)

    try:
        _on_threads(serve, parts, threads)
    except BaseException:
        drop_from(0)
        raise
    if failures:
        raise failures[min(failures)]
