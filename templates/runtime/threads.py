"""Sharing the instances of a batch among threads."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Instances that take their turns side by side.
_GROUP = 8

# Runs the instances from one number up to another, and returns an error or None.
_Worker = Callable[[int, int], Exception | None]


def _usable_threads() -> int:
    """Return the cores that this process may use, or fewer if HILBERT_THREADS says so."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("HILBERT_THREADS", "").strip()
    if limit and not (limit.isdecimal() and int(limit) > 0):
        raise ValueError(f"HILBERT_THREADS is a whole number from 1 up, not {limit!r}")
    return min(cores, int(limit)) if limit else cores


def _share(
    new_worker: Callable[[bool], _Worker],
    lanes: int,
    work: float,
    guessed: bool,
    group: int,
    watch: NDArray[Any],
) -> None:
    """Run every instance, and raise the error of the first that has one.

    Instances from `watch[0]` on are no longer wanted. Threads are started for each
    call, which costs little beside the work and leaves none behind for `fork`.
    """
    worker, done, enough = new_worker(False), 0, 2_000_000
    if lanes <= group or (lanes * work < enough and not guessed):
        if failure := worker(0, lanes):
            raise failure
        return
    began = time.perf_counter()
    while done < lanes * (lanes * work < enough) and time.perf_counter() - began < 1e-3:
        first, done = done, min(lanes, max(group, 4 * done))
        if failure := worker(first, done):
            raise failure
    threads = min(_usable_threads(), -((done - lanes) // group))
    size = -((done - lanes) // (max(threads, 1) * 16 * group)) * group
    starts, lock = iter(range(done, lanes, max(size, 1))), threading.Lock()
    failures: dict[int, BaseException] = {}

    def serve(run: _Worker) -> None:
        while True:
            with lock:
                first = next(starts, lanes)
            if first >= watch[0]:
                return
            try:
                failure: BaseException | None = run(first, min(first + size, lanes))
            except Exception as raised:  # noqa: BLE001 (the caller raises it)
                failure = raised
            if failure:
                with lock:
                    failures[first], watch[0] = failure, min(watch[0], first)

    workers = [new_worker(True) for _ in range(threads - 1)]
    helpers = [threading.Thread(target=serve, args=(x,), daemon=True) for x in workers]
    try:
        for helper in helpers:
            helper.start()
        serve(worker)
        for helper in helpers:
            helper.join()
    finally:
        watch[0] = np.int64(0)
    if failures:
        raise failures[min(failures)]
