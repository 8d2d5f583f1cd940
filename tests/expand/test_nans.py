"""`nan="raise"` stops where a NaN is first made and kept, and changes nothing else."""

import re
import runpy
import textwrap
from functools import cache

import numpy as np
import pytest
from fuzz.running import run_module
from harness import COMPILED, ROOT, assert_same
from numpy import inf, nan

import hilbertc
from hilbertc import pipeline
from hilbertc.cli import main
from hilbertc.options import Options
from hilbertc.syntax.source import make_source

OPENING = "open Prelude.Tensors\nopen Prelude.Calculus\nfn f(x: Tensor[N]) ↦\n"
ways = pytest.mark.parametrize("way", ["literal", "default", "numba"])


@cache
def compiled(body, way, nan="raise"):
    source = make_source(OPENING + textwrap.indent(body, "  "), "Test.hb")
    options = Options(**COMPILED[way], nan=nan)
    return run_module(pipeline.compile_module(source, "Test", None, options, tidy=False))["f"]


@ways
@pytest.mark.parametrize(
    ("body", "x", "message"),
    [
        ("2 · ln(x) + 1", [1, -2], "`ln(x)` is NaN, from -2 (Test.hb:4, at [1])"),
        ("let y ≔ x / x in\nsum(y)", [1, 0], "`x / x` is NaN, from 0 and 0 (Test.hb:4, at [1])"),
        ("[x[i] − x[0] for i < N]", [inf], "from inf and inf (Test.hb:4, where i = 0)"),
        ("sum(x)", [inf, -inf], "`sum(x)` is NaN (Test.hb:4)"),
        ("sum(x[i] for i < N)", [inf, -inf], "`sum(x[i] for i < N)` is NaN"),
        ("(x > 0) · x · 0", [-inf, inf], "`(x > 0) · x · 0` is NaN (Test.hb:4, at [1])"),
        ("let x[0] += x[1] in x", [inf, -inf], "`x[0] += x[1]` is NaN, from inf and -inf"),
        ("argmax(sqrt(x))", [1, -1], "`sqrt(x)` is NaN"),
        ("if ln(x[0]) > 0 then 1 else 2", [-1], "`ln(x[0])` is NaN"),
        ("x[sqrt(x[0])]", [-1], "`sqrt(x[0])` is NaN"),
        ("softmax(x)", [-inf, -inf], "`softmax(x)` is NaN (Test.hb:4, at [0])"),
        ("∂ sum(exp(ln(x))) / ∂ x", [1, 0], "`∂ sum(exp(ln(x))) / ∂ x` is NaN (Test.hb:4, at [1])"),
        ("{a ≔ x, b ≔ x − 2}^0.5", [1], "is NaN, from -1 and 0.5"),
        ("let on(g) ≔ g(x) > 0 in on(ln)", [1, -2], "`g(x)` is NaN, from -2"),
        ("let r ≔ {act ≔ softmax} in r.act(x)", [-inf], "`r.act(x)` is NaN"),
        ("x + 1", [nan], "`x + 1` is NaN, from nan and 1"),
        ("if x[0] > 0 then 0 / 0 else 1", [1], "`0 / 0` is NaN"),
        ("[sum(ln(x[:i])) for i < N]", [1, -1, 1], "from -1 (Test.hb:4, at [1], where i = 2)"),
        ("let y ≔ ln(x) in sum((x[i] < 5) · y[i] for i < N)", [1, -1], "`ln(x)` is NaN"),
        ("let y ≔ ln(x) in let y[0] ≔ 0 in y", [-1, -2], "from -2"),
        ("let y ≔ ln(x) in y[1]", [-1, -2], "from -2"),
        (
            "let y ≔ [ln(x[i]) for i < N] in [(x[i] > 0) · y[N − 1 − i] for i < N]",
            [1, -2],
            "from -2 (Test.hb:4, where i = 1)",
        ),
        (
            "loop s ≔ x[0] for t < 10^12 do\n  sqrt(s) − 1",
            [4],
            "`sqrt(s)` is NaN, from -1 (Test.hb:5, in iteration 3 of",
        ),
        (
            "fixedPoint(v ↦ ln(v), x[0])",
            [1],
            "`ln(v)` is NaN, from -inf (Test.hb:4, in iteration 2",
        ),
        ("let y ≔ ln(x) in [y[i + 1] for i < N − 1]", [-1, 1, -2], "from -2"),
        ("let y ≔ ln(x) in [y[i + 1] for i < N − 1]", [-1, -2, 1], "from -2"),
        ("let y ≔ ln(x) in [sum(y[k] for k < i) for i < N]", [1, -2, -1], "from -2"),
        ("let y ≔ ln(x) in sum(y[i + 1] for i < N − 1 if x[i] > 0)", [1, -2], "from -2"),
        ("rootOf(v ↦ ln(v), x[0])", [-1], "`ln(v)` is NaN, from -1"),
        ("rootBetween(v ↦ sqrt(v) − 1, x[0], 4)", [-1], "`sqrt(v)` is NaN, from -1"),
        (
            "let y ≔ ln(x) in\nlet z ≔ 2 · y in\nloop s ≔ 0 for t < N − 1 do z[t + 1]",
            [-1, 1, -2],
            "`ln(x)` is NaN, from -2 (Test.hb:4, at [2])",
        ),
        (
            "let y ≔ ln(x) +\nsqrt(−x) in [y[[2, 0][i]] for i < 2]",
            [0, -1, 1],
            "`sqrt(−x)` is NaN, from -1 (Test.hb:5, at [2])",
        ),
        ("let m ≔ ln(x) > 0 in loop s ≔ 0 for t < N do s + m[t]", [1, -1], "`ln(x)` is NaN"),
        ("let y ≔ cumulate(ln(x)) in loop s ≔ 0 for t < 1 do y[s + 1]", [-1, 1], "`ln(x)` is NaN"),
        ("let y ≔ sorted(ln(x)) in loop s ≔ 0 for t < 2 do y[t]", [1, -1], "`ln(x)` is NaN"),
        ("let y ≔ ln(x) in loop s ≔ y[0] for t < x[1] do y[t + 1]", [-1, 0], "from -1"),
        ("interpolated([0, 1, 2, 3], ln(x), 2.5)", [-1, 1, 1, -2], "from -2 (Test.hb:4, at [3])"),
        ("let a ≔ 0 / 0 in\nif x[0] > 0 then a else 0 / 0", [-1], "`0 / 0` is NaN (Test.hb:5)"),
        ("loop v ≔ x for t < 10^12 do if v > 9 then 9 else ln(v)", [1], "at [0], in iteration 2"),
        ("loop a ≔ x[0], b ≔ x[0] for t < 10^12 do (ln(b), a)", [1], "from -inf"),
        ("sum(x[nonzero(ln(x) > 0)])", [-1], "`ln(x)` is NaN"),
        ("let x[[0, 0]] += [inf, −inf] in x", [1], "`x[[0, 0]] += [inf, −inf]` is NaN"),
        ('require(ln(x[0]) > 0, 1, "too small")', [-1], "`ln(x[0])` is NaN"),
        (
            "loop s ≔ 0 for t < N do\n  if t = 1 then 0 else ln(x[t]) + s",
            [-1, 1, 1, -2, -3],
            "`ln(x[t])` is NaN, from -2 (Test.hb:5, in iteration 3 of",
        ),
        (  # it only ends the loop
            "let (n, _) ≔ loop n ≔ 0, s ≔ x[0] while s < 9 do (n + 1, ln(s)) in n",
            [2],
            "`ln(s)` is NaN, from -0.3665",
        ),
        (  # it would keep the loop going for ever
            "let s ≔ loop s ≔ x[0] while ¬(s > 9) do ln(s) in (x > 9) · s",
            [1],
            "`ln(s)` is NaN, from -inf (Test.hb:4, in iteration 2",
        ),
        (
            "loop q ≔ x for e < 10^12 do\n"
            "  loop q ≔ q for t < N do let q[t] += ln(7 − e · t) in q",
            [0, 0, 0],
            "from -1 (Test.hb:5, in iteration 2 of the loop over `t`, in iteration 4 of",
        ),
        (
            "loop v ≔ x for t < 10^12 do [sqrt(most(v[k] for k < N)) − 1 for i < N]",
            [4, 0],
            "where i = 0, in iteration 3 of",
        ),
    ],
)
def test_a_nan_that_is_kept_is_named_where_it_is_made(body, x, message, way):
    with pytest.raises(ValueError, match=re.escape(message)):
        compiled(body, way)(x)


