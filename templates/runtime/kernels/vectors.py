"""Arithmetic for kernels, on one number or on lanes of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .values import _INTEGER, _MASK, _REAL, _call, _code, _emit, _Emitted, _number


def _lanes(first: Any, width: Any) -> Any:
    """Return `first`, `first + 1` and so on. The width is a constant."""
    count = _number(width).constant
    if count == 1:
        return _number(first)
    listed = ", ".join(f"i64 {x}" for x in range(count))
    steps = _Emitted(_INTEGER, f"<{listed}>", count)
    steps.is_run = True
    return steps + first


def _vwhere(condition: Any, a: Any, b: Any) -> Any:
    return condition.where(a, b)


def _vrepeat(x: Any, width: Any) -> Any:
    return x.spread(width.constant) if width.constant > 1 else x


def _vnot(mask: Any) -> Any:
    return ~mask


def _visnan(x: Any) -> Any:
    return x.is_nan()


def _vint(mask: Any) -> Any:
    return mask.to(_INTEGER)


def _vfloat(x: Any) -> Any:
    return x.to(_REAL)


def _vsmall_float(x: Any) -> Any:
    if not (x.width and _code().unit.lacks_conversions):
        return x.to(_REAL)
    return (x + 0x4338000000000000).bits_as(_REAL) - 1.5 * 2**52  # which has those bits


def _vabs(x: Any) -> Any:
    return x.llvm("fabs") if x.kind == _REAL else (x < 0).where(-x, x)


def _vsign(x: Any) -> Any:
    return (x > 0).where(1.0, (x < 0).where(-1.0, _vabs(x)))


def _vfloor(x: Any) -> Any:
    return x.llvm("floor") if x.kind == _REAL else x


def _vceil(x: Any) -> Any:
    return x.llvm("ceil")


def _vrint(x: Any) -> Any:
    return x.llvm("rint")


def _vsqrt(x: Any) -> Any:
    return x.llvm("sqrt")


def _vmin(a: Any, b: Any) -> Any:
    return a.is_nan().where(a, a.at_most(b))


def _vmax(a: Any, b: Any) -> Any:
    return a.is_nan().where(a, (a > b).where(a, b))


def _vfits(x: Any) -> Any:
    """Return whether a number can be made an integer."""
    return _vabs(x) < 2.0**62 if x.kind == _REAL else _number(True).spread(x.width)


def _vtrunc(x: Any) -> Any:
    if x.kind == _INTEGER:
        return x
    fits = _vfits(x)
    if not (x.width and _code().unit.lacks_conversions):
        return fits.where(x, -1.0).to(_INTEGER)
    # An integer from 0 to 2**52 becomes the last bits of this sum.
    small = (_vfloor(x) + 2.0**52).bits_as(_INTEGER) ^ 0x4330000000000000
    return small.unless(small >> 52 != 0, lambda: fits.where(x, -1.0).to(_INTEGER))


def _vcount(x: Any) -> Any:
    return ((x >= 0) & (x <= 2**50) & (x == _vfloor(x))).where(x, 0).to(_INTEGER)


def _vwithin(index: Any, size: Any) -> Any:
    """As an unsigned number, a negative index is too great."""
    index, size = index.alike((size > 0).where(size, 0))
    return _emit(_MASK, f"icmp ult {index}, {size.text}", index.width)


def _vquotient(i: Any, n: Any) -> Any:
    """Divide as reals, which is exact below 2**53. No vector unit divides integers."""
    if n.constant and n.constant.bit_count() == 1:
        return i // n
    return _vtrunc(_vfloor(i.to(_REAL) / n))


def _vhalved(i: Any, times: Any) -> Any:
    return i >> times.at_most(63)


def _vmod(a: Any, b: Any) -> Any:
    """A fused step rounds once. A quotient that was rounded up leaves a rest below 0."""
    a, b = a.alike(b)
    if a.kind == _INTEGER:
        return a - _vquotient(a, b) * b
    times = _vfloor(a / b)
    near = (-times).llvm("fma", b, a)
    is_exact = (_vabs(times) < 2.0**52) & (b > 0) & (b < np.inf)

    def in_general() -> Any:
        rest = a.lane_by_lane("fmod", b)
        rest = ((rest != 0) & ((rest < 0) ^ (b < 0))).where(rest + b, rest)
        return rest.llvm("copysign", b)

    return (near < 0).where(near + b, near).unless(_vnot(is_exact), in_general)


def _vstep_down(x: Any) -> Any:
    return (x == -np.inf).where(np.nan, x.lane_by_lane("nextafter", -np.inf))


def _vmix(state: Any, x: Any) -> Any:
    """Take a step of SplitMix64. Each constant has its 64 bits as a signed integer."""
    z = state + (x + 1) * (0x9E3779B97F4A7C15 - 2**64)
    z = (z ^ (z >> 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    z = (z ^ (z >> 27)) * (0x94D049BB133111EB - 2**64)
    return z ^ (z >> 31)


def _vtop(state: Any) -> Any:
    return state >> 11


# These stay C's, as NumPy's do, so that a chaotic motion is the same on both targets.
def _vtan(x: Any) -> Any:
    return x.lane_by_lane("tan")


def _vatan2(y: Any, x: Any) -> Any:
    return y.lane_by_lane("atan2", x)


def _across(join: Callable[[Any, Any], Any], x: Any) -> Any:
    """Join all the lanes, half with half."""
    while x.width > 1:
        half = x.width // 2
        x = join(x.shuffled(range(half), x), x.shuffled(range(half, 2 * half), x))
    return x.lane(0)


def _vsum(x: Any) -> Any:
    return _across(lambda a, b: a + b, x)


def _vproduct(x: Any) -> Any:
    return _across(lambda a, b: a * b, x)


def _vmost(x: Any) -> Any:
    return _across(_vmax, x)


def _vleast(x: Any) -> Any:
    return _across(_vmin, x)


def _vlongest(count: Any, mask: Any) -> Any:
    return _vmost(mask.where(count, 0)) if count.width else count


def _vany(mask: Any) -> Any:
    return mask.packed() != 0


def _vfirst(mask: Any) -> Any:
    """Return the number of the first lane in which a mask holds. There must be one."""
    bits = mask.packed()
    return _call("llvm.cttz.i64", bits, bits, _number(False))


def _vlane(x: Any, number: Any) -> Any:
    return x.lane(number)


def _vinsert(x: Any, number: Any, value: Any) -> Any:
    return x.with_lane(number, value)
