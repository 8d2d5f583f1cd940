"""Programs that have a meaning but hide a mistake are refused, and sound ones like them are not."""

import contextlib
import re
import warnings

import numpy as np
import pytest
from harness import ROOT

import hilbertc
from hilbertc import pipeline
from hilbertc.check.modules import load_modules
from hilbertc.check.names import resolve
from hilbertc.cli import main
from hilbertc.expand.builtins import BUILTINS
from hilbertc.expand.doorway import expand
from hilbertc.options import Options
from hilbertc.syntax.source import make_source, read_source

HELPER = "def g(q: Tensor[S, A]) ≔ q − most(q)\n"
GAPS = "fn f(q: Tensor[S, A]) ↦ q − most(q)"
BOTH = "fn f(v: Tensor[S], a: Tensor[A]) ↦ "
TIMES = 'def times(a: Tensor[M, N], x: Tensor[N]): Tensor[M] ≔ einsum("mn,n->m", a, x)\n'
BY_INDEX = "fn f(x, i: Index) ↦ ∂ x[i] / ∂ i"
SQUARE = "fn f(p: Tensor[S, S], v: Tensor[S], w: Tensor[S, S]) ↦ "
SEARCH = "def search(a) ≔ loop x ≔ 0 for t < 50 do if (x + 0.5^t)² < a then x + 0.5^t else x\n"
HALVING = """
def halved(a, top) ≔
  let (lo, hi) ≔ loop lo ≔ 0, hi ≔ top for t < 50 do
    let mid ≔ (lo + hi) / 2 in if mid² < a then (mid, hi) else (lo, mid)
  in lo
"""
SOLVED = "open Prelude.Decisions\nfn f(p, r) ↦ let (v, a) ≔ policyIterated(p, r, 0.9) in "
WALK = "open Prelude.Random\nfn f(n, seed) ↦ loop x ≔ 0 for t < n do x + "
NOISE = "def noise(s) ≔ uniform(s) − 0.5\n"
LOSS = "fn f(w) ↦ let loss ≔ w² in "
STEP = "def step(w, rate) ≔ w − rate\nfn f(w, rate) ↦ "
TENSORS = "open Prelude.Tensors\n"
GUESSED = "fn f(p: Tensor[S, S], ε) ↦ "
COLUMN = "fn f(c: Tensor[N, 1], y: Tensor[N], x: Tensor[N, D], w: Tensor[D, 1]) ↦ "
WIDE = "fn f(q: Tensor[S, A], v: Tensor[S]) ↦ "
COUNT = "fn f(n) ↦ loop s ≔ 0 for t < n do "
IGNORING = "fn f(w) ↦ let loss(v) ≔ w² in "
WORTH = "def worth(r, β ≔ 0.9) ≔ r / (1 − β)\n"
TOTAL = "def total(m) ≔ sum(i for i < m)\ndef blank(z) ≔ zeros(z)\n"
TABLE = "model M(n, m) : Learner {\n  weight q : Tensor[n, m] from 0\n  "


def findings(text, folder=ROOT):
    errors = []
    modules = load_modules(make_source(text, "Test.hb"), "Test", [folder], errors)
    return pipeline.findings(resolve(modules, BUILTINS, errors), errors, Options())