LN2 = np.log(2)


@ways
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if x > 0 then ln(x) else 7", [7, 7, LN2]),
        ("(x > 0) · x · ln(x)", [0, 0, 2 * LN2]),
        ("let y ≔ 1 + sqrt(x) in if x[0] > 0 then y[0] else 7", 7),
        ("let y ≔ x / x in if y = y then y else 7", [1, 7, 1]),
        ("let y ≔ ln(x) in (y > 0) · y", [0, 0, LN2]),
        ("let y ≔ ln(x) in if abs(y) < inf then 2 · y else 7", [7, 7, 2 * LN2]),
        ("let y ≔ ln(x) in sum(y ≠ y)", 1),
        ("let y ≔ ln(x) in x", [-1, 0, 2]),
        ("let y ≔ ln(x) in y[2]", LN2),
        ("let y ≔ ln(x) in y[2:]", [LN2]),
        ("let y ≔ x / x in let y[1] ≔ 7 in y", [1, 7, 1]),
        ("let y ≔ ln(x) in sum(y[i] for i < N if x[i] > 0)", LN2),
        ("most(if x[i] > 0 then ln(x[i]) else −inf for i < N)", LN2),
        ("∂ sum((x > 0) · sqrt(2 · x)) / ∂ x", [0, 0, 0.5]),
        (
            "let u ≔ [ln(x[j] − x[i]) for i < N, j < N] in\n"
            "loop v ≔ zeros(x) for t < 1 + x[2] do\n"
            "  [most(if x[j] > x[i] then u[i, j] + v[j] else 0 for i < N) for j < N]",
            [0, 0, 3 * np.log(3)],
        ),
        ("rootOf(v ↦ ln(v), 5 · x[2], 0)", 1),  # Newton's first step is to below 0
        ("round(minimised(v ↦ v − ln(v), 5 · x[2]))", 1),
        ("let y ≔ ln(x) in [exp(y[i + 1]) for i < N − 1]", [0, 2]),
        ("let y ≔ sqrt(−x) in sum(y[i] for i < N − 1)", 1),
        (
            "let u ≔ [sqrt(x[i] − x[k]) for i < N, k < N] in\n"
            "loop v ≔ zeros(x) for t < x[2] do [most(u[i, k] + v[k] for k < i + 1) for i < N]",
            [0, 1, 1 + np.sqrt(2)],
        ),
        ("let y ≔ sqrt(−x) in loop s ≔ 0 for t < N − 1 do s + y[t]", 1),
        ("let y ≔ 1 + ln(x) in loop s ≔ 0 for t < N do if x[t] > 0 then y[t] else s", 1 + LN2),
        ("let y ≔ sqrt(−x) in loop s ≔ 0, n ≔ 0 while n < 3 do (y[s], n + 1)", (1, 3)),
        ("let y ≔ [ln(x[i]) for i < N] in [y[[2, 1][i]] for i < 2]", [LN2, -inf]),
        ("let y ≔ cumulate(sqrt(−x)) in loop s ≔ 0 for t < 2 do s + y[t]", 2),
        ("let y ≔ (x > 0) · ln(x) in loop s ≔ 0 for t < N do s + y[t]", LN2),
        ("let y ≔ ln(x) in let y[0] ≔ 7 in loop s ≔ 0 for t < 2 do s + y[2 · t]", 7 + LN2),
        (
            "let y ≔ [[sum(sqrt(k · x[i]) for k < 2), 1] for i < N] in\n"
            "loop s ≔ [0, 0] for t < 2 do s + y[t + 1]",
            [np.sqrt(2), 2],
        ),
        ("let y ≔ sqrt(−x) in loop s ≔ 0 for t < N do s + sum(y[:t])", 2),
        ("interpolated(x, [inf, inf, 1], −0.5)", inf),
        ("interpolated(x, sqrt(2 · x), 1)", 1),
        ("let y ≔ sqrt(x) in argmax(if x ≥ 0 then y else −inf)", np.int64(2)),
        ("let y ≔ sorted(ln(x)) in loop s ≔ 0 for t < 2 do y[t]", LN2),
        ("solveLinear([[2, 0], [0, 4]], [[1, ln(x[0])], [2, 1]])[:, 0]", [0.5, 0.5]),
        ("let d ≔ ∂ sum(sqrt(2 · x)) / ∂ x in loop s ≔ 0 for t < 1 do d[s + 2]", 0.5),
        ("∂ sum(ln(x + 0.5)) / ∂ x", [-2, 2, 0.4]),
        ("let y ≔ [sum(sqrt(−x[: i + 1])) for i < N] in loop s ≔ 0 for t < 2 do s + y[t]", 2),
        ("let y ≔ ln(x) in loop s ≔ y[0] for t < 2 do y[t + 1]", LN2),
        ("loop v ≔ [0 / 0 for i < N] for t < N do let v[t] ≔ 2 · x[t] in v", [-2, 0, 4]),
        ("loop best ≔ 0 / 0 for y in x do if best ≠ best ∨ y > best then y else best", 2),
        ("loop best ≔ 0 / 0 for t < N do if t = 0 ∨ x[t] > best then x[t] else best", 2),
        (
            "loop best ≔ −inf, at ≔ −1 for t < N do\n"
            "  let y ≔ ln(x[t]) in if y > best then (y, t) else (best, at)",
            (LN2, 2),
        ),
        ("let (_, s) ≔ loop y ≔ ln(x), s ≔ 0 for t < 2 do (2 · y, s + y[2]) in s", 3 * LN2),
        ("(loop r ≔ {a ≔ 0, b ≔ 0} for t < N do {a ≔ r.a + 1, b ≔ ln(x[t]) + r.b}).a", 3),
        ("let y ≔ ln(x) in loop s ≔ 0 for t < N do if s > 9 then y[0] else s + 1", 3),
        ("let y ≔ ln(x) in let ok ≔ y > 0 in sum(y[i] for i < N if ok[i]) / sum(ok)", LN2),
        ("[(y > 0) · (loop s ≔ sqrt(2 · y) while s > 0.5 do s / 2) for y in x]", [0, 0, 0.5]),
        ("let s ≔ loop s ≔ ln(x[0]) while s > 1 do s / 2 in if s = s then s else 7", 7),
        ("let y ≔ ln(x) in y[nonzero(y > 0)]", [LN2]),
        ("let (a, _) ≔ loop a ≔ 1, b ≔ 1 for t < 3 do (b, ln(1 − t)) in a", -inf),
        ("loop s ≔ x[0] for t < 3 do if s < 5 then ln(s) else 7", 7),
        (  # each loop reads one entry, although the `for` reads all
            "[loop v ≔ sqrt(0 − abs(positions(x) − i)) for t < 2 do v[i] + x for i < N]",
            [[-2, -1, 1], [-1, 0, 2], [1, 2, 4]],
        ),
        ("ln(x)^(x > 0)", [1, 1, LN2]),
        ("let s ≔ loop s ≔ 0 for t < 3 do s + ln(x[0]) in sum(s for i < N − 3)", 0),
        ("round(bestBetween(v ↦ −v · ln(v) + v, 0, x[2]))", (1, 1)),
    ],
)
def test_a_nan_that_is_dropped_is_no_error(body, expected, way):
    assert_same(compiled(body, way)([-1, 0, 2]), expected, 1e-14)


