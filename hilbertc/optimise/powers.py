"""Powers with a small constant exponent, which need no logarithm."""

import math

from hilbertc.ir.build import ONE, ZERO, apply, const
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import Family

RULES = Family()
# Each factor can add half a unit in the last place to the error.
_GREATEST_EXPONENT = 10


@RULES.on(Op.POW)
def power_as_product(node: Node) -> Node | None:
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
