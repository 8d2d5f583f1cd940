"""Proving that an entry of a tensor can be 0 only where all of its derivatives are 0 too.

So it is with a softmax, whose 0 comes from `exp(−inf)` or an underflow. Such a chance never leaves
0, so it meets no pole in `p · ln(p)`, and never leads to an action that is forbidden.
"""

from collections.abc import Mapping, Sequence

from hilbertc.ir import walk
from hilbertc.ir.images import images_of
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operations import Op, Reduction

_LINEAR = frozenset({Op.MARK, Op.ADD, Op.SUB, Op.NEG, Op.STACK, Op.GATHER, Op.BROADCAST, Op.BUILD})


def stays_at_zero(x: Node, around: Mapping[Node, Sequence[Node]]) -> bool:
    """`around` has the values that are given to each variable of the loops around x, if known."""
    given = dict(around)
    for loop in (Loop.of(each) for each in walk.ordered([x]) if each.op == Op.LOOP):
        for variable, *values in zip(loop.variables, loop.firsts, images_of(loop), strict=True):
            given[variable] = values

    def parts(node: Node) -> Sequence[Node]:
        return given.get(node) or _parts(node)

    def factors(node: Node) -> Sequence[Node]:
        return parts(node)[:1] if node.op == Op.DIV else parts(node)

    nodes = walk.ordered([x], parts)
    others = [each for each in nodes if not parts(each)]
    variables, made_of = [*filter(_may_vary, others)], walk.downstream(nodes, parts)
    signed_and_varying = set(made_of(filter(_may_be_negative, others))) & set(made_of(variables))
    moving = [each for each in variables if each.op != Op.EXP]
    return x not in walk.downstream(nodes, factors)([*moving, *filter(_adds, signed_and_varying)])


def is_linear(x: Node) -> bool:
    """Return whether x only adds up and picks from its variables, so that no factor can be 0."""
    nodes = walk.ordered([x], lambda node: node.args if node.op in _LINEAR - {Op.MARK} else ())
    return all(each.op in _LINEAR or not _may_vary(each) for each in nodes)


def _parts(node: Node) -> Sequence[Node]:
    """Return what a node adds, multiplies, divides or picks from, if it does only that."""
    match node.op:
        case _ if node.kind is not Kind.REAL:
            return ()
        case Op.ADD | Op.MUL | Op.DIV | Op.EINSUM:
            return node.args
        case Op.SELECT | Op.BUILD | Op.STACK:
            return node.args[1:]
        case Op.REDUCE if node.attr is Reduction.SUM:
            return node.args[1:]
        case Op.MARK if node.attr[1] < 0:  # no variable of the program's own
            return node.args[1:]
        case Op.GATHER | Op.BROADCAST:
            return node.args[:1]
        case Op.SCATTER:
            return node.args[0], node.args[2]
        case Op.RESULT:
            loop = Loop.of(node.args[0])
            return [loop.variables[loop.position(node.attr)]]
    return ()


def _adds(node: Node) -> bool:
    if node.op == Op.EINSUM:
        inputs, output = node.attr
        return set("".join(inputs)) != set(output)
    return node.op in (Op.ADD, Op.REDUCE) or (node.op == Op.SCATTER and node.attr[1])


def _may_be_negative(node: Node) -> bool:
    if node.constant is not None:
        return node.constant < 0
    return node.op != Op.EXP and (node.kind is Kind.REAL or node.low < 0)


def _may_vary(node: Node) -> bool:
    def inputs(each: Node) -> Sequence[Node]:
        is_flat = each.kind is not Kind.REAL and each.op != Op.LOOP
        return () if is_flat else each.args[-1:] if each.op == Op.FROZEN else each.args

    reached = (x for x in walk.ordered([node], inputs) if x.kind is Kind.REAL)
    return any(x.op == Op.MARK or (x.op == Op.CARRIED and x.loops <= node.loops) for x in reached)
