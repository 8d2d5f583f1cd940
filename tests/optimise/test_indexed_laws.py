"""The laws of the indexed form. Each program says what may survive, and must keep its meaning."""

import numpy as np
import pytest
from harness import assert_same, module_for
from laws import assert_keeps, planned_alike, versions

from hilbertc.ir.interpret import interpret

X, XY = "x: Tensor[N]", "x: Tensor[N], y: Tensor[M]"
Q = "q: Tensor[N, M]"

ENTRIES = [
    (f"({X}, k: Scalar) ↦ [exp(x[i]) + 1 for i < N][k]", "0 build"),
    (f"({X}, k: Scalar) ↦ [x[N − 1 − i] · 2 + mod(5, i + 1) for i < N][k]", "0 build"),
    (f"({X}, k: Scalar) ↦ [sum(x[j] for j < i + 1) for i < N][k]", "0 build, 1 reduce"),
    (f"({X}, k: Scalar) ↦ [x[floor(i / (i + 1))] + i for i < N][k − 2]", "0 build"),
    (f"({Q}, k: Scalar) ↦ [q[i, j] · i + j for i < N, j < M][k]", "1 build"),
    (
        f'({Q}, k: Scalar) ↦ einsum("ij,j->i", [q[i, j] · i + j for i < N, j < M], range(M) = k)',
        "1 build",
    ),
    (f"({X}, ids: Index[K]) ↦ [exp(x[i]) + i for i < N][ids]", "1 build, 1 exp@1"),
    (
        f"({XY}) ↦ let e ≔ [most(x[i] · y[j] for j < M) for i < N] in sum(e[k + 1] for k < M)",
        "0 build",
    ),
    (
        f"({X}) ↦ let u ≔ [uniform(3, t, c) for t < N, c < 2] in"
        " loop z ≔ 0 for t < N do z · u[t, 0] + u[t, 1]",
        "0 build, 0 check",
    ),
    # The inner sum's index must not capture the position.
    (
        f"({Q}) ↦ let e ≔ [most(q[i, j] · j for j < M) for i < N] in [e[b] + a for a < 2, b < N]",
        "1 reduce",
    ),
    # Dear, and read again and again.
    (
        f"({X}, to: Index[K]) ↦ let e ≔ [exp(x[i]) + i for i < N] in sum(e[to[k]] for k < K)",
        "1 build",
    ),
    (
        f"({X}) ↦ let e ≔ [exp(x[i]) + i for i < N] in"
        " loop z ≔ 0 for a < 3 do loop z ≔ z for t < N do z / 2 + e[t]",
        "1 build",
    ),
    (f"({X}) ↦ let e ≔ [exp(x[i]) + i for i < N] in (e, e[0])", "1 exp"),
    (f"({X}, k: Scalar) ↦ [loop z ≔ i for t < 2 do z · x[i] for i < N][k]", "1 build, 1 loop"),
    (f"({X}, k: Scalar) ↦ [let x[i] += 1 in x[k] for i < N]", "0 scatter"),
    (
        f"({Q}, s: Index[K]) ↦ [loop q ≔ q for t < 2 do let q[t] += most(q)[s[k]] in q for k < K]",
        "1 most@2, 2 gather",
    ),
]

RESTATED = [
    (f"({Q}) ↦ sum(q[0, j] · q[1, j] for j < M)", "1 reduce"),
    (f"({X}, y: Tensor[N]) ↦ sum(x[i] · y[i] for i < N)", "0 reduce, 1 einsum"),
    (f"({XY}) ↦ [y for i < N]", "0 build"),
    (f"({XY}) ↦ [x[i] for i < N, j < M]", "0 build, 0 gather"),
    (f"({Q}) ↦ [q[i, j] for j < M, i < N]", "0 build, 0 gather"),
    (f"({Q}, y: Tensor[M]) ↦ [q[i] + y for i < N]", "0 build"),
    (f"({Q}, x: Tensor[N]) ↦ [q[i] · x[i] for i < N]", "0 build"),
    (f"({X}) ↦ [2 · i for i < N]", "0 build"),
    ("(q: Tensor[N, N]) ↦ [q[i, i] for i < N]", "1 build"),
    (f"({X}) ↦ [exp(x[i]) + x[i] · i for i < N]", "1 build"),
    (f"({X}, k: Scalar) ↦ [if i = k then 5 else x[i] for i < N]", "0 build, 1 scatter"),
    (
        f"({Q}, s: Scalar, a: Scalar) ↦"
        " [q[i, j] + (i = s ∧ j = a) · (3 − q[i, j]) for i < N, j < M]",
        "0 build, 1 scatter",
    ),
    (
        f"({X}) ↦"
        " (most(x[i] for i < N), least(z for z in x), sum(x[i] for i < N), argmax(z for z in x))",
        "0 reduce",
    ),
    (f"({X}, u: Scalar) ↦ sum(cumulate(x)[k] ≤ u for k < N)", "0 reduce, 1 search"),
    (
        "(x: Scalar, n) ↦"
        " (sum(x for i < n), most(x for i < n), least(x for i < n), argmax(x for i < 2))",
        "0 reduce",
    ),
]

