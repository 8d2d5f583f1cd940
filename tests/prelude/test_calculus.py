"""Prelude.Calculus against closed forms, SciPy, and Adam as its paper gives it."""

import numpy as np
import pytest
from harness import assert_same, doorway, module_for
from numpy.testing import assert_allclose
from scipy import optimize, special

import hilbertc

OPEN = "open Prelude.Calculus\nopen Prelude.Tensors\n"
rng = np.random.default_rng(0)


def the(text, way="loop"):
    if way == "kernels":
        return module_for(OPEN + text, way)["f"]
    return doorway(OPEN + text, "f", way)


@pytest.mark.parametrize("way", ["loop", "kernels"])
def test_a_cube_root_has_derivatives_of_every_order_in_a_batch(way):
    text = """fn f(a) ↦ let root ≔ rootOf(x ↦ x³ − a, 1, 1e-12) in
        let slope ≔ ∂ root / ∂ a in (root, slope, ∂ slope / ∂ a)"""
    a = np.array([0.001, 1, 27, 1e30])
    expected = np.cbrt(a), np.cbrt(a) / (3 * a), -2 * np.cbrt(a) / (9 * a**2)
    np.testing.assert_allclose(the(text, way)(a), expected, 1e-11)
    assert_same(the(text, way)(8), (2, 1 / 12, -1 / 144), 1e-12)


def test_a_system_is_solved_and_differentiated():
    text = """fn f(m: Tensor[N, N], b: Tensor[N]) ↦
        let root ≔ rootOf(x ↦ einsum("ij,j->i", m, x) + x³ − b, zeros(b), 1e-12) in
        (root, ∂ root / ∂ b, ∂ sum(root) / ∂ m)"""
    m, b = rng.random((4, 4)) + 3 * np.eye(4), rng.normal(size=4) * 10
    root = optimize.fsolve(lambda x: m @ x + x**3 - b, np.zeros(4), xtol=1e-13)
    inverse = np.linalg.inv(m + np.diag(3 * root**2))
    assert_same(the(text)(m, b), (root, inverse, -np.outer(inverse.sum(0), root)), 1e-9)


@pytest.mark.parametrize(
    ("function", "start", "root"),
    [
        ("tanh(x − 1)", 4, 1),  # whole steps diverge
        ("ln(x)", 1e-20, 1),  # the first step is tiny
        ("ln(x)", 100, 1),  # the first step leaves the domain
        ("1e20 · (x² − 2)", 1, 2**0.5),  # the residual cannot come within tol
        ("1e-20 · (x² − 2)", 1, 2**0.5),  # it always is
        ("x²", 0, 0),
        ("1e-12 · ln(x)", 1e-20, 1),  # the first step and the residual are both tiny
        ("x² − 0.2 · x + 0.01", 0.1, 0.1),  # the residual is rounding, and the slope is 0
        ("x^0.3", 1, 0),  # whole steps leave the domain, right up to the root
    ],
)
def test_awkward_roots(function, start, root):
    assert_same(the(f"fn f(x) ↦ rootOf(x ↦ {function}, x, 1e-10)")(start), root, 1e-10)


@pytest.mark.parametrize(
    ("function", "start", "best"),
    [
        ("100 · (x[1] − x[0]²)² + (1 − x[0])²", [-1.2, 1], [1, 1]),
        ("cos(x)", 0.01, None),  # it starts where f is concave
        ("x² − 2 · x + 1", 50, 1),  # heights are rounded near the minimum
        ("1e9 + (x − 1)^4", 3, 1),
        ("x − ln(x)", 30, 1),
        ("x^4", 0, 0),
        ("1e-12 · (x · ln(x) − x)", 1e-20, 1),
        ("1e-40 · (x^4 / 4 − x)", 0, 1),
        ("sum(sum((x − [[1, 2, 3], [4, 5, 6]])²))", [[0] * 3] * 2, [[1, 2, 3], [4, 5, 6]]),
    ],
)
def test_awkward_minima(function, start, best):
    found = the(f"fn f ↦ minimised(x ↦ {function}, {start}, 1e-9)")()
    assert_same(*((np.cos(found), -1) if best is None else (found, best)), 1e-8)


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-8, 1e-12])
def test_a_repeated_root_and_a_flat_minimum_are_within_tol(tol):
    text = """fn f(m, x, tol) ↦ [rootOf(x ↦ (x − 1)^m · (2 + sin(x)), x, tol),
        minimised(x ↦ 1 + (x − 1)^(2 · m), x, tol),
        rootOf(v ↦ [(v[0] − 1)^m, (v[1] − 1)²], [x, 1], tol)[0]]"""
    found = the(text)([[2], [3], [5]], [1.001, 1.5, 4], tol)
    assert abs(found - 1).max() <= tol