@pytest.mark.parametrize(
    "text, code, marked, fix",
    [
        ("fn f(v) ↦ reshaped(v, 2, 3)", "H201", "reshaped(v, 2, 3)", "`shaped(v, 2, 3)`"),
        (GAPS, "H702", "q − most(q)", "for s < S"),
        (GAPS + " + q + q[0]", "H702", "q − most(q)", ""),
        (BOTH + "v + a", "H702", "v + a", "one name"),
        (BOTH + "max(2 · v, a)", "H702", "max(2 · v, a)", ""),
        (BOTH + "if v > 0 then a else 0", "H702", "if v > 0 then a else 0", ""),
        (BOTH + 'einsum("i,i->", v, a)', "H702", "a", ""),
        (BOTH + "[v[s] for s < S] · a", "H702", "[v[s] for s < S] · a", ""),
        (BOTH + "loop x ≔ v for t < 3 do x · a", "H702", "x · a", ""),
        (BOTH + "(x ↦ x + a)(v)", "H702", "x + a", ""),
        ("def g(x, y) ≔ x + y\n" + BOTH + "g(v, a)", "H702", "x + y", ""),
        (HELPER + "fn f(q) ↦ g(q)", "H702", "q − most(q)", ""),
        (HELPER + "fn f(q: Tensor[N, N]) ↦ g(q)", "H702", "q − most(q)", ""),
        ("fn f(q: Tensor[S, A], v: Tensor[S]) ↦ let q[0] ≔ v in q", "H702", "v", ""),
        ("fn f(q: Tensor[S, A]): Tensor[S] ↦ q[0]", "H702", "q[0]", ""),
        (TABLE + "def gaps ≔ q − most(q)\n}", "H702", "q − most(q)", ""),
        (TABLE + "def g(v: Tensor[n]) ≔ q + v\n}", "H702", "q + v", ""),
        ("fn f(x) ↦ x[-1]", "H703", "-1", "`rows(x) − 1`"),
        ("fn f(q) ↦ q[0, −2]", "H703", "−2", "`rows(q[0]) − 2`"),
        ("fn f(x) ↦ x[0.5]", "H703", "0.5", "floor"),
        ("fn f(x) ↦ x[1 / 2]", "H703", "1 / 2", "floor"),
        ("fn f(x) ↦ x[[0, -1]]", "H703", "-1", ""),
        ("fn f(x) ↦ let x[-1] += 1 in x", "H703", "-1", ""),
        ("fn f(x: Tensor[N]) ↦ x[N]", "H703", "N", "rows(x) − 1"),
        ("fn f(x) ↦ let n ≔ rows(x) in cumulate(x)[n + 1]", "H703", "n + 1", ""),
        ("fn f(q: Tensor[S, A]) ↦ [q[s, A] for s < S]", "H703", "A", ""),
        ("fn f(x: Tensor[N]) ↦ loop x ≔ x for t < 3 do let x[N] += 1 in x", "H703", "N", ""),
        ("fn f(x: Tensor[3]) ↦ x[3]", "H703", "3", ""),
        ("fn f(i) ↦ i + [1, 2][2]", "H703", "2", ""),
        ("fn f(x: Tensor[N]) ↦ let a ≔ 0 / 0 in x[a : a + 2]", "H703", "a", "leave it"),
        ("fn f(x: Tensor[N]) ↦ x[1 : 2 · inf]", "H703", "2 · inf", "leave it out"),
        ("def unused(x) ≔ x[-1]", "H703", "-1", ""),
        ("fn f(n) ↦ zeros(n)", "H704", "zeros(n)", "`[0 for i < n]`"),
        ("fn f(arms) ↦ ones(arms) / arms", "H704", "ones(arms)", ""),
        ("def even(k) ≔ ones(k) / k\nfn f ↦ even(3)", "H704", "ones(k)", ""),
        ("fn f ↦ zeros(5)", "H704", "zeros(5)", "`[0 for i < 5]`"),
        ("fn f ↦ ones([5, 3])", "H704", "ones([5, 3])", "`[1 for i < 5, j < 3]`"),
        ("fn f(i, m) ↦ ones([i, m])", "H704", "ones([i, m])", "`[1 for j < i, k < m]`"),
        (BOTH + "zeros(S)", "H704", "zeros(S)", "`[0 for i < S]`"),
        (BOTH + "zeros([S, A])", "H704", "zeros([S, A])", ""),
        ("fn f(x) ↦ let n ≔ rows(x) + 1 in zeros(n)", "H704", "zeros(n)", ""),
        ("fn f(n: Index) ↦ zeros(n)", "H704", "zeros(n)", ""),
        ("fn f(n) ↦ loop v ≔ zeros(n) for t < n do v + 1", "H704", "zeros(n)", ""),
        ("def n ≔ 5\nfn f ↦ zeros(2 · n)", "H704", "zeros(2 · n)", ""),
        (BOTH + "let n ≔ S in [zeros(n) for a < A]", "H704", "zeros(n)", ""),
        ("fn f(v) ↦ reshaped(v, [2, 1])", "H704", "[2, 1]", "`shaped(v, 2, 1)`"),
        ("fn f(v) ↦ reshaped(v, [−1, 2])", "H704", "[−1, 2]", "shaped("),
        ("fn f(v, n, m) ↦ reshaped(v, [n, m])", "H704", "[n, m]", "`shaped(v, n, m)`"),
        (BOTH + "reshaped(v, (A, 2))", "H704", "(A, 2)", "`shaped(v, A, 2)`"),
        (BOTH + "reshaped(v, S)", "H704", "S", "`shaped(v, S)`"),
        ("fn f(n) ↦ loop s ≔ 0 for t < n do s = s + t", "H705", "s = s + t", "next value"),
        ("fn f(x, n) ↦ scan x ≔ x for t < n do (x[t] = 1, t)", "H705", "x[t] = 1", "let x[i] ≔"),
        ("fn f(x) ↦ x + uniform(0, 1)", "H707", "uniform(0, 1)", "uniform(seed, i)"),
        ("fn f(x) ↦ x + uniform(-1, 1)", "H707", "uniform(-1, 1)", ""),
        ("fn f(x) ↦ x · uniform(0.5, 2)", "H707", "uniform(0.5, 2)", ""),
        ("fn f(n) ↦ uniform(−1, 1, n)", "H707", "uniform(−1, 1, n)", ""),
        (SQUARE + "p / sum(p)", "H708", "p / sum(p)", "for s < S"),
        (SQUARE + "cumulate(p) / sum(p)", "H708", "cumulate(p) / sum(p)", ""),
        (SQUARE + "p / most(cumulate(p))", "H708", "p / most(cumulate(p))", ""),
        (SQUARE + "p − p[:, 0]", "H708", "p − p[:, 0]", ""),
        (SQUARE + "exp(p) / exp(p)[:, S − 1]", "H708", "exp(p) / exp(p)[:, S − 1]", ""),
        (SOLVED + "actionValues(p, r, v, 0.9) − v", "H702", "actionValues(p, r, v, 0.9) − v", ""),
        (SOLVED + "r = v", "H702", "r = v", ""),
        (SQUARE + "p / sum(p[:, 1:])", "H708", "p / sum(p[:, 1:])", ""),
        (SQUARE + "p − most(exp(p[:, :2]))", "H708", "p − most(exp(p[:, :2]))", ""),
        (SQUARE + "p · sum(p)", "H708", "p · sum(p)", ""),
        (SQUARE + "sum(exp(p − most(p)))", "H708", "p − most(p)", ""),
        (SQUARE + "let (e, z) ≔ (exp(p), sum(exp(p))) in e / z", "H708", "e / z", ""),
        (SQUARE + "let n ≔ 1 / sqrt(sum(p²) + 1e-9) in sum(p · n)", "H708", "p · n", ""),
        (SQUARE + "argmax(p = most(p))", "H708", "p = most(p)", ""),
        (SQUARE + "p − sum(w · p)", "H708", "p − sum(w · p)", ""),
        (SQUARE + "let q ≔ p · v in q / sum(q)", "H708", "q / sum(q)", ""),
        (SQUARE + "p / product(p)", "H708", "p / product(p)", ""),
        (SQUARE + 'p / einsum("ij->i", p)', "H708", 'p / einsum("ij->i", p)', ""),
        (SQUARE + "let z ≔ [sum(p[i, j] for j < S) for i < S] in p / z", "H708", "p / z", ""),
        (SQUARE + "loop p ≔ p for t < 3 do p / sum(p)", "H708", "p / sum(p)", ""),
        (SQUARE + "∂ sum(sum(p / sum(p))) / ∂ p", "H708", "p / sum(p)", ""),
        ("open Prelude.Tensors\n" + SQUARE + "p − logSumExp(p)", "H708", "p − logSumExp(p)", ""),
        ("fn f(p: Tensor[3, 3, 3]) ↦ p / sum(p)", "H708", "p / sum(p)", ""),
        ("fn f(p: Tensor[N, N, N]) ↦ p / sum(sum(p))", "H708", "p / sum(sum(p))", ""),
        ("fn f(n, m) ↦ let p ≔ [i + j for i < n, j < m] in p / sum(p)", "H708", "p / sum(p)", ""),
        ("def A ≔ 1\nfn f(q: Tensor[S, A]) ↦ [q[0, a] for a < A]", "H709", "A", "rename"),
        ("def A ≔ 4\nfn f(q: Tensor[S, A + 1]) ↦ most(q)", "H709", "A + 1", "rename"),
        ("def T(v) ≔ v\nfn f(r: Tensor[T]) ↦ sum(r) / T", "H709", "T", "rename"),
        (TABLE + "def K ≔ 2\n  def g(v: Tensor[K]) ≔ sum(v) / K\n}", "H709", "K", ""),
        (LOSS + "loop w ≔ w for t < 3 do w − ∂ loss / ∂ w", "H710", "∂ loss / ∂ w", "f(w)"),
        (LOSS + "let w ≔ w / 2 in derivative(2 · loss, w)", "H710", "derivative(2 · loss, w)", ""),
        (LOSS + "let g(y) ≔ y · loss in (w ↦ ∂ g(1) / ∂ w)(3)", "H710", "∂ g(1) / ∂ w", ""),
        (LOSS + "let grad(e, w) ≔ ∂ e / ∂ w in grad(loss, w)", "H710", "∂ e / ∂ w", ""),
        ("def grad(e, w) ≔ ∂ e / ∂ w\n" + LOSS + "grad(loss, w)", "H710", "∂ e / ∂ w", ""),
        ("fn f ↦ let w ≔ 3 in let e ≔ w² in let w ≔ 2 in ∂ e / ∂ w", "H710", "∂ e / ∂ w", ""),
        ("def β ≔ 0.9\ndef v ≔ 1 / β\nfn f(β) ↦ ∂ v / ∂ β", "H710", "∂ v / ∂ β", ""),
        (TABLE + "def _e ≔ q²\n  def g ≔ let q ≔ q in ∂ _e / ∂ q\n}", "H710", "∂ _e / ∂ q", ""),
        (STEP + "step(w, rate = rate / 2)", "H711", "rate = rate / 2", "parentheses"),
        ("def g(w, rate) ≔ w\nfn f(w) ↦ g(w, rate = 0.1)", "H711", "rate = 0.1", "`rate ≔ …`"),
        (STEP + "step(rate = rate, w)", "H711", "rate = rate", ""),
        (STEP + "step(w, rate = rate ∨ w > 0)", "H711", "rate = rate ∨ w > 0", ""),
        (STEP + "let g(rate) ≔ rate in g(rate = 2)", "H711", "rate = 2", ""),
        ("fn f(x, tol) ↦ fixedPoint(cos, x, tol = tol)", "H711", "tol = tol", ""),
        ("def g(0, s) ≔ s\ndef g(k, s) ≔ g(k − 1, s = s + k)", "H711", "s = s + k", ""),
        (STEP + "let g ≔ step in g(w, rate = 0.5)", "H711", "rate = 0.5", ""),
        (STEP + "let r ≔ {step} in r.step(w, rate = rate)", "H711", "rate = rate", ""),
        ("def g(h, x) ≔ h(x = x / 2)\nfn f(x) ↦ g(x ↦ x + 1, x)", "H711", "x = x / 2", ""),
        (BOTH + "sum(v[v > 1])", "H717", "v[v > 1]", "nonzero"),
        (BOTH + "let v[v < 0 ∨ v² > 9] ≔ 0 in v", "H717", "v[v < 0 ∨ v² > 9", "`if m then"),
        (SQUARE + "p[p ≠ 0]", "H717", "p[p ≠ 0]", ""),
        ("fn f(x, y) ↦ atan2(y, x = x)", "H711", "x = x", ""),
        (SQUARE + "p · v / (p @ v)", "H708", "p · v / (p @ v)", ""),
        (SQUARE + "p / (p @ ones(v))", "H708", "p / (p @ ones(v))", ""),
        (SQUARE + "p / (p @ [1 for s < S])", "H708", "p / (p @ [1 for s < S])", ""),
        ("fn f(T) ↦ zeros(T + 1)", "H704", "zeros(T + 1)", "`[0 for i < T + 1]`"),
        ("fn f(horizon) ↦ ones(horizon)", "H704", "ones(horizon)", ""),
        ("fn f(n, m) ↦ zeros((n, m))", "H704", "zeros((n, m))", "`[0 for i < n, j < m]`"),
        ("fn f(p) ↦ let m ≔ p.nArms in ones(m)", "H704", "ones(m)", ""),
        (BOTH + "zeros(floor(S / 2))", "H704", "zeros(floor(S / 2))", ""),
        ("fn f ↦ let shape ≔ (2, 3) in zeros(shape)", "H704", "zeros(shape)", "i < 2, j < 3"),
        ("fn f(v) ↦ let shape ≔ [2, 1] in reshaped(v, shape)", "H704", "shape", "shaped(v, 2, 1)"),
        (SQUARE + "loop p ≔ p for t < 3 do p[0][1] = 5", "H705", "p[0][1] = 5", ""),
        ("fn f ↦ loop a ≔ 0, b ≔ 1 for t < 3 do (b = b + 1, a)", "H705", "b = b + 1", ""),
        ("def g(q, s) ≔ q[s] = 0.9 · q[s] + 1", "H705", "q[s] = 0.9 · q[s] + 1", "let x[i]"),
        ("fn f(x) ↦ fixedPoint(v ↦ v = 1 + x · v, 0)", "H705", "v = 1 + x · v", ""),
        ("fn f(low, high) ↦ uniform(low, high)", "H707", "uniform(low, high)", ""),
        (LOSS + "loop x ≔ w for t < 3 do x − ∂ loss / ∂ x", "H710", "∂ loss / ∂ x", "f(x)"),
        ("fn f(w) ↦ loop w ≔ w, e ≔ w² while e > 1 do (∂ e / ∂ w, w²)", "H710", "∂ e / ∂ w", ""),
        ("fn f(p) ↦ let e ≔ p.a² in let {a} ≔ p in ∂ e / ∂ a", "H710", "∂ e / ∂ a", ""),
        (BOTH + "let e ≔ sum(v²) in [∂ e / ∂ x for x in v]", "H710", "∂ e / ∂ x", ""),
        ("def grad(e, x) ≔ ∂ e / ∂ x\n" + LOSS + "grad(loss, w)", "H710", "∂ e / ∂ x", ""),
        ("def g(w, e) ≔ if e < 1 then w else g(∂ e² / ∂ w, w²)", "H710", "∂ e² / ∂ w", ""),
        (
            "fn f(a) ↦ ∂ argmin((i − a)² for i < 9) / ∂ a",
            "H712",
            "∂ argmin((i − a)² for i < 9) / ∂ a",
            "",
        ),
        (SEARCH + "fn f(a) ↦ ∂ search(a) / ∂ a", "H712", "∂ search(a) / ∂ a", "slopedAs"),
        (
            SEARCH + "fn f(p) ↦ ∂ (search(p.w) · p.k) / ∂ p",
            "H712",
            "∂ (search(p.w) · p.k) / ∂ p",
            "",
        ),
        (HALVING + "fn f(a) ↦ ∂ halved(a, 1 + a) / ∂ a", "H712", "∂ halved(a, 1 + a) / ∂ a", ""),
        ("fn f(x) ↦ let y ≔ fixedPoint(cos, x, 0) in ∂ y / ∂ x", "H712", "∂ y / ∂ x", "its start"),
        ("fn f(x: Tensor[N]) ↦ ∂ argmax(x) / ∂ x", "H712", "∂ argmax(x) / ∂ x", ""),
        ("fn f(n) ↦ floor(uniform(0, n))", "H713", "uniform(0, n)", "uniform(seed, i)"),
        ("fn f(x: Tensor[N]) ↦ x + uniform(0, N)", "H713", "uniform(0, N)", ""),
        ("fn f(x) ↦ x + uniform(0, 10)", "H713", "uniform(0, 10)", ""),
        ("fn f ↦ [uniform(1, 6) for i < 9]", "H713", "uniform(1, 6)", ""),
        (WALK + "uniform(seed)", "H714", "uniform(seed)", "subseed(seed, t)"),
        (WALK + "uniform(42)", "H714", "uniform(42)", ""),
        (WALK + "normalFrom(subseed(seed, n))", "H714", "normalFrom(subseed(seed, n))", ""),
        (WALK + "poissonFrom(x, seed)", "H714", "poissonFrom(x, seed)", ""),
        (WALK + "gammaFrom(2, seed)", "H714", "gammaFrom(2, seed)", ""),
        (WALK + "(loop y ≔ 0 for k < n do y + uniform(seed, t))", "H714", "uniform(seed, t)", ""),
        (
            NOISE + "fn f(n) ↦ loop x ≔ noise(7) for t < n do x + noise(7)",
            "H714",
            "uniform(s)",
            "",
        ),
        (
            "def g(0, x, s) ≔ x\ndef g(k, x, s) ≔ g(k − 1, x + uniform(s), s)\nfn f ↦ g(9, 0, 1)",
            "H714",
            "uniform(s)",
            "",
        ),
        (WALK + "sum(shuffled(3, seed))", "H715", "shuffled(3, seed)", ""),
        (
            BOTH + "(loop s ≔ 0 for t < 3 do let v[s] += 1 in t, v)",
            "H716",
            "v[s] += 1",
            "carry `v`",
        ),
        ("fn f(r) ↦ (if r.x then let r.x ≔ 0 in 1 else 0) + r.x", "H716", "r.x ≔ 0", ""),
        ("fn f(n, s) ↦ sum(uniform(s) for i < n)", "H715", "uniform(s)", "subseed(seed, i)"),
        (
            "fn f(n, x) ↦ let s ≔ sum(x[i] for i < n) in sum(uniform(s) for i < n)",
            "H715",
            "uniform(s)",
            "subseed(seed, i)",
        ),
        ("fn f(q: Tensor[S, A], v: Tensor[S], γ) ↦ q + γ · v", "H702", "q + γ · v", ""),
        (TENSORS + SQUARE + "p − entropy(softmax(p))", "H708", "p − entropy(softmax(p))", ""),
        (SQUARE + "let z ≔ sum(p) in let z[0] ≔ 1 in p / z", "H708", "p / z", ""),
        (SQUARE + "p − p[range(S), argmax(p)]", "H708", "p − p[range(S), argmax(p)]", ""),
        (SQUARE + "let z ≔ loop z ≔ 0 for j < S do z + p[:, j] in p / z", "H708", "p / z", ""),
        (
            SQUARE + "let (n, z) ≔ scan n ≔ 0 for r in p do (n, sum(r)) in p / z",
            "H708",
            "p / z",
            "",
        ),
        (SQUARE + "let k ≔ [x · y for x in v, y in v] in k / sum(k)", "H708", "k / sum(k)", ""),
        (SQUARE + "let q ≔ p @ w in q − most(q)", "H708", "q − most(q)", ""),
        (SQUARE + "sorted(p) − least(p)", "H708", "sorted(p) − least(p)", ""),
        (SQUARE + "p / (sum(p) + v)", "H708", "p / (sum(p) + v)", ""),
        (SQUARE + "sum(p · (v − p @ v)²)", "H708", "p · (v − p @ v)²", "with indices"),
        (SQUARE + "let d ≔ v − p @ v in sum(p · d · d)", "H708", "p · d · d", ""),
        (GUESSED + "sum(p / (sum(p) + ε))", "H708", "p / (sum(p) + ε)", ""),
        (GUESSED + "p − ε · most(p)", "H708", "p − ε · most(p)", ""),
        (STEP + "batched(step, [w], rate = [1])", "H711", "rate = [1]", "leave out `rate =`"),
        (STEP + "batched((w, rate) ↦ w, w, rate = rate)", "H711", "rate = rate", ""),
        (STEP + "let run(h, r) ≔ h(w, r) in run(step, rate = 2)", "H711", "rate = 2", ""),
        (STEP + "let fit(a, b) ≔ step(a, b) in fit(w, rate = 2)", "H711", "rate = 2", ""),
        ("def by(w) ≔ rate ↦ w · rate\nfn f(rate) ↦ by(1)(rate = 2)", "H711", "rate = 2", ""),
        ("fn f(x) ↦ exp(x = x)", "H711", "x = x", ""),
        (TOTAL + "fn f(k) ↦ zeros(k) + total(k)", "H704", "zeros(k)", "`[0 for i < k]`"),
        (TOTAL + "fn f(k) ↦ blank(k) + range(k + 1)", "H704", "zeros(z)", ""),
        (TOTAL + "fn f(p) ↦ ones(p.arms − 1) + total(p.arms)", "H704", "ones(p.arms − 1)", ""),
        (TOTAL + "def g(k) ≔ ones(k) + total(2 · k)\nfn f ↦ g(3)", "H704", "ones(k)", ""),
        (TOTAL + BOTH + "blank(S)", "H704", "zeros(z)", ""),
        ("fn f(k) ↦ 1 / k · ones(k)", "H704", "ones(k)", ""),
        ("fn f(k) ↦ ones((k, 3))", "H704", "ones((k, 3))", ""),
        (BOTH + "let d ≔ [S, A] in zeros(d)", "H704", "zeros(d)", ""),
        ("def shape ≔ [2, 1]\nfn f(v) ↦ reshaped(v, shape)", "H704", "shape", ""),
        ("fn f ↦ loop r ≔ {a ≔ 0} for t < 3 do {a ≔ r.a = r.a + 1}", "H705", "r.a = r.a + 1", ""),
        ("fn f ↦ loop d ≔ 0 for t < 3 do d = d ∨ t > 1", "H705", "d = d ∨ t > 1", ""),
        ("fn f ↦ scan s ≔ 0 for t < 3 do (if t then s = t else s, t)", "H705", "s = t", ""),
        (BOTH + "[v[i] = v[i] + 1 for i < S]", "H705", "v[i] = v[i] + 1", ""),
        ("fn f(p) ↦ uniform(p.xMin, p.xMax)", "H707", "uniform(p.xMin, p.xMax)", ""),
        ("fn f(seed, lo, hi) ↦ uniform(seed, lo, hi)", "H707", "uniform(seed, lo, hi)", ""),
        ("fn f(x, a) ↦ uniform(x − a, x + a)", "H707", "uniform(x − a, x + a)", ""),
        ("fn f(a) ↦ uniform(−a, a)", "H707", "uniform(−a, a)", ""),
        (SQUARE + "loop q ≔ p for t < 1 do q / sum(p)", "H708", "q / sum(p)", ""),
        (SQUARE + "loop q ≔ exp(p) for t < 3 do q − most(p)", "H708", "q − most(p)", ""),
        ("fn f(n, c) ↦ sum(c · ones(n))", "H704", "ones(n)", "`[1 for i < n]`"),
        ("def g(k) ≔ k = k^0.3\n" + COUNT + "g(s)", "H705", "k = k^0.3", ""),
        ("fn f(w, g) ↦ w = w − 0.1 · g", "H705", "w = w − 0.1 · g", ""),
        (STEP + "let γ ≔ rate in step(w, γ = γ)", "H711", "γ = γ", "leave out `γ =`"),
        ("fn f(q: Tensor[A], m: Mask[A]) ↦ most(q[m])", "H717", "q[m]", "nonzero"),
        ("fn f(arms ≔ 10) ↦ zeros(arms)", "H704", "zeros(arms)", ""),
        ("fn f(wmin, wmax) ↦ uniform(wmin, wmax)", "H707", "uniform(wmin, wmax)", ""),
        (IGNORING + "loop w ≔ w for t < 3 do w − ∂ loss(w) / ∂ w", "H710", "∂ loss(w) / ∂ w", ""),
        (WORTH + "fn f(r, β) ↦ ∂ worth(r) / ∂ β", "H710", "∂ worth(r) / ∂ β", ""),
        ("fn f(r, β) ↦ let g(r, β ≔ 0.9) ≔ r / β in ∂ g(r) / ∂ β", "H710", "∂ g(r) / ∂ β", ""),
        (WIDE + "q[:, 1:] − v[1:]", "H702", "q[:, 1:] − v[1:]", ""),
        (COUNT + "let next ≔ s = s + t in next", "H705", "s = s + t", ""),
        ("def grown(a) ≔ a = 2 · a + 1\n" + COUNT + "grown(s)", "H705", "a = 2 · a + 1", ""),
        ("def g(v) ≔ v = v / 2\nfn f(x) ↦ fixedPoint(g, x)", "H705", "v = v / 2", ""),
        ("fn f(k) ↦ let w ≔ ones(k) in w / k", "H704", "ones(k)", ""),
        (COLUMN + "sum(flattened((c − y)²))", "H718", "(c − y)", "`x[:, 0]`"),
        (COLUMN + "y + 0.9 · (x @ w)", "H718", "y + 0.9 · (x @ w)", ""),
        (COLUMN + "sum(sum(c · y))", "H718", "c · y", ""),
        (COLUMN + "(x[:, :1] > 0) = y", "H718", "(x[:, :1] > 0) = y", ""),
    ],
)
def test_a_slip_has_a_code_a_place_and_the_fix(text, code, marked, fix):
    (found,) = findings(text)
    assert (found.is_warning, found.code, found.labels[0].span.text) == (
        code in ("H712", "H713", "H714", "H715", "H716"),
        code,
        marked,
    )
    assert fix in found.hint


