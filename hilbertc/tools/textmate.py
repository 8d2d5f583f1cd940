"""A TextMate grammar for VS Code, made from the same words and patterns as our own highlighting.

Such a grammar sees one line at a time, so it guesses whether `for`, `while` and `do` are keywords
from what follows them. The language server's semantic tokens then correct it.
"""

import json
from collections.abc import Iterable
from typing import Any

from hilbertc.expand.builtins import BUILTINS
from hilbertc.syntax.keywords import FOLLOW_A_VALUE, OPEN_A_LOOP
from hilbertc.tools.tokens import DECLARED_BY, LETTER, NAME, PATTERNS, WORDS, Kind

_SCOPES = {
    Kind.COMMENT: "comment.line.double-dash",
    Kind.TEXT: "string.quoted.double",
    Kind.NUMBER: "constant.numeric",
    Kind.OPERATOR: "keyword.operator",
    Kind.PUNCTUATION: "punctuation",
    Kind.DECLARER: "keyword.other.declaration",
    Kind.KEYWORD: "keyword.control",
    Kind.WORD_OPERATOR: "keyword.operator.wordlike",
    Kind.TYPE: "support.type",
    Kind.NAME: "variable.other",
    Kind.FIELD: "variable.other.property",
    Kind.MODULE: "entity.name.namespace",
    Kind.FUNCTION: "entity.name.function",
    Kind.MODEL: "entity.name.type.class",
    Kind.WEIGHT: "variable.other.property",
}
_BINDS = r"\s*(?:≔|:=)"


def grammar() -> str:
    """Return the grammar as JSON. Of the rules that match at one place, the first wins."""
    builtins = [name for name in BUILTINS if not name.startswith("_")]
    rules = [
        *(_rule(PATTERNS[kind], kind) for kind in (Kind.COMMENT, Kind.TEXT, Kind.NUMBER)),
        *(_declaration(word, kind) for word, kind in DECLARED_BY.items()),
        *(
            _rule(_one_of(word for word in WORDS if WORDS[word] is kind), kind)
            for kind in (Kind.DECLARER, Kind.KEYWORD, Kind.WORD_OPERATOR, Kind.TYPE)
        ),
        _rule(rf"(?<=\.){NAME}", Kind.FIELD),
        _rule(rf"{_one_of(OPEN_A_LOOP)}(?=\s+{NAME}{_BINDS})", Kind.KEYWORD),
        _rule(rf"{_one_of(FOLLOW_A_VALUE)}(?!{_BINDS}|\s*[:,)])", Kind.KEYWORD),
        {"name": "support.function.hilbert", "match": rf"{_one_of(builtins)}(?=\()"},
        _rule(rf"{NAME}(?=\()", Kind.FUNCTION),
        *(_rule(PATTERNS[kind], kind) for kind in (Kind.NAME, Kind.OPERATOR, Kind.PUNCTUATION)),
    ]
    whole = {
        "comment": "Generated from hilbertc/tools/textmate.py by `make golden`.",
        "name": "Hilbert",
        "scopeName": "source.hilbert",
        "patterns": rules,
    }
    return json.dumps(whole, ensure_ascii=False, indent=2) + "\n"


def _declaration(word: str, kind: Kind) -> dict[str, Any]:
    name = rf"{NAME}(?:\.{NAME})*" if kind is Kind.MODULE else NAME
    captures = {"1": {"name": _scope(Kind.DECLARER)}, "2": {"name": _scope(kind)}}
    return {"match": rf"({word})\s+({name})", "captures": captures}


def _rule(pattern: str, kind: Kind) -> dict[str, Any]:
    return {"name": _scope(kind), "match": pattern}


def _scope(kind: Kind) -> str:
    return f"{_SCOPES[kind]}.hilbert"


def _one_of(words: Iterable[str]) -> str:
    return rf"(?:{'|'.join(sorted(words))})(?!{LETTER}|')"
