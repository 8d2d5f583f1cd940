"""Recognising one-hots, and their outer products, among masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

Axis = TypeVar("Axis")


@dataclass(frozen=True)
class Cell:
    """The place, given by integer indices on some axes, where a mask is 1 if `ok` holds."""

    ok: Node
    indices: dict[int, Node]


def hot_index(mask: Node) -> Node | None:
    """Return i if the mask is [k = i] along its last axis k, where i is a scalar or a vector."""
    return hot_indices(mask) if mask.rank <= 2 else None


def hot_indices(mask: Node) -> Node | None:
    """Return i if the mask is [k = i] along its last axis k, where i has all its other axes."""
    if mask.op != Op.EQ:
        return None
    for ids, index in (mask.args, mask.args[::-1]):
        if ids.op == Op.IOTA and not index.rank:
            return index
        spread = index.op == Op.BROADCAST and not build.may_lengthen(index)
        if ids.op == Op.IOTA and spread and index.rank > 1:
            return index.args[0] if index.attr == tuple(range(index.rank - 1)) else None
    return None


def factors(mask: Node, axes: Sequence[Axis]) -> list[tuple[Node, tuple[Axis, ...]]]:
    """Split a mask with the given axes into masks whose outer conjunction it is."""
    found: dict[tuple[Node, tuple[Axis, ...]], None] = {}
    seen, work = set(), [(mask, tuple(axes))]
    while work:
        node, own = item = work.pop()
        if item in seen:
            continue
        seen.add(item)
        if node.op == Op.AND:
            work += [(arg, own[len(own) - arg.rank :]) for arg in node.args[::-1]]
        elif node.op == Op.BROADCAST and not build.may_lengthen(node):
            work.append((node.args[0], tuple(own[place] for place in node.attr)))
        else:
            found[item] = None
    return list(found)


def cell_of(mask: Node, rank: int) -> Cell | None:
    """Return the cell, row or column that a mask picks from a tensor of some rank."""
    guards, indices = [], {}
    for factor, axes in factors(mask, range(rank - mask.rank, rank)):
        if not axes:
            guards.append(factor)
        elif len(axes) == 1 and axes[0] not in indices and (index := hot_index(factor)):
            indices[axes[0]], ok = build.position(index, factor.shape[0])
            guards.append(ok)
        else:
            return None
    return Cell(build.both(guards), indices) if indices else None
