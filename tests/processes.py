"""Decision processes with known answers, and solvers in plain NumPy."""

import itertools
import os

import numpy as np
import pytest
from harness import doorway

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
WORLD = "chance, successor, reward, ends"
on_both_targets = pytest.mark.parametrize("way", ["default", "numba"])
# A solver takes seconds to build, so `make solvers` runs these cases, and `make test` does not.
SLOW = pytest.mark.slow_to_build
solver_on_both_targets = pytest.mark.parametrize(
    "way", ["default", pytest.param("numba", marks=SLOW)]
)
# `make worlds` sets this to a number of seeds.
THOROUGH = "HILBERT_WORLDS" in os.environ


def definitions(module, *calls):
    """Return a function that gives a prelude definition, by name, compiled in some way."""
    sources = {
        call.partition("(")[0]: f"open Prelude.{module}\nfn f({call.partition('(')[2]} ↦ {call}\n"
        for call in calls
    }
    return lambda name, way: doorway(sources[name], "f", way)


decisions = definitions(
    "Decisions",
    "actionValues(p, r, v, gamma)",
    "evaluated(p, r, pol, gamma)",
    "valueIterated(p, r, gamma, tol)",
    "policyIterated(p, r, gamma)",
    "plannedFor(p, r, gamma, horizon)",
    "stationaryOf(p, pol)",
    "occupancyOf(p, pol, start, gamma)",
)
outcomes = definitions(
    "Outcomes",
    f"solvedOutcomes({WORLD}, gamma, tol)",
    f"evaluatedOutcomes({WORLD}, pol, gamma, tol)",
    f"episodeFrom({WORLD}, pol, draws, start)",
    f"returnFrom({WORLD}, pol, draws, start, gamma)",
)


def grid(side):
    """Return the moves of a square grid, and which of them hit its wall."""
    p, walls = np.zeros((side**2, 4, side**2)), np.zeros((side**2, 4), bool)
    for s, (a, (down, right)) in itertools.product(range(side**2), enumerate(MOVES)):
        row, column = s // side + down, s % side + right
        walls[s, a] = not (0 <= row < side and 0 <= column < side)
        p[s, a, s if walls[s, a] else row * side + column] = 1
    return p, walls


def gridworld():
    """Sutton and Barto's example 3.5."""
    p, walls = grid(5)
    r = -1.0 * walls
    for s, successor, pay in ((1, 21, 10), (3, 13, 5)):
        p[s], r[s] = np.eye(25)[successor], pay
    return p, r


def slippery(side):
    """Return a grid on which a step costs 1 until the far corner, and one in five goes sideways.

    On its diagonal, right and down mirror each other.
    """
    p, r = grid(side)[0], np.full((side**2, 4), -1.0)
    p = 0.8 * p + 0.1 * np.roll(p, 1, 1) + 0.1 * np.roll(p, -1, 1)
    p[-1], r[-1] = np.eye(side**2)[-1], 0
    return p, r


def corners():
    """Sutton and Barto's example 4.1."""
    p, r = grid(4)[0], np.full((16, 4), -1.0)
    for s in (0, 15):
        p[s], r[s] = np.eye(16)[s], 0
    return p, r


def gambler(least_stake=1):
    """Sutton and Barto's example 4.3. An action is its stake."""
    p, r = np.zeros((101, 51, 101)), np.full((101, 51), -np.inf)
    for s in range(101):
        for stake in range(least_stake, min(s, 100 - s) + 1) if 0 < s < 100 else [0]:
            p[s, stake, s + stake] += 0.4
            p[s, stake, s - stake] += 0.6
            r[s, stake] = 0.4 * (s < 100 == s + stake)
    return p, r


def deterministic(successors, rewards):
    return np.eye(len(successors))[np.array(successors)], np.array(rewards, float)


def random_model(seed, states=12, actions=3, reach=None):
    """Return (p, r). With a `reach`, moves go at most that far round a ring, so it mixes slowly."""
    rng = np.random.default_rng(seed)
    p = rng.random((states, actions, states))
    if reach:
        apart = (np.arange(states)[:, None] - np.arange(states) + reach) % states
        p *= (apart <= 2 * reach)[:, None]
    return p / p.sum(-1, keepdims=True), rng.standard_normal((states, actions))


def awkward_model(seed):
    """Return a tiny process that is full of ties, stalls, cycles and forbidden actions."""
    rng = np.random.default_rng(seed)
    p = np.eye(5)[rng.integers(5, size=(5, 2, 2))]
    p = np.where(rng.random((5, 2, 1)) < 0.7, p[:, :, 0], p.mean(2))
    r = rng.choice([0.0, 0.0, 0.0, -1.0, -2.0, 1.0], (5, 2))
    p[4], r[4] = np.eye(5)[4], 0
    forbidden = rng.integers(8)
    if forbidden < 4:
        p[forbidden, 0], r[forbidden, 0] = 0, -np.inf
    return p, r


def coin_model(seed):
    """Return a small process of fair coins and whole rewards. Its sweeps soon repeat exactly."""
    rng = np.random.default_rng(seed)
    states = rng.choice([5, 6, 10, 30])
    p = np.eye(states)[rng.integers(states, size=(states, 2, 2))].mean(2)
    return p, 1.0 * rng.integers(-9, 10, (states, 2))


