"""Working out only the rows that are read, where a loop takes a derivative by a table.

`sum(f(θ)[s[t], a[t]] for t < T)` needs at most T of the S rows, if f works row by row. So a table
of min(T, S) rows serves: row s[t] for each t if T < S, and otherwise all of them. It has one form
for both cases, and its gradient changes only the rows that it holds.
"""

from functools import partial

from hilbertc.ir import build, walk
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nests import Nest, nests
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.optimise.entries import body_at, can_move
from hilbertc.optimise.rules import Rewrite, rewritten


def keep_picked_rows(function: Function) -> Function | None:
    """Return the function with such tables cut down, if it has any."""
    tables = [
        table
        for value, source in (x.args for x in walk.ordered(function.roots) if x.op == Op.DERIVATIVE)
        for table in walk.ordered([value])
        if table.op == Op.BUILD and source.loops and _is_made_by_rows(table, source)
    ]
    if not tables:
        return None
    users, around = walk.users(function.roots), nests(function.roots)
    rewrites: dict[Node, Rewrite] = {}
    for table in tables:
        picks = {_picks(table, x, around[x][len(around[table]) :]) for x in users[table]}
        if len(picks) == 1 and (rows := picks.pop()) and _may_be_fewer(rows, table):
            rewrites |= {x: partial(_from_picked, around[x][-1]) for x in users[table]}
    return rewritten(function, rewrites)


def _is_made_by_rows(table: Node, source: Node) -> bool:
    is_alike = source.rank > 1 and table.shape[0] is source.shape[0] and not table.indices
    return is_alike and source in walk.ordered([table]) and can_move(Binder.of(table))


def _picks(table: Node, reader: Node, repeats: Nest) -> Node | None:
    """Return the list of the rows that a reader names, at once or for each value of one index."""
    if reader.op != Op.GATHER or table in reader.args[1:] or 0 not in reader.attr:
        return None
    read = Gather.of(reader)
    row = read.indices[0]
    if not repeats:
        return row if read.depth == row.rank == 1 and row.shape == reader.shape[:1] else None
    if read.depth or len(repeats) > 1 or repeats[0].op != Op.INDEX:
        return None
    return build.tabulated(repeats[0], row) if row.indices == {repeats[0].attr} else None


def _may_be_fewer(rows: Node, table: Node) -> bool:
    counts = rows.shape[0], table.shape[0]
    is_steady = not any(x.varies or x.loops for x in counts)
    is_known = not rows.indices and rows.loops <= table.loops
    return is_steady and is_known and not at_most(counts[1], counts[0])


def _from_picked(innermost: Node, reader: Node) -> Node | None:
    table, ok, indices = Gather.of(reader)
    row = indices[0]
    if table.op != Op.BUILD:
        return None
    rows = row if row.rank else build.tabulated(innermost, row)
    binder, (count,) = Binder.of(table), rows.shape
    are_few = apply(Op.LT, count, binder.count)
    slot = build.index(0, apply(Op.MIN, count, binder.count))
    picked = build.gather(rows, TRUE, {0: slot})
    picked = apply(Op.SELECT, apply(Op.INSIDE, picked, binder.count), picked, ZERO)
    kept = build.tabulated(slot, body_at(binder, apply(Op.SELECT, are_few, picked, slot)))
    own = apply(Op.IOTA, count) if row.rank else innermost
    return build.gather(kept, ok, indices | {0: apply(Op.SELECT, are_few, own, row)})
