"""`solveLinear` gives a solution with good digits, or raises, whatever the right side is."""

import numpy as np
import pytest
from harness import module_for
from numpy.testing import assert_allclose
from scipy.linalg import hilbert

TEXT = """
fn vector(a: Tensor[N, N], b: Tensor[N]) ↦ solveLinear(a, b)
fn matrix(a: Tensor[N, N], b: Tensor[N, M]) ↦ solveLinear(a, b)
fn sloped(a: Tensor[N, N], b: Tensor[N]) ↦ ∂ sum(solveLinear(a, b)) / ∂ b
fn repeated(a: Tensor[N, N], b: Tensor[N], n: Scalar) ↦ loop x ≔ b for t < n do solveLinear(a, x)
"""


@pytest.fixture(params=["default", "kernels"])
def solvers(request):
    module = module_for(TEXT, request.param)
    return (
        module["vector"],
        lambda a, b: module["matrix"](a, np.column_stack([0 * b, b]))[:, 1],
        lambda a, b: module["repeated"](a, b, 1),
        module["sloped"],
    )


def singular(rng):
    n = rng.choice([2, 3, 4, 7, 40])
    yield rng.normal(size=(n, n - 1)) @ rng.normal(size=(n - 1, n))
    yield np.eye(n) - rng.dirichlet(np.ones(n), n)
    yield 0.1 * (rng.integers(-3, 4, (n, n - 1)) @ rng.integers(-3, 4, (n - 1, n)))


def test_a_singular_matrix_is_refused_even_if_b_is_in_its_range(solvers):
    rng = np.random.default_rng(0)
    for a in [hilbert(13), *(a for _ in range(100) for a in singular(rng))]:
        for solve in solvers:
            with pytest.raises(ValueError, match="singular"):
                solve(a, a @ rng.normal(size=len(a)))


def test_units_are_no_reason_to_refuse(solvers):
    rng = np.random.default_rng(0)
    a, x = np.eye(5) + rng.random((5, 5)) / 5, 1 + rng.random(5)
    rows, columns = 10.0 ** rng.integers(-30, 30, (2, 5))
    for solve in solvers[:3]:
        assert_allclose(solve(rows[:, None] * a * columns, rows * (a @ x)), x / columns, rtol=1e-9)
        assert_allclose(solve(hilbert(8), hilbert(8).sum(1)), 1, rtol=1e-5)
        assert np.isnan(solve(a * np.nan, x)).all() and np.isnan(solve(a, x * np.nan)).all()
        assert solve(np.zeros((0, 0)), np.zeros(0)).shape == (0,)
