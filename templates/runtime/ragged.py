"""Running an index whose count differs between entries or instances.

All rows run together until the shortest ends. The rest are then put in order, longest
first, so that the rows which go on are always the first few. While few remain, a chunk may
run on to twice what has been done, so the work stays in proportion to the terms and the
chunks stay few.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .arithmetic import _all
from .calls import _Value
from .chunks import _ENOUGH, _Chunk, _chunk_length, _chunks, _shape_of


class _Rows:
    """Some cells of the batch axes along which a count varies, by their `flat` positions.

    They lie along the last of those axes, and the others have length 1.
    """

    def __init__(
        self, around: tuple[int, ...], varying: tuple[int, ...], flat: _Value
    ) -> None:
        self.flat, self._around = flat, around
        varying = (1,) * (len(around) - len(varying)) + varying
        self._axes = [axis for axis, length in enumerate(varying) if length > 1]
        self._front = list(range(len(self._axes)))
        self._lengths = tuple(varying[axis] for axis in self._axes)
        lengths = dict.fromkeys(self._axes, 1) | {self._axes[-1]: len(flat)}
        self.shape = tuple(lengths.get(axis, n) for axis, n in enumerate(around))
        self.line = tuple(lengths.get(axis, 1) for axis in range(len(around)))
        # Where these rows are among some that begin with them.
        self.prefix = (*[slice(None)] * self._axes[-1], slice(len(flat)))

    def select(self, x: _Value, rank: int) -> _Value:
        """Return x at these cells. It is not copied if it is the same at all of them."""
        if np.ndim(x) == rank:
            return x
        x = x.reshape((1,) * (len(self._around) + rank - x.ndim) + x.shape)
        if all(x.shape[axis] == 1 for axis in self._axes):
            return x
        if len(self._axes) == 1:
            return x.take(self.flat, self._axes[0])
        x = np.moveaxis(x, self._axes, self._front)
        rest = x.shape[len(self._axes) :]
        x = np.broadcast_to(x, self._lengths + rest)
        if x.flags.c_contiguous:
            picked = x.reshape(math.prod(self._lengths), *rest).take(self.flat, 0)
        else:
            picked = x[np.unravel_index(self.flat, self._lengths)]
        picked = picked[(None,) * (len(self._axes) - 1)]
        return np.moveaxis(picked, self._front, self._axes)

    def put(self, table: _Value, x: _Value) -> None:
        """Write x at these cells of a table that has every batch axis."""
        if self._axes != self._front:
            table, x = (np.moveaxis(y, self._axes, self._front) for y in (table, x))
        x = x[(0,) * (len(self._axes) - 1)]
        if table.flags.c_contiguous:
            rest = table.shape[len(self._axes) :]
            table.reshape(math.prod(self._lengths), *rest)[self.flat] = x
        else:
            table[np.unravel_index(self.flat, self._lengths)] = x


def _ragged_chunks(
    count: _Value, outer: Any, singly: bool = False, **sizes: int
) -> Iterator[_Chunk]:
    """Do as `_chunks`, where each entry around the index has a count of its own."""
    count, around = np.asarray(count), _shape_of(outer)
    counts, longest = count.reshape(-1), int(count.max(initial=0))
    shortest = int(count.min(initial=longest))
    if shortest == longest:
        yield from _chunks(longest, outer, singly, **sizes)
        return
    rows, done = None, 0
    while done < longest:
        if shortest <= done:
            flat = rows.flat if rows else _longest_first(counts, done, longest)
            counts = counts if rows else counts.take(flat)
            going = len(counts) - int(counts[::-1].searchsorted(done, "right"))
            rows, counts = _Rows(around, count.shape, flat[:going]), counts[:going]
            shortest = int(counts[-1])
        cells, stop = math.prod(rows.shape if rows else around), shortest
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


def _longest_first(counts: _Value, done: int, longest: int) -> _Value:
    """Return the positions of the counts above `done`. Narrow keys sort in linear time."""
    (going,) = (counts > done).nonzero()
    keys = (longest - counts.take(going)).astype(np.min_scalar_type(longest))
    return going.take(keys.argsort(kind="stable"))


def _wanted(count: _Value, mask: _Value) -> _Value:
    """Return a count, with 0 where the mask holds for none of the entries that share it."""
    if not np.ndim(count) or _all(mask):
        return count
    mask = np.asarray(mask)
    mask = mask.any(tuple(range(max(mask.ndim - count.ndim, 0))))
    shared = [axis for axis in range(-mask.ndim, 0) if count.shape[axis] == 1]
    return count * mask.any(tuple(shared), keepdims=True)
