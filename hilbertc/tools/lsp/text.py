"""Between an editor's lines and columns and the compiler's offsets.

They differ twice over. The editor counts in units of UTF-8, 16 or 32, and the compiler reads a
normalised text, with no carriage returns or invisible characters and with accents composed.
pygls' own conversions will not do, as they also end a line at a form feed or U+2028.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from lsprotocol.types import Position, Range

from hilbertc.diagnostics import Source
from hilbertc.syntax.source import normalised

# Nothing composes with an ASCII character after it, so each of these is normalised on its own.
_RUN = re.compile(r".[^\x00-\x7f]{0,63}", re.DOTALL)


class Text:
    """A file as the editor has it. `units` gives the editor's length of a string."""

    def __init__(self, raw: str, path: str, units: Callable[[str], int]) -> None:
        self._lines, self._units = re.split(r"\r\n|\r|\n", raw), units
        self.source = Source(path, normalised("\n".join(self._lines)))
        self._starts = [0, *accumulate(_length(line) + 1 for line in self._lines[:-1])]
        self._tables: dict[int, Sequence[int]] = {}

    def offset(self, position: Position) -> int:
        """Return the offset of a position, which may lie past the end of its line or the text."""
        if position.line >= len(self._lines):
            return len(self.source.text)
        columns = self._columns(position.line)
        within = min(bisect_left(columns, position.character), len(columns) - 1)
        return min(self._starts[position.line] + within, len(self.source.text))

    def place(self, offset: int) -> tuple[int, int]:
        """Return the line and column of an offset."""
        line = bisect_right(self._starts, offset) - 1
        columns = self._columns(line)
        return line, columns[min(offset - self._starts[line], len(columns) - 1)]

    def range(self, start: int, end: int) -> Range:
        return Range(Position(*self.place(start)), Position(*self.place(end)))

    def _columns(self, number: int) -> Sequence[int]:
        """Return the editor's column for each of the compiler's on a line, and for its end."""
        if number not in self._tables:
            line = self._lines[number]
            is_plain = self._units(line) == len(line) and _as_read(line) == line
            self._tables[number] = range(len(line) + 1) if is_plain else self._walked(line)
        return self._tables[number]

    def _walked(self, line: str) -> list[int]:
        columns: list[int] = []
        column = 0
        for run in _RUN.findall(line):
            before = len(columns)
            for at, character in enumerate(run, 1):
                columns += [column] * (before + _length(run[:at]) - len(columns))
                column += self._units(character)
        return [*columns, column]


def _as_read(part: str) -> str:
    """Return part of a line as the compiler reads it, in a file of several lines."""
    return normalised(f"{part}\n")[:-1]


def _length(part: str) -> int:
    return len(part if part.isascii() else _as_read(part))
