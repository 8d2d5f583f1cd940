"""Arithmetic on lanes, as real machine code, against NumPy and exact arithmetic."""

import decimal
import math

import numpy as np
import pytest
from harness import doorway

PROGRAM = """
fn each(x: Tensor[N], y: Tensor[N], table: Tensor[K]) ↦
  [let (a, b) ≔ (x[i], y[i]) in
   (exp(a), ln(a), mod(a, b), min(a, b), max(a, b), sign(a), round(a), table[a],
    sum(k · (a > k) for k < 3))
   for i < N]
fn seeds(x: Tensor[N]) ↦ [sum(subseed(x[i], k) / 2 for k < 2) for i < N]
"""
AWKWARD = [0, -0.0, 1, -1, 0.5, -0.5, 2.5, 3, 7, -7.25, 1e-310, 709.7, 710, -745, -746, 1e300]
AWKWARD += [2.0**51, 2.0**52, 2.0**52 + 1, 2.0**53, 2.0**62, 2.0**63, np.inf, -np.inf, np.nan]
TABLE = np.arange(10.0, 18.0)


def each(x, y):
    return doorway(PROGRAM, "each", "numba")(x, y, TABLE)


def test_awkward_values_give_what_numpy_gives():
    a, b = (x.ravel() for x in np.meshgrid(AWKWARD, AWKWARD))
    is_position = np.isin(a, np.arange(len(TABLE)))
    with np.errstate(all="ignore"):
        read = np.where(is_position, TABLE[np.where(is_position, a, 0).astype(int)], 0)
        expected = np.exp(a), np.log(a), np.mod(a, b), np.minimum(a, b), np.maximum(a, b)
        expected += np.sign(a), np.rint(a), read, (a > 1) + 2.0 * (a > 2)
    for actual, wanted in zip(each(a, b), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=3e-16, atol=5e-324)


@pytest.mark.parametrize(("result", "exact"), [(0, "exp"), (1, "ln")])
def test_exp_and_ln_are_within_one_unit_in_the_last_place(result, exact):
    rng = np.random.default_rng(0)
    wide = rng.uniform(-740, 709, 1000)
    x = np.r_[wide, rng.normal(size=1000)] if exact == "exp" else np.exp(np.r_[wide, wide / 2000])
    with decimal.localcontext(prec=40):
        for given, got in zip(x, each(x, x)[result], strict=True):
            error = decimal.Decimal(got) - getattr(decimal.Decimal(given), exact)()
            assert abs(error) < math.ulp(got)


def test_large_whole_numbers_pass_through_lanes_exactly():
    seeds = np.r_[np.arange(20), 2 ** np.arange(30, 54), 2**53 - 1, 2**52 + 1]

    def mixed(state, x):
        z = (state + (x + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    expected = [sum((mixed(mixed(0, int(x)), k) >> 11) / 2 for k in range(2)) for x in seeds]
    assert doorway(PROGRAM, "seeds", "numba")(seeds).tolist() == expected
