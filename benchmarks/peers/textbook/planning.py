"""The peers of the dynamic programs: Tables.hb, Endogenous.hb and Engines.hb."""

from typing import Any

import numpy as np

from peers.jobs import serial


@serial
def knapsack(sizes: Any, worths: Any, room: Any) -> Any:
    best, following = np.zeros(room + 1), np.zeros(room + 1)
    for n in range(len(sizes)):
        size, worth = sizes[n], worths[n]
        for c in range(size):
            following[c] = best[c]
        for c in range(size, room + 1):
            following[c] = max(best[c], best[c - size] + worth)
        best, following = following, best
    return best


@serial
def edit_distance(a: Any, b: Any) -> Any:
    above, row = np.arange(len(b) + 1), np.arange(len(b) + 1)
    for i in range(len(a)):
        row[0] = i + 1
        for j in range(len(b)):
            row[j + 1] = min(row[j] + 1, above[j + 1] + 1, above[j] + (a[i] != b[j]))
        above, row = row, above
    return above[-1]


@serial
def viterbi(moves: Any, emits: Any, seen: Any) -> Any:
    states = len(moves)
    score, following = np.zeros(states), np.zeros(states)
    back = np.empty((len(seen), states), np.int64)
    for t in range(len(seen)):
        for s in range(states):
            best, choice = -np.inf, 0
            for r in range(states):
                if score[r] + moves[r, s] > best:
                    best, choice = score[r] + moves[r, s], r
            following[s], back[t, s] = best + emits[s, seen[t]], choice
        score, following = following, score
    path, s = np.empty(len(seen)), int(score.argmax())
    for t in range(len(seen) - 1, -1, -1):
        path[t], s = s, back[t, s]
    return score.max(), path


@serial
def induction(p: Any, r: Any, horizon: Any) -> Any:
    states, actions = r.shape
    v, choices = np.zeros(states), np.zeros((horizon, states))
    for t in range(horizon):
        later = p.reshape(-1, states) @ v
        for s in range(states):
            v[s] = -np.inf
            for a in range(actions):
                if r[s, a] + later[s * actions + a] > v[s]:
                    v[s], choices[t, s] = r[s, a] + later[s * actions + a], a
    return v, choices


@serial
def shortest(lengths: Any) -> Any:
    d = lengths.copy()
    for k in range(len(d)):
        for i in range(len(d)):
            first = d[i, k]
            for j in range(len(d)):
                d[i, j] = min(d[i, j], first + d[k, j])
    return d


@serial
def tour(d: Any) -> Any:
    n = len(d) - 1
    best = np.full((1 << n, n), np.inf)
    for cities in range(1, 1 << n):
        for j in range(n):
            if cities >> j & 1:
                before = cities - (1 << j)
                length = np.inf if before else d[n, j]
                for k in range(n):
                    length = min(length, best[before, k] + d[k, j])
                best[cities, j] = length
    return (best[-1] + d[:n, n]).min()


@serial
def consumption(assets: Any, income: Any, p: Any) -> Any:
    cash = 1.02 * assets + income.reshape(-1, 1)
    c, gap = cash, np.inf
    while gap > 1e-8:
        today = (0.96 * 1.02 * (p @ c**-1.5)) ** (-1 / 1.5)
        following = np.empty_like(c)
        for z in range(len(income)):
            following[z] = cash[z] - np.interp(cash[z], today[z] + assets, assets)
        c, gap = following, np.abs(following - c).max()
    return c


@serial
def engines(
    replacement: Any, upkeep: Any, wear: Any, mileage: Any, replaced: Any, states: Any
) -> Any:
    """The gradient comes from the implicit function theorem, as in Rust's own program."""
    beta, gap = 0.99, np.inf
    later, v, keeping = np.zeros((3, states))
    while gap > 1e-10:
        gap, renew = 0.0, beta * later[0] - replacement
        for x in range(states):
            v[x] = np.logaddexp(beta * later[x] - upkeep * x, renew)
        for x in range(states):
            total = 0.0
            for j in range(len(wear)):
                total += wear[j] * v[min(x + j, states - 1)]
            later[x], gap = total, max(gap, abs(total - later[x]))
    advantage = beta * (later - later[0]) - upkeep * np.arange(states) + replacement
    keeping = 1 / (1 + np.exp(-advantage))
    system, direct = np.eye(states), np.zeros((states, 2))
    for x in range(states):
        for j in range(len(wear)):
            y = min(x + j, states - 1)
            system[x, y] -= beta * wear[j] * keeping[y]
            system[x, 0] -= beta * wear[j] * (1 - keeping[y])
            direct[x, 0] -= wear[j] * (1 - keeping[y])
            direct[x, 1] -= wear[j] * keeping[y] * y
    moved = np.linalg.solve(system, direct)
    logs = -np.logaddexp(0, -advantage), -np.logaddexp(0, advantage)
    total, gradient = 0.0, np.zeros(2)
    for t in range(len(mileage)):
        x = mileage[t]
        total += logs[replaced[t]][x]
        surprise = 1 - replaced[t] - keeping[x]
        gradient[0] += surprise * (beta * (moved[x, 0] - moved[0, 0]) + 1)
        gradient[1] += surprise * (beta * (moved[x, 1] - moved[0, 1]) - x)
    return total, gradient
