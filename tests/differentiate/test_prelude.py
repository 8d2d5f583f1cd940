"""The prelude's derivatives agree with finite differences, also where its formulas change over."""

import numpy as np
import pytest
from harness import doorway

MODULES = "Kernels Multivariate Networks Random Returns Temporal Tensors"
HEAD = "".join(f"open Prelude.{name}\n" for name in MODULES.split())
RNG = np.random.default_rng(0)
RECORD, TABLE = RNG.normal(size=6), RNG.normal(size=(4, 3))
TIES = np.array([[0.0, 0, 0], [1, 1, -2], [-1, 3, 3], [2, 0, 1]])
DONE, ENDED = "[0, 0, 1, 0, 1, 0]", "[0, 0, 0, 0, 1, 0]"
SETTINGS = f"{DONE}, {ENDED}, 0.9 + x[0] / 100"

CASES = {
    "logSumExp(x)": TIES,
    "softmax(x)": TIES,
    "softmax(x + [0, −inf, 0])": TIES,
    "∂ sum(logSumExp(x)) / ∂ x": TIES,
    "softened(x, 0.7 + x[3, 1] / 9)": TIES,
    "softened(x + [0, −inf, 0], 1)": TIES,
    "exploring(x, 0.3 + x[0, 0] / 9)": TABLE,
    "scoreOf(x, marked(range(4), [0, 1, 1]), marked(range(3), [2, 0, 1]))": TIES,
    "softmaxRows(x)": TIES,
    "outputs(x, transpose(x), sin(x))": TABLE,
    "distances(x, x²)": TIES,
    "coefficients(x, sum(x²))": TABLE,
    "solve(mul(transpose(x), x), apply(outer(x[0], x[1]), x[2]))": TABLE,
    "qTarget(x, marked(range(4), [0, 3]), x[0, range(2)], 0.9, [0, 1])": TABLE,
    "expectedTarget(1 + x², x, marked(range(4), [0, 3]), [1, 2], 0.9, [0, 0])": TIES,
    "lnGamma(x)": np.array([1e-1, 0.5, 1, 1.5, 2, 2.5, 9.5, 10, 300, -0.5, -3.3]),
    "∂ sum(lnGamma(x)) / ∂ x": np.array([0.5, 1, 2, 9.5, 10, -3.3]),
    "normalBelow(x)": np.array([-9, -1, 0, 1 / 32, 2, 50]),
    "ln(normalBelow(x))": np.array([-30, -2 * np.pi * 16 / 11, 0]),
    "interpolated(cumulate(1 + x²), x, 4 + 3 · x)": RECORD,
    "joined(spaced(x[0], x[1], 4), reversed(clipped(x, −0.5, x[0])))": RECORD,
    "std(x) · mean(x)": RECORD,
    "returnOf(x, 0.5 + x[0] / 9)": RECORD,
    f"episodeReturns(x, {DONE}, 0.5 + x[0] / 9)": RECORD,
    f"lambdaReturns(x, x², sin(x), {SETTINGS}, 0.8 + x[1] / 100)": RECORD,
    f"stepReturns(x, x², sin(x), {SETTINGS}, 3)": RECORD,
    "exponentialFrom(1 + x², 3) + x · gammaFrom(0.7, 5)": RECORD,
}


@pytest.mark.parametrize(("expression", "point"), CASES.items(), ids=range(len(CASES)))
def test_a_derivative_matches_finite_differences(expression, point):
    annotation = "Tensor[N]" if point.ndim == 1 else "Tensor[N, M]"
    body = (
        f"let e ≔ flattened({expression}) in let y ≔ sum(e · cos(positions(e))) in (y, ∂ y / ∂ x)"
    )
    function = doorway(f"{HEAD}fn f(x: {annotation}) ↦ {body}", "f", "loop")
    steps = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    expected = [(function(point + step)[0] - function(point - step)[0]) / 2e-6 for step in steps]
    np.testing.assert_allclose(function(point)[1].ravel(), expected, 1e-5, 1e-6)
