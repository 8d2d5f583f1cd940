"""Roughly what it costs to work out one entry of a value, in units of a read or an addition."""

import math
from collections.abc import Iterable

from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op

DIVISION = 4
TRANSCENDENTAL = 20

_FREE = frozenset({Op.INDEX, Op.BROADCAST, Op.BUILD, Op.NUMBER})
_CHEAP = frozenset({*ENTRYWISE, Op.GATHER, Op.STACK, Op.SCATTER})
_DIVISIONS = frozenset({Op.DIV, Op.QUOTIENT, Op.MOD, Op.SQRT, Op.MIX})
_TRANSCENDENTALS = frozenset(
    {Op.POW, Op.EXP, Op.EXPM1, Op.LN, Op.LOG1P, Op.SIN, Op.COS, Op.TAN, Op.TANH, Op.ATAN2}
)


def work_of(nodes: Iterable[Node]) -> float:
    """Return the work for one entry of each node: `inf` if it grows with a size or a count."""
    return sum(map(_work, nodes))


def _work(node: Node) -> float:
    if node.op in _FREE:
        return 0
    if node.op in _TRANSCENDENTALS:
        return TRANSCENDENTAL
    if node.op in _DIVISIONS:
        return DIVISION
    if node.op == Op.SCATTER and Scatter.of(node).depth:
        return math.inf
    return 1 if node.op in _CHEAP else math.inf
