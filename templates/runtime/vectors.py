"""Arithmetic for kernels, on one number or on lanes of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .lanes import _INTEGER, _LACKS_CONVERSIONS, _MASK, _REAL, _traced


@_traced
def _vwhere(condition: Any, a: Any, b: Any) -> Any:
    return condition.where(a, b)


@_traced
def _vnot(mask: Any) -> Any:
    return mask ^ True


@_traced
def _visnan(x: Any) -> Any:
    return x.is_nan()


@_traced
def _vint(mask: Any) -> Any:
    return mask.to(_INTEGER)


@_traced
def _vfloat(x: Any) -> Any:
    return x.to(_REAL)


@_traced
def _vsmall_float(x: Any) -> Any:
    if not (x.width and _LACKS_CONVERSIONS):
        return x.to(_REAL)
    return (x + 0x4338000000000000).bits_as(_REAL) - 1.5 * 2**52  # which has those bits


@_traced
def _vabs(x: Any) -> Any:
    return x.llvm("fabs") if x.kind == _REAL else (x < 0).where(-x, x)


@_traced
def _vsign(x: Any) -> Any:
    return (x > 0).where(1.0, (x < 0).where(-1.0, _vabs(x)))


@_traced
def _vfloor(x: Any) -> Any:
    return x.llvm("floor") if x.kind == _REAL else x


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
    return a.is_nan().where(a, (a < b).where(a, b))


@_traced
def _vmax(a: Any, b: Any) -> Any:
    return a.is_nan().where(a, (a > b).where(a, b))


@_traced
def _vfits(x: Any) -> Any:
    """Return whether a number can be made an integer."""
    return _vabs(x) < 2.0**62 if x.kind == _REAL else x.new(_MASK(True)).spread(x.width)


@_traced
def _vtrunc(x: Any) -> Any:
    if x.kind == _INTEGER:
        return x
    fits = _vfits(x)
    if not (x.width and _LACKS_CONVERSIONS):
        return fits.where(x, -1.0).to(_INTEGER)
    # A whole number from 0 to 2**52 becomes the last bits of this sum.
    small = (_vfloor(x) + 2.0**52).bits_as(_INTEGER) ^ 0x4330000000000000
    return small.unless(small >> 52 != 0, lambda: fits.where(x, -1.0).to(_INTEGER))


@_traced
def _vcount(x: Any) -> Any:
    return ((x >= 0) & (x <= 2**50) & (x == _vfloor(x))).where(x, 0).to(_INTEGER)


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
    if a.kind == _INTEGER:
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


# These stay C's, as NumPy's do, so that a chaotic motion is the same on both targets.
@_traced
def _vsin(x: Any) -> Any:
    return x.lane_by_lane("sin")


@_traced
def _vcos(x: Any) -> Any:
    return x.lane_by_lane("cos")


@_traced
def _vtan(x: Any) -> Any:
    return x.lane_by_lane("tan")


def _across(join: Callable[[Any, Any], Any], x: Any) -> Any:
    """Join all the lanes, half with half."""
    while x.width > 1:
        half = x.width // 2
        x = join(x.shuffled(range(half)), x.shuffled(range(half, 2 * half)))
    return x.lane(_INTEGER(0))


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
