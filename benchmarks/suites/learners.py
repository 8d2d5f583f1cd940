"""Learners on the NumPy target, and in batches."""

from typing import Any

import numpy as np
from measure import EXAMPLES, faster, race, table, within
from peers.learners import numba_by_hand, python_by_hand, workload

import hilbertc

LEARNERS, STEPS = 100, 20_000


def one_by_one(next: Any, r: Any, ends: Any, draws: Any, q: Any) -> tuple[Any, ...]:
    results = [numba_by_hand(next, r, ends, each, q) for each in draws]
    return tuple(map(np.array, zip(*results, strict=True)))


def run() -> str:
    ours = {
        target: hilbertc.load(EXAMPLES / "QLearning.hb", target=target).q_learning
        for target in ("numpy", "numba")
    }
    *world, draws, q = workload(STEPS)
    best = race({"peer": python_by_hand, "numpy": ours["numpy"]}, *world, draws, q)
    single = best["numpy"] / STEPS, best["peer"] / STEPS
    rows = [within("one learner, numpy", "Python loop", *single, 3)]

    draws = np.random.default_rng(0).random((LEARNERS, STEPS, 2))
    best = race({"peer": one_by_one, **ours}, *world, draws, q)
    step = {name: seconds / (LEARNERS * STEPS) for name, seconds in best.items()}
    rows += [
        faster("100 learners, numpy", "Python loop", step["numpy"], single[1]),
        faster("100 learners, numba", "Numba by hand, one thread", step["numba"], step["peer"]),
    ]
    return table(rows)
