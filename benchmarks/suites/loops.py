"""A user's own loops on the Numba target."""

import importlib
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import run_inventory
import run_random_walk
import run_sarsa
import run_value_iteration
import run_viterbi
from measure import EXAMPLES, Function, Row, assert_same, faster, race, table, within
from peers import kernels, learners

import hilbertc


def contest(
    file: str,
    doorway: str,
    args: tuple[Any, ...],
    steps: int,
    python: Function,
    numba: Function,
    speedup: float = 30,
    rtol: float = 0.0,
) -> Iterator[Row]:
    ours = getattr(hilbertc.load(EXAMPLES / file, target="numba"), doorway)
    functions = {"python": python, "numba": numba, "ours": ours}
    if find_spec("jax"):
        functions["jax"] = getattr(importlib.import_module("peers.scans"), doorway)
        # XLA fuses multiplications with additions, so it agrees only to rounding.
        assert_same(functions["jax"](*args), ours(*args), f"JAX's {doorway}", 1e-9)
    best = {k: v / steps for k, v in race(functions, *args, rtol=rtol, unchecked=["jax"]).items()}
    yield within(file, "Numba by hand", best["ours"], best["numba"], 1.25)
    yield faster(file, "Python loop", best["ours"], best["python"], speedup)
    if "jax" in best:
        yield faster(file, "JAX by hand", best["ours"], best["jax"])


def contests() -> Iterator[Row]:
    args: tuple[Any, ...] = learners.workload(20_000)
    peers = learners.python_by_hand, learners.numba_by_hand
    yield from contest("QLearning.hb", "q_learning", args, 20_000, *peers, speedup=200)
    args = run_sarsa.workload(20_000)
    yield from contest("Sarsa.hb", "sarsa", args, 20_000, run_sarsa.by_hand, kernels.sarsa)
    args, python = run_random_walk.workload(200_000), run_random_walk.by_hand
    yield from contest("RandomWalk.hb", "td_values", args, 200_000, python, kernels.td_values)
    args, plain = untied_lake(), run_value_iteration.by_hand
    sweeps = plain(*args)[2]
    yield from contest(
        "ValueIteration.hb", "solved", args, sweeps, plain, kernels.solved, rtol=1e-9
    )
    args, daily = run_inventory.workload(200_000), run_inventory.by_hand
    yield from contest("Inventory.hb", "simulated", args, 200_000, daily, kernels.simulated)
    args = run_viterbi.workload(20_000)[0]
    yield from contest("Viterbi.hb", "decoded", args, 20_000, run_viterbi.by_hand, kernels.decoded)


def untied_lake() -> tuple[Any, ...]:
    """Charge a little more for each later action, so that rounding decides no best move."""
    p, r, discount, tolerance = run_value_iteration.workload()
    return p, r - [0, 1e-6, 2e-6, 3e-6], discount, tolerance


def run() -> str:
    return table(contests())
