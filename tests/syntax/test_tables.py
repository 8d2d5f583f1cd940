"""The stored tables are the grammar's, and they parse as Lark does."""

import json
import subprocess
import sys

import pytest
from harness import ROOT
from lark import Lark, Tree
from lark import Token as LarkToken

from hilbertc.syntax import lookalikes, tables
from hilbertc.syntax.automaton import Automaton, Parsed
from hilbertc.syntax.keywords import with_keywords
from hilbertc.syntax.layout import laid_out
from hilbertc.syntax.source import read_source
from hilbertc.syntax.tokens import tokens_of


def test_the_stored_tables_are_up_to_date():
    stored = json.loads(tables.STORED.read_bytes())
    assert stored["grammar"] == tables.worked_out().grammar, "run `make golden`"


def test_compiling_does_not_import_lark():
    code = "import sys, hilbertc.cli as cli; cli.main(['explain', 'examples/Episodes.hb'])"
    command = [sys.executable, "-c", f"{code}; sys.exit('lark' in sys.modules)"]
    assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0


def test_an_edited_grammar_counts_at_once(tmp_path, monkeypatch):
    edited = tmp_path / "grammar.lark"
    edited.write_bytes(tables.GRAMMAR.read_bytes().replace(b'DEF: "def"', b'DEF: "define"'))
    monkeypatch.setattr(tables, "GRAMMAR", edited)
    assert tables.tables.__wrapped__().keywords["define"] == "DEF"


@pytest.fixture(scope="module")
def lark():
    grammar = tables.GRAMMAR.read_text(encoding="utf-8") + "\n%extend _declaration: COMMENT\n"
    return Lark(grammar, parser="lalr", lexer="basic", maybe_placeholders=True)


def plain(parsed):
    if isinstance(parsed, Tree | Parsed):
        rule = parsed.data if isinstance(parsed, Tree) else parsed.rule
        return str(rule), [plain(each) for each in parsed.children]
    return parsed and (parsed.type, str(parsed))


def test_the_lexer_and_the_parser_agree_with_larks(lark):
    def placed(tokens):
        return [(x.type, str(x), x.start_pos, x.end_pos, x.column) for x in tokens]

    for path in [*ROOT.glob("tests/programs/*.hb"), *ROOT.glob("tests/golden/*.hb")]:
        source = read_source(path)
        text = lookalikes.as_code(source.text)
        assert placed(tokens_of(text, 0)) == placed(lark.lex(text))
        ours, theirs = Automaton(), lark.parse_interactive("")
        for token in with_keywords(laid_out(source, tokens_of(text, 0))):
            assert ours.feed(token)
            theirs.feed_token(LarkToken(token.type, str(token)))
        assert plain(ours.finished()) == plain(theirs.feed_eof())
