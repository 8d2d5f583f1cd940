"""Moving between NumPy and torch. Torch is never imported: a caller with a tensor has done that."""

import sys
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from hilbertc.replay._sharing import in_parts

# A torch tensor, or anything that `np.asarray` reads.
Tensor = Any


def is_torch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(value: Tensor) -> NDArray[Any]:
    """Return the same numbers as an array, with no copy where that is possible."""
    if not is_torch(value):
        return np.asarray(value)
    if _lacks_numpy_dtype(value):
        value = value.cfloat() if value.is_complex() else value.float()
    array: NDArray[Any] = value.numpy(force=True)
    return array


def as_table(value: Tensor) -> Tensor:
    """Return frames as an array, unless that would lose their device, gradient or dtype."""
    if is_torch(value) and (not value.is_cpu or value.requires_grad or _lacks_numpy_dtype(value)):
        return value
    return as_array(value)


def like(result: Tensor, *arguments: Tensor) -> Tensor:
    """Return a result as a torch tensor if one of the arguments is, on the first one's device."""
    model = next(filter(is_torch, arguments), None)
    if model is None or is_torch(result):
        return result
    return sys.modules["torch"].from_numpy(result).to(model.device)


def joined(parts: list[Tensor], axis: int) -> Tensor:
    """Concatenate contiguous tensors along an axis that is counted from 0."""
    if is_torch(parts[0]):
        return sys.modules["torch"].cat(parts, axis)
    first = parts[0]
    if axis == first.ndim - 1 and first.shape[-1] > 1 and not first.dtype.hasobject:
        # NumPy is slow along a short last axis, such as a pixel's colours, so make each one item.
        item = np.dtype((np.void, first.shape[-1] * first.itemsize))
        return np.concatenate([part.view(item) for part in parts], axis).view(first.dtype)
    return np.concatenate(parts, axis, dtype=first.dtype)


def rows_of(table: Tensor, rows: NDArray[np.int64]) -> Tensor:
    """Return a contiguous copy of some rows of a table, reading no others."""
    if is_torch(table):
        return table[like(rows, table)].contiguous()
    # `take` is the quicker, but it first copies the whole of any other table.
    if not is_plain(table):
        return np.ascontiguousarray(table[rows])
    flat = rows.reshape(-1)
    taken = np.empty((len(flat), *table.shape[1:]), table.dtype)
    # The rows are in range, and the default mode would write through a buffer.
    in_parts(lambda at: table.take(flat[at], 0, taken[at], "clip"), len(flat), taken.nbytes)
    return taken.reshape(rows.shape + table.shape[1:])


def is_plain(table: Tensor) -> bool:
    return not is_torch(table) and table.flags.c_contiguous and table.flags.aligned


def windows_of(table: NDArray[Any], n: int) -> NDArray[Any]:
    """Return a copy of the n rows up to each row of a plain table. The first n - 1 are not set."""
    result = np.empty((len(table), n, *table.shape[1:]), table.dtype)
    whole = result[n - 1 :]
    view = as_strided(table, whole.shape, (table.strides[0], *table.strides), writeable=False)
    in_parts(lambda at: np.copyto(whole[at], view[at]), len(whole), whole.nbytes)
    return result


def filler(value: Any, table: Tensor) -> Tensor:
    """Return `padding_value` in a table's dtype. Floats may round it, and nothing else may."""
    given = as_array(value)
    number = given.item() if given.size == 1 else None
    if not isinstance(number, int | float | complex):
        raise TypeError(f"`padding_value` must be a number, not {value!r}")
    number = number.real if number.imag == 0 else number
    try:
        with np.errstate(all="ignore"):
            if is_torch(table):
                held = table.new_tensor(number, device="cpu")
            else:
                held = np.array(number, table.dtype)
        stored = as_array(held)
        if stored.dtype.kind in "fc":
            fits = bool(np.isfinite(stored) == np.isfinite(complex(number)))
        else:
            fits = stored.item() == number
    except (OverflowError, RuntimeError, TypeError, ValueError):
        fits = False
    if not fits:
        raise ValueError(f"frames of dtype {table.dtype} cannot hold the padding value {value!r}")
    return held


def _lacks_numpy_dtype(tensor: Tensor) -> bool:
    return str(tensor.dtype).startswith(("torch.bfloat", "torch.float8", "torch.complex32"))
