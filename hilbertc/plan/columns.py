"""Storing a matrix by columns too, where a loop goes through all its columns again and again.

A column's entries lie far apart, so they cannot be read into lanes at once. The copy costs as much
as one pass over the columns, as coordinate descent makes in each of its steps.
"""

from hilbertc.ir import build, walk
from hilbertc.ir.nests import nests
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import rewritten

_SHORT = 8  # entries: such a column does not fill the lanes


def store_columns(function: Function) -> Function | None:
    """Return the function with such copies, if it needs any."""
    nodes = walk.ordered(function.roots)
    loops = (Loop.of(x) for x in nodes if x.op == Op.LOOP)
    counters = {loop.counter for loop in loops if loop.go is build.TRUE}
    reads = [x for x in nodes if _is_each_column(x, counters)]
    around = nests(function.roots) if reads else {}
    repeated = (x for x in reads if sum(scope.op == Op.COUNTER for scope in around[x]) > 1)
    return rewritten(function, dict.fromkeys(repeated, _from_a_copy))


def _is_each_column(node: Node, counters: set[Node]) -> bool:
    if node.op != Op.GATHER or node.attr != (1,):
        return False
    table, _, column = node.args
    is_steady = table.rank == 2 and not table.loops and not table.indices
    is_long = is_steady and table.shape[0].high >= _SHORT
    return is_long and column in counters and column.args[0] is table.shape[1]


def _from_a_copy(node: Node) -> Node:
    table, ok, indices = Gather.of(node)
    column, row = build.index(0, table.shape[1]), build.index(1, table.shape[0])
    entry = build.gather(table, build.TRUE, {0: row, 1: column})
    return build.gather(build.tabulated(column, build.tabulated(row, entry)), ok, {0: indices[1]})
