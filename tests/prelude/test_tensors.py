"""Prelude.Tensors against NumPy and SciPy."""

import math

import numpy as np
import pytest
from harness import assert_same, doorway
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate, special

import hilbertc

PROGRAM = """
open Prelude.Tensors
fn grid(first, last, n) ↦ spaced(first, last, n)
fn arranged(x: Tensor[N, C], y: Tensor[M, C]) ↦ (joined(x, y), reversed(x), identity(N))
fn bounded(x: Tensor[N], low, high) ↦ clipped(x, low, high)
fn line(xs, ys, x: Tensor[M]) ↦ interpolated(xs, ys, x)
fn smooth(x: Tensor[B, N, K]) ↦ (logSumExp(x), softmax(x))
fn smoothOne(x) ↦ (logSumExp(x), softmax(x))
fn special(x: Tensor[N]) ↦ (lnGamma(x), normalBelow(x))
fn inKernel(xs, ys, x: Tensor[N]) ↦
  [[interpolated(xs, ys, y), lnGamma(y), normalBelow(y), logSumExp(y · xs), softmax(y · xs)[1]]
   for y in x]
"""
rng = np.random.default_rng(0)


def the(name, way="default"):
    return doorway(PROGRAM, name, way)


@pytest.mark.parametrize("given", [(0, 1, 11), (0.1, -0.7, 50), (3, 4, 1), (3, 4, 0), (2, 2, 3)])
def test_spaced_is_linspace(given):
    assert_same(the("grid")(*given), np.linspace(*given))


@pytest.mark.parametrize(("n", "m"), [(3, 2), (0, 2), (1, 0)])
def test_arranging_rows(n, m):
    x, y = rng.random((n, 2)), np.full((m, 2), inf)
    expected = np.concatenate([x, y]), x[::-1], np.eye(n)
    assert_same(the("arranged")(x, y), expected)
    assert_same(hilbertc.loads(PROGRAM, checked=True).arranged(x, y), expected)


@pytest.mark.parametrize(("x", "y"), [("[[1, 2]]", "z"), ("z", "[[1, 2]]"), ("[[1]]", "[z]")])
def test_joining_stretches_no_row(x, y):
    """`np.concatenate` refuses each of these too."""
    join = hilbertc.loads(f"open Prelude.Tensors\nfn f(z: Tensor[N]) ↦ joined({x}, {y})").f
    with pytest.raises(ValueError, match=r"differ in shape.*joined\(x, \[row\]\)"):
        join([3, 4])


def test_clipped_is_clip():
    x = np.array([-inf, -1, 0.5, 2, nan])
    assert_same(the("bounded")(x, 0, 1), np.clip(x, 0, 1))
    assert_same(the("bounded")(x, 1, 1), np.clip(x, 1, 1))
    with pytest.raises(ValueError, match="low must not be above high"):
        the("bounded")(x, 1, 0)


@pytest.mark.parametrize(
    ("xs", "ys"),
    [
        *((np.sort(rng.normal(size=n)), rng.random(n)) for n in (2, 3, 8, 101)),
        ([0, 1, 1, 1, 2, 2], [0, 1, 5, 3, 4, 9]),
        ([-2, -1, 0, 1, 2], [-inf, -inf, 1, inf, nan]),
        ([-inf, 0, inf], [1, 2, 3]),
        ([1], [7]),
    ],
)
def test_interpolated_is_interp(xs, ys):
    x = np.concatenate([xs, rng.normal(0, 2, 200), [-inf, inf], [nan][: len(xs) - 1]])
    assert_same(the("line")(xs, ys, x), np.interp(x, xs, ys), rtol=1e-15)


def test_interpolation_needs_points_in_order():
    with pytest.raises(ValueError, match="no points"):
        the("line")([], [], [1])
    for xs in ([0, 2, 1], [0, np.nan, 1], [np.nan]):
        with pytest.raises(ValueError, match="xs must not fall"):
            the("line")(xs, np.zeros(len(xs)), [1])


def test_smooth_maxima_over_the_last_axis():
    x = rng.normal(size=(3, 4, 4)) * [[[1]], [[30]], [[1e4]]]
    x[:, 1, 2] = -inf
    total, chances = the("smooth")(x)
    assert_allclose(total, special.logsumexp(x, -1), rtol=1e-15)
    assert_allclose(chances, special.softmax(x, -1), rtol=1e-15)


@pytest.mark.parametrize(
    ("x", "total", "chances"),
    [
        ([0, -50], math.exp(-50), [1, math.exp(-50)]),
        ([1e308, 1e308, -1e308], 1e308, [0.5, 0.5, 0]),
        ([inf, 3, inf], inf, [0.5, 0, 0.5]),
        ([-inf, -inf], -inf, [nan, nan]),
        ([1, nan], nan, [nan, nan]),
        ([], -inf, []),
    ],
)
def test_smooth_maxima_at_the_extremes(x, total, chances):
    found = the("smoothOne")(x)
    assert_allclose(found[0], total, rtol=1e-15)
    assert_allclose(found[1], chances, rtol=1e-15)


