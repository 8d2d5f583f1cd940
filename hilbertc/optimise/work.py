"""Roughly what it costs to work out one entry of a value, in units of a read or an addition."""

import math
from collections.abc import Iterable

from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op

_FREE = frozenset({Op.INDEX, Op.BROADCAST, Op.BUILD, Op.NUMBER})
_CHEAP = frozenset({Op.GATHER, Op.STACK, Op.SCATTER})


def work_of(nodes: Iterable[Node]) -> float:
    """Return the work for one entry of each node: `inf` if it grows with a size or a count."""
    return sum(map(_work, nodes))


def _work(node: Node) -> float:
    if node.op in _FREE:
        return 0
    if node.op in ENTRYWISE:
        return ENTRYWISE[node.op].cost.work
    if node.op == Op.SCATTER and Scatter.of(node).depth:
        return math.inf
    return 1 if node.op in _CHEAP else math.inf
