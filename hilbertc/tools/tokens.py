"""Cutting any text into tokens for highlighting. Unlike the parser's lexer, this never fails."""

import re
from enum import Enum, auto
from typing import NamedTuple

from hilbertc.syntax.keywords import FOLLOW_A_VALUE, OPEN_A_LOOP
from hilbertc.syntax.lookalikes import as_code
from hilbertc.syntax.mistakes import RESERVED, TYPES


class Kind(Enum):
    COMMENT = auto()
    TEXT = auto()
    NUMBER = auto()
    OPERATOR = auto()
    PUNCTUATION = auto()
    DECLARER = auto()  # a keyword that begins a declaration
    KEYWORD = auto()
    WORD_OPERATOR = auto()
    TYPE = auto()
    NAME = auto()
    FIELD = auto()  # after a dot
    MODULE = auto()  # this and the next three follow their declarers
    FUNCTION = auto()
    MODEL = auto()
    WEIGHT = auto()
    UNKNOWN = auto()


class Token(NamedTuple):
    """`text` has Hilbert's own characters in place of any that only look like them."""

    kind: Kind
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


DECLARED_BY = {
    "open": Kind.MODULE,
    "def": Kind.FUNCTION,
    "fn": Kind.FUNCTION,
    "model": Kind.MODEL,
    "weight": Kind.WEIGHT,
}
LETTER = r"[^\W²³¹⁰-⁹¼-¾]"
NAME = rf"(?!\d){LETTER}+'*"
# The VS Code grammar uses these too, so they must mean the same to Oniguruma.
PATTERNS = {
    Kind.COMMENT: r"--[^\r\n]*",
    Kind.TEXT: r'"[^"\r\n]*"',
    Kind.NUMBER: rf"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?|inf(?!{LETTER}|')",
    Kind.NAME: NAME,
    Kind.OPERATOR: r":=|=>|[=!<>+]=|[-−+*·/@^²³=≠<≤>≥≔↦∧∨¬∂]",
    Kind.PUNCTUATION: r"[\[\](){},:.]",
    Kind.UNKNOWN: r"\S",
}
_TOKEN = re.compile("|".join(f"(?P<{kind.name}>{form})" for kind, form in PATTERNS.items()))
WORDS = {
    **dict.fromkeys(RESERVED, Kind.KEYWORD),
    **dict.fromkeys(DECLARED_BY, Kind.DECLARER),
    **dict.fromkeys(["and", "or", "not"], Kind.WORD_OPERATOR),
    **dict.fromkeys([*TYPES, "Learner"], Kind.TYPE),
}


def tokens_of(text: str) -> list[Token]:
    """Return everything but white space, in order."""
    found = [
        Token(Kind[x.lastgroup or ""], x.start(), x[0]) for x in _TOKEN.finditer(as_code(text))
    ]
    code = [each for each in found if each.kind is not Kind.COMMENT]
    done: list[Token] = []
    for at, token in enumerate(code):
        last = done[-1] if done else None
        if last and last.kind is Kind.MODULE and _goes_on(last, token):
            done[-1] = last._replace(text=last.text + token.text)
        elif token.kind is Kind.NAME:
            done.append(token._replace(kind=_kind_of(token.text, last, code[at + 1 : at + 3])))
        else:
            done.append(token)
    comments = [each for each in found if each.kind is Kind.COMMENT]
    return sorted(done + comments, key=lambda each: each.start)


def _goes_on(module: Token, token: Token) -> bool:
    """Tell whether a token is more of a module's dotted name."""
    return module.end == token.start and (token.text == "." or token.kind is Kind.NAME)


def _kind_of(word: str, last: Token | None, ahead: list[Token]) -> Kind:
    if last and last.kind is Kind.DECLARER and word not in RESERVED:
        return DECLARED_BY[last.text]
    if last and last.text == "." and word not in RESERVED:
        return Kind.FIELD
    binds = [each.text in ("≔", ":=") for each in ahead]
    if word in OPEN_A_LOOP and binds == [False, True] and _is_name(ahead[0]):
        return Kind.KEYWORD
    if word in FOLLOW_A_VALUE and last and _ends_value(last) and not any(binds[:1]):
        return Kind.KEYWORD
    return WORDS.get(word, Kind.NAME)


def _is_name(token: Token) -> bool:
    return token.kind is Kind.NAME and token.text not in RESERVED


def _ends_value(token: Token) -> bool:
    is_word = token.kind in (Kind.NAME, Kind.FIELD, Kind.TYPE, Kind.NUMBER)
    return is_word or token.text in (")", "]", "}", "²", "³")
