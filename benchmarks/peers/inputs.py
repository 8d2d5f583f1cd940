"""The arguments of the jobs that are timed both on processors and on a card, at any size."""

from typing import Any

import numpy as np
from numpy.random import Generator

from peers import rollouts


def scaled(scale: float, full: int, least: int) -> int:
    return max(int(full * scale), least)


def savings(rng: Generator, wealth: int, incomes: int) -> Any:
    grids = np.linspace(0.01, 5, wealth), np.exp(np.linspace(-0.5, 0.5, incomes))
    return *grids, rng.dirichlet(np.ones(incomes), incomes), rng.random((wealth, incomes))


def perishable(rng: Generator, ages: int, base: int, demands: int) -> Any:
    return rng.dirichlet(np.ones(demands)), base ** np.arange(ages), base, rng.random(base**ages)


def monte_carlo(rng: Generator, steps: int, episodes: int) -> Any:
    p, r, pol = rollouts.world("lake")
    return p, rng.random(r.shape), pol, 0, steps, np.arange(episodes)


def choices(rng: Generator, states: int, shape: tuple[int, ...]) -> Any:
    trials = rng.integers(0, states, shape), rng.integers(0, 4, shape), rng.random(shape)
    return 0.3, 2.0, np.zeros((states, 4)), *trials


def sparse(rng: Generator, states: int) -> Any:
    steps_away = rng.integers(-500, 501, (states, 4, 3))
    following = (np.arange(states)[:, None, None] + steps_away) % states
    return rng.dirichlet(np.ones(3), (states, 4)), following, rng.random((states, 4)), 1e-6