ONE_HOTS = [
    (f"({X}, i: Scalar) ↦ sum((k = i) · x[k] for k < N)", "0 reduce"),
    (f"({X}, i: Scalar) ↦ sum(if i = k ∧ x[k] > 1 then x[k] / k else 0 for k < N)", "0 reduce"),
    (f"({Q}, i: Scalar) ↦ sum((positions(q) = i)[k] · q[k] for k < N)", "0 reduce"),
    (f"({Q}) ↦ [sum((k = j) · q[k, j] for k < N) for j < M]", "0 reduce"),
    (
        f"({XY}, to: Index[N]) ↦ [sum((to[i] = k) · x[i] for i < N) for k < M]",
        "0 reduce, 1 scatter@0",
    ),
    (
        f"({Q}, to: Index[N], w: Tensor[N]) ↦"
        " [sum((to[i] = k) · q[i] − (to[i] + 1 = k) · (w[i] · q[i]) for i < N) for k < M]",
        "0 reduce, 2 scatter",
    ),
    (
        f"({XY}, to: Index[N], up: Index[N], w: Tensor[N]) ↦"
        " [sum(x[i] · (w[i] · (to[i] = k) + (1 − w[i]) · (up[i] = k)) for i < N) for k < M]",
        "0 reduce@1, 4 scatter",
    ),
    (
        f"({XY}, to: Index[N], up: Index[N]) ↦ [sum(if to[i] = k then x[i] else if up[i] = k"
        " then 2 − x[i] else if k = to[i] + 1 then 1 else 0 for i < N) for k < M]",
        "0 reduce, 3 scatter",
    ),
    (
        f"({Q}, to: Index[N, M], p: Tensor[N, N]) ↦ [sum(p[z, y] · ((to[z, i] = k) −"
        " q[z, i] · (to[z, i] + 1 = k)) / (1 + q[z, i]) for z < N, i < M) for y < N, k < M]",
        "4 scatter",
    ),
    (
        f"({XY}, to: Index[N]) ↦"
        " [sum(if to[i] = k then x[i] else if to[i] + 1 = k then 2 else 1 for i < N) for k < M]",
        "1 reduce, 0 scatter",
    ),
    (f"({XY}) ↦ [1 + 2 · sum(x[i] = k for i < N) for k < M]", "0 reduce, 1 scatter@0"),
    (
        f"({Q}, to: Index[N, M], p: Tensor[M, M]) ↦"
        " [sum((to[i, j] = k) · (q[i, j] · p[j, l]) for i < N, j < M) for k < N, l < M]",
        "0 reduce, 1 scatter",
    ),
    (f"({XY}) ↦ [sum((x[i] = k) · (i + k) for i < N) for k < M]", "0 reduce, 1 scatter"),
    (f"({XY}) ↦ [sum((i − y[k])² for i < N if x[i] = k ∧ y[k] > 1) for k < M]", "0 reduce"),
    (f"({Q}, to: Index[N]) ↦ [sum(q[i, k] / k for i < N if to[i] = k) for k < M]", "0 reduce"),
    (f"({XY}) ↦ [sum((x[i] = k) · (i + sum(y[j] for j < k)) for i < N) for k < M]", "0 scatter"),
    (f"({X}, n) ↦ [sum(i for i < N if x[i] = k) for k < n]", "0 reduce, 1 scatter@0"),
    (f"({X}, n) ↦ most(sum(i for i < N if x[i] = k) for k < n)", "1 scatter@0"),
    (
        f"({XY}, n) ↦ [sum(y[j] for t < N − 1 if x[t] = i ∧ x[t + 1] = j) for i < n, j < M]",
        "0 reduce, 1 scatter@0",
    ),
    (f"({X}, a: Index[N], n) ↦ [sum(x = i ∧ a = j) for i < n, j < n]", "0 count, 1 scatter@0"),
    (
        f"({XY}, a: Index[N]) ↦ [most(sum(x[t] = i ∧ a[t] = j for t < N) for j < M) for i < M]",
        "0 scatter@0",
    ),
    (f"({XY}, a: Index[N]) ↦ [sum(y[a[e]] for e < N if x[e] = i) for i < M]", "1 reduce@0"),
    (
        f"({XY}, a: Index[N]) ↦"
        " [sum(y[a[e] + k] for e < N, k < 2 if x[e] = i ∧ k = j ∧ e > 0) for i < M, j < 2]",
        "0 reduce@2",
    ),
    (f"({X}, n) ↦ [sum(x = k) for k < n]", "0 count, 1 scatter@0"),
    (f"({X}, w: Tensor[N], n) ↦ [sum((x = k ∧ w > 1) · w) for k < n]", "0 einsum, 1 scatter@0"),
    (f"({X}, w: Tensor[N], n) ↦ [sum((x = k) · (w − k)) for k < n]", "0 scatter"),
    (f"({Q}, z: Index[N], n) ↦ [(z = k) @ q for k < n]", "0 einsum, 1 scatter@0"),
    (
        f"({X}, g: Index[N], n) ↦ loop x ≔ x for t < 2 do"
        " x − [sum((g[i] = k) · x[i] · i for i < N) / sum(g = k) for k < n][g]",
        "0 reduce@2, 0 count",
    ),
]

