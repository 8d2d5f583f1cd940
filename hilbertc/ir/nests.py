"""The loops and indices under which each node is evaluated, once all that can be is hoisted."""

from collections.abc import Sequence

from hilbertc.ir import walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import BINDERS, Op

# Loops' counters and indices, from the outermost. Each has its count as its operand.
Nest = tuple[Node, ...]


def nests(roots: Sequence[Node]) -> dict[Node, Nest]:
    """Return the nest of each node in reach, or the deepest if it stands in several.

    A node leaves the innermost scopes that it does not read. It stays inside the others: in
    `[[f(j) + i for j < M] for i < N]`, the nest of `f(j)` has both i and j.
    """
    found: dict[Node, Nest] = dict.fromkeys(roots, ())
    for node in reversed(walk.ordered(roots)):
        inside = found[node]
        if node.op == Op.LOOP:
            inside += (Loop.of(node).counter,)
        elif node.op in BINDERS:
            inside += (Binder.of(node).index,)
        for arg in node.args:
            nest = inside
            while nest and not changes_with(arg, nest[-1]):
                nest = nest[:-1]
            if arg not in found or len(nest) > len(found[arg]):
                found[arg] = nest
    return found


def without_hidden(nest: Nest) -> Nest:
    """Leave out each index whose level a later one reaches again, as one within a loop may."""
    kept: list[Node] = []
    for scope in nest:
        if scope.op == Op.INDEX:
            kept = [x for x in kept if x.op != Op.INDEX or x.attr < scope.attr]
        kept.append(scope)
    return tuple(kept)


def changes_with(node: Node, scope: Node) -> bool:
    """Return whether a node reads an index, or the state of the loop of a `counter` or `active`."""
    return scope.attr in (node.indices if scope.op == Op.INDEX else node.loops)
