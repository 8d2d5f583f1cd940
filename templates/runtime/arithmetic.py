"""Small operations of the array lowering. Each is quick on a scalar too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .calls import _Value


def _all(mask: _Value) -> bool:
    """Return whether a mask holds for every instance, of which there is at least one."""
    if isinstance(mask, np.ndarray):
        return bool(0 < np.count_nonzero(mask) == mask.size)
    return bool(mask)


def _any(mask: _Value) -> bool:
    return bool(np.count_nonzero(mask) if isinstance(mask, np.ndarray) else mask)


def _not_nan(x: _Value) -> _Value:
    """On a single number, this is ten times as fast as `np.isnan`."""
    return x <= np.inf


def _taken(condition: _Value, wanted: bool) -> bool:
    """Return whether some instance takes the branch for `wanted`."""
    return _any(condition) if wanted else not _all(condition)


def _lift(x: _Value, axes: int) -> _Value:
    """Give each instance's scalar some axes of length 1."""
    return x.reshape(x.shape + (1,) * axes) if isinstance(x, np.ndarray) else x


def _where(condition: _Value, a: _Value, b: _Value) -> _Value:
    if isinstance(condition, np.ndarray):
        return np.where(condition, a, b)
    return a if condition else b


def _choose(condition: _Value, a: _Value, b: _Value, rank: int) -> _Value:
    """Return, for each instance, the whole of `a` or the whole of `b`."""
    if _all(condition):
        return a
    return np.where(_lift(condition, rank), a, b) if _any(condition) else b


def _blank(shape: tuple[int, ...], dtype: type[Any]) -> _Value:
    """Return zeros that take no memory."""
    return np.ndarray(shape, dtype, bytes(8), strides=(0,) * len(shape))


def _spread(x: _Value, shape: tuple[int, ...]) -> _Value:
    """Broadcast the last axes of x to a shape."""
    wanted = np.shape(x)[: -len(shape)] + shape
    return x if np.shape(x) == wanted else np.broadcast_to(x, wanted)


def _permuted(x: _Value, order: tuple[int, ...]) -> _Value:
    """Reorder the last axes of x."""
    batch = x.ndim - len(order)
    return x.transpose(*range(batch), *(batch + axis for axis in order))


def _stack(items: Sequence[_Value], rank: int) -> _Value:
    if not any(np.ndim(item) > rank for item in items):
        return np.array(items)
    return np.stack(np.broadcast_arrays(*items), -1 - rank)


def _longest(*sizes: int) -> int:
    """Return the size that sizes broadcast to."""
    return next((size for size in sizes if size != 1), 1)


def _cast(x: _Value, dtype: type[Any]) -> _Value:
    """Convert x. Before NumPy 2.4, `dtype(x)` drops the axes of an array of one entry."""
    return np.asarray(x, dtype) if isinstance(x, np.ndarray) and x.ndim else dtype(x)


def _integer(x: _Value) -> _Value:
    """Return x as an integer if it equals one, and otherwise one that differs from it."""
    if isinstance(x, np.ndarray) and x.ndim:
        return x.astype(np.int64)
    return int(x) if abs(x) < 2.0**62 else -1


def _natural(x: _Value) -> _Value:
    """Return x as an integer where it can be a count, and 0 elsewhere."""
    integer = _integer(x)
    if isinstance(integer, int):
        return integer if 0 <= integer <= 2**50 and integer == x else 0
    return np.where((integer == x) & (integer >= 0) & (integer <= 2**50), integer, 0)


def _most_iterations(iterations: _Value) -> int:
    if isinstance(iterations, np.ndarray):
        return int(iterations.max(initial=0))
    return max(int(iterations), 0)


def _inside(index: _Value, size: _Value) -> _Value:
    is_one_size = type(size) is not np.ndarray
    if type(index) is np.ndarray and index.dtype == np.int64 and is_one_size:
        return index.view(np.uint64) < int(size)  # a negative index reads as a huge one
    return (index >= 0) & (index < size)


