"""Inverse-CDF searches for the array lowering."""

import copy
import math
from collections.abc import Callable

import numpy as np

from .arithmetic import _all, _cumulate, _lift, _ones_in
from .calls import _Value
from .indexing import _ALL, _flat, _is_single, _pick


def _search(weights: _Value, u: _Value) -> _Value:
    """Count the running sums of the weights that are at most u."""
    sums = _cumulate(weights)
    if sums.ndim == 1 and not getattr(u, "ndim", 0):
        return int(np.count_nonzero(sums <= u))
    return _ones_in(sums <= _lift(u, 1))


class _Sampler:
    """Searches rows of a table, and prepares the table once that will pay for itself."""

    def __init__(self, table: _Value, rank: int) -> None:
        self._table = table
        self._rows = math.prod(table.shape[:-1])
        batch = table.shape[: table.ndim - rank]
        self._batch: list[_Value] = (
            [np.arange(math.prod(batch)).reshape(batch)] if batch else []
        )
        self._shape = (0,) * bool(batch) + table.shape[len(batch) : -1]
        self._searched = 0
        self._edges: _Value = None
        self._outcomes: _Value = None
        self._width = 0

    def search(self, u: _Value, *index: _Value, where: _Value = True) -> _Value:
        """Return `_search` of the row at an index, or of zeros where the index fails."""
        if self._edges is None:
            self._searched += np.broadcast(u, 0, *index, *self._batch).size
            if self._searched < 16 + self._rows // 4 or not self._table.size:
                table = self._table
                return _search(
                    _pick(table, (*index, _ALL), where) if index else table, u
                )
            self._prepare()
        everywhere = _all(where)
        is_single = not self._batch and not getattr(u, "ndim", 0) and _is_single(index)
        if everywhere and is_single:
            return self._search_one(_flat(self._shape, list(index) or [0]), float(u))
        indices = self._batch + [
            i if everywhere else np.where(where, i, 0) for i in index
        ]
        passed = self._bisect(_flat(self._shape, indices or [0]), u)
        if everywhere:
            return passed
        return np.where(where, passed, (u >= 0) * self._table.shape[-1])

    def of(self, select: Callable[[_Value, int], _Value]) -> "_Sampler":
        """Return a sampler for some of the instances, which shares this one's work."""
        if not self._batch:
            return self
        if not self._table.size:
            rank = len(self._shape)
            return _Sampler(select(self._table, rank), rank)
        if self._edges is None:
            self._prepare()
        some = copy.copy(self)
        some._batch = [select(self._batch[0], 0)]
        return some

    def _prepare(self) -> None:
        """Take running sums, of just the entries with mass if they are few."""
        size = self._table.shape[-1]
        weights = self._table.reshape(self._rows, size)
        has_mass = weights != 0
        regular = weights.min() >= 0
        if regular and np.count_nonzero(has_mass) * 4 <= weights.size:
            cells = np.flatnonzero(has_mass)
            row, column = np.divmod(cells, size)
            place = np.arange(len(cells)) - np.searchsorted(row, row)
            if (width := place.max(initial=0) + 1) * 2 <= size:
                edges = np.full((self._rows, width + 1), np.nan)
                outcomes = np.full((self._rows, width + 1), size)
                edges[row, place], outcomes[row, place] = weights[row, column], column
                self._edges, self._outcomes = _cumulate(edges), outcomes.ravel()
                self._width = width
                return
        self._edges, self._width = np.ascontiguousarray(_cumulate(weights)), size
        if not regular:  # the count is the same in any order, and NaN sorts last
            self._edges.sort()

    def _search_one(self, row: int, u: float) -> int:
        edges = self._edges[row]
        passed = (
            0 if math.isnan(u) else int(edges[: self._width].searchsorted(u, "right"))
        )
        if self._outcomes is None:
            return passed
        return int(self._outcomes[row * len(edges) + passed]) if u >= 0 else 0

    def _bisect(self, row: _Value, u: _Value) -> _Value:
        edges, start = self._edges.ravel(), row * self._edges.shape[1]
        at, left, u = start, self._width, np.asarray(u, order="C")
        while left:  # the count lies from `at` to `at + left`
            step = (left + 1) // 2
            passed = edges[step - 1 :].take(at) <= u
            at = at + (passed * step if step > 1 else passed)
            left //= 2
        if self._outcomes is None:
            return at - start
        outcome = self._outcomes.take(at)
        # Entries without mass were skipped, but a draw below 0 passes none of them.
        return outcome if not np.size(u) or np.min(u) >= 0 else outcome * (u >= 0)
