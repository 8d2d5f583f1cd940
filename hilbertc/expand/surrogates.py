"""Making a surrogate's checks only if some derivative passes through it.

The surrogate of `slopedAs` may refuse, as a root at a jump does. Whether anything differentiates it
is known only once the whole doorway is expanded. Until then its effects wait on a `passed` node,
whose number is also on the `frozen` nodes that it gives. A `fixedPoint` waits in the same way, to
learn whether it must refine its point.
"""

from collections.abc import Sequence

from hilbertc.expand.checked_reads import REPEATED
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def passes_loop(loop_id: int) -> Node:
    """Return what will say whether some derivative passes through a loop."""
    return build.apply(Op.PASSED, attr=(Op.LOOP, loop_id))


def decided(roots: Sequence[Node]) -> dict[Node, Node]:
    """Map each node to itself with a constant for each `passed`. There may be nothing to map."""
    nodes = walk.ordered(roots)
    if not any(x.op == Op.PASSED for x in nodes):
        return {}
    values = [x.args[0] for x in nodes if x.op == Op.DERIVATIVE]
    reached = walk.ordered(values)
    passed = {x.attr for x in reached if x.op == Op.FROZEN}
    passed |= {passes_loop(x.attr.id).attr for x in reached if x.op == Op.LOOP}

    def change(node: Node, args: list[Node]) -> Node:
        if node.op == Op.PASSED and node is not REPEATED:
            return build.TRUE if node.attr in passed else build.FALSE
        if node.op != Op.FROZEN or node.attr is None:
            return build.rebuilt(node, args)
        value, like = args
        flat = build.broadcast(build.ZERO, value.shape)
        return build.apply(Op.FROZEN, value, like if node.attr in passed else flat)

    return walk.transformed(roots, change)
