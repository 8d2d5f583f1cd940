"""The editor's shortcuts agree with the compiler: parsing in pieces, and tokens for colours."""

import random

import pytest
from harness import ROOT
from pygments.token import Error, Keyword, Name

from hilbertc.diagnostics import Source, diagnostics_of
from hilbertc.syntax import tree
from hilbertc.syntax.parser import parse_leniently
from hilbertc.tools.lexer import HilbertLexer
from hilbertc.tools.lsp.pieces import joined, nodes_in, pieces_of

PATHS = sorted(ROOT.glob("examples/**/*.hb"))
SLIPS = [*'(){}[]"≔\n ', "\ndef ", "\nfn", "\nmodel ", "\n-- ", "\n  ", "\nlaw "]


def summary(file, errors, starts):
    """Return a parse as plain data, with offsets into the whole text."""

    def offset(span):
        return starts[span.source] + span.start

    nodes = list(nodes_in(file))
    return (
        [(type(x), offset(x.span), x.span.text) for x in nodes if hasattr(x, "span")],
        [x.comment for x in nodes if isinstance(x, tree.Clause | tree.Model | tree.Weight)],
        [(x.code, x.title, offset(x.labels[0].span)) for x in diagnostics_of(*errors)],
    )


@pytest.mark.parametrize("seed", range(4))
def test_pieces_parse_as_the_whole_does(seed):
    rng = random.Random(seed)
    for _ in range(25):
        text = rng.choice(PATHS).read_text(encoding="utf-8")
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(SLIPS) + text[at + rng.randrange(3) :]
        source, pieces = Source("", text), pieces_of(text)
        starts = {piece.source: start for start, piece in pieces}
        assert summary(*joined(pieces), starts) == summary(*parse_leniently(source), {source: 0})


def test_a_change_leaves_the_other_pieces_as_they_were():
    before = pieces_of("def a ≔ 1\n-- B.\ndef b ≔ 2\ndef c ≔ 3")
    after = pieces_of("def a ≔ 100\n-- B.\ndef b ≔ 2\ndef c ≔ 3")
    assert [x is y for (_, x), (_, y) in zip(before, after, strict=True)] == [False, True, True]


@pytest.mark.parametrize(
    "marked",
    [
        "[x[i] «for» i < n]",
        "sum(x² «for» x in xs) + for · do(while)",
        "«loop» loop ≔ scan «for» for < do «while» while «do» do",
        "«scan» -- a comment\n  s := 0, t := 1 «for» i < (n) «do» (s, t, loop)",
        "let q[s] += ∂ e / ∂ x in if for then while else loop",
        "{\n  x ≔ y\n  do ≔ 1\n}",
    ],
)
def test_the_lexer_knows_where_a_word_is_a_keyword(marked):
    shown = ""
    for kind, word in HilbertLexer().get_tokens(marked.replace("«", "").replace("»", "")):
        assert kind is not Error
        if word in ("loop", "scan", "for", "while", "do"):
            word = {Keyword: f"«{word}»", Name: word}[kind]
        shown += word
    assert shown == f"{marked}\n"
