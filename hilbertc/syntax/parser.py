"""From text to a tree, with Lark."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token
from lark.exceptions import UnexpectedCharacters, UnexpectedToken

from hilbertc.diagnostics import MOST_ERRORS, CompileError, Source, diagnostics_of
from hilbertc.syntax import lookalikes, mistakes, tree
from hilbertc.syntax.builder import Builder
from hilbertc.syntax.keywords import with_keywords
from hilbertc.syntax.layout import STARTERS, laid_out
from hilbertc.syntax.oversize import oversized

GRAMMAR = Path(__file__).with_name("grammar.lark")
_FIRST_WORD = re.compile(r"^[ \t]*(?:(?:def|fn|model)[ \t]+)?(\w+'*)", re.MULTILINE)
_ALL = slice(None)


@cache
def _lark() -> Lark:
    # The post-lexer reads comments, which no rule mentions, so Lark must be told to keep them.
    grammar = GRAMMAR.read_text(encoding="utf-8") + "\n%extend _declaration: COMMENT\n"
    return Lark(grammar, parser="lalr", lexer="basic", maybe_placeholders=True)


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
            for token in _tokens(source, text, done):
                tokens.append(token)
                if len(tokens) == 1:
                    parser = _parser()
                _feed(source, parser, tokens)
                if token.type == "_END":
                    declarations += builder.built(parser.feed_eof(token))
                    done, tokens = token.end_pos or 0, []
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


def _parser(text: str = "") -> Any:
    return _lark().parse_interactive(text)


def _tokens(source: Source, text: str, start: int) -> Iterator[Token]:
    """Yield the tokens from `start`, which begins a line, with their places in the whole text."""
    parser = _parser("\n".rjust(start) + text[start:] if start else text)
    try:
        yield from with_keywords(laid_out(source, parser.lexer_thread.lex(parser.parser_state)))
    except UnexpectedCharacters as failure:
        raise mistakes.bad_character(source, failure.pos_in_stream or 0) from None


def _feed(source: Source, parser: Any, tokens: list[Token]) -> None:
    try:
        parser.feed_token(tokens[-1])
    except UnexpectedToken:
        raise mistakes.bad_token(source, tokens, _accepted(tokens[:-1])) from None
    mistakes.check_kind(source, tokens)


def _resumption(text: str, start: int, tokens: list[Token]) -> int:
    """Return where the next declaration's line begins, after one that failed at these tokens."""
    # What is indented under a model, or an unknown construct, belongs to it.
    is_known = not tokens or tokens[0].type in STARTERS
    margin = "*" if is_known else f"{{0,{(tokens[0].column or 1) - 1}}}"
    line = re.compile(rf"\n[ \t]{margin}(?:open|def|fn|model)\b")
    found = line.search(text, (tokens[-1].end_pos or 0) if tokens else start)
    return found.start() + 1 if found else len(text)


def _accepted(tokens: list[Token]) -> set[str]:
    """Return the kinds of token that could follow these, from the automaton alone."""
    parser = _parser()
    for token in tokens:
        parser.feed_token(token)
    states = parser.parser_state.parse_conf.states
    stack, accepted = parser.parser_state.state_stack, set()
    for kind in filter(str.isupper, states[stack[-1]]):
        trial = stack[:]
        while kind in states[trial[-1]]:
            _, rule = states[trial[-1]][kind]
            if isinstance(rule, int):
                accepted.add(kind)
                break
            del trial[len(trial) - len(rule.expansion) :]
            trial.append(states[trial[-1]][rule.origin.name][1])
    return accepted
