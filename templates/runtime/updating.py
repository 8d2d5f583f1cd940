"""Changing tensors in place. Indices are as in `indexing`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arithmetic import _all, _any
from .calls import _Value
from .indexing import _arranged, _flat, _is_single


def _own(x: _Value, batch: tuple[int, ...], rank: int) -> _Value:
    """Return a copy of x for every instance, to be changed in place."""
    shape = batch + x.shape[x.ndim - rank :]
    if x.size * 64 <= math.prod(shape) and np.count_nonzero(x) * 64 <= x.size:
        # Fresh memory is zero already, so only the other entries need writing.
        own = np.zeros(shape)
        if x.ndim == rank:
            cells: Any = (..., *np.nonzero(x))
            own[cells] = x[cells]
            return own
    own = np.empty(shape)
    own[...] = x
    return own


def _cells(
    table: _Value, index: tuple[Any, ...], value: _Value, where: _Value, depth: int
) -> tuple[_Value, Any, _Value]:
    """Return a view of the table, the cells of it where an index holds, and their values."""
    table, indices = _arranged(table, index, depth)
    if not indices:
        return table, ..., value
    if not _all(where):
        where, *indices = np.broadcast_arrays(where, *indices)
        value = np.broadcast_to(value, where.shape + table.shape[len(indices) :])[where]
        indices = [each[where] for each in indices]
    if not table.flags.c_contiguous:
        return table, tuple(indices), value
    rows, rest = table.shape[: len(indices)], table.shape[len(indices) :]
    return table.reshape(math.prod(rows), *rest), _flat(rows, indices), value


def _add_at(
    table: _Value,
    index: tuple[Any, ...],
    value: _Value,
    where: _Value = True,
    depth: int = 0,
) -> None:
    """Add to the table in place. Values for one cell add up."""
    if (where is True or _all(where)) and _is_single(index):
        table[index if table.ndim == len(index) else (..., *index)] += value
    elif np.size(value) and _any(where):
        table, cells, value = _cells(table, index, value, where, depth)
        if depth:
            # Left to spread the values itself, `np.add.at` can read past their end.
            indices = cells if isinstance(cells, tuple) else (cells,)
            shape = np.broadcast(*indices).shape + table.shape[len(indices) :]
            value = np.asarray(value, table.dtype)  # or it is thirty times slower
            value = np.broadcast_to(value, shape)
            if table.ndim > 1 and not isinstance(cells, tuple):
                # It is quick only for single numbers.
                row = np.arange(math.prod(table.shape[1:]))
                cells = np.add.outer(cells * row.size, row).ravel()
                table, value = table.reshape(-1), value.ravel()
            np.add.at(table, cells, value)
        else:
            table[cells] += value


def _set_at(
    table: _Value,
    index: tuple[Any, ...],
    value: _Value,
    where: _Value = True,
    depth: int = 0,
) -> None:
    """Overwrite part of the table in place. The last value for a cell wins."""
    if _is_single(index) and _all(where):
        table[(..., *index)] = value
    elif _any(where):
        table, cells, value = _cells(table, index, value, where, depth)
        if depth:  # only along one axis does NumPy write in order
            indices = np.broadcast_arrays(
                *cells if isinstance(cells, tuple) else [cells]
            )
            rest = table.shape[len(indices) :]
            value = np.broadcast_to(value, indices[0].shape + rest)
            cells = tuple(each.ravel() for each in indices)
            value = value.reshape(indices[0].size, *rest)
        table[cells] = value


def _overwrite(table: _Value, value: _Value, where: _Value, rank: int) -> None:
    """Replace the whole table for some instances, at a cost for just those."""
    if _all(where):
        table[...] = value
    elif _any(where):
        where = np.broadcast_to(where, table.shape[: table.ndim - rank])
        table[where] = np.broadcast_to(value, table.shape)[where]


class _Stopped:
    """Keeps the tensors of instances that have stopped, while a loop swaps its buffers."""

    def __init__(self, batch: tuple[int, ...], *ranks: int) -> None:
        self._batch, self._ranks = batch, ranks
        self._is_going = np.ones(batch, np.bool_)
        self._kept: list[_Value] = []

    def keep(self, active: _Value, *tensors: _Value) -> None:
        stops = self._is_going & np.logical_not(active)
        if _any(stops):
            self._is_going = self._is_going & active
            self._kept = self._kept or [
                np.empty(self._batch + x.shape[x.ndim - rank :], x.dtype)
                for x, rank in zip(tensors, self._ranks, strict=True)
            ]
            self._write(stops, tensors)

    def restore(self, *tensors: _Value) -> Sequence[_Value]:
        if not self._kept:
            return tensors
        self._write(self._is_going, tensors)
        return self._kept

    def _write(self, where: _Value, tensors: Sequence[_Value]) -> None:
        for kept, x, rank in zip(self._kept, tensors, self._ranks, strict=True):
            _overwrite(kept, x, where, rank)
