"""Rewrites that read just the entries wanted, rather than make a tensor and then index it."""

from collections.abc import Callable

from hilbertc.ir import build
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import ONE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.implications import implies
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes
from hilbertc.optimise.onehots import hot_index, hot_indices
from hilbertc.optimise.rules import Family

RULES = Family()
_SHORT_LIST = 256  # rows, as a minibatch has
_ALONG_ROWS = frozenset({Op.MOST, Op.LEAST, Op.ARGMAX, Op.COUNT, Op.CUMULATE})


def _guarded(gather: Node, value: Node) -> Node:
    """Return `value` where the gather's guard holds, and 0 elsewhere."""
    read = Gather.of(gather)
    mask = build.broadcast(read.ok, gather.shape, range(read.depth - read.ok.rank, read.depth))
    return apply(Op.SELECT, mask, value, build.zero_of(value))


def _read(gather: Node, x: Node, places: list[int], indices: dict[int, Node]) -> Node:
    """Read x, whose axes lie at `places` of the gather's table, and spread it to the result."""
    read = Gather.of(gather)
    depth, rest = read.depth, free_axes(read.table, gather.attr)
    own = {axis: indices[place] for axis, place in enumerate(places) if place in indices}
    laid = [depth + rest.index(place) for place in places if place not in indices]
    if own:
        own[min(own)] = build.broadcast(own[min(own)], gather.shape[:depth])
        x, laid = build.gather(x, read.ok, own), [*range(depth), *laid]
    return build.broadcast(x, gather.shape, laid)


def reads_every_row(gather: Node) -> bool:
    """Return whether a gather outside loops is no smaller than its table."""
    table, _, indices = Gather.of(gather)
    (axis, index), *others = indices.items()
    if others or gather.loops or not index.rank:
        return False
    return at_most(table.shape[axis], index.shape[0])


@RULES.on(Op.GATHER, Op.SCATTER)
def guard_that_always_holds(node: Node) -> Node | None:
    """A guard that is proved for every entry is no guard."""
    table, ok, *rest = node.args
    is_proved = ok.op == Op.BROADCAST and ok.args[0] is build.TRUE
    return build.rebuilt(node, [table, build.TRUE, *rest]) if is_proved else None


@RULES.on(Op.GATHER)
def read_of_positions(node: Node) -> Node | None:
    """(0, 1, 2, …)[i] = i, and nothing is read under a guard that never holds."""
    table, ok, indices = Gather.of(node)
    if ok is build.FALSE:
        return build.zero_of(node)
    return _guarded(node, indices[0]) if table.op == Op.IOTA else None


@RULES.on(Op.GATHER)
def read_of_literal(node: Node) -> Node | None:
    """[a, b, c][1] = b."""
    table, ok, indices = Gather.of(node)
    if table.op != Op.STACK or 0 not in indices or indices[0].op != Op.CONST:
        return None
    _, *items = table.args
    if not 0 <= (at := indices.pop(0).low) < len(items):
        return None
    if indices:
        return build.gather(items[at], ok, {axis - 1: index for axis, index in indices.items()})
    return _guarded(node, items[at])


@RULES.on(Op.GATHER)
def read_of_read(node: Node) -> Node | None:
    """x[i][j] = x[i, j] for a scalar i."""
    table, ok, indices = Gather.of(node)
    if table.op != Op.GATHER or (first := Gather.of(table)).depth:
        return None
    rest = free_axes(first.table, table.attr)
    second = {rest[axis]: index for axis, index in indices.items()}
    return build.gather(first.table, build.both([first.ok, ok]), first.indices | second)


@RULES.on(Op.GATHER)
def read_of_chosen_row(node: Node) -> Node | None:
    """(if c then x[i] else y)[j] = if c then x[i, j] else y[j], which copies no row."""
    table = Gather.of(node).table
    if node.rank or table.op != Op.SELECT or table.args[0].rank:
        return None
    row = table.args[1]
    is_table_row = row.op == Op.GATHER and not Gather.of(row).depth and row.args[1] is table.args[0]
    return _through_entrywise(node) if is_table_row else None


def through_fewest_rows(gather: Node, worked_out: Callable[[Node], Node | None]) -> Node | None:
    """Work out the rows that a list names, or else every row once if the list is the longer.

    One table of min(T, S) rows serves both cases, as only a call may know which it is.
    """
    table, ok, indices = Gather.of(gather)
    if Gather.of(gather).depth != 1 or set(indices) != {0} or not indices[0].rank:
        return worked_out(gather)
    count, size = gather.shape[0], table.shape[0]
    if at_most(count, size) or count.high <= _SHORT_LIST:
        return worked_out(gather)
    if at_most(size, count):
        return None
    are_few, slots = apply(Op.LT, count, size), apply(Op.IOTA, apply(Op.MIN, count, size))
    named = build.gather(apply(Op.SELECT, ok, indices[0], ZERO), build.TRUE, {0: slots})
    kept = worked_out(build.gather(table, build.TRUE, {0: apply(Op.SELECT, are_few, named, slots)}))
    own = apply(Op.SELECT, are_few, apply(Op.IOTA, count), indices[0])
    return kept and build.gather(kept, ok, {0: own})


@RULES.on(Op.GATHER)
def read_of_broadcast(node: Node) -> Node | None:
    """Reading a broadcast reads its source, at 0 along an axis that was broadcast."""
    table, _, indices = Gather.of(node)
    if table.op != Op.BROADCAST:
        return None
    source = table.args[0]
    for size, place in zip(source.shape, table.attr, strict=True):
        if place in indices and size is not table.shape[place]:
            indices[place] = apply(Op.SELECT, apply(Op.EQ, size, ONE), ZERO, indices[place])
    return _guarded(node, _read(node, source, list(table.attr), indices))


