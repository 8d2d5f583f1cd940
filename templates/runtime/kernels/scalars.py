"""Operations of kernels on one number, where a predictable branch beats a select."""

from typing import Any

from .values import _INTEGER, _code, _usually
from .vectors import _vfits


def _trunc(x: Any) -> Any:
    return _code().choice(_usually(_vfits(x)), lambda: x.to(_INTEGER), lambda: -1)


def _lesser(a: Any, b: Any) -> Any:
    return _code().choice(_usually(~a.is_nan()), lambda: a.at_most(b), lambda: a)


def _greater(a: Any, b: Any) -> Any:
    return _code().choice(_usually(~a.is_nan()), lambda: (a > b).where(a, b), lambda: a)
