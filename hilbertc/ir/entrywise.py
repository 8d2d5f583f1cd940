"""The primitives that work entry by entry: one record each, with all that is known of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilbertc.ir.nodes import LARGEST_COUNT, Kind, Node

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


def _test(meaning: Callable[..., Any], spelling: str, binding: int) -> Entrywise:
    return Entrywise(meaning, spelling, binding=binding, kind=Kind.MASK)


ENTRYWISE = {
    "add": Entrywise(
        np.add, "{} + {}", binding=6, bounds=lambda a, b: (a.low + b.low, a.high + b.high)
    ),
    "sub": Entrywise(
        np.subtract, "{} - {}", binding=6, bounds=lambda a, b: (a.low - b.high, a.high - b.low)
    ),
    "mul": Entrywise(np.multiply, "{} * {}", binding=7, bounds=_product),
    "div": Entrywise(np.divide, "{} / {}", binding=7),
    "neg": Entrywise(np.negative, "-{}", binding=8, bounds=_negation),
    # Unlike np.power, this takes no short cut at an exponent of 0.5, which is wrong for −inf.
    "pow": Entrywise(np.float_power, "np.float_power({}, {})", "np.power({}, {})"),
    "mod": Entrywise(np.mod, "np.mod({}, {})", "_remainder({}, {})", bounds=_remainder),
    "abs": Entrywise(np.abs, "abs({})", bounds=lambda a: (0, max(-a.low, a.high))),
    "floor": Entrywise(np.floor, "np.floor({})"),
    "sqrt": Entrywise(np.sqrt, "np.sqrt({})"),
    "exp": Entrywise(np.exp, "np.exp({})"),
    "ln": Entrywise(np.log, "np.log({})"),
    "sin": Entrywise(np.sin, "np.sin({})"),
    "cos": Entrywise(np.cos, "np.cos({})"),
    "tan": Entrywise(np.tan, "np.tan({})"),
    "min": Entrywise(
        np.minimum,
        "np.minimum({}, {})",
        "_lesser({}, {})",
        bounds=lambda a, b: (min(a.low, b.low), min(a.high, b.high)),
    ),
    "max": Entrywise(
        np.maximum,
        "np.maximum({}, {})",
        "_greater({}, {})",
        bounds=lambda a, b: (max(a.low, b.low), max(a.high, b.high)),
    ),
    "eq": _test(np.equal, "{} == {}", 3),
    "ne": _test(np.not_equal, "{} != {}", 3),
    "lt": _test(np.less, "{} < {}", 3),
    "le": _test(np.less_equal, "{} <= {}", 3),
    "and": _test(np.logical_and, "{} & {}", 5),
    "or": _test(np.logical_or, "{} | {}", 4),
    "not": _test(np.logical_not, "np.logical_not({})", 9),
    # select(mask, a, b) takes its kind and bounds from a and b.
    "select": Entrywise(lambda c, a, b: np.where(c != 0, a, b), "_where({}, {}, {})"),
    # floor(i / n) for whole i and n, where n > 0.
    "quotient": Entrywise(
        np.floor_divide, "{} // {}", binding=7, bounds=lambda i, _: (min(i.low, 0), max(i.high, 0))
    ),
    # A mask as the number 0 or 1.
    "number": Entrywise(
        np.positive, "_cast({}, np.int64)", "int({})", kind=Kind.WHOLE, bounds=lambda _: (0, 1)
    ),
    # x as an integer if it is whole, and otherwise some integer that differs from x.
    "trunc": Entrywise(
        _truncated, "_whole({})", "_trunc({})", kind=Kind.WHOLE, bounds=lambda _: (-(2**63), 2**63)
    ),
    # x if it can be a count, and otherwise 0.
    "natural": Entrywise(
        _natural, "_natural({})", "_count({})", kind=Kind.WHOLE, bounds=lambda _: (0, LARGEST_COUNT)
    ),
    # Whether whole i is a position of an axis of size n.
    "inside": Entrywise(
        lambda i, n: (i >= 0) & (i < n), "_inside({}, {})", "_within({}, {})", kind=Kind.MASK
    ),
    # The y for which `c ≤ y` means `c < x`.
    "below": Entrywise(_below, "_just_below({})", "_step_down({})"),
}
