"""Running an index over many values at once, in chunks of bounded size.

An index is one more batch axis, to the left of all the others, so whatever was computed
outside it lines up as it is. A chunk of one value has no axis: its index is an integer.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .arithmetic import _all, _lift
from .calls import _Value
from .indexing import _pick
from .progress import _with_progress, _within_progress

# The entries in a temporary: enough to repay a call of NumPy, and few enough for the
# cache.
_CHUNK = 2**15

# So many entries repay a call even so.
_ENOUGH = 2**11

# NumPy is slow along an axis that is shorter than this.
_SHORT = 16


class _Shared(NamedTuple):
    """A table with batch axes, and for each of those the position that an entry reads."""

    array: _Value
    grid: list[_Value]


class _Chunk:
    """The values `start` up to `stop` of an index, for all that is around it.

    Where counts differ, the chunk holds only the `rows` that have such values. If some
    end within it, their `counts` are given, and they repeat their last value.
    """

    def __init__(
        self, outer: Any, start: int, stop: int, rows: Any = None, counts: _Value = None
    ) -> None:
        self.outer, self.start, self.stop = outer, start, stop
        self.rows, self.counts = rows, counts
        self.kept: tuple[
            _Value, ...
        ] = ()  # what is the same in each iteration of a loop
        self.around: tuple[int, ...] = rows.shape if rows else _shape_of(outer)
        self.has_axis = stop - start > 1
        self.shape = (stop - start, *self.around) if self.has_axis else self.around
        is_outer_dense: bool = isinstance(outer, tuple) or outer.is_dense
        self.is_dense = is_outer_dense and rows is None and counts is None
        # `cached_property` takes a lock, which a forked child could inherit held.
        self._index: _Value = None if self.has_axis else start
        self._indices: dict[_Chunk, _Value] = {}

    @property
    def index(self) -> _Value:
        if self._index is None:
            self._index = self.unclamped()
            if self.counts is not None:
                self._index = np.minimum(self._index, self.counts - 1)
        return self._index

    @property
    def indices(self) -> dict["_Chunk", _Value]:
        """The indices around this one, outermost first, and then its own."""
        if not self._indices:
            outer: Any = {} if isinstance(self.outer, tuple) else self.outer.indices
            around = {chunk: self.of(x) for chunk, x in outer.items()}
            self._indices = around | {self: self.index}
        return self._indices

    def held(self) -> list[_Value]:
        """Return the values that this chunk keeps alive."""
        cached = [self._index, *self._indices.values()]
        return [*self.kept, *cached, self.rows and self.rows.flat]

    def instance(self) -> list[_Value]:
        """Return each entry's position along each axis of the call's batch."""
        if isinstance(self.outer, tuple):
            return list(map(self.of, np.indices(self.outer, sparse=True)))
        return [self.of(x) for x in self.outer.instance()]

    def first(self, mask: _Value, rank: int) -> tuple[Any, list[int]]:
        """Return the cell of a mask that the source reaches first, and its instance."""
        instance = self.instance()
        keys = [_lift(x, rank) for x in (*instance, *self.indices.values())]
        wide, *keys = np.broadcast_arrays(mask, *keys)
        cells = np.argwhere(wide) if wide.ndim else np.zeros((1, 0), np.int64)
        order = np.lexsort([np.ravel(key[wide]) for key in keys[::-1]])
        cell = tuple(cells[order[0]])
        own = np.minimum(cell[wide.ndim - mask.ndim :], np.subtract(mask.shape, 1))
        return tuple(own), [int(key[cell]) for key in keys[: len(instance)]]

    def unclamped(self) -> _Value:
        return _lift(np.arange(self.start, self.stop), len(self.around))

    def of(self, x: _Value, rank: int = 0) -> _Value:
        """Return a value from outside, for just the rows that this chunk holds."""
        return self.rows.select(x, rank) if self.rows else x

    def shared(self, table: _Value, rank: int) -> _Value:
        """Do as `of`, without a copy, for a table that only `read` will see."""
        if not isinstance(table, _Shared):
            if not self.rows or table.ndim == rank:
                return table
            batch = table.shape[: table.ndim - rank]
            table = _Shared(table, list(np.indices(batch, sparse=True)))
        return _Shared(table.array, [self.of(x) for x in table.grid])

    def read(
        self, table: _Value, *index: Any, where: _Value = True, depth: int = 0
    ) -> _Value:
        """Do as `_pick`, but give a view where chunks allow it.

        An item of the index may be a chunk, or a pair of a chunk and an offset.
        """
        if self.is_dense and (where is True or _all(where)):
            view = _view(table, index)
            if view is not None:
                return view
        items = [self._position(item) for item in index]
        if isinstance(table, _Shared):
            table, items = table.array, [_lift(x, depth) for x in table.grid] + items
        return _pick(table, tuple(items), where, depth)

    def _position(self, item: Any) -> Any:
        if type(item) is tuple:
            return self._position(item[0]) + item[1]
        if type(item) is _Chunk:
            return item.index if self.is_dense else self.indices[item]
        return item


def _shape_of(outer: Any) -> tuple[int, ...]:
    """Return the batch axes within a chunk, or within a call that has those given."""
    shape: tuple[int, ...] = outer if isinstance(outer, tuple) else outer.shape
    return shape


def _view(table: _Value, index: tuple[Any, ...]) -> _Value:
    """Slice a table for `_Chunk.read`, or return None if no slice will do."""
    batch = table.ndim - len(index)
    cuts: list[Any] = []
    # The depth of each axis that remains: a chunk's, or 0 for the table's own.
    depths: list[int] = []
    for item in index:
        chunk, offset = item if type(item) is tuple else (item, 0)
        if type(chunk) is np.ndarray or type(offset) is np.ndarray:
            return None
        if type(chunk) is not _Chunk:
            cuts.append(item)
            if type(item) is slice:
                depths.append(0)
        elif not chunk.has_axis:
            cuts.append(chunk.start + offset)
        elif len(chunk.shape) <= batch or len(chunk.shape) in depths:
            return None
        else:
            cuts.append(slice(chunk.start + offset, chunk.stop + offset))
            depths.append(len(chunk.shape))
    view = table[(..., *cuts)] if batch else table[tuple(cuts)]
    if not any(depths):
        return view
    wanted = range(max(depths), batch, -1)
    depths += [depth for depth in wanted if depth not in depths]
    view = view[(..., *[None] * (batch + len(depths) - view.ndim))]
    leading = [batch + depths.index(depth) for depth in wanted]
    own = [batch + axis for axis, depth in enumerate(depths) if not depth]
    return view.transpose(*leading, *range(batch), *own)


def _chunk_length(
    count: int, around: int, entries: int = 1, inner: int = 1, row: int = 1
) -> int:
    """Return how many values of an index to take at once, for so many cells around it.

    For one value, the largest temporary has so many `entries`, and the longest index
    inside has `inner` values. Those that run along a table's `row` are left room.
    """
    room = max(int(entries), int(row) if row >= _SHORT else 1)
    length = min(count, _CHUNK // max(around * room, 1))
    if length < _SHORT and around == 1 and inner >= _ENOUGH:
        return 1
    return max(length, 1)


def _chunks(
    count: int, outer: Any, singly: bool = False, **sizes: int
) -> Iterator[_Chunk]:
    """Yield the values below `count`, within a chunk or a batch."""
    count, around = int(count), math.prod(_shape_of(outer))
    length = 1 if singly else _chunk_length(count, around, **sizes)
    starts: Iterable[int] = range(0, count, length)
    if length < count and isinstance(outer, tuple):
        starts = _with_progress(range(0, count, length), is_inner=True)
    elif length < count:
        starts = _within_progress(range(0, count, length))
    for start in starts:
        yield _Chunk(outer, start, min(start + length, count))
