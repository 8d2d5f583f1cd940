"""Finding whether any search for an implicit derivative failed, wherever in a derivative it lies.

Only the source's own loops may list a check. So the failures are gathered, out of the
comprehensions and the loops around them, into one mask that the check of the derivative reads.
"""

from collections.abc import Iterable
from functools import reduce

from hilbertc.differentiate.supply import Supply, extended, result
from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, apply
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operations import Op, Reduction


def any_failure(supply: Supply, root: Node) -> Node:
    """Return whether a node is computed by way of a search that did not converge."""
    failed: dict[Node, Node] = {}
    for node in walk.ordered([root]):
        if node.op == Op.LOOP:
            failed[node] = _in_loop(supply, Loop.of(node), failed)
        elif node.op in (Op.BUILD, Op.REDUCE):
            index, body = node.args
            some = build.mask(build.reduced(Reduction.SUM, index, failed[body]))
            failed[node] = _either([failed[index], FALSE if failed[body] is FALSE else some])
        elif node.op == Op.SELECT and not node.args[0].rank:
            test, a, b = node.args
            failed[node] = _either([failed[test], apply(Op.SELECT, test, failed[a], failed[b])])
        elif node.op == Op.FROZEN:
            failed[node] = failed[node.args[0]]
        elif node.op == Op.RESULT and node.attr in supply.failure_slots:
            failed[node] = _either([node, failed[node.args[0]]])
        else:
            failed[node] = _either(failed[arg] for arg in node.args)
    return failed[root]


def _in_loop(supply: Supply, loop: Loop, failed: dict[Node, Node]) -> Node:
    before = _either(failed[x] for x in (loop.live, loop.count, *loop.firsts))
    during = _either(failed[x] for x in loop.nexts)
    if loop.id not in during.loops:
        return _either([before, during])
    so_far = supply.variable(loop.id, (), Kind.MASK)
    longer = build.loop(extended(loop, [(so_far, FALSE, _either([so_far, during]))]))
    return _either([before, result(longer, so_far)])


def _either(masks: Iterable[Node]) -> Node:
    return reduce(lambda a, b: apply(Op.OR, a, b), dict.fromkeys(masks), FALSE)
