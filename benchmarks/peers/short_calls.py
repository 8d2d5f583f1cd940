"""The research jobs that Python calls many times, for one thread, and their inputs."""

from functools import cache
from typing import Any

import numpy as np

from peers.jobs import U, serial, uniform

# Breakout


@cache
def breakout_arguments(games: Any) -> Any:
    """The actions and the seeds of 300 steps."""
    return np.random.default_rng(0).integers(0, 3, (300, games)), games + np.arange(
        300 * games
    ).reshape(300, games)


def played(step: Any, games: Any) -> Any:
    """Call `step` from Python, as a vector environment does. Returns last frames and scores."""
    bricks = np.zeros((games, 10, 10))
    bricks[:, 1:4] = 1
    state = [bricks, *(np.full(games, start) for start in (0.0, 4.0, 1.0, 1.0, 4.0))]
    scores = np.zeros(games)
    for actions, seeds in zip(*breakout_arguments(games), strict=True):
        *state, frames, rewards, _ = step(*state, actions, seeds)
        scores += rewards
    return frames, scores


@serial
def breakout(
    bricks: Any, xs: Any, ys: Any, dxs: Any, dys: Any, paddles: Any, actions: Any, seeds: Any
) -> Any:
    """One step of every game. It updates the state in place."""
    games = len(xs)
    frames = np.zeros((games, 3, 10, 10))
    rewards = np.zeros(games)
    done = np.zeros(games, np.bool_)
    for game in range(games):
        x, y, dx, dy = int(xs[game]), int(ys[game]), int(dxs[game]), int(dys[game])
        paddle = max(0, min(9, int(paddles[game]) + actions[game] - 1))
        if not 0 <= x + dx <= 9:
            dx = -dx
        if y + dy < 0:
            dy = 1
        x += dx
        row = y + dy
        rewards[game] = bricks[game, row, x]
        bricks[game, row, x] = 0
        if rewards[game] or (row == 9 and abs(x - paddle) <= 1):
            dy = -dy
        elif row == 9:
            side = int(uniform(U(0), seeds[game]) < 0.5)
            done[game] = True
            bricks[game, 1:4] = 1
            x, y, dx, dy, paddle = 9 * side, 4, 1 - 2 * side, 1, 4
        else:
            y = row
        xs[game], ys[game], dxs[game], dys[game], paddles[game] = x, y, dx, dy, paddle
        frames[game, 1, y, x] = 1
        frames[game, 2, 9, paddle] = 1
        for i in range(10):
            for j in range(10):
                frames[game, 0, i, j] = bricks[game, i, j]
    return bricks, xs, ys, dxs, dys, paddles, frames, rewards, done


# Convolution


@cache
def convolution_arguments() -> Any:
    """16 filters, and 40 batches of 32 frames."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(3, 3, 4, 16)), rng.normal(size=(40, 32, 10, 10, 4))


def convolution(filters: Any, frames: Any) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(frames, (3, 3), (1, 2))
    flat = filters.reshape(-1, filters.shape[-1])
    patches = windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, len(flat))
    return (patches.T @ (2 * np.maximum(0, patches @ flat))).reshape(filters.shape)


# Bytes


@cache
def bytes_arguments() -> Any:
    """A buffer of 40 MB, and 16 batches of its rows."""
    rng = np.random.default_rng(0)
    return rng.integers(0, 256, (100_000, 400), np.uint8), rng.integers(0, 100_000, (16, 4096))


@serial
def row_total(buffer: Any, ids: Any) -> Any:
    total = 0
    for i in ids:
        for j in range(buffer.shape[1]):
            total += buffer[i, j]
    return total


def each_batch(function: Any, shared: Any, batches: Any) -> Any:
    """One call from Python for each batch."""
    return np.array([function(shared, batch) for batch in batches])
