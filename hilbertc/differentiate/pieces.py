"""Cotangents, kept as lists of pieces until they are needed whole.

Reading `q[s, a]` sends back one number and where it belongs, not a table of zeros. Such pieces are
added into the table that is there anyway. On their way out of a comprehension they become a sum, a
table, or one scatter with tensors of indices.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from hilbertc.differentiate.terms import Change, added, masked, permuted, zeros
from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import widest


@dataclass(frozen=True)
class Piece:
    """A part of a node's cotangent: `value`, to be added at `indices` where `ok` holds.

    With no indices it has the node's shape. It counts only `when` a scalar holds, which says that
    the branches on its way were taken; otherwise its value may be anything.
    """

    value: Node
    when: Node = TRUE
    has_gaps: bool = False
    ok: Node = TRUE
    indices: dict[int, Node] = field(default_factory=dict)

    @property
    def change(self) -> Change:
        return Change(self.value, self.has_gaps)

    @property
    def index_shape(self) -> tuple[Node, ...]:
        return widest(tuple(self.indices.values()))

    def given(self, known: Node) -> "Piece":
        """Return the piece as 0 where it does not count, for use only where `known` holds."""
        rest = build.both(x for x in build.conjuncts(self.when) if x not in build.conjuncts(known))
        if rest is TRUE:
            return replace(self, when=known)
        ok = build.both([rest, self.ok]) if self.indices else TRUE
        return Piece(masked(rest, self.value), known, True, ok, self.indices)


def shared_condition(pieces: Iterable[Piece]) -> Node:
    """Return what must hold for any of some pieces to count."""
    conditions = [build.conjuncts(piece.when) for piece in pieces] or [[]]
    return build.both(x for x in conditions[0] if all(x in others for others in conditions))


def joined(shape: Sequence[Node], pieces: Sequence[Piece], when: Node | None = None) -> Piece:
    """Return the sum of some pieces, as one with no indices."""
    when = when or shared_condition(pieces)
    pieces = [piece.given(when) for piece in pieces]
    whole = [piece for piece in pieces if not piece.indices]
    table = added([piece.value for piece in whole]) if whole else zeros(shape)
    for piece in pieces:
        if piece.indices:
            table = build.scatter(table, piece.ok, piece.value, piece.indices, adds=True)
    return Piece(table, when, all(piece.has_gaps for piece in whole))


def is_placed_by(piece: Piece, index: Node) -> bool:
    return any(index.attr in each.indices for each in piece.indices.values())


def lifted(piece: Piece, index: Node, shape: Sequence[Node]) -> Piece:
    """Return the sum of a piece over an index. `shape` is that of the node that it is for.

    If the piece `is_placed_by` the index, the index's count must be fit to be a size.
    """
    level = index.attr
    piece = piece.given(
        build.both(x for x in build.conjuncts(piece.when) if level not in x.indices)
    )
    moving = [axis for axis, each in piece.indices.items() if level in each.indices]
    if not moving:
        piece = _with_steady_guard(piece, level, piece.indices, shape)
        may_be_empty = bool(index.args[0].loops or index.args[0].indices)
        total = build.reduced(Reduction.SUM, index, piece.value)
        return replace(piece, value=total, has_gaps=piece.has_gaps or may_be_empty)
    axis = moving[0]
    covers_axis = piece.indices[axis] is index and index.args[0] is shape[axis]
    if covers_axis and len(moving) == 1 and not piece.index_shape:
        others = {each: x for each, x in piece.indices.items() if each != axis}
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
    return Piece(masked(mask, piece.value), piece.when, True, ok, indices)


def inside(indices: dict[int, Node], shape: Sequence[Node]) -> Node:
    """Return where indices name a position of a shape."""
    return build.both(apply(Op.INSIDE, each, shape[axis]) for axis, each in indices.items())
