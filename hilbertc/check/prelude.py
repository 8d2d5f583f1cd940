"""The prelude's files, of which a program parses only the definitions that it reaches.

Each of their declarations is an `open` or a `def` that begins its line, so a pattern finds them.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from hilbertc import resources
from hilbertc.check.program import INTERNAL, Definition
from hilbertc.diagnostics import Source, Span
from hilbertc.syntax import tree
from hilbertc.syntax.parser import parse
from hilbertc.syntax.source import read_source

_OPENING = re.compile(r"^open +([\w.]+)", re.MULTILINE)
_HEAD = re.compile(r"^def +(\w+)", re.MULTILINE)


def prelude_names() -> list[str]:
    """Return the names of the modules that are meant for users."""
    return sorted(f"Prelude.{path.stem}" for path in resources.folder("prelude").glob("*.hb"))


@cache
def all_prelude_names() -> list[str]:
    internal = resources.folder("prelude").glob("Internal/*.hb")
    return [*prelude_names(), *sorted(INTERNAL + path.stem for path in internal)]


@cache
def read_prelude(name: str) -> Source:
    stem = name.removeprefix("Prelude.").replace(".", "/")
    return read_source(resources.folder("prelude") / f"{stem}.hb", f"Prelude/{stem}.hb")


def openings_of(source: Source) -> tuple[tree.Open, ...]:
    found = _OPENING.finditer(source.text)
    return tuple(tree.Open(Span(source, *x.span(1)), tuple(x[1].split("."))) for x in found)


class Definitions(Mapping[str, Definition]):
    """The definitions in one file. `define` makes each from its clauses, when it is first read."""

    def __init__(
        self, source: Source, define: Callable[[str, tuple[tree.Clause, ...]], Definition]
    ) -> None:
        self._source, self._define, self._places = source, define, _places(source)
        self._made: dict[str, Definition] = {}

    def __getitem__(self, name: str) -> Definition:
        if name not in self._made:
            self._made[name] = self._define(name, _clauses(self._source, name))
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@cache
def _places(source: Source) -> dict[str, list[slice]]:
    """Return the stretch of text that holds each clause of each definition."""
    heads = list(_HEAD.finditer(source.text))
    places: dict[str, list[slice]] = {}
    for head, end in zip(heads, [*(each.start() for each in heads[1:]), None], strict=False):
        places.setdefault(head[1], []).append(slice(head.start(), end))
    return places


@cache  # trees never change, so every program in a process can share them
def _clauses(source: Source, name: str) -> tuple[tree.Clause, ...]:
    return tuple(x for place in _places(source)[name] for x in parse(source, place).clauses)