@RULES.on(Op.BROADCAST)
def broadcast_of_one_entry(node: Node) -> Node | None:
    """Spreading a tensor of one entry spreads that number."""
    source = node.args[0]
    if set(source.shape) != {ONE} or not build.may_lengthen(node):
        return None
    return build.gather(source, build.TRUE, dict.fromkeys(range(source.rank), ZERO))


@RULES.on(Op.GATHER)
def read_of_one_hot(node: Node) -> Node | None:
    """e(i)[k] = [k = i], and some rows of a table of one-hots are those of their indices."""
    table, _, indices = Gather.of(node)
    are_rows = table.rank - 1 not in indices and hot_indices(table)
    return _through_entrywise(node) if are_rows or hot_index(table) else None


@RULES.on(Op.GATHER, recomputes=True)
def read_through_entrywise(node: Node) -> Node | None:
    """f(x, y)[i] = f(x[i], y[i])."""
    read = Gather.of(node)
    if read.table.op not in ENTRYWISE or read.depth > 1 or reads_every_row(node):
        return None
    return _through_entrywise(node)


def _through_entrywise(gather: Node) -> Node:
    table, _, indices = Gather.of(gather)
    rank = table.rank
    args = [_read(gather, x, [*range(rank - x.rank, rank)], indices) for x in table.args]
    return _guarded(gather, apply(table.op, *args))


@RULES.on(Op.GATHER, recomputes=True)
def read_through_rows(node: Node) -> Node | None:
    """most(x)[i] = most(x[i]), and likewise for all that works along the last axis."""
    read = Gather.of(node)
    if read.table.op not in _ALONG_ROWS or read.depth > 1:
        return None
    return through_fewest_rows(node, _through_rows)


def _through_rows(node: Node) -> Node | None:
    table, ok, indices = Gather.of(node)
    (source,), depth = table.args, Gather.of(node).depth
    if (column := indices.pop(source.rank - 1, None)) is not None:
        if depth or not indices:
            return None
        rows = apply(table.op, build.gather(source, ok, indices))
        return build.gather(rows, ok, {rows.rank - 1: column})
    return _guarded(node, apply(table.op, build.gather(source, ok, indices)))


@RULES.on(Op.GATHER, recomputes=True)
def read_through_einsum(node: Node) -> Node | None:
    """One entry or row of an einsum that is made over and over needs only those of its operands."""
    read = Gather.of(node)
    if read.table.op != Op.EINSUM or read.depth or not (node.loops or node.indices):
        return None
    inputs, output = read.table.attr
    at = {output[axis]: index for axis, index in read.indices.items()}
    operands = []
    for x, letters in zip(read.table.args, inputs, strict=True):
        own = {axis: at[letter] for axis, letter in enumerate(letters) if letter in at}
        rest = "".join(letter for letter in letters if letter not in at)
        operands.append((build.gather(x, read.ok, own) if own else x, rest))
    return _guarded(node, build.einsum(operands, "".join(c for c in output if c not in at)))


@RULES.on(Op.GATHER, recomputes=True)
def read_through_update(node: Node) -> Node | None:
    """Reading an update that is made for each index needs no copy of the table for each."""
    table = Gather.of(node).table
    if table.op != Op.SCATTER or not table.indices:
        return None
    original = table
    while original.op == Op.SCATTER:
        original = Scatter.of(original).table
    is_shared = original.op != Op.CARRIED and max(table.indices) not in original.indices
    return read_of_write(node) if is_shared else None


def read_of_write(gather: Node) -> Node | None:
    """(x with x[i] = v)[j] = if i = j then v else x[j], for scalar indices."""
    read = Gather.of(gather)
    if read.table.op != Op.SCATTER or read.depth or Scatter.of(read.table).depth:
        return None
    table, ok, value, places, adds = Scatter.of(read.table)
    old = build.gather(table, read.ok, read.indices)
    same = [apply(Op.EQ, read.indices[x], places[x]) for x in places if x in read.indices]
    hit = build.both([read.ok, ok, *same])
    spanned = free_axes(table, tuple(places))[table.rank - len(places) - value.rank :]
    if own := {axis: read.indices[x] for axis, x in enumerate(spanned) if x in read.indices}:
        value = build.gather(value, read.ok, own)
    if not old.rank:
        return apply(Op.SELECT, hit, apply(Op.ADD, old, value) if adds else value, old)
    rest = free_axes(table, gather.attr)
    left = {rest.index(axis): index for axis, index in places.items() if axis in rest}
    return build.scatter(old, hit, value, left, adds)


@RULES.on(Op.SELECT, Op.AND)
def guard_already_applied(node: Node) -> Node | None:
    """ok · x[i] = x[i] where the read is guarded by ok."""
    mask, gather, *otherwise = node.args
    if gather.op != Op.GATHER or gather.shape != node.shape or otherwise not in ([], [ZERO]):
        return None
    read = Gather.of(gather)
    places = tuple(range(node.rank - mask.rank, node.rank))
    if mask.op == Op.BROADCAST and not build.may_lengthen(mask):
        mask, places = mask.args[0], tuple(places[place] for place in mask.attr)
    aligned = places == tuple(range(read.depth - mask.rank, read.depth))
    return gather if aligned and implies([read.ok], mask) else None
