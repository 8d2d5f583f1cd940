"""Moving between NumPy and torch. Torch is never imported: a caller with a tensor has done that."""

import functools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A torch tensor, or anything that `np.asarray` reads.
Tensor = Any


def is_torch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(value: Tensor) -> NDArray[Any]:
    """Return the same numbers as an array, with no copy where that is possible."""
    if not is_torch(value):
        return np.asarray(value)
    if _numpy_lacks(value.dtype):
        value = value.cfloat() if value.is_complex() else value.float()
    array: NDArray[Any] = value.numpy(force=True)
    return array


def as_table(value: Tensor) -> Tensor:
    """Return frames as an array, unless that would lose their device, gradient or dtype."""
    if not is_torch(value):
        return np.asarray(value)
    if not value.is_cpu or value.requires_grad or _numpy_lacks(value.dtype):
        return value
    return value.numpy(force=True)


def like(result: Tensor, *arguments: Tensor) -> Tensor:
    """Return a result as a torch tensor if one of the arguments is, on the first one's device."""
    model = next(filter(is_torch, arguments), None)
    if model is None or is_torch(result):
        return result
    tensor = sys.modules["torch"].from_numpy(result)
    return tensor if model.is_cpu else tensor.to(model.device)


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


@functools.cache
def _numpy_lacks(dtype: object) -> bool:
    return str(dtype).startswith(("torch.bfloat", "torch.float8", "torch.complex32"))