def test_ln_gamma_keeps_its_digits():
    x = np.concatenate([10 ** rng.uniform(-300, 300, 500), rng.uniform(0, 14, 3000)])
    # Near 1 and 2 SciPy has only an absolute accuracy.
    assert_allclose(the("special")(x)[0], special.gammaln(x), rtol=2e-15, atol=5e-16)
    negative = -np.concatenate([rng.uniform(0, 200, 500), [1e-300]])
    assert_allclose(the("special")(negative)[0], special.gammaln(negative), rtol=5e-15, atol=5e-15)
    # Next to its zeros, the slopes are −γ and 1 − γ.
    step = 2.0**-50
    slopes = the("special")([1 + step, 2 - step])[0] / [step, -step]
    assert_allclose(slopes, [-np.euler_gamma, 1 - np.euler_gamma], rtol=1e-14)
    exact = the("special")([1, 2, 0, -3, inf, -inf, nan])[0]
    assert_array_equal(exact, [0, 0, inf, inf, inf, inf, nan])


def test_normal_below_keeps_its_digits():
    x = rng.uniform(-3, 10, 2000)
    assert_allclose(the("special")(x)[1], special.ndtr(x), rtol=3e-15)
    # These square exactly, so the peer loses nothing in the tail.
    x = -np.arange(37 * 64) / 64
    expected = special.erfcx(-x / math.sqrt(2)) / 2 * np.exp(-(x**2) / 2)
    assert_allclose(the("special")(x)[1], expected, rtol=3e-15)
    exact = the("special")([0, -inf, inf, -1e300, 9, nan])[1]
    assert_array_equal(exact, [0.5, 0, 1, 0, 1, nan])


def test_inside_a_kernel():
    xs, ys, x = np.sort(rng.normal(size=9)), rng.random(9), rng.normal(0, 8, 45)
    scores = np.outer(x, xs)
    expected = np.interp(x, xs, ys), special.gammaln(x), special.ndtr(x)
    expected += special.logsumexp(scores, 1), special.softmax(scores, 1)[:, 1]
    assert_allclose(the("inKernel", "numba")(xs, ys, x).T, expected, rtol=2e-13)


CURVES = """
open Prelude.Tensors
fn bent(x: Tensor[N]) ↦
  let (s, p) ≔ (sigmoid(x), softplus(x)) in
  let first ≔ ∂ sum(s) / ∂ x in
  (s, p, first, ∂ sum(p) / ∂ x, ∂ sum(first) / ∂ x)
fn logs(x: Tensor[B, N]) ↦ logSoftmax(x)
fn uncertain(p: Tensor[B, N]) ↦ entropy(p)
fn steep(p: Tensor[N], x: Scalar) ↦ (∂ entropy(p) / ∂ p, ∂ entropy([x, 1 − x, 0]) / ∂ x)
fn opposed(x: Scalar) ↦ ∂ ([2, −1] @ entropy([[x, 1 − x], [2 · x, 1 − 2 · x]])) / ∂ x
fn shifted(x: Scalar) ↦ ∂ entropy([exp(x) + −1, 2 − exp(x)]) / ∂ x
fn ownPolicies(x: Tensor[N], legal: Tensor[N]) ↦
  let odds ≔ legal · exp(x) in
  (∂ entropy(odds / sum(odds)) / ∂ x, ∂ entropy(sum(softmax(x + ln(legal)) / 2 for k < 2)) / ∂ x)
fn sharp(x: Scalar) ↦ ∂ (∂ entropy([x, 1 − x]) / ∂ x) / ∂ x
fn bending(x: Scalar) ↦ ∂ (∂ entropy([x + x², 1 − x − x²]) / ∂ x) / ∂ x
fn forwards(y: Scalar) ↦ ∂ entropy(softmax([y, −inf, 1, y − 900])) / ∂ y
fn policy(x: Tensor[N]) ↦ (∂ logSoftmax(x)[0] / ∂ x, ∂ entropy(softmax(x)) / ∂ x)
fn counted(xs, x: Tensor[M]) ↦ searched(xs, x)
fn longer(xs, ys, x: Tensor[M]) ↦ let y ≔ extended(xs, ys, x) in (y, ∂ sum(y) / ∂ x)
"""


def curve(name):
    return doorway(CURVES, name, "loop")


def test_sigmoid_and_softplus_are_right_everywhere():
    x = np.array([-inf, -800, -700, -40, -1, 0, 1e-9, 2, 40, 700, 800, inf, nan])
    rising, falling = special.expit(x), special.expit(-x)
    *found, second = curve("bent")(x)
    assert_allclose(found, [rising, -special.log_expit(-x), rising * falling, rising], rtol=1e-14)
    assert_allclose(second, rising * falling * (falling - rising), rtol=1e-14, atol=1e-15)