@pytest.mark.parametrize(
    "text",
    [
        "fn f(q: Tensor[S, A]) ↦ [q[s] − most(q[s]) for s < S] + q + q[0] + range(A)",
        WALK + "normalFrom(subseed(seed, t)) + (if t = 0 then uniform(seed) else 0)",
        WALK + "sum(gammaFrom(x + 1, subseed(seed, i)) for i < n)",
        WALK + "(loop y ≔ 0 for k < n do y + x · uniform(seed, k))",
        "fn f(n, s) ↦ loop s ≔ s, x ≔ 0 for t < n do (subseed(s, 1), x + uniform(s))",
        "fn f(n, s) ↦ let u ≔ uniform(s) in loop x ≔ 0 for t < n do x + u",
        "fn f(s) ↦ fixedPoint(v ↦ uniform(s) + v / 2, 0)",
        HALVING + "fn f(a) ↦ let r ≔ frozen(halved(a, 1 + a)) in ∂ (r + a / r) / ∂ a",
        "fn f(a) ↦ ∂ (loop y ≔ a while y > a / 100 do y / 2) / ∂ a",
        "fn f(a) ↦ ∂ (loop y ≔ a for t < 9 do if y > 1 then y / 2 else y) / ∂ a",
        "fn f(a) ↦ ∂ (loop y ≔ a for t < 9 do if y > a then y / 2 else y + a) / ∂ a",
        "open Prelude.Calculus\nfn f(a) ↦ ∂ rootBetween(v ↦ v² − a, 0, 1 + a) / ∂ a",
        "open Prelude.Calculus\nfn f(a) ↦ ∂ bestBetween(v ↦ a · v − v², 0, a) / ∂ a",
        SQUARE + "p · (p[:, 1:] @ v[1:])",
        SQUARE + "if [i = j for i < S, j < S] then −sum(p) else p",
        "def g(x: Tensor[N, M]) ≔ x\nfn f(x) ↦ g(x)[:, 1:] − x[0, 1:]",
        "open Prelude.Calculus\nfn f(a) ↦ ∂ minimised(x ↦ (x − a)², 0) / ∂ a",
        "open Prelude.LinearAlgebra\nfn f(p, d) ↦ (apply(transpose(p), d), sum(abs(p − d)))",
        "open Prelude.LinearAlgebra\nfn f(x: Tensor[N]) ↦ sum(sum(abs(transpose([x]) − x)))",
        "open Prelude.LinearAlgebra\nfn f(c: Tensor[N, N]) ↦\n"
        "  let s ≔ sqrt([c[i, i] for i < N]) in transpose(c / s) / s",
        "fn f(a) ↦ ∂ (loop w ≔ a for t < 3 do w · (if w > a / 2 then 2 else 1)) / ∂ a",
        "fn f(p) ↦ ∂ fixedPoint(v ↦ 1 + p.β · v, 0, p.tol) / ∂ p",
        "fn f(p) ↦ ∂ (loop x ≔ 1 while x > p.tol do p.β · x) / ∂ p",
        SOLVED + "([r[s] − v[s] for s < rows(v)], p − v, r − r[0], sum(p · v) − r)",
        "def times(m: Tensor[M, N], v: Tensor[N]) ≔ m @ v\nfn f(p, v) ↦ sum(p · times(p, v))",
        "open Prelude.Calculus\nfn f(s) ↦ rootBetween(v ↦ v − uniform(s), 0, 1)",
        SQUARE + '([p[s] / sum(p[s]) for s < S], p / einsum("ij->j", p), p / sum(sum(p)))',
        SQUARE + "(p / [sum(p[i, j] for i < S) for j < S], p / [p[i, i] for i < S], p / sum(w))",
        SQUARE + "(p − p[0], p − p[0, :], p − w[:, 0], p − v[range(S)], [r − r[0] for r in p])",
        "fn f(n: Tensor[N], k) ↦ zeros(n) + sum(uniform(0, t) for t < k) + uniform(0, range(N))",
        SQUARE + "let q ≔ p + 0.9 · most(p) in (most(q), argmax(q))",
        SQUARE + "let u ≔ sum(p · v) in (p · u, sum(p · (v / u)), sum(p · (v / sum(p))))",
        SQUARE + "let u ≔ [sum(p[i, j] · v[j] for j < S) for i < S] in p · u",
        SQUARE + "let u ≔ [most(p[i] + v) for i < S] in p + u",
        SQUARE + "loop u ≔ most(p) for t < 3 do most(p − u)",
        SQUARE + "p + 0.9 · fixedPoint(u ↦ most(p + 0.9 · u), most(p), 1e-9)",
        "def at(x, k) ≔ (k < rows(x)) · x[k]\nfn f(x: Tensor[N]) ↦ at(x, N) + at([1, 2], 2)",
        "def third(x) ≔ if rows(x) > 2 then x[2] else 0\nfn f(x: Tensor[2]) ↦ third(x)",
        "fn f(x: Tensor[N + 1]) ↦ x[N] + (loop i ≔ N + 1 while i > 0 do i − 1 − x[i − 1])",
        SEARCH + "fn f(a) ↦ ∂ (a · search(a)) / ∂ a + ∂ slopedAs(search(a), x ↦ a / x) / ∂ a",
        "fn f(x) ↦ ∂ (if x > 0 then x else 0) / ∂ x + ∂ frozen(x) / ∂ x + ∂ 1 / ∂ x",
        "fn f(x) ↦ loop y ≔ 1, d ≔ 0 for t < 3 do (y · x, ∂ ((x > 0) · y) / ∂ x)",
        "fn f(t) ↦ uniform(7, 0) + uniform(0, t) + uniform(0, 1, t)",
        "fn f(q: Tensor[S, A], other) ↦ q + other",
        "fn f(x: Tensor[T + 1], y: Tensor[T]) ↦ x[range(T) + 1] − y",
        TIMES + "fn f(a, x) ↦ x + times(a, times(a, x))",
        TIMES.replace("x: Tensor[N]", "x") + "fn f(a: Tensor[K, K], x) ↦ times(a, times(a, x))",
        "def g(h, x: Tensor[N], y: Tensor[M]) ≔ h(x)\nfn f(x, y) ↦ g(z ↦ z + y, x, y)",
        TABLE + "def g(row: Tensor[K]) ≔ q + row\n}",
        "fn f(x, i) ↦ x[i − 1] + x[-0] + x[2.0] + x[4 / 2] + x[rows(x) − 1] + x[−i]",
        "def g(0, x) ≔ x[0]\ndef g(k, x) ≔ x[k − 2] + g(k − 1, x)\nfn f(x) ↦ g(2, x)",
        "fn f(n) ↦ scan a ≔ 0, b ≔ 0 for t < n do (a == 0, a = 1, b = 0)",
        "def like(x) ≔ zeros(x)\nfn f(x, v: Tensor[N]) ↦ like(5) + ones(x) + zeros(v)",
        "fn f(v: Tensor[3]) ↦ zeros([0, 0, 0]) + ones([v, v]) + zeros(range(3))",
        "fn f(n) ↦ loop x ≔ 0 for t < n do x + ones(x)",
        "fn f(v: Tensor[N]) ↦ loop x ≔ 1 for t < 3 do let y ≔ 2 · x in v + ones(y) + ones(x + 1)",
        "fn f ↦ let (w, b) ≔ ([1, 2], 1) in let like(x) ≔ zeros(x) in zeros(b) + like(3) + ones(0)",
        "fn f(v, w: Tensor[N, M], b: Scalar) ↦ (reshaped(v, w), reshaped(v, [[1, 2], [3, 4]]))",
        "def T(v) ≔ v / 2\nfn f(r: Tensor[T]) ↦ T(r)",
        "def n ≔ 3\nfn f(x: Scalar): Tensor[n] ↦ [x for i < n]",
        "def n ≔ 3\n" + TABLE + "def g(v: Tensor[n]) ≔ sum(v) / n\n}",
        LOSS + "loop w ≔ w for t < 3 do let loss ≔ w² in w − ∂ loss / ∂ w",
        LOSS + "let w ≔ w / 2 in ∂ (loss · w) / ∂ w",
        "def g(x) ≔ x²\nfn f(a, x) ↦ let h(x) ≔ x³ in ∂ (g(a) + h(a)) / ∂ x",
        "def grad(g, x) ≔ ∂ g(x) / ∂ x\nfn f(x) ↦ grad(y ↦ x², 1)",
        "fn f(x) ↦ loop y ≔ 1, d ≔ 0 for t < 3 do (y · x, ∂ y / ∂ x)",
        STEP + "step(w, (rate = 2)) + step(w, rate == 2) + step(w, 2 = rate)",
        STEP + "let s ≔ w in step(s = 0, rate = 0 ∨ rate = 1)",
        'fn f(x: Tensor[N]) ↦ sum(x = 0) + require(x = x, 1, "NaN")',
        "def g(h, x) ≔ h(x = 0)\nfn f(x) ↦ g(x ↦ x + 1, x)",
        "fn f(x) ↦ loop s ≔ 0, t ≔ x, done ≔ 0 while ¬done do (s + t, t / 2, s = s + t)",
        SQUARE + "(p + 0.9 · (p @ most(p)), p · v · (p @ v))",
        SQUARE + "(p · (p @ v), p / (v @ p), sum(p · v / (p @ w[0])), p / (w @ ones(v)))",
        "fn f(n, x, p) ↦ zeros(n · x) + ones(p.rate) + sum(flattened(zeros((x, 1))))",
        "fn f(shape: Tensor[K]) ↦ let w ≔ [1, 2] in sum(ones(shape)) + zeros(w)",
        "def g(x, i) ≔ (x[i] = floor(x[i]), x[i] = x[i − 1] + 1, x = x + 1)",
        LOSS + "let y ≔ w in ∂ loss / ∂ y",
        "fn f(p) ↦ let {a, b} ≔ p in let e ≔ b² in (∂ e / ∂ a, ∂ b / ∂ a)",
        "fn f(w) ↦ let y ≔ loop x ≔ w for t < 3 do x² in ∂ y / ∂ w",
        SQUARE + "(p @ (v − p @ v)², sum(p · (v − p @ v)), sum(w · (v − p @ v)²))",
        SQUARE + "([sum(r · (v − r @ v)²) for r in p], sum(p · (w[0] + 0.9 · (p @ v) − v)²))",
        SQUARE + '(einsum("ij->ji", p) / sum(p), p − most(p)[argmax(w)], p · (p @ p[0]))',
        SQUARE + 'let u ≔ sum(p) in u − einsum("s,t->st", u, ones(u))',
        SQUARE + "p / (loop z ≔ 0 for row in p do z + row)",
        SQUARE + "p − (loop u ≔ zeros(v) for s < S do let u[s] ≔ least(p[s] − u) in u)",
        SQUARE + "p + most(loop q ≔ p for t < 9 do q / 2 + p + most(q))",
        GUESSED + "(most(p + ε · most(p)), ε · most(p / ε), p / (sum(r for r in p) + ε))",
        TENSORS + "fn f(q: Tensor[S, A], v: Tensor[S], τ) ↦ v − τ · entropy(softmax(q / τ))",
        "fn f(q: Tensor[S, A], v: Tensor[A], γ) ↦ q + γ · v",
        STEP + "batched(step, w, (rate = 2)) + batched(step, w, rate == 3)",
        "def n(x) ≔ sum(x)\ndef g(a, b) ≔ n(a) + n(b)\nfn f(x: Tensor[N]) ↦ g(x = 0, x = 1)",
        "def g(h, m) ≔ m · h(1)\nfn f(x) ↦ g(x ↦ x², x = 0)",
        TOTAL + "fn f(x, k, dt) ↦ zeros(k · x) + ones(dt) / (dt + 1) + total(k + ceil(1 / dt))",
        TOTAL + "def relu(x) ≔ max(x, zeros(x))\nfn f(k) ↦ relu(k − 3) + total(k)",
        "fn f ↦ scan s ≔ 0, d ≔ 0 for t < 3 do (s + 1, d = 0 ∨ s = 4, {first ≔ s = 0})",
        "fn f(seed, t, minutes, maxima) ↦ uniform(seed, t − 1, t + 1) + uniform(minutes, maxima)",
        WIDE + "(q[0] − v[1:], q[1:, 0] − v[1:], q[0, 1:] − v[2:])",
        COUNT + "let isLost ≔ s = s + t in if isLost then s else s + t",
        SQUARE + "loop q ≔ p, u ≔ v for t < 3 do (p + 0.9 · u, most(q))",
        SQUARE + "fixedPoint(q ↦ 0.9 · most(q) − p, −p)",
        SQUARE + "loop q ≔ p for t < 3 do p + 0.9 · sum(exp(q) · q) / sum(exp(q))",
        "fn f(count, total: Tensor[A]) ↦ if count > 0 then total / count else zeros(count)",
        "def fresh(w ≔ 10) ≔ zeros(w)\nfn f(x) ↦ x + fresh(x)",
        SQUARE + "let exits ≔ 1 − sum(p) in scan m ≔ p for t < 3 do (m @ p, sum(m · exits))",
        SQUARE + "let d ≔ sum(p) in loop m ≔ p for t < 3 do (m / d) @ p",
        WORTH + "fn f(r, β) ↦ ∂ (worth(r, β) + worth(β ≔ β, r ≔ 1)) / ∂ β + ∂ worth(β) / ∂ β",
        "fn f(β) ↦ let g(r, β ≔ β) ≔ r / β in ∂ g(1) / ∂ β",
        "def g(a, w ≔ 2 · a) ≔ w²\nfn f(w) ↦ ∂ g(w) / ∂ w",
        "fn f(wealth ≔ 100) ↦ loop x ≔ zeros(wealth) for t < 3 do x + wealth",
        "def share(m) ≔ sum(m)\ndef kept(a, m) ≔ m · a\n" + BOTH + "share(v = v) + kept(v, v = v)",
        COLUMN + "(c[:, 0] − y, c − x, c · y, shaped(y, N, 1) − y, [[a] for a in y] − y)",
    ],
)
def test_a_sound_program_has_none(text):
    assert findings(text) == ()


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/**/*.hb")), ids=lambda path: path.stem)
def test_no_example_has_one(path):
    assert findings(path.read_text(encoding="utf-8"), path.parent) == ()


