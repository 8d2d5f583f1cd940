"""The research jobs from economics, as a user would write them for one thread, and their inputs."""

import warnings
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import quantecon
import scipy.sparse
import scipy.sparse.linalg
from numba import njit

from peers.jobs import serial

jax.config.update("jax_enable_x64", True)

# Rbc


@cache
def rbc_arguments() -> Any:
    productivity = np.array([0.9792, 0.9896, 1.0, 1.0106, 1.0212])
    p = np.array(
        [
            [0.9727, 0.0273, 0, 0, 0],
            [0.0041, 0.9806, 0.0153, 0, 0],
            [0, 0.0082, 0.9837, 0.0082, 0],
            [0, 0, 0.0153, 0.9806, 0.0041],
            [0, 0, 0, 0.0273, 0.9727],
        ]
    )
    steady = (0.95 / 3) ** 1.5
    return np.arange(0.5 * steady, 1.5 * steady, 4e-5), productivity, p, 1e-7


@serial
def rbc(capital: Any, productivity: Any, p: Any, tol: Any) -> Any:
    output = np.outer(productivity, capital ** (1 / 3))
    v = np.zeros(output.shape)
    policy = np.zeros(output.shape)
    gap = np.inf
    while gap > tol:
        expected = p @ v
        improved = np.empty_like(v)
        for j in range(len(productivity)):
            choice = 0
            for i in range(len(capital)):
                best = -np.inf
                for k in range(choice, len(capital)):
                    worth = 0.05 * np.log(output[j, i] - capital[k]) + 0.95 * expected[j, k]
                    if not worth > best:
                        break
                    best = worth
                    choice = k
                improved[j, i] = best
                policy[j, i] = capital[choice]
        gap = np.abs(improved - v).max()
        v = improved
    return v, policy


# Arellano


@cache
def arellano_arguments() -> Any:
    chain = quantecon.markov.tauchen(21, 0.945, 0.025)
    income = np.exp(chain.state_values)
    return (
        np.linspace(-0.45, 0.45, 101),
        income,
        chain.P,
        np.minimum(0.969 * income.mean(), income),
        50,
    )


@serial
def arellano(bonds: Any, income: Any, p: Any, income_in_default: Any, zero: Any) -> Any:
    repaying = np.zeros((len(income), len(bonds)))
    defaulting = np.zeros(len(income))
    gap = np.inf
    while gap > 1e-8:
        column = defaulting.reshape(-1, 1)
        price = (1 - p @ (repaying < column).astype(np.float64)) / 1.017
        v = np.maximum(repaying, column)
        expected = p @ v
        next_defaulting = -1 / income_in_default + 0.953 * (
            p @ (0.282 * v[:, zero] + 0.718 * defaulting)
        )
        next_repaying = np.empty_like(repaying)
        for j in range(len(income)):
            for i in range(len(bonds)):
                best = -np.inf
                for k in range(len(bonds)):
                    c = income[j] + bonds[i] - price[j, k] * bonds[k]
                    if c > 0:
                        best = max(best, -1 / c + 0.953 * expected[j, k])
                next_repaying[j, i] = best
        gap = np.abs(next_repaying - repaying).max() + np.abs(next_defaulting - defaulting).max()
        repaying = next_repaying
        defaulting = next_defaulting
    return repaying, defaulting


# LifeCycle


@cache
def life_cycle_arguments() -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The API of rouwenhorst")
        chain = quantecon.markov.rouwenhorst(5, 0.9, 0.15)
    return np.linspace(0, 6, 200) ** 2, chain.state_values, chain.P, 10, 10, 1.0


@njit(inline="always")
def _interpolated(xs: Any, ys: Any, x: Any) -> Any:
    if x <= xs[0]:
        return ys[0]
    if x >= xs[-1]:
        return ys[-1]
    low, high = 0, len(xs) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if xs[middle] <= x:
            low = middle
        else:
            high = middle
    return ys[low] + (ys[high] - ys[low]) * (x - xs[low]) / (xs[high] - xs[low])


@serial
def life_cycle(wealth: Any, shocks: Any, p: Any, levels: Any, years: Any, effort: Any) -> Any:
    """Only the worths are compared, as rounding can tip the last steps of a search."""
    golden = (5**0.5 - 1) / 2
    v = np.empty((2, levels, len(shocks), len(wealth)))
    v[:] = np.log(1 + wealth)
    worths = np.empty((years, *v.shape))
    consumption = np.empty_like(worths)
    for t in range(years - 1, -1, -1):
        for works in range(2):
            for e in range(levels):
                expected = p @ v[works, min(e + works, levels - 1)]
                for j in range(len(shocks)):
                    later = expected[j]
                    income = np.exp(shocks[j] + 0.05 * e) if works else 0.3
                    for i in range(len(wealth)):
                        cash = 1.03 * wealth[i] + income
                        low, high = 1e-6, cash
                        left = high - golden * (high - low)
                        right = low + golden * (high - low)
                        at_left = (
                            np.log(left)
                            - effort * works
                            + 0.96 * _interpolated(wealth, later, cash - left)
                        )
                        at_right = (
                            np.log(right)
                            - effort * works
                            + 0.96 * _interpolated(wealth, later, cash - right)
                        )
                        for _ in range(25):
                            if at_left > at_right:
                                high, right, at_right = right, left, at_left
                                left = high - golden * (high - low)
                                future = _interpolated(wealth, later, cash - left)
                                at_left = np.log(left) - effort * works + 0.96 * future
                            else:
                                low, left, at_left = left, right, at_right
                                right = low + golden * (high - low)
                                future = _interpolated(wealth, later, cash - right)
                                at_right = np.log(right) - effort * works + 0.96 * future
                        worths[t, works, e, j, i] = at_left
                        consumption[t, works, e, j, i] = left
        for worked in range(2):
            v[worked] = 0.2 * np.logaddexp(
                worths[t, 0] / 0.2, (worths[t, 1] - 0.3 * (1 - worked)) / 0.2
            )
    return worths, consumption


