"""Unroll-and-jam: one thread makes a few iterations of a short loop at once.

A thread's scratch is slow once all the threads' together outgrow the cache. If each iteration of a
loop reads that scratch from end to end, iterations that run side by side read it once for all.
"""

from collections.abc import Collection
from dataclasses import replace

from hilbertc.kernel import vectorising, walk
from hilbertc.kernel.expressions import Buffer, Load
from hilbertc.kernel.statements import Code, For, Order, Statement

_WIDTH = 4


def with_jammed_loops(code: Code, private: Collection[Buffer] = ()) -> Code:
    def changed(statement: Statement) -> Code:
        if not (isinstance(statement, For) and statement.order is Order.INDEPENDENT):
            return (walk.with_blocks(statement, lambda x: with_jammed_loops(x, private)),)
        can_jam = not walk.declared(statement.body) and vectorising.can_vectorise(statement.body)
        if can_jam and _rereads(statement, private):
            return _in_order(vectorising.iterations(statement, _WIDTH))
        own = [*private, *walk.declared(statement.body)]
        return (replace(statement, body=with_jammed_loops(statement.body, own)),)

    return tuple(each for statement in code for each in changed(statement))


def _rereads(loop: For, private: Collection[Buffer]) -> bool:
    """Return whether every iteration runs through the same entries of some outer scratch."""
    moving, inner = walk.moved_by(loop.variable, loop.body), walk.all_of(For, loop.body)
    return any(
        isinstance(each, Load) and each.buffer in private and moving.isdisjoint(walk.reads_of(each))
        for each in walk.accesses(inner)
    )


def _in_order(code: Code) -> Code:
    """Keep the loops within lanes to their own thread."""

    def changed(statement: Statement) -> Statement:
        if isinstance(statement, For):
            order = Order.SERIAL if statement.order is Order.INDEPENDENT else statement.order
            statement = replace(statement, order=order, tensor_totals=())
        return walk.with_blocks(statement, _in_order)

    return tuple(map(changed, code))
