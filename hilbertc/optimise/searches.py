"""Rewrites that turn counting running sums into a search."""

from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes, widest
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
    elif sums.op == Op.GATHER and (table := sums.args[0]).op == Op.CUMULATE:
        if table.rank - 1 in sums.attr:
            return None
        weights = build.rebuilt(sums, [table.args[0], *sums.args[1:]])
    else:
        return None
    return apply(Op.SEARCH, weights, TRUE, u if test.op == Op.LE else apply(Op.BELOW, u))


@RULES.on(Op.SEARCH)
def prepare_table_once(node: Node) -> Node | None:
    """A table that is searched on every turn, or by every instance, is prepared just once."""
    weights, _, u, *indices = node.args
    if indices or weights.op == Op.SAMPLER:
        return None
    table, ok = weights, TRUE
    if weights.op == Op.GATHER and not widest(weights.args[2:]):
        table, ok, *indices = weights.args
        order = (*weights.attr, *free_axes(table, weights.attr))
        shape = [table.shape[axis] for axis in order]
        table = build.broadcast(table, shape, [*map(order.index, range(table.rank))])
    if node.loops and max(node.loops) in table.loops:
        return None
    return apply(Op.SEARCH, apply(Op.SAMPLER, table), ok, u, *indices)
