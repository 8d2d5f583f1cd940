"""Markov chains and decision processes solved in exact fractions."""

import itertools
from fractions import Fraction

import numpy as np


def fractions(x):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(x, float))


def distributions(p):
    """Return p exactly, with each row that is not empty rescaled to sum to 1."""
    p = fractions(p)
    mass = p.sum(-1, keepdims=True)
    return p / np.where(mass == 0, 1, mass)


def solved(a, b):
    """Solve a x = b by Gaussian elimination, for an `a` that needs no pivoting."""
    rows = np.column_stack([a, b])
    for k in range(len(rows)):
        rows[k] /= Fraction(rows[k, k])
        filled = np.flatnonzero(rows[k])
        for i in k + 1 + np.flatnonzero(rows[k + 1 :, k]):
            rows[i, filled] -= rows[i, k] * rows[k, filled]
    x = rows[:, -1]
    for k in reversed(range(len(rows))):
        for i in np.flatnonzero(rows[:k, k]):
            x[i] -= rows[i, k] * x[k]
    return x


def reaches(chain):
    """Return whether each state leads to each other, in any number of steps."""
    leads = (chain != 0) | np.eye(len(chain), dtype=bool)
    for _ in range(len(chain).bit_length()):
        leads = leads @ leads
    return leads


def recurrent(chain):
    leads = reaches(chain)
    return ~(leads & ~leads.T).any(-1)


def total_pay(chain, pay, gamma=1):
    """Return each state's expected sum of rewards, of which recurrent states must have none."""
    live = np.ones(len(pay), bool) if gamma < 1 else ~recurrent(chain)
    assert not pay[~live].any()
    v = np.zeros(len(pay), object)
    system = np.eye(live.sum(), dtype=object) - Fraction(gamma) * chain[np.ix_(live, live)]
    v[live] = solved(system, pay[live])
    return v


def stationary(chain):
    """Return the stationary distribution of an irreducible chain."""
    others = np.eye(len(chain) - 1, dtype=object) - chain[1:, 1:]
    weights = np.array([Fraction(1), *solved(others.T, chain[0, 1:])])
    return weights / weights.sum()


def occupancy(chain, start, gamma):
    """Return the discounted share of the time spent in each state, or at gamma = 1 its limit."""
    if gamma < 1:
        system = np.eye(len(chain), dtype=object) - Fraction(gamma) * chain
        return (1 - Fraction(gamma)) * solved(system.T, start)
    shares, kept = np.zeros(len(chain), object), recurrent(chain)
    system = np.eye((~kept).sum(), dtype=object) - chain[np.ix_(~kept, ~kept)]
    entering = start + solved(system.T, start[~kept]) @ chain[~kept]
    for members in np.unique(reaches(chain)[kept], axis=0):
        shares[members] = entering[members].sum() * stationary(chain[np.ix_(members, members)])
    return shares


def policies(p, r):
    """Yield the chain and the pay of every deterministic policy."""
    p, s = distributions(p), np.arange(len(r))
    for actions in itertools.product(*map(np.flatnonzero, r > -np.inf)):
        yield p[s, actions], fractions(r[s, actions])


def best_values(p, r, gamma=1):
    """Return the most that any policy earns. At gamma = 1, only those that end are tried."""
    tried = [
        total_pay(chain, pay, gamma)
        for chain, pay in policies(p, r)
        if gamma < 1 or not pay[recurrent(chain)].any()
    ]
    return np.max(tried, 0)
