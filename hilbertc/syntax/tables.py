"""The tables of the lexer and the parser, which Lark works out from the grammar.

That takes longer than all the rest of parsing, so `tables.json` holds them. `make golden` rewrites
it, and until then an edited grammar is worked out again in each process.
"""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

GRAMMAR = Path(__file__).with_name("grammar.lark")
STORED = Path(__file__).with_name("tables.json")
END = "$END"


@dataclass(frozen=True)
class Tables:
    """An LALR(1) parser, which starts in state 0, and its lexer.

    A terminal is its name and its pattern, and the first that matches wins. `keywords` names the
    texts that have a terminal of their own, although another matches them. An action is the state
    to shift to, or `~n` to reduce by rule n.
    """

    grammar: str  # its digest
    terminals: list[tuple[str, str]]
    ignored: list[str]
    keywords: dict[str, str]
    # What it makes, from how many symbols, the name of its node or None to splice it into its
    # parent, whether a lone child stands for it, and the place of each child or None if absent.
    rules: list[tuple[str, int, str | None, bool, list[int | None]]]
    states: list[dict[str, int]]
    last_state: int


@cache
def tables() -> Tables:
    stored = Tables(**json.loads(STORED.read_bytes()))
    return stored if stored.grammar == _digest() else worked_out()


def as_json(given: Tables) -> str:
    """Return the text of `tables.json`, with a line for each row."""

    def shown(value: object) -> str:
        if isinstance(value, list):
            return "[\n" + ",\n".join(json.dumps(x, separators=(",", ":")) for x in value) + "\n]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'"{x}": {shown(y)}' for x, y in asdict(given).items()) + "\n}\n"


def worked_out() -> Tables:
    from lark import Lark

    # The layout reads comments, which no rule mentions, so Lark must be told to keep them.
    grammar = GRAMMAR.read_text(encoding="utf-8") + "\n%extend _declaration: COMMENT\n"
    lark: Any = Lark(grammar, parser="lalr", lexer="basic", maybe_placeholders=True)
    terminals = sorted(
        lark.terminals,
        key=lambda x: (-x.priority, -x.pattern.max_width, -len(x.pattern.value), x.name),
    )
    patterns = [each for each in terminals if each.pattern.type == "re"]
    keywords = {
        word.pattern.value: word.name
        for word in terminals
        for each in patterns
        if word.pattern.type == "str" and word.priority == each.priority
        if re.fullmatch(each.pattern.to_regexp(), word.pattern.value)
    }
    parser = lark.parse_interactive("").parser_state.parse_conf
    rules = {rule: number for number, rule in enumerate(lark.rules)}
    # Lark numbers states differently in each process, so they are numbered again as they are met.
    met, states = [parser.start_state], []
    for state in met:
        actions = {str(kind): to for kind, (_, to) in sorted(parser.states[state].items())}
        met += dict.fromkeys(x for x in actions.values() if isinstance(x, int) and x not in met)
        states.append(
            {kind: met.index(x) if isinstance(x, int) else ~rules[x] for kind, x in actions.items()}
        )
    return Tables(
        _digest(),
        [(x.name, x.pattern.to_regexp()) for x in terminals if x.name not in keywords.values()],
        list(lark.ignore_tokens),
        keywords,
        [_described(rule) for rule in rules],
        states,
        met.index(parser.end_state),
    )


def _described(rule: Any) -> tuple[str, int, str | None, bool, list[int | None]]:
    symbols, options, made = rule.expansion, rule.options, str(rule.origin.name)
    places = iter(range(len(symbols)))
    children = [
        None if is_absent else next(places)
        for is_absent in options.empty_indices or [False] * len(symbols)
    ]
    dropped = [at for at, each in enumerate(symbols) if each.is_term and each.filter_out]
    kept = [each for each in children if each not in dropped]
    node = None if made.startswith("_") else str(rule.alias or options.template_source or made)
    return made, len(symbols), node, bool(options.expand1 and not rule.alias), kept


def _digest() -> str:
    return hashlib.sha256(GRAMMAR.read_text(encoding="utf-8").encode()).hexdigest()