@pytest.mark.parametrize("way", ["default", "numba", "cuda"])
def test_the_instance_is_named(way):
    f = compiled("let y ≔ loop s ≔ x[0] for t < 3 do ln(s) in (x[1] > 0) · y", way)
    x = np.full((3, 20, 2), 1e9)
    assert_same(f(x), np.full((3, 20), np.log(np.log(np.log(1e9)))), 1e-14)
    x[2, 13], x[1, 4] = 0.5, (0.5, 0)  # the earlier one drops the same NaN
    with pytest.raises(ValueError, match=r"in iteration 1 of .*in instance \[2, 13\] of the batch"):
        f(x)


@ways
def test_a_check_that_no_nan_has_spoilt_keeps_its_message(way):
    f = compiled('let y ≔ ln(x) in require(y[1] > 0, y[1], "{} is too small", y[1])', way)
    with pytest.raises(ValueError, match=r"^0 is too small$"):
        f([-1, 1])


def test_a_derivative_that_does_not_converge_keeps_its_message():
    f = compiled("∂ fixedPoint(v ↦ 2 · v − x, x) / ∂ x", "default")
    with pytest.raises(ValueError, match="f must contract there"):
        f([1, 2])


@ways
def test_a_trace_prints_once(way, capsys):
    body = 'loop s ≔ x[0] while trace(s > −9, "at {}", s) do sqrt(s) − 1'
    compiled(body.replace("−9", "0"), way)([4])
    assert capsys.readouterr().err.splitlines() == ["at 4", "at 1", "at 0"]
    with pytest.raises(ValueError, match="in iteration 3"):
        compiled(body, way)([4])
    assert capsys.readouterr().err.splitlines() == ["at 4", "at 1", "at 0", "at -1"]


