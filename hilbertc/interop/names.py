"""What a cell says, as the name of a state or an action."""

import math
import re
from enum import Enum
from typing import Any

import numpy as np

_TRUTHS = {"true": True, "false": False}
_NUMBER = re.compile(r"[+-]?(?:(\d+)|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(inf))", re.ASCII)


def tidied(value: Any) -> Any:
    """Return a cell without stray spaces or a needless decimal point, or None if it is blank."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else str(value.strip()) or None
    if isinstance(value, np.datetime64 | np.timedelta64):
        # `tolist` would make an integer of nanoseconds.
        coarse = value.astype(f"{value.dtype.kind}8[us]") if "[ns]" in value.dtype.str else value
        return None if np.isnat(value) else coarse.tolist() if coarse == value else value
    if isinstance(value, dict):  # a struct of polars or Arrow
        value = list(value.values())
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(map(tidied, value))
    if isinstance(value, float) and value.is_integer():
        return int(value)
    # NaN and pandas' missing values are the ones that do not equal themselves.
    return value if (value == value) is True else None


def as_number(name: Any) -> Any:
    """Return the number that a name spells, or else the name."""
    if not isinstance(name, str) or not (match := _NUMBER.fullmatch(name)):
        return name
    whole, infinite = match.groups()
    if whole:
        return int(name)
    return tidied(float(name)) if infinite or math.isfinite(float(name)) else name


def as_truth(name: Any) -> Any:
    """Return the truth value that a name spells, or else the name."""
    return _TRUTHS.get(name.lower(), name) if isinstance(name, str) else name
