"""A small constant exponent needs no logarithm, and gives what C's `pow` does."""

import numpy as np
import pytest
from harness import assert_same, module_for, operations
from seeds import subseed

from hilbertc.ir.operations import Op

EXPONENTS = [-10, -4, -3, -2, -1.5, -1, -0.5, 0.5, 1.5, 3, 4, 7, 9.5]
PROGRAM = f"fn f(x: Tensor[N]) ↦ ({', '.join(f'x^({each})' for each in EXPONENTS)})"


def test_no_general_power_is_left():
    assert Op.POW not in operations(PROGRAM, "f")
    assert Op.POW in operations("fn f(x) ↦ x^0.3", "f")


@pytest.mark.parametrize("way", ["default", "kernels"])
def test_each_agrees_with_the_general_power(way):
    exact = np.array([0, -0.0, 1, -1, 4, -4, 0.25, 1e-200, -1e200, np.inf, -np.inf, np.nan])
    x = np.r_[exact, np.exp(np.random.default_rng(0).normal(0, 9, 500))]
    for exponent, found in zip(EXPONENTS, module_for(PROGRAM, way)["f"](x), strict=True):
        with np.errstate(all="ignore"):
            expected = np.float_power(x, exponent)
        np.testing.assert_allclose(found, expected, rtol=1.2e-15)
        np.testing.assert_array_equal(found[:7], expected[:7])
        assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


def test_a_kernel_gives_the_same_bits_for_an_exponent_that_it_is_given():
    x = np.r_[0, -0.0, -3, np.inf, -np.inf, np.nan, np.random.default_rng(0).lognormal(size=40)]
    given = module_for("fn f(x: Tensor[N], y: Scalar) ↦ x^y", "kernels")["f"]
    expected = np.array(module_for(PROGRAM, "default")["f"](x))
    np.testing.assert_array_equal([given(x, each) for each in EXPONENTS], expected)
    among_others = given(x[:7], np.array([*EXPONENTS, 0.3]))
    np.testing.assert_array_equal(among_others[:-1], expected[:, :7])


BITS = """
fn bits(n, m) ↦ [mod(floor(set / 2^j), 2) for set < n, j < m]
fn high(seed, m) ↦ [floor(subseed(seed) / 2^j) for j < m]
fn any(x: Tensor[N]) ↦
  [(floor(x[i] / 2^j), floor((j − 3) / 2^j), floor(j / 2^(j − 2))) for i < N, j < 5]
"""


@pytest.mark.parametrize("way", ["interpreter", "default", "kernels", "card"])
def test_dividing_an_integer_by_a_power_of_two_drops_bits(way):
    module = module_for(BITS, way)
    assert {Op.DIV, Op.POW}.isdisjoint(operations(BITS, "bits"))
    assert_same(module["bits"](37, 70), [[s >> j & 1 for j in range(70)] for s in range(37)])
    assert_same(module["bits"](3, 0), np.zeros((3, 0)))
    assert_same(module["high"](5, 1100), [subseed(5) >> j for j in range(1100)])
    x, j = np.array([[-5], [2.5], [np.inf], [np.nan], [1e300]]), np.arange(5) + np.zeros((5, 1))
    expected = np.floor([x / 2**j, (j - 3) / 2**j, j / 2 ** (j - 2)])
    assert_same(module["any"](x[:, 0]), tuple(expected))
