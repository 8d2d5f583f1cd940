"""Powers with a small constant exponent, which need no logarithm."""

import math

from hilbertc.ir import walk
from hilbertc.ir.build import ONE, ZERO, apply, const
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import rewritten

# Each factor can add half a unit in the last place to the error.
_GREATEST_EXPONENT = 10


def powers_as_products(function: Function) -> Function | None:
    """Rewrite each such power, once no derivative is left to take.

    The derivative of x^1.5 is 0 at 0, but that of x · √x would be 0 · inf there.
    """
    nodes = walk.ordered(function.roots)
    if any(node.op == Op.DERIVATIVE for node in nodes):
        return None
    return rewritten(function, {node: _as_product for node in nodes if node.op == Op.POW})


def _as_product(node: Node) -> Node | None:
    """x³ = x · x · x, x⁻ⁿ = 1 / xⁿ, and a further half in the exponent is a factor of √x."""
    x, exponent = node.args[0], node.args[1].constant
    if not exponent or not abs(exponent) <= _GREATEST_EXPONENT or exponent % 0.5:
        return None
    factors, half = divmod(abs(exponent), 1)
    if half:  # such a power takes −inf for inf, and −0 for 0
        is_lowest = apply(Op.EQ, x, const(-math.inf))
        x = apply(Op.SELECT, is_lowest, const(math.inf), apply(Op.ADD, x, ZERO))
    power = ONE
    for digit in f"{int(factors):b}":
        power = apply(Op.MUL, power, power)
        power = apply(Op.MUL, power, x) if digit == "1" else power
    if half:
        power = apply(Op.MUL, power, apply(Op.SQRT, x))
    return power if exponent > 0 else apply(Op.DIV, ONE, power)
