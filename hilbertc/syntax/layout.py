"""The post-lexer: drops comments, pairs brackets, and ends declarations by indentation."""

from collections.abc import Iterable, Iterator

from hilbertc.diagnostics import CompileError, Label, Source, Span, error
from hilbertc.syntax.tokens import Token

DEEPEST_BRACKETS = 1_000
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
STARTERS = {"OPEN", "DEF", "FN"}
OPENERS, CLOSERS = ("LPAR", "LSQB", "LRECORD"), ("RPAR", "RSQB", "RRECORD")
VALUE_ENDS = ("NAME", "NUMBER", "SUPERSCRIPT", *CLOSERS)


def span_of(source: Source, token: Token) -> Span:
    return Span(source, token.start_pos, token.end_pos)


def laid_out(source: Source, tokens: Iterable[Token]) -> Iterator[Token]:
    """Yield the grammar's tokens: `_END` follows a declaration, and `_NEXT` a part of a `{ }`."""
    brackets: list[Token] = []
    braces: list[tuple[Token, int]] = []  # each with the margin outside it
    last: Token | None = None
    margin = indent = 0
    in_head = True  # before the sign that begins a body
    for token in tokens:
        if token.type == "COMMENT":
            _check_comment(source, token, last)
            continue
        if starts_line := last is None or last.line != token.line:
            start = token.start_pos
            indent = len(source.text[start - token.column + 1 : start].expandtabs(8))
        if token.type == "LBRACE" and (brackets or not in_head or last == ":"):
            token = token.update(type="LRECORD")
        elif token.type == "RBRACE" and brackets[-1:] and (brackets[-1] == "{" or not braces):
            token = token.update(type="RRECORD")
        if brackets:
            if (starts_line and token.type in STARTERS) or (braces and token.type == "RBRACE"):
                raise _unclosed(source, brackets[-1])
        elif braces and starts_line and _is_outside(token, indent, braces):
            raise _unclosed(source, braces[-1][0])
        elif token.type == "LBRACE":
            braces.append((token, margin))
        elif token.type == "RBRACE" and braces and last:
            if last.type != "LBRACE":
                yield _end_after(last, "_NEXT")
            margin = braces.pop()[1]
        elif last is None or last.type == "LBRACE":
            margin = indent
        elif starts_line and (indent <= margin or _is_starter(token, bool(braces))):
            margin, in_head = indent, True
            yield _end_after(last, "_NEXT" if braces else "_END")
        if token.type in ("_BIND", "_MAPS", "FROM") and not brackets:
            in_head = False
        elif token.type in OPENERS:
            brackets.append(token)
            if len(brackets) > DEEPEST_BRACKETS:
                title = f"brackets are nested more than {DEEPEST_BRACKETS:,} deep"
                hint = "name the inner parts with `let`"
                raise error("H501", title, span_of(source, token), hint=hint)
        elif token.type in CLOSERS:
            _close(source, brackets, token)
        yield token
        last = token
    if brackets or braces:
        raise _unclosed(source, brackets[-1] if brackets else braces[-1][0])
    if last is not None:
        yield _end_after(last, "_END")


def _is_starter(token: Token, in_model: bool) -> bool:
    return token.type in STARTERS or token.type == ("WEIGHT" if in_model else "MODEL")


def _is_outside(token: Token, indent: int, braces: list[tuple[Token, int]]) -> bool:
    """Tell whether a line's first token can only stand after the innermost `}`."""
    outer = ("OPEN", "FN", "MODEL") + ("DEF", "WEIGHT") * (len(braces) > 1)
    return token.type in outer and indent <= braces[-1][1]


def _end_after(last: Token, kind: str) -> Token:
    return Token(kind, "", last.end_pos, last.line, last.column + len(last))


def _check_comment(source: Source, comment: Token, last: Token | None) -> None:
    if last is not None and last.type in VALUE_ENDS and last.end_pos == comment.start_pos:
        start = comment.start_pos
        raise error(
            "H103",
            "`--` touches a value, so it could be a comment or two minus signs",
            Span(source, start, start + 2),
            hint="write `a - (-b)` to subtract, or put a space before a comment",
        )


def _close(source: Source, brackets: list[Token], closer: Token) -> None:
    if not brackets:
        raise error(
            "H104", f"this `{closer}` closes nothing", span_of(source, closer), hint="remove it"
        )
    opener = brackets.pop()
    if _CLOSERS[opener] != closer:
        raise error(
            "H104",
            f"expected `{_CLOSERS[opener]}`, found `{closer}`",
            span_of(source, closer),
            Label(span_of(source, opener), "the bracket opens here"),
        )


def _unclosed(source: Source, opener: Token) -> CompileError:
    return error(
        "H104",
        f"this `{opener}` is never closed",
        span_of(source, opener),
        hint=f"add the missing `{_CLOSERS[opener]}`",
    )
