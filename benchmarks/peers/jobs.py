"""What a careful user would write by hand for each program in programs/jobs, on every core.

`JOBS` maps a program to its doorway and its peer. A peer takes the doorway's `arguments`, at a
scale from 0 to 1, and returns the same values unless its docstring says otherwise.
The `vectorised` versions are tuned by hand for vector units, as few users would.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import njit, prange

from peers import inputs

U = np.uint64
serial, threaded = njit(error_model="numpy"), njit(error_model="numpy", parallel=True)


@njit(inline="always")
def hashed(h: Any, x: Any) -> Any:
    z = h + U(x + 1) * U(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return z ^ (z >> U(31))


@njit(inline="always")
def uniform(h: Any, x: Any) -> Any:
    return np.int64(hashed(h, x) >> U(11)) * 2.0**-53


@threaded
def _savings(w: Any, y: Any, later: Any) -> Any:
    out = np.empty((len(w), len(y)))
    for i in prange(len(w)):
        for j in range(len(y)):
            best = -np.inf
            for k in range(len(w)):
                c = 1.01 * w[i] + y[j] - w[k]
                if c > 0 and -1 / c + later[j, k] > best:
                    best = -1 / c + later[j, k]
            out[i, j] = best
    return out


@threaded
def _savings_vectorised(w: Any, y: Any, later: Any) -> Any:
    out = np.full((len(y), len(w)), -np.inf)
    for j in prange(len(y)):
        best, income = out[j], y[j]
        for k in range(len(w)):
            kept, then = w[k], later[j, k]
            for i in range(len(w)):
                c = 1.01 * w[i] + income - kept
                x = -1 / c + then if c > 0 else -np.inf
                best[i] = x if x > best[i] else best[i]
    return out.T


def savings(w: Any, y: Any, p: Any, v: Any, kernel: Any = _savings) -> Any:
    return kernel(w, y, 0.98 * np.einsum("jl,kl->jk", p, v))


@threaded
def _perishable(chance: Any, place: Any, n: int, v: Any) -> Any:
    out, ages = np.empty(len(v)), len(place)
    for block in prange(n):
        stock, q = np.empty(ages, np.int64), np.empty(n)
        for s in range(block * place[-1], (block + 1) * place[-1]):
            for k in range(ages):
                stock[k] = s // place[k] % n
            q[:] = 0
            for demand in range(len(chance)):
                unmet, kept, cost = demand, 0, 0
                for k in range(ages):
                    left, unmet = max(stock[k] - unmet, 0), max(unmet - stock[k], 0)
                    kept += left * place[k - 1] if k else 0
                    cost += left if k else 7 * left
                for order in range(n):
                    q[order] += chance[demand] * (
                        0.99 * v[kept + order * place[-1]] - cost - 5 * unmet
                    )
            best = -np.inf
            for order in range(n):
                best = max(best, q[order] - 3 * order)
            out[s] = best
    return out


@threaded
def _played(cum_p: Any, r: Any, cum_pol: Any, start: int, steps: int, seeds: Any) -> Any:
    out, (states, actions) = np.empty(len(seeds)), r.shape
    for b in prange(len(seeds)):
        h, s, discount, earned = hashed(U(0), seeds[b]), start, 1.0, 0.0
        for t in range(steps):
            a = min(np.searchsorted(cum_pol[s], uniform(h, 2 * t), side="right"), actions - 1)
            earned += discount * r[s, a]
            discount *= 0.99
            s = min(np.searchsorted(cum_p[s, a], uniform(h, 2 * t + 1), side="right"), states - 1)
        out[b] = earned
    return out


def played(p: Any, r: Any, pol: Any, start: int, steps: int, seeds: Any) -> Any:
    return _played(p.cumsum(-1), r, pol.cumsum(-1), start, steps, seeds)


def _compacted(weights: Any) -> Any:
    """Running sums of just the entries with mass, their positions, and a tuple as long as a row."""
    weights = weights.reshape(-1, weights.shape[-1])
    width = (weights > 0).sum(1).max()
    kept = np.argsort(weights <= 0, 1, kind="stable")[:, :width]
    mass = np.take_along_axis(weights, kept, 1)
    last = weights.shape[1] - 1
    positions = np.c_[np.where(mass > 0, kept, last), np.full(len(weights), last)]
    return np.where(mass > 0, mass.cumsum(1), np.inf).ravel(), positions.ravel(), (0,) * width


@threaded
def _played_vectorised(
    p_edges: Any,
    p_at: Any,
    p_row: Any,
    pol_edges: Any,
    pol_at: Any,
    pol_row: Any,
    r: Any,
    actions: int,
    start: int,
    steps: int,
    seeds: Any,
) -> Any:
    out = np.zeros(len(seeds))
    for block in prange(len(seeds) // 32):
        h, s, u, v = np.empty(32, U), np.empty(32, U), np.empty(32), np.empty(32)
        earned, discount = out[32 * block : 32 * block + 32], 1.0
        for i in range(32):
            h[i], s[i] = hashed(U(0), seeds[32 * block + i]), start
        for t in range(steps):
            for i in range(32):
                u[i], v[i] = uniform(h[i], 2 * t), uniform(h[i], 2 * t + 1)
            for i in range(32):
                row, passed = s[i], U(0)
                for k in range(len(pol_row)):
                    passed += U(pol_edges[row * U(len(pol_row)) + U(k)] <= u[i])
                row, passed = row * U(actions) + U(pol_at[row * U(len(pol_row) + 1) + passed]), U(0)
                earned[i] += discount * r[row]
                for k in range(len(p_row)):
                    passed += U(p_edges[row * U(len(p_row)) + U(k)] <= v[i])
                s[i] = p_at[row * U(len(p_row) + 1) + passed]
            discount *= 0.99
    return out


@threaded
def restock(low: float, high: float, days: int, seeds: Any) -> Any:
    out = np.empty(len(seeds))
    for b in prange(len(seeds)):
        h, stock, spent = hashed(U(0), seeds[b]), high, 0.0
        for day in range(days):
            order = high - stock if stock < low else 0.0
            stock = stock + order - np.floor(10 * uniform(h, day))
            spent = spent + 32 * (order > 0) + max(stock, 0.0) + 9 * max(-stock, 0.0)
        out[b] = spent / days
    return out


@threaded
def _restock_vectorised(low: float, high: float, days: int, seeds: Any) -> Any:
    out = np.zeros(len(seeds))
    for block in prange(len(seeds) // 32):
        h, stock, spent = np.empty(32, U), np.empty(32), np.empty(32)
        for i in range(32):
            h[i], stock[i], spent[i] = hashed(U(0), seeds[32 * block + i]), high, 0
        for day in range(days):
            for i in range(32):
                order = high - stock[i] if stock[i] < low else 0.0
                left = stock[i] + order - np.floor(10 * uniform(h[i], day))
                stock[i] = left
                spent[i] = spent[i] + 32 * (order > 0) + max(left, 0.0) + 9 * max(-left, 0.0)
        for i in range(32):
            out[32 * block + i] = spent[i] / days
    return out


@threaded
def thompson(odds: Any, pulls: int, seeds: Any) -> Any:
    """It uses Numba's own generator, so only the mean over seeds agrees."""
    out, top = np.empty((len(seeds), pulls)), odds.max()
    for b in prange(len(seeds)):
        wins, losses, regret = np.ones(len(odds)), np.ones(len(odds)), 0.0
        for t in range(pulls):
            best, arm = -1.0, 0
            for k in range(len(odds)):
                x = np.random.beta(wins[k], losses[k])
                if x > best:
                    best, arm = x, k
            won = np.random.random() < odds[arm]
            wins[arm] += won
            losses[arm] += 1 - won
            regret += top - odds[arm]
            out[b, t] = regret
    return out


