"""The post-lexer: drops comments, pairs brackets, and ends declarations by indentation."""

from collections.abc import Iterable, Iterator

from lark import Token

from hilbertc.diagnostics import CompileError, Label, Source, Span, error

DEEPEST_BRACKETS = 1_000
_CLOSERS = {"(": ")", "[": "]"}
STARTERS = {"OPEN", "DEF", "FN"}


def span_of(source: Source, token: Token) -> Span:
    return Span(source, token.start_pos or 0, token.end_pos or 0)


def laid_out(source: Source, tokens: Iterable[Token]) -> Iterator[Token]:
    """Yield the tokens that the grammar reads, with `_END` after each declaration."""
    brackets: list[Token] = []
    last: Token | None = None
    margin = 0
    for token in tokens:
        if token.type == "COMMENT":
            _check_comment(source, token, last)
            continue
        if brackets and token.type in STARTERS and last and last.line != token.line:
            raise _unclosed(source, brackets[-1])
        if not brackets and (last is None or last.line != token.line):
            start = token.start_pos or 0
            indent = len(source.text[start - (token.column or 1) + 1 : start].expandtabs(8))
            if last is None or indent <= margin or token.type in STARTERS:
                margin = indent
                if last is not None:
                    yield _end_after(last)
        if token.type in ("LPAR", "LSQB"):
            brackets.append(token)
            if len(brackets) > DEEPEST_BRACKETS:
                title = f"brackets are nested more than {DEEPEST_BRACKETS:,} deep"
                hint = "name the inner parts with `let`"
                raise error("H501", title, span_of(source, token), hint=hint)
        elif token.type in ("RPAR", "RSQB"):
            _close(source, brackets, token)
        yield token
        last = token
    if brackets:
        raise _unclosed(source, brackets[-1])
    if last is not None:
        yield _end_after(last)


def _end_after(last: Token) -> Token:
    return Token("_END", "", last.end_pos, last.line, last.end_column, end_pos=last.end_pos)


def _check_comment(source: Source, comment: Token, last: Token | None) -> None:
    operands = ("NAME", "NUMBER", "RPAR", "RSQB", "SUPERSCRIPT")
    if last is not None and last.type in operands and last.end_pos == comment.start_pos:
        start = comment.start_pos or 0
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
