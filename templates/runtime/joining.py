"""Joining a body's values over the chunks of an index. `shape` is the body's own."""

from typing import Any

import numpy as np

from .arithmetic import _lift
from .calls import _Value
from .chunks import _Chunk


def _along(chunk: _Chunk, x: _Value, rank: int) -> _Value:
    """Return x with the chunk's axis in full, even if it does not vary along it."""
    lacking = len(chunk.shape) + rank - np.ndim(x)
    if not lacking and len(x) > 1:
        return x
    shape = (1,) * lacking + np.shape(x)
    return np.broadcast_to(x, (chunk.shape[0], *shape[1:]))


class _Table:
    """The tensor whose rows are the values."""

    def __init__(self, count: int, shape: tuple[int, ...], dtype: Any) -> None:
        self._own, self._rank = (count, *shape), len(shape)
        self._dtype = dtype
        self._rows: _Value = None

    def add(self, chunk: _Chunk, x: _Value) -> None:
        if chunk.has_axis:
            x = _along(chunk, x, self._rank)
            last = x.ndim - self._rank
            x = x.transpose(*range(1, last), 0, *range(last, x.ndim))
            at: Any = slice(chunk.start, chunk.stop)
            batch = x.shape[: last - 1]
        else:
            at, batch = chunk.start, np.shape(x)[: np.ndim(x) - self._rank]
        if self._rows is None:
            self._rows = np.empty(batch + self._own, self._dtype)
        elif self._rows.shape != batch + self._own:
            shape = np.broadcast_shapes(self._rows.shape, batch + self._own)
            if shape != self._rows.shape:
                self._rows = np.broadcast_to(self._rows, shape).copy()
        self._rows[(..., at, *[slice(None)] * self._rank)] = x

    def result(self) -> _Value:
        return np.empty(self._own, self._dtype) if self._rows is None else self._rows


class _Reduction:
    """The values joined by a ufunc, from its identity."""

    def __init__(self, join: Any, identity: float, shape: tuple[int, ...] = ()) -> None:
        self._join, self._identity, self._rank = join, identity, len(shape)
        self._total: _Value = np.full(shape, identity)

    def add(self, chunk: _Chunk, x: _Value) -> None:
        if chunk.has_axis:
            x = _along(chunk, x, self._rank)
            if chunk.counts is not None:
                is_term = _lift(chunk.unclamped() < chunk.counts, self._rank)
                x = np.where(is_term, x, self._identity)
            x = self._join.reduce(x, 0)
        total = self._total
        if chunk.rows:
            joined = self._join(chunk.of(total, self._rank), x)
            self._total = chunk.rows.put(total, joined, self._rank)
        elif total.ndim and total.shape == np.shape(x):
            self._join(total, x, out=total)
        else:
            self._total = self._join(total, x)

    def result(self) -> _Value:
        return self._total[()]


class _Argmax:
    """The index of the first greatest value. NaN counts as greatest."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self._rank = len(shape)
        self._best: _Value = np.full(shape, -np.inf)
        self._at: _Value = np.zeros(shape, np.int64)

    def add(self, chunk: _Chunk, x: _Value) -> None:
        at: _Value = chunk.start
        if chunk.has_axis:  # a repeated last value is never the first of equals
            x = _along(chunk, x, self._rank)
            x, at = x.max(0), at + x.argmax(0)
        best = chunk.of(self._best, self._rank)
        stays = (x <= best) | np.isnan(best)
        best = np.maximum(best, x)
        at = np.where(stays, chunk.of(self._at, self._rank), at)
        if chunk.rows:
            best = chunk.rows.put(self._best, best, self._rank)
            at = chunk.rows.put(self._at, at, self._rank)
        self._best, self._at = best, at

    def result(self) -> _Value:
        return self._at[()]


def _narrowed(x: _Value, batch: tuple[int, ...], rank: int) -> _Value:
    """Drop the batch axes that a value was given by sharing its chunks with another."""
    axes = np.ndim(x) - rank
    if not axes:
        return x
    wanted = ((0,) * axes + batch)[-axes:]
    return x[tuple(slice(length) if length else 0 for length in wanted)]