@serial
def dyna(following: Any, n: int, steps: int, seed: int) -> Any:
    (states, actions), s, stream = following.shape, 0, hashed(U(0), seed)
    q, memory, rewards = (
        np.zeros((states, actions)),
        np.empty((steps, 3), np.int64),
        np.empty(steps),
    )

    def greedy(s: Any) -> Any:
        a = 0
        for b in range(1, actions):
            a = b if q[s, b] > q[s, a] else a
        return a

    for t in range(steps):
        h, a = hashed(stream, t), greedy(s)
        if uniform(h, 0) < 0.3 or q[s, a] == 0:
            a = int(actions * uniform(h, 1))
        landed = following[s, a]
        memory[t, 0], memory[t, 1], memory[t, 2] = s, a, landed
        for i in range(-1, n):
            m = t if i < 0 else int((t + 1) * uniform(h, 2 + i))
            x, b, y = memory[m, 0], memory[m, 1], memory[m, 2]
            q[x, b] += 0.1 * ((1.0 if y == states - 1 else 0.95 * q[y, greedy(y)]) - q[x, b])
        rewards[t], s = landed == states - 1, 0 if landed == states - 1 else landed
    return q, rewards


@serial
def choices(rate: float, sharpness: float, q0: Any, s: Any, a: Any, reward: Any) -> Any:
    q, old, weights = q0.copy(), np.empty(len(s)), np.empty(q0.shape[1])
    for t in range(len(s)):
        old[t] = q[s[t], a[t]]
        q[s[t], a[t]] += rate * (reward[t] - old[t])
    by_q, total, by_rate, by_sharpness = np.zeros(q.shape), 0.0, 0.0, 0.0
    for t in range(len(s) - 1, -1, -1):
        here, taken, mass = s[t], a[t], 0.0
        q[here, taken] = old[t]
        by_rate += by_q[here, taken] * (reward[t] - old[t])
        by_q[here, taken] *= 1 - rate
        for b in range(len(weights)):
            weights[b] = np.exp(sharpness * q[here, b])
            mass += weights[b]
        total += np.log(mass) - sharpness * old[t]
        for b in range(len(weights)):
            excess = weights[b] / mass - (b == taken)
            by_q[here, b] += sharpness * excess
            by_sharpness += q[here, b] * excess
    return total, by_rate, by_sharpness