def test_log_softmax_and_entropy():
    x = np.array([[0, 1, -inf], [-1000, 0, 1000], [1e17, 1e17, 1e17], [0, nan, 1]])
    assert_allclose(curve("logs")(x), special.log_softmax(x, -1), rtol=1e-14)
    assert_allclose(curve("logs")([[0, -50, -inf]])[0, 0], -np.exp(-50), rtol=1e-14)
    assert_allclose(curve("logs")([[inf, 0, inf]]), [[-np.log(2), -inf, -np.log(2)]])
    p = np.array([[0.2, 0.3, 0.5], [0, 1, 0], [0.5, 0, 0.5], [nan, 0, 1]])
    assert_allclose(curve("uncertain")(p), special.entr(p).sum(-1), rtol=1e-14)
    assert_allclose(curve("uncertain")([[1, -1e-17]]), [0])
    for row in ([1.5, -0.5], [3, 1], [0, 0], [inf, 0]):
        with pytest.raises(ValueError, match="entropy: a row is no distribution"):
            curve("uncertain")([[0.5, 0.5], row])


def test_entropy_rises_steeply_from_a_chance_of_zero():
    by_chances, by_share = curve("steep")([0.5, 0.5, 0], 0)
    assert_allclose(by_chances, [np.log(2) - 1, np.log(2) - 1, inf])
    assert by_share == inf
    assert_allclose(curve("sharp")([0, 0.5]), [-inf, -4])
    assert np.isnan(curve("bending")(0))
    assert np.isnan(curve("opposed")(0))
    assert not np.isfinite(curve("shifted")(0))


@pytest.mark.parametrize(
    "chances",
    [
        "[x, 1 − x] @ softmax([[0, x, −inf], [1, 0, −inf]])",
        "x · [1, 0, 0] + (1 − x) · [0, 1, 0]",
        "loop p ≔ softmax([0, x, −inf]) for t < 3 do (p + softmax([0, x, −inf] − p)) / 2",
        "fixedPoint(p ↦ softmax([0, x, −inf] − p), [1, 0, 0], 1e-13)",
    ],
)
def test_a_chance_that_stays_at_zero_spoils_no_derivative_of_entropy(chances):
    text = f"""open Prelude.Tensors
def chances(x) ≔ {chances}
fn values(x: Scalar) ↦ chances(x)
fn modes(x: Scalar, y: Tensor[N]) ↦ (∂ entropy(chances(x)) / ∂ x, ∂ entropy(chances(y[0])) / ∂ y)"""
    module = hilbertc.loads(text)
    below, above = special.entr(module.values([0.2 - 1e-5, 0.2 + 1e-5])).sum(-1)
    forwards, backwards = module.modes(0.2, [0.2] * 4)
    assert_allclose([forwards, backwards[0]], (above - below) / 2e-5, rtol=1e-6)


def test_a_forbidden_action_spoils_no_derivative():
    x = np.array([0.3, -inf, 1, -900])
    p = special.softmax(x)
    by_entropy = special.entr(p) - p * special.entr(p).sum()
    assert_same(curve("policy")(x), (np.eye(4)[0] - p, by_entropy), 1e-14)
    assert_same(curve("ownPolicies")([0.3, 5, 1, -900], [1, 0, 1, 1]), (by_entropy,) * 2, 1e-14)
    assert_allclose(curve("forwards")(x[0]), by_entropy[0], rtol=1e-14)


@pytest.mark.parametrize("n", [0, 1, 2, 3, 8, 13])
def test_searched_is_searchsorted(n):
    xs, x = np.sort(rng.integers(6, size=n)), np.r_[-inf, np.arange(-1, 7, 0.5), inf]
    found = curve("counted")(xs, x)
    assert_same(found, np.searchsorted(xs, x))
    assert found.dtype == np.int64


def test_extended_is_a_spline_of_degree_1():
    xs, ys = np.cumsum(rng.random(6)), rng.normal(size=6)
    x, spline = np.r_[-9, xs, xs - 0.01, 50], interpolate.make_interp_spline(xs, ys, 1)
    assert_same(curve("longer")(xs, ys, x), (spline(x), spline(x, 1)), 1e-12)
    assert_same(curve("longer")([1], [7], [0, 1, 2]), ([7, 7, 7], [0, 0, 0]))
    assert_same(curve("longer")([0, 1, 2], [1, 1, 3], [-inf, inf])[0], [1, inf])


def test_searches_refuse_a_grid_that_falls_and_nan():
    with pytest.raises(ValueError, match="must not fall"):
        curve("counted")([2, 1], [0])
    with pytest.raises(ValueError, match="must not fall"):
        curve("longer")([2, 1], [0, 0], [0])
    with pytest.raises(ValueError, match="x is NaN"):
        curve("counted")([1, 2], [nan])
