"""Asking the processor early for the rows that a list of indices is about to name.

Rows that are drawn from a replay buffer lie anywhere in memory. The work on one row fills the
processor's window, so by itself it would wait for each of them in turn.
"""

from collections.abc import Collection
from dataclasses import replace

from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Apply, AsReal, Buffer, Constant, Load, Variable
from hilbertc.kernel.statements import Call, Code, For, Let, Routine, Statement

_ROWS_AHEAD = Constant(8, Kind.INTEGER)


def with_prefetches(code: Code, inputs: Collection[Variable | Buffer]) -> Code:
    """Return code that prefetches rows of the `inputs`, whose sizes the caller decides."""

    def changed(statement: Statement) -> Statement:
        statement = walk.with_blocks(statement, lambda block: tuple(map(changed, block)))
        if not isinstance(statement, For) or statement.step > 1:
            return statement
        body = (x for each in statement.body for x in (each, *_prefetches(each, statement, inputs)))
        return replace(statement, body=tuple(body))

    return tuple(map(changed, code))


def _prefetches(statement: Statement, loop: For, inputs: Collection[Variable | Buffer]) -> Code:
    """Return those that may follow a statement, if it reads the loop's entry of a list."""
    match statement:
        case Let(index, Load(_, (*_, last), None) as entry) if last is loop.variable:
            pass
        case _:
            return ()
    positions = {index}
    for each in loop.body:
        match each:
            case Let(same, Apply(Op.TRUNC, (source,)) | AsReal(source)) if source in positions:
                positions.add(same)
    inner = walk.all_of(For, loop.body)
    rows = (x.buffer for x in walk.accesses(inner) if x.at[1:] and x.at[0] in positions)
    end = ex.integer(Op.SUB, entry.buffer.shape[-1], ex.ONE)
    ahead = ex.integer(Op.MIN, ex.integer(Op.ADD, last, _ROWS_AHEAD), end)
    later = replace(entry, at=(*entry.at[:-1], ahead))
    tables = (x for x in dict.fromkeys(rows) if x in inputs)
    is_list = len(entry.at) == len(entry.buffer.shape)
    return tuple(Call(Routine.PREFETCH, (x,), (later,), ()) for x in tables if is_list)
