"""How a kernel finds each instance's part of the arrays that it is given."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..calls import _Value
from .memory import _Tensor, _vload_run, _words
from .values import _POINTER, _number

# A table that is only indexed is read in any of these dtypes, with no copy.
_READ_AS_GIVEN = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


class _Reading(NamedTuple):
    """All that machine code must know of an array before it is built.

    An instance's entries begin at the start of the array if they are "shared", at a
    multiple of a step if "stepped", and at an offset that is "listed" otherwise.
    """

    dtype: Any
    rows: str
    has_strides: bool


def _is_row_major(x: _Value, rank: int) -> bool:
    """Return whether the entries of an instance lie in order, with no gaps."""
    return not x.size or bool(x[(0,) * (x.ndim - rank) + (...,)].flags.c_contiguous)


def _is_readable(x: _Value, rank: int, dtype: Any) -> bool:
    """Return whether a kernel can read an array in place. With no dtype, most can be."""
    if dtype is None:
        return x.dtype in _READ_AS_GIVEN and bool(x.flags.aligned)
    return x.dtype == dtype and x.flags.aligned and _is_row_major(x, rank)


def _copied(x: _Value, rank: int, dtype: Any) -> _Value:
    """Return a readable copy, in which a batch axis that was only broadcast has length 1."""
    steps = x.strides[: x.ndim - rank]
    once = x[(*(slice(None if step else 1) for step in steps), ...)]
    return np.array(once, dtype or np.float64, order="C")


def _reading_of(
    x: _Value, rank: int, batch: tuple[int, ...], in_lanes: bool
) -> tuple[_Reading, Any, list[int]]:
    """Return how to read an array, its step or its list of offsets, and any strides."""
    pairs = zip(x.shape, x.strides, strict=True)
    strides = [0] * len(batch) + [step // x.itemsize * (n > 1) for n, step in pairs]
    own, steps = strides[len(strides) - rank :], strides[: len(strides) - rank]
    axes = [
        (n, step) for n, step in zip(batch[::-1], steps[::-1], strict=False) if n > 1
    ]
    rows, step, inner = "stepped", axes[0][1] if axes else 0, 1
    for length, each in axes:
        rows, inner = rows if each == step * inner else "listed", inner * length
    if rows == "listed":
        step = np.ravel(sum(np.ix_(*(np.arange(n) * each for n, each in axes[::-1]))))
    elif in_lanes and not step:
        rows = "shared"
    has_strides = not _is_row_major(x, rank)
    return _Reading(x.dtype, rows, has_strides), step, own if has_strides else []


def _array_at(address: Any, dtype: Any, shape: Any = None, rank: int = 0) -> _Tensor:
    """Read a NumPy array by its C interface: the data, a count of axes, their lengths."""
    fields = _words(address + object.__basicsize__, 3)
    if shape is None:
        shape = [_words(fields[2], rank)[axis] for axis in range(rank)]
    data = fields[0].cast("inttoptr", _POINTER)
    return _Tensor(data, np.dtype(dtype), tuple(map(_number, shape)))


def _own_part(table: _Tensor, rows: str, step: Any, instance: Any) -> _Tensor:
    """Return an instance's tensor, or with lanes that of each."""
    if rows == "shared":
        return table
    if rows == "stepped":
        offset = instance * step
    elif instance.width:
        offset = _vload_run(_words(step, 2**62), (instance,), _number(True))
    else:
        offset = _words(step, 2**62)[instance]
    if instance.width:
        return _Tensor(table.address, table.dtype, table.shape, table.strides, offset)
    address = table.address.at(table.stored, offset)
    return _Tensor(address, table.dtype, table.shape, table.strides)


def _new_array(shape: tuple[int, ...], dtype: Any) -> _Value:
    """Allocate a result that starts a cache line, so that no vector straddles two."""
    count = math.prod(shape)
    room = np.empty(count + 128, dtype)
    first = -room.ctypes.data % 128 // room.itemsize
    return room[first : first + count].reshape(shape)
