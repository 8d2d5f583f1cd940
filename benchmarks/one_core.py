"""Racing whole jobs against their peers, with one core on both sides."""

import multiprocessing
import os
import statistics
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from measure import Function, Row, faster, figure, race, verdict

import hilbertc

MEAN = "geometric mean"
THREAD_COUNTS = (
    "HILBERT_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Case(NamedTuple):
    name: str
    program: Path
    ours: Callable[[Any], Any]  # takes the program's module
    peer: Function  # takes nothing, and returns the same values
    tolerance: float
    against: str = "Numba by hand"
    target: float | None = 0.8

    def loaded(self) -> Function:
        return partial(self.ours, hilbertc.load(self.program, target="numba"))


def on_one_core(suite: Callable[[], str]) -> str:
    """Run a suite in a new process, since BLAS and JAX count their threads when imported."""
    os.environ.update(dict.fromkeys(THREAD_COUNTS, "1"))
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(suite).result()


def raced(cases: Iterable[Case], mean_target: float, rounds: int = 7) -> list[Row]:
    """Return a row for each case, and then one for the geometric mean of their ratios."""
    rows, ratios = [], []
    for case in cases:
        functions = {"the peer": case.peer, case.name: case.loaded()}
        theirs, ours = race(functions, rtol=case.tolerance, rounds=rounds).values()
        rows.append(faster(case.name, case.against, ours, theirs, case.target))
        ratios.append(theirs / ours)
    mean = statistics.geometric_mean(ratios)
    goal = f"≥ {mean_target:g}", verdict(mean >= mean_target)
    return [*rows, (MEAN, "", "the peers", "", f"{figure(mean)}× the speed", *goal)]
