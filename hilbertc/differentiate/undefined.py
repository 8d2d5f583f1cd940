"""Reverse mode for a `chain` of a weight and NaN, which says that a derivative is undefined.

In forward mode such a product is NaN just where the weight's tangent is not 0. Reverse mode would
meet the NaN first, and no 0 further back could remove it. So the softmax that gives a chance of 0
to a forbidden action would spread it to every parameter.

Instead the cotangent stays finite, and goes back through a copy of the nodes that make the weight.
It becomes NaN, where it is not 0, only as it leaves the copy: at a mark, or at a value of a loop.
It is dropped there for any entry that is proved to stay at 0.
"""

import math

from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.terms import LETTERS, Operand, contracted, masked
from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.ir.zeros import stays_at_zero

_ENDS = frozenset({Op.MARK, Op.CARRIED, Op.RESULT})


def weight_of(node: Node) -> Node | None:
    """Return the weight, if a node is such a product."""
    if node.op != Op.CHAIN or node.attr != ((node.attr[1], ""), node.attr[1], (True, False)):
        return None
    return node.args[0] if math.isnan(node.args[1].constant or 0) else None


def copied(activity: Activity, weight: Node, end: tuple[str, int]) -> Node:
    """Return a copy of all that changes in a weight. It reads the rest through marks of `end`."""

    def inputs(node: Node) -> list[Node]:
        return [] if node.op in _ENDS else [node.args[at] for at in activity.positions(node)]

    copies: dict[Node, Node] = {}
    for node in walk.ordered([weight], inputs):
        if node.op in _ENDS:
            copies[node] = apply(Op.MARK, TRUE, node, attr=end)
            if stays_at_zero(node, activity.given):
                copies[node] = masked(build.mask(node), copies[node])
        else:
            copies[node] = build.rebuilt(node, [copies.get(x, x) for x in node.args])
    return copies[weight]


def magnitude(cotangent: Node) -> Node:
    """Return what enters a copy, where two must not cancel. Unlike `abs`, it is not flat at 0."""
    return apply(Op.SELECT, apply(Op.LT, cotangent, ZERO), apply(Op.NEG, cotangent), cotangent)


def spoilt(cotangent: Node) -> Node:
    """Return what leaves a copy."""
    letters = LETTERS[: cotangent.rank]
    operands = [Operand(cotangent, letters, True), Operand(build.const(math.nan), "")]
    return contracted(operands, letters).value
