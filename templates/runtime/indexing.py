"""Gathers of the array lowering.

An index has one item for each of the table's own axes. Its items have `depth` axes of
their own after any batch axes, and are in range wherever `where` holds.
"""

import math
from typing import Any

import numpy as np

from .arithmetic import _all, _lift, _permuted
from .calls import _Value

_ALL = slice(None)


def _is_single(index: tuple[Any, ...]) -> bool:
    """Return whether an index names one place, the same for every instance."""
    return np.ndarray not in map(type, index)


def _arranged(
    table: _Value, index: tuple[Any, ...], depth: int
) -> tuple[Any, list[Any]]:
    """Return a view of the table, and an index for each of its leading axes."""
    given = [axis for axis, each in enumerate(index) if each is not _ALL]
    if given != list(range(len(given))):
        rest = [axis for axis, each in enumerate(index) if each is _ALL]
        table = _permuted(table, (*given, *rest))
    batch = table.shape[: table.ndim - len(index)]
    grid = (
        [_lift(each, depth) for each in np.indices(batch, sparse=True)] if batch else []
    )
    return table, grid + [index[axis] for axis in given]


def _flat(shape: tuple[int, ...], indices: list[Any]) -> _Value:
    """Return the row numbers that indices have once their axes are merged."""
    row = indices[0]
    for size, index in zip(shape[1:], indices[1:], strict=False):
        row = row * size + index
    return row


def _pick(
    table: _Value, index: tuple[Any, ...], where: _Value = True, depth: int = 0
) -> _Value:
    """Return a copy of the table's entries at an index, with zeros where it fails."""
    everywhere = where is True or where is np.True_ or _all(where)
    if everywhere and np.ndarray not in map(type, index):
        if table.ndim > len(index):
            return table[(..., *index)].copy()
        # Python's own numbers are quicker than NumPy's scalars.
        return table[index].copy() if slice in map(type, index) else table.item(index)
    if everywhere and table.ndim == 1 and table.flags.c_contiguous:
        return table.take(index[0])
    table, indices = _arranged(table, index, depth)
    rest = table.shape[len(indices) :]
    rows = math.prod(table.shape[: len(indices)])
    if not everywhere:
        if not rows:
            shape = np.broadcast_shapes(np.shape(where), *map(np.shape, indices))
            return np.zeros(shape + rest, table.dtype)
        indices = [np.where(where, each, 0) for each in indices]
    if table.flags.c_contiguous:
        picked = table.reshape(rows, *rest).take(_flat(table.shape, indices), 0)
    else:
        picked = table[tuple(map(np.asarray, indices))].copy()
    if everywhere:
        return picked
    return np.where(_lift(where, len(rest)), picked, picked.dtype.type(0))


def _side_by_side(entries: _Value) -> _Value:
    """Copy out one entry of each instance, which will be read several times."""
    return entries.copy() if entries.ndim else entries[()]


def _window(table: _Value, start: _Value, count: _Value, rank: int) -> _Value:
    """Return consecutive rows, with zeros for those that do not exist."""
    axis, rest = table.ndim - rank, (_ALL,) * (rank - 1)
    found = table[(..., slice(max(start, 0), max(start + count, 0)), *rest)]
    if found.shape[axis] == count:
        return found
    shape = (*table.shape[:axis], count, *table.shape[axis + 1 :])
    rows: _Value = np.zeros(shape, table.dtype)
    first = max(-start, 0)
    rows[(..., slice(first, first + found.shape[axis]), *rest)] = found
    return rows
