"""Noting the cells that an iteration overwrites, and putting them back."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from hilbertc.differentiate.cotangents import inside
from hilbertc.differentiate.iterations import Sizes, iterations_of, tape_size
from hilbertc.differentiate.supply import Addition, Supply, active, counted_loop, extended, result
from hilbertc.differentiate.terms import zeros
from hilbertc.ir import build
from hilbertc.ir.build import ONE, apply
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op


def record(tape: Node, row: Node, x: Node) -> Addition:
    """Return a variable that starts as zeros, and has x written into a row in each iteration."""
    written = build.scatter(tape, inside({0: row}, tape.shape), x, {0: row}, adds=False)
    return tape, zeros(tape.shape), written


def held_as(read: Node, like: Node) -> Node:
    """Return what was read from a tape of reals as the kind of value that was written."""
    if like.kind is Kind.INTEGER:
        return apply(Op.TRUNC, read)
    return build.mask(read) if like.kind is Kind.MASK else read


class Update(NamedTuple):
    """One step by which an iteration comes to a `table`.

    `undone(table, notes, live)` gives the table as it was before, from the values of the `notes`.
    """

    table: Node
    notes: list[Node]
    undone: Callable[[Node, Sequence[Node], Node], Node]


def changes_of(supply: Supply, loop: Loop, at: int, sizes: Sizes) -> list[Update]:
    """Return the updates that make a table's next value, the last first, if that is all it gets."""
    chain, variable, following = [], loop.variables[at], loop.nexts[at]
    while following is not variable:
        if following.op == Op.SCATTER and (write := Scatter.of(following)).indices:
            overwritten = build.gather(write.table, write.ok, write.indices)
            notes = [overwritten, write.ok, *write.indices.values()]
            chain.append(Update(following, notes, partial(_put_back, list(write.indices))))
            following = write.table
        elif following.op == Op.RESULT and (change := _inner_changes(supply, following, sizes)):
            chain.append(change)
            inner = Loop.of(following.args[0])
            following = inner.firsts[inner.position(following.attr)]
        else:
            return []
    return chain


def _put_back(axes: list[int], table: Node, notes: Sequence[Node], _: Node) -> Node:
    overwritten, ok, *places = notes
    indices = dict(zip(axes, places, strict=True))
    ok = build.both([ok, inside(indices, table.shape)])
    return build.scatter(table, ok, overwritten, indices, adds=False)


def _inner_changes(supply: Supply, table: Node, sizes: Sizes) -> Update | None:
    """Return a loop that only updates a table as one change, whose notes are its tapes."""
    loop = Loop.of(table.args[0])
    chain = changes_of(supply, loop, loop.position(table.attr), sizes)
    size = tape_size(loop, iterations_of(supply, loop)) or sizes.get(loop.id)
    if not chain or not size:
        return None
    notes = list(dict.fromkeys(x for change in chain for x in change.notes))
    tapes = [record(supply.variable(loop.id, (size, *x.shape)), loop.counter, x) for x in notes]
    taped = build.loop(extended(loop, tapes))

    def undone(table: Node, tapes: Sequence[Node], live: Node) -> Node:
        back = counted_loop(supply.loop_id(loop.id), f"{loop.name}, undone", live, size)
        row = {0: apply(Op.SUB, apply(Op.SUB, size, ONE), back.counter)}
        reads = (build.gather(tape, inside(row, [size]), row) for tape in tapes)
        known = {x: held_as(read, x) for x, read in zip(notes, reads, strict=True)}
        earlier = variable = supply.variable(back.id, table.shape)
        for change in chain:
            earlier = change.undone(earlier, [known[x] for x in change.notes], active(back.id))
        return result(build.loop(extended(back, [(variable, table, earlier)])), variable)

    return Update(table, [result(taped, tape) for tape, _, _ in tapes], undone)
