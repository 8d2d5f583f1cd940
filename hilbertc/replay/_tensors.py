"""Moving between NumPy and torch. Torch is never imported: a caller with a tensor has done that."""

import functools
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay._recording import is_recording

# A torch tensor, or anything that `np.asarray` reads.
Tensor = Any


def is_torch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(value: Tensor, name: str) -> NDArray[Any]:
    """Return the same numbers as an array, with no copy where that is possible."""
    if not is_torch(value):
        refuse_masked(value, name)
        return np.asarray(value)
    if _numpy_lacks(value.dtype):
        value = value.cfloat() if value.is_complex() else value.float()
    array: NDArray[Any] = value.numpy(force=True)
    return array


def as_table(value: Tensor, name: str) -> Tensor:
    """Return frames as an array, unless that would lose their device, dtype or place in a graph."""
    if is_torch(value) and (
        not value.is_cpu
        or value.requires_grad
        or _numpy_lacks(value.dtype)
        or is_recording()
        or sys.modules["torch"].autograd.forward_ad.unpack_dual(value).tangent is not None
    ):
        return value
    return as_array(value, name)


def shape_of(tensor: Tensor) -> tuple[int, ...]:
    """Return a shape to check. `jit.trace` makes each size a tensor, and warns if it is read."""
    if is_torch(tensor) and sys.modules["torch"].jit.is_tracing():
        with warnings.catch_warnings(action="ignore"):
            return tuple(map(int, tensor.shape))
    return tuple(tensor.shape)


def like(result: Tensor, *arguments: Tensor) -> Tensor:
    """Return a result as a torch tensor if one of the arguments is, on the first one's device."""
    model = next(filter(is_torch, arguments), None)
    if model is None:
        return result
    tensor = result if is_torch(result) else sys.modules["torch"].from_numpy(result)
    return tensor if tensor.is_cpu and model.is_cpu else tensor.to(model.device)


def in_precision_of(model: Tensor, values: Tensor) -> Tensor:
    """Return floats as float32 if a model is floats of that size or less, and else as float64."""
    is_float = model.is_floating_point() if is_torch(model) else model.dtype.kind == "f"
    is_single = is_float and model.dtype.itemsize <= 4
    if is_torch(values):
        return values.float() if is_single else values.double()
    return values.astype(np.float32 if is_single else np.float64, copy=False)


def refuse_masked(value: object, name: str) -> None:
    """NumPy would read whatever lies under a masked entry."""
    masked = sys.modules.get("numpy.ma")  # loaded by anyone who has such an array
    if masked is not None and _has_masked(value, masked.MaskedArray):
        raise ValueError(f"`{name}` has masked entries: fill them first, as with `.filled(0)`")


def _has_masked(value: Any, masked_array: type[Any]) -> bool:
    if isinstance(value, list | tuple):
        nests = any(issubclass(kind, list | tuple | masked_array) for kind in set(map(type, value)))
        return nests and any(_has_masked(each, masked_array) for each in value)
    return isinstance(value, masked_array) and bool(np.count_nonzero(value.mask))


@functools.cache
def _numpy_lacks(dtype: object) -> bool:
    return str(dtype).startswith(("torch.bfloat", "torch.float8", "torch.complex32"))