BOUNDS = [
    ("(x: Tensor[N + 1]) ↦ sum(x[k + 1] · x[k] for k < rows(x) − 1)", "0 guard"),
    (f"({X}) ↦ [x[k + 1] − x[k] for k < N − 1]", "0 guard"),
    (f"({X}) ↦ [sum(x[i − j] · x[j] for j < i + 1) for i < N]", "0 guard"),
    (f"({X}) ↦ let z ≔ cumulate(range(2 · N)) in [z[2 · t + 1] / z[2 · t] for t < N]", "0 guard"),
    (f"({X}) ↦ [x[k + 1] + k for k < N]", "1 guard"),
    (f"({X}) ↦ [(k > 0) · x[k − 1] + (k < N − 1) · x[k + 1] for k < N]", "0 check, 0 select"),
    (f"({X}) ↦ [if k = 0 then 7 else x[k − 1] for k < N]", "0 check"),
    (f"({X}) ↦ [if k < N then x[k] else x[k − N] for k < 2 · N]", "0 check"),
    (f"({X}) ↦ [if k > 0 then x[k − 2] else 7 for k < min(N, 2)]", "1 check"),
    (f"({X}) ↦ [(k ≠ 1) · x[k − 1] for k < N]", "1 check"),
    (f"({X}, j: Scalar) ↦ [x[j] · k for k < N]", "1 check@0, 0 every"),
    (f"({X}) ↦ let y ≔ [0.1 + 0.8 · (x[k] > 0) for k < N] in sum(y ≠ y)", "0 ne, 0 count"),
    (f"({X}) ↦ let y ≔ [1 / k − 2 / k for k < N] in sum(y ≠ y)", "1 ne"),
    (f"({X}) ↦ [x[floor(N · uniform(1, t))] for t < 9]", "0 eq, 0 inside, 1 lt"),
    ("(x: Tensor[7]) ↦ [x[1 + floor(6 · uniform(1, t))] for t < 30]", "0 guard"),
    ("(x: Tensor[6]) ↦ [x[1 + floor(6 · uniform(1, t))] for t < 2]", "1 guard, 1 check"),
    (f"({X}) ↦ [uniform(floor(5 · uniform(t)), 2 · t + 1) for t < N]", "0 check, 0 every"),
]

