"""Finding the tensors that a loop should own, because it changes them in place.

A tensor's next value may be the same table with some entries changed: by a scatter, by an inner
loop or in one arm of an `if`. It may also be another carried tensor, as when two buffers change
places. If following such steps back leads round to the tensor itself, and something on the way
changes entries, then one copy before the loop saves a copy in every iteration.
"""

from collections.abc import Sequence

from hilbertc.ir import walk
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operands import Scatter, Select
from hilbertc.ir.operations import Op


def changed_in_place(roots: Sequence[Node]) -> set[Node]:
    """Return the carried tensors that loops own, and all that their storage passes through."""
    owned: set[Node] = set()
    for node in walk.ordered(roots):  # inner loops come first
        if node.op == Op.LOOP:
            owned |= _owned_by(Loop.of(node), owned)
        elif node.op == Op.RESULT and _variable_of(node) in owned:
            owned.add(node)
    return owned


def tables_under(node: Node) -> list[Node]:
    """Return the arms of an `if` between whole tensors, or the table of a scatter."""
    if node.op == Op.SCATTER:
        return [Scatter.of(node).table]
    if node.op == Op.SELECT and node.rank and not (select := Select.of(node)).condition.rank:
        return [arm for arm in (select.then, select.otherwise) if arm.shape == node.shape]
    return []


def _variable_of(result: Node) -> Node:
    loop = Loop.of(result.args[0])
    return loop.variables[loop.position(result.attr)]


def _owned_by(loop: Loop, inner: set[Node]) -> set[Node]:
    following = {x: next_ for x, next_ in zip(loop.variables, loop.nexts, strict=True) if x.rank}

    def sources(node: Node) -> list[Node]:
        if node in following:
            return [following[node]]
        if loop.id not in node.loops:
            return []
        if node.op == Op.RESULT and node in inner:
            nested = Loop.of(node.args[0])
            return [nested.firsts[nested.position(node.attr)]]
        return tables_under(node)

    ahead_of = walk.downstream(walk.ordered(following, sources), sources)
    owned: set[Node] = set()
    settled: set[Node] = set()
    for variable in following:
        if variable not in settled:
            cycle = set(ahead_of([variable])).intersection(walk.ordered([variable], sources))
            settled |= cycle
            if any(node.op in (Op.SCATTER, Op.RESULT) for node in cycle):
                owned |= cycle
    return owned
