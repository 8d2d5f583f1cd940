"""programs/MapReduce.hb and programs/Sweeps.hb by hand: threaded loops, broadcasting and SciPy."""

from typing import Any

import numpy as np
from numba import njit, prange

Array = Any
threaded = njit(error_model="numpy", parallel=True)


@threaded
def nearest_looped(points: Array, centres: Array) -> Array:
    out = np.empty(len(points), np.int64)
    for n in prange(len(points)):
        best, at = np.inf, 0
        for k in range(len(centres)):
            distance = 0.0
            for d in range(points.shape[1]):
                distance += (points[n, d] - centres[k, d]) ** 2
            if distance < best:
                best, at = distance, k
        out[n] = at
    return out


def nearest_broadcast(points: Array, centres: Array) -> Array:
    return ((points[:, None] - centres) ** 2).sum(-1).argmin(-1)


@threaded
def potential_looped(places: Array, sources: Array, charges: Array) -> Array:
    out = np.empty(len(places))
    for i in prange(len(places)):
        total = 0.0
        for j in range(len(sources)):
            total += charges[j] / np.sqrt(1 + (places[i] - sources[j]) ** 2)
        out[i] = total
    return out


def potential_broadcast(places: Array, sources: Array, charges: Array) -> Array:
    return (charges / np.sqrt(1 + (places[:, None] - sources) ** 2)).sum(-1)


@threaded
def shortened_looped(distance: Array) -> Array:
    towns = len(distance)
    out = np.empty((towns, towns))
    for i in prange(towns):
        for j in range(towns):
            best = np.inf
            for k in range(towns):
                best = min(best, distance[i, k] + distance[k, j])
            out[i, j] = best
    return out


def shortened_broadcast(distance: Array) -> Array:
    return (distance[:, :, None] + distance).min(1)


@threaded
def smoothed_looped(u: Array) -> Array:
    out, (rows, columns) = np.empty(u.shape), u.shape
    for i in prange(rows):
        for j in range(columns):
            above = u[i - 1, j] if i > 0 else 0.0
            below = u[i + 1, j] if i + 1 < rows else 0.0
            left = u[i, j - 1] if j > 0 else 0.0
            right = u[i, j + 1] if j + 1 < columns else 0.0
            out[i, j] = (above + below + left + right) / 4
    return out


def smoothed_broadcast(u: Array) -> Array:
    padded = np.pad(u, 1)
    return (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 4


@threaded
def gathered_looped(chance: Array, successor: Array, v: Array) -> Array:
    out = np.empty(len(v))
    for s in prange(len(v)):
        best = -np.inf
        for a in range(chance.shape[1]):
            total = 0.0
            for k in range(chance.shape[2]):
                total += chance[s, a, k] * v[successor[s, a, k]]
            best = max(best, total)
        out[s] = best
    return out


def gathered_broadcast(chance: Array, successor: Array, v: Array) -> Array:
    return (chance * v[successor]).sum(-1).max(-1)


def swept(p: Any, r: Array, sweeps: int) -> Array:
    """`p` has a row for each state and action, and is dense or one of SciPy's sparse matrices."""
    v = np.zeros(len(r))
    for _ in range(sweeps):
        q = r + 0.95 * (p @ v).reshape(r.shape)
        v = q[:, 0].copy()
        for column in q.T[1:]:  # several times as quick as `q.max(1)`
            np.maximum(v, column, out=v)
    return v
