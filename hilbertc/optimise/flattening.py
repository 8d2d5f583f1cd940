"""Reducing a tensor that was laid out as one vector, without laying it out.

Such a vector is a gather at the *digits* of a count: i / m and i mod m, for rows of length m.
That of a nest is the vectors of its tensors, written one after another.
"""

from functools import partial, reduce
from string import ascii_lowercase

from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import Family

RULES = Family()
_JOINED_BY = {Op.MOST: Op.MAX, Op.LEAST: Op.MIN, Op.EINSUM: Op.ADD}
_MOST_PARTS = 32


@RULES.on(Op.MOST, Op.LEAST)
def extreme_of_all_entries(node: Node) -> Node | None:
    """The greatest of a matrix's entries is the greatest of its rows' greatest."""
    if node.rank or not (tensors := _with_their_axes(node.args)):
        return None
    (x,) = tensors
    return build.extreme(node.op, x)


@RULES.on(Op.EINSUM, Op.COUNT)
def sum_of_all_entries(node: Node) -> Node | None:
    """The sum of a matrix's entries is a sum over both its axes."""
    is_of_vectors = node.op == Op.COUNT or len(set(node.attr[0])) == 1
    if node.rank or not is_of_vectors or not (tensors := _with_their_axes(node.args)):
        return None
    tensors = [build.number(x) for x in tensors] if node.op == Op.COUNT else tensors
    return build.einsum([(x, ascii_lowercase[: x.rank]) for x in tensors], "")


@RULES.on(Op.MOST, Op.LEAST, Op.EINSUM)
def reduction_of_each_part(node: Node) -> Node | None:
    """The sum of vectors laid end to end is the sum of their sums, and likewise an extreme."""
    is_of_vectors = node.op != Op.EINSUM or len(set(node.attr[0])) == 1
    if node.rank or not is_of_vectors:
        return None
    leaves = {x: _parts(x) for x in _leaves(node.args)}
    layouts = {tuple(part.shape for part in parts) for parts in leaves.values()}
    if len(layouts) != 1 or not layouts.pop():
        return None
    results = [
        build.rebuilt(node, _with_leaves(node.args, dict(zip(leaves, parts, strict=True))))
        for parts in zip(*leaves.values(), strict=True)
    ]
    return reduce(partial(apply, _JOINED_BY[node.op]), results)


def _entrywise_operands(node: Node) -> tuple[Node, ...]:
    return node.args if node.rank and node.op in ENTRYWISE else ()


def _leaves(vectors: tuple[Node, ...]) -> list[Node]:
    """Return the vectors from which others are made entry by entry. Other ranks have none."""
    if any(each.rank != 1 for each in vectors):
        return []
    nodes = walk.ordered(vectors, _entrywise_operands)
    return [x for x in nodes if x.rank and x.op not in ENTRYWISE]


def _with_leaves(vectors: tuple[Node, ...], leaves: dict[Node, Node]) -> list[Node]:
    """Make some vectors again, with another tensor in place of each of their `_leaves`."""
    changed = dict(leaves)
    for node in walk.ordered(vectors, _entrywise_operands):
        if node.rank and node not in leaves:
            changed[node] = apply(node.op, *(changed.get(arg, arg) for arg in node.args))
    return [changed[each] for each in vectors]


def _parts(vector: Node) -> list[Node]:
    """Return the vectors that were written end to end to fill another, or none if it was not so."""
    writes, filled = list[Scatter](), vector
    while filled.op == Op.SCATTER and len(writes) < _MOST_PARTS:
        writes.append(Scatter.of(filled))
        filled = writes[-1].table
    parts, start = [], ZERO
    for _, ok, value, indices, adds in reversed(writes):
        if adds or ok is not TRUE or not indices or indices[0].rank > 1:
            return []
        ids = apply(Op.IOTA, *indices[0].shape) if indices[0].rank else ZERO
        if indices[0] is not (ids if start is ZERO else apply(Op.ADD, start, ids)):
            return []
        parts.append(build.broadcast(value, ids.shape or (ONE,)))
        start = apply(Op.ADD, start, *parts[-1].shape)
    return parts if vector.shape == (start,) else []


def _with_their_axes(vectors: tuple[Node, ...]) -> list[Node] | None:
    """Return tensors of one shape, if the vectors are just their entries in order."""
    leaves = _leaves(vectors)
    if not leaves or any(x.op != Op.GATHER for x in leaves):
        return None
    whole = max(map(Gather.of, leaves), key=lambda read: len(read.indices))
    shape, digits = whole.table.shape, list(whole.indices.values())
    if not 1 < len(shape) == len(digits) or not _are_digits(digits, shape):
        return None
    tensors: dict[Node, Node] = {}
    for leaf in leaves:
        table, ok, indices = Gather.of(leaf)
        places = [digits.index(each) for each in indices.values() if each in digits]
        is_in_order = places == sorted(set(places)) and len(places) == len(indices)
        if ok is not TRUE or not is_in_order or table.shape != tuple(shape[x] for x in places):
            return None
        tensors[leaf] = build.broadcast(table, shape, places)
    return _with_leaves(vectors, tensors)


def _are_digits(digits: list[Node], shape: tuple[Node, ...]) -> bool:
    """Return whether some vectors of indices name each entry of a shape in turn."""
    rest = digits[0]
    for digit, size in zip(digits[1:], shape[1:], strict=True):
        if rest.op != Op.QUOTIENT or rest.args[1] not in (size, apply(Op.MAX, size, ONE)):
            return False
        if digit is not apply(Op.MOD, *rest.args):
            return False
        rest = rest.args[0]
    volume = reduce(partial(apply, Op.MUL), shape)
    return rest.op == Op.IOTA and rest.args[0] in (volume, apply(Op.NATURAL, volume))
