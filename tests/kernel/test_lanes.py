"""Arithmetic on lanes, as real machine code, against NumPy and exact arithmetic."""

import decimal
import math

import numpy as np
import pytest
from harness import doorway
from seeds import subseed

PROGRAM = """
fn each(x: Tensor[N], y: Tensor[N], table: Tensor[K]) ↦
  [let (a, b) ≔ (x[i], y[i]) in
   (exp(a), ln(a), mod(a, b), min(a, b), max(a, b), sign(a), round(a), table[a],
    sum(k · (a > k) for k < 3), a^b, expm1(a), tanh(a), log1p(a))
   for i < N]
fn seeds(x: Tensor[N]) ↦ [sum(subseed(x[i], k) / 2 for k < 2) for i < N]
"""
AWKWARD = [0, -0.0, 1, -1, 0.5, -0.5, 2.5, 3, 7, -7.25, 1e-310, 709.7, 710, -745, -746, 1e300]
AWKWARD += [2.0**51, 2.0**52, 2.0**52 + 1, 2.0**53, 2.0**62, 2.0**63, np.inf, -np.inf, np.nan]
TABLE = np.arange(10.0, 18.0)
pytestmark = pytest.mark.usefixtures("unchecked_indices")  # `table[a]` is read at any number


def each(x, y):
    return doorway(PROGRAM, "each", "numba")(x, y, TABLE)


def test_a_remainder_has_the_bits_that_numpy_gives():
    rng = np.random.default_rng(0)
    b = rng.choice([1, 2, 3, 0.1, 2 * np.pi, 1e-310, 1e300, -0.3], 4000)
    a = b * np.rint(rng.normal(size=4000) * 10.0 ** rng.integers(-1, 8, 4000))
    near = [np.nextafter(a, -np.inf), np.nextafter(a, np.inf), a * rng.random(4000)]
    a = np.concatenate([a, *near, np.fmod(a, 1e290) * 1e12])
    assert each(a, np.tile(b, 5))[2].tobytes() == np.mod(a, np.tile(b, 5)).tobytes()


def test_awkward_values_give_what_numpy_gives():
    a, b = (x.ravel() for x in np.meshgrid(AWKWARD, AWKWARD))
    is_position = np.isin(a, np.arange(len(TABLE)))
    with np.errstate(all="ignore"):
        read = np.where(is_position, TABLE[np.where(is_position, a, 0).astype(int)], 0)
        expected = np.exp(a), np.log(a), np.mod(a, b), np.minimum(a, b), np.maximum(a, b)
        expected += np.sign(a), np.rint(a), read, (a > 1) + 2.0 * (a > 2)
        expected += np.float_power(a, b), np.expm1(a), np.tanh(a), np.log1p(a)
    for actual, wanted in zip(each(a, b), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=5e-16, atol=5e-324)


@pytest.mark.parametrize(("result", "exact"), [(0, "exp"), (1, "ln")])
def test_exp_and_ln_are_within_one_unit_in_the_last_place(result, exact):
    rng = np.random.default_rng(0)
    wide = rng.uniform(-740, 709, 1000)
    x = np.r_[wide, rng.normal(size=1000)] if exact == "exp" else np.exp(np.r_[wide, wide / 2000])
    with decimal.localcontext(prec=40):
        for given, got in zip(x, each(x, x)[result], strict=True):
            error = decimal.Decimal(got) - getattr(decimal.Decimal(given), exact)()
            assert abs(error) < math.ulp(got)


@pytest.mark.parametrize(
    ("result", "function"), [(10, math.expm1), (11, math.tanh), (12, math.log1p)]
)
def test_their_kin_are_within_a_few(result, function):
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(-1, 1, 5000), rng.uniform(0, 709, 1000), 2.0 ** -np.arange(1070)]
    x = x if function is math.log1p else np.r_[x, -x]
    np.testing.assert_array_max_ulp(each(x, x)[result], np.array([*map(function, x)]), 4)


def test_a_power_is_within_one_unit_and_exact_where_it_can_be():
    rng = np.random.default_rng(0)
    a = np.exp(rng.normal(size=3000) * rng.choice([1e-9, 0.3, 3, 100], 3000))
    b = rng.uniform(-700, 700, 3000) * rng.choice([1, 1e-3], 3000) / np.log(a)
    np.testing.assert_array_max_ulp(each(a, b)[9], np.array([*map(math.pow, a, b)]), 1)
    cases = [(n, k, n**k) for n in range(-99, 3000) for k in range(54) if abs(n**k) < 2**53]
    cases += [(n**k, 1 / k, n) for n in range(3000) for k in (2, 4)]
    cases += [(2, k, 2.0**k) for k in range(-1074, 1024)]
    a, b, powers = np.array(cases, float).T
    np.testing.assert_array_equal(each(a, b)[9], powers)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_sine_in_lanes_has_the_bits_that_c_gives(name):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 200_000) * rng.choice([1e-6, 0.2, 0.8, 4, 1e3, 2e6], 200_000)
    near = np.arange(-5000, 5000) * np.pi / 4 + rng.choice([0, 1e-9, 1e-6, 1e-5], 10_000)
    x = np.r_[x, near, AWKWARD[:-3]]
    f = doorway(f"fn f(x: Scalar) ↦ {name}(x)", "f", "numba")
    expected = np.array([*map(getattr(math, name), x)])
    np.testing.assert_array_equal(f(x).view(np.int64), expected.view(np.int64))
    assert np.isnan(f(AWKWARD[-3:] * 6)).all()


def test_large_whole_numbers_pass_through_lanes_exactly():
    seeds = np.r_[np.arange(20), 2 ** np.arange(30, 54), 2**53 - 1, 2**52 + 1]
    expected = [sum(subseed(int(x), k) / 2 for k in range(2)) for x in seeds]
    assert doorway(PROGRAM, "seeds", "numba")(seeds).tolist() == expected
