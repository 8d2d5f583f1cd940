"""Arithmetic for kernels, on one number or on lanes of them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .lanes import _LACKS_CONVERSIONS, _MASK, _REAL, _WHOLE, _traced


@_traced
def _vwhere(condition: Any, a: Any, b: Any) -> Any:
    return condition.where(a, b)


@_traced
def _vnot(mask: Any) -> Any:
    return mask ^ True


@_traced
def _visnan(x: Any) -> Any:
    return x != x


@_traced
def _vint(mask: Any) -> Any:
    return mask.to(_WHOLE)


@_traced
def _vfloat(x: Any) -> Any:
    return x.to(_REAL)


@_traced
def _vabs(x: Any) -> Any:
    return x.llvm("fabs") if x.kind == _REAL else (x < 0).where(-x, x)


@_traced
def _vsign(x: Any) -> Any:
    return (x > 0).where(1.0, (x < 0).where(-1.0, _vabs(x)))


@_traced
def _vfloor(x: Any) -> Any:
    return x.llvm("floor")


@_traced
def _vceil(x: Any) -> Any:
    return x.llvm("ceil")


@_traced
def _vrint(x: Any) -> Any:
    return x.llvm("rint")


@_traced
def _vsqrt(x: Any) -> Any:
    return x.llvm("sqrt")


@_traced
def _vmin(a: Any, b: Any) -> Any:
    return (a != a).where(a, (a < b).where(a, b))


@_traced
def _vmax(a: Any, b: Any) -> Any:
    return (a != a).where(a, (a > b).where(a, b))


@_traced
def _vtrunc(x: Any) -> Any:
    fits = _vabs(x) < 2.0**62
    if not (x.width and _LACKS_CONVERSIONS):
        return fits.where(x, -1.0).to(_WHOLE)
    # A whole number from 0 to 2**52 becomes the last bits of this sum.
    small = (_vfloor(x) + 2.0**52).bits_as(_WHOLE) ^ 0x4330000000000000
    return small.unless(small >> 52 != 0, lambda: fits.where(x, -1.0).to(_WHOLE))


@_traced
def _vcount(x: Any) -> Any:
    return ((x >= 0) & (x <= 2.0**50) & (x == _vfloor(x))).where(x, 0.0).to(_WHOLE)


@_traced
def _vwithin(index: Any, size: Any) -> Any:
    index, size = index.alike(
        _vmax(size, size * 0)
    )  # as unsigned, a negative index is too great
    return index.new(index.builder.icmp_unsigned("<", index.value, size.value))


@_traced
def _vquotient(i: Any, n: Any) -> Any:
    """Divide as reals, which is exact below 2**53. No vector unit divides integers."""
    return _vtrunc(_vfloor(i.to(_REAL) / n))


@_traced
def _vmod(a: Any, b: Any) -> Any:
    a, b = a.alike(b)
    if a.kind == _WHOLE:
        return a - _vquotient(a, b) * b
    is_exact = (a >= 0) & (a < 2.0**53) & (b >= 1) & (b < 2.0**53)
    is_exact = is_exact & (a == _vfloor(a)) & (b == _vfloor(b))

    def in_general() -> Any:
        rest = a.lane_by_lane("fmod", b)
        return ((rest != 0) & ((rest < 0) ^ (b < 0))).where(rest + b, rest)

    return (a - _vfloor(a / b) * b).unless(_vnot(is_exact), in_general)


@_traced
def _vstep_down(x: Any) -> Any:
    return (x == -np.inf).where(np.nan, x.lane_by_lane("nextafter", -np.inf))


@_traced
def _vmix(state: Any, x: Any) -> Any:
    """Take a step of SplitMix64. Each constant has its 64 bits as a signed integer."""
    z = state + (x + 1) * (0x9E3779B97F4A7C15 - 2**64)
    z = (z ^ (z >> 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    z = (z ^ (z >> 27)) * (0x94D049BB133111EB - 2**64)
    return z ^ (z >> 31)


@_traced
def _vtop(state: Any) -> Any:
    return state >> 11


@_traced
def _vpow(a: Any, b: Any) -> Any:
    return a.lane_by_lane("pow", b)


@_traced
def _vsin(x: Any) -> Any:
    return x.lane_by_lane("sin")


@_traced
def _vcos(x: Any) -> Any:
    return x.lane_by_lane("cos")


@_traced
def _vtan(x: Any) -> Any:
    return x.lane_by_lane("tan")


@_traced
def _vtanh(x: Any) -> Any:
    return x.lane_by_lane("tanh")


@_traced
def _vlog1p(x: Any) -> Any:
    return x.lane_by_lane("log1p")


@_traced
def _vexpm1(x: Any) -> Any:
    return x.lane_by_lane("expm1")


# ln 2 in two parts. The first has 21 zeros at its end, so its multiples are exact.
_LN2 = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")


def _polynomial(x: Any, factors: list[Any]) -> Any:
    """Sum factors[k] * x**k in pairs, so that few steps wait for one another."""
    while len(factors) > 1:
        pairs = zip(factors[::2], factors[1::2], strict=False)
        odd = factors[len(factors) // 2 * 2 :]
        factors, x = [x.llvm("fmuladd", b, a) for a, b in pairs] + odd, x * x
    return factors[0]


@_traced
def _vexp(x: Any) -> Any:
    """Return 2**k * exp(r), where |r| <= ln(2) / 2, to within one unit in the last place."""
    near = (x > -746.0).where((x < 710.0).where(x, 710.0), -746.0)
    k = _vrint(near * (1 / math.log(2)))
    high, low = near - k * _LN2[0], k * _LN2[1]
    r = high - low
    rest = r * r * _polynomial(r, [1 / math.factorial(n) for n in range(2, 14)])
    # The power is applied in halves, as it may be too large or small for a real.
    power = (k + (2.0**52 + 2 * 1023)).bits_as(_WHOLE) & 0xFFF
    first, second = ((n << 52).bits_as(_REAL) for n in (power >> 1, (power + 1) >> 1))
    return (x != x).where(x, (1 + (high + (rest - low))) * first * second)


@_traced
def _vlog(x: Any) -> Any:
    """Return k ln 2 + ln(1 + f), by the series of 2 atanh(f / (2 + f)), as for exp."""
    is_tiny = x < 2.0**-1022
    bits = is_tiny.where(x * 2.0**54, x).bits_as(_WHOLE)
    # Adding this carries into the exponent just where the fraction passes sqrt(2).
    exponent = (bits + 0x95F619980C433) >> 52
    f = (bits - ((exponent - 1023) << 52)).bits_as(_REAL) - 1
    k = exponent.to(_REAL) - is_tiny.where(1077.0, 1023.0)
    s, half = f / (2 + f), 0.5 * f * f
    rest = s * s * _polynomial(s * s, [2 / n for n in range(3, 25, 2)])
    result = k * _LN2[0] + (f - (half - (s * (half + rest) + k * _LN2[1])))
    extreme = (x == 0).where(-np.inf, (x > 0).where(x, np.nan))
    return ((x > 0) & (x < np.inf)).where(result, extreme)


def _across(join: Callable[[Any, Any], Any], x: Any) -> Any:
    """Join all the lanes, half with half."""
    while x.width > 1:
        half = x.width // 2
        x = join(x.shuffled(range(half)), x.shuffled(range(half, 2 * half)))
    return x.lane(_WHOLE(0))


@_traced
def _vsum(x: Any) -> Any:
    return _across(lambda a, b: a + b, x)


@_traced
def _vproduct(x: Any) -> Any:
    return _across(lambda a, b: a * b, x)


@_traced
def _vmost(x: Any) -> Any:
    return _across(_vmax, x)


@_traced
def _vleast(x: Any) -> Any:
    return _across(_vmin, x)


@_traced
def _vlongest(count: Any, mask: Any) -> Any:
    return _vmost(mask.where(count, 0)) if count.width else count


@_traced
def _vany(mask: Any) -> Any:
    return mask.packed() != 0


@_traced
def _vfirst(mask: Any) -> Any:
    """Return the number of the first lane in which a mask holds. There must be one."""
    bits = mask.packed()
    return bits.new(bits.builder.cttz(bits.value, _MASK(False)))


@_traced
def _vlane(x: Any, number: Any) -> Any:
    return x.lane(number.value)
