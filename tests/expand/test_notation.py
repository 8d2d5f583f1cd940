"""What the programs in tests/programs/notation cannot say: models, and the code that comes out."""

import re

import pytest
from harness import QUICK_WAYS, ROOT, module_for
from seeds import subseed

from hilbertc import pipeline
from hilbertc.expand.builtins import BUILTINS
from hilbertc.options import Options
from hilbertc.syntax.source import make_source

LEARNER = """
def twice(f, x) ≔ f(f(x))

model Learner(states, actions, prior: Tensor[K], seed) : Learner {
  weight q : Tensor[states, actions] from [10 · s + a for s < states, a < actions]
  weight noise : Tensor[K] from [uniform(seed, k) for k < K]
  weight total : Scalar from loop x ≔ 0 for p in prior do x + p

  def _greedy ≔ s ↦ argmax(q[s, a] for a < actions)
  def greedy(s) ≔ _greedy(s)
  def means ≔ [sum(row) / actions for row in q]
  def walk(n) ≔ scan s ≔ 0 for t < n do (twice(x ↦ mod(x + 1, states), s), q[s, 0])
  def scaled(x: Tensor[N]) ≔ x · N · K

  def train(s: Index[T], a: Index[T], by) {
    q ≔ loop q ≔ q for t < T do let q[s[t], a[t]] += by in q
    total ≔ trace(total + T, "{} before {} steps", total, T)
  }
  def forget(s) { q ≔ let q[s] ≔ 0 in q }
}
"""


@pytest.mark.parametrize("way", ["literal", "default", "kernels"])
def test_the_notation_in_a_model(way, capsys):
    model = module_for(LEARNER, way)["Learner"](3, 2, [1, 2], 7)
    assert model.Q.tolist() == [[0, 1], [10, 11], [20, 21]]
    assert (model.Noise[0], model.Total) == (0.9153980962857293, 3)
    assert model.Means().tolist() == [0.5, 10.5, 20.5]
    assert model.Walk(4)[1].tolist() == [0, 20, 10, 0]
    assert model.Scaled([1, 2, 3]).tolist() == [6, 12, 18]
    model.Train([1, 1, 2], [0, 0, 1], 5)
    model.Forget(0)
    assert model.Q.tolist() == [[0, 0], [20, 11], [20, 26]]
    assert model.Greedy([1, 2]).tolist() == [0, 1]
    assert capsys.readouterr().err == "3 before 3 steps\n"


PASSED = """
def played(step, s, n) ≔ loop s ≔ s for t < n do step(s, t)
def moving(next) ≔ (s, t) ↦ next[s] + t
fn f(next: Tensor[S], s, n) ↦ played(moving(next), s, n)
"""
IN_PLACE = """
def played(next, s, n) ≔ loop s ≔ s for t < n do next[s] + t

fn f(next: Tensor[S], s, n) ↦ played(next, s, n)
"""


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_function_that_is_passed_gives_the_same_code_as_writing_it_in_place(target):
    passed, in_place = (
        pipeline.compile_module(
            make_source(x, "T.hb"), "T", None, Options(target=target), tidy=False
        )
        for x in (PASSED, IN_PLACE)
    )
    # The docstring quotes the source, and an index check names the line of its read.
    passed = passed.replace("moving(next)", "next").replace("T.hb:3", "T.hb:2")
    digest = re.compile("_EDITION = .*")  # of the whole text, those included
    assert digest.sub("", passed) == digest.sub("", in_place)


@pytest.mark.parametrize("way", QUICK_WAYS)
def test_draws_follow_the_published_formula(way):
    text = "fn f(x: Tensor[N], y) ↦ (subseed(x, y), [subseed(y, z, 1) for z in x])"
    seeds = [0, 1, 2**31, 2**32 + 1, 2**53 - 1, 2**53]
    whole, each = module_for(text, way)["f"](seeds, 2**53)
    assert whole.tolist() == [subseed(x, 2**53) for x in seeds]
    assert each.tolist() == [subseed(2**53, x, 1) for x in seeds]


def test_the_manual_has_every_builtin():
    manual = (ROOT / "docs" / "language.md").read_text(encoding="utf-8")
    public = [name for name in BUILTINS if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"`{name}[`(]", manual)] == []
