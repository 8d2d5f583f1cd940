"""How NumPy prints each primitive that works entry by entry."""

from typing import NamedTuple

from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.targets.code import Precedence


class Syntax(NamedTuple):
    template: str
    precedence: Precedence = Precedence.ATOM


SYNTAX = {
    Op.ADD: Syntax("{} + {}", Precedence.SUM),
    Op.SUB: Syntax("{} - {}", Precedence.SUM),
    Op.MUL: Syntax("{} * {}", Precedence.PRODUCT),
    Op.DIV: Syntax("{} / {}", Precedence.PRODUCT),
    Op.NEG: Syntax("-{}", Precedence.UNARY),
    Op.POW: Syntax("np.float_power({}, {})"),
    Op.MOD: Syntax("np.mod({}, {})"),
    Op.ABS: Syntax("abs({})"),
    Op.SIGN: Syntax("np.sign({})"),
    Op.FLOOR: Syntax("np.floor({})"),
    Op.CEIL: Syntax("np.ceil({})"),
    Op.ROUND: Syntax("np.rint({})"),
    Op.SQRT: Syntax("np.sqrt({})"),
    Op.EXP: Syntax("np.exp({})"),
    Op.EXPM1: Syntax("np.expm1({})"),
    Op.LN: Syntax("np.log({})"),
    Op.LOG1P: Syntax("np.log1p({})"),
    Op.SIN: Syntax("np.sin({})"),
    Op.COS: Syntax("np.cos({})"),
    Op.TAN: Syntax("np.tan({})"),
    Op.ATAN2: Syntax("np.arctan2({}, {})"),
    Op.TANH: Syntax("np.tanh({})"),
    Op.MIN: Syntax("np.minimum({}, {})"),
    Op.MAX: Syntax("np.maximum({}, {})"),
    Op.EQ: Syntax("{} == {}", Precedence.COMPARISON),
    Op.NE: Syntax("{} != {}", Precedence.COMPARISON),
    Op.LT: Syntax("{} < {}", Precedence.COMPARISON),
    Op.LE: Syntax("{} <= {}", Precedence.COMPARISON),
    Op.AND: Syntax("{} & {}", Precedence.BIT_AND),
    Op.OR: Syntax("{} | {}", Precedence.BIT_OR),
    Op.NOT: Syntax("np.logical_not({})"),
    Op.SELECT: Syntax("_where({}, {}, {})"),
    Op.QUOTIENT: Syntax("{} // {}", Precedence.PRODUCT),
    Op.HALVED: Syntax("np.right_shift({}, {})"),
    Op.NUMBER: Syntax("_cast({}, np.int64)"),
    Op.TRUNC: Syntax("_integer({})"),
    Op.NATURAL: Syntax("_natural({})"),
    Op.INSIDE: Syntax("_inside({}, {})"),
    Op.BELOW: Syntax("_just_below({})"),
    Op.MIX: Syntax("_mix({}, {})"),
    Op.TOP: Syntax("_top({})"),
}


def syntax_of(node: Node) -> Syntax:
    """Return a node's syntax, which for a scalar must suit Python's own numbers too."""
    if node.op == Op.DIV and not node.rank and not node.args[1].constant:
        return Syntax("np.divide({}, {})")  # Python's would raise at 0
    if node.op == Op.MIN and node.kind is Kind.INTEGER and not node.rank:
        return Syntax("_smaller({}, {})")
    if node.op == Op.SELECT and node.rank:
        return Syntax("np.where({}, {}, {})")
    return SYNTAX[node.op]
