"""What lies inside a loop or a binder, and what it reads from outside.

A node lies inside if it reads a loop or an index that its owner does not read: that one must be
bound by the owner, or by something nested in it. An effect lies where it is listed.
"""

from collections.abc import Callable, Sequence

from hilbertc.ir import walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import BINDERS, Op


def is_bound_in(node: Node, owner: Node) -> bool:
    """Return whether a node, reached from a loop or a binder, cannot be computed before it."""
    return not (node.loops <= owner.loops and node.indices <= owner.indices)


def start_of(owner: Node) -> tuple[Node, ...]:
    """Return what a loop or a binder evaluates once, before it begins."""
    if owner.op == Op.LOOP:
        loop = Loop.of(owner)
        return (loop.live, loop.count, *loop.firsts)
    binder = Binder.of(owner)
    return (binder.live, binder.count)


def body_of(owner: Node) -> tuple[Node, ...]:
    """Return what a loop evaluates in each iteration, or a binder for each value of its index."""
    return Loop.of(owner).iteration if owner.op == Op.LOOP else Binder.of(owner).body


def outside_inputs(owner: Node) -> list[Node]:
    """Return all that a loop or a binder reads and that can be computed before it."""
    found = dict.fromkeys(start_of(owner))

    def inputs(node: Node) -> Sequence[Node]:
        if node.op == Op.LOOP or node.op in BINDERS:
            return outside_inputs(node)
        return node.args

    return list(found | dict.fromkeys(frontier(owner, body_of(owner), inputs)))


def frontier(
    owner: Node, roots: Sequence[Node], inputs: Callable[[Node], Sequence[Node]]
) -> list[Node]:
    """Return the first nodes on the way down from some roots that lie outside their owner."""

    def is_inside(node: Node) -> bool:
        return is_bound_in(node, owner) or node.op in (Op.CHECK, Op.TRACE, Op.EVERY)

    reached = walk.ordered(roots, lambda node: inputs(node) if is_inside(node) else ())
    return [node for node in reached if not is_inside(node)]
