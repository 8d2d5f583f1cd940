"""Adding pieces of cotangent into one table.

A piece that is still over some indices adds to a place of its own for each of their values. Where
loops are quick, a nest of them does that, as one would by hand. Elsewhere the places and the values
are listed in tensors, for one scatter, and ragged rows are laid end to end rather than padded.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.differentiate.ceilings import ceiling, is_size
from hilbertc.differentiate.lifting import padded, without_last_index
from hilbertc.differentiate.pieces import Piece, inside, shared_condition
from hilbertc.differentiate.supply import Supply, active, counted_loop, extended, result
from hilbertc.differentiate.terms import added, entry_of_own_table, summed, zeros
from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def joined(
    supply: Supply, shape: Sequence[Node], pieces: Sequence[Piece], when: Node | None = None
) -> Piece:
    """Return the sum of some pieces, as one with no indices."""
    when = when or shared_condition(pieces)
    pieces = [piece.given(when) for piece in pieces]
    if supply.has_quick_loops:
        pieces = [_with_steady_tables(supply, piece) for piece in pieces]
    else:
        pieces = [listed(supply, piece, shape) for piece in pieces]
    whole = [piece for piece in pieces if not piece.indices]
    table = added([piece.value for piece in whole]) if whole else zeros(shape)
    table = _scattered(supply, table, [piece for piece in pieces if piece.indices], when)
    return Piece(table, when, all(piece.has_gaps for piece in whole))


def _with_steady_tables(supply: Supply, piece: Piece) -> Piece:
    """Tabulate the reductions that no turn of a loop around changes, such as a policy's argmax.

    Once the indices have become loops, the planner could no longer hoist them.
    """
    loops = frozenset[int]().union(*(part.loops for part in piece.parts))
    levels = {index.attr for index in piece.over}
    free = frozenset[int]().union(*(part.indices for part in piece.parts))

    def own(node: Node) -> list[Node]:
        return [index for index in piece.over if index.attr in node.indices]

    def is_steady(node: Node) -> bool:
        is_dear = node.op in (Op.REDUCE, Op.EINSUM) and not node.rank and node.indices <= free
        return is_dear and node.loops < loops and all(is_size(x.args[0]) for x in own(node))

    reached = walk.ordered(
        piece.parts, lambda x: x.args if x.indices & levels and not is_steady(x) else ()
    )
    mapping = {index: index for index in piece.over}
    for node in reached:
        if node.indices & levels and is_steady(node):
            mapping[node] = entry_of_own_table(node, own(node))
    return piece.with_parts(supply.replaced(piece.parts, mapping))


def _scattered(supply: Supply, table: Node, pieces: Sequence[Piece], live: Node) -> Node:
    nests: dict[Node, list[Piece]] = {}
    for piece in pieces:
        if piece.over:
            nests.setdefault(piece.over[0], []).append(piece)
        else:
            table = build.scatter(table, piece.ok, piece.value, piece.indices, adds=True)
    for index, inner in nests.items():
        table = _looped(supply, table, index, inner, live)
    return table


def _looped(supply: Supply, table: Node, index: Node, pieces: list[Piece], live: Node) -> Node:
    """The loop's id is the index's level, so `sharing.py` can join it to those of other tables."""
    loop = counted_loop(index.attr, "scatter", live, index.args[0])
    # In a batch, an instance may sit out the turns of a longer one.
    in_range = active(loop.id) if loop.count.varies else TRUE
    turns = []
    for piece in pieces:
        piece = replace(piece, over=piece.over[1:], ok=build.both([in_range, piece.ok]))
        turns.append(
            piece.with_parts(supply.replaced(piece.parts, {index: loop.counter}, in_range))
        )
    variable = supply.variable(loop.id, table.shape)
    following = _scattered(supply, variable, turns, active(loop.id))
    return result(build.loop(extended(loop, [(variable, table, following)])), variable)


def listed(supply: Supply, piece: Piece, shape: Sequence[Node]) -> Piece:
    """Return a piece with tensors of indices, and over none unless its terms have no bound."""
    while piece.over:
        levels = {index.attr for index in piece.over}
        (count,) = piece.over[-1].args
        if is_size(count):
            piece = without_last_index(piece, shape)
        elif all(not x.loops and x.indices <= levels for x in piece.over):
            piece = _end_to_end(supply, piece)
        elif size := ceiling(count):
            piece = padded(supply, piece, size)
        else:
            break
    return piece


def _end_to_end(supply: Supply, piece: Piece) -> Piece:
    """Replace a piece's first two indices by one that runs through all their pairs."""
    outer, inner, *others = piece.over
    counts = build.tabulated(outer, inner.args[0])
    term = supply.index(apply(Op.NATURAL, summed(counts, ())))
    ends = {0: apply(Op.TRUNC, apply(Op.CUMULATE, counts))}
    starts = build.scatter(zeros(term.args), inside(ends, term.args), ONE, ends, adds=True)
    row = apply(Op.TRUNC, build.gather(apply(Op.CUMULATE, starts), TRUE, {0: term}))
    start = build.gather(apply(Op.SUB, ends[0], counts), TRUE, {0: row})
    piece = replace(piece, over=tuple(others))
    # What is the same all along a row is still worked out once a row.
    mapping = {
        x: build.gather(build.tabulated(outer, x), TRUE, {0: row})
        for x in _reading_only(outer, piece.parts, {x.attr for x in (inner, *others)})
    }
    mapping |= {outer: row, inner: apply(Op.TRUNC, apply(Op.SUB, term, start))}
    piece = piece.with_parts(supply.replaced(piece.parts, mapping))
    return replace(piece, over=(term, *piece.over))


def _reading_only(index: Node, roots: Sequence[Node], inner_levels: set[int]) -> list[Node]:
    """Return the largest parts of some roots that read an index, and nothing bound inside it."""
    levels = {level for root in roots for level in root.indices} - inner_levels
    loops = {loop for root in roots for loop in root.loops}

    def is_part(node: Node) -> bool:
        return node.indices <= levels and node.loops <= loops and node.op != Op.MIX

    reached = walk.ordered(roots, lambda x: () if is_part(x) else x.args)
    return [x for x in reached if is_part(x) and index.attr in x.indices]
