"""Gymnasium's toy-text environments as the outcome lists of `Prelude.Outcomes`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class World:
    """Four tables [S, A, K], padded with chance 0, and the first state's distribution [S].

    `*world` unpacks the tables, in the order in which the prelude takes them.
    """

    chance: Array
    successor: NDArray[np.int64]
    reward: Array
    ends: NDArray[np.bool_]
    start: Array

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.chance, self.successor, self.reward, self.ends))

    def dense(self) -> tuple[Array, Array]:
        """Return p[S + 1, A, S + 1] and r[S + 1, A], for `Prelude.Decisions`.

        Every outcome that ends leads to the extra last state, which is unpaid and absorbing. The
        successor that the environment names there may be neither.
        """
        states, actions, _ = self.chance.shape
        p, r = np.zeros((states + 1, actions, states + 1)), np.zeros((states + 1, actions))
        happens = self.chance != 0
        s, a, _ = np.nonzero(happens)
        chance = self.chance[happens]
        # A row may name one successor twice, so add rather than assign.
        np.add.at(p, (s, a, np.where(self.ends, states, self.successor)[happens]), chance)
        np.add.at(r, (s, a), chance * self.reward[happens])
        p[states, :, states] = 1
        return p, r


def from_gymnasium(env: Any) -> World:
    """Read the table `env.unwrapped.P` of an environment such as FrozenLake, CliffWalking or Taxi.

    Wrappers, the time limit among them, are no part of the table. An environment with no
    `initial_state_distrib` is taken to start in any state with equal chance. Raises `TypeError`
    if there is no table, and `ValueError` if it is malformed or does not describe the environment.
    """
    inner = getattr(env, "unwrapped", env)
    name = type(inner).__name__
    if getattr(inner, "P", None) is None:
        raise TypeError(
            f"from_gymnasium: {name} has no transition table `P`; pass a toy-text environment that"
            ' has one, such as gymnasium.make("FrozenLake-v1"), CliffWalking or Taxi'
        )
    if getattr(inner, "fickle_passenger", False):
        raise ValueError(
            f"from_gymnasium: {name}'s table leaves out the fickle passenger, so its answers would"
            " be wrong; pass fickle_passenger=False"
        )
    lists = _outcome_lists(inner.P, name)
    states, longest = len(lists), max(len(outcomes) for row in lists for outcomes in row)
    tables = np.zeros((4, states, len(lists[0]), longest))
    for s, row in enumerate(lists):
        for a, outcomes in enumerate(row):
            tables[:, s, a, : len(outcomes)] = outcomes.T
    start = np.array(getattr(inner, "initial_state_distrib", np.ones(states) / states), float)
    if start.shape != (states,):
        raise ValueError(
            f"from_gymnasium: {name} has {states} states, but its `initial_state_distrib` has"
            f" shape {start.shape}"
        )
    chance, successor, reward, ends = tables
    return World(chance, successor.astype(np.int64), reward, ends != 0, start)


def _outcome_lists(table: Any, name: str) -> list[list[Array]]:
    """Return, for each state and action, a matrix with one outcome in each row."""
    try:
        states = len(table)
        actions = max(len(table[s]) for s in range(states))
        lists = [[np.array(table[s][a], float) for a in range(actions)] for s in range(states)]
    except (LookupError, TypeError, ValueError) as failure:
        raise ValueError(
            f"from_gymnasium: {name}'s P[s][a] must be a list of outcomes for every state s and"
            f" action a, both numbered from 0 ({failure!r})"
        ) from None
    if not actions:
        raise ValueError(f"from_gymnasium: {name}'s P has no actions")
    for s, row in enumerate(lists):
        for a, outcomes in enumerate(row):
            if outcomes.shape[1:] != (4,) or not all(
                0 <= t < states and t % 1 == 0 for t in outcomes[:, 1]
            ):
                raise ValueError(
                    f"from_gymnasium: {name}'s P[{s}][{a}] must list (chance, successor, reward,"
                    f" terminated) with successors from 0 to {states - 1}, but is {table[s][a]!r}"
                )
    return lists
