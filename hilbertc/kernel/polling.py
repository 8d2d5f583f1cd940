"""Making every long loop count its work, so that a kernel can be interrupted.

A loop polls for interrupts in each iteration unless it is a short one: over a tensor's axis, with
no reduction inside, so that memory bounds it. The work of those is charged to the loop around them,
so they stay plain. So is a loop of so many iterations that only updates entries, as a scatter does,
or as the inner loop of a dynamic program does. With no poll, LLVM keeps the last entry at hand.
An innermost loop that steps along an axis is short too, whatever its count. One poll before it
counts all its work.
"""

import math
from collections.abc import Collection
from dataclasses import replace

from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.costs import Cost, as_expression, cost_of
from hilbertc.kernel.expressions import (
    ZERO,
    Apply,
    AsReal,
    Constant,
    Expression,
    Load,
    Variable,
    integer,
    volume,
)
from hilbertc.kernel.statements import (
    Code,
    Declare,
    Fail,
    For,
    If,
    Let,
    Order,
    Poll,
    Statement,
    Store,
)

_SHORT, _SHORT_BODY, _FEW = 4096, 24, 4
_TYPICAL_REMAINDER = 4


def with_polls(code: Code, sizes: Collection[Variable]) -> Code:
    """Return code that polls for interrupts. `sizes` are the variables that no instance changes."""
    shapes = {each.buffer.shape for each in walk.accesses(code)}
    axes, volumes = {size for shape in shapes for size in shape}, set(map(volume, shapes))
    lengths = {x for size in axes for x in walk.reads_of(size)}.intersection(sizes)
    nested = {id(x) for loop in walk.all_of(For, code) for x in walk.all_of(For, loop.body)}

    def is_length(count: Expression | None) -> bool:
        match count:
            case Constant(value):
                return value <= _SHORT or count in axes
            case Apply(Op.MUL):
                return count in volumes and walk.reads_of(count) <= lengths
            case Apply(_, operands):
                return all(map(is_length, operands))
        return count in lengths

    def is_short(loop: For) -> bool:
        inner = walk.all_of(For, loop.body)
        if not (loop.is_remainder or is_length(loop.stop)):
            return False
        if loop.order is Order.ITERATIONS:
            is_flat = all(_most_steps(each) <= _FEW for each in inner)
            is_light = _only_updates(loop, may_overwrite=id(loop) in nested)
            return is_light and (is_flat or _most_steps(loop) <= _SHORT)
        is_one_table = not (loop.totals or walk.declared(loop.body))
        is_one_table &= all(each.order is not Order.ITERATIONS for each in inner)
        return all(is_one_table and not each.totals and is_short(each) for each in inner)

    def times(loop: For) -> Cost:
        """Return how often to count a loop's body here. A long loop counts its own work."""
        if not (loop.stop and is_short(loop)):
            return Cost()
        if not is_length(loop.stop):
            return Cost({(): _TYPICAL_REMAINDER})
        # A stop below 0 would make the count of work go down.
        is_natural = loop.stop in axes or loop.stop in volumes
        return Cost([(loop.stop if is_natural else integer(Op.MAX, loop.stop, ZERO),)])

    def block(code: Code) -> Code:
        return tuple(new for statement in code for new in changed(statement))

    def changed(statement: Statement) -> Code:
        if isinstance(statement, For) and is_short(statement):
            return (statement,)
        is_nested, statement = id(statement) in nested, walk.with_blocks(statement, block)
        if not isinstance(statement, For):
            return (statement,)
        cost = cost_of(statement.body, times) + Cost([()])
        poll = Poll(as_expression(cost, Kind.INTEGER))
        if statement.stop and is_nested and _steps_along_an_axis(statement):
            count = integer(Op.MAX, statement.stop, ZERO)
            return Poll(integer(Op.MUL, poll.cost, count)), statement
        return (replace(statement, body=(poll, *statement.body)),)

    return block(code)


def _steps_along_an_axis(loop: For) -> bool:
    """Return whether each iteration of a light loop surely touches the next entry of a table."""
    is_whole = loop.start == ZERO and loop.step == 1 and not loop.is_part
    if not is_whole or walk.length(loop.body) > _SHORT_BODY:
        return False
    if not all(
        isinstance(x, Let | Store | If | Fail | Declare) for x in walk.statements_in(loop.body)
    ):
        return False
    moving, changing = {loop.variable}, walk.writes((loop,))

    def moves(value: Expression) -> bool:
        match value:
            case Apply(Op.ADD | Op.SUB, (a, b)):
                pairs = (a, b), (b, a)
                return any(moves(x) and changing.isdisjoint(walk.reads_of(y)) for x, y in pairs)
            case Apply(Op.TRUNC, (x,)) | AsReal(x):
                return moves(x)
        return value in moving

    times = walk.assigned(loop.body)
    for each in loop.body:
        match each:
            case Let(_, Load(_, at, None)) | Store(_, at, where=None) if any(map(moves, at)):
                return True
            case Let(variable, value) if times[variable] == 1 and moves(value):
                moving.add(variable)
    return False


def _only_updates(loop: For, may_overwrite: bool) -> bool:
    inside = list(walk.statements_in(loop.body))
    is_plain = len(inside) <= _SHORT_BODY and all(
        isinstance(each, Let | Store | If | For | Declare) for each in inside
    )
    return is_plain and any(isinstance(x, Store) and (x.adds or may_overwrite) for x in inside)


def _most_steps(loop: For) -> float:
    """Return how often the innermost body of a nest can run, if all its counts are constants."""
    own = loop.stop.value if isinstance(loop.stop, Constant) else math.inf
    return max(own, 1) * max(map(_most_steps, walk.all_of(For, loop.body)), default=1)
