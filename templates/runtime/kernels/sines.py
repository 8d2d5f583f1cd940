"""Sines and cosines in lanes, with the very bits that C's library gives.

NumPy calls that library, and a chaotic motion must be the same on both targets. But C
takes one number at a time. So this uses Ziv's rounding test: the lanes find each value
to within 0.02 of a unit in the last place. GNU's library is within 0.55, so it must
round the same way unless the value is nearly halfway between two reals. Only those
lanes, about one in seven, call it. A card cannot, but its own library differs from C's
far more often than these values do, so it keeps them.
"""

import math
from typing import Any

from .powers import _polynomial, _product_and_error, _sum_and_error
from .values import _INTEGER, _REAL, _call, _code, _number
from .vectors import _vabs, _vnot, _vrint

# pi / 2, and what rounding took from it.
_RIGHT_ANGLE = math.pi / 2, float.fromhex("0x1.1a62633145c07p-54")

# An error that is made so much larger passes halfway if it was within 0.07 of that.
_MARGIN = 0.5 / (0.5 - 0.07)


def _series_from(first: int, square: Any) -> Any:
    """Return seven terms of Taylor's series, over the power of the first."""
    powers = range(first, first + 14, 2)
    return _polynomial(square, [(-1) ** (n // 2) / math.factorial(n) for n in powers])


def _long_sine(r: Any) -> tuple[Any, Any]:
    """Return the sine of at most pi / 4, as a sum. Large terms keep what they lose."""
    square, square_error = _product_and_error(r, r)
    cube, cube_error = _product_and_error(square, r)
    term, term_error = _product_and_error(cube, -1 / 6)
    total, error = _sum_and_error(r, term)
    lost = term_error - (cube_error + square_error * r) * (1 / 6) - cube * (2**-55 / 3)
    return total, cube * square * _series_from(5, square) + (error + lost)


def _long_cosine(r: Any) -> tuple[Any, Any]:
    square, square_error = _product_and_error(r, r)
    fourth, fourth_error = _product_and_error(square, square)
    term, term_error = _product_and_error(fourth, 1 / 24)
    first, first_error = _sum_and_error(1.0, -0.5 * square)
    total, error = _sum_and_error(first, term)
    lost = term_error + fourth_error * (1 / 24) + fourth * (2**-57 / 3)
    lost = lost + first_error + square_error * (square * (1 / 12) - 0.5)
    return total, fourth * square * _series_from(6, square) + (error + lost)


def _turned_sine(x: Any, name: str, right_angles: int) -> Any:
    """Return the sine of x plus some right angles, which C calls by a name."""
    unit = _code().unit
    if not (unit.is_card or x.width and unit.has_glibc and unit.has_fma):
        return x.lane_by_lane(name)
    k = _vrint(x * (2 / math.pi))
    near = k.llvm("fma", -_RIGHT_ANGLE[0], x)
    r, low = _sum_and_error(near, k * -_RIGHT_ANGLE[1])
    (sine, sine_rest), (cosine, cosine_rest) = _long_sine(r), _long_cosine(r)
    quadrant = (k + 1.5 * 2**52).bits_as(_INTEGER) + right_angles
    is_odd = (quadrant & 1) != 0
    rest = is_odd.where(cosine_rest - low * sine, sine_rest + low * cosine)
    size, error = _sum_and_error(is_odd.where(cosine, sine), rest)
    # Far out, or next to a multiple of pi / 2, r has too few good bits.
    is_reduced = (_vabs(x) < 2.0**20) & (_vabs(near) > 2.0**-20)
    value = ((quadrant & 2) != 0).where(-size, size)
    if unit.is_card:
        return value.unless(_vnot(is_reduced), lambda: x.lane_by_lane(name))
    is_sure = is_reduced & (size + error * _MARGIN == size)
    return _mended(value, _vnot(is_sure), name, x)


def _mended(values: Any, mask: Any, name: str, x: Any) -> Any:
    """Return values in which the lanes of a mask have a function of C's at x."""
    code, bits = _code(), mask.packed()
    given, found, left = code.slot(x.type), code.slot(x.type), code.slot(_INTEGER)
    for slot, value in ((given, x), (found, values), (left, bits)):
        slot.store(value)
    with code.loop(0, _call("llvm.ctpop.i64", bits, bits)):
        bits = left.load(_INTEGER)
        left.store(bits & (bits - 1))
        lane = _call("llvm.cttz.i64", bits, bits, _number(False))
        found.at(_REAL, lane).store(
            given.at(_REAL, lane).load(_REAL).lane_by_lane(name)
        )
    return found.load(_REAL, x.width)


def _vsin(x: Any) -> Any:
    return _turned_sine(x, "sin", 0)


def _vcos(x: Any) -> Any:
    return _turned_sine(x, "cos", 1)
