"""Computing the entries of a `build` where they are read, so that it is never stored.

`[f(t) for t < T][k]` is `f(k)`. That saves the table, and costs nothing if no entry is read twice:
so it is when each loop or index around the read, but not around the table, steps one position.
"""

import math
from functools import partial

from hilbertc.ir import build, walk
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.costs import TRANSCENDENTAL
from hilbertc.ir.indexed import Binder, level_above
from hilbertc.ir.nests import Nest, changes_with, nests
from hilbertc.ir.nodes import EXACT, Function, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.optimise.draws import as_comprehension, holds_draws
from hilbertc.optimise.gathers import reads_every_row, through_fewest_rows
from hilbertc.optimise.rules import Rewrite, rebuilt, rewritten
from hilbertc.optimise.work import work_of

_MOST_READS = 16  # each is a copy of the body
_ONWARD = frozenset({Op.COUNTER, Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX, Op.TRUNC})


def compute_entries(function: Function) -> Function | None:
    """Return the function with such reads computed in place, if it has any."""
    users = walk.users(function.roots)
    tables = {x: x for x in users if x.op == Op.BUILD and can_move(Binder.of(x))}
    picked = (x for x in users if all(y.op == Op.GATHER and y.args[0] is x for y in users[x]))
    tables |= {x: written for x in picked if (written := as_comprehension(x))}
    around = nests(function.roots) if tables else {}
    rewrites: dict[Node, Rewrite] = {}
    for table, written in tables.items():
        readers = list(dict.fromkeys(users[table]))
        reads = [x for x in readers if x.op == Op.GATHER and Gather.of(x).table is table]
        work = _entry_work(written)
        if work <= 1:  # no more expensive than the read itself
            rewrites |= {x: _computed for x in reads if not Gather.of(x).depth}
        if reads == readers and _is_spared(table, reads, work, around):
            fewest = partial(through_fewest_rows, worked_out=_computed)
            rewrites |= dict.fromkeys(reads, fewest if work == math.inf else _computed)
    return rewritten(function, rewrites)


def can_move(binder: Binder) -> bool:
    """Return whether a body may be evaluated elsewhere. A loop may not: it is an effect too."""
    return not any(node.op == Op.LOOP for node in binder.dependants())


def body_at(binder: Binder, position: Node, ok: Node = TRUE, has_binders: bool = True) -> Node:
    """Return a body with an integer scalar for its index, which is in range where `ok` holds.

    Elsewhere the result means nothing. But the body's bounds checks may have been proved away from
    the range of its index, so `ok` guards its reads, and empties its ragged reductions. Unless it
    `has_binders` that read the index, it and the position may share indices of deeper levels.
    """
    if position.high > EXACT:
        position = apply(Op.NATURAL, position)
    if position.low < 0:
        position = apply(Op.MAX, position, ZERO)
    if position.high > binder.index.high and ok is not TRUE:
        position = apply(Op.MIN, position, build.const(binder.index.high))
    shift = max(level_above([position, ok]) - binder.level - 1, 0) if has_binders else 0
    return _moved(binder, position, ok, shift)


def lowest_table(index: Node, term: Node) -> Node:
    """Return the table of a term's values. It is one node, however deep the index stood."""
    level = level_above([build.tabulated(index, term)])
    own = build.index(level, *index.args)
    return build.tabulated(own, _moved(Binder(TRUE, index, (term,)), own, TRUE, level - index.attr))


def _moved(binder: Binder, position: Node, ok: Node, shift: int) -> Node:
    """Put a position for the index, and add `shift` to the levels of the binders inside."""

    def is_inside(node: Node) -> bool:
        return max(node.indices, default=-1) >= binder.level

    changed = {binder.index: position}
    for node in walk.ordered(binder.body, lambda x: x.args if is_inside(x) else ()):
        if not is_inside(node) or node is binder.index:
            continue
        args = [changed.get(arg, arg) for arg in node.args]
        guard = ok if binder.level in node.indices else TRUE
        if node.op == Op.INDEX:
            changed[node] = build.index(node.attr + shift, apply(Op.SELECT, guard, *args, ZERO))
        elif node.op in (Op.GATHER, Op.SCATTER, Op.SEARCH):
            table, own_guard, *rest = args
            changed[node] = rebuilt(node, [table, build.both([guard, own_guard]), *rest])
        else:
            changed[node] = rebuilt(node, args)
    (body,) = binder.body
    return changed.get(body, body)


