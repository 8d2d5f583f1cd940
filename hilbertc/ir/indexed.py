"""The indexed form: an `index`, and the three nodes that bind one.

    build(i, body)            the tensor whose row i is the body
    reduce(i, body)           the sum, product, greatest, least or argmax of the body over i
    every(live, i, *effects)  the effects, run for each i in turn

An index is a count and a *level*. A binder's level is above that of every index that its body
reads from outside, so `sum(x[i, j] for j < M)` inside `[… for i < N]` has level 1. Two binders
with equal levels and counts share their index, and so equal comprehensions are one node. No
capture can come of that: a binder of level n never has a free index of level n or more.

But an index does not say which binder is meant. A table that is made elsewhere, or in a loop, may
bind the same one as a `for` that reads it. So a pass that carries a fact about an index downwards,
or substitutes for a node that reads one, must stop at a binder that `hides` it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import BINDERS, Op


@dataclass(frozen=True)
class Binder:
    """The parts of a `build`, a `reduce` or an `every`. Only the last has several in its body."""

    live: Node
    index: Node
    body: tuple[Node, ...]

    @staticmethod
    def of(node: Node) -> "Binder":
        if node.op == Op.EVERY:
            return Binder(node.args[0], node.args[1], node.args[2:])
        return Binder(build.TRUE, node.args[0], node.args[1:])

    @property
    def count(self) -> Node:
        return self.index.args[0]

    @property
    def level(self) -> int:
        return int(self.index.attr)

    def dependants(self) -> list[Node]:
        """Return the nodes of the body that read the index, each after its operands."""
        reached = walk.ordered(self.body, lambda x: x.args if self.level in x.indices else ())
        return [node for node in reached if self.level in node.indices]


def level_above(nodes: Iterable[Node]) -> int:
    """Return the lowest level that a new binder around some nodes may have."""
    return 1 + max((level for node in nodes for level in node.indices), default=-1)


def hides(node: Node, others: Iterable[Node]) -> bool:
    """Return whether a node is a binder within which some others would mean something else."""
    return node.op in BINDERS and level_above(others) > Binder.of(node).level


def substituted_in_scope(
    roots: Iterable[Node], mapping: Mapping[Node, Node], within: int | None = None
) -> dict[Node, Node]:
    """Do as `walk.substituted` does, but leave the binders that hide an index of the mapping."""
    read = [*mapping, *mapping.values()]
    return walk.substituted(roots, mapping, within, lambda node: hides(node, read))


def body_at(binder: Binder, position: Node) -> list[Node]:
    """Return a binder's body with an integer scalar in place of its index.

    The position must be in range wherever the result is evaluated, since the body's bounds checks
    may have been proved away, and it may read no loop newer than one that reads the index.
    """
    shift = max(level_above([position]) - binder.level - 1, 0)

    def is_inside(node: Node) -> bool:
        return max(node.indices, default=-1) >= binder.level

    changed = {binder.index: position}
    for node in walk.ordered(binder.body, lambda x: x.args if is_inside(x) else ()):
        if is_inside(node) and node is not binder.index:
            args = [changed.get(arg, arg) for arg in node.args]
            is_index = node.op == Op.INDEX
            changed[node] = (
                build.index(node.attr + shift, *args) if is_index else build.rebuilt(node, args)
            )
    return [changed.get(each, each) for each in binder.body]