CHECKS = [
    (f"({X}, seed) ↦ [uniform(seed, i, j) for i < N, j < 2]", "0 every, 1 check"),
    (
        "(n, seed) ↦"
        " loop z ≔ 0 for t < n do uniform(seed, t) + (if z < 1 then uniform(seed, t, 1) else 0)",
        "0 check@1",
    ),
    (f'({XY}) ↦ [require(y[j] < 3, i, "{{}}", y[j]) for i < N, j < M]', "1 every, 1 check@1"),
    (
        f'({X}, a) ↦ [require(x[i] < 3, 1, "first") + require(a < 3, i, "second") for i < N]',
        "1 every",
    ),
    (
        '(n, a) ↦ loop z ≔ n while z < 2 do require(a < 2, z + 1, "big") + (z < 0) · inf',
        "1 check@1",
    ),
    ('(n, a) ↦ loop z ≔ 0 for t < n while require(a < 2, z < 2, "big") do z + 1', "0 check@1"),
    (f'({X}, a) ↦ [require(i < N, i, "never") · a for i < N]', "0 every, 0 check"),
]


@pytest.mark.parametrize(("source", "claims"), ENTRIES + RESTATED + ONE_HOTS + BOUNDS + CHECKS)
def test_law(source, claims):
    assert_keeps(planned_alike(f"fn f{source}"), claims)


def test_numpy_gets_a_short_body_as_array_operations():
    text = """fn f(d: Tensor[N, N]) ↦
  loop d ≔ d for k < N do [min(d[i, j], d[i, k] + d[k, j]) for i < N, j < N]"""
    assert_keeps(planned_alike(text, "numpy"), "0 build")
    assert_keeps(planned_alike(text, "numba"), "2 build")


def test_a_guarded_update_is_not_captured_by_an_inner_index():
    planned_alike(f"""
def twice(x) ≔ let x[0] += 1 in let x[1] += sum(x[k] · k for k < rows(x)) in x
fn f({X}) ↦ let y ≔ twice(x) in [if x[i] > 1 then y else x for i < N]""")


def test_a_rollout_stores_no_draws():
    planned = planned_alike("""
open Prelude.Trajectories
fn f(p, r, pol, seed, tr: Tensor[T + 1, 4]) ↦
  rollout(p, r, pol, [uniform(seed, t, c) for t < T, c < 2], tr)""")
    assert_keeps(planned, "0 build, 2 top@1, 2 check@1")


def test_an_infinite_mass_leaves_the_derivative_by_another_share():
    _, planned = versions("""
fn f(x: Tensor[N], w: Tensor[N], to: Index[N], y: Tensor[M]) ↦
  let z ≔ y @ [sum(x[i] · (w[i] · (to[i] = k) + (1 − w[i]) · (to[i] + 1 = k)) for i < N) for k < M]
  in ∂ z / ∂ w""")
    given = [2, np.inf], [0.5, 0.5], [0, 2], [1, 4, 2, 3]
    assert np.ravel(interpret(planned, *map(np.array, given)))[0] == 2 * (1 - 4)


@pytest.mark.parametrize("way", ["default", "kernels", "card"])
def test_the_moments_of_groups_are_those_that_numpy_counts(way):
    text = """fn f(y: Tensor[N], g: Index[N], groups) ↦
      let mean ≔ [sum((g = k) · y) / sum(g = k) for k < groups] in
      (mean[g], [sum((y[n] − mean[k])² for n < N if g[n] = k) for k < groups])"""
    rng = np.random.default_rng(0)
    y, g = rng.normal(size=(2, 50)), rng.integers(1, 5, 50)
    y[1, 0] = np.nan  # which spoils only its own group
    means = np.array([[row[g == k].mean() for k in g] for row in y])
    squares = np.array([np.bincount(g, row, 6) for row in (y - means) ** 2])
    assert_same(module_for(text, way)["f"](y, g, 6), (means, squares), rtol=1e-12)


@pytest.mark.parametrize("way", ["default", "kernels"])
def test_a_batch_may_differ_in_how_many_groups_it_adds_up(way):
    text = "fn f(y: Tensor[N], g: Index[N], groups) ↦ sum(sum((g = k) · y)² for k < groups)"
    assert_same(module_for(text, way)["f"]([1, 2, 4, 8], [0, 2, 0, 1], [0, 1, 3]), [0, 25, 93])
