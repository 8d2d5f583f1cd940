"""Proving that an entry of a tensor can be 0 only where all of its derivatives are 0 too.

So it is with a softmax, whose 0 comes from `exp(−inf)` or an underflow. Such a 0 meets no pole in
`p · ln(p)`, though the chain rule alone would multiply 0 by infinity there.
"""

from collections.abc import Sequence

from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op, Reduction


def stays_at_zero(use: Use) -> Tensor:
    varying: set[Node] = set()
    never_negative: set[Node] = set()
    flat: set[Node] = set()
    for node in walk.ordered([use.node(0)]):
        if node.kind is Kind.REAL or node.op == Op.LOOP:
            if node.op in (Op.MARK, Op.CARRIED) or not varying.isdisjoint(node.args):
                varying.add(node)
        parts = _parts(node)
        are_parts_positive = bool(parts) and never_negative.issuperset(parts)
        if are_parts_positive or _is_never_negative(node):
            never_negative.add(node)
        factors = parts[:1] if node.op == Op.DIV else parts
        cannot_cancel = are_parts_positive if _adds(node) else bool(parts)
        if node not in varying or node.op == Op.EXP or (cannot_cancel and flat.issuperset(factors)):
            flat.add(node)
    return Tensor(build.truth(use.node(0) in flat))


def _parts(node: Node) -> Sequence[Node]:
    """Return what a node adds, multiplies, divides or picks from, if it does only that."""
    if node.op in (Op.ADD, Op.MUL, Op.DIV, Op.EINSUM, Op.STACK):
        return node.args
    if node.op in (Op.SELECT, Op.BUILD) or (node.op == Op.REDUCE and node.attr is Reduction.SUM):
        return node.args[1:]
    return node.args[:1] if node.op in (Op.GATHER, Op.BROADCAST) else ()


def _adds(node: Node) -> bool:
    if node.op == Op.EINSUM:
        inputs, output = node.attr
        return set("".join(inputs)) != set(output)
    return node.op in (Op.ADD, Op.REDUCE)


def _is_never_negative(node: Node) -> bool:
    if node.constant is not None:
        return node.constant >= 0
    return node.op == Op.EXP or (node.kind is not Kind.REAL and node.low >= 0)
