"""Returns and advantages."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from measure import PROGRAMS, Function, Row, best_seconds, faster, race, table
from toy_worlds import Array

import hilbertc
from hilbertc.interop import from_gymnasium

GAMMA, LAM = 0.99, 0.95
TARGETS = ("numpy", "numba")
LAKE_ACTIONS = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]


def ours(doorway: str, *args: Any) -> dict[str, Function]:
    modules = {each: hilbertc.load(PROGRAMS / "Experience.hb", target=each) for each in TARGETS}
    return {each: partial(getattr(modules[each], doorway), *args) for each in TARGETS}


def advantage_rows(shape: tuple[int, int] = (1024, 1000)) -> Iterator[Row]:
    import torch
    from torchrl.objectives.value.functional import generalized_advantage_estimate

    rng = np.random.default_rng(0)
    rewards, values, next_values = rng.standard_normal((3, *shape))
    done = rng.random(shape) < 0.01
    terminated = done & (rng.random(shape) < 0.5)
    # torchrl would round Python floats to float32.
    tensors = [torch.tensor(each, dtype=torch.float64) for each in (GAMMA, LAM)]
    for each in (values, next_values, rewards, done, terminated):
        tensors.append(torch.from_numpy(each[..., None]))

    def torchrl() -> Any:
        return generalized_advantage_estimate(*tensors)[0].numpy()[..., 0]

    functions = ours("advantages", rewards, values, next_values, done, terminated, GAMMA, LAM)
    best = race({"torchrl": torchrl, **functions}, rtol=1e-10)
    for target, goal in zip(TARGETS, (2, 10), strict=True):
        yield faster(f"`advantagesOf`, {target}", "torchrl", best[target], best["torchrl"], goal)


def stepped(env: Any, episodes: int) -> tuple[Array, int]:
    """Play with Gymnasium, which cuts an episode at 100 steps. Return the returns and the steps."""
    returns, steps = np.zeros(episodes), 0
    env.reset(seed=0)
    for episode in range(episodes):
        (s, _), total, discount, over = env.reset(), 0.0, 1.0, False
        while not over:
            s, reward, terminated, truncated, _ = env.step(LAKE_ACTIONS[s])
            total, discount = total + discount * reward, discount * GAMMA
            steps, over = steps + 1, terminated or truncated
        returns[episode] = total
    return returns, steps


def lake_rows() -> Iterator[Row]:
    env = gymnasium.make("FrozenLake-v1")
    draws = np.random.default_rng(0).random((10_000, 100, 2))
    arguments = *from_gymnasium(env), np.eye(4)[LAKE_ACTIONS], draws, 0
    done = ours("episode", *arguments)["numpy"]()[3]
    steps = np.where(done.any(-1), done.argmax(-1) + 1, 100).sum()
    functions = ours("earned", *arguments, GAMMA)
    theirs, their_steps = stepped(env, 1000)
    for target, function in functions.items():
        # Gymnasium makes its own draws, so the means agree only within their error.
        error = 4 * theirs.std() * np.sqrt(1 / len(theirs) + 1 / len(draws))
        np.testing.assert_allclose(function().mean(), theirs.mean(), atol=error, err_msg=target)
    best = best_seconds({"gymnasium": partial(stepped, env, 1000), **functions})
    for target, goal in zip(TARGETS, (30, 300), strict=True):
        times = best[target] / steps, best["gymnasium"] / their_steps
        yield faster(f"`returnFrom`, {target}", "Gymnasium's `step`", *times, goal)


def run() -> str:
    if not find_spec("torchrl"):
        return f"{table(lake_rows())}\n\n`advantagesOf` was not run: it needs the `torchrl` extra."
    return table([*advantage_rows(), *lake_rows()])
