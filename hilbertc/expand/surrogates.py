"""Making a surrogate's checks only if some derivative passes through it.

The surrogate of `slopedAs` may refuse, as a root at a jump does. Whether anything differentiates it
is known only once the whole doorway is expanded. Until then its effects wait on a `passed` node,
whose number is also on the `frozen` nodes that it gives. A `fixedPoint` waits in the same way, to
learn whether it must refine its point.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from hilbertc.expand.checked_reads import REPEATED, only_check_reads
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op


def passes_loop(loop_id: int) -> Node:
    """Return what will say whether some derivative passes through a loop."""
    return build.apply(Op.PASSED, attr=(Op.LOOP, loop_id))


def decided(roots: Sequence[Node], restarted: Mapping[int, Node]) -> dict[Node, Node]:
    """Map each node to itself with a constant for each `passed`. There may be nothing to map.

    `restarted` says, by loop, whether a fixed point has restarted. Its f refuses no point after
    that, since those are not the user's own.
    """
    nodes = walk.ordered(roots)
    if not any(x.op == Op.PASSED for x in nodes):
        return {}
    reached = _differentiated(nodes)
    passed = {x.attr for x in reached if x.op == Op.FROZEN}
    passed |= {passes_loop(x.attr.id).attr for x in reached if x.op == Op.LOOP}

    def change(node: Node, args: list[Node]) -> Node:
        if node.op == Op.PASSED and node is not REPEATED:
            return build.TRUE if node.attr in passed else build.FALSE
        if node.op == Op.CHECK and not only_check_reads([node]):
            loops = [x for x in sorted(node.args[1].loops) if passes_loop(x).attr in passed]
            spared = [build.apply(Op.NOT, restarted[x]) for x in loops if x in restarted]
            args = [build.both([args[0], *spared]), *args[1:]] if spared else args
        if node.op != Op.FROZEN or node.attr is None:
            return build.rebuilt(node, args)
        value, like = args
        flat = build.broadcast(build.ZERO, value.shape)
        return build.apply(Op.FROZEN, value, like if node.attr in passed else flat)

    return walk.transformed(roots, change)


def _differentiated(nodes: Sequence[Node]) -> set[Node]:
    """Return all that the value of some derivative is made from.

    That includes the earlier iterations of a loop around it, if its variable is outside the loop.
    """
    given: dict[Node, list[Node]] = {}
    for loop in (Loop.of(x) for x in nodes if x.op == Op.LOOP):
        for variable, *values in zip(loop.variables, loop.firsts, loop.nexts, strict=True):
            given.setdefault(variable, []).extend(values)
    by_home: dict[int, list[Node]] = {}  # by the innermost loop that the variable is in
    for value, source in (x.args for x in nodes if x.op == Op.DERIVATIVE):
        by_home.setdefault(max(source.loops, default=-1), []).append(value)

    def inputs(home: int, node: Node) -> Sequence[Node]:
        return (*node.args, *given[node]) if node in given and node.attr.loop > home else node.args

    return {x for home, each in by_home.items() for x in walk.ordered(each, partial(inputs, home))}
