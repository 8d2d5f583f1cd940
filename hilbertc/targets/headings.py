"""The comments that say where each inlined definition begins.

Optimising interleaves the statements of several definitions, and a comment at every change would
drown them. So in each block a definition has a heading only over its first statement.
"""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from hilbertc.ir.names import Origin
from hilbertc.targets.code import Lines
from hilbertc.targets.rendering import as_text

_WIDTH = 76


class Headings:
    """Writes those of one function, which is a doorway's or one of its kernels."""

    def __init__(self, lines: Lines, doorway: str) -> None:
        self._lines, self._current = lines, Origin(doorway)
        self._in_function, self._in_block = {self._current}, set[Origin]()

    @contextmanager
    def block(self) -> Iterator[None]:
        outer, self._in_block = (self._current, self._in_block), set()
        yield
        self._current, self._in_block = outer

    @contextmanager
    def over(self, origin: Origin | None) -> Iterator[None]:
        """Head the lines that are written meanwhile, if there are any and their origin is new."""
        before, start = self._current, len(self._lines.lines)
        if origin is None or origin == before or origin in self._in_block:
            self._current = origin or before
            yield
            self._current = before
            return
        is_first, self._current = origin not in self._in_function, origin
        self._in_function.add(origin)
        yield
        if len(self._lines.lines) > start:
            self._in_block.add(origin)
            self._lines.insert(start, [f"# {as_text(x)}" for x in _heading(origin, is_first)])
        else:
            self._current = before
            self._in_function -= {origin} if is_first else set()


def _heading(origin: Origin, is_first: bool) -> list[str]:
    """The first heading for a definition of the prelude's says what it is."""
    text = f"From `{origin.definition}`"
    if is_first and origin.through:
        text += f", in `{origin.through}`"
    text += f". {origin.summary}" if is_first and origin.summary else "."
    text = text if origin.definition else origin.summary
    return textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