@pytest.mark.parametrize("path", sorted(ROOT.glob("prelude/**/*.hb")), ids=lambda path: path.stem)
def test_no_prelude_module_has_one(path):
    """It is read as a user's file whose every definition is a doorway, where that compiles."""
    errors = []
    source = make_source(path.read_text(encoding="utf-8"), "Test.hb")
    program = resolve(load_modules(source, "Test", [], errors), BUILTINS, errors)
    assert not errors
    for definition in program.main.definitions.values():
        with contextlib.suppress(hilbertc.CompileError):  # it takes a function or a tuple
            expand(program, definition, {}, checked=False)
    assert pipeline.slips_of(program) == pipeline.warnings_of(program) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [("sum(c · ones(x))", 6), ("sum(c · ones(x + 1))", 6), ("sum(c · (ones(x) / x))", 3.5)],
)
def test_a_number_is_not_broadcast_where_it_would_pass_for_a_length(body, expected):
    f = hilbertc.loads(f"fn f(x, c) ↦ {body}").f
    assert f([1, 2, 4], 2) == expected
    with pytest.raises(ValueError, match=r"`x` has shape \(\)"):
        f(5, 2)


def test_a_local_function_may_be_given_what_it_differentiates():
    assert hilbertc.loads("fn f(w) ↦ let g(e) ≔ ∂ e / ∂ w in g(w²)").f(3) == 6


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_mask_as_long_as_a_table_selects_nothing_and_is_refused(target):
    f = hilbertc.loads("fn f(x: Tensor[N], y: Tensor[M]) ↦ x[y > 0]", target=target).f
    assert f([7, 8], [1, 0]).tolist() == f([7, 8, 9], [1, 0]).tolist() == [8, 7]
    with pytest.raises(ValueError, match="selects nothing.*nonzero"):
        f([7, 8, 9], [1, 0, 1])


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize(
    "text",
    [
        "fn f(x, keep) ↦ x[keep]",
        "fn f(x: Tensor[N], keep: Index[K]) ↦ x[keep]",
        "def at(v, i) ≔ v[i]\nfn f(x, keep: Index[K], y ≔ [0]) ↦ at(x + y, keep)",
        "fn f(x, keep) ↦ [x, x][1, keep]",
        "fn f(x, keep) ↦ [0, 0][keep] + x[keep]",
    ],
)
def test_flags_that_a_call_passes_for_an_index_select_nothing_and_are_refused(text, target):
    f = hilbertc.loads(text, target=target).f
    assert f([7, 8], [True, False]).tolist() == f([7, 8, 9], [True, False]).tolist() == [8, 7]
    assert f([7, 8, 9], [1, 0, 1]).tolist() == [8, 7, 8]
    with pytest.raises(ValueError, match="`keep` is a mask.*selects nothing.*flatnonzero"):
        f([7, 8, 9], [True, False, True])
    with pytest.raises(ValueError, match="`keep` is a mask"):
        f([7, 8, 9], np.array([True, False, True], object))


