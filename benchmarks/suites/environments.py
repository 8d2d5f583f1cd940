"""Gymnasium environments."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from measure import PROGRAMS, Row, assert_same, best_seconds, faster, table

import hilbertc
from hilbertc.interop import to_gymnasium

STEPS = 200


def poles(count: int, target: str, limit: int) -> tuple[Any, Any]:
    """Return our CartPoles and Gymnasium's, which it writes with NumPy over the whole batch."""
    theirs = gymnasium.make_vec("CartPole-v1", count, "vector_entry_point", max_episode_steps=limit)
    module = hilbertc.load(PROGRAMS / "Poles.hb", target=target)
    spaces = theirs.single_observation_space, theirs.single_action_space
    ours = to_gymnasium(module, *spaces, num_envs=count, max_episode_steps=limit)
    ours.reset(seed=0)
    theirs.reset(seed=0)
    return ours, theirs


def compare(ours: Any, theirs: Any, actions: Any) -> None:
    """Step both from the same states. Only the random starts of episodes may differ."""
    restarts = np.zeros(ours.num_envs, bool)
    for action in actions:
        theirs.unwrapped.state = ours.state.T.copy()
        (seen, *found, _), (expected, *wanted, _) = ours.step(action), theirs.step(action)
        assert_same(tuple(found), tuple(wanted), "a reward or an ending")
        assert_same(seen[~restarts], expected[~restarts], "an observation", rtol=1e-6)
        np.testing.assert_array_less(abs(seen[restarts]), 0.0500001)
        restarts = found[1] | found[2]


def play(env: Any, actions: Any) -> None:
    for action in actions:
        env.step(action)


def rows() -> Iterator[Row]:
    for count, target, goal in (1024, "numba", 1.5), (16_384, "numba", None), (1024, "numpy", None):
        actions = np.random.default_rng(0).integers(0, 2, (STEPS, count))
        compare(*poles(count, target, limit=30), actions)  # so that some episodes are truncated
        ours, theirs = poles(count, target, limit=500)
        functions = {"ours": partial(play, ours), "theirs": partial(play, theirs)}
        best = best_seconds(functions, actions)
        case, peer = f"A step of {count:,} CartPoles, {target}", "Gymnasium's `CartPoleVectorEnv`"
        yield faster(case, peer, best["ours"] / STEPS, best["theirs"] / STEPS, goal)


def run() -> str:
    return table(rows())
