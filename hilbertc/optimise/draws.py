"""Recognising tensors of draws, which depend on their positions alone and need no memory."""

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import level_above
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def holds_draws(tensor: Node) -> bool:
    """Return whether each entry of a tensor makes a draw of its own."""

    def is_own(node: Node) -> bool:
        return bool(node.rank) or not node.indices <= tensor.indices

    def inputs(node: Node) -> tuple[Node, ...]:
        is_entry = node.op in ENTRYWISE or node.op == Op.BUILD
        return node.args if is_entry and is_own(node) else ()

    return any(x.op == Op.MIX and is_own(x) for x in walk.ordered([tensor], inputs))


def as_comprehension(vector: Node) -> Node | None:
    """Return `[uniform(seed, t) for t < n]` for `uniform(seed, range(n))`, and the like."""
    if vector.rank != 1 or vector.op not in ENTRYWISE or not holds_draws(vector):
        return None
    index, entries = build.index(level_above([vector]), *vector.shape), dict[Node, Node]()
    for node in walk.ordered([vector], lambda x: x.args if x.rank and x.op in ENTRYWISE else ()):
        if not node.rank:
            entries[node] = node
        elif node.op == Op.IOTA and node.shape == vector.shape:
            entries[node] = index
        elif node.op == Op.BROADCAST and not node.args[0].rank:
            entries[node] = node.args[0]
        elif node.op in ENTRYWISE:
            entries[node] = build.apply(node.op, *(entries[arg] for arg in node.args))
        else:
            return None
    return build.tabulated(index, entries[vector])
