"""A buffer's flags and ids, as Prelude.Replay takes them: every buffer has lanes there.

A buffer's `steps` are (T,) for one environment, whose ids are rows, or (T, lanes) for several,
whose ids are pairs (row, lane). An `Index` picks steps from an array that begins with those axes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay import _arguments, _generated
from hilbertc.replay._tensors import Tensor

Index = tuple[NDArray[np.int64], ...]

_FIRST_ROWS_SEARCHED = 1024


class Ids(NamedTuple):
    """Some steps, as two vectors, and the shape in which the caller laid them out."""

    rows: NDArray[Any]
    lanes: NDArray[Any]
    shape: tuple[int, ...]


class Ring:
    """The rows of a buffer that were written."""

    def __init__(self, done: Tensor, at_capacity: bool, cursor: Any) -> None:
        flags = _arguments.numbers(done, "done")
        if not flags.size:
            raise ValueError("`done` is empty: no row was ever written")
        self.steps = steps_of(flags.shape, "done")
        self.cursor = _arguments.cursor_row(cursor, len(flags))
        self.size = len(flags) if at_capacity or cursor is None else self.cursor + 1
        if not at_capacity:
            self.cursor = self.size - 1
        self.done = self._written(flags, "done")

    def check_one_a_step(self, shape: tuple[int, ...], name: str) -> None:
        if shape not in (self.steps, (*self.steps, 1)):
            raise ValueError(
                f"`{name}` must have shape {self.steps} or {(*self.steps, 1)} to match `done`,"
                f" not {shape}"
            )

    def other_flags(self, given: Tensor, name: str) -> NDArray[Any]:
        """Return more flags of the same steps, laid out as `done` is."""
        flags = _arguments.numbers(given, name)
        self.check_one_a_step(flags.shape, name)
        return self._written(flags, name)

    def ids(self, given: Tensor) -> Ids:
        # With one lane, a matrix is more likely to be pairs by mistake than rows.
        return ids_in(self.steps, _arguments.vector(given, "ids") if self.is_single else given)

    @property
    def is_single(self) -> bool:
        return len(self.steps) == 1

    def cursors(self, wraps: bool, *other_flags: NDArray[Any]) -> NDArray[np.int64]:
        """Return each lane's cut, for reads that may or may not wrap round the ring."""
        if self.cursor != _arguments.NO_CURSOR or not wraps:
            return np.full(self.done.shape[1], self.cursor)
        # One flag is enough to spare a lane its cut, so read no further than that takes.
        rows = _FIRST_ROWS_SEARCHED
        while True:
            flags = np.any([each[:rows] for each in (self.done, *other_flags)], 0)
            cuts = _generated.lane_cuts(flags, self.cursor)
            if rows >= self.size or (cuts == _arguments.NO_CURSOR).all():
                return cuts
            rows *= 8

    def index(self, rows: NDArray[np.int64], lanes: NDArray[Any], shape: tuple[int, ...]) -> Index:
        """Return rows [K, ...] and their lanes [K] as an index, with `shape` in place of K."""
        rows = rows.reshape(shape + rows.shape[1:])
        if self.is_single:
            return (rows,)
        return rows, lanes.astype(np.int64).reshape(shape + (1,) * (rows.ndim - len(shape)))

    def _written(self, flags: NDArray[Any], name: str) -> NDArray[Any]:
        return _arguments.refuse_gaps(flags.reshape(len(flags), -1)[: self.size], name)


def steps_of(shape: tuple[int, ...], name: str) -> tuple[int, ...]:
    """Return the steps of flags of some shape. TorchRL gives them a last axis of size 1."""
    steps = shape[:-1] if len(shape) > 1 and shape[-1] == 1 else shape
    if len(steps) not in (1, 2):
        raise ValueError(
            f"`{name}` must be [T] or [T, lanes], with or without a last axis of size 1,"
            f" not {shape}"
        )
    return steps


def ids_in(steps: tuple[int, ...], given: Tensor) -> Ids:
    """Take a caller's ids apart."""
    ids = _arguments.numbers(given, "ids", "iuf")
    if len(steps) == 1:
        return Ids(ids.reshape(-1), np.zeros(ids.size), ids.shape)
    if ids.shape == (0,):
        ids = ids.reshape(0, 2)
    if ids.ndim < 2 or ids.shape[-1] != 2:
        raise ValueError(
            f"the buffer has {steps[1]} lanes, so `ids` must be pairs (row, lane), [K, 2],"
            f" but its shape is {ids.shape}"
        )
    return Ids(ids[..., 0].reshape(-1), ids[..., 1].reshape(-1), ids.shape[:-1])


def as_ids(index: Index) -> NDArray[np.int64]:
    """Return an index as a caller's ids."""
    return index[0] if len(index) == 1 else np.stack(np.broadcast_arrays(*index), -1)
