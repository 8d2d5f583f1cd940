"""How a kernel finds each instance's part of the arrays that it is given."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from ..calls import _Value
from .memory import _Tensor, _vload, _vload_run, _words
from .values import _INTEGER, _code, _number
from .vectors import _lanes

# Machine code can read entries of any of these dtypes.
_READ_AS_GIVEN = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))

# A smaller table is converted, as that is quick, and another dtype takes another build.
_LARGE_TABLE = 2**14

# Converting a table pays once a kernel does so many operations for each of its entries.
_WORK_TO_CONVERT = 64


class _Reading(NamedTuple):
    """All that machine code must know of an array before it is built.

    Its batch axes fall into `runs`, along each of which instances lie evenly. An array
    that `is_even` has one run, through the whole batch. One that is shared has none.
    """

    dtype: Any
    runs: int
    is_even: bool
    has_strides: bool


def _is_row_major(x: _Value, rank: int) -> bool:
    """Return whether the entries of an instance lie in order, with no gaps."""
    return not x.size or bool(x[(0,) * (x.ndim - rank) + (...,)].flags.c_contiguous)


def _is_readable(x: _Value, rank: int, dtype: Any) -> bool:
    """Return whether a kernel can read an array in place. With no dtype, most can be."""
    if dtype is None:
        return x.dtype in _READ_AS_GIVEN and bool(x.flags.aligned)
    return x.dtype == dtype and x.flags.aligned and _is_row_major(x, rank)


def _is_better_left(x: _Value, rank: int, work: float, is_guessed: bool) -> bool:
    """Return whether reading a table where it lies is quicker than copying it first."""
    if x.size < _LARGE_TABLE or not _is_readable(x, rank, None):
        return False
    if _is_row_major(x, rank):
        return is_guessed or work < _WORK_TO_CONVERT * x.size
    return bool(work < x.size)


def _without_repeats(x: _Value, rank: int) -> _Value:
    """Return a view in which a batch axis that is only broadcast has length 1."""
    if 0 not in x.strides:
        return x
    steps = x.strides[: x.ndim - rank]
    return x[(*(slice(None if step else 1) for step in steps), ...)]


def _copied(x: _Value, rank: int, dtype: Any) -> _Value:
    """Return a copy that a kernel can read."""
    return _without_repeats(x, rank).astype(dtype or np.float64, order="C")


def _integer_if_whole(x: _Value) -> _Value:
    """Return one number as an integer if it is a count, and anything else as reals."""
    number = math.nan if x.ndim else float(x)
    is_count = number.is_integer() and number <= 2**50 and math.copysign(1, number) > 0
    return np.asarray(x, np.int64 if is_count else np.float64)


def _reading_of(
    x: _Value, rank: int, batch: tuple[int, ...], in_lanes: bool
) -> tuple[_Reading, list[int]]:
    """Return how to read an array, and the numbers of its runs and of any strides."""
    pairs = zip(x.shape, x.strides, strict=True)
    strides = [0] * len(batch) + [step // x.itemsize * (n > 1) for n, step in pairs]
    own, steps = strides[len(strides) - rank :], strides[: len(strides) - rank]
    # Each run is the instances in one step along it, its length, and the step in entries.
    runs: list[list[int]] = []
    inner = 1
    for length, step in zip(batch[::-1], steps[::-1], strict=False):
        if (
            runs
            and runs[-1][0] * runs[-1][1] == inner
            and runs[-1][1] * runs[-1][2] == step
        ):
            runs[-1][1] *= length
        elif step:
            runs.append([inner, length, step])
        inner *= length
    # So sharing an array calls for no other machine code.
    if not (runs or in_lanes):
        runs = [[1, inner, 0]]
    is_even = [run[1] for run in runs] == [inner]
    has_strides = not _is_row_major(x, rank)
    words = [word for run in runs for word in run] + own * has_strides
    return _Reading(x.dtype, len(runs), is_even, has_strides), words


def _array_at(address: Any, dtype: Any, shape: Any = None, rank: int = 0) -> _Tensor:
    """Read a NumPy array by its C interface: the data, a count of axes, their lengths."""
    fields = _words(address + object.__basicsize__, 3)
    if shape is None:
        shape = [_words(fields[2], rank)[axis] for axis in range(rank)]
    return _Tensor(fields[0].as_pointer(), np.dtype(dtype), tuple(map(_number, shape)))


def _offset_of(instance: Any, runs: Any, is_even: bool) -> Any:
    """Return where an instance's entries begin."""
    if is_even:
        return instance * runs[0][2]
    return sum(_rest(_quotient(instance, x), n) * step for x, n, step in runs)


def _quotient(instance: Any, count: Any) -> Any:
    """Divide by an inverse, which is found just once. That is exact below 2**50."""
    return ((instance + 0.5) * (1 / count)).to(_INTEGER)


def _rest(instance: Any, count: Any) -> Any:
    return instance - _quotient(instance, count) * count


def _own_number(table: _Tensor, instance: Any, runs: Any, is_even: bool) -> Any:
    """Read an instance's number, or with lanes that of each.

    Within one row of a batch, lanes mostly read the same entry or neighbouring ones.
    """

    def at(offset: Any, read: Any = _vload) -> Any:
        return read(_own_part(table, offset), ())

    if is_even or not (runs and instance.width):
        return at(_offset_of(instance, runs, is_even), _vload_run)
    (inner, length, step), first = runs[0], instance.lane(0)
    row, start = (inner > 1).where(inner, length), _offset_of(first, runs, False)
    is_in_row = _rest(first, row) + instance.width <= row
    is_full = instance.lane(instance.width - 1) - first == instance.width - 1
    return _code().choice(
        is_in_row & ((inner > 1) | (step == 1) & is_full),
        lambda: _code().choice(
            inner > 1, lambda: at(start), lambda: at(_lanes(start, instance.width))
        ),
        lambda: at(_offset_of(instance, runs, False)),
    )


def _own_part(table: _Tensor, offset: Any) -> _Tensor:
    """Return an instance's tensor, or with lanes that of each."""
    offset = _number(offset)
    if offset.width:
        return dataclasses.replace(table, rows=offset)
    return dataclasses.replace(table, address=table.address.at(table.stored, offset))


def _new_array(shape: tuple[int, ...], dtype: Any) -> _Value:
    """Allocate a result that starts a cache line, so that no vector straddles two."""
    count = math.prod(shape)
    room = np.empty(count + 128, dtype)
    first = -room.ctypes.data % 128 // room.itemsize
    return room[first : first + count].reshape(shape)
