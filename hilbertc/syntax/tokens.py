"""Tokens, and the lexer that finds them."""

import re
from collections.abc import Iterator
from functools import cache

from hilbertc.syntax.tables import tables

UNKNOWN = "UNKNOWN"  # the type of a character that begins no token


class Token(str):
    """A piece of text, with its terminal and its place. Columns count from 1."""

    type: str
    start_pos: int
    end_pos: int
    line: int  # only tells tokens on one line from those on another
    column: int

    def __new__(cls, type_: str, text: str, start: int, line: int, column: int) -> "Token":
        token = super().__new__(cls, text)
        token.type, token.line, token.column = type_, line, column
        token.start_pos, token.end_pos = start, start + len(text)
        return token

    def update(self, type: str) -> "Token":
        """Return the same text as another terminal."""
        return Token(type, self, self.start_pos, self.line, self.column)


def tokens_of(text: str, start: int) -> Iterator[Token]:
    """Yield the tokens of a text, taking `start` as the beginning of a line."""
    ignored, keywords = tables().ignored, tables().keywords
    line, margin = 1, start
    for found in _pattern().finditer(text, start):
        kind, word, at = found.lastgroup or UNKNOWN, found[0], found.start()
        if kind not in ignored:
            yield Token(keywords.get(word, kind), word, at, line, at - margin + 1)
        elif "\n" in word:
            line, margin = line + 1, at + word.rindex("\n") + 1


@cache
def _pattern() -> re.Pattern[str]:
    named = (f"(?P<{name}>{pattern})" for name, pattern in tables().terminals)
    return re.compile("|".join([*named, r"[\s\S]"]))
