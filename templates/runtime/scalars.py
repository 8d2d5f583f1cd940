"""Small operations of the scalar lowering."""

import math

import numpy as np

from .jit import _apart, _inlined, _uint, _usually


@_inlined
def _trunc(x: float) -> int:
    return int(x) if _usually(abs(x) < 2.0**62) else -1


@_inlined
def _count(x: float) -> int:
    return int(x) if 0 <= x <= 2.0**50 and x == np.floor(x) else 0


@_inlined
def _within(index: int, size: int) -> bool:
    return bool(_uint(index) < _uint(size))


@_inlined
def _lesser(a: float, b: float) -> float:
    if _usually(not math.isnan(a)):
        return a if a < b else b  # noqa: FURB136 (this form gives a NaN b)
    return float(_apart(a))


@_inlined
def _greater(a: float, b: float) -> float:
    if _usually(not math.isnan(a)):
        return a if a > b else b  # noqa: FURB136 (this form gives a NaN b)
    return float(_apart(a))


@_inlined
def _remainder(a: float, b: float) -> float:
    """Return `mod`, by integer division where that is exact, as it is many times quicker."""
    if 0 < a < 2.0**53 and 1 <= b < 2.0**53 and int(a) == a and int(b) == b:
        return float(int(a) % int(b))
    return float(np.mod(a, b))


@_inlined
def _step_down(x: float) -> float:
    """Return the y for which `c <= y` means `c < x`."""
    return np.nan if x == -np.inf else float(np.nextafter(x, -np.inf))
