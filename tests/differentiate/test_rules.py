"""Derivatives agree with finite differences, in both modes, on both targets and in a batch."""

import numpy as np
import pytest
from fuzz.running import run_module
from harness import doorway

from hilbertc import pipeline
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import PRIMITIVES
from hilbertc.options import Options
from hilbertc.syntax.source import make_source

HEAD = "fn f(a: Scalar, x: Tensor[N], m: Tensor[N, N], w: Tensor[K, N], ids: Index[K]) ↦"
RNG = np.random.default_rng(0)
ARGUMENTS = (0.7, RNG.random(3) + 0.2, RNG.random((3, 3)) + np.eye(3), RNG.normal(size=(4, 3)))
IDS = [2, 0, 2, 1]
DEFINITIONS = """
def times(m, v) ≔ einsum("ij,j->i", m, v)
def go(0, s, a) ≔ s
def go(k, s, a) ≔ go(k − 1, sin(s) · a, a)
"""

CASES = {
    "entrywise": """sum(x ^ a + a ^ x + mod(x, a) + abs(w[0]) + max(x, a) − min(x, a) + log1p(x)
        + expm1(x) + tan(x) + tanh(x) / cos(a) − sqrt(x) · ln(x) + floor(x) + sign(−x))""",
    "a Jacobian": "cumulate(w · a) + solveLinear(m, x · a)",
    "contractions": """einsum("ii->", m) · einsum("kj,j,ki->", w, x, w)
        + sum(sum(solveLinear(m, m · m · a)))""",
    "extremes": """most(x · a) + least(least(m)) + most(w[k, j] · x[j] for k < K, j < N)
        + sum(least(w[k] · x for k < K)) + sum(sorted(x · a) · range(N))""",
    "products": "product(x · a) + product(m[i, i] − m[1, 1] + i · x[i] − x[1] for i < N)",
    "reads": "sum(x[ids] · a) + sum(sum(m[ids] · w)) + sum([a, x[0], x[1] · a]²) + (a < 0) · x[a]",
    "updates": """let m[1] ≔ x · a in let x[ids] += w[0, 0] · a in let m[ids] ≔ w in
        sum(sum(m²) · x²)""",
    "masks": """sum(if x > 0.5 then sqrt(x − 0.5) else a · x) + sum(sum((w > 0) · ln(w) · a))
        + (if a > 1 then ln(a − 1) · sum(x) else sum(x · x))""",
    "ragged": "sum(sum(sin(x[j] · w[k, j]) for j < ids[k] + 1)² · a for k < K)",
    "a recurrence": "sum(loop v ≔ x for row in w do tanh(times(m, v) · a + row)) + go(K, a, x[0])",
    "a while": """let (s, n) ≔ loop s ≔ a, n ≔ 0 while s < 20 do (s · (1 + x[0]) + m[0, 1], n + 1)
        in s""",
    "a scan": "let (s, r) ≔ scan s ≔ x for t < K do (sin(s · w[t]) + a, sum(s)) in sum(r²) + s[0]",
    "a table": """let (q, total) ≔ loop q ≔ m, total ≔ 0 for t < K do
          let logits ≔ x[0] · q[ids[t]] in
          let q[ids[t], 1] += a · (w[t, 0] − q[ids[t], 1]) in
          (q, total + ln(sum(exp(logits))) − logits[1])
        in total""",
    "a table in nested loops": """let (q, total) ≔ loop q ≔ m, total ≔ 0 for e < 3 do
          let before ≔ q[e, 0] in
          let (q, total) ≔ loop q ≔ q, total ≔ total for t < K while t < 2 + q[e, 1] do
            let q[ids[t], 1] += a · sin(q[e, 1] · w[t, e]) in
            let q[2] ≔ cos(q[ids[t]] · x) in (q, total + q[2, 1]²)
          in let q[e, 1] ≔ before · q[2, 2] in (q, total · before)
        in total + sum(sum(q²))""",
    "a table three loops deep": """sum(sum(loop q ≔ m for e < 2 do loop q ≔ q for i < N do
        loop q ≔ q for j < i + 1 do let q[i, j] ≔ sin(q[j, e] · x[j] + q[i, j] · a) in q))""",
    "a table tried out in a sum": """sum(sum(loop q ≔ m for e < 3 do
        let tried(k) ≔
          (loop q ≔ q for t < 2 do let q[t, e] ≔ sin(q[e, t] · w[k, t] · a) in q)[1, e] in
        let q[e, 0] += sum(tried(k) for k < K) · x[e] in q))""",
    "episodes of any length": """let (q, s) ≔ loop q ≔ m, s ≔ a for e < 3 do
          let (q, s, u) ≔ loop q ≔ q, s ≔ s, u ≔ 1 while u < 3 + 4 · e do
            let s ≔ loop s ≔ s + 3 while s > 1 do s · x[0] − 0.3 in
            let q[e, 1] += sin(q[1, e] · s) in (q, s + q[e, 1], u · 2)
          in (q, s)
        in s + q[2, 1]""",
    "two tables that start alike": """let (p, q) ≔ loop p ≔ x, q ≔ x for t < K do
          let p[ids[t]] += sin(p[0] · q[1]) in let q[1] ≔ a · cos(q[ids[t]] · p[2]) in (p, q)
        in sum(p · q)""",
    "a count from a search": """sum(loop v ≔ x
        for t < min(argmax(ids[0] + 2 = positions(x) + 2), 4) do sin(v · w[t] · a))""",
    "a carried index": """let (i, j, s) ≔ loop i ≔ 0, j ≔ −1, s ≔ a for t < K do
        (i, max(if s > 0 then j else 2, i), sin(s · ((j ≥ 0) · x[j])) − (j ≥ 0) · m[j, i]) in s""",
    "a branch in a loop": """loop s ≔ a for t < K do
        if s > 0.8 then sqrt(s − 0.8) · x[0] else s + most(w[t]) · m[0, 0]""",
    "loops in a sum": "sum((loop s ≔ x[0] for t < ids[k] do sin(s · w[k, t]) + a) for k < K)",
    "nested loops": """loop s ≔ a for t < 3 do
        let (u, n) ≔ loop u ≔ s, n ≔ 0 while u < 5 do (u · (1 + x[0]) + m[0, 0], n + 1) in
        loop u ≔ 1 / u for j < t do sin(u · x[0]) + w[t, 1]""",
    "a fixed point": """sum(fixedPoint(
        v ↦ [most(w[k, i] + 0.5 · a · v[ids[k]] for k < K) for i < N], x, 1e-13)²)""",
    "a pair's fixed point": """let (u, v) ≔ fixedPoint(
          pair ↦ let (u, v) ≔ pair in (cos(sum(v)) · 0.3 · a, x · u + 0.1), (0, x), 1e-13)
        in u + v[1]""",
    "loops in a fixed point": """sum(fixedPoint(v ↦
        let u ≔ loop u ≔ v for t < 2 do sin(u · w[t] + a) / 2 in
        fixedPoint(y ↦ x + u / 2 + cos(y · m[0, 1]) / 4, u, 1e-14), x, 1e-13)²)""",
    "a Hessian": "∂ sum(x³ · a + times(m, x)²) / ∂ x",
    "through a tape": "sum((∂ sum(loop v ≔ x for t < K do sin(v · w[t] + a)) / ∂ x)²)",
    "through a descent": "sum(loop v ≔ x for t < 3 do v − a · ∂ sum(sin(times(w, v))) / ∂ v)",
    "through an implicit one": "sum((∂ sum(fixedPoint(v ↦ x + a · sin(v) / 3, 0, 1e-13)²) / ∂ x)²)",
    "taken in a loop": """let (s, u) ≔ loop s ≔ x, u ≔ 0 for t < 3 do
        (sin(s · x[0] · a), u + sum(∂ sum(s²) / ∂ x)) in u""",
    "taken in a sum": "sum(let y ≔ x[i] in ∂ sin(y · a) / ∂ y for i < N)",
}


