"""Small seeded worlds that are hard to solve, and their answers in exact fractions."""

import itertools
from fractions import Fraction

import exact
import numpy as np

STATES, ACTIONS, WIDTH = 4, 2, 3
REWARDS = ([0, 0, 0, -1, -2, 1], [0, -1, -1, -3], [0, 0, 0, 0, 1], [0, 0, -0.1, -0.7, 0.3, -25])


def awkward_world(seed, rarest=9):
    """Return outcome lists full of traps, free cycles, periods, ties and rare outcomes."""
    rng = np.random.default_rng(seed)
    shape = (STATES, ACTIONS, WIDTH)
    chance = np.zeros(shape)
    for s, a in np.ndindex(shape[:2]):
        rare, other = 10.0 ** -rng.integers(2, rarest + 1, 2)
        rows = [[1, 0, 0], [0.5, 0.5, 0], [0.2, 0.3, 0.5], [1 - rare, rare, 0], [1 - rare, 0, 0]]
        rows[-1][1:] = rare * (1 - other), rare * other
        chance[s, a] = rows[rng.choice(5, p=[0.5, 0.15, 0.1, 0.2, 0.05])]
    successor = rng.integers(STATES, size=shape)
    ends = rng.random(shape) < rng.choice([0, 0.15, 0.3])
    reward = rng.choice(REWARDS[seed % 4], shape if seed % 3 else (*shape[:2], 1)) + 0.0 * chance
    if seed % 4 == 2:
        reward *= ends
    if seed % 5 == 0:  # rewards that cancel round every cycle
        height = rng.integers(3, size=STATES)
        reward = np.minimum(reward, 0) + height[successor] - height[:, None, None]
    if seed % 7 == 0:
        reward[rng.integers(STATES), rng.integers(ACTIONS)] = -np.inf
    return chance, successor, reward, ends


def as_sparse(chance, successor, reward, ends):
    happens = chance != 0
    return happens.sum(-1), chance[happens], successor[happens], reward[happens], ends[happens]


def as_fractions(chance, successor, reward, ends):
    """Return p, r and the allowed actions. One more state, unpaid and absorbing, is the end."""
    states, actions, _ = chance.shape
    p, r = np.zeros((states + 1, actions, states + 1), object), np.zeros(
        (states + 1, actions), object
    )
    p[states, :, states] = Fraction(1)
    allowed = np.vstack([~(reward == -np.inf).any(-1), np.arange(actions) == 0])
    shares = exact.distributions(chance)
    for s, a, k in np.argwhere((chance > 0) & allowed[:-1, :, None]):
        p[s, a, states if ends[s, a, k] else successor[s, a, k]] += shares[s, a, k]
        r[s, a] += shares[s, a, k] * Fraction(reward[s, a, k])
    return p, r, allowed


class Chain:
    """What one policy earns from each state. `gains` is a step's reward in the long run."""

    def __init__(self, moves, pay):
        self.moves, self.pay = moves, pay
        self.leads, self.recurs = exact.reaches(moves), exact.recurrent(moves)
        self.endless = self.leads[:, self.recurs & (pay != 0)].any(-1)

    def class_gains(self):
        gains = np.zeros(len(self.pay), object)
        for members in np.unique(self.leads[self.recurs & self.endless], axis=0):
            inside = self.moves[np.ix_(members, members)]
            gains[members] = exact.stationary(inside) @ self.pay[members]
        return gains

    def gains(self):
        inside = self.class_gains()
        return inside + exact.total_pay(self.moves, ~self.recurs * (self.moves @ inside))

    def totals(self, gamma=1):
        if gamma < 1:
            return exact.total_pay(self.moves, self.pay, gamma)
        v = exact.total_pay(self.moves, ~self.endless * self.pay)
        return np.where(self.endless, -np.inf, v)


def chain_of(model, pol):
    """Return the chain of a policy, given as actions [S] or as chances [S, A]."""
    p, r, _ = model
    if np.ndim(pol) == 1:
        s, actions = np.arange(len(r)), [*pol, 0][: len(r)]
        return Chain(p[s, actions], r[s, actions])
    shares = exact.distributions(np.vstack([pol, pol[:1]]))
    return Chain((shares[..., None] * p).sum(1), (shares * r).sum(1))


def every_chain(model):
    return [chain_of(model, x) for x in itertools.product(*map(np.flatnonzero, model[2]))]


def best_totals(chains, gamma=1):
    """Return the best values, or why there are none: a cycle "gains", or one "cancels"."""
    v = np.max([each.totals(gamma) for each in chains], 0)
    for each in chains if gamma == 1 else ():
        if each.endless.any() and each.class_gains().max() > 0:
            return "gains"
    for each in chains if gamma == 1 else ():
        if (each.recurs & each.endless & (each.class_gains() == 0) & (v == -np.inf)).any():
            return "cancels"
    return v[:-1]


def distance(found, expected):
    """Return the largest error, exactly. Infinities must match."""
    pairs = zip(np.ravel(found).tolist(), np.ravel(expected), strict=True)
    return max(
        abs(Fraction(x) - y) if np.isfinite([x, float(y)]).all() else 0 if x == y else np.inf
        for x, y in pairs
    )
