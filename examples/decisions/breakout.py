"""Breakout as a Gymnasium environment: random play against a paddle that follows the ball."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from plotting import blank, compiled, save

from hilbertc.interop import to_gymnasium

GAMES, STEPS = 256, 400
COLOURS = np.array([[0.85, 0.4, 0.2], [1, 1, 1], [0.3, 0.6, 0.9]])


def follow(screens: Any) -> Any:
    ball, paddle = screens[:, 1].any(1).argmax(-1), screens[:, 2, 9].argmax(-1)
    return 1 + np.sign(ball - paddle)


def played(env: Any, policy: Callable[[Any], Any]) -> tuple[float, list[Any]]:
    """Return the mean score of the episodes that ended, and the first game's screens."""
    screens, _ = env.reset(seed=0)
    scores, first_game = [], []
    for _ in range(STEPS):
        first_game.append(screens[0])
        screens, _, _, _, info = env.step(policy(screens))
        if "episode" in info:
            scores.extend(info["episode"]["r"][info["_episode"]])
    return float(np.mean(scores)), first_game


def main() -> None:
    screen, moves = spaces.MultiBinary([3, 10, 10]), spaces.Discrete(3)
    games = to_gymnasium(compiled("Breakout.hb"), screen, moves, GAMES, max_episode_steps=STEPS)
    env = RecordEpisodeStatistics(games)
    env.action_space.seed(0)
    at_random, _ = played(env, lambda _: env.action_space.sample())
    following, first_game = played(env, follow)
    print(f"Random play breaks {at_random:.1f} bricks, and following the ball {following:.1f}.")

    figure = blank(9, 2.1)
    for at, step in enumerate(range(0, STEPS // 2, STEPS // 10)):
        axes = figure.add_subplot(1, 5, at + 1)
        axes.imshow(np.einsum("kyx,kc->yxc", first_game[step], COLOURS).clip(0, 1))
        axes.set(title=f"step {step}", xticks=[], yticks=[])
    save(figure, "breakout")


if __name__ == "__main__":
    main()
