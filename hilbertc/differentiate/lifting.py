"""Carrying a piece of cotangent out of a comprehension, as its sum over the index.

What `x[i]` sends back becomes a table over i, and what is the same place for every i becomes a sum.
What `x[to[i]]` sends back can be neither. It stays `over` the index, for `scattering.py`.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.differentiate.ceilings import ceiling, is_size
from hilbertc.differentiate.pieces import Piece, inside
from hilbertc.differentiate.supply import Supply
from hilbertc.differentiate.terms import LETTERS, contracted, masked, operands_of, permuted
from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction


def lifted(supply: Supply, piece: Piece, index: Node, shape: Sequence[Node]) -> Piece:
    """Return the sum of a piece over an index. `shape` is that of the node that it is for."""
    level, (count,) = index.attr, index.args
    outside = build.both(x for x in build.conjuncts(piece.when) if level not in x.indices)
    piece = piece.given(outside)
    places = [each for each in piece.indices.values() if level in each.indices]
    is_regular = not piece.over and all(each is index for each in places)
    piece = replace(piece, over=(index, *piece.over))
    if is_regular and places and not is_size(count):
        # A count such as `i + 1` is half its ceiling on average. One from a table may be far less.
        is_listed = any(each.op == Op.GATHER for each in walk.ordered([count]))
        size = None if is_listed else ceiling(count)
        piece, is_regular = (padded(supply, piece, size), True) if size else (piece, False)
    return without_last_index(piece, shape) if is_regular else piece


def padded(supply: Supply, piece: Piece, size: Node) -> Piece:
    """Give the last index that a piece is over a greater count, past its own of which it is 0."""
    index, longer = piece.over[-1], supply.index(size)
    is_term = apply(Op.LT, longer, index.args[0])
    piece = piece.with_parts(supply.replaced(piece.parts, {index: longer}, is_term))
    ok = build.both([is_term, piece.ok])
    return replace(piece, value=masked(is_term, piece.value), ok=ok, has_gaps=True)


def without_last_index(piece: Piece, shape: Sequence[Node]) -> Piece:
    """Sum a piece over its last index, whose count must be a size if it decides the place."""
    index, piece = piece.over[-1], replace(piece, over=piece.over[:-1])
    level = index.attr
    moving = [axis for axis, each in piece.indices.items() if level in each.indices]
    if not moving:
        piece = _with_steady_guard(piece, level, piece.indices, shape)
        has_gaps = piece.has_gaps or not is_size(index.args[0])  # there may be no terms
        return replace(piece, value=_summed(piece.value, index), has_gaps=has_gaps)
    axis = moving[0]
    covers_axis = piece.indices[axis] is index and index.args[0] is shape[axis]
    others = {each: x for each, x in piece.indices.items() if each != axis}
    if covers_axis and len(moving) == 1 and not piece.index_shape and (others or not piece.over):
        piece = _with_steady_guard(piece, level, others, shape)
        place = sum(each not in others for each in range(axis))
        rows = build.tabulated(index, piece.value)
        places = [place, *(at for at in range(rows.rank) if at != place)]
        return replace(piece, value=permuted(rows, places))

    def listed(x: Node) -> Node:
        if level not in x.indices:
            return x
        return build.tabulated(index, build.broadcast(x, piece.index_shape))

    indices = {axis: listed(each) for axis, each in piece.indices.items()}
    value = build.tabulated(index, piece.value)
    return replace(piece, value=value, ok=listed(piece.ok), indices=indices)


def _summed(term: Node, index: Node) -> Node:
    """Return a sum over an index. One of outer products is a product of matrices."""
    operands = operands_of(term) if term.op in (Op.EINSUM, Op.CHAIN) else []
    moving = [x for x in operands if index.attr in x.value.indices]
    is_outer = len(moving) > 1 and all(x.value.rank < term.rank > 1 for x in moving)
    if not is_outer or not is_size(index.args[0]):
        return build.reduced(Reduction.SUM, index, term)
    letter = next(c for c in LETTERS if not any(c in x.letters for x in operands))
    stacked = [
        (
            x._replace(value=build.tabulated(index, x.value), letters=letter + x.letters)
            if x in moving
            else x
        )
        for x in operands
    ]
    return contracted(stacked, term.attr[1]).value


def _with_steady_guard(
    piece: Piece, level: int, indices: dict[int, Node], shape: Sequence[Node]
) -> Piece:
    """Return a piece at some of its indices, whose guard no longer reads the index of a level."""
    tests = build.conjuncts(piece.ok)
    moving = build.both(x for x in tests if level in x.indices or not indices)
    if moving is TRUE:
        return replace(piece, indices=indices)
    depth = len(piece.index_shape)
    mask = moving
    if moving.rank:
        mask = build.broadcast(moving, piece.value.shape, range(depth - moving.rank, depth))
    steady = [x for x in tests if level not in x.indices] if indices else []
    ok = build.both([*steady, inside(indices, shape)])
    return replace(piece, value=masked(mask, piece.value), has_gaps=True, ok=ok, indices=indices)
