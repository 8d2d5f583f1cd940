"""Parsing a file in pieces, so that a keystroke costs one declaration and not all of them.

A piece begins at a declaration in the first column, or at the comment above it. The layout rule
ends every declaration there, so pieces parse alone as they would together. Each is a source of its
own: its spans count from its start, and stay right when the text above it changes.
"""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from dataclasses import is_dataclass
from functools import cached_property
from itertools import count, pairwise
from weakref import WeakValueDictionary

from hilbertc.diagnostics import MOST_ERRORS, CompileError, Source, Span
from hilbertc.syntax import tree
from hilbertc.syntax.lookalikes import as_code
from hilbertc.syntax.parser import parse_leniently
from hilbertc.tools.tokens import LETTER, Token, tokens_of

Named = tree.Name | tree.Parameter | tree.Size | tree.Key | tree.Open

_LANDMARK = re.compile(
    rf'--.*|"[^"\n]*"|[][(){{}}]|^(?:open|def|fn|model)(?!{LETTER})', re.MULTILINE
)


class Piece:
    """Some whole declarations, usually one, and all that depends on their text alone."""

    def __init__(self, text: str) -> None:
        self.source = Source("", text)

    @cached_property
    def parsed(self) -> tuple[tree.File, list[CompileError]]:
        return parse_leniently(self.source)

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.source.text)

    @cached_property
    def nodes(self) -> list[object]:
        """Every node of its tree, each before those inside it."""
        return list(nodes_in(self.parsed[0]))

    @cached_property
    def named(self) -> dict[int, Named]:
        """The nodes that have a name, by where they start."""
        return {x.span.start: x for x in self.nodes if isinstance(x, Named)}

    def token_at(self, offset: int) -> Token | None:
        """Return the last token that begins at or before an offset, if it reaches that far."""
        at = bisect_right(self.tokens, offset, key=lambda each: each.start) - 1
        return self.tokens[at] if at >= 0 and offset <= self.tokens[at].end else None


# A piece is kept for as long as some analysis holds it.
_known: WeakValueDictionary[tuple[str, int], Piece] = WeakValueDictionary()


def pieces_of(text: str, taken: Container[Source] = ()) -> list[tuple[int, Piece]]:
    """Return a text's pieces with their offsets.

    Nodes compare by identity, so a repeated text gets a piece each time, and none that is `taken`.
    """
    found = []
    repeats: dict[str, Iterator[int]] = {}
    for start, end in pairwise([0, *_boundaries(as_code(text)), len(text)]):
        own = text[start:end]
        numbers = repeats.setdefault(own, count())
        candidates = (_known.setdefault((own, number), Piece(own)) for number in numbers)
        found.append((start, next(x for x in candidates if x.source not in taken)))
    return found


def joined(pieces: list[tuple[int, Piece]]) -> tuple[tree.File, list[CompileError]]:
    """Return what `parse_leniently` would for the whole text."""
    files: list[tree.File] = []
    errors: list[CompileError] = []
    for _, piece in pieces:
        if len(errors) < MOST_ERRORS:
            files.append(piece.parsed[0])
            errors += piece.parsed[1]
    whole = tree.File(
        opens=tuple(each for file in files for each in file.opens),
        clauses=tuple(each for file in files for each in file.clauses),
        unread=frozenset(each for file in files for each in file.unread),
        models=tuple(each for file in files for each in file.models),
    )
    return whole, errors


def nodes_in(root: object) -> Iterator[object]:
    work = [root]
    while work:
        each = work.pop()
        if isinstance(each, tuple):
            work += reversed(each)
        elif is_dataclass(each) and not isinstance(each, Span):
            yield each
            work += reversed(vars(each).values())


def _boundaries(text: str) -> Iterator[int]:
    braces = brackets = 0
    for found in _LANDMARK.finditer(text):
        word = found[0]
        braces = max(braces + (word == "{") - (word == "}"), 0)
        brackets = max(brackets + (word in ("(", "[")) - (word in (")", "]")), 0)
        # Between braces a `def` is a method, and only the other three words end a bracket.
        is_inside = (word == "def" and braces) or (word == "model" and brackets)
        if word.isalpha() and not is_inside:
            braces = brackets = 0
            if start := _comment_start(text, found.start()):
                yield start


def _comment_start(text: str, start: int) -> int:
    """Return where the comment lines directly above a line begin."""
    while start:
        above = text.rfind("\n", 0, start - 1) + 1
        if not text[above:start].lstrip().startswith("--"):
            break
        start = above
    return start
