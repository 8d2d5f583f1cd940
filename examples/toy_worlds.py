"""Gymnasium's toy worlds as tables."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

CLIFF_START = 36


def cliff() -> tuple[Array, Array, Array]:
    """Return each move's successor and reward, and whether it ends the episode: all [48, 4]."""
    world: Any = gymnasium.make("CliffWalking-v1").unwrapped
    successors, r, ends = np.zeros((3, 48, 4))
    for s, actions in world.P.items():
        for a, [(_, successor, reward, terminated)] in actions.items():
            successors[s, a], r[s, a], ends[s, a] = successor, reward, terminated
    return successors, r, ends


def lake(name: str = "FrozenLake8x8-v1") -> tuple[Array, Array]:
    """Return the transitions p[S, A, S] and the mean rewards r[S, A] of a slippery lake."""
    world: Any = gymnasium.make(name).unwrapped
    states = len(world.P)
    p, r = np.zeros((states, 4, states)), np.zeros((states, 4))
    for s, actions in world.P.items():
        for a, outcomes in actions.items():
            for chance, successor, reward, _ in outcomes:
                p[s, a, successor] += chance
                r[s, a] += chance * reward
    return p, r
