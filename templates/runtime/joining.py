"""Joining a body's values over the chunks of an index. `shape` is the body's own."""

from typing import Any

import numpy as np

from .arithmetic import _lift
from .calls import _Value
from .chunks import _Chunk, _shape_of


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
        if self._rows is None and not self._rank and isinstance(chunk.outer, _Chunk):
            # Laid out as the chunks are, it is quick both to fill and to read.
            rows = np.empty(self._own + batch, self._dtype)
            self._rows = rows.transpose(*range(1, rows.ndim), 0)
        elif self._rows is None:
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
        self._join, self._identity, self._shape = join, identity, shape
        self._totals: _Value = np.full(shape, identity) if shape else np.array(identity)
        self._rows: Any = None  # those that outlast the shortest, and their totals
        self._longer: _Value = None

    def add(self, chunk: _Chunk, x: _Value) -> None:
        if chunk.has_axis:
            x = _along(chunk, x, len(self._shape))
            if chunk.counts is not None:
                is_term = _lift(chunk.unclamped() < chunk.counts, len(self._shape))
                x = np.where(is_term, x, self._identity)
            x = self._join.reduce(x, 0)
        self.include(chunk, x)

    def include(self, chunk: _Chunk, x: _Value) -> None:
        """Join in one value for each entry around a chunk."""
        totals = self.so_far(chunk)
        if chunk.rows or totals.shape == np.shape(x):
            self._join(totals, x, out=totals)
        else:
            self._totals = np.asarray(self._join(totals, x))

    def so_far(self, chunk: _Chunk) -> _Value:
        """Return a view of the totals of the entries around a chunk."""
        if not chunk.rows:
            return self._totals
        if not self._rows:
            shape = _shape_of(chunk.outer) + self._shape
            if self._totals.shape != shape:
                self._totals = np.broadcast_to(self._totals, shape).copy()
            self._rows = chunk.rows
            self._longer = chunk.of(self._totals, len(self._shape))
        return self._longer[chunk.rows.prefix]

    def result(self) -> _Value:
        if self._rows:
            self._rows.put(self._totals, self._longer)
        return self._totals[()]


class _Argmax:
    """The index of the first greatest value. NaN counts as greatest."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self._rank = len(shape)
        self._best = _Reduction(np.maximum, -np.inf, shape)
        self._at = _Reduction(np.maximum, 0, shape)  # the last to beat all before it

    def add(self, chunk: _Chunk, x: _Value) -> None:
        at: _Value = chunk.start
        if chunk.has_axis:  # a repeated last value is never the first of equals
            x = _along(chunk, x, self._rank)
            x, at = x.max(0), at + x.argmax(0)
        best = self._best.so_far(chunk)
        self._at.include(chunk, ~((x <= best) | np.isnan(best)) * at)
        self._best.include(chunk, x)

    def result(self) -> _Value:
        return self._at.result()


def _narrowed(x: _Value, batch: tuple[int, ...], rank: int) -> _Value:
    """Drop the batch axes that a value was given by sharing its chunks with another."""
    axes = np.ndim(x) - rank
    if not axes:
        return x
    wanted = ((0,) * axes + batch)[-axes:]
    return x[tuple(slice(length) if length else 0 for length in wanted)]
