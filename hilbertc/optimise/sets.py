"""Carrying a mask that gains or loses one cell at a time as numbers, which change in place."""

from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.onehots import cell_of

_MOST_CHANGES = 8


def carry_sets(function: Function) -> Function | None:
    """Return the function with such masks carried as numbers, if it has any."""
    found = False

    def change(node: Node, args: list[Node]) -> Node:
        nonlocal found
        new = build.rebuilt(node, args)
        if node.op == Op.RESULT and node.kind is not new.kind:
            return build.mask(new)
        for at in range(node.attr.carried if node.op == Op.LOOP else 0):
            if loop := _as_numbers(Loop.of(new), at):
                new, found = build.loop(loop), True
        return new

    changed = walk.transformed(function.roots, change)
    return walk.updated(function, changed) if found else None


def _as_numbers(loop: Loop, at: int) -> Loop | None:
    old = loop.variables[at]
    if old.kind is not Kind.MASK or not old.rank:
        return None
    numbers = build.carried(loop.id, old.attr.slot, Kind.REAL, old.shape)
    following = _redone(loop.nexts[at], old, numbers, _MOST_CHANGES)
    if following is None or following is numbers:
        return None
    variables, firsts, nexts = map(list, (loop.variables, loop.firsts, loop.nexts))
    variables[at], firsts[at], nexts[at] = numbers, build.number(firsts[at]), following
    loop = replace(loop, variables=tuple(variables), firsts=tuple(firsts), nexts=tuple(nexts))
    return walk.within_iteration(loop, {old: build.mask(numbers)})[0]


def _redone(mask: Node, old: Node, numbers: Node, most: int) -> Node | None:
    """Make in `numbers` the changes of cells that lead from `old` to a mask, if that is all."""
    if mask is old or not most or mask.shape != old.shape:
        return numbers if mask is old else None
    if mask.op == Op.SELECT:
        condition, *arms = mask.args
        then, otherwise = (_redone(x, old, numbers, most - 1) for x in arms)
        if then and otherwise and not condition.rank:
            return apply(Op.SELECT, condition, then, otherwise)
        if otherwise and cell_of(condition, old.rank):
            return apply(Op.SELECT, condition, build.number(arms[0]), otherwise)
    if mask.op not in (Op.AND, Op.OR):
        return None
    for rest, other in (mask.args, mask.args[::-1]):
        cell = other if mask.op == Op.OR else _opposite(other)
        if cell_of(cell, old.rank) and (table := _redone(rest, old, numbers, most - 1)):
            return apply(Op.SELECT, cell, build.const(mask.op == Op.OR), table)
    return None


def _opposite(mask: Node) -> Node:
    if mask.op == Op.NE:
        return apply(Op.EQ, *mask.args)
    return mask.args[0] if mask.op == Op.NOT else apply(Op.NOT, mask)