@serial
def hidden(p: Any, emits: Any, seen: Any) -> Any:
    steps, k, total = len(seen), len(p), 0.0
    belief, mass = np.full((steps + 1, k), 1 / k), np.zeros(steps)
    for t in range(steps):
        for j in range(k):
            x = 0.0
            for i in range(k):
                x += belief[t, i] * p[i, j]
            belief[t + 1, j] = x * emits[seen[t], j]
            mass[t] += belief[t + 1, j]
        for j in range(k):
            belief[t + 1, j] /= mass[t]
        total += np.log(mass[t])
    by_p, back, weight = np.zeros((k, k)), np.ones(k), np.empty(k)
    for t in range(steps - 1, -1, -1):
        for j in range(k):
            weight[j] = back[j] * emits[seen[t], j] / mass[t]
        for i in range(k):
            x = 0.0
            for j in range(k):
                by_p[i, j] += belief[t, i] * weight[j]
                x += p[i, j] * weight[j]
            back[i] = x
    return total, by_p


@threaded
def sparse(chance: Any, following: Any, reward: Any, tol: float) -> Any:
    (states, actions, outcomes), gap = chance.shape, np.inf
    v, new = np.zeros(states), np.zeros(states)
    while gap > tol:
        moved = 0.0
        for s in prange(states):
            best = -np.inf
            for a in range(actions):
                mean = 0.0
                for k in range(outcomes):
                    mean += chance[s, a, k] * v[following[s, a, k]]
                best = max(best, reward[s, a] + 0.95 * mean)
            new[s] = best
            moved = max(moved, abs(best - v[s]))
        v, new, gap = new, v, moved
    return v


def arguments(job: str, scale: float = 1) -> Any:
    rng, n = np.random.default_rng(0), partial(inputs.scaled, scale)
    if job == "Savings":
        return inputs.savings(rng, n(1000, 9), n(50, 3))
    if job == "Perishable":
        return inputs.perishable(rng, n(5, 3), n(11, 3), n(101, 5))
    if job == "MonteCarlo":
        return inputs.monte_carlo(rng, n(200, 20), n(32_000, 32))
    if job == "Restock":
        return 6.0, 20.0, n(2000, 30), np.arange(n(6400, 32))
    if job == "Thompson":
        return np.linspace(0.1, 0.8, 10), n(1000, 5), np.arange(n(1000, 2))
    if job == "Dyna":
        side = n(12, 2)
        row, column = np.divmod(np.arange(side * side), side)
        moves = [(-1, 0), (1, 0), (0, -1), (0, 1)]
        cells = [
            (row + i).clip(0, side - 1) * side + (column + j).clip(0, side - 1) for i, j in moves
        ]
        return np.stack(cells, 1), n(20, 2), n(200_000, 60), 1
    if job == "Sparse":
        return inputs.sparse(rng, n(20_000, 30))
    steps = n(100_000, 12)
    if job == "Choices":
        return inputs.choices(rng, n(50, 2), (steps,))
    k = n(8, 3)
    return (
        rng.dirichlet(np.ones(k), k),
        rng.dirichlet(np.ones(5), k).T.copy(),
        rng.integers(0, 5, steps),
    )


JOBS: dict[str, tuple[str, Any]] = {
    "Savings": ("backup", savings),
    "Perishable": ("backup", _perishable),
    "MonteCarlo": ("played", played),
    "Restock": ("cost", restock),
    "Thompson": ("regrets", thompson),
    "Dyna": ("in_maze", dyna),
    "Choices": ("surprise", choices),
    "Hidden": ("likelihood", hidden),
    "Sparse": ("solved", sparse),
}

VECTORISED: dict[str, Any] = {
    "Savings": partial(savings, kernel=_savings_vectorised),
    "MonteCarlo": lambda p, r, pol, *rest: _played_vectorised(
        *_compacted(p), *_compacted(pol), r.ravel(), r.shape[1], *rest
    ),
    "Restock": _restock_vectorised,
}
