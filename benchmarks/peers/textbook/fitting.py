"""The peers of Regressions.hb and Embeddings.hb."""

from typing import Any

import numpy as np

from peers.jobs import U, hashed, serial, uniform


@serial
def put(prices: Any) -> Any:
    cash = np.maximum(1.1 - prices[-1], 0)
    for t in range(len(prices) - 2, -1, -1):
        cash *= 0.999
        a, b = np.zeros((4, 4)), np.zeros(4)
        for i in range(len(cash)):
            if prices[t, i] < 1.1:
                x = prices[t, i] - 1
                basis = 1.0, x, x * x, x * x * x
                for j in range(4):
                    b[j] += basis[j] * cash[i]
                    for k in range(4):
                        a[j, k] += basis[j] * basis[k]
        fit = np.linalg.solve(a, b)
        for i in range(len(cash)):
            x, paid = prices[t, i] - 1, 1.1 - prices[t, i]
            if paid > 0 and paid > fit[0] + x * (fit[1] + x * (fit[2] + x * fit[3])):
                cash[i] = paid
    return cash.mean()


@serial
def lspi(s: Any, a: Any, r: Any, successors: Any, centres: Any, actions: Any, rounds: Any) -> Any:
    size = len(centres)
    here = np.exp(-((size * (s.reshape(-1, 1) - centres)) ** 2) / 2)
    there = np.exp(-((size * (successors.reshape(-1, 1) - centres)) ** 2) / 2)
    features, w = np.zeros((len(s), actions * size)), np.zeros(actions * size)
    for n in range(len(s)):
        features[n, a[n] * size : (a[n] + 1) * size] = here[n]
    for _ in range(rounds):
        worths, change = there @ w.reshape(actions, size).T, features.copy()
        for n in range(len(s)):
            first = worths[n].argmax() * size
            for k in range(size):
                change[n, first + k] -= 0.9 * there[n, k]
        w = np.linalg.solve(features.T @ change, r @ features)
    return w


@serial
def _vectors(count: Any, width: Any, stream: Any) -> Any:
    table = np.empty((count, width))
    for n in range(count):
        for k in range(width):
            table[n, k] = uniform(hashed(stream, n), k) / 4
    return table


@serial
def embeddings(
    user: Any,
    item: Any,
    rating: Any,
    users: Any,
    items: Any,
    width: Any,
    steps: Any,
    seed: Any,
    size: Any,
    is_drawn: Any,
) -> Any:
    """Each step reads `size` ratings, which are drawn or else taken in order."""
    stream = hashed(U(0), seed)
    p, q = _vectors(users, width, hashed(stream, 0)), _vectors(items, width, hashed(stream, 1))
    rows, by_user, by_item = (
        np.empty(size, np.int64),
        np.empty((size, width)),
        np.empty((size, width)),
    )
    for t in range(steps):
        for b in range(size):
            if is_drawn:
                rows[b] = int(len(user) * uniform(hashed(hashed(stream, 2), t), b))
            else:
                rows[b] = (t * size + b) % len(user)
            u, i, error = user[rows[b]], item[rows[b]], -rating[rows[b]]
            for k in range(width):
                error += p[u, k] * q[i, k]
            for k in range(width):
                by_user[b, k], by_item[b, k] = 2 * error * q[i, k], 2 * error * p[u, k]
        for b in range(size):
            u, i = user[rows[b]], item[rows[b]]
            for k in range(width):
                p[u, k] -= 0.001 * by_user[b, k]
                q[i, k] -= 0.001 * by_item[b, k]
    return p, q


@serial
def embeddings_from_all(
    user: Any, item: Any, rating: Any, users: Any, items: Any, width: Any, steps: Any, seed: Any
) -> Any:
    stream = hashed(U(0), seed)
    p, q = _vectors(users, width, hashed(stream, 0)), _vectors(items, width, hashed(stream, 1))
    for _ in range(steps):
        by_p, by_q = np.zeros_like(p), np.zeros_like(q)
        for n in range(len(user)):
            u, i, error = user[n], item[n], -rating[n]
            for k in range(width):
                error += p[u, k] * q[i, k]
            for k in range(width):
                by_p[u, k] += 2 * error * q[i, k]
                by_q[i, k] += 2 * error * p[u, k]
        p -= 0.001 * by_p
        q -= 0.001 * by_q
    return p, q