def test_sums_round_as_they_do_unchecked():
    path, rng = ROOT / "benchmarks" / "programs" / "jobs" / "Choices.hb", np.random.default_rng(0)
    states, actions = rng.integers(3, size=999), rng.integers(4, size=999)
    given = np.linspace(0.1, 0.9, 3), 2, np.zeros((3, 4)), states, actions, rng.random(999)
    checked, plain = (hilbertc.load(path, target="numba", nan=x) for x in ("raise", "propagate"))
    assert_same(checked.surprise(*given), plain.surprise(*given), 0)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_block_that_is_stopped_changes_nothing(target):
    text = """
model Mean(n) : Learner {
  weight total: Tensor[n] from 0
  def learn(i, unused, x) { total ≔ let total[i] += ln(x) in total }
}
"""
    model = hilbertc.loads(text, target=target, nan="raise").Mean(2)
    model.Learn(1, [7, 8], 2)
    with pytest.raises(ValueError, match=r"`ln\(x\)` is NaN, from -1"):
        model.Learn(0, [7, 8], -1)
    assert_same(model.Total, [0, LN2], 1e-14)


def test_a_weight_may_start_as_a_nan_that_is_written_out():
    text = """
model Best(n, first) : Learner {
  weight best: Tensor[n] from 0 / 0
  weight scale: Scalar from sqrt(first)
  def learn(i, x) { best ≔ let best[i] ≔ if best[i] > x then best[i] else x in best }
}
"""
    module = hilbertc.loads(text, nan="raise")
    model = module.Best(2, 1)
    model.Learn(1, 3)
    model.Learn(1, 2)
    assert_same(model.Best, [nan, 3], 0)
    with pytest.raises(ValueError, match=r"`sqrt\(first\)` is NaN, from -1"):
        module.Best(2, -1)


