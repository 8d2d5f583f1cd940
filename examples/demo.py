"""Run the compiled Episodes module: three small results, then a Monte Carlo estimate.

Compile it first, with `hilbertc examples/Episodes.hb`. The fast path follows: the same estimate
from seeds, as machine code.
"""

import importlib
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

import hilbertc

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


def report(wins: int, played: int, seconds: float) -> None:
    chance, turns = wins / played, played * TURNS
    margin = 1.96 * np.sqrt(chance * (1 - chance) / played)
    print(f"{wins:,} of {played:,} episodes reach the goal within {TURNS} turns,")
    print(f"so the chance of success is {chance:.4f} ± {margin:.4f} (95% confidence).")
    print(f"{turns:,} turns took {seconds * 1e3:.0f} ms: {seconds / turns * 1e9:.1f} ns a turn.")


def fast_path(p: Array) -> None:
    print("\nFrom seeds, on the Numba target (the first run makes machine code):", flush=True)
    reached = hilbertc.load(Path(__file__).with_name("Reaching.hb"), target="numba").reached
    seeds = np.arange(100 * EPISODES)
    reached(p, BEST_ACTIONS, GOAL, TURNS, seeds[:EPISODES])
    began = time.perf_counter()
    wins = reached(p, BEST_ACTIONS, GOAL, TURNS, seeds).sum()
    report(wins, len(seeds), time.perf_counter() - began)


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
    print("\nFrozenLake: ", end="")
    report(int(np.count_nonzero(logs[:, TURNS, 0] == GOAL)), EPISODES, seconds)
    fast_path(p)


if __name__ == "__main__":
    main()