@pytest.mark.parametrize("table", ["x[1:]", "range(x[0] − 3)", "[i for i < rows(x) − 1]"])
def test_flags_are_refused_for_an_axis_that_no_argument_has(table):
    f = hilbertc.loads(f"fn f(x, keep: Index[K]) ↦ {table}[keep]").f
    first, second = f([6, 7, 8, 9], [0, 1])
    assert f([6, 7, 8, 9], [True, False]).tolist() == [second, first]
    with pytest.raises(ValueError, match="`keep` is a mask.*selects nothing"):
        f([6, 7, 8, 9], [True, False, True])


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_call_may_not_set_a_column_against_a_vector(target):
    text = """
fn f(prediction: Tensor[N, 1], y) ↦ sum(flattened((prediction − y)²))
fn layer(p, x: Tensor[N, D], y) ↦ sum(sum((x @ p.w + p.b − y)²))
fn pairs(x: Tensor[N, 1], y: Tensor[M]) ↦ sum(sum(abs(x − y)))
"""
    module, column = hilbertc.loads(text, target=target), [[1], [2]]
    p = {"w": [[1]], "b": [0]}
    assert module.f(column, [[1], [3]]) == module.layer(p, column, [[1], [3]]) == 1
    assert (module.f(column, 1), module.f([[1]], [3]), module.pairs(column, [1, 3])) == (1, 4, 4)
    with pytest.raises(ValueError, match=r"f: a column of shape \[2, 1\] meets a vector"):
        module.f(column, [1, 3])
    with pytest.raises(ValueError, match=r"layer: a column .*Hilbert.hb:3"):
        module.layer(p, column, [1, 3])


