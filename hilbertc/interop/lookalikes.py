"""Successors that would pass as terminal states only because they are written another way.

Each name is reduced to what it stands for: text to the number or tuple that it spells, and numbers
that differ only by rounding to the least of them. A terminal state must then still be alone.
"""

import functools
import warnings
from collections import Counter
from typing import Any

import numpy as np

from hilbertc.interop.columns import as_number

# Several steps of arithmetic in float32, and in float64.
_SINGLE, _DOUBLE = 1e-6, 1e-14


def check_terminals(states: list[Any], terminal: list[int]) -> None:
    """Refuse a terminal state that stands for another, and warn of one that looks misspelt."""
    if not terminal or set(map(type, states)) == {int}:
        return
    meanings = _rounded(_meanings(states))
    counts = Counter(meanings)
    for at in terminal:
        if counts[meanings[at]] > 1:
            other = next(x for i, x in enumerate(states) if i != at and meanings[i] == meanings[at])
            raise ValueError(
                f"from_table: successor {states[at]!r} is nearly {other!r}, but not quite; round"
                " both columns or write them alike, or give it a row if it is a state of its own"
            )
    _warn_of_misspellings(states, terminal)


def _meanings(names: list[Any]) -> list[Any]:
    """Return the number or tuple that each name is or spells, or else its text."""

    @functools.cache
    def parsed(text: str) -> Any:
        if text[:1] + text[-1:] in ("()", "[]"):
            return tuple([parsed(x.strip(" '\"")) for x in text[1:-1].rstrip(",").split(",")])
        # A date is its midnight.
        return as_number(text.removesuffix(" 00:00:00"))

    def meaning(name: Any) -> Any:
        if isinstance(name, tuple):
            return tuple(map(meaning, name))
        return name if type(name) in (int, float) else parsed(str(name))

    return list(map(meaning, names))


def _rounded(names: list[Any]) -> list[Any]:
    """Make near numbers equal, and likewise those at the same position in tuples."""
    distinct = set(names)
    same = _near_numbers(sorted(x for x in distinct if type(x) in (int, float) and abs(x) < 2**63))
    tuples = [each for each in distinct if isinstance(each, tuple)]
    for length in set(map(len, tuples)):
        alike = [each for each in tuples if len(each) == length]
        parts = [[each[at] for each in alike] for at in range(length)]
        if (rounded := list(map(_rounded, parts))) != parts:
            same.update(zip(alike, zip(*rounded, strict=True), strict=True))
    return list(map(same.get, names, names)) if same else names


def _near_numbers(numbers: list[float]) -> dict[Any, Any]:
    """Map each of the sorted numbers that only rounding parts from those before it to the first."""
    if len(numbers) < 2:
        return {}
    values = np.array(numbers, float)
    sizes = abs(values)
    gaps, size = np.diff(values), np.maximum(sizes[:-1], sizes[1:])
    # An even grid is no accident, however fine it is.
    is_narrow = (gaps < gaps.max() / 2) | (len(gaps) == 1)
    near = (gaps <= _DOUBLE * size) | ((gaps <= _SINGLE * size) & is_narrow)
    # What is left of a sum that should be 0 is tiny, and far below the next size up.
    steps = np.unique(np.append(sizes, max(sizes.max(), _SINGLE)))
    is_noise = (steps[:-1] < 10 * _SINGLE) & (steps[:-1] < 100 * _SINGLE * steps[1:])
    near |= size <= steps[:-1][is_noise].max(initial=0)
    is_whole = values == values.round()
    same: dict[Any, Any] = {}
    for at in np.flatnonzero(near & ~(is_whole[:-1] & is_whole[1:])).tolist():
        same[numbers[at + 1]] = same.get(numbers[at], numbers[at])
    return same


def _warn_of_misspellings(states: list[Any], terminal: list[int]) -> None:
    """Warn of a terminal state whose name is another state's but for case or spaces."""

    def gist(name: str) -> str:
        return "".join(name.split()).casefold()

    ends = {states[at] for at in terminal if isinstance(states[at], str)}
    acting = {gist(x): x for x in states if ends and isinstance(x, str) and x not in ends}
    if suspect := min((each for each in ends if gist(each) in acting), default=None):
        warnings.warn(
            f"from_table: successor {suspect!r} has no rows, so it is terminal; if it means"
            f" {acting[gist(suspect)]!r}, spell it so",
            stacklevel=4,
        )