def differences(function, position):
    """Return the central difference of a result in each entry of one argument."""
    point, columns = np.array(ARGUMENTS[position]), []
    for step in 1e-6 * np.eye(point.size).reshape(-1, *point.shape):
        ahead, behind = (
            function(*ARGUMENTS[:position], x, *ARGUMENTS[position + 1 :], IDS)
            for x in (point + step, point - step)
        )
        columns.append((ahead - behind) / 2e-6)
    return np.stack(columns, -1).reshape(columns[0].shape + point.shape)


@pytest.mark.parametrize("expression", CASES.values(), ids=CASES)
def test_derivatives_match_finite_differences(expression):
    """By one scalar a derivative is taken forwards, and by tensors backwards."""
    value = doorway(f"{DEFINITIONS}{HEAD} {expression}", "f", "loop")
    expected = [differences(value, position) for position in range(4)]
    start = f"{DEFINITIONS}{HEAD} let e ≔ ({expression}) in "
    forwards = doorway(start + "∂ e / ∂ a", "f", "interpreter")
    np.testing.assert_allclose(forwards(*ARGUMENTS, IDS), expected[0], 1e-5, 1e-6, strict=True)

    text = start + "(e, ∂ e / ∂ a, ∂ e / ∂ x, ∂ e / ∂ m, ∂ e / ∂ w)"
    source = make_source(text, "Test.hb")
    kernels = pipeline.compile_module(source, "Test", None, Options(target="numba"), tidy=False)
    a, x, *others = ARGUMENTS
    for function in (doorway(text, "f", "loop"), run_module(kernels)["f"]):
        _, *found = function([0.4, a], [x / 2, x], *others, IDS)
        for batch, wanted in zip(found, expected, strict=True):
            np.testing.assert_allclose(batch[1], wanted, 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize("op", Op)
def test_every_primitive_has_a_rule(op):
    assert PRIMITIVES[op].derivative
