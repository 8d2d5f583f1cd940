"""Deciding whether a read should work out its own entries, rather than take them from a table."""

from collections.abc import Sequence

from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op


class Tables:
    """What is known of a function's tables during one sweep of the rules."""

    def __init__(self, function: Function, nodes: Sequence[Node]) -> None:
        self._roots, self._nodes = function.roots, nodes
        # For each loop, the levels of the indices that stay the same throughout it.
        self._outer = {x.attr.id: x.indices for x in nodes if x.op == Op.LOOP}
        self._made: set[Node] | None = None  # until they are found, any table may be made in full

    def find_those_made(self) -> bool:
        """Find the tables that are made in full, and return whether any read waits on that."""
        waiting = (x for x in self._nodes if x.op == Op.GATHER and _prefers_table(x))
        if not any(map(self._is_made_for_each, waiting)):
            return False

        def needed_whole(node: Node) -> Sequence[Node]:
            is_read = node.op == Op.GATHER and self._is_made_for_each(node)
            return node.args[1:] if is_read else node.args

        self._made = set(walk.ordered(self._roots, needed_whole))
        return True

    def follow(self, old: Node, new: Node) -> None:
        """Note that a node has been rewritten."""
        if self._made and old in self._made:
            self._made.add(new)

    def is_spared_by(self, gather: Node) -> bool:
        """Return whether working out just the entries that are read would spare making a table."""
        if not self._is_made_for_each(gather):
            return False
        if not _prefers_table(gather):
            return True
        return self._made is not None and Gather.of(gather).table not in self._made

    def _is_made_for_each(self, gather: Node) -> bool:
        """A table that a loop or an index does not change is better made once, outside it."""
        table = gather.args[0]
        innermost = max(gather.loops, default=-1)
        fixed = table.indices | self._outer.get(innermost, frozenset())
        return max(table.loops, default=-1) == innermost and gather.indices <= fixed


def _prefers_table(gather: Node) -> bool:
    """Return whether a gather is better read from its table, if that is made anyway.

    A single entry in a loop is not: without that reader, the table can often change in place.
    A product never can.
    """
    read = Gather.of(gather)
    arms = read.table.args[1:] if read.table.op == Op.SELECT else [read.table]
    is_product = any(each.op == Op.EINSUM for each in arms)
    return bool(read.depth or gather.indices or not gather.loops or is_product)