@pytest.mark.parametrize(
    "height",
    ["(v[0] − 2)^4", "5 + (v[0] − 2)^4", "1e-14 · (v[0] − 2)²"],
)
def test_a_faint_valley_is_followed_to_its_end(height):
    found = the(f"fn f ↦ minimised(v ↦ {height} + (v[0] − 2 · v[1])², [0, 3])")()
    assert abs(found - [2, 1]).max() <= 1e-8


@pytest.mark.slow_to_build
def test_a_ridge_logistic_fit_moves_with_its_penalty():
    text = """fn f(x: Tensor[N, P], y: Tensor[N], penalty: Scalar) ↦
        let loss(w) ≔ sum(log1p(exp(−y[n] · sum(x[n] · w))) for n < N) + penalty · sum(w²) / 2 in
        let w ≔ minimised(loss, [0 for p < P], 1e-10) in (w, ∂ w / ∂ penalty)"""
    x, y = rng.normal(size=(30, 3)), rng.choice([-1, 1], 30)
    w = optimize.fsolve(lambda w: 2 * w - (y * special.expit(-y * (x @ w))) @ x, np.zeros(3))
    chance = special.expit(x @ w)
    hessian = (x.T * chance * (1 - chance)) @ x + 2 * np.eye(3)
    assert_same(the(text, "kernels")(x, y, 2), (w, -np.linalg.solve(hessian, w)), 1e-8)


def test_a_search_may_hold_another():
    text = """fn f(a) ↦ let root ≔ rootOf(x ↦ rootOf(y ↦ y³ − x, 1, 1e-13) − a, 1, 1e-11) in
        let best ≔ minimised(x ↦ (fixedPoint(v ↦ x + v / 2, 0, 1e-14) − a)², 0, 1e-9) in
        (root, ∂ root / ∂ a, best, ∂ best / ∂ a)"""
    assert_same(the(text)(2), (8, 12, 1, 0.5), 1e-7)


def test_a_minimum_need_not_be_isolated():
    text = """fn f(counts: Tensor[N]) ↦
        softmax(minimised(x ↦ sum(counts · (logSumExp(x) − x)), zeros(counts), 1e-9))"""
    assert_same(the(text)([1, 3, 6]), [0.1, 0.3, 0.6], 1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("rootOf(x ↦ x² + 1, a, 1e-9)", "no root within tol: it stopped where f is 1 from 0"),
        ("rootOf(x ↦ 1e-12 · (x² + 1), a)", "no root"),
        ("rootOf(x ↦ 1e-12 · (x² + 1), 1e7 · a)", "no root"),
        ("rootOf(x ↦ [x[0] − 1, 1e-12 · (x[1]² + 1)], [a, 3])", "no root"),
        ("rootOf(x ↦ sqrt(x) + 1, a)", "no root"),
        ("minimised(x ↦ 1e-40 · x, a)", "no minimum"),
        ("minimised(x ↦ 1e-12 · x[0] · x[1], [0, a − 1])", "saddle"),
        ("rootOf(x ↦ 1e-30 / x, 1e-10 · a)", "no root"),
        ("minimised(x ↦ x³, a)", "no minimum"),
        ("minimised(x ↦ 1 + x[0]² + x[1]³, [a, a])", "no minimum"),
        ("minimised(x ↦ −x^4, a − 1)", "peak"),
        ("rootOf(exp, a, 1e-9)", "no root"),
        ("rootOf(x ↦ sqrt(x − 1) − 1, a, 1e-9)", "no root"),
        ("rootOf(x ↦ ln(−x), a, 1e-9)", "f is nan"),
        ("rootOf(x ↦ x, a, −a)", "tol must be at least 0, but is -1"),
        ("minimised(x ↦ x, a, 1e-9)", "no minimum within tol"),
        ("minimised(x ↦ x[0]² − x[1]² + x[1]^4, [a, 0], 1e-9)", "saddle"),
    ],
)
def test_a_search_that_fails_says_so(call, message):
    with pytest.raises(ValueError, match=message):
        the(f"fn f(a: Scalar) ↦ {call}")(1)


