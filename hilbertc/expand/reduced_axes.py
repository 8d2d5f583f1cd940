"""Finding a row's total that is broadcast back along the wrong axis, as in `p / sum(p)`.

`sum(p)` has an entry for each row of p, but shapes line up at their last axes, so it meets the
columns. If the table is square the lengths fit, and only the origin of the totals shows the slip.

A backup such as `most(r + γ · most(r))` does the same on purpose: the columns are next states. It
differs in two ways. It adds or multiplies, and it goes on to reduce the result.
"""

from collections.abc import Collection, Iterator, Sequence

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op

_OVER_LAST_AXIS = (Op.MOST, Op.LEAST, Op.ARGMAX)
CONTRASTS = (Op.SUB, Op.DIV, Op.EQ, Op.NE, Op.LT, Op.LE)


def misaligned(meetings: Collection[Node], results: Sequence[Node]) -> Iterator[Node]:
    """Yield each of some operations in which a table meets the totals of its own rows."""
    returned = set(walk.ordered(results, _entrywise_operands))
    for node in (each for each in meetings if not _picks_by_position(each)):
        tables = [each for each in node.args if each.rank == node.rank]
        for totals in (each for each in node.args if 0 < each.rank < node.rank):
            is_suspect = node.op in CONTRASTS or _is_inverted(totals)
            is_suspect |= node in returned and not any(map(_is_weighted, _sources([totals])))
            if is_suspect and _are_totals_of(totals, tables):
                yield node


def _picks_by_position(node: Node) -> bool:
    """Return whether a choice goes by a fixed pattern, as one that fills in a diagonal does."""
    if node.op != Op.SELECT or node.args[0].rank < node.rank:
        return False
    return not any(x.rank and x.op in (Op.PARAM, Op.CARRIED) for x in walk.ordered(node.args[:1]))


def _are_totals_of(totals: Node, tables: list[Node]) -> bool:
    """Return whether all of a value comes from reducing the rows of one of some tables.

    A sum that also reads a vector which the tables do not, as `sum(p · v)` does, is a matrix
    product. Its result may rightly be multiplied by the matrix again.
    """
    reduced = [_reduced_by(each) for each in _sources([totals])]
    if not reduced or not all(reduced):
        return False
    own, rank = _sources(tables), tables[0].rank
    read = _sources([x for each in reduced for x in each])
    if lower := [x for x in read - own if x.rank < rank and _reduced_by(x)]:
        # As in `sum(sum(p))`, or in the `sum((p − mean)²)` of a table with more axes.
        read = read.difference(lower) | _sources([x for y in lower for x in _reduced_by(y)])
    others = [x for x in read - own if not _is_uniform(x)]
    is_product = any(x.rank < rank or x.op == Op.BROADCAST for x in others)
    return not is_product and any(x.rank == rank for x in read & own)


def _is_weighted(node: Node) -> bool:
    """Return whether a node is a matrix times a vector, as the value of a next state is."""
    inputs, output = node.attr if node.op == Op.EINSUM else ((), "")
    return any(x and set(x).isdisjoint(output) for x in inputs)


def _is_uniform(node: Node) -> bool:
    """Return whether a tensor is one constant throughout, as the ones of `p @ ones(v)` are."""
    entry = {Op.BROADCAST: 0, Op.BUILD: 1}.get(node.op)
    return entry is not None and node.args[entry].op == Op.CONST


def _reduced_by(node: Node) -> Sequence[Node]:
    """Return what a node reduces along later axes than its own, which are their first."""
    if node.op in _OVER_LAST_AXIS:
        return node.args
    if node.op == Op.EINSUM:
        inputs, output = node.attr
        tables = [x for x in inputs if not output or not set(x).isdisjoint(output)]
        by_rows = all(x.startswith(output) and len(set(x)) > len(output) for x in tables if x)
        return node.args if by_rows else ()
    if node.op == Op.GATHER:  # a column, as in `p[:, 0]`
        read = Gather.of(node)
        return [read.table] if not read.depth and min(read.indices) == node.rank else ()
    if node.op in (Op.BUILD, Op.REDUCE):
        return _read_row_by_row(node)
    return ()


def _read_row_by_row(node: Node) -> list[Node]:
    """Return the tables whose rows a `for` reduces, if it reads no other tensor by its index."""
    binder = Binder.of(node)
    inside = set(binder.dependants())
    reads = [Gather.of(x) for x in inside if x.op == Op.GATHER and x.args[0] not in inside]
    axis = node.rank if node.op == Op.REDUCE else 0
    if not all(x.indices.get(axis) is binder.index and x.table.rank > node.rank for x in reads):
        return []
    if node.op == Op.REDUCE:
        return [x.table for x in reads if len(x.indices) == 1]
    if not any(x.op in (*_OVER_LAST_AXIS, Op.EINSUM, Op.REDUCE) for x in inside):
        return []
    # Any other tensor that the body reads counts too, since it may make this a matrix product.
    outside = {x for each in inside if each.op != Op.GATHER for x in each.args}.difference(inside)
    vectors = [x.args[0] if x.op == Op.GATHER else x for x in outside if x.rank or x.indices]
    return [*(x.table for x in reads), *(x for x in vectors if x.rank)]


def _is_inverted(totals: Node) -> bool:
    """Return whether totals are subtracted or divided by, on their way to the table."""
    return any(
        x.op == Op.NEG
        or (x.op in (Op.SUB, Op.DIV) and x.args[1].rank > 0)
        or (x.op == Op.POW and (x.args[1].constant or 0) < 0)
        for x in walk.ordered([totals], _entrywise_operands)
        if x.rank
    )


def _sources(nodes: Sequence[Node]) -> set[Node]:
    """Return the tensors that some others are made from, each row from the same row."""
    reached = walk.ordered(nodes, _operands_with_the_same_rows)
    return {x for x in reached if x.rank and not _operands_with_the_same_rows(x)}


def _operands_with_the_same_rows(node: Node) -> Sequence[Node]:
    if node.op == Op.BROADCAST and node.args[0].op == Op.GATHER:  # as in `p[:, 1:]`
        read, last = Gather.of(node.args[0]), node.rank - 1
        if last and [*read.indices] == [last] and node.attr == (last, *range(last)):
            return [read.table]
    return node.args if node.op == Op.CUMULATE else _entrywise_operands(node)


def _entrywise_operands(node: Node) -> Sequence[Node]:
    if node.op == Op.BROADCAST:
        return node.args[:1] if node.attr == tuple(range(node.rank)) else ()
    if node.op in (Op.MARK, Op.FROZEN):
        return node.args[1:] if node.op == Op.MARK else node.args[:1]
    return node.args if node.op in ENTRYWISE and node.rank else ()
