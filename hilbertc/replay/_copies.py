"""Copying frames, in their own dtype, as fast as memory allows.

A table's rows are frames. `from_torch` says that it is the memory of the caller's torch tensor.
"""

import functools
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay._sharing import in_parts, suits_torch
from hilbertc.replay._tensors import Tensor, is_torch, like

_ROWS_A_GATHER = 1 << 18


def gathered(
    table: Tensor, fill: Any, from_torch: bool, index: tuple[Tensor, ...], blank: Tensor
) -> Tensor:
    """Return a contiguous copy of `table[index]`, reading nothing else.

    Unless it is None, `fill` takes the place of the frames that `blank` marks.
    """
    if is_torch(table):
        taken = table[tuple(like(each, table) for each in index)]
        if fill is not None:
            blanks = like(blank, table)[(..., *[None] * (table.ndim - len(index)))]
            taken = taken.new_full((), fill).where(blanks, taken)
        return taken.contiguous()
    # `take` is the quicker, but it first copies the whole of any other table.
    if not _is_plain(table):
        taken = np.ascontiguousarray(table[index])
    elif len(index) == 1:
        taken = _rows_of(table, index[0], from_torch)
    else:
        merged = table.reshape(len(table) * table.shape[1], *table.shape[2:])
        taken = _rows_of(merged, index[0] * table.shape[1] + index[1], from_torch)
    if fill is not None:
        taken[np.broadcast_to(blank, index[0].shape)] = fill
    return taken


def has_short_rows(table: Tensor) -> bool:
    """Return whether a table is plain numbers, in rows too short to copy quickly one at a time."""
    return _is_plain(table) and table.dtype.kind in "biufc" and 0 < table[:1].nbytes < 1024


def windows_of(table: NDArray[Any], n: int, from_torch: bool) -> NDArray[Any]:
    """Return a copy of the n rows up to each row of such a table. The first n - 1 are not set."""
    result = np.empty((len(table), n, *table.shape[1:]), table.dtype)
    whole = _bytes(result)[n - 1 :]
    runs = np.ndarray(whole.shape, np.uint8, table, strides=(whole.shape[1] // n, 1))
    if from_torch and suits_torch(whole.nbytes):
        # Torch gathers these rows faster than it copies them.
        for at in range(0, len(runs), _ROWS_A_GATHER):
            part = slice(at, at + _ROWS_A_GATHER)
            _take_by_torch(runs[part], _row_numbers()[: len(runs) - at], whole[part])
    else:
        in_parts(lambda at: np.copyto(whole[at], runs[at]), len(whole), whole.nbytes)
    return result


def joined(parts: list[Tensor], axis: int) -> Tensor:
    """Concatenate contiguous tensors along an axis that is counted from 0."""
    if is_torch(parts[0]):
        return sys.modules["torch"].cat(parts, axis)
    first = parts[0]
    if first.dtype.hasobject or not first.size:
        return np.concatenate(parts, axis, dtype=first.dtype)
    # NumPy is slow along a short axis, such as a pixel's colours, so each run becomes one item.
    run = np.dtype((np.void, math.prod(first.shape[axis:]) * first.itemsize))
    runs = [part.reshape(-1).view(run) for part in parts]
    result = np.empty((len(runs[0]), len(parts)), run)
    in_parts(
        lambda at: np.stack([each[at] for each in runs], 1, result[at]), len(result), result.nbytes
    )
    return result.view(first.dtype).reshape(*first.shape[:axis], -1, *first.shape[axis + 1 :])


def _rows_of(table: NDArray[Any], rows: NDArray[np.int64], from_torch: bool) -> NDArray[Any]:
    flat = rows.reshape(-1)
    taken = np.empty((len(flat), *table.shape[1:]), table.dtype)
    if from_torch and suits_torch(taken.nbytes):
        _take_by_torch(_bytes(table), flat, _bytes(taken))
    else:
        # The rows are in range, and the default mode would write through a buffer.
        in_parts(lambda at: table.take(flat[at], 0, taken[at], "clip"), len(flat), taken.nbytes)
    return taken.reshape(rows.shape + table.shape[1:])


@functools.cache
def _row_numbers() -> NDArray[np.int32]:
    return np.arange(_ROWS_A_GATHER, dtype=np.int32)


def _is_plain(table: Tensor) -> bool:
    return not is_torch(table) and table.flags.c_contiguous and table.flags.aligned


def _bytes(table: NDArray[Any]) -> NDArray[np.uint8]:
    return table.reshape(len(table), -1).view(np.uint8)


def _take_by_torch(table: NDArray[np.uint8], rows: NDArray[Any], out: NDArray[np.uint8]) -> None:
    torch = sys.modules["torch"]
    torch.index_select(
        torch.from_numpy(table), 0, torch.from_numpy(rows), out=torch.from_numpy(out)
    )
