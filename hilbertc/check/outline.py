"""All that a doorway's code depends on in the user's files, without where it stands in them.

The walk follows the fields of dataclasses, and knows no kind of expression. So it covers new syntax
as it is.
"""

from bisect import bisect_right
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from itertools import accumulate
from typing import Any

from hilbertc.check.program import Builtin, Definition, Field, Module, Program
from hilbertc.diagnostics import Source, Span
from hilbertc.syntax import tree
from hilbertc.syntax.lookalikes import without_comment


@dataclass(frozen=True)
class Outline:
    """`parts` stay the same if lines move, or comments change. They name `lines` by position."""

    parts: list[str]
    lines: list[tuple[Source, int]]  # each with its number


class Outliner:
    """Makes the outlines of one program's doorways."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._lines = cache(_lines_of)

    def outline(self, doorway: Definition) -> Outline:
        parts: list[str] = []
        rows: dict[tuple[Source, int], int] = {}
        seen: dict[int, int] = {}

        def note_place(source: Source, offset: int) -> None:
            starts, texts = self._lines(source)
            number = bisect_right(starts, offset)
            if (source, number) not in rows:
                rows[source, number] = len(rows)
                parts.append(without_comment(texts[number - 1]))
            parts.append(f"{rows[source, number]}:{offset - starts[number - 1]}")

        work: list[Any] = [doorway]
        while work:
            each = work.pop()
            parts.append(type(each).__name__)
            if isinstance(each, Span):
                note_place(each.source, each.start)
                note_place(each.source, each.end)
            elif isinstance(each, tuple | list | dict):
                parts.append(str(len(each)))
                work += [*each, *each.values()] if isinstance(each, dict) else each
            elif not is_dataclass(each):
                parts.append(repr(each))
            elif id(each) in seen:
                parts.append(str(seen[id(each)]))
            else:
                seen[id(each)] = len(seen)
                work += self._inside(each)
        return Outline(parts, list(rows))

    def _inside(self, each: Any) -> list[object]:
        """Return what an object stands for. The compiler's own parts need only their names."""
        if isinstance(each, Builtin | Module):
            return [each.name]
        if isinstance(each, Definition) and each.module.is_prelude:
            return [each.module.name, each.name]
        kind: Any = type(each)
        own = [getattr(each, name) for name in _field_names(kind)]
        if isinstance(each, Field):
            return [*own, repr(self._program.reading(each))]
        return [*own, self._program.targets.get(each)] if isinstance(each, tree.Name) else own


@cache
def _field_names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind) if each.name != "comment"]


def _lines_of(source: Source) -> tuple[list[int], list[str]]:
    """Return where each line starts, and its text."""
    texts = source.text.split("\n")
    return [0, *accumulate(len(each) + 1 for each in texts[:-1])], texts
