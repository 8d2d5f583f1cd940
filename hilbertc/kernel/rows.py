"""Copying to scratch each row that an iteration reads again and again.

Where iterations run in lanes, their own rows of a table lie far apart, and each lane must fetch its
entry. In scratch the lanes lie side by side, so that is done once.
"""

from collections.abc import Iterator
from dataclasses import replace

from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Buffer, Expression, Load, Variable
from hilbertc.kernel.statements import Code, Declare, For, Statement, Store


def with_rows_at_hand(loop: For) -> For:
    tables = dict.fromkeys(_reread(loop, loop.body, ()))
    rows = {
        table: Buffer(f"{table.hint}_row", table.kind, table.sizes[1:], table.shape[1:])
        for table in tables
        if table not in walk.writes(loop.body) and not table.is_as_given
    }

    def change(value: Expression) -> Expression:
        value = ex.with_operands(value, change)
        if isinstance(value, Load) and value.buffer in rows and value.at[0] is loop.variable:
            return Load(rows[value.buffer], value.at[1:])
        return value

    copies = [x for table, row in rows.items() for x in _copied(table, loop.variable, row)]
    return replace(loop, body=(*copies, *walk.with_all_values(loop.body, change))) if rows else loop


def _reread(loop: For, code: Code, around: tuple[For, ...]) -> Iterator[Buffer]:
    """Yield each table whose whole row is read, within a loop that reads it again."""
    for statement in code:
        for each in walk.accesses((walk.with_blocks(statement, lambda _: ()),)):
            whole = [(x.variable, *x.counts) for x in (loop, *around)]
            is_swept = all(pair in whole for pair in zip(each.at, each.buffer.sizes, strict=False))
            is_own = each.at[:1] == (loop.variable,) and loop.variable not in each.at[1:]
            if is_own and is_swept and 1 < len(each.at) == len(set(each.at)) <= len(around):
                yield each.buffer
        inside = (*around, statement) if isinstance(statement, For) else around
        for block in walk.blocks_of(statement):
            yield from _reread(loop, block, inside)


def _copied(table: Buffer, position: Variable, row: Buffer) -> tuple[Statement, ...]:
    at = ex.positions_in(row)
    copy = Store(row, at, Load(table, (position, *at)))
    return Declare(row), *walk.over_entries(row, at, (copy,))