@pytest.mark.parametrize("target", ["numpy", "numba", "cuda"])
def test_a_nan_that_the_probe_misses_is_still_an_error(target, monkeypatch):
    text = """
fn f(x: Tensor[N]) ↦ (x > 0, {root ≔ sqrt(x), x})
model Mean(n) : Learner {
  weight total: Tensor[n] from 0
  weight last: Scalar from 0
  def learn(i, x, y) {
    total ≔ let total[i] += ln(x) in total
    last ≔ ln(y)
  }
}
"""
    module = hilbertc.loads(text, target=target, nan="raise")
    model = module.Mean(2)
    monkeypatch.setattr(module, "_probe_f", lambda *_: 0)
    monkeypatch.setattr(module.Mean, "_probe_Learn", lambda *_: 0)
    for call in (
        lambda: module.f([1, -1]),
        lambda: model.Learn(0, -1, 2),
        lambda: model.Learn(0, 2, -1),
    ):
        with pytest.raises(ValueError, match="a NaN is kept, but"):
            call()
    model.Learn(1, 2, 1)
    assert_same((model.Total, model.Last), ([0, LN2], 0), 1e-14)


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("use", ["2 · y", "y", "y > 0"])
def test_a_default_counts_as_one_operation(use, target):
    text = f"fn f(x: Scalar, y: Scalar ≔ 1 + sqrt(x)) ↦ if x > −2 then 1 else {use}"
    f = hilbertc.loads(text, target=target, nan="raise").f
    assert f(-1) == 1
    with pytest.raises(ValueError, match=r"`1 \+ sqrt\(x\)` is NaN .*instance \[1\]"):
        f([4, -3])


def test_only_the_option_makes_a_nan_an_error():
    text = "fn f(x) ↦ sqrt(x)"
    assert np.isnan(hilbertc.loads(text).f(-1))
    with pytest.raises(ValueError, match="is NaN"):
        hilbertc.loads(text, nan="raise").f(-1)
    with pytest.raises(ValueError, match="nan is 'propagate' or 'raise', not True"):
        hilbertc.loads(text, nan=True)


def test_the_command_line_writes_a_module_that_checks(tmp_path):
    (tmp_path / "Roots.hb").write_text("fn f(x) ↦ sqrt(x)", encoding="utf-8")
    assert main([str(tmp_path / "Roots.hb"), "--nan", "raise"]) == 0
    assert "--nan raise" in (tmp_path / "roots.py").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match=r"from -1 \(Roots.hb:1"):
        runpy.run_path(str(tmp_path / "roots.py"))["f"](-1)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_function_that_the_prelude_calls_is_placed_by_its_arguments(target):
    text = """open Prelude.Worlds
open Prelude.Calculus
fn solved(c: Scalar) ↦
  optimum(worldOf({x ≔ 3, y ≔ 4}, 2, 1, (s, a, k) ↦ (1, s, ln(c − s.x − s.y), 0)), 0.9)
def excess(price) ≔ sum(sqrt(price − i) for i < 3) − 4
fn cleared(low: Scalar) ↦ rootBetween(excess, low, 9)
"""
    module = hilbertc.loads(text, target=target, nan="raise")
    with pytest.raises(ValueError, match=r":4, where s = \{x ≔ 2, y ≔ 3\}, a = 0, k = 0\)"):
        module.solved(4.5)
    with pytest.raises(ValueError, match=r"i = 2, where price = 1.5, in .* of `rootBetween`\)"):
        module.cleared(1.5)
