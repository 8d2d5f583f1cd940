"""Reading the columns of a table as names, numbers and flags.

Python looks at each distinct value of a column once, and NumPy does the rest.
"""

import graphlib
import math
import re
from collections.abc import Callable, Hashable, Sequence, Set
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.interop.names import as_number, as_truth, tidied
from hilbertc.interop.ordering import in_order
from hilbertc.interop.world import Array, Flags, Integers

_WORDS = dict.fromkeys(("true", "t", "yes", "y"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n"), 0.0
)
_UNITS = re.compile(r"[$€£¥%,\s]")
_LARGE = np.float64(2**62)


class Names:
    """A column of names. `distinct` holds each once, and `codes` where, or -1 for a blank.

    `has_blank_text` says whether any blank is a string, as a cell of spaces is. `order` and
    `is_ordered` are what the column's type declares, and `bits` is the width of its floats.
    """

    def __init__(self, column: Any, order: Sequence[Any] = (), is_ordered: bool = False) -> None:
        self.order, self.is_ordered = list(map(tidied, order)), is_ordered
        dtype = getattr(column, "dtype", None)
        kinds = {getattr(getattr(dtype, "numpy_dtype", dtype), "type", None)}
        self.distinct: NDArray[Any]
        self.codes: Integers
        self.has_blank_text = False
        if isinstance(dtype, np.dtype) and _is_numbers(column):
            self.codes, self.distinct = _distinct_numbers(np.asarray(column))
        else:
            codes, values = _distinct(column)
            kinds |= set(map(type, values))
            self.distinct = _objects([tidied(each) for each in values])
            is_blank = np.array([*(each is None for each in self.distinct), True])
            self.codes = np.where(is_blank[codes], -1, codes)
            self.has_blank_text = any(
                isinstance(values[at], str) for at in np.flatnonzero(is_blank[:-1])
            )
        self.bits = 16 if np.float16 in kinds else 32 if np.float32 in kinds else 64


def numbered(headed: list[tuple[Hashable, Names]]) -> tuple[list[Any], list[Integers]]:
    """Return the names that any of the columns hold, in order, and each column as positions.

    One word, or one cell of spaces, makes pandas read a whole column as text. So text is read as
    numbers if any column holds numbers, or would but for its blanks; and likewise as truth values.
    """
    columns = [column for _, column in headed]
    if all(each.distinct.dtype.kind == "i" and not each.order for each in columns):
        merged = np.unique(np.concatenate([each.distinct for each in columns]))
        return merged.tolist(), [merged.searchsorted(x.distinct)[x.codes] for x in columns]
    found = [each.distinct.tolist() for each in columns]
    orders = [each.order for each in columns]
    for parse, kinds in ((as_number, {int, float}), (as_truth, {bool})):
        if any(_holds(each, parse, kinds) for each in columns):
            found = [_parsed(x, names, parse) for (x, _), names in zip(headed, found, strict=True)]
            orders = [list(map(parse, each)) for each in orders]
    distinct = dict.fromkeys(each for names in found for each in names if each is not None)
    merged_names = _ordered(list(distinct), orders, headed)
    position = {name: at for at, name in enumerate(merged_names)}
    tables = [np.array([position.get(each, -1) for each in names], np.int64) for names in found]
    return merged_names, [table[x.codes] for table, x in zip(tables, columns, strict=True)]


def _ordered(
    names: list[Any], orders: list[list[Any]], headed: list[tuple[Hashable, Names]]
) -> list[Any]:
    """Follow every column's order if they agree, or else those that the types insist on."""
    firm = [x for x, (_, column) in zip(orders, headed, strict=True) if column.is_ordered]
    for declared in (orders, firm):
        with suppress(graphlib.CycleError):
            return in_order(names, declared)
    raise ValueError(
        f"from_table: columns {[heading for heading, _ in headed]} put their categories in"
        " different orders; give them one type"
    )


def _holds(column: Names, parse: Callable[[Any], Any], kinds: Set[type]) -> bool:
    """Return whether a column has a name of these types, or spells only such names and blanks."""
    if not kinds.isdisjoint(map(type, column.distinct.tolist())):
        return True
    return column.has_blank_text and all(
        type(parse(each)) in kinds for each in column.distinct if each is not None
    )


def _parsed(heading: Hashable, names: list[Any], parse: Callable[[Any], Any]) -> list[Any]:
    """Parse a column's names. Refuse to make one of two that it spells differently."""
    values = list(map(parse, names))
    spellings: dict[Any, str] = {}
    for name, value in zip(names, values, strict=True):
        if isinstance(name, str) and spellings.setdefault(value, name) != name:
            raise ValueError(
                f"from_table: column {heading!r} has both {spellings[value]!r} and {name!r}, which"
                f" read as {value!r}; if they are one name, spell it one way, and if they are two,"
                " keep every name as text and drop any rows of spaces"
            )
    return values


def numbers(column: Any) -> tuple[Array, Flags]:
    """Return a column's numbers, with NaN for anything else, and which of its cells are blank."""
    return _converted(column, _float)


def amounts(column: Any) -> tuple[Array, Flags]:
    """As `numbers`, but read such text as $1,000 too, well enough to tell that it is a number."""
    return _converted(column, lambda x: _float(_UNITS.sub("", x) if isinstance(x, str) else x))


def flags(column: Any) -> tuple[Array, Flags]:
    """As `numbers`, but read true and yes as 1, and false and no as 0. Their initials will do."""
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
    if given.dtype.kind == "i" or ((given == given.round()) & (abs(given) < _LARGE)).all():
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
        distinct = _objects([tidied(each) for each in distinct.tolist()])
    return codes, distinct


def _distinct(column: Any) -> tuple[Integers, list[Any]]:
    if hasattr(column, "factorize"):
        with suppress(TypeError):  # a cell holds a list
            codes, values = column.factorize()
            # Arrow's dictionaries list their unused entries too.
            is_used = np.bincount(codes + 1, minlength=len(values) + 1)[1:] > 0
            places = np.append(is_used.cumsum() - 1, -1)
            return places[codes], [*compress(values.tolist(), is_used)]
    is_times = isinstance(column, np.ndarray) and column.dtype.kind in "mM"
    cells = column.tolist() if hasattr(column, "tolist") and not is_times else column
    if is_times:
        cells = list(map(tidied, cells))
    try:
        seen = dict.fromkeys(cells)
    except TypeError:
        cells = list(map(tidied, cells))
        seen = dict.fromkeys(cells)
    position = dict(zip(seen, range(len(seen)), strict=True))
    return np.fromiter(map(position.__getitem__, cells), np.int64, len(cells)), list(position)


def _objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, object, len(values))


def _float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
