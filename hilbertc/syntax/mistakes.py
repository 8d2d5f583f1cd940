"""What to say when text does not parse."""

import unicodedata

from lark import Token

from hilbertc.diagnostics import CompileError, Source, Span, error
from hilbertc.syntax.layout import span_of

RESERVED = frozenset(
    ["open", "def", "fn", "model", "weight", "from", "let", "in", "if", "then", "else"]
    + ["and", "or", "not"]
)
_UNSUPPORTED = ("model", "law", "process", "match", "∂")
_EXPECTED = {
    "_BIND": "`≔` (or `:=`)",
    "_MAPS": "`↦` (or `=>`)",
    "IN": "`in`",
    "THEN": "`then`",
    "ELSE": "`else`",
    "COMMA": "`,`",
    "RPAR": "`)`",
    "RSQB": "`]`",
    "_END": "the end of the declaration",
}


def bad_character(source: Source, at: int) -> CompileError:
    """Describe a character that starts no token."""
    character, span = source.text[at], Span(source, at, at + 1)
    if character in _UNSUPPORTED:
        return _unsupported(span)
    if character == '"':
        return error("H102", "this text is never closed", span, hint='end it with `"` on its line')
    name = unicodedata.name(character, "a control character").lower()
    shown = f"`{character}` " if character.isprintable() else ""
    return error("H102", f"unexpected character {shown}(U+{ord(character):04X}, {name})", span)


def bad_token(source: Source, token: Token, last: Token | None, accepts: set[str]) -> CompileError:
    """Describe a token that the grammar does not allow after `last`."""
    span = span_of(source, token)
    for suspect in (token, last):
        if suspect is not None and suspect in _UNSUPPORTED:
            return _unsupported(span_of(source, suspect))
    found = "the end of the declaration" if token.type == "_END" else f"`{token}`"
    hint = ""
    if "DEF" in accepts:
        expected = "`open`, `def` or `fn`"
        hint = "to continue the declaration above, indent this line further than its first"
    elif "STRING" in accepts:
        expected = "an expression"
        if token.type in ("LET", "IF"):
            hint = f"as an operand, `{token}` needs parentheses around it"
    elif "NAME" in accepts:
        expected = "a name"
        hint = f"`{token}` is a reserved word" if token in RESERVED else ""
    else:
        choices = [text for kind, text in _EXPECTED.items() if kind in accepts]
        expected = " or ".join(["an operator"] * ("TIMES" in accepts) + choices) or "a number"
    if token.type == "_END" and not hint:
        hint = "a line that continues a declaration is indented further than its first"
    return error("H105", f"expected {expected}, found {found}", span, hint=hint)


def _unsupported(span: Span) -> CompileError:
    return error("H106", f"hilbertc does not support `{span.text}` yet", span)
