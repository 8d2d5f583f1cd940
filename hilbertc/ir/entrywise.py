"""The primitives that work entry by entry: one record each, with all that is known of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, Kind, Node
from hilbertc.ir.operations import Op

Bounds = tuple[int, int] | None


@dataclass(frozen=True)
class Entrywise:
    """`array` and `scalar` spell it for NumPy and for a kernel; `binding` is Python's precedence.

    `bounds` gives the range of the result from whole operands, or None where it may not be whole.
    A result that could be −0 is not whole, since `1 / −0` would show the difference.
    """

    meaning: Callable[..., Any]
    array: str
    scalar: str = ""
    binding: int = 9
    kind: Kind = Kind.REAL
    bounds: Callable[..., Bounds] | None = None


def _product(a: Node, b: Node) -> Bounds:
    if (a.low <= 0 <= a.high and b.low < 0) or (b.low <= 0 <= b.high and a.low < 0):
        return None
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    return min(corners), max(corners)


def _negation(a: Node) -> Bounds:
    return None if a.low <= 0 <= a.high else (-a.high, -a.low)


def _remainder(_: Node, b: Node) -> Bounds:
    return (0, b.high - 1) if b.low > 0 else None


def _truncated(x: Any) -> Any:
    return np.where(np.abs(x) < 2.0**62, np.trunc(x) + 0.0, -1.0)


def _natural(x: Any) -> Any:
    return np.where((x == np.floor(x)) & (x > 0) & (x <= LARGEST_COUNT), x, 0.0)


def _below(x: Any) -> Any:
    return np.where(x == -np.inf, np.nan, np.nextafter(x, -np.inf))


def _mixed(state: Any, x: Any) -> Any:
    step = (np.asarray(x).astype(np.int64) + 1).astype(np.uint64)
    z = np.asarray(state).view(np.uint64) + step * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31))).view(np.float64)


def _top_bits(state: Any) -> Any:
    return np.asarray(state).view(np.uint64) >> np.uint64(11)


def _test(meaning: Callable[..., Any], spelling: str, binding: int) -> Entrywise:
    return Entrywise(meaning, spelling, binding=binding, kind=Kind.MASK)


ENTRYWISE = {
    Op.ADD: Entrywise(
        np.add, "{} + {}", binding=6, bounds=lambda a, b: (a.low + b.low, a.high + b.high)
    ),
    Op.SUB: Entrywise(
        np.subtract, "{} - {}", binding=6, bounds=lambda a, b: (a.low - b.high, a.high - b.low)
    ),
    Op.MUL: Entrywise(np.multiply, "{} * {}", binding=7, bounds=_product),
    Op.DIV: Entrywise(np.divide, "{} / {}", binding=7),
    Op.NEG: Entrywise(np.negative, "-{}", binding=8, bounds=_negation),
    # Unlike np.power, this takes no short cut at an exponent of 0.5, which is wrong for −inf.
    Op.POW: Entrywise(np.float_power, "np.float_power({}, {})", "np.power({}, {})"),
    Op.MOD: Entrywise(np.mod, "np.mod({}, {})", "_remainder({}, {})", bounds=_remainder),
    Op.ABS: Entrywise(np.abs, "abs({})", bounds=lambda a: (0, max(-a.low, a.high))),
    Op.FLOOR: Entrywise(np.floor, "np.floor({})"),
    Op.CEIL: Entrywise(np.ceil, "np.ceil({})"),
    Op.ROUND: Entrywise(np.rint, "np.rint({})"),
    Op.SIGN: Entrywise(np.sign, "np.sign({})"),
    Op.TANH: Entrywise(np.tanh, "np.tanh({})"),
    Op.LOG1P: Entrywise(np.log1p, "np.log1p({})"),
    Op.EXPM1: Entrywise(np.expm1, "np.expm1({})"),
    Op.SQRT: Entrywise(np.sqrt, "np.sqrt({})"),
    Op.EXP: Entrywise(np.exp, "np.exp({})"),
    Op.LN: Entrywise(np.log, "np.log({})"),
    Op.SIN: Entrywise(np.sin, "np.sin({})"),
    Op.COS: Entrywise(np.cos, "np.cos({})"),
    Op.TAN: Entrywise(np.tan, "np.tan({})"),
    Op.MIN: Entrywise(
        np.minimum,
        "np.minimum({}, {})",
        "_lesser({}, {})",
        bounds=lambda a, b: (min(a.low, b.low), min(a.high, b.high)),
    ),
    Op.MAX: Entrywise(
        np.maximum,
        "np.maximum({}, {})",
        "_greater({}, {})",
        bounds=lambda a, b: (max(a.low, b.low), max(a.high, b.high)),
    ),
    Op.EQ: _test(np.equal, "{} == {}", 3),
    Op.NE: _test(np.not_equal, "{} != {}", 3),
    Op.LT: _test(np.less, "{} < {}", 3),
    Op.LE: _test(np.less_equal, "{} <= {}", 3),
    Op.AND: _test(np.logical_and, "{} & {}", 5),
    Op.OR: _test(np.logical_or, "{} | {}", 4),
    Op.NOT: _test(np.logical_not, "np.logical_not({})", 9),
    # select(mask, a, b) takes its kind and bounds from a and b.
    Op.SELECT: Entrywise(lambda c, a, b: np.where(c != 0, a, b), "_where({}, {}, {})"),
    # floor(i / n) for whole i and n, where n > 0.
    Op.QUOTIENT: Entrywise(
        np.floor_divide, "{} // {}", binding=7, bounds=lambda i, _: (min(i.low, 0), max(i.high, 0))
    ),
    # A mask as the number 0 or 1.
    Op.NUMBER: Entrywise(
        np.positive, "_cast({}, np.int64)", "int({})", kind=Kind.WHOLE, bounds=lambda _: (0, 1)
    ),
    # x as an integer if it is whole, and otherwise some integer that differs from x.
    Op.TRUNC: Entrywise(
        _truncated, "_whole({})", "_trunc({})", kind=Kind.WHOLE, bounds=lambda _: (-(2**63), 2**63)
    ),
    # x if it can be a count, and otherwise 0.
    Op.NATURAL: Entrywise(
        _natural, "_natural({})", "_count({})", kind=Kind.WHOLE, bounds=lambda _: (0, LARGEST_COUNT)
    ),
    # Whether whole i is a position of an axis of size n.
    Op.INSIDE: Entrywise(
        lambda i, n: (i >= 0) & (i < n), "_inside({}, {})", "_within({}, {})", kind=Kind.MASK
    ),
    # mix(state, x): a step of SplitMix64 on whole x, from the state 0 or another `mix`. Its 64 bits
    # are no number: targets hold them as an int64, and the interpreter as a float64's bits.
    Op.MIX: Entrywise(_mixed, "_mix({}, {})", kind=Kind.WHOLE, bounds=lambda *_: (-(2**63), 2**63)),
    # The top 53 bits of a `mix`.
    Op.TOP: Entrywise(_top_bits, "_top({})", kind=Kind.WHOLE, bounds=lambda _: (0, EXACT - 1)),
    # The y for which `c ≤ y` means `c < x`.
    Op.BELOW: Entrywise(_below, "_just_below({})", "_step_down({})"),
}
