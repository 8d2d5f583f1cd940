"""The padding of frame stacks: its kind, and a value that the frames' dtype can hold."""

import math
import sys
from typing import Any, Literal

import numpy as np

from hilbertc.replay._recording import is_recording
from hilbertc.replay._tensors import Tensor, as_array, is_torch

Padding = Literal["same", "constant"]


def is_same(padding: str) -> bool:
    """Return whether padding repeats an episode's first frame."""
    if padding not in ("same", "constant"):
        raise ValueError(f'`padding` must be "same" or "constant", not {padding!r}')
    return padding == "same"


def filler(value: Any, table: Tensor) -> Any:
    """Return `padding_value`, to be written in a table. Floats may round it, and nothing else."""
    number = _number(value)
    held = _held_by_torch(number, table.dtype) if is_torch(table) else _held(number, table.dtype)
    if held is None:
        raise ValueError(f"frames of dtype {table.dtype} cannot hold the padding value {value!r}")
    return held


def _number(value: Any) -> complex:
    if type(value) in (bool, int, float):
        number: complex = value
        return number
    if is_torch(value) and is_recording():
        raise TypeError("`padding_value` must be a Python number while torch records a graph")
    given = as_array(value, "padding_value")
    item = given.item() if given.size == 1 and given.dtype.kind not in "mM" else None
    if not isinstance(item, int | float | complex):
        raise TypeError(f"`padding_value` must be a number, not {value!r}")
    return item.real if item.imag == 0 else item


def _held(number: complex, dtype: np.dtype[Any]) -> Any:
    """Return a number in a dtype, or None if it does not fit."""
    try:
        with np.errstate(all="ignore"):
            held = np.array(number, dtype)
        if dtype.kind in "fc":
            fits = bool(np.isfinite(held) == np.isfinite(complex(number)))
        else:
            fits = held.item() == number
    except (OverflowError, TypeError, ValueError):
        return None
    return held if fits else None


def _held_by_torch(number: Any, dtype: Any) -> Any:
    """As `_held`, but in plain Python, which `torch.compile` can follow."""
    torch = sys.modules["torch"]
    if isinstance(number, complex) and not dtype.is_complex:
        return None
    if dtype.is_floating_point or dtype.is_complex:
        size = abs(number)
        if torch.finfo(dtype).max < size < math.inf:
            return None
        return number if isinstance(number, complex) else float(number)
    low, high = (0, 1) if dtype == torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    return int(number) if low <= number <= high and number == int(number) else None
