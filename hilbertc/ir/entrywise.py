"""The primitives that work entry by entry: one record each, with all that is known of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilbertc.ir.costs import CHEAP, Cost
from hilbertc.ir.derivatives import Formula, Partials, Rule
from hilbertc.ir.draws import drawn_below
from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, Kind, Node
from hilbertc.ir.operations import Op

Bounds = tuple[int, int] | None


@dataclass(frozen=True)
class Entrywise:
    """`meaning` is the operation in NumPy.

    `bounds` gives the range of the result from integer operands, or None where it may not be an
    integer. A result that could be −0 is no integer, since `1 / −0` would show the difference.

    `poles` gives, for each operand, the mask of where it is finite and its derivative is not, or 0
    if that never happens. `levels_off` gives, for each, whether the result can stay finite as the
    operand goes to infinity.
    """

    meaning: Callable[..., Any]
    cost: Cost
    kind: Kind = Kind.REAL
    bounds: Callable[..., Bounds] | None = None
    derivative: Partials | Rule | None = None
    poles: Partials | None = None
    is_finite_at_pole: bool = False
    levels_off: Partials | None = None


def _product(a: Node, b: Node) -> Bounds:
    if (a.low <= 0 <= a.high and b.low < 0) or (b.low <= 0 <= b.high and a.low < 0):
        return None
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    return min(corners), max(corners)


def _difference(a: Node, b: Node) -> Bounds:
    if b.op == Op.QUOTIENT and b.args[0] is a:  # what is left when a share is taken away
        return min(a.low, 0), max(a.high, 0)
    return a.low - b.high, a.high - b.low


def _negation(a: Node) -> Bounds:
    return None if a.low <= 0 <= a.high else (-a.high, -a.low)


def _remainder(_: Node, b: Node) -> Bounds:
    return (0, b.high - 1) if b.low > 0 else None


def _truncation(x: Node) -> Bounds:
    n = drawn_below(x)
    return (0, max(n.high - 1, 0)) if n else (-(2**63), 2**63)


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


def _power_partials(y: Node, a: Node, b: Node) -> tuple[Formula, ...]:
    """At a = 0 these avoid 0 · inf: a⁰ is flat in a, and 0ᵇ is flat in b above 0."""
    is_zero = (Op.EQ, a, 0)
    lower: Formula = (Op.SUB, b, 1)
    if not b.constant:
        lower = (Op.SELECT, (Op.AND, is_zero, (Op.EQ, b, 0)), 0, lower)
    factor: Formula = b
    if not math.isfinite(b.constant or math.inf):
        factor = (Op.SELECT, (Op.AND, (Op.EQ, y, 0), (Op.EQ, (Op.ABS, b), math.inf)), 0, b)
    base: Formula = a
    if b.constant is None or 0 < b.constant < 1:
        base = (Op.SELECT, (Op.EQ, a, math.inf), _below_infinity(y, a), a)
    logarithm = (Op.LN, (Op.SELECT, (Op.EQ, y, 0), 1, a))
    return (Op.MUL, factor, (Op.POW, base, lower)), (Op.MUL, y, logarithm)


def _power_poles(y: Node, a: Node, b: Node) -> tuple[Formula, ...]:
    is_zero = (Op.EQ, a, 0)
    in_exponent = 0 if a.constant else (Op.AND, is_zero, (Op.LE, b, 0))
    if b.constant is not None and not (b.constant < 1 and b.constant != 0):
        return 0, in_exponent
    return (Op.AND, is_zero, (Op.AND, (Op.LT, b, 1), (Op.NE, b, 0))), in_exponent


def _below_infinity(y: Node, x: Formula) -> Formula:
    """Return x, or NaN where y is inf.

    A function that grows ever more slowly has not levelled off, so it must not give 0 there.
    """
    return (Op.SELECT, (Op.EQ, y, math.inf), math.nan, x)


def _angle_partials(_: Node, a: Node, b: Node) -> tuple[Formula, ...]:
    """b / (a² + b²) and −a / (a² + b²), in units that keep the squares from overflowing."""
    unit = (Op.MAX, (Op.ABS, a), (Op.ABS, b))
    up, across = (Op.DIV, a, unit), (Op.DIV, b, unit)
    divisor = (Op.MUL, unit, (Op.ADD, (Op.MUL, up, up), (Op.MUL, across, across)))
    is_far = (Op.EQ, unit, math.inf)
    return tuple((Op.SELECT, is_far, 0, (Op.DIV, x, divisor)) for x in (across, (Op.NEG, up)))


def _choice_partials(a: Node, b: Node, takes_second: Formula) -> tuple[Formula, ...]:
    """A tie is shared equally."""
    is_tie = (Op.EQ, a, b)
    share = (Op.SELECT, is_tie, 0.5, 1)
    return (Op.MUL, (Op.NOT, takes_second), share), (Op.MUL, (Op.OR, takes_second, is_tie), share)


def _always(_: Node, *operands: Node) -> tuple[Formula, ...]:
    return (1,) * len(operands)


def _test(meaning: Callable[..., Any]) -> Entrywise:
    return Entrywise(meaning, CHEAP, kind=Kind.MASK, derivative=Rule.FLAT)


_SINE = Cost(40, 60, needs_lanes=True)
ENTRYWISE = {
    Op.ADD: Entrywise(
        np.add,
        CHEAP,
        bounds=lambda a, b: (a.low + b.low, a.high + b.high),
        derivative=lambda y, a, b: (1, 1),
    ),
    Op.SUB: Entrywise(
        np.subtract,
        CHEAP,
        bounds=_difference,
        derivative=lambda y, a, b: (1, -1),
    ),
    Op.MUL: Entrywise(np.multiply, CHEAP, bounds=_product, derivative=lambda y, a, b: (b, a)),
    Op.DIV: Entrywise(
        np.divide,
        Cost(8, 14),
        derivative=lambda y, a, b: ((Op.DIV, 1, b), (Op.MUL, y, (Op.DIV, -1, b))),
        poles=lambda y, a, b: (0, (Op.EQ, b, 0)),
        levels_off=lambda y, a, b: (0, 1),
    ),
    Op.NEG: Entrywise(np.negative, CHEAP, bounds=_negation, derivative=lambda y, a: (-1,)),
    # Unlike np.power, this takes no short cut at an exponent of 0.5, which is wrong for −inf.
    Op.POW: Entrywise(
        np.float_power,
        Cost(80, 80, needs_lanes=True),
        derivative=_power_partials,
        poles=_power_poles,
        is_finite_at_pole=True,
        levels_off=lambda y, a, b: (b.constant is None or b.constant <= 0, 1),
    ),
    Op.MOD: Entrywise(
        np.mod,
        Cost(16, 20, needs_lanes=True),
        bounds=_remainder,
        derivative=lambda y, a, b: (1, (Op.ROUND, (Op.DIV, (Op.SUB, y, a), b))),
    ),
    Op.ABS: Entrywise(
        np.abs,
        CHEAP,
        bounds=lambda a: (0, max(-a.low, a.high)),
        derivative=lambda y, a: ((Op.SIGN, a),),
    ),
    Op.FLOOR: Entrywise(np.floor, CHEAP, derivative=Rule.FLAT),
    Op.CEIL: Entrywise(np.ceil, CHEAP, derivative=Rule.FLAT),
    Op.ROUND: Entrywise(np.rint, CHEAP, derivative=Rule.FLAT),
    Op.SIGN: Entrywise(np.sign, Cost(2, 1), derivative=Rule.FLAT),
    Op.TANH: Entrywise(
        np.tanh,
        Cost(50, 42, needs_lanes=True),
        derivative=lambda y, a: ((Op.SUB, 1, (Op.MUL, y, y)),),
        levels_off=_always,
    ),
    Op.LOG1P: Entrywise(
        np.log1p,
        Cost(40, 50, needs_lanes=True),
        derivative=lambda y, a: ((Op.DIV, 1, _below_infinity(a, (Op.ADD, 1, a))),),
        poles=lambda y, a: ((Op.EQ, a, -1),),
    ),
    Op.EXPM1: Entrywise(
        np.expm1,
        Cost(40, 26, needs_lanes=True),
        derivative=lambda y, a: ((Op.EXP, a),),
        levels_off=_always,
    ),
    Op.SQRT: Entrywise(
        np.sqrt,
        Cost(10, 18),
        derivative=lambda y, a: ((Op.DIV, 0.5, _below_infinity(y, y)),),
        is_finite_at_pole=True,
        poles=lambda y, a: ((Op.EQ, a, 0),),
    ),
    Op.EXP: Entrywise(
        np.exp, Cost(30, 22, needs_lanes=True), derivative=lambda y, a: (y,), levels_off=_always
    ),
    Op.LN: Entrywise(
        np.log,
        Cost(36, 34, needs_lanes=True),
        derivative=lambda y, a: ((Op.DIV, 1, _below_infinity(a, a)),),
        poles=lambda y, a: ((Op.EQ, a, 0),),
    ),
    Op.SIN: Entrywise(np.sin, _SINE, derivative=lambda y, a: ((Op.COS, a),)),
    Op.COS: Entrywise(np.cos, _SINE, derivative=lambda y, a: ((Op.NEG, (Op.SIN, a)),)),
    Op.TAN: Entrywise(np.tan, Cost(50), derivative=lambda y, a: ((Op.ADD, 1, (Op.MUL, y, y)),)),
    Op.ATAN2: Entrywise(
        np.arctan2,
        Cost(60),
        derivative=_angle_partials,
        poles=lambda y, a, b: ((Op.AND, (Op.EQ, a, 0), (Op.EQ, b, 0)),) * 2,
        is_finite_at_pole=True,
        levels_off=_always,
    ),
    Op.MIN: Entrywise(
        np.minimum,
        Cost(2, 2, branches=True),
        bounds=lambda a, b: (min(a.low, b.low), min(a.high, b.high)),
        derivative=lambda y, a, b: _choice_partials(a, b, (Op.LT, b, a)),
    ),
    Op.MAX: Entrywise(
        np.maximum,
        Cost(2, 2, branches=True),
        bounds=lambda a, b: (max(a.low, b.low), max(a.high, b.high)),
        derivative=lambda y, a, b: _choice_partials(a, b, (Op.LT, a, b)),
    ),
    Op.EQ: _test(np.equal),
    Op.NE: _test(np.not_equal),
    Op.LT: _test(np.less),
    Op.LE: _test(np.less_equal),
    Op.AND: _test(np.logical_and),
    Op.OR: _test(np.logical_or),
    Op.NOT: _test(np.logical_not),
    # select(mask, a, b) takes its kind and bounds from a and b.
    Op.SELECT: Entrywise(
        lambda c, a, b: np.where(c != 0, a, b),
        CHEAP,
        derivative=lambda y, c, a, b: (0, c, (Op.NOT, c)),
    ),
    # floor(i / n) for integer i and n, where n > 0.
    Op.QUOTIENT: Entrywise(
        np.floor_divide,
        Cost(12, 18),
        bounds=lambda i, n: (min(i.low, 0) // max(n.low, 1), max(i.high, 0) // max(n.low, 1)),
        derivative=Rule.FLAT,
    ),
    # floor(i / 2ⁿ) for integer i and n, neither of them negative.
    Op.HALVED: Entrywise(
        lambda i, n: np.floor(i / np.float_power(2, n)),
        Cost(2, 2),
        bounds=lambda i, _: (0, i.high),
        derivative=Rule.FLAT,
    ),
    # A mask as the number 0 or 1.
    Op.NUMBER: Entrywise(
        np.positive, CHEAP, kind=Kind.INTEGER, bounds=lambda _: (0, 1), derivative=Rule.FLAT
    ),
    # x as an integer if it is an integer, and otherwise some integer that differs from x.
    Op.TRUNC: Entrywise(
        _truncated,
        Cost(2, 3, branches=True),
        kind=Kind.INTEGER,
        bounds=_truncation,
        derivative=Rule.FLAT,
    ),
    # x if it can be a count, and otherwise 0.
    Op.NATURAL: Entrywise(
        _natural,
        Cost(3, 4),
        kind=Kind.INTEGER,
        bounds=lambda _: (0, LARGEST_COUNT),
        derivative=Rule.FLAT,
    ),
    # Whether integer i is a position of an axis of size n.
    Op.INSIDE: Entrywise(
        lambda i, n: (i >= 0) & (i < n), CHEAP, kind=Kind.MASK, derivative=Rule.FLAT
    ),
    # mix(state, x): a step of SplitMix64 on integer x, from the state 0 or another `mix`. Its 64
    # bits are no number: targets hold them as an int64, and the interpreter as a float64's bits.
    Op.MIX: Entrywise(
        _mixed,
        Cost(7, 9, needs_lanes=True),
        kind=Kind.INTEGER,
        bounds=lambda *_: (-(2**63), 2**63),
        derivative=Rule.FLAT,
    ),
    # The top 53 bits of a `mix`.
    Op.TOP: Entrywise(
        _top_bits, CHEAP, kind=Kind.INTEGER, bounds=lambda _: (0, EXACT - 1), derivative=Rule.FLAT
    ),
    # The y for which `c ≤ y` means `c < x`.
    Op.BELOW: Entrywise(_below, Cost(20), derivative=Rule.FLAT),
}


def pole_of(node: Node, position: int) -> Formula | None:
    """Return the mask of where a node has a pole in one operand, if it can have one."""
    poles = ENTRYWISE[node.op].poles if node.op in ENTRYWISE else None
    return (poles(node, *node.args)[position] or None) if poles else None


def levels_off(node: Node, position: int) -> bool:
    """Return whether a node can stay finite as one operand goes to infinity."""
    levels = ENTRYWISE[node.op].levels_off if node.op in ENTRYWISE else None
    return bool(levels and levels(node, *node.args)[position])
