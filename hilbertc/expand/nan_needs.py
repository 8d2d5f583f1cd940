"""Where a NaN is kept: the rules of `needs.py`, and finer ones for what often drops a NaN.

A NaN is also dropped by a read that passes it by, by an update that overwrites it, and by a
comparison that only decides whether to use it. The finer rules cost work at run time, which the
check of an index could seldom repay.
"""

from collections.abc import Sequence

from hilbertc.expand import needs
from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, ONE, TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather, Scatter, Select
from hilbertc.ir.operations import Op, Reduction

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)


def handed_back(node: Node, need: Node, at: int, derived: set[Node]) -> Node:
    """Return the need that a node makes of its operand at a position."""
    if need is FALSE or node.op == Op.TRACE or _tests_for_nan(node):
        return FALSE
    if node.op == Op.SELECT and at == 0 and _guards_its_operand(Select.of(node), derived):
        return FALSE
    if (node.op, at) in ((Op.MARK, 1), (Op.FROZEN, 0)):
        return need
    if node.op == Op.GATHER and at == 0 and (cells := _cells_read(node, need)):
        return cells
    if node.op == Op.SCATTER and at == 0 and not node.loops:
        table, ok, _, indices, adds = Scatter.of(node)
        everywhere = build.broadcast(need, table.shape)
        return need if adds else build.mask(build.scatter(everywhere, ok, ZERO, indices, False))
    return needs.handed_back(node, need, at, derived)


def reads_unknown_cells(read: Node, need: Node) -> bool:
    """Return whether the cells that a read needs cannot be told where its table is made."""
    return need is not FALSE and _cells_read(read, need) is None


def _tests_for_nan(node: Node) -> bool:
    return node.op in (Op.EQ, Op.NE) and node.args[0] is node.args[1]


def _guards_its_operand(select: Select, derived: set[Node]) -> bool:
    """Return whether a choice, such as `if y > 0 then y else 0`, compares only what it may give."""
    logic = walk.ordered([select.condition], _masks_under)
    tests = [x for x in logic if x in derived and not _masks_under(x)]
    used = set(walk.ordered([select.then, select.otherwise], _entrywise_operands))
    return all(
        test.op in _COMPARISONS
        and all(_magnitude_of(x) in used for x in test.args if x in derived and x.op != Op.CONST)
        for test in tests
    )


def _masks_under(node: Node) -> Sequence[Node]:
    return node.args if node.op in (Op.AND, Op.OR, Op.NOT) else ()


def _entrywise_operands(node: Node) -> Sequence[Node]:
    return [x for x in node.args if x.kind is Kind.REAL] if node.op in ENTRYWISE else ()


def _magnitude_of(node: Node) -> Node:
    return node.args[0] if node.op == Op.ABS else node


def _cells_read(node: Node, need: Node) -> Node | None:
    """Return which cells of its table a read needs, if that takes no more than a pass."""
    table, ok, indices = Gather.of(node)
    need = build.both(x for x in build.conjuncts(need) if x.loops <= table.loops)
    if any(not x.loops <= table.loops for x in (ok, *indices.values())):
        return None
    inner = max(table.indices, default=-1)
    if all(max(x.indices, default=-1) <= inner for x in (need, ok, *indices.values())):
        blank = build.broadcast(ZERO, table.shape)
        marks = apply(Op.SELECT, need, ONE, ZERO)
        return build.mask(build.scatter(blank, ok, marks, indices, True))
    if not (widened := _over_whole_axes(table, indices, need)):
        return None
    axes, need = widened
    cells = build.broadcast(need, node.shape)
    open_indices = {x.attr: x for x in axes}
    while (level := max({*cells.indices, *open_indices}, default=-1)) > inner:
        found = {*needs.indices_at(level, cells), *filter(None, [open_indices.pop(level, None)])}
        index = found.pop()
        if found:
            return None
        if index in axes:
            cells = build.tabulated(index, cells)
        else:
            cells = apply(Op.LT, ZERO, build.reduced(Reduction.MOST, index, cells))
    places = [axes[x] for x in sorted(axes, key=lambda index: index.attr)]
    places += [axis for axis in range(table.rank) if axis not in indices]
    return TRUE if need is TRUE else build.mask(build.broadcast(cells, table.shape, places))


def _over_whole_axes(
    table: Node, indices: dict[int, Node], need: Node
) -> tuple[dict[Node, int], Node] | None:
    """Restate a read so that each axis has an index to itself, which runs over all of it.

    Return the axis of each such index, and the need. An index that is shifted or stops short is
    replaced, and its range joins the need. That is possible only if nothing else reads it.
    """
    axes: dict[Node, int] = {}
    ranges, replaced, read = [], set(), set(need.indices)
    for axis, position in indices.items():
        factors, shift = position.linear or ({position: 1}, 0)
        if list(factors.values()) != [1] or (index := next(iter(factors))).op != Op.INDEX:
            return None
        count, whole = index.args[0], build.index(index.attr, table.shape[axis])
        axes[whole] = axis
        read |= count.indices
        if position is not whole:
            replaced.add(index.attr)
            place = apply(Op.SUB, whole, build.const(shift))
            ranges += [apply(Op.LE, ZERO, place), apply(Op.LT, place, count)]
    levels = {each.attr for each in axes if each.attr > max(table.indices, default=-1)}
    if len(levels) < len(indices) or replaced & read:
        return None
    return axes, build.both([need, *ranges])
