"""Both modes agree where the chain rule meets 0 · inf, and neither gives a wrong number."""

from math import inf, nan

import numpy as np
import pytest
from harness import doorway
from scipy.special import expit
from scipy.stats import entropy

HEAD = "open Prelude.Networks\nopen Prelude.Tensors\n"
FAR = np.linspace(-1000, 1, 1002)

# Each is a function of x, a point, and the derivative there.
SMOOTH = [
    ("x · logSumExp([0, ln(3), −inf] / x)", 1, entropy([0.25, 0.75])),
    ("x² · logSumExp(x · [0, ln(3), −inf] / x²)", 1, np.log(4) + entropy([0.25, 0.75])),
    ("softmax(x · [1, 0, −inf])[0]", 1, expit(1) * expit(-1)),
    ("sum(1 / (1 + exp(−x · spaced(−1000, 1, 1002))))", 1, FAR @ (expit(FAR) * expit(-FAR))),
    ("sum(1 / (1 + exp(−x · k)) for k in [1, −800])", 1, expit(1) * expit(-1)),
    ("ln(1 / (1 + exp(x)))", 460, -1),
    ("x + tanh(x · inf) + expm1(−inf / x) + exp(−exp(800 · x))", 1, 1),
    ('sum(tanh(einsum("i,ij->j", [x], [[inf, 0]]) + [0, x]))', 1, 1 - np.tanh(1) ** 2),
    ("x + (x · inf)^−2 + inf^−x + (x / 2)^inf", 1, 1),
    ("loop s ≔ 0 for r in [0, −inf, 1] do s + exp(r / x)", 1, -np.e),
    ("exp((loop v ≔ [0, −inf] for t < 2 do x · v + 1)[1]) + x", 1, 1),
    ("fixedPoint(q ↦ [1, −inf] + x · logSumExp(q / x) / 2, [0, −inf], 1e-14)[0] · x", 1, 2),
    ("max(x, 0) + log1p(exp(−abs(x)))", 0, 0.5),
    ("max(x, −x) + min(x, 2 · x) − min(−x, −2 · x)", 0, 3),
    ("relu(x)", 0, 0),
    # A pole that is dropped counts for nothing.
    ("exp(ln([x − 1, x]))[1]", 1, 1),
    ("sum(([x − 1, x] > 0) · sqrt([x − 1, x])²)", 1, 1),
    ("logSumExp(ln([0, x]))", 2, 0.5),
    ("max(ln(x − 1), x)²", 1, 2),
    ("let l ≔ ln([x − 1, x]) in loop s ≔ 0 for k in [1, 1] do s + exp(l[k] + s)", 1, 1 + 2 * np.e),
    ("let (s, l) ≔ scan s ≔ x for t < 2 do (s · x, ln([0 · s, s])) in exp(l[1, 1])", 3, 6),
    ("loop k ≔ 0 for t < 2 do sqrt(k) + x²", 2, 5),
    ("let (k, s) ≔ loop k ≔ x, s ≔ 0 for t < 1 do (sqrt(k − 1), s + k²) in s", 1, 2),
    ("ln(x)", 0, inf),
    ("x^x", 0, -inf),
    ("x^1.5 + x^2.5 + x", 0, 1),
    ("loop s ≔ x for t < 3 do s^1.5 + s", 0, 1),
    ("sum([0, 1, 2]^x)", 2, 4 * np.log(2)),
    ("sum((x − 1)^k for k < 3)", 1, 1),
    ("(([0, x]^[x − 1, 2])[1])", 1, 2),
]

# Each has a pole at the point, and the derivative that it approaches.
POLES = [
    ("logSumExp(ln([x, 1]) + ln([0.8, 0.2]))", 0, 4),
    ("softmax(ln([x, 1]))[0]", 0, 1),
    ("exp(log1p([x − 1, 1]))[0]", 0, 1),
    ("(1 / (1 / [x, 1]))[0]", 0, 1),
    ("(sqrt([x, 1])²)[0]", 0, 1),
    ("sum(([x, 1]^0.25)^4)", 0, 1),
    ("cos(sqrt([x, 1])[0])", 0, -0.5),
    ("(([x, 1]^3)^(1 / 3))[0]", 0, 1),
    ("ln([x, 1]²)[0]", 0, nan),
    ("([x, 1]^[x, 1])[0]", 0, -inf),
    ("sqrt(abs([x, 1]))[0]", 0, nan),
    ('let s ≔ sqrt([x, 1]) in einsum("i,i->", s, s)', 0, 1),
    ("let s ≔ sqrt([x, 1]) in product(s[k] for k in [0, 0])", 0, 1),
    ("let l ≔ ln([x, 1]) in loop s ≔ 0 for k in [0, 1] do s + exp(l[k])", 0, 1),
    ("exp(loop s ≔ 0 for t < 2 do s + ln(x + t))", 0, 1),
    ("loop s ≔ x for t < 2 do if t = 0 then ln(s) else exp(s)", 0, 1),
    ("loop s ≔ x for t < 2 do if t = 0 then sqrt(s) else s²", 0, 1),
    ("(loop s ≔ 1 for t < 3 do s · x)^(1 / 3)", 0, 1),
    ("fixedPoint(v ↦ [ln(x), exp(v[0])], [−inf, 0], 1e-9)[1]", 0, 1),
    # These overflow.
    ("ln(1 + exp([x, 1]))[0]", 800, 1),
    ("ln(sqrt(exp([x, 1])))[0]", 800, 0.5),
]


