"""Exponentials, logarithms and powers, on one number or on lanes of them.

C's library has no vector forms. One number takes the same steps as a lane, so a
result's bits do not depend on what ran beside it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .values import _INTEGER, _REAL, _code, _usually
from .vectors import _vabs, _vany, _vfloor, _vnot, _vrint

# ln 2 in two parts. The first has 21 zeros at its end, so its multiples are exact.
_LN2 = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")

_BITS_OF_MINUS_ZERO = -(2**63)

# (2 atanh(s) - 2s) / s**3 in powers of s**2, fitted by Remez's method for |s| < 0.172.
_ATANH = [
    0.6666666666666666,
    0.4000000000000625,
    0.28571428569085927,
    0.2222222264678711,
    0.18181775666463584,
    0.15387090709621393,
    0.13250119327118853,
    0.13251317390187897,
]


def _mostly(is_usual: Any, usual: Any, rare: Callable[[], Any]) -> Any:
    """Choose a value. For one number that is a branch, so nothing waits for the test."""
    if is_usual.width:
        return is_usual.where(usual, rare())
    return _code().choice(_usually(is_usual), lambda: usual, rare)


def _polynomial(x: Any, factors: list[Any]) -> Any:
    """Sum factors[k] * x**k in pairs, so that few steps wait for one another."""
    while len(factors) > 1:
        pairs = zip(factors[::2], factors[1::2], strict=False)
        odd = factors[len(factors) // 2 * 2 :]
        factors, x = [x.llvm("fmuladd", b, a) for a, b in pairs] + odd, x * x
    return factors[0]


def _exp_parts(x: Any, extra: Any = None) -> tuple[Any, Any, Any]:
    """Return k, r and a small rest, where exp(x + extra) = 2**k * (1 + r + rest)."""
    is_near = (x > -746.0) & (x < 710.0)
    near = _mostly(is_near, x, lambda: (x > 0).where(710.0, -746.0))
    k = _vrint(near * (1 / math.log(2)))
    high, low = near - k * _LN2[0], k * _LN2[1]
    if extra is not None:
        low = low - _mostly(is_near, extra, lambda: 0.0)
    r = high - low
    series = _polynomial(r, [1 / math.factorial(n) for n in range(2, 14)])
    return k, high, r * r * series - low


def _scaled(x: Any, k: Any) -> Any:
    """Multiply by 2**k in halves, as that may be too large or small for a real."""
    power = (k + (2.0**52 + 2 * 1023)).bits_as(_INTEGER) & 0xFFF
    first, second = ((n << 52).bits_as(_REAL) for n in (power >> 1, (power + 1) >> 1))
    return x * first * second


def _sum_and_error(larger: Any, smaller: Any) -> tuple[Any, Any]:
    total = larger + smaller
    return total, smaller - (total - larger)


def _product_and_error(a: Any, b: Any) -> tuple[Any, Any]:
    product = a * b
    return product, a.llvm("fma", b, -product)


def _exp_of_sum(x: Any, extra: Any = None) -> Any:
    k, r, rest = _exp_parts(x, extra)
    total, error = _sum_and_error(1.0, r)
    return _scaled(total + (error + rest), k)


def _vexp(x: Any) -> Any:
    return _mostly(_vnot(x.is_nan()), _exp_of_sum(x), lambda: x)


def _vexpm1(x: Any) -> Any:
    k, r, rest = _exp_parts((x > -40.0).where(x, -40.0))
    one = _scaled(1.0, -k)
    result = _scaled((1 - one + r) + rest, k)
    return (_vabs(x) > 0).where(result, x)


def _vtanh(x: Any) -> Any:
    """exp(2x) is 2**k (even + odd) / (even - odd), by a Padé approximant of degree 6.

    Its division then merges with that of tanh x = (exp(2x) - 1) / (exp(2x) + 1).
    """
    size = (_vabs(x) > 20).where(20.0, _vabs(x))
    # The last bits of this sum are the exponent of 2**k. A low k spares cancellation.
    shifted = (size - 0.07).llvm("fmuladd", 2 / math.log(2), 2.0**52 + 1023)
    k = shifted - (2.0**52 + 1023)
    scale = (shifted.bits_as(_INTEGER) << 52).bits_as(_REAL)
    r = k.llvm("fmuladd", -_LN2[1] / 2, k.llvm("fmuladd", -_LN2[0] / 2, size))
    square = r * r
    rest = square * _polynomial(square, [5 / 11, 2 / 99, 1 / 10395])  # even - 1
    odd = (r * square).llvm("fmuladd", _polynomial(square, [4 / 33, 1 / 495]), r)
    above = odd.llvm("fmuladd", scale + 1, rest.llvm("fmuladd", scale - 1, scale - 1))
    below = (rest - odd).llvm("fmuladd", 2.0, above + 2)
    return (above / below).llvm("copysign", x)


def _log_parts(x: Any) -> tuple[Any, Any]:
    """Return k and f, where x = 2**k * (1 + f), and 1 + f is within sqrt(2) of 1."""
    is_normal = x >= 2.0**-1022
    bits = _mostly(is_normal, x, lambda: x * 2.0**54).bits_as(_INTEGER)
    # Adding this carries into the exponent just where the fraction passes sqrt(2).
    exponent = (bits + 0x95F619980C433) >> 52
    f = (bits - ((exponent - 1023) << 52)).bits_as(_REAL) - 1
    shifted = (exponent | 0x4330000000000000).bits_as(_REAL)
    return shifted - _mostly(is_normal, 2.0**52 + 1023, lambda: 2.0**52 + 1077), f


def _vlog(x: Any) -> Any:
    """ln(1 + f) is 2 atanh(s), where s = f / (2 + f), whose series soon converges."""
    k, f = _log_parts(x)
    s, half = f / (2 + f), 0.5 * f * f
    small = s.llvm("fmuladd", half, k * _LN2[1])
    rest = (s * s * s).llvm("fmuladd", _polynomial(s * s, _ATANH), small)
    result = k.llvm("fmuladd", _LN2[0], f - (half - rest))

    def extreme() -> Any:
        return (x == 0).where(-np.inf, (x > 0).where(x, np.nan))

    return _mostly((x > 0) & (x < np.inf), result, extreme)


def _vlog1p(x: Any) -> Any:
    total, error = _sum_and_error(1.0, x)
    logarithm = _vlog(total)
    result = (_vabs(logarithm) < np.inf).where(logarithm + error / total, logarithm)
    return (x == 0).where(x, result)


def _long_log(x: Any) -> tuple[Any, Any]:
    """Return the logarithm of a finite x above 0 as a sum, good to about 64 bits."""
    k, f = _log_parts(x)
    divisor, divisor_error = _sum_and_error(2.0, f)
    inverse = 1 / divisor
    s = f * inverse
    s_error = ((-s).llvm("fma", divisor, f) - s * divisor_error) * inverse
    square, square_error = _product_and_error(s, s)
    cube, cube_error = _product_and_error(square, s)
    term, term_error = _product_and_error(cube, 2 / 3)
    # What each rounding lost, that of 2 / 3 included, and then the later terms.
    rest = (
        term_error + (cube_error + s * square_error) * (2 / 3) + cube * (2.0**-53 / 3)
    )
    rest = rest + 2 * s_error * (1 + square * (1 + square))
    rest = rest + cube * square * _polynomial(square, [2 / n for n in range(5, 27, 2)])
    series, series_error = _sum_and_error(2 * s, term)
    total, error = _sum_and_error(k * _LN2[0], series)
    return _sum_and_error(total, error + (series_error + rest) + k * _LN2[1])


def _vpow(a: Any, b: Any) -> Any:
    """A small multiple of a half, as CRRA utility has, needs no logarithm."""
    a, b = a.to(_REAL), b.to(_REAL)
    if b.constant is not None:  # the compiler has dealt with the small ones
        return _power_by_logarithm(a, b)
    is_small = (_vabs(b) <= 10) & (2 * b == _vfloor(2 * b))
    found = _code().choice(_vany(is_small), lambda: _small_power(a, b), lambda: b)
    return _code().choice(
        _vany(_vnot(is_small)),
        lambda: is_small.where(found, _power_by_logarithm(a, b)),
        lambda: found,
    )


def _small_power(a: Any, b: Any) -> Any:
    """Square and multiply, in the steps that the compiler takes for a constant b."""
    halves = (_vabs(2 * b) + 2.0**52).bits_as(_INTEGER)
    has_half, choice = (halves & 1) != 0, _code().choice
    a = has_half.where((a == -np.inf).where(np.inf, a + 0.0), a)
    whole = ((halves & 16) != 0).where(a, 1.0)
    for bit in (8, 4, 2):
        whole = whole * whole * ((halves & bit) != 0).where(a, 1.0)
    power = whole.unless(has_half, lambda: whole * a.llvm("sqrt"))
    return choice(_vany(b < 0), lambda: (b < 0).where(1 / power, power), lambda: power)


def _power_by_logarithm(a: Any, b: Any) -> Any:
    """exp(b ln a), with enough bits that a power which a real can hold is exact."""
    a, b = a.alike(b)
    high, low = _long_log(_vabs(a))
    exponent, error = _product_and_error(b, high)
    size = _exp_of_sum(exponent, error + b * low)
    is_finite = (_vabs(a) < np.inf) & (_vabs(b) < 2.0**900)

    def of_any() -> Any:
        signed = (b == 2 * _vfloor(0.5 * b)).where(size, -size)
        of_zero = (b > 0).where(0.0, (b < 0).where(np.inf, 1.0))
        result = (a == 0).where(of_zero, (b == _vfloor(b)).where(signed, np.nan))
        is_plain = is_finite & (a.bits_as(_INTEGER) != _BITS_OF_MINUS_ZERO)
        return result.unless(_vnot(is_plain), lambda: a.lane_by_lane("pow", b))

    return size.unless(_vnot(is_finite & (a > 0)), of_any)