def _entry_work(table: Node) -> float:
    """Return the work for one entry of some nested builds."""
    level = Binder.of(table).level

    def is_inside(node: Node) -> bool:
        return max(node.indices, default=-1) >= level

    def inputs(node: Node) -> tuple[Node, ...]:
        return node.args if is_inside(node) or node.op == Op.BUILD else ()

    return work_of(filter(is_inside, walk.ordered([table], inputs)))


def _is_spared(table: Node, reads: list[Node], work: float, around: dict[Node, Nest]) -> bool:
    """Return whether a table's only readers would do no more work, or little more, without it."""
    if len(reads) > _MOST_READS:
        return False
    repeats = [around[read][len(around[table]) :] for read in reads]
    if not all(map(_takes_each_entry_once, reads, repeats)):
        return False
    if not any(repeats):
        is_single = not any(Gather.of(read).depth for read in reads)
        return is_single or work < math.inf or bool(around[table])
    # Before a loop, sums are made side by side and on every core.
    if work == math.inf and any(scope.op == Op.COUNTER for nest in repeats for scope in nest):
        return False
    overlap = max(sum(not _are_apart(read, other) for other in reads) for read in reads)
    return overlap == 1 or overlap * work <= 2 * TRANSCENDENTAL


def _takes_each_entry_once(gather: Node, repeats: Nest) -> bool:
    read = Gather.of(gather)
    if read.depth:
        is_list = read.depth == 1 and set(read.indices) == {0}
        return is_list and not repeats and not reads_every_row(gather)
    if holds_draws(read.table) and _follows_counters(read, repeats):
        return True
    return all(
        any(map(partial(_steps, scope, repeats), read.indices.values())) for scope in repeats
    )


def _follows_counters(read: Gather, repeats: Nest) -> bool:
    """Return whether the counters of some loops, all of them, decide where a read falls.

    `u[min(t + 1, last)]` and `u[n · e + t]` repeat a draw too seldom to repay storing them all.
    """
    parts = walk.ordered(read.indices.values(), lambda x: x.args if x.loops else ())
    operations = {x.op for x in parts if x.loops}
    is_onward = operations <= _ONWARD and (len(repeats) < 2 or Op.MUL in operations)
    return is_onward and all(x.op == Op.COUNTER and x in parts for x in repeats)


def _steps(scope: Node, repeats: Nest, position: Node) -> bool:
    """Return whether a position is an index or a counter, give or take what stays the same."""
    terms, _ = build.linear(position)
    moving = [atom for atom in terms if any(changes_with(atom, each) for each in repeats)]
    return moving == [scope]


def _are_apart(a: Node, b: Node) -> bool:
    """Return whether two reads name different constant positions on some axis."""
    first, second = Gather.of(a).indices, Gather.of(b).indices
    pairs = [(first[axis], second[axis]) for axis in first if axis in second]
    return any(i.op == j.op == Op.CONST and i is not j for i, j in pairs)


def _computed(gather: Node) -> Node | None:
    read = Gather.of(gather)
    read = read._replace(table=as_comprehension(read.table) or read.table)
    if read.table.op != Op.BUILD:
        return None
    if not read.depth:
        return entry_of(read.table, read.ok, read.indices)
    item = build.index(level_above([gather]), gather.shape[0])
    ok, position = (
        build.gather(x, TRUE, {0: item}) if x.rank else x for x in (read.ok, read.indices[0])
    )
    return build.tabulated(item, entry_of(read.table, ok, {0: position}))


def entry_of(table: Node, ok: Node, indices: dict[int, Node]) -> Node:
    """Return what a gather at scalar indices gives, going through any builds at the top."""
    if not indices:
        return apply(Op.SELECT, ok, table, build.zero_of(table))
    if table.op != Op.BUILD or not can_move(binder := Binder.of(table)):
        return build.gather(table, ok, indices)
    rest = {axis - 1: index for axis, index in indices.items() if axis}
    if 0 in indices:
        is_inside = at_most(ZERO, indices[0]) and at_most(indices[0], binder.count, 1)
        return entry_of(body_at(binder, indices[0], TRUE if is_inside else ok), ok, rest)
    kept = build.index(level_above([table, ok, *indices.values()]), binder.count)
    return build.tabulated(kept, entry_of(body_at(binder, kept), ok, rest))
