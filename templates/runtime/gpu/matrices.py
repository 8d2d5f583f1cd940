"""A kernel on a card has no LAPACK to call, so plain loops solve its systems."""

from typing import Any

from ..kernels.matrices import _MISSING
from ..kernels.values import _number


def _routine(name: str) -> Any:
    return _number(_MISSING)
