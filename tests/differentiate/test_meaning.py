"""What a derivative follows and what it holds constant, on cases that are worked out by hand."""

from math import inf, nan

import numpy as np
import pytest
from harness import assert_same, doorway

import hilbertc

SCALARS = {
    # Perturbations are not confused.
    "∂ (x · ∂ (x + y) / ∂ y) / ∂ x": 1,
    "∂ (x · (let z ≔ x in ∂ (x + z) / ∂ z)) / ∂ x": 1,
    "∂ (x · (let z ≔ x in ∂ (x · z) / ∂ z)) / ∂ x": 6,
    "slope(u ↦ u · slope(v ↦ u + v, 1), 1)": 1,
    "slope(u ↦ slope(v ↦ slope(w ↦ w^4, v), u), x)": 72,
    "∂ (∂ (x³ · y²) / ∂ x) / ∂ y": 270,
    # Only what was computed from this binding counts.
    "let z ≔ x in (∂ (x · z) / ∂ z, ∂ (x · z) / ∂ x)": (3, 6),
    "let (u, v) ≔ (x, x) in ∂ (u · v²) / ∂ u": 9,
    "let before ≔ x² in let x ≔ x in ∂ (before · x) / ∂ x": 9,
    "let u ≔ 2 in ∂ (u · 2) / ∂ u": 2,
    "let f(u) ≔ u · x in ∂ f(x) / ∂ x": 6,
    "let (u, _) ≔ opened(x) in let (_, f) ≔ opened(x) in f(u)": 3,
    "loop s ≔ 1 for t < 3 do let z ≔ x in ∂ (s · z²) / ∂ z": 216,
    "let (s, d) ≔ loop s ≔ 1, d ≔ 0 for t < 3 do (s · x, ∂ s / ∂ x) in d": 6,
    "loop s ≔ x for t < 2 do s − 0.25 · ∂ s² / ∂ s": 0.75,
    # Tuples
    "let p ≔ (x, (y, [1, 2])) in let (u, r) ≔ p in let (v, w) ≔ r in ∂ (u · v · w[1]) / ∂ p": (
        10,
        (6, [0, 15]),
    ),
    "∂ (x · y, [x², 1]) / ∂ x": (5, [6, 0]),
    # Flat pieces, ties and kinks
    "∂ (floor(x) + (x > 1) + argmax([x, y]) + [7, 8, 9, 10][x] + uniform(x)) / ∂ x": 0,
    "∂ abs(x − 3) / ∂ x": 0,
    "let z ≔ x in (∂ max(z, 3) / ∂ z, ∂ max(3, z) / ∂ z, ∂ min(z, 3) / ∂ z)": (0.5,) * 3,
    "let v ≔ [x, 4, 2] in ∂ sum(max(v, 3) + 10 · min(v, v)) / ∂ v": [10.5, 11, 10],
    "let v ≔ [x, y, y] in (∂ most(v) / ∂ v, ∂ most(v[i] for i < 3) / ∂ v)": ([0, 1, 0],) * 2,
    "let v ≔ [x, 0, y] in ∂ product(v) / ∂ v": [0, 15, 0],
    "∂ (x − 3)² / ∂ x + ∂ (x − 3) ^ y / ∂ y": 0,
    # What is not taken gives 0, never NaN.
    "∂ (if x > 4 then sqrt(x − 4) else x) / ∂ x": 1,
    "let v ≔ [0, x] in ∂ sum((v > 0) · sqrt(3 · v)) / ∂ v": [0, 0.5],
    "let v ≔ [0, x] in ∂ sum(if v[i] > 0 then ln(v[i]) · 3 else 0 for i < 2) / ∂ v": [0, 1],
    "let v ≔ [0, x] in ∂ sqrt(3 · v)[1] / ∂ v": [0, 0.5],
    "let v ≔ [−inf, x] in let z ≔ y in (∂ most(v · z) / ∂ v, ∂ most(v · z) / ∂ z)": ([0, 5], 3),
    'let v ≔ [x, y] in ∂ einsum("ij,j->i", [[1, 2], [inf, 0]], v)[0] / ∂ v': [1, 2],
    # Holding constant, and lending a slope
    "∂ (x · frozen(x)) / ∂ x": 3,
    "∂ (∂ (x² · frozen(x)) / ∂ x) / ∂ x": 6,
    "let z ≔ slopedAs(round(x / 2), _ ↦ x²) in (z, ∂ z / ∂ x)": (2, 6),
    "∂ slopedAs(x³, held ↦ held · x) / ∂ x": 27,
    'slopedAs(x, _ ↦ require(x < 0, x, "never made")) + ∂ y / ∂ y': 4,
    # A fixed point has the true derivative, wherever it starts.
    "∂ fixedPoint(v ↦ x + v / 2, 6, 1e-9) / ∂ x": 2,
    "∂ fixedPoint(v ↦ 1 + v / 2, x, 1e-9) / ∂ x": 0,
    "fixedPoint(v ↦ [v[0] − 1, x + 0 · v[1]], [−inf, 0], 0)": [-inf, 3],
}
DEFINITIONS = """
def slope(f, x) ≔ ∂ f(x) / ∂ x
def opened(x) ≔ (x, y ↦ ∂ (x · y) / ∂ x)
"""


