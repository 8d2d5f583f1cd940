"""Finding the gathers that read consecutive rows, which NumPy can slice."""

from typing import NamedTuple

from hilbertc.ir import build
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op


class Window(NamedTuple):
    """Some rows of a table from row `start` on, with zeros for those that do not exist."""

    table: Node
    start: Node
    rows: Node


def window_of(node: Node) -> Window | None:
    """Return the window that a node is, if every instance of a batch has the same one."""
    if node.op != Op.GATHER or node.attr != (0,) or node.loops or node.args[2].rank != 1:
        return None
    table, ok, index = node.args
    size, (count,) = table.shape[0], index.shape
    # A gather is in range wherever its guard holds, so such a guard holds just there.
    in_range = {build.apply(Op.INSIDE, index, size), build.apply(Op.LT, index, size)}
    if not in_range.issuperset(build.conjuncts(ok)):
        return None
    start = _start(index)
    if start is None or start.kind is not Kind.INTEGER:
        return None
    # No size differs between instances, so neither does anything that a size depends on.
    return Window(table, start, count) if start.varies <= size.varies | count.varies else None


def _start(index: Node) -> Node | None:
    """Return k where a vector is 0, 1, 2, … plus a scalar k."""
    start = build.ZERO
    while index.op in (Op.ADD, Op.SUB):
        op, (index, step) = index.op, index.args
        if op == Op.ADD and step.rank:
            index, step = step, index
        if step.rank:
            return None
        start = build.apply(op, start, step)
    return start if index.op == Op.IOTA else None
