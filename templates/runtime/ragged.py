"""Running an index whose count differs between entries or instances.

Rows are dropped as they end. While few remain, a chunk may run on to twice what has been
done, so the work stays in proportion to the terms and the chunks stay few.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .calls import _Value
from .chunks import _ENOUGH, _Chunk, _chunk_length, _chunks, _shape_of


class _Rows:
    """Some cells of the batch axes along which a count varies.

    They lie along the last of those axes, and the others have length 1.
    """

    def __init__(
        self, around: tuple[int, ...], varying: tuple[int, ...], flat: _Value
    ) -> None:
        self._varying = varying = (1,) * (len(around) - len(varying)) + varying
        self._axes = [axis for axis, length in enumerate(varying) if length > 1]
        self._front = list(range(len(self._axes)))
        self._flat = flat
        self._lengths = tuple(varying[axis] for axis in self._axes)
        lengths = dict.fromkeys(self._axes, 1) | {self._axes[-1]: len(flat)}
        self.shape = tuple(lengths.get(axis, n) for axis, n in enumerate(around))
        self.line = tuple(lengths.get(axis, 1) for axis in range(len(around)))

    def select(self, x: _Value, rank: int) -> _Value:
        """Return x at these cells. It is not copied if it is the same at all of them."""
        if np.ndim(x) == rank:
            return x
        x = self._padded(x, rank)
        if all(x.shape[axis] == 1 for axis in self._axes):
            return x
        if len(self._axes) == 1:
            return x.take(self._flat, self._axes[0])
        x = np.moveaxis(x, self._axes, self._front)
        rest = x.shape[len(self._axes) :]
        x = np.broadcast_to(x, self._lengths + rest)
        if x.flags.c_contiguous:
            picked = x.reshape(math.prod(self._lengths), *rest).take(self._flat, 0)
        else:
            picked = x[np.unravel_index(self._flat, self._lengths)]
        picked = picked[(None,) * (len(self._axes) - 1)]
        return np.moveaxis(picked, self._front, self._axes)

    def put(self, table: _Value, x: _Value, rank: int) -> _Value:
        """Write x at these cells of a table, or of a copy that has room for it."""
        table, x = self._padded(table, rank), self._padded(x, rank)
        lengths = dict(zip(self._axes, self._lengths, strict=True))
        room = [lengths.get(axis, n) for axis, n in enumerate(x.shape)]
        shape = np.broadcast_shapes(table.shape, room)
        if table.shape != shape:
            table = np.broadcast_to(table, shape).copy()
        moved = np.moveaxis(table, self._axes, self._front)
        x = np.moveaxis(x, self._axes, self._front)[(0,) * (len(self._axes) - 1)]
        if moved.flags.c_contiguous:
            rest = moved.shape[len(self._axes) :]
            moved.reshape(math.prod(self._lengths), *rest)[self._flat] = x
        else:
            moved[np.unravel_index(self._flat, self._lengths)] = x
        return table

    def _padded(self, x: _Value, rank: int) -> _Value:
        x = np.asarray(x)
        return x.reshape((1,) * (len(self._varying) + rank - x.ndim) + x.shape)


def _ragged_chunks(
    count: _Value, outer: Any, singly: bool = False, **sizes: int
) -> Iterator[_Chunk]:
    """Do as `_chunks`, where each entry around the index has a count of its own."""
    if np.size(count) == 1:
        yield from _chunks(np.asarray(count).item(), outer, singly, **sizes)
        return
    around, counts, longest = (
        _shape_of(outer),
        count.reshape(-1),
        int(count.max(initial=0)),
    )
    flat: _Value = None
    rows, done = None, 0
    while done < longest:
        if counts.min() <= done:
            (going,) = (counts > done).nonzero()
            flat, counts = going if flat is None else flat.take(going), counts.take(
                going
            )
            rows = _Rows(around, count.shape, flat)
        cells = math.prod(rows.shape if rows else around)
        stop = shortest = int(counts.min())
        if cells * (shortest - done) < _ENOUGH and not singly:
            stop = min(max(shortest, 2 * done, done + _ENOUGH // cells), longest)
        length = 1 if singly else _chunk_length(stop - done, cells, **sizes)
        if length == 1:
            stop = shortest
        for start in range(done, stop, length):
            end = min(start + length, stop)
            if end <= shortest:
                yield _Chunk(outer, start, end, rows)
            elif end - start > 1:
                lying = counts.reshape(rows.line if rows else count.shape)
                yield _Chunk(outer, start, end, rows, lying)
            else:  # a lone value has no axis to pad, so it waits for the next round
                stop = start
        done = stop
