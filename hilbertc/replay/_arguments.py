"""Checks on the arguments that several functions share."""

import operator
from typing import Any

from numpy.typing import NDArray

from hilbertc.replay import _generated
from hilbertc.replay._tensors import Tensor, as_array, is_torch, refuse_masked

# What Prelude.Replay takes for a cursor that is not known.
NO_CURSOR = -1
HOLDS_GAPS = "holds NaN or a missing value, which is neither true nor false"


def integer(value: Any, name: str) -> int:
    if type(value) is int:
        return value
    refuse_masked(value, name)
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be an integer, not {value!r}") from None


def count(value: Any, name: str) -> int:
    if (number := integer(value, name)) < 1:
        raise ValueError(f"`{name}` must be at least 1, not {number}")
    return number


def numbers(value: Tensor, name: str, kinds: str = "biuf") -> NDArray[Any]:
    array = as_array(value, name)
    if array.dtype.kind not in kinds:
        if "b" in kinds:
            refuse_gaps(array, name)
        wanted = "flags or real numbers" if "b" in kinds else "real numbers"
        raise TypeError(f"`{name}` must hold {wanted}, but its dtype is {array.dtype}")
    return array


def refuse_gaps(flags: NDArray[Any], name: str) -> NDArray[Any]:
    """Return flags, unless one is missing."""
    if _generated._has_gaps(flags):
        raise ValueError(f"`{name}` {HOLDS_GAPS}")
    return flags


def numbers_in_place(value: Tensor, name: str) -> Tensor:
    """As `numbers`, but a tensor stays the tensor that it is."""
    return value if is_torch(value) and not value.is_complex() else numbers(value, name)


def real(value: Any, name: str) -> float:
    array = numbers(value, name, "iuf")
    if array.ndim:
        raise ValueError(f"`{name}` must be one number, but its shape is {array.shape}")
    return float(array)


def vector(value: Tensor, name: str) -> NDArray[Any]:
    array = numbers(value, name, "iuf")
    if array.ndim != 1:
        raise ValueError(f"`{name}` must have one axis, but its shape is {array.shape}")
    return array


def refuse_single_steps(name: str, shape: tuple[int, ...], cure: str) -> None:
    """Refuse a shape whose last axis may be the one of size 1 that TorchRL leaves on."""
    if len(shape) > 1 and shape[-1] == 1 and shape[-2] > 1:
        raise ValueError(
            f"`{name}` has shape {shape} and its last axis is read as time, which gives records of"
            f" one step each. If axis -2 is time, as in TorchRL, {cure}."
            f" If such records are meant, pass `{name}[..., None, :]`"
        )


def cursor_row(cursor: Any, rows: int) -> int:
    """Return the row written last, from 0. Several rows mean the last of them."""
    if cursor is None:
        return NO_CURSOR
    written = cursor if isinstance(cursor, range) else as_array(cursor, "cursor").reshape(-1)
    if not len(written):
        raise ValueError("`cursor` is empty, so it names no row")
    row = integer(written[-1], "cursor")
    if not -rows <= row < rows:
        raise IndexError(f"the cursor {row} is outside a buffer of {rows} rows")
    return row % rows
