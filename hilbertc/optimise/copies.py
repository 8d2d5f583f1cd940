"""Sparing the copy that an update needs when its table is wanted unchanged too.

In `if c then (let q[s] += 1 in (q, most(q[s]))) else (q, 0)`, the first result becomes an update
that c guards, but the second still reads the unguarded one. Only one of the two could be made in
place. So an update that is merely read here and there is not made at all.
"""

from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op
from hilbertc.optimise.gathers import read_of_write
from hilbertc.optimise.rules import Rewrite, rewritten


def read_past_copies(function: Function) -> Function | None:
    """Return the function without such updates, if it has any."""
    users = walk.users(function.roots)
    rewrites: dict[Node, Rewrite] = {}
    for node, readers in users.items():
        if node.op != Op.SCATTER or Scatter.of(node).depth or node in function.results:
            continue
        is_glanced_at = all(x.op == Op.GATHER and not Gather.of(x).depth for x in readers)
        if is_glanced_at and _needs_copy(node, users):
            rewrites |= dict.fromkeys(readers, read_of_write)
    return rewritten(function, rewrites)


def _needs_copy(update: Node, users: dict[Node, list[Node]]) -> bool:
    """Return whether an update, or one that it follows, shares its table with another."""
    while update.op == Op.SCATTER:
        table = Scatter.of(update).table
        others = (x for x in users[table] if x.op == Op.SCATTER and x is not update)
        if any(Scatter.of(other).table is table for other in others):
            return True
        if table.op != Op.CARRIED and not update.indices <= table.indices:
            return True
        update = table
    return False
