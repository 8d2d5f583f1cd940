"""Steps along a direction that is 0 but for a few cells, as a minibatch's gradient by a table is.

In `x − rate · g`, g is some additions to a table of zeros. Only the cells that they name change,
unless the rate is inf or NaN.
"""

from collections.abc import Callable

from hilbertc.ir import build, walk
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op
from hilbertc.optimise.gathers import read_of_write
from hilbertc.optimise.rules import Family
from hilbertc.optimise.scatters import is_count, with_spill

RULES = Family()
_MOST_ADDITIONS = 8

_Scaling = Callable[[Node], Node]


@RULES.on(Op.ADD, Op.SUB)
def sparse_step_to_scatter(node: Node) -> Node | None:
    """x + a · (additions to zeros) changes only the cells added to, unless a · 0 is NaN."""
    for table, change in (node.args, node.args[::-1])[: 1 + (node.op == Op.ADD)]:
        if not table.loops or table.shape != node.shape or table.kind is Kind.MASK:
            continue
        direction, scaled = _without_scalings(change)
        if direction.shape != node.shape or not (additions := _additions(direction)):
            continue
        if not any(each.depth for each in additions):
            return _cell_by_cell(node.op, table, direction, scaled)
        # Sums of masks are promised to the last bit, and a list that stays may name every cell.
        moves = any(x.loops for each in additions for x in each.indices.values())
        if moves and not any(is_count(each.value) for each in additions):
            return _term_by_term(node.op, table, direction, scaled)
    return None


def _without_scalings(x: Node) -> tuple[Node, _Scaling]:
    """Return what x is a multiple of, and a function that takes that multiple of anything."""
    steps = []
    while x.op in (Op.MUL, Op.DIV, Op.NEG):
        tensors = [arg for arg in x.args if arg.rank]
        if len(tensors) != 1 or (x.op == Op.DIV and x.args[1].rank):
            break
        steps.append(x)
        x = tensors[0]

    def scaled(value: Node) -> Node:
        for step in reversed(steps):
            value = apply(step.op, *(value if arg.rank else arg for arg in step.args))
        return value

    return x, scaled


def _additions(x: Node) -> list[Scatter]:
    """Return the additions that make x from zeros, in order, or none if it is made otherwise."""
    found: list[Scatter] = []
    while x.op == Op.SCATTER and len(found) < _MOST_ADDITIONS:
        found.append(Scatter.of(x))
        x = found[-1].table
    is_sparse = all(each.adds and each.indices for each in found)
    return found[::-1] if is_sparse and x.op == Op.BROADCAST and x.args[0] is ZERO else []


def _cell_by_cell(op: Op, table: Node, direction: Node, scaled: _Scaling) -> Node:
    """Overwrite each cell with its final value, which keeps the bits even where two coincide."""
    result = with_spill(table, op, scaled(ZERO))
    for each in _additions(direction):
        old, total = (build.gather(x, each.ok, each.indices) for x in (table, direction))
        new = apply(op, old, scaled(_from_additions(total)))
        result = build.scatter(result, each.ok, new, each.indices, adds=False)
    return result


def _from_additions(read: Node) -> Node:
    """Return a read of some additions to zeros, which needs no table."""
    table, ok, indices = Gather.of(read)
    if not (value := read_of_write(read)):
        return read
    earlier = build.gather(Scatter.of(table).table, ok, indices)
    return walk.substituted([value], {earlier: _from_additions(earlier)})[value]


def _term_by_term(op: Op, table: Node, direction: Node, scaled: _Scaling) -> Node:
    """Add each scaled term by itself. Like any sum in another order, that may round differently."""
    result = table
    for each in _additions(direction):
        term = scaled(each.value) if op == Op.ADD else apply(Op.NEG, scaled(each.value))
        result = build.scatter(result, each.ok, term, each.indices, adds=True)
    is_spoilt = apply(Op.NE, scaled(ZERO), ZERO)
    as_written = apply(op, table, scaled(apply(Op.SELECT, is_spoilt, direction, ZERO)))
    return apply(Op.SELECT, is_spoilt, as_written, result)
