"""Records, names and defaults are gone by the end of expansion."""

import pytest
from harness import lowered

from hilbertc.syntax.parser import parse
from hilbertc.syntax.printer import show_clause
from hilbertc.syntax.source import make_source

# Each program, and its version by hand.
PAIRS = {
    "names and defaults": (
        "def u(c, γ ≔ 2, floor ≔ c / 10) ≔ max(c, floor)^(1 − γ)\n"
        "fn f(x: Tensor[N], g: Scalar) ↦ u(x) + u(γ ≔ g, c ≔ x)",
        "fn f(x: Tensor[N], g: Scalar) ↦ max(x, x / 10)^(1 − 2) + max(x, x / 10)^(1 − g)",
    ),
    "updates in a loop": (
        "fn f(q: Tensor[S, A], n: Scalar) ↦\n"
        "  loop e ≔ {s ≔ 0, q} for t < n do\n"
        "    let e.q[e.s, argmax(e.q[e.s])] += 1 in let e.s ≔ mod(e.s + t, S) in e",
        "fn f(q: Tensor[S, A], n: Scalar) ↦\n"
        "  loop s ≔ 0, q ≔ q for t < n do\n"
        "    let q[s, argmax(q[s])] += 1 in (mod(s + t, S), q)",
    ),
    "descent with momentum": (
        "fn f(w: Tensor[N], b: Scalar, n: Scalar) ↦\n"
        "  loop p ≔ {w, b}, m ≔ 0 for t < n do\n"
        "    let m ≔ 0.9 · m + ∂ sum(tanh(p.w + p.b)) / ∂ p in (p − 0.1 · m, m)",
        "fn f(w: Tensor[N], b: Scalar, n: Scalar) ↦\n"
        "  loop p ≔ (w, b), mw ≔ 0, mb ≔ 0 for t < n do\n"
        "    let (w, b) ≔ p in let (gw, gb) ≔ ∂ sum(tanh(w + b)) / ∂ p in\n"
        "    let (mw, mb) ≔ (0.9 · mw + gw, 0.9 · mb + gb) in\n"
        "    ((w − 0.1 · mw, b − 0.1 · mb), mw, mb)",
    ),
    "a table of records": (
        "fn f(x: Tensor[N], c: Scalar) ↦\n"
        "  [if c then {a ≔ x[i], b ≔ i} else {b ≔ 0, a ≔ 1} for i < N]",
        "fn f(x: Tensor[N], c: Scalar) ↦ [if c then (x[i], i) else (1, 0) for i < N]",
    ),
}


@pytest.mark.parametrize("optimise", [False, True])
@pytest.mark.parametrize("name", PAIRS)
def test_a_program_has_the_nodes_of_its_version_by_hand(name, optimise):
    ours, by_hand = (lowered(text, "f", optimise) for text in PAIRS[name])
    assert ours.results == by_hand.results  # nodes are interned, so these are the same objects
    assert [each.op for each in ours.effects] == [each.op for each in by_hand.effects]


def test_the_printer_gives_back_the_text():
    text = (
        "def f({w, b}, (x, y), p: {a: Scalar, b: (Mask[N], Index)} ≔ {a ≔ 1, b}): {a: Scalar} ≔ "
        "let r.q[x] += 1 in let r.a.b ≔ 2 in let {x} ≔ g(1, k ≔ r.x.y) in "
        "let h(u, v ≔ u + 1) ≔ v in r.f(k ≔ 1) + ∂ x / ∂ p.a + ({a} ↦ (a + 1).b)(1)"
    )
    (clause,) = parse(make_source(text, "Test.hb")).clauses
    assert show_clause(clause) == text
