"""The lines that a docstring shows of a definition say the same, and show how it nests."""

import pytest
from harness import ROOT

from hilbertc.syntax.indenting import indented
from hilbertc.syntax.parser import parse
from hilbertc.syntax.printer import show_clause
from hilbertc.syntax.source import make_source

FILES = sorted([*ROOT.glob("examples/**/*.hb"), *ROOT.glob("prelude/*.hb")])


def clauses_of(text):
    return parse(make_source(text, "Test.hb")).clauses


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_lines_parse_as_the_same_definition(path):
    for clause in clauses_of(path.read_text(encoding="utf-8")):
        lines = indented(clause, 60)
        assert [*map(show_clause, clauses_of("\n".join(lines)))] == [show_clause(clause)]
        assert all(len(line) <= 60 or '"' in line for line in lines)


def test_each_body_is_indented_under_its_head():
    text = """\
fn f(x, n) ↦
  let step ≔ v ↦
    let low ≔ v − 1 in
    low · low in
  loop total ≔ 0 for t < n do
    if t = 0 then
      step(x)
    else if t < 5 then
      total + step(x + t)
    else
      most(total, step(x + 1))
          + sum(x[i, t] for i < n)"""
    (clause,) = clauses_of(" ".join(text.split()))
    assert "\n".join(indented(clause, 36)) == text


def test_a_short_definition_stays_on_one_line():
    (clause,) = clauses_of("fn f(x) =>\n  let y := x in y")
    assert indented(clause, 36) == ["fn f(x) ↦ let y ≔ x in y"]
