"""Working out only the rows that are read, where a loop takes a derivative by a table.

`sum(f(θ)[s[t], a[t]] for t < T)` needs at most T of the S rows, if f works row by row. So a table
of min(T, S) rows serves: row s[t] for each t if T < S, and otherwise all of them. It has one form
for both cases, and its gradient changes only the rows that it holds. Several indices may name a
row, as in `f(θ)[x[t], y[t], a[t]]`.
"""

from functools import partial

from hilbertc.ir import build, walk
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nests import Nest, nests
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.optimise.entries import body_at, can_move
from hilbertc.optimise.rules import Rewrite, rewritten


def keep_picked_rows(function: Function) -> Function | None:
    """Return the function with such tables cut down, if it has any."""
    tables = [
        table
        for value, source in (x.args for x in walk.ordered(function.roots) if x.op == Op.DERIVATIVE)
        for table in walk.ordered([value])
        if table.op == Op.BUILD and source.loops and _is_made_by_rows(table, source)
    ]
    if not tables:
        return None
    users, around = walk.users(function.roots), nests(function.roots)
    rewrites: dict[Node, Rewrite] = {}
    for table in tables:
        lists = []
        for axis in range(_axes_of_rows(table)):
            picks = {_picks(table, x, axis, around[x][len(around[table]) :]) for x in users[table]}
            if (
                len(picks) > 1
                or not (rows := picks.pop())
                or not _is_known_first(rows, table, axis)
            ):
                break
            lists.append(rows)
        if lists and (lists[1:] or not at_most(table.shape[0], lists[0].shape[0])):
            rewrites |= {x: partial(_from_picked, around[x][-1], len(lists)) for x in users[table]}
    return rewritten(function, rewrites)


def _is_made_by_rows(table: Node, source: Node) -> bool:
    is_alike = source.rank > 1 and table.shape[0] is source.shape[0] and not table.indices
    return is_alike and source in walk.ordered([table]) and can_move(Binder.of(table))


def _axes_of_rows(table: Node) -> int:
    """Return how many of a table's first axes name rows that share no work."""
    binder = Binder.of(table)
    (row,) = binder.body
    if row.op != Op.BUILD or row.rank < 2:
        return 1
    shared = (x for x in binder.dependants() if Binder.of(row).level not in x.indices)
    return 1 + _axes_of_rows(row) * all(x is row or x.op in (Op.INDEX, Op.GATHER) for x in shared)


def _picks(table: Node, reader: Node, axis: int, repeats: Nest) -> Node | None:
    """Return the list of a reader's positions, at once or for each value of one index."""
    if reader.op != Op.GATHER or table in reader.args[1:] or axis not in reader.attr:
        return None
    read = Gather.of(reader)
    row = read.indices[axis]
    if not repeats:
        return row if read.depth == row.rank == 1 and row.shape == reader.shape[:1] else None
    if read.depth or len(repeats) > 1 or repeats[0].op != Op.INDEX:
        return None
    return build.tabulated(repeats[0], row) if row.indices == {repeats[0].attr} else None


def _is_known_first(rows: Node, table: Node, axis: int) -> bool:
    is_steady = not any(x.varies or x.loops for x in (rows.shape[0], table.shape[axis]))
    return is_steady and not rows.indices and rows.loops <= table.loops


def _from_picked(innermost: Node, axes: int, reader: Node) -> Node | None:
    table, ok, indices = Gather.of(reader)
    sizes, positions = table.shape[:axes], [indices[axis] for axis in range(axes)]
    lists = [x if x.rank else build.tabulated(innermost, x) for x in positions]
    (count,), every, number = lists[0].shape, sizes[0], positions[0]
    for size, position in zip(sizes[1:], positions[1:], strict=True):
        every = apply(Op.MUL, every, size)
        number = apply(Op.TRUNC, apply(Op.ADD, apply(Op.MUL, number, size), position))
    are_few, fewest = apply(Op.LT, count, every), apply(Op.MIN, count, every)
    slot = build.index(0, apply(Op.NATURAL, fewest) if axes > 1 else fewest)
    row = table
    for rows, size, in_order in zip(lists, sizes, _in_order(slot, sizes), strict=True):
        if row.op != Op.BUILD:
            return None
        picked = build.gather(rows, TRUE, {0: slot})
        picked = apply(Op.SELECT, apply(Op.INSIDE, picked, size), picked, ZERO)
        row = body_at(Binder.of(row), apply(Op.SELECT, are_few, picked, in_order))
    own = apply(Op.IOTA, count) if positions[0].rank else innermost
    rest = {axis + 1 - axes: x for axis, x in indices.items() if axis >= axes}
    first = apply(Op.SELECT, are_few, own, number)
    return build.gather(build.tabulated(slot, row), ok, {0: first} | rest)


def _in_order(number: Node, sizes: tuple[Node, ...]) -> list[Node]:
    """Return the positions of the row that has a number, when all are counted in order."""
    positions: list[Node] = []
    for size in (apply(Op.MAX, x, build.ONE) for x in sizes[:0:-1]):
        positions.insert(0, apply(Op.MOD, number, size))
        number = apply(Op.QUOTIENT, number, size)
    return [number, *positions]