def test_flags_beside_another_index_are_positions():
    f = hilbertc.loads("fn f(q, s, a) ↦ q[s, a]").f
    assert f([[1, 2, 3], [4, 5, 6], [7, 8, 9]], [0, 1, 2], [True, False, True]).tolist() == [
        2,
        4,
        8,
    ]


def test_the_warning_of_a_flat_derivative_names_the_field():
    (found,) = findings("fn f(p) ↦ ∂ ((p.w > 1) · p.k) / ∂ p")
    assert found.title == "a part of this derivative is 0 throughout, since `p.w` is only compared"


def test_a_pinned_shape_hides_no_slip():
    with pytest.raises(hilbertc.CompileError, match="H702"):
        hilbertc.loads(BOTH + "v + a", shape={"v": (3,), "a": (3,)})


def test_a_size_wins_over_the_names_of_the_prelude():
    text = "open Prelude.Tensors\nfn f(x: Tensor[identity]) ↦ identity(identity)"
    assert hilbertc.loads(text).f([7, 8]).tolist() == [[1, 0], [0, 1]]


def test_a_size_clashes_with_a_definition_in_an_opened_module(tmp_path):
    (tmp_path / "Grid.hb").write_text("def N ≔ 3", encoding="utf-8")
    (found,) = findings("open Grid\nfn f(x: Tensor[N]) ↦ sum(x) / N", tmp_path)
    assert (found.code, found.labels[1].span.source.text) == ("H709", "def N ≔ 3")