def _smaller(i: _Value, j: _Value) -> _Value:
    """Return the smaller of two integers, for each instance."""
    return np.minimum(i, j) if np.ndarray in (type(i), type(j)) else min(i, j)


def _just_below(x: _Value) -> _Value:
    """Return the y for which `c <= y` means `c < x`."""
    return _where(x == -np.inf, np.nan, np.nextafter(x, -np.inf))


def _cumulate(x: _Value) -> _Value:
    if not (_is_tall(x) and x.shape[-1] <= 6):
        return np.add.accumulate(x, -1)
    sums = x.copy()
    for column in range(1, x.shape[-1]):
        sums[..., column] += sums[..., column - 1]
    return sums


def _is_tall(x: _Value) -> bool:
    """NumPy is slow along a short last axis, so many short rows are best done by column."""
    return bool(x.ndim > 1 and 0 < x.shape[-1] <= 16 and x.size > 32 * x.shape[-1] ** 2)


def _folded(combine: Any, x: _Value) -> _Value:
    result = combine(x[..., 0], x[..., 1]) if x.shape[-1] > 1 else x[..., 0].copy()
    for column in range(2, x.shape[-1]):
        combine(result, x[..., column], out=result)
    return result


def _most(x: _Value) -> _Value:
    if x.ndim == 1 and len(x):
        return x.item(x.argmax())
    return _folded(np.maximum, x) if _is_tall(x) else x.max(-1, initial=-np.inf)


def _least(x: _Value) -> _Value:
    if x.ndim == 1 and len(x):
        return x.item(x.argmin())
    return _folded(np.minimum, x) if _is_tall(x) else x.min(-1, initial=np.inf)


def _extreme_flag(combine: Any, mask: _Value, of_none: float) -> _Value:
    """Return the `most` or the `least` of a mask, without making numbers of it."""
    if not mask.shape[-1]:
        return np.full(mask.shape[:-1], of_none)[()]
    found = _folded(combine, mask) if _is_tall(mask) else combine.reduce(mask, -1)
    return _cast(found, np.float64)


def _argmax(x: _Value) -> _Value:
    """x may be a mask."""
    if x.ndim == 1 and len(x):
        return int(x.argmax())
    if x.size >= 16_384 and x.shape[-1] <= 6:
        x = np.asfortranarray(x) if x.ndim == 2 else x  # each column is read twice
        best = _folded(np.maximum, x)
        if not np.isnan(best).any():  # count the columns before the first that is best
            misses = x[..., 0] != best
            count = misses.astype(np.uint8)
            for column in range(1, x.shape[-1] - 1):
                misses &= x[..., column] != best
                count += misses.view(np.uint8)
            return count.astype(np.int64)
    return x.argmax(-1) if x.shape[-1] else np.zeros(x.shape[:-1], np.int64)


def _ones_in(mask: _Value) -> _Value:
    """Count along the last axis."""
    if mask.ndim == 1:
        return int(np.count_nonzero(mask))
    if _is_tall(mask):
        return _folded(np.add, mask.astype(np.uint8)).astype(np.int64)
    if mask.size > 8_192:  # narrow sums are quicker
        return mask.sum(-1, np.min_scalar_type(mask.shape[-1])).astype(np.int64)
    return mask.sum(-1, np.int64)


def _nonzero(mask: _Value) -> _Value:
    """Return the positions of a vector's ones. A long, sparse one is read 8 at a time."""
    if mask.size < 65_536 or not mask.flags.c_contiguous:
        return np.flatnonzero(mask)
    whole = mask.size - mask.size % 8
    words = mask.reshape(-1)[:whole].view(np.uint64)
    is_hit = words != 0
    if np.count_nonzero(is_hit) > 0.6 * len(words):
        return np.flatnonzero(mask)
    hits = _nonzero(is_hit)
    (at,) = words.take(hits).view(np.bool_).nonzero()
    found = hits.take(at >> 3) << 3 | at & 7
    (last,) = mask.flat[whole:].nonzero()
    return np.concatenate([found, whole + last]) if len(last) else found
