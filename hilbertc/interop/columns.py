"""Reading the columns of a table as names, numbers and flags. pandas is never imported.

Python looks at each distinct value of a column once, and NumPy does the rest.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.interop.world import Array, Flags, Integers

_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")


class Names:
    """A column of names. `distinct` holds each once, and `codes` where, or -1 for a blank."""

    def __init__(self, column: Any) -> None:
        self.distinct: NDArray[Any]
        self.codes: Integers
        if isinstance(getattr(column, "dtype", None), np.dtype) and _is_numbers(column):
            self.codes, self.distinct = _distinct_numbers(np.asarray(column))
        else:
            codes, values = _distinct(column)
            self.distinct = _objects([_tidied(each) for each in values])
            is_blank = np.array([*(each is None for each in self.distinct), True])
            self.codes = np.where(is_blank[codes], -1, codes)


def numbered(*columns: Names) -> tuple[list[Any], list[Integers]]:
    """Return the names that any of the columns hold, sorted, and each column as positions there."""
    if all(each.distinct.dtype.kind == "i" for each in columns):
        merged = np.unique(np.concatenate([each.distinct for each in columns]))
        return merged.tolist(), [merged.searchsorted(x.distinct)[x.codes] for x in columns]
    found = [each.distinct.tolist() for each in columns]
    kinds = {kind for names in found for kind in map(type, names)}
    if kinds & {int, float} or _has_twins({each for names in found for each in names}):
        # One word in a column makes pandas read all its numbers as text.
        found = [[_as_number(each) for each in names] for names in found]
    merged_names = sorted({each for names in found for each in names} - {None}, key=_rank)
    position = {name: at for at, name in enumerate(merged_names)}
    tables = [np.array([position.get(each, -1) for each in names], np.int64) for names in found]
    return merged_names, [table[x.codes] for table, x in zip(tables, columns, strict=True)]


def _has_twins(names: set[Any]) -> bool:
    """Return whether some number is written both as "1" and as "1.0"."""
    floats = (_WHOLE_FLOAT.fullmatch(each) for each in names if isinstance(each, str))
    return any(each[1] in names for each in floats if each)


def numbers(column: Any) -> tuple[Array, Flags]:
    """Return a column's numbers, with NaN for anything else, and which of its cells are blank."""
    return _converted(column, _float)


def flags(column: Any) -> tuple[Array, Flags]:
    """As `numbers`, but read true and yes as 1, and false and no as 0."""
    return _converted(column, lambda x: _WORDS.get(str(x).lower(), _float(x)))


def _converted(column: Any, convert: Callable[[Any], float]) -> tuple[Array, Flags]:
    with suppress(TypeError, ValueError, OverflowError):
        array = np.asarray(column)
        if array.ndim == 1 and array.dtype.kind in "biufOU" and not np.ma.is_masked(column):
            values = array.astype(float)
            return values, np.isnan(values)
    names = Names(column)
    return np.array([*map(convert, names.distinct), np.nan])[names.codes], names.codes < 0


def _is_numbers(column: Any) -> bool:
    return column.ndim == 1 and column.dtype.kind in "if" and not np.ma.is_masked(column)


def _distinct_numbers(values: NDArray[Any]) -> tuple[Integers, NDArray[Any]]:
    filled = values == values
    given = values if filled.all() else values[filled]
    if given.dtype.kind == "i" or ((given == given.round()) & (abs(given) < 2.0**62)).all():
        given = given.astype(np.int64, copy=False)
    if given.dtype.kind == "i" and len(given) and int(given.max()) - int(given.min()) < 2**22:
        # Counting is far quicker than sorting.
        offsets = given - given.min()
        seen = np.bincount(offsets) > 0
        distinct, found = np.flatnonzero(seen) + given.min(), (seen.cumsum() - 1)[offsets]
    else:
        distinct, found = np.unique(given, return_inverse=True)
    codes = np.full(len(values), -1)
    codes[filled] = found
    if distinct.dtype.kind == "f":
        distinct = _objects([_tidied(each) for each in distinct.tolist()])
    return codes, distinct


def _distinct(column: Any) -> tuple[Integers, list[Any]]:
    if hasattr(column, "factorize"):
        with suppress(TypeError):  # a cell holds a list
            codes, values = column.factorize()
            return codes, values.tolist()
    cells = column.tolist() if hasattr(column, "tolist") else column
    try:
        seen = dict.fromkeys(cells)
    except TypeError:
        cells = list(map(_tidied, cells))
        seen = dict.fromkeys(cells)
    position = dict(zip(seen, range(len(seen)), strict=True))
    return np.fromiter(map(position.__getitem__, cells), np.int64, len(cells)), list(position)


def _objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, object, len(values))


def _tidied(value: Any) -> Any:
    """Return a cell without stray spaces or a needless decimal point, or None if it is blank."""
    if isinstance(value, str):
        return str(value.strip()) or None
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(map(_tidied, value))
    if isinstance(value, float) and value.is_integer():
        return int(value)
    # NaN and pandas' missing values are the ones that do not equal themselves.
    return value if (value == value) is True else None


def _float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _as_number(name: Any) -> Any:
    """Return the number that a name spells, or else the name."""
    if not isinstance(name, str) or not (name[-1].isdigit() and "_" not in name):
        return name
    if name.isdecimal():
        return int(name)
    return (
        _tidied(float(name)) if name[0] in "+-.0123456789" and math.isfinite(_float(name)) else name
    )


def _rank(name: Any) -> tuple[Any, ...]:
    """Sort numbers first, even those kept as text, then other text, and then tuples."""
    number = _as_number(name)
    if isinstance(number, str):
        return 1, name
    if isinstance(number, Number):
        return 0, number, str(name)
    if isinstance(name, tuple):
        return 2, [*map(_rank, name)]
    return 3, repr(name)
