"""How NumPy spells each primitive that works entry by entry."""

from typing import NamedTuple

from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.targets.code import Precedence


class Spelling(NamedTuple):
    template: str
    precedence: Precedence = Precedence.ATOM


SPELLINGS = {
    Op.ADD: Spelling("{} + {}", Precedence.SUM),
    Op.SUB: Spelling("{} - {}", Precedence.SUM),
    Op.MUL: Spelling("{} * {}", Precedence.PRODUCT),
    Op.DIV: Spelling("{} / {}", Precedence.PRODUCT),
    Op.NEG: Spelling("-{}", Precedence.UNARY),
    Op.POW: Spelling("np.float_power({}, {})"),
    Op.MOD: Spelling("np.mod({}, {})"),
    Op.ABS: Spelling("abs({})"),
    Op.SIGN: Spelling("np.sign({})"),
    Op.FLOOR: Spelling("np.floor({})"),
    Op.CEIL: Spelling("np.ceil({})"),
    Op.ROUND: Spelling("np.rint({})"),
    Op.SQRT: Spelling("np.sqrt({})"),
    Op.EXP: Spelling("np.exp({})"),
    Op.EXPM1: Spelling("np.expm1({})"),
    Op.LN: Spelling("np.log({})"),
    Op.LOG1P: Spelling("np.log1p({})"),
    Op.SIN: Spelling("np.sin({})"),
    Op.COS: Spelling("np.cos({})"),
    Op.TAN: Spelling("np.tan({})"),
    Op.TANH: Spelling("np.tanh({})"),
    Op.MIN: Spelling("np.minimum({}, {})"),
    Op.MAX: Spelling("np.maximum({}, {})"),
    Op.EQ: Spelling("{} == {}", Precedence.COMPARISON),
    Op.NE: Spelling("{} != {}", Precedence.COMPARISON),
    Op.LT: Spelling("{} < {}", Precedence.COMPARISON),
    Op.LE: Spelling("{} <= {}", Precedence.COMPARISON),
    Op.AND: Spelling("{} & {}", Precedence.BIT_AND),
    Op.OR: Spelling("{} | {}", Precedence.BIT_OR),
    Op.NOT: Spelling("np.logical_not({})"),
    Op.SELECT: Spelling("_where({}, {}, {})"),
    Op.QUOTIENT: Spelling("{} // {}", Precedence.PRODUCT),
    Op.NUMBER: Spelling("_cast({}, np.int64)"),
    Op.TRUNC: Spelling("_whole({})"),
    Op.NATURAL: Spelling("_natural({})"),
    Op.INSIDE: Spelling("_inside({}, {})"),
    Op.BELOW: Spelling("_just_below({})"),
    Op.MIX: Spelling("_mix({}, {})"),
    Op.TOP: Spelling("_top({})"),
}


def spelling_of(node: Node) -> Spelling:
    """Return a node's spelling, which for a scalar must suit Python's own numbers too."""
    if node.op == Op.DIV and not node.rank and not node.args[1].constant:
        return Spelling("np.divide({}, {})")  # Python's would raise at 0
    if node.op == Op.MIN and node.kind is Kind.WHOLE and not node.rank:
        return Spelling("_smaller({}, {})")
    if node.op == Op.SELECT and node.rank:
        return Spelling("np.where({}, {}, {})")
    return SPELLINGS[node.op]
