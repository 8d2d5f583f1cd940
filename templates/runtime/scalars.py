"""Operations of kernels on one number, where a predictable branch beats a select."""

import math

from .jit import _apart, _inlined, _usually
from .vectors import _vfits


@_inlined
def _trunc(x: float) -> int:
    return int(x) if _usually(_vfits(x)) else -1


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
