"""Rewriting with indices the array operations that expand, only to be reduced again.

`most(u + v)`, where broadcasting makes the sum [N, Y, N], needs no tensor of that size: it is
`[most(u[i, j] + v[j, k] for k < N) for i < N, j < Y]`. That is done for a tensor that is larger
than any that the function holds anyway, and whose readers all reduce it. The rest stay as they are,
and so does a comprehension in a factor of a matrix product, if it fits the budget.
"""

from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder, level_above
from hilbertc.ir.nests import nests
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.optimise.draws import holds_draws
from hilbertc.optimise.entries import can_move, entry_of
from hilbertc.optimise.rules import rebuilt, with_kind
from hilbertc.plan.tables import BUDGET
from hilbertc.plan.unstored import REDUCTIONS, Unstored
from hilbertc.plan.volumes import held_shapes, is_covered, volume


def fuse_expansions(function: Function) -> Function | None:
    """Return the function without such tensors, if it has any."""
    unstored = _unstored(function)
    if all(node.op == Op.BROADCAST for node in unstored):
        return None
    around, entries = nests(function.roots), Unstored()

    def change(node: Node, args: list[Node]) -> Node:
        new = rebuilt(node, args)
        if node in unstored:
            entries.tensors.add(new)
        elif any(x in unstored and x.op != Op.BROADCAST for x in node.args):
            level = level_above([node, *around[node]])
            if node.op == Op.CHECK:
                return entries.check(new, level)
            if node.op != Op.GATHER:
                return _unless_for_blas(new, with_kind(entries.tensor(new, level), node), entries)
            table, ok, positions = Gather.of(new)
            return with_kind(entry_of(entries.tensor(table, level), ok, positions), node)
        return new

    changed = walk.transformed(function.roots, change)
    names = {changed[node]: name for node, name in function.names.items() if node in unstored}
    fused = walk.updated(function, changed)
    fused.names.update({x: names[of] for x, of in entries.sources.items() if of in names})
    return fused


def _unless_for_blas(reader: Node, fused: Node, entries: Unstored) -> Node:
    """Return a reader's fused form, or a choice of its own where that gives BLAS a matrix."""

    def unstored_operands(node: Node) -> list[Node]:
        return [arg for arg in node.args if arg in entries.tensors]

    made = walk.ordered([reader], unstored_operands)
    parts = walk.ordered(filter(_multiplies_matrices, made), unstored_operands)
    if not any(x.op == Op.BUILD for x in parts):
        return fused
    shapes = dict.fromkeys(x.shape for x in made if x is not reader)
    fits = build.both(apply(Op.LE, volume(shape), build.const(BUDGET)) for shape in shapes)
    return apply(Op.SELECT, fits, reader, fused)


def _multiplies_matrices(node: Node) -> bool:
    if node.op != Op.EINSUM or len(node.args) != 2:
        return False
    (first, second), output = map(set, node.attr[0]), set(node.attr[1])
    return all([(first & second) - output, (first - second) & output, (second - first) & output])


def _unstored(function: Function) -> set[Node]:
    """Return the large tensors that need never be made."""
    nodes, users = walk.ordered(function.roots), walk.users(function.roots)
    held = held_shapes(function)
    while True:
        shapes = {x.shape for x in nodes if x.rank > 1 or _is_drawn_once(x)}
        large_shapes = {shape for shape in shapes if not is_covered(shape, held)}
        large = [node for node in nodes if node.shape in large_shapes]
        fusible: set[Node] = set()
        for node in large:
            if _can_fuse(node, fusible):
                fusible.add(node)
        unstored: set[Node] = set()
        for node in reversed(large):
            if node in fusible and all(x in unstored or _consumes(x, node) for x in users[node]):
                unstored.add(node)
        # Once one tensor of a shape must be made, there is little to gain by sparing the others.
        made = {x.shape for x in large if x not in unstored and x.op not in (Op.BROADCAST, Op.IOTA)}
        if not made:
            return unstored
        held |= made


def _is_drawn_once(node: Node) -> bool:
    """A vector of draws may be far longer than any argument."""
    return node.rank == 1 and not (node.loops or node.indices) and holds_draws(node)


def _can_fuse(node: Node, fusible: set[Node]) -> bool:
    if node.op == Op.BUILD:
        return can_move(Binder.of(node))
    if node.op == Op.GATHER:
        table, _, indices = Gather.of(node)
        return table not in fusible and any(index in fusible for index in indices.values())
    if node.op in REDUCTIONS:
        return any(arg in fusible and arg.op != Op.BROADCAST for arg in node.args)
    return node.op in ENTRYWISE or node.op == Op.BROADCAST


def _consumes(user: Node, node: Node) -> bool:
    """Return whether a reader can take a tensor's entries one at a time, and give fewer."""
    if user.op == Op.GATHER and node.op in ENTRYWISE:
        return Gather.of(user).table is node and bool(user.indices) and not user.rank
    return (user.op in REDUCTIONS or user.op == Op.CHECK) and user is not node