def in_both_modes(body, point):
    text = f"""{HEAD}def g(x) ≔ {body}
fn f(x: Scalar, v: Tensor[2]) ↦ [∂ g(x) / ∂ x, (∂ g(v[0]) / ∂ v)[0]]"""
    return [doorway(text, "f", way)(point, [point, 7]) for way in ("interpreter", "loop")]


@pytest.mark.parametrize(("body", "point", "expected"), SMOOTH)
def test_infinities_do_not_spoil_a_derivative(body, point, expected):
    np.testing.assert_allclose(in_both_modes(body, point), expected, rtol=1e-12)


@pytest.mark.parametrize(("body", "point", "limit"), POLES)
def test_at_a_pole_a_derivative_is_right_or_nan(body, point, limit):
    found = np.array(in_both_modes(body, point))
    np.testing.assert_allclose(found, np.where(np.isnan(found), nan, limit))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("∂ sqrt(v) / ∂ v", [[inf, 0], [0, 0.25]]),
        ("∂ sqrt(v · v[1]) / ∂ v", [[inf, nan], [0, 1]]),
        ("∂ sum(sqrt(v)²) / ∂ v", [nan, 1]),
        ("∂ (∂ sum((v > 0) · sqrt(v)) / ∂ v) / ∂ v", [[0, 0], [0, -1 / 32]]),
        ("∂ (∂ (v[0] / v[1]) / ∂ v) / ∂ v", [[0, -1 / 16], [-1 / 16, 0]]),
        ("let (a, b) ≔ (v[0], v[1]) in ∂ (∂ (a / (b · b)) / ∂ b) / ∂ a", -1 / 32),
    ],
)
def test_a_zero_spoils_no_other_entry_and_no_second_derivative(body, expected):
    found = doorway(f"fn f(v: Tensor[N]) ↦ {body}", "f", "default")([0, 4])
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("way", ["interpreter", "default", "numba"])
def test_an_angle_and_its_derivatives_are_right_at_every_scale(way):
    text = """fn f(y: Tensor[N], x: Tensor[N]) ↦
  let angle ≔ [atan2(y[i], x[i]) for i < N] in (angle, ∂ sum(angle) / ∂ y, ∂ sum(angle) / ∂ x)"""
    y, x = np.array(np.meshgrid(*[[-inf, -2, -0.0, 0, 1e-200, 3, 1e200, nan]] * 2)).reshape(2, -1)
    with np.errstate(all="ignore"):
        length = np.hypot(x, y)
        is_far = np.isinf(length) & ~np.isnan(x + 0 * np.sign(y))
        by_y, by_x = (np.where(is_far, 0, z / length / length) for z in (x, -y))
    found = doorway(text, "f", way)(y, x)
    np.testing.assert_allclose(found, [np.arctan2(y, x), by_y, by_x], rtol=1e-14)


@pytest.mark.parametrize("way", ["interpreter", "default", "numba"])
def test_a_row_that_is_masked_out_of_a_product_may_hold_anything(way):
    text = """fn f(x: Tensor[N, D], w: Tensor[D, H], rows: Mask[N], columns: Mask[H]) ↦
  let y ≔ x @ w in
  let loss ≔ sum((rows[n] ∧ columns[h]) · y[n, h] for n < N, h < H) in
  (∂ loss / ∂ x, ∂ loss / ∂ w)"""
    f, rng = doorway(text, "f", way), np.random.default_rng(0)
    for n, h, d in [(0, 0, 0), (2, 3, 1), (1, 0, 1)]:
        x, w = rng.normal(size=(3, 2)), rng.normal(size=(2, 4))
        rows, columns = np.arange(3) != n, np.arange(4) != h
        kept = np.outer(rows, columns)
        expected = kept @ w.T, x.T @ kept
        x[n, d], w[d, h] = inf, nan
        np.testing.assert_allclose(f(x, w, rows, columns)[0], expected[0])
        np.testing.assert_allclose(f(x, w, rows, columns)[1], expected[1])
    assert not f(np.zeros((0, 2)), w, np.zeros(0, bool), columns)[1].any()
