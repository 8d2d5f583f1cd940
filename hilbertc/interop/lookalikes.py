"""Names that would pass as two states, or two actions, only because they are written differently.

Each name is reduced to what it stands for: text to the number or tuple that it spells, or to its
letters without case, and numbers that differ only by rounding to the least of them. Two names that
then agree are known to be two only if the table uses them side by side: both states have a whole
distribution for one action, or one state has one for both actions.
"""

import enum
import functools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from hilbertc.interop.names import as_number
from hilbertc.interop.world import Array, Flags


class _Precision(NamedTuple):
    """What several steps of arithmetic can do to a number."""

    rounding: float  # the share of it that they can change
    noise: float  # the most that they can leave of a 0,
    jump: float  # if the next size up is this many times as large
    exact: float  # integers are exact below this


# A column of float64 may have been float32 once, so it gets the same allowance.
_PRECISIONS = {
    16: _Precision(4e-3, 4e-3, 20, 2**11),
    32: _Precision(1e-6, 1e-5, 1e4, 2**24),
    64: _Precision(1e-6, 1e-5, 1e4, math.inf),
}
_DOUBLE = 1e-14  # the rounding of several steps in float64
# What follows a word and joins it to the next. Before a digit, a hyphen may be a minus sign.
_JOINT = re.compile(r"(?<=[^\W\d_]{2})(?:[\s_]+(?=[^\W_])|-(?=[^\W\d_]))|(?<=[^\W\d_])[\s_]+(?=\d)")
# A space beside a sign that parts two things anyway.
_PADDING = re.compile(r" (?=[,;:|/%=])|(?<=[,;:|/=]) ")
# Colour codes, control characters, HTML, and a stop or comma after a word.
_MARKUP = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08]|</?[a-z]+>(?=\w)|</[a-z]+>|&nbsp;|(?<=\w\w)[.,;]$")
_WRAPPED = re.compile(r"""(\*\*|[*"'`])(\w.*)\1""")


def check_names(role: str, names: list[Any], mass: Array, bits: int) -> None:
    """Refuse two states or actions that may be one.

    `mass[i, j]` adds up the chances of name i with action j, or in state j.
    """
    rows = mass > 0.999
    if rows.all() or (bits == 64 and set(map(type, names)) == {int}):
        return
    is_used = np.asarray(mass.any(1))
    for at, other in _suspects(names, rows, is_used, bits):
        one, two = repr(names[at]), repr(names[other])
        if unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", two):
            one, two = ascii(names[at]), ascii(names[other])
        raise ValueError(
            f"from_table: {role if is_used[at] else 'successor'} {one} is nearly {two}, but not"
            " quite; if they are one, round them or write them alike, and if they are two, pass"
            " exact_names=True"
        )


def check_successors(names: list[Any], is_state: Flags, is_successor: Flags) -> None:
    """Refuse several successors that are all terminal, and all of a type that no state has.

    They are likely the states in another form, such as their codes. Text may well name the ends.
    """
    if (is_state & is_successor).any() or is_successor.sum() < 2:
        return
    states, successors = ([*compress(names, x)] for x in (is_state, is_successor))
    usual = {str, *map(type, states)}
    if usual.isdisjoint(map(type, successors)) and {*map(type, names)} != {int, float}:
        raise ValueError(
            f"from_table: no successor is a state: they are like {successors[0]!r}, and states like"
            f" {states[0]!r}; write them alike, or pass exact_names=True if all are terminal"
        )


def _suspects(
    names: list[Any], rows: Flags, is_used: Flags, bits: int
) -> Iterator[tuple[int, int]]:
    meant = meanings(names, bits)
    counts = Counter(meant)
    groups = defaultdict(list)
    for at, meaning in enumerate(meant):
        if counts[meaning] > 1:
            groups[meaning].append(at)
    for group in groups.values():
        is_alone = ~(rows[group] & (rows[group].sum(0) > 1)).any(1)
        if is_alone.any():
            at = min(np.array(group)[is_alone].tolist(), key=lambda x: (is_used[x], rows[x].sum()))
            yield at, next(each for each in group if each != at)
    if not is_used.all():
        yield from _mistyped(meant, is_used)


def _mistyped(meant: list[Any], is_used: Flags) -> Iterator[tuple[int, int]]:
    """Yield each terminal state that is one slip of the keys from a state that has rows.

    Where states that have rows are that close to each other, as HT and HTT are, the names are
    codes and not words.
    """
    words = {x: at for at, x in enumerate(meant) if isinstance(x, str) and x.isalpha()}
    slipped = [(x, slip) for x in words for slip in _slips(x) if slip in words]
    for pairs in (slipped, [*_with_another_letter(words)]):
        if any(is_used[words[x]] and is_used[words[slip]] for x, slip in pairs):
            continue
        for word, slip in pairs:
            at, other = sorted((words[word], words[slip]), key=lambda each: bool(is_used[each]))
            if is_used[other] and len(set(word)) > 2:
                yield at, other


