"""Teach a Q table the cliff by stepping a Gymnasium environment, beside a table in plain NumPy."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import hilbertc

GAMMA, RATE, EPS, STEPS = 1.0, 0.5, 0.1, 8_000


def greedy_return(env: Any, table: Any) -> float:
    """Play one episode without exploring, for at most 100 steps."""
    s, total = env.reset()[0], 0.0
    for _ in range(100):
        s, reward, terminated, *_ = env.step(table.Greedy(s))
        total += reward
        if terminated:
            break
    return total


def main() -> None:
    env: Any = gymnasium.make("CliffWalking-v1")
    shape = env.observation_space.n, env.action_space.n
    table = hilbertc.load(Path(__file__).with_name("QTable.hb")).QTable(*shape, GAMMA)
    plain, episodes = np.zeros(shape), 0

    s, _ = env.reset(seed=0)
    for u in np.random.default_rng(0).random(STEPS):
        a = table.Choice(s, EPS, u)
        s2, reward, terminated, truncated, _ = env.step(a)
        table.Train([s], [a], [reward], [s2], [terminated], RATE)
        plain[s, a] += RATE * (reward + (not terminated) * GAMMA * plain[s2].max() - plain[s, a])
        episodes += terminated or truncated
        s = env.reset()[0] if terminated or truncated else s2

    print(f"After {episodes} episodes, the greedy path returns {greedy_return(env, table):.0f}.")
    np.testing.assert_array_equal(table.Q, plain)
    print("NumPy agrees.")


if __name__ == "__main__":
    main()
