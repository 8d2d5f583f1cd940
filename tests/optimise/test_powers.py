"""A small constant exponent needs no logarithm, and gives what C's `pow` does."""

import numpy as np
import pytest
from harness import module_for, operations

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