def as_outcomes(p, r):
    """List the outcomes of a dense model, none of which ends."""
    successor = np.argsort(-p, -1, kind="stable")[..., : np.count_nonzero(p, -1).max()]
    chance = np.take_along_axis(p, successor, -1)
    return chance, successor, r[..., None] + 0 * chance, np.zeros(chance.shape, bool)


def exact_values(p, r, actions, gamma):
    """Solve for a deterministic policy's values, and refine them in extended precision."""
    s = np.arange(len(r))
    chain = p[s, actions].astype(np.longdouble)
    system = np.eye(len(r)) - gamma * chain / chain.sum(-1, keepdims=True)
    v = np.zeros(len(r), np.longdouble)
    for _ in range(3):
        v += np.linalg.solve(system.astype(float), (r[s, actions] - system @ v).astype(float))
    return v


def totals(p, r, actions):
    """Return a deterministic policy's total reward, or None if it never ends, and its gain."""
    s = np.arange(len(r))
    chain, pay = p[s, actions], r[s, actions]
    limit = np.linalg.matrix_power((chain + np.eye(len(r))) / 2, 2**14)
    if (limit @ abs(pay)).max() > 1e-9:
        return None, (limit @ pay).max()
    return np.linalg.solve(np.eye(len(r)) - chain + limit, pay), 0


def best_totals(p, r):
    """Try every policy. Return None if none ends, or if one gains for ever."""
    tried = [totals(p, r, a) for a in itertools.product(*map(np.flatnonzero, r > -np.inf))]
    ending = [v for v, _ in tried if v is not None]
    return np.max(ending, 0) if ending and max(gain for _, gain in tried) < 1e-9 else None


def sampled(row, u):
    return min(int(np.sum(np.cumsum(row) <= u)), np.flatnonzero(row)[-1])


def random_world(seed, states=7, actions=3, width=4):
    """Return outcome lists with endings, repeated successors, and junk in their padding."""
    rng = np.random.default_rng(seed)
    shape = (states, actions, width)
    chance = rng.random(shape) * (np.arange(width) < rng.integers(1, 5, (states, actions, 1)))
    real = chance > 0
    return (
        chance / chance.sum(-1, keepdims=True),
        np.where(real, rng.integers(states, size=shape), -1),
        np.where(real, rng.standard_normal(shape), np.nan),
        rng.random(shape) < 0.2,
    )


def as_dense(chance, successor, reward, ends):
    """Return (p, r), with an extra absorbing state for the outcomes that end."""
    states, actions, _ = chance.shape
    p, r = np.zeros((states + 1, actions, states + 1)), np.zeros((states + 1, actions))
    p[states, :, states] = 1
    for s, a, k in np.argwhere(chance > 0):
        p[s, a, states if ends[s, a, k] else successor[s, a, k]] += chance[s, a, k]
        r[s, a] += chance[s, a, k] * reward[s, a, k]
    return p, r


def corridor(n, pull=0.9):
    """Return the p of a walk that drifts towards the nearer wall."""
    p = np.zeros((n, 1, n))
    for s in range(n):
        left = pull if s < n // 2 else 1 - pull
        p[s, 0, max(s - 1, 0)] += left
        p[s, 0, min(s + 1, n - 1)] += 1 - left
    return p


def ladders(n, lefts=(0.7,), climb=0.5):
    """From state n, action a starts up the left ladder with chance lefts[a], or else the right.

    A rung that is missed falls back to state n. The top of the left ladder pays 1.
    """
    p = np.zeros((2 * n + 1, len(lefts), 2 * n + 1))
    p[0, :, 0] = p[-1, :, -1] = 1
    p[n, :, n - 1], p[n, :, n + 1] = lefts, 1 - np.array(lefts)
    for rung in range(1, n):
        p[rung, :, rung - 1] = p[2 * n - rung, :, 2 * n - rung + 1] = climb
        p[rung, :, n] = p[2 * n - rung, :, n] = 1 - climb
    r = p[:, :, 0].copy()
    r[0] = 0
    return p, r


def nearly_decomposable(seed, states=6, actions=1):
    """Return a p whose states fall into blocks, between which it very seldom moves."""
    rng = np.random.default_rng(seed)
    block = rng.integers(3, size=states)
    rare = 10.0 ** -rng.integers(3, 40, (states, actions, 1))
    p = rng.random((states, actions, states)) * np.where(
        (block[:, None] == block)[:, None], 1, rare
    )
    return p / p.sum(-1, keepdims=True)


def uphill(seed):
    """Return (p, r) for a ladder whose rungs are seldom climbed, in shuffled order.

    One action climbs or falls back. The other moves for free, or takes a gamble that ends.
    """
    rng = np.random.default_rng(seed)
    rungs, climb = rng.integers(4, 7), rng.choice([1e-2, 1e-4, 1e-7])
    p, r = np.zeros((rungs + 1, 2, rungs + 1)), np.zeros((rungs + 1, 2))
    p[-1, :, -1] = 1
    for s in range(rungs):
        p[s, 0, s + 1], p[s, 0, rng.integers(s + 1)] = climb, 1 - climb
        if rng.random() < 0.5:
            p[s, 1, -1], r[s, 1] = 1, rng.choice([0.1, 0.3])
        else:
            p[s, 1, rng.integers(rungs)] = 1
    r[rungs - 1, 0] = 0.7 * climb
    order, sides = rng.permutation(rungs + 1), rng.permuted(np.tile([0, 1], (rungs + 1, 1)), axis=1)
    return p[order[:, None], sides][..., order], r[order[:, None], sides]