def _with_another_letter(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the long words that differ in one letter. One at either end may well be a label."""
    seen: dict[tuple[str, str], str] = {}
    for word in (each for each in words if len(each) >= 6):
        for at in range(1, len(word) - 1):
            if (other := seen.setdefault((word[:at], word[at + 1 :]), word)) != word:
                yield word, other


def _slips(word: str) -> set[str]:
    """Return a word with a letter left out, or two swapped. Its first letter stays."""
    dropped = {word[:at] + word[at + 1 :] for at in range(1, len(word))}
    swapped = {
        word[: at - 1] + word[at] + word[at - 1] + word[at + 1 :] for at in range(2, len(word))
    }
    return (dropped | swapped) - {word}


def meanings(names: list[Any], bits: int = 64) -> list[Any]:
    """Return what each name stands for, if its numbers were floats of so many bits."""

    @functools.cache
    def parsed(text: str) -> Any:
        if text[:1] + text[-1:] in ("()", "[]"):
            return tuple([parsed(x.strip(" '\"")) for x in text[1:-1].rstrip(",").split(",")])
        # A date is its midnight, and a time with no zone may be UTC.
        number = as_number(text.removesuffix("+00:00").removesuffix(" 00:00:00"))
        return _letters(number) if isinstance(number, str) else number

    def meaning(name: Any) -> Any:
        if isinstance(name, tuple):
            return tuple(map(meaning, name))
        if isinstance(name, enum.Enum) and not isinstance(name, int | float | str):
            name = name.name
        if isinstance(name, bytes):
            name = name.decode(errors="backslashreplace")
        return name if type(name) in (int, float) else parsed(str(name).strip())

    return _rounded(list(map(meaning, names)), bits)


def _letters(text: str) -> str:
    """Return text without case, accents, markup, unseen characters, or the joints between words."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text)
        text = "".join(x for x in parts if not _is_accent(x) and unicodedata.category(x) != "Cf")
    if not text.isalnum():
        text = _MARKUP.sub("", text).strip()
        text = wrapped[2] if (wrapped := _WRAPPED.fullmatch(text)) else text
        text = _JOINT.sub("", _PADDING.sub("", " ".join(text.split())))
    return text.casefold()


def _is_accent(character: str) -> bool:
    return "\u0300" <= character <= "\u0330"


def _rounded(names: list[Any], bits: int) -> list[Any]:
    """Make near numbers equal, and likewise those at the same position in tuples."""
    distinct = set(names)
    numbers = sorted(x for x in distinct if type(x) in (int, float) and abs(x) < 2**63)
    same = _near_numbers(numbers, _PRECISIONS[bits])
    tuples = [each for each in distinct if isinstance(each, tuple)]
    for length in set(map(len, tuples)):
        alike = [each for each in tuples if len(each) == length]
        parts = [[each[at] for each in alike] for at in range(length)]
        if (rounded := [_rounded(each, bits) for each in parts]) != parts:
            same.update(zip(alike, zip(*rounded, strict=True), strict=True))
    return list(map(same.get, names, names)) if same else names


def _near_numbers(numbers: list[float], precision: _Precision) -> dict[Any, Any]:
    """Map each of the sorted numbers that only rounding parts from those before it to the first."""
    if len(numbers) < 2:
        return {}
    values = np.array(numbers, float)
    sizes = abs(values)
    gaps, size = np.diff(values), np.maximum(sizes[:-1], sizes[1:])
    # An even grid is no accident, however fine it is.
    is_narrow = (gaps < gaps.max() / 2) | (len(gaps) == 1)
    near = (gaps <= _DOUBLE * size) | ((gaps <= precision.rounding * size) & is_narrow)
    # What is left of a sum that should be 0 is tiny, and far below the next size up.
    steps = np.unique(np.append(sizes, max(sizes.max(), precision.rounding)))
    is_noise = (steps[:-1] < precision.noise) & (precision.jump * steps[:-1] < steps[1:])
    near |= size <= steps[:-1][is_noise].max(initial=0)
    is_exact = (values == values.round()) & (sizes < precision.exact)
    same: dict[Any, Any] = {}
    for at in np.flatnonzero(near & ~(is_exact[:-1] & is_exact[1:])).tolist():
        same[numbers[at + 1]] = same.get(numbers[at], numbers[at])
    return same
