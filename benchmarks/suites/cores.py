"""One problem on every core."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from measure import PROGRAMS, Function, Row, faster, race, table

import hilbertc
from suites.solvers import TOL
from suites.worlds import compiled, lists


def on_threads(threads: int, function: Function, *args: Any) -> Any:
    os.environ["HILBERT_THREADS"] = str(threads)
    return function(*args)


def against_one_core(case: str, function: Function, *args: Any) -> Iterator[Row]:
    counts = [1, *(n for n in (2, 4, 8, 16) if n <= (os.cpu_count() or 1))]
    best = race({str(n): partial(on_threads, n, function) for n in counts}, *args, rounds=11)
    for n in counts[1:]:
        target = {2: 1.5, 16: 8}.get(n)
        yield faster(f"{case}, {n} cores", "one core", best[str(n)], best["1"], target)


def run() -> str:
    rows: list[Row] = []
    for kind in ("random", "local"):
        world = lists(kind == "local", states=60_000)
        case = f"`optimum`, 60,000 states, {kind}"
        rows += against_one_core(case, compiled("numba").sparse, *world, 0.95, TOL)
    grid = hilbertc.load(PROGRAMS / "Sweeps.hb", target="numba").grid
    rewards = np.random.default_rng(0).random((250, 250))
    rows += against_one_core("100 sweeps of a 250 × 250 grid", grid, rewards, 100)
    return table(rows)