def test_a_slip_comes_before_the_error_that_it_explains():
    with pytest.raises(hilbertc.CompileError, match=r"(?s)^error\[H704\].*error\[H301\]"):
        hilbertc.loads("fn f ↦ let v ≔ zeros(5) in let v[0] ≔ 1 in v")


def test_the_command_line_prints_a_warning_and_succeeds(tmp_path, capsys):
    (tmp_path / "Flat.hb").write_text(BY_INDEX, encoding="utf-8")
    assert main([str(tmp_path / "Flat.hb")]) == 0
    assert re.findall(r"warning\[(\w+)\]", capsys.readouterr().err) == ["H706"]


def test_load_issues_warnings_from_a_warm_cache_too(tmp_path, monkeypatch):
    (tmp_path / "Flat.hb").write_text(BY_INDEX, encoding="utf-8")
    (tmp_path / "Uses.hb").write_text("open Flat\nfn g(x) ↦ f(x, 0)", encoding="utf-8")
    for _ in ("cold", "warm"):
        with pytest.warns(UserWarning, match=r"(?s)H706.*Flat.hb:1:32") as caught:
            assert hilbertc.load(tmp_path / "Uses.hb").g([1, 2]) == 0
        assert [each.filename for each in caught] == [__file__]
        with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="H706"):
            hilbertc.loads(BY_INDEX)
        monkeypatch.delattr(pipeline, "compile_module", raising=False)


@pytest.mark.parametrize("job", ["Aiyagari", "Kalman", "Ppo", "Dqn", "Thompson", "Dyna"])
def test_a_sound_job_gets_no_warning(job):
    path = ROOT / "benchmarks" / "programs" / "jobs" / f"{job}.hb"
    options = Options(optimise=False)
    program = pipeline.check(read_source(path), job, path.parent, options)
    for doorway in program.doorways:
        pipeline._reviewed(program, doorway, options)
    assert not program.warnings
