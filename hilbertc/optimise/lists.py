"""Changing just the cells that a list of indices names, as tile coding does.

In `w + d · einsum("if->f", marked(positions(w), ids))` the change is a multiple of a table of
totals, which is 0 away from `ids`. Adding d once for each index would round differently where an
index is repeated. So each listed cell is overwritten with its final value, which repeats agree on.
"""

from typing import NamedTuple

from hilbertc.ir import build
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Scatter, Select
from hilbertc.ir.operations import Op
from hilbertc.optimise.onehots import Cell, cell_of
from hilbertc.optimise.rules import Family
from hilbertc.optimise.scatters import is_scaled_zero, with_spill
from hilbertc.optimise.sparse_steps import sparse_step_to_scatter

RULES = Family()
_SCALINGS = frozenset({Op.MUL, Op.DIV, Op.NEG})
_DEEPEST = 8
_SHORT_LIST = 16


class _Listed(NamedTuple):
    """A tensor that has the vector `on` at some listed cells, and the scalar `off` elsewhere."""

    cells: Cell
    on: Node
    off: Node


@RULES.on(Op.ADD, Op.SUB)
def listed_update_to_scatter(node: Node) -> Node | None:
    """x + a · (totals at a list of cells) changes only those cells, unless a · 0 is NaN."""
    for table, change in [node.args, node.args[::-1]] if node.op == Op.ADD else [node.args]:
        if table.shape != node.shape or table.op not in (Op.CARRIED, Op.PARAM, Op.SCATTER):
            continue
        listed = _listed(build.broadcast(change, node.shape), _DEEPEST)
        if listed and is_scaled_zero(listed.off):
            if listed.on.shape[0].high > _SHORT_LIST and (stepped := sparse_step_to_scatter(node)):
                return stepped  # which compares no pairs
            cells = listed.cells
            old = build.gather(table, cells.ok, cells.indices)
            new = apply(node.op, old, build.broadcast(listed.on, old.shape, [0]))
            rest = with_spill(table, node.op, listed.off)
            return build.scatter(rest, cells.ok, new, cells.indices, adds=False)
    return None


def _listed(x: Node, depth: int) -> _Listed | None:
    if not depth or not x.rank:
        return None
    if x.op == Op.SCATTER:
        return _totals(x)
    if x.op == Op.SELECT:
        return _masked(x, depth)
    tensors = [arg for arg in x.args if arg.rank]
    is_spread = x.op == Op.BROADCAST and not build.may_lengthen(x)
    if len(tensors) != 1 or not (is_spread or x.op in _SCALINGS):
        return None
    if not (inner := _listed(tensors[0], depth - 1)):
        return None
    if is_spread:
        moved = {x.attr[axis]: index for axis, index in inner.cells.indices.items()}
        return inner._replace(cells=Cell(inner.cells.ok, moved))
    on, off = (apply(x.op, *(part if arg.rank else arg for arg in x.args)) for part in inner[1:])
    return _Listed(inner.cells, on, off)


def _masked(x: Node, depth: int) -> _Listed | None:
    """Narrow a listed tensor to the row or column that a one-hot picks."""
    mask, then, otherwise = Select.of(x)
    inner, cell = _listed(build.broadcast(then, x.shape), depth - 1), cell_of(mask, x.rank)
    if not inner or not cell or inner.off is not otherwise:
        return None
    if cell.indices.keys() & inner.cells.indices.keys():
        return None
    ok = build.both([cell.ok, inner.cells.ok])
    return inner._replace(cells=Cell(ok, cell.indices | inner.cells.indices))


def _totals(x: Node) -> _Listed | None:
    """Read a scatter onto zeros. Each cell's total comes from comparing the indices in pairs.

    If there are more pairs than cells, it comes from the table after all.
    """
    added = Scatter.of(x)
    is_fresh = added.table.op == Op.BROADCAST and added.table.args[0] is ZERO
    if not (is_fresh and added.adds and x.rank == added.depth == 1):
        return None
    (length,), index = added.written, added.indices[0]
    if at_most(x.shape[0], length):
        return None
    same = apply(Op.EQ, build.broadcast(index, (length, length), [0]), index)
    values = build.broadcast(added.value, (length,))
    totals = build.einsum([(build.both([same, added.ok]), "ij"), (values, "j")], "i")
    if length.high > _SHORT_LIST:
        is_short = apply(Op.LE, apply(Op.MUL, length, length), x.shape[0])
        totals = apply(Op.SELECT, is_short, totals, build.gather(x, added.ok, added.indices))
    return _Listed(Cell(added.ok, added.indices), totals, ZERO)