@pytest.mark.parametrize(("expression", "expected"), SCALARS.items())
def test_at_3_and_5(expression, expected):
    text = f"{DEFINITIONS}fn f(x: Scalar, y: Scalar) ↦ {expression}"
    for way in ("interpreter", "loop"):
        assert_same(doorway(text, "f", way)(3, 5), expected, rtol=1e-12)


def test_a_parameter_whose_rank_is_guessed_gives_only_the_axes_that_it_has():
    text = "fn f(a, x: Tensor[N]) ↦ (∂ (a · x) / ∂ a, ∂ sum(a² · x) / ∂ a)"
    for way in ("interpreter", "default"):
        assert_same(doorway(text, "f", way)(2, [3, 4]), ([3, 4], 28))
        assert_same(doorway(text, "f", way)([1, 2], [3, 4]), ([[3, 0], [0, 4]], [6, 16]))
    batch = doorway(text, "f", "default")(2, [[3, 4], [1, 0]])
    assert_same(batch, ([[3, 4], [1, 0]], [28, 4]))


def test_a_model_trains_by_the_derivative_in_its_weights():
    module = hilbertc.loads("""
model Line(rate) : Learner {
  weight slope: Scalar from 0
  def predict(x) ≔ slope · x
  def train(x: Tensor[N], y: Tensor[N]) {
    slope ≔ slope − rate · ∂ sum((predict(x) − y)²) / ∂ slope
  }
}
""")
    line = module.Line(0.05)
    line.Train([1, 2], [3, 6])
    assert line.Predict(1) == 1.5
    line.Train([1, 2], [3, 6])
    assert line.Predict(1) == 2.25


@pytest.mark.parametrize(
    ("slope", "start", "tolerance", "message"),
    [
        (nan, 0, 1e-9, "met a NaN"),
        (0.5, nan, 1e-9, "met a NaN"),
        (2, 0, 1e-9, "ran off to infinity"),
        (0.5, 0, -1, "a tolerance from 0, not -1"),
        (0.5, 0, nan, "a tolerance from 0, not nan"),
        (-1, 0, 1e-9, "still moved by 1 after 1,000,000 iterations"),
    ],
)
def test_a_fixed_point_that_is_not_found_is_an_error(slope, start, tolerance, message):
    text = "fn f(a: Scalar, x: Scalar, tol) ↦ fixedPoint(v ↦ 1 + a · v, x, tol)"
    with pytest.raises(ValueError, match=message):
        doorway(text, "f", "numba")(slope, start, tolerance)


@pytest.mark.parametrize(
    ("parameter", "expression", "expected"),
    [("i: Index", "x[i]", 0), ("i: Mask", "i · x[1]", 0), ("i: Index", "i · x[1]", 5)],
)
def test_a_derivative_by_an_index_or_a_mask_is_a_warning(parameter, expression, expected):
    with pytest.warns(UserWarning, match="H706.*`i` is an? (Index|Mask)"):
        module = hilbertc.loads(f"fn f(x: Tensor[N], {parameter}) ↦ ∂ ({expression}) / ∂ i")
    assert module.f([3, 5], 1) == expected


def test_checks_and_traces_run_once(capsys):
    text = """fn f(x: Tensor[N]) ↦ ∂ sum(loop v ≔ x for t < 2 do
        trace(require(v > 0, v², "{} is not positive", v), "step {}", t)) / ∂ x"""
    function = doorway(text, "f", "default")
    assert_same(function([1, 2]), [4, 32])
    assert capsys.readouterr().err == "step 0\nstep 1\n"
    with pytest.raises(ValueError, match="-1 is not positive"):
        function(np.array([1, -1]))
