"""`cholesky` and `lnDet` against NumPy and the formulas for their derivatives."""

import numpy as np
import pytest
from harness import assert_same, doorway, module_for
from numpy import inf, nan

PROGRAM = """open Prelude.LinearAlgebra
fn factor(a) ↦ cholesky(a)
fn size(a) ↦ lnDet(a)
fn factorMoves(a, w: Tensor[N, N]) ↦ ∂ sum(sum(w · cholesky(a))) / ∂ a
fn sizeMoves(a: Tensor[N, N]) ↦ let first ≔ ∂ lnDet(a) / ∂ a in (first, ∂ first / ∂ a)
"""
rng = np.random.default_rng(0)


def the(name):
    return doorway(PROGRAM, name, "loop")


def positive_definite(*shape):
    x = rng.normal(size=(*shape, shape[-1] + 2))
    return x @ np.swapaxes(x, -1, -2)


@pytest.mark.parametrize("n", [0, 1, 2, 9])
def test_values_are_numpys(n):
    a, any_matrix = positive_definite(3, n), rng.normal(size=(3, n, n))
    assert_same(the("factor")(a), np.linalg.cholesky(a), 1e-12)
    assert_same(the("size")(any_matrix), np.linalg.slogdet(any_matrix)[1], 1e-12)


def test_both_run_in_a_kernel():
    module, a = module_for(PROGRAM.partition("fn factorMoves")[0], "kernels"), positive_definite(4)
    assert_same(module["factor"](a), np.linalg.cholesky(a), 1e-12)
    assert_same(module["size"](a[::-1]), np.linalg.slogdet(a)[1], 1e-12)


@pytest.mark.parametrize(
    ("a", "expected"),
    [
        ([[0, 2], [3, 0]], np.log(6)),
        ([[1e-20, 1], [1, 1]], 0),
        (1e300 * np.eye(3), 900 * np.log(10)),
        ([[1, 2], [2, 4]], -inf),
        ([[0, 1, 2], [0, 3, 4], [0, 5, 7]], -inf),
        ([[1, nan], [0, 1]], nan),
    ],
)
def test_a_determinant_that_is_awkward(a, expected):
    assert_same(the("size")(a), expected, 1e-14)


@pytest.mark.parametrize(
    ("a", "message"),
    [
        ([[1, 2], [2, 1]], "not positive definite: pivot 1 is -3"),
        ([[1, 1], [1, 1]], "not positive definite"),
        ([[1, 0], [0.5, 1]], r"symmetric, but has 0 at \[0, 1\] and 0.5 at \[1, 0\]"),
        ([[nan]], "finite and symmetric"),
    ],
)
def test_a_matrix_with_no_factor_is_refused(a, message):
    with pytest.raises(ValueError, match=message):
        the("factor")(a)


def test_derivatives():
    a, w = positive_definite(4), rng.normal(size=(4, 4))
    steps = [(x + x.T) / 2 for x in 1e-6 * np.eye(16).reshape(16, 4, 4)]
    moves = [np.sum(w * (np.linalg.cholesky(a + x) - np.linalg.cholesky(a - x))) for x in steps]
    assert_same(the("factorMoves")(a, w), np.reshape(moves, (4, 4)) / 2e-6, 1e-7)
    w[0, 0] = 0
    inverse = np.linalg.inv(w)
    assert_same(
        the("sizeMoves")(w), (inverse.T, -np.einsum("jk,li->ijkl", inverse, inverse)), 1e-10
    )
