"""Cost against size."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from measure import EXAMPLES, Row, assert_same, best_seconds, table, within
from peers import learners
from peers.rollouts import numba_by_hand, workload

import hilbertc

# What "the same cost" allows for noise and for cache misses.
SLACK = 1.25


def long_episode(target: str) -> Row:
    episode_of = hilbertc.load(EXAMPLES / "Episodes.hb", target=target).episode_of
    calls = {}
    for name, turns in {"short": 10_000, "long": 100_000}.items():
        p, r, pol, draws, tr = workload("lake", 1, turns)
        calls[name] = partial(episode_of, p, r, pol, draws[0], tr)
        assert_same(calls[name](), numba_by_hand(p, r, pol, draws, tr)[0], target)
    best = best_seconds(calls)
    case = f"one episode of 100,000 turns, {target}"
    return within(case, "10,000 turns", best["long"], best["short"], 10 * SLACK)


def picked_rows(target: str) -> Iterator[Row]:
    replay_rows = hilbertc.load(EXAMPLES / "Episodes.hb", target=target).replay_rows
    rng = np.random.default_rng(0)
    for dtype in ("float32", "uint8"):
        calls = {}
        for name, length in {"small": 1_000, "large": 1_000_000}.items():
            buffer = rng.integers(256, size=(length, 32), dtype=np.uint8).astype(dtype)
            ids = rng.integers(length, size=256)
            calls[name] = partial(replay_rows, buffer, ids)
            assert_same(calls[name](), buffer[ids], target)
        best = best_seconds(calls)
        case = f"`pickedRows`, 256 of 1,000,000 {dtype} rows, {target}"
        yield within(case, "of 1,000 rows", best["large"], best["small"], SLACK)


def cell_update(target: str, steps: int) -> Row:
    """Q-learning on the cliff, and on the cliff padded with states that are never reached."""
    q_learning = hilbertc.load(EXAMPLES / "QLearning.hb", target=target).q_learning
    *world, draws, q = learners.workload(steps)
    calls = {}
    for name, states in {"small": 48, "large": 100_000}.items():
        successors, r, ends, blank = (np.pad(x, ((0, states - 48), (0, 0))) for x in (*world, q))
        calls[name] = partial(q_learning, successors, r, ends, draws, blank)
        expected = learners.numba_by_hand(successors, r, ends, draws, blank)
        assert_same(calls[name](), expected, target)
    best = {name: seconds / steps for name, seconds in best_seconds(calls).items()}
    case = f"a Q-learning step in a 100,000 × 4 table, {target}"
    return within(case, "in 48 × 4", best["large"], best["small"], SLACK)


def run() -> str:
    rows = [long_episode("numpy"), long_episode("numba")]
    rows += [*picked_rows("numpy"), *picked_rows("numba")]
    return table([*rows, cell_update("numpy", 10_000), cell_update("numba", 1_000_000)])