# Kalman


@cache
def kalman_arguments() -> Any:
    rng = np.random.default_rng(0)
    a = 0.6 * np.eye(4) + 0.1 * rng.normal(size=(4, 4))
    c = rng.normal(size=(3, 4))
    return a, c, np.ones(4), np.full(3, 0.5), rng.normal(size=(2000, 3))


@cache
def _kalman_compiled() -> Any:
    def likelihood(a: Any, c: Any, q: Any, r: Any, observations: Any) -> Any:
        def step(belief: Any, y: Any) -> Any:
            mean, variance = belief
            error = y - c @ mean
            cross = c @ variance
            spread = cross @ c.T + jnp.diag(r)
            gain = jnp.linalg.solve(spread, cross).T
            distance = error @ jnp.linalg.solve(spread, error)
            term = -(len(y) * jnp.log(2 * jnp.pi) + jnp.linalg.slogdet(spread)[1] + distance) / 2
            return (
                a @ (mean + gain @ error),
                a @ (variance - gain @ cross) @ a.T + jnp.diag(q),
            ), term

        _, terms = jax.lax.scan(step, (jnp.zeros(len(a)), jnp.eye(len(a))), observations)
        return terms.sum()

    return jax.jit(jax.value_and_grad(likelihood, (0, 1, 2, 3)))


def kalman(*arguments: Any) -> Any:
    value, gradients = _kalman_compiled()(*arguments)
    return tuple(np.asarray(x) for x in (value, *gradients))


# Aiyagari


@cache
def aiyagari_arguments() -> Any:
    return np.linspace(1e-10, 20, 200), np.array([0.1, 1]), np.array([[0.9, 0.1], [0.1, 0.9]])


def _capital_supplied(assets: Any, labour: Any, p: Any, rate: Any) -> Any:
    shocks = len(labour)
    size = len(assets) * shocks
    wage = 0.67 * (0.33 / (rate + 0.05)) ** (0.33 / 0.67)
    consumption = ((1 + rate) * assets[:, None] + wage * labour).reshape(-1, 1) - assets
    states, actions = np.nonzero(consumption > 0)
    successors = actions[:, None] * shocks + np.arange(shocks)
    entries = p[states % shocks].ravel(), successors.ravel(), np.arange(len(states) + 1) * shocks
    moves = scipy.sparse.csr_matrix(entries, shape=(len(states), size))
    process = quantecon.markov.DiscreteDP(
        np.log(consumption[states, actions]), moves, 0.96, states, actions
    )
    solution = process.solve("pi")
    balance = (solution.mc.P.T - scipy.sparse.eye(size)).tolil()
    balance[0] = 1
    total = np.zeros(size)
    total[0] = 1
    return scipy.sparse.linalg.spsolve(balance.tocsc(), total) @ assets[solution.sigma]


def aiyagari(assets: Any, labour: Any, p: Any) -> Any:
    low, high = 0.005, 0.04
    while high - low > 1e-6:
        rate = (low + high) / 2
        if _capital_supplied(assets, labour, p, rate) > (0.33 / (rate + 0.05)) ** (1 / 0.67):
            high = rate
        else:
            low = rate
    return low, high


# Queues


@serial
def queues(size: Any) -> Any:
    """Relative value iteration, until the gain is known to within 1e-6."""
    v = np.zeros((size, size))
    improved = np.empty_like(v)
    while True:
        low, high = np.inf, -np.inf
        origin = v[0, 0]
        for x in range(size):
            for y in range(size):
                arriving = 0.4 * v[min(x + 1, size - 1), y] + 0.8 * v[x, min(y + 1, size - 1)]
                serving = min(v[max(x - 1, 0), y] + v[x, y], 2 * v[x, max(y - 1, 0)])
                cost = 3 * x + y + (arriving + serving) / 3.2
                improved[x, y] = cost - origin
                low = min(low, cost - v[x, y])
                high = max(high, cost - v[x, y])
        v, improved = improved, v
        if high - low < 2e-6:
            return (low + high) / 2


# Wealth


@cache
def wealth_arguments() -> Any:
    levels, shocks = 2000, 7
    saved = np.floor(0.95 * np.arange(levels)[:, None] + 0.008 * levels * np.arange(shocks))
    return 0.8 * np.eye(shocks) + 0.2 / shocks, saved.clip(0, levels - 1).astype(int).ravel()


def wealth(p: Any, choices: Any) -> Any:
    size, shocks = len(choices), len(p)
    successors = choices[:, None] * shocks + np.arange(shocks)
    entries = p[np.arange(size) % shocks].ravel(), successors.ravel(), np.arange(size + 1) * shocks
    inflow = scipy.sparse.csr_matrix(entries, shape=(size, size)).T.tocsr()
    shares = np.full(size, 1 / size)
    while True:
        following = inflow @ shares
        if abs(following - shares).max() <= 1e-13:
            return following
        shares = following
