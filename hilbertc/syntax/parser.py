"""From text to a tree."""

import re
from collections.abc import Iterator

from hilbertc.diagnostics import MOST_ERRORS, CompileError, Source, diagnostics_of
from hilbertc.syntax import lookalikes, mistakes, tree
from hilbertc.syntax.automaton import Automaton
from hilbertc.syntax.builder import Builder
from hilbertc.syntax.keywords import with_keywords
from hilbertc.syntax.layout import STARTERS, laid_out
from hilbertc.syntax.oversize import oversized
from hilbertc.syntax.tokens import UNKNOWN, Token, tokens_of

_FIRST_WORD = re.compile(r"^[ \t]*(?:(?:def|fn|model)[ \t]+)?(\w+'*)", re.MULTILINE)
_ALL = slice(None)


def parse(source: Source, part: slice = _ALL) -> tree.File:
    """Parse one file, or a part of it that begins a line."""
    file, errors = parse_leniently(source, part)
    if errors:
        raise CompileError(*diagnostics_of(*errors))
    return file


def parse_leniently(source: Source, part: slice = _ALL) -> tuple[tree.File, list[CompileError]]:
    """Return the declarations that parse, and an error for each that does not."""
    done, builder = part.start or 0, Builder(source)
    text = source.text[:done] + lookalikes.as_code(source.text[part])
    if refusal := oversized(source, text):
        return tree.File((), (), frozenset(_FIRST_WORD.findall(text))), [refusal]
    declarations: list[tree.Declaration] = []
    errors: list[CompileError] = []
    unread: set[str] = set()
    while done < len(text):
        tokens: list[Token] = []
        try:
            for token in with_keywords(laid_out(source, _tokens(source, text, done))):
                tokens.append(token)
                if len(tokens) == 1:
                    parser = Automaton()
                _feed(source, parser, tokens)
                if token.type == "_END":
                    declarations += builder.built(parser.finished())
                    done, tokens = token.end_pos, []
            break
        except CompileError as failure:
            errors.append(failure)
            start = done
            done = len(text) if len(errors) >= MOST_ERRORS else _resumption(text, start, tokens)
            unread.update(_FIRST_WORD.findall(text[start:done]))
    opens = tuple(each for each in declarations if isinstance(each, tree.Open))
    clauses = tuple(each for each in declarations if isinstance(each, tree.Clause))
    models = tuple(each for each in declarations if isinstance(each, tree.Model))
    return tree.File(opens, clauses, frozenset(unread), models), errors


def _tokens(source: Source, text: str, start: int) -> Iterator[Token]:
    for token in tokens_of(text, start):
        if token.type == UNKNOWN:
            raise mistakes.bad_character(source, token.start_pos)
        yield token


def _feed(source: Source, parser: Automaton, tokens: list[Token]) -> None:
    if not parser.feed(tokens[-1]):
        raise mistakes.bad_token(source, tokens, _accepted(tokens[:-1]))
    mistakes.check_kind(source, tokens)


def _resumption(text: str, start: int, tokens: list[Token]) -> int:
    """Return where the next declaration's line begins, after one that failed at these tokens."""
    # What is indented under a model, or an unknown construct, belongs to it.
    is_known = not tokens or tokens[0].type in STARTERS
    margin = "*" if is_known else f"{{0,{tokens[0].column - 1}}}"
    line = re.compile(rf"\n[ \t]{margin}(?:open|def|fn|model)\b")
    found = line.search(text, tokens[-1].end_pos if tokens else start)
    return found.start() + 1 if found else len(text)


def _accepted(tokens: list[Token]) -> set[str]:
    """Return the kinds of token that could follow these, from the automaton alone."""
    parser = Automaton()
    for token in tokens:
        parser.feed(token)
    return parser.accepted()