@pytest.mark.parametrize("call", ["rootOf(x ↦ x[0], [1, 2], 0)", "minimised(x ↦ x², [1, 2], 0)"])
def test_a_function_of_the_wrong_shape_is_refused(call):
    with pytest.raises(hilbertc.CompileError, match="H30"):
        the(f"fn f ↦ {call}")


def test_adam_takes_the_steps_of_its_paper():
    text = """fn f(x: Tensor[N], steps) ↦
        let (x, moments) ≔ loop x ≔ x, moments ≔ (0, 0) for t < steps do
          adamStep(x, ∂ sum(x^4) / ∂ x, moments, t, 0.1)
        in x"""
    start = np.array([1.0, -30, 0])
    x, mean, square = start, 0, 0
    for t in range(1, 21):
        mean, square = 0.9 * mean + 0.4 * x**3, 0.999 * square + 0.016 * x**6
        x = x - 0.1 * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    assert_same(the(text)(start, 20), x, 1e-12)


@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (2, 0), (2, 1, 4)])
def test_flattening_and_reshaping_go_row_by_row(shape):
    annotation = ["Scalar", "Tensor[N]", "Tensor[A, B]", "Tensor[A, B, C]"][len(shape)]
    text = f"""fn f(x: {annotation}, v: Tensor[N]) ↦
        (flattened(x), reshaped(v, x), ∂ sum(flattened(x) · v) / ∂ x)"""
    x = rng.random(shape)
    v = rng.random(x.size)
    for way in ("interpreter", "loop"):
        assert_same(the(text, way)(x, v), (x.ravel(), v.reshape(shape), v.reshape(shape)))
    with pytest.raises(ValueError, match="shape|entries for"):
        the(f"fn f(x: {annotation}, v: Tensor[N]) ↦ reshaped(v, x)")(x, np.zeros(x.size + 2))


def test_roots_and_minima_of_records():
    text = """fn f(a: Scalar) ↦
        let start ≔ {s ≔ 1, v ≔ [1, 1]} in
        let root ≔ rootOf(p ↦ (p.v − p.s · [1, 2], p.s³ − a), start, 1e-12) in
        let best ≔ minimised(p ↦ (p.s − a)² + sum((p.v − p.s²)²), start, 1e-12) in
        (root.v, ∂ root.s / ∂ a, best.v, ∂ best.v / ∂ a)"""
    assert_same(the(text)(8), ([2, 4], 1 / 12, [64, 64], [16, 16]), 1e-9)


def test_adam_takes_a_nest_and_other_constants():
    text = """fn f(v: Tensor[N], s: Scalar) ↦
        let (p, moments) ≔ loop p ≔ {v, pair ≔ (s, 0)}, moments ≔ 0 for t < 5 do
          let gradient ≔ ∂ sum(flattened(p)^4) / ∂ p in
          adamStep(p, gradient, moments, t, 0.1, beta2 ≔ 0.9, beta1 ≔ 0.5, eps ≔ 0.01)
        in flattened(p)"""
    x, mean, square = np.array([1.0, -2, 3, 0]), 0, 0
    for t in range(1, 6):
        mean, square = 0.5 * mean + 2 * x**3, 0.9 * square + 1.6 * x**6
        x = x - 0.1 * mean / (1 - 0.5**t) / (np.sqrt(square / (1 - 0.9**t)) + 0.01)
    assert_same(the(text)([1, -2], 3), x, 1e-13)


def test_a_root_far_below_tol_has_its_derivative():
    root = "rootOf(v ↦ v² − [1, 1e-24] · x, [1, 1])"
    text = f"open Prelude.Calculus\nfn f(x: Scalar) ↦ ∂ {root} / ∂ x"
    assert_allclose(hilbertc.loads(text).f(1), [0.5, 0.5e-12], 1e-8)


def test_exchanging_rows_does_not_bury_a_tiny_derivative():
    step = "[(s = 30) + 0.9 · (x · v[min(s + 1, 30)] + (1 − x) · v[max(s − 1, 0)]) for s < 31]"
    root = f"rootOf(v ↦ v − {step}, zeros(range(31)))[0]"
    f = hilbertc.loads(f"open Prelude.Calculus\nfn f(x: Scalar) ↦ ∂ {root} / ∂ x").f

    def lowest(x):
        """Each entry is a share of the next."""
        up, down, share, value = 0.9 * x, 0.9 * (1 - x), 1, 1
        for _ in range(30):
            share = up / (1 - down * share)
            value *= share
        return value / (1 - up - down * share)

    assert_allclose(f(0.1), lowest(0.1 + 1e-20j).imag * 1e20, rtol=1e-8)
