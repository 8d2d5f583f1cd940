"""Rewrites that read just the entries wanted, rather than make a tensor and then index it."""

from hilbertc.ir import build
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import ONE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes, widest
from hilbertc.optimise.onehots import hot_index
from hilbertc.optimise.rules import Family

RULES = Family()


def _parts(gather: Node) -> tuple[Node, Node, dict[int, Node]]:
    table, ok, *indices = gather.args
    return table, ok, dict(zip(gather.attr, indices, strict=True))


def _depth(gather: Node) -> int:
    return len(widest(gather.args[2:]))


def _guarded(gather: Node, value: Node) -> Node:
    """Return `value` where the gather's guard holds, and 0 elsewhere."""
    ok, depth = gather.args[1], _depth(gather)
    mask = build.broadcast(ok, gather.shape, range(depth - ok.rank, depth))
    return apply(Op.SELECT, mask, value, build.zero_of(value))


def _read(gather: Node, x: Node, places: list[int], indices: dict[int, Node]) -> Node:
    """Read x, whose axes lie at `places` of the gather's table, and spread it to the result."""
    table, ok, _ = _parts(gather)
    depth, rest = _depth(gather), free_axes(table, gather.attr)
    own = {axis: indices[place] for axis, place in enumerate(places) if place in indices}
    laid = [depth + rest.index(place) for place in places if place not in indices]
    if own:
        own[min(own)] = build.broadcast(own[min(own)], gather.shape[:depth])
        x, laid = build.gather(x, ok, own), [*range(depth), *laid]
    return build.broadcast(x, gather.shape, laid)


def _is_made_each_time(gather: Node) -> bool:
    """A table that a loop does not change is better made once, outside it."""
    return max(gather.args[0].loops, default=None) == max(gather.loops, default=None)


def _reads_every_row(gather: Node) -> bool:
    """Return whether a gather outside loops is no smaller than its table."""
    table, _, index, *others = gather.args
    if others or gather.loops or not index.rank:
        return False
    return at_most(table.shape[gather.attr[0]], index.shape[0])


@RULES.on(Op.GATHER)
def read_of_positions(node: Node) -> Node | None:
    """(0, 1, 2, …)[i] = i, and nothing is read under a guard that never holds."""
    table, ok, indices = _parts(node)
    if ok is build.FALSE:
        return build.zero_of(node)
    return _guarded(node, indices[0]) if table.op == Op.IOTA else None


@RULES.on(Op.GATHER)
def read_of_literal(node: Node) -> Node | None:
    """[a, b, c][1] = b."""
    table, ok, indices = _parts(node)
    if table.op != Op.STACK or 0 not in indices or indices[0].op != Op.CONST:
        return None
    if not 0 <= (at := indices.pop(0).low) < len(table.args) - 1:
        return None
    item = table.args[1 + at]
    if indices:
        return build.gather(item, ok, {axis - 1: index for axis, index in indices.items()})
    return _guarded(node, item)


@RULES.on(Op.GATHER)
def read_of_read(node: Node) -> Node | None:
    """x[i][j] = x[i, j] for a scalar i."""
    table, ok, indices = _parts(node)
    if table.op != Op.GATHER or _depth(table):
        return None
    source, first_ok, first = _parts(table)
    rest = free_axes(source, table.attr)
    second = {rest[axis]: index for axis, index in indices.items()}
    return build.gather(source, build.both([first_ok, ok]), first | second)


@RULES.on(Op.GATHER)
def read_of_broadcast(node: Node) -> Node | None:
    """Reading a broadcast reads its source, at 0 along an axis that was stretched."""
    table, _, indices = _parts(node)
    if table.op != Op.BROADCAST:
        return None
    source = table.args[0]
    for size, place in zip(source.shape, table.attr, strict=True):
        if place in indices and size is not table.shape[place]:
            indices[place] = apply(Op.SELECT, apply(Op.EQ, size, ONE), ZERO, indices[place])
    return _guarded(node, _read(node, source, list(table.attr), indices))


@RULES.on(Op.GATHER, redoes=True)
def read_through_entrywise(node: Node) -> Node | None:
    """f(x, y)[i] = f(x[i], y[i])."""
    table, _, indices = _parts(node)
    saves = _is_made_each_time(node) and _depth(node) <= 1 and not _reads_every_row(node)
    worthwhile = hot_index(table) or saves
    if table.op not in ENTRYWISE or not worthwhile:
        return None
    args = [_read(node, x, [*range(table.rank - x.rank, table.rank)], indices) for x in table.args]
    return _guarded(node, apply(table.op, *args))


@RULES.on(Op.GATHER, redoes=True)
def read_through_rows(node: Node) -> Node | None:
    """most(x)[i] = most(x[i]), and likewise for all that works along the last axis."""
    table, ok, indices = _parts(node)
    if table.op not in (Op.MOST, Op.LEAST, Op.ARGMAX, Op.COUNT, Op.CUMULATE):
        return None
    (source,) = table.args
    if _depth(node) > 1 or not _is_made_each_time(node):
        return None
    if (column := indices.pop(source.rank - 1, None)) is not None:
        if _depth(node) or not indices:
            return None
        rows = apply(table.op, build.gather(source, ok, indices))
        return build.gather(rows, ok, {rows.rank - 1: column})
    return _guarded(node, apply(table.op, build.gather(source, ok, indices)))


@RULES.on(Op.GATHER)
def read_through_einsum(node: Node) -> Node | None:
    """One entry or row of an einsum that a loop remakes needs only those of its operands."""
    table, ok, indices = _parts(node)
    if table.op != Op.EINSUM or _depth(node) or not (node.loops and _is_made_each_time(node)):
        return None
    inputs, output = table.attr
    at = {output[axis]: index for axis, index in indices.items()}
    operands = []
    for x, letters in zip(table.args, inputs, strict=True):
        own = {axis: at[letter] for axis, letter in enumerate(letters) if letter in at}
        rest = "".join(letter for letter in letters if letter not in at)
        operands.append((build.gather(x, ok, own) if own else x, rest))
    return _guarded(node, build.einsum(operands, "".join(c for c in output if c not in at)))


@RULES.on(Op.SELECT, Op.AND)
def guard_already_applied(node: Node) -> Node | None:
    """ok · x[i] = x[i] where the read is guarded by ok."""
    mask, read = node.args[:2]
    if read.op != Op.GATHER or read.shape != node.shape:
        return None
    if node.op == Op.SELECT and node.args[2] is not ZERO:
        return None
    places = tuple(range(node.rank - mask.rank, node.rank))
    if mask.op == Op.BROADCAST and not build.stretches(mask):
        mask, places = mask.args[0], tuple(places[place] for place in mask.attr)
    aligned = places == tuple(range(_depth(read) - mask.rank, _depth(read)))
    implied = set(build.conjuncts(mask)) <= set(build.conjuncts(read.args[1]))
    return read if aligned and implied else None
