"""Rewrites that iteration counting running sums into a search."""

from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Gather, Search
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes
from hilbertc.optimise.rules import Family

RULES = Family()


@RULES.on(Op.COUNT)
def count_to_search(node: Node) -> Node | None:
    """Σₖ [cumulate(w)ₖ ≤ u] is a search of w for u."""
    (test,) = node.args
    if test.op not in (Op.LE, Op.LT) or test.rank != 1 or test.args[1].rank:
        return None
    sums, u = test.args
    if sums.op == Op.CUMULATE:
        weights = sums.args[0]
    elif sums.op == Op.GATHER and (row := Gather.of(sums)).table.op == Op.CUMULATE:
        if row.table.rank - 1 in row.indices:
            return None
        weights = build.gather(row.table.args[0], row.ok, row.indices)
    else:
        return None
    return apply(Op.SEARCH, weights, TRUE, u if test.op == Op.LE else apply(Op.BELOW, u))


@RULES.on(Op.SEARCH)
def prepare_table_once(node: Node) -> Node | None:
    """A table that is searched by every iteration, index or instance is prepared just once."""
    weights, _, u, indices = Search.of(node)
    if indices or weights.op == Op.SAMPLER:
        return None
    table, ok = weights, TRUE
    if weights.op == Op.GATHER and not (row := Gather.of(weights)).depth:
        table, ok, indices = row.table, row.ok, tuple(row.indices.values())
        order = (*weights.attr, *free_axes(table, weights.attr))
        shape = [table.shape[axis] for axis in order]
        table = build.broadcast(table, shape, [*map(order.index, range(table.rank))])
    if table.indices or max(node.loops, default=None) in table.loops:
        return None
    return apply(Op.SEARCH, apply(Op.SAMPLER, table), ok, u, *indices)
