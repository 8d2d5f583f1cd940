"""Marking the entries of a table that a NaN has gone into: the rules of `nan_needs.py`, forwards.

Which entries a read such as `y[t]` takes is not known where y is made. So the read is checked
instead, against these marks. They are worked out once for each table, and not for each read.
"""

from collections.abc import Sequence

from hilbertc.expand import nan_needs, needs
from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction

# The operands that hold the entries which an operation moves or joins. The others say where.
_DATA = {
    **dict.fromkeys((Op.GATHER, Op.BROADCAST, Op.FROZEN), (0,)),
    **dict.fromkeys((Op.CUMULATE, Op.MOST, Op.LEAST, Op.ARGMAX), (0,)),
    **dict.fromkeys((Op.BUILD, Op.REDUCE, Op.MARK), (1,)),
    Op.SCATTER: (0, 2),
}


def followed(node: Node) -> Sequence[Node]:
    """Return the operands whose marks a node can take on."""
    return [node.args[at] for at in _followed_positions(node)]


def marks_of(table: Node, source: Node, derived: set[Node]) -> Node | None:
    """Return which entries of a table use a NaN of some value, if each step between has a rule."""
    marks = {source: apply(Op.NE, source, source)}
    for node in walk.ordered([table], lambda x: x.args if x in derived and x is not source else ()):
        if given := {at: marks[x] for at, x in enumerate(node.args) if x in marks}:
            is_ragged = _is_ragged(node) or _is_ragged(source)
            if is_ragged or not given.keys() <= set(_followed_positions(node)):
                return None
            marks[node] = build.broadcast(_marks(node, given, derived), node.shape)
    return marks.get(table)


def laid_out(value: Node, source: Node, end: Node) -> Node | None:
    """Move an operand of a source as the source is moved, unless entries are joined on the way."""
    moved: dict[Node, Node | None] = {source: build.broadcast(value, source.shape)}
    for node in walk.ordered([end], lambda x: () if x is source else followed(x)):
        if node is source or not (given := [moved[x] for x in followed(node) if x in moved]):
            continue
        first, moved[node] = given[0], None
        if first is None or None in given or _is_ragged(node) or _is_ragged(first):
            continue
        if node.op in (Op.GATHER, Op.BROADCAST, Op.BUILD):
            args = list(node.args)
            args[_DATA[node.op][0]] = first
            moved[node] = build.rebuilt(node, args)
        elif node.op in ENTRYWISE and len(set(given)) == 1:
            moved[node] = build.broadcast(first, node.shape)
    return moved.get(end)


def _is_ragged(node: Node) -> bool:
    return any(size.loops or size.indices for size in node.shape)


def _followed_positions(node: Node) -> Sequence[int]:
    if node.op in ENTRYWISE or node.op in (Op.EINSUM, Op.STACK):
        return range(int(node.op == Op.STACK), len(node.args))  # a stack begins with its length
    return _DATA.get(node.op, ())


def _marks(node: Node, given: dict[int, Node], derived: set[Node]) -> Node:
    """Return a node's marks, from those of its operands by position."""
    if node.op in ENTRYWISE or node.op == Op.EINSUM:
        found = FALSE
        for at, marks in given.items():
            if nan_needs.handed_back(node, TRUE, at, derived) is not FALSE:
                found = apply(Op.OR, found, needs.handed_on(node, marks, at, derived))
        return found
    if node.op in (Op.MARK, Op.FROZEN):
        return next(iter(given.values()))
    args = list(node.args)
    for at in _followed_positions(node):
        args[at] = build.number(given.get(at) or build.broadcast(FALSE, args[at].shape))
    if node.op == Op.REDUCE:
        return apply(Op.LT, ZERO, build.reduced(Reduction.MOST, *args))
    if node.op in (Op.MOST, Op.LEAST, Op.ARGMAX):
        return apply(Op.LT, ZERO, apply(Op.MOST, *args))
    return build.mask(build.rebuilt(node, args))
