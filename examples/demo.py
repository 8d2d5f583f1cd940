"""Run the compiled Episodes module: three small results, then a Monte Carlo estimate.

Compile it first, with `hilbertc examples/Episodes.hb`.
"""

import importlib
import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

BEST_ACTIONS = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]
GOAL, EPISODES, TURNS = 15, 10_000, 100


def frozen_lake() -> tuple[Array, Array]:
    """Return the transitions p[S, A, S] and the mean rewards r[S, A] of the 4 × 4 lake."""
    world: Any = gymnasium.make("FrozenLake-v1").unwrapped
    p, r = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for state, actions in world.P.items():
        for action, outcomes in actions.items():
            for chance, successor, reward, _ in outcomes:
                p[state, action, successor] += chance
                r[state, action] += chance * reward
    return p, r


def main() -> None:
    episodes = importlib.import_module("episodes").Episodes

    # Two states. Action 0 stays and action 1 moves; staying in state 1 pays 1.
    moves = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    rewards, policy = [[0, 0], [1, 0]], [[0, 1], [1, 0]]
    episode = episodes.EpisodeOf(moves, rewards, policy, np.full((3, 2), 0.5), np.zeros((4, 4)))
    print("rollout    =", episode.astype(int).tolist())
    print("drawnFrom  =", episodes.SampledIndex([0.2, 0.5, 0.3], 0.6))
    rows = episodes.ReplayRows([[1, 2], [3, 4], [5, 6]], [2, 0])
    print("pickedRows =", rows.astype(int).tolist())

    p, r = frozen_lake()
    draws = np.random.default_rng(0).random((EPISODES, TURNS, 2))
    began = time.perf_counter()
    logs = episodes.EpisodeOf(p, r, np.eye(4)[BEST_ACTIONS], draws, np.zeros((TURNS + 1, 4)))
    seconds = time.perf_counter() - began
    wins = np.count_nonzero(logs[:, TURNS, 0] == GOAL)
    chance = wins / EPISODES
    margin = 1.96 * np.sqrt(chance * (1 - chance) / EPISODES)
    print(f"\nFrozenLake: {wins:,} of {EPISODES:,} episodes reach the goal within {TURNS} turns,")
    print(f"so the chance of success is {chance:.4f} ± {margin:.4f} (95% confidence).")
    turns = EPISODES * TURNS
    print(f"{turns:,} turns took {seconds * 1e3:.0f} ms: {seconds / turns * 1e9:.0f} ns a turn.")


if __name__ == "__main__":
    main()
