"""Rewrites that follow from a value being no NaN, as sums of constants and masks are not."""

import math

from hilbertc.ir import build
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import Family

RULES = Family()
_DEEPEST = 8


@RULES.on(Op.EQ, Op.NE)
def number_equals_itself(node: Node) -> Node | None:
    """x = x, unless x is NaN."""
    a, b = node.args
    is_number = a is b and not math.isnan(_greatest(a, _DEEPEST))
    return build.truth(node.op == Op.EQ) if is_number else None


@RULES.on(Op.COUNT)
def count_of_nothing(node: Node) -> Node | None:
    """A mask that holds nowhere has no ones."""
    (mask,) = node.args
    return build.ZERO if mask is build.broadcast(build.FALSE, mask.shape) else None


def _greatest(x: Node, depth: int) -> float:
    """Return a bound on the magnitude of each entry, which may be inf, or NaN if one may be."""
    if x.constant is not None:
        return abs(x.constant)
    if x.kind is not Kind.REAL:
        return 1.0 if x.kind is Kind.MASK else float(max(-x.low, x.high))
    if not depth:
        return math.nan
    if x.op in (Op.BROADCAST, Op.BUILD):
        return _greatest(x.args[x.op == Op.BUILD], depth - 1)
    if x.op == Op.DIV and x.args[0].constant and x.args[1].kind is Kind.INTEGER:
        return math.inf if math.isfinite(x.args[0].constant) else math.nan
    if x.op not in (Op.ADD, Op.SUB, Op.MUL, Op.SELECT):
        return math.nan
    a, b = (_greatest(each, depth - 1) for each in x.args[-2:])
    if x.op == Op.MUL:  # 0 · inf is NaN
        return a * b if math.isfinite(a + b) else math.nan
    return math.nan if x.op != Op.SELECT and a == b == math.inf else a + b
