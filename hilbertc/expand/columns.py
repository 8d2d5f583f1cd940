"""Finding a column `[N, 1]` that meets a vector `[N]`, as a network's outputs may meet targets.

Shapes line up at their last axes, so the two broadcast to `[N, N]`, and a loss that sums over that
is a number like any other. A column that is made on the spot, as by `shaped(x, N, 1)`, is meant so.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbertc.diagnostics import slip
from hilbertc.expand.context import Context, Place
from hilbertc.expand.reduced_axes import made_from
from hilbertc.expand.sizes import Sizes
from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, apply
from hilbertc.ir.nodes import Message, Node
from hilbertc.ir.operations import Op

_SEARCHES = (Op.MOST, Op.LEAST, Op.ARGMAX, Op.ARGSORT)


class _Pair(NamedTuple):
    """An operation on a table that ends in `[rows, width]` and one that ends in `[height, length]`.

    They are a column and a vector if the width and the height are 1, and the other two are equal.
    """

    node: Node
    place: Place
    rows: Node
    width: Node
    height: Node
    length: Node


def column_checks(
    context: Context, sizes: Sizes, guessed: Sequence[Node], results: Sequence[Node]
) -> list[Node]:
    """Report each column that meets a vector, and return checks where only a call can show one.

    `guessed` holds the parameters to which a call may give fewer axes than they are read with.
    """
    if not (pairs := [*_pairs(context, sizes, guessed)]):
        return []
    reached = set(walk.ordered([*context.effects, *results]))
    returned = set(made_from(results))
    searched = set(made_from([x.args[0] for x in reached if x.op in _SEARCHES]))
    factors = [y for x in reached if x.op == Op.EINSUM and len({*x.args}) > 1 for y in x.args]
    matrices = returned.union(made_from(factors))
    checks = []
    for pair in (each for each in pairs if each.node in reached):
        node = pair.node
        is_shown = node in returned and pair.width is not ONE  # by the shape of a result
        if pair.width is ONE and pair.height is ONE and pair.rows is pair.length:
            if node.op != Op.MUL or node not in matrices:  # which would be an outer product
                _report(context, pair.place)
        elif node.op == Op.SUB and node not in searched and not is_shown:
            checks.append(_check(context, pair))
    return checks


def _report(context: Context, place: Place) -> None:
    title = "a column meets a vector as long as itself, which pairs every two entries"
    hint = (
        "to pair them in order, take the column's entries, as in `x[:, 0]`;\n"
        "for every pair, write `[x[i, 0] − y[j] for i < N, j < N]`"
    )
    context.program.slips[slip("H718", title, *place.labels(), hint=hint)] = None


def _check(context: Context, pair: _Pair) -> Node:
    equal = (pair.width, ONE), (pair.height, ONE), (pair.rows, pair.length)
    is_crossed = build.both([apply(Op.LT, ONE, pair.length), *(apply(Op.EQ, *x) for x in equal)])
    line = context.line(pair.place.call or pair.place.span)
    parts = (
        f"{context.doorway.name}: a column of shape [",
        f", 1] meets a vector as long as itself ({line}), which pairs every two entries;"
        " give both one shape or, if it is meant, annotate them as `Tensor[N, 1]` and `Tensor[M]`",
    )
    return apply(Op.CHECK, build.TRUE, apply(Op.NOT, is_crossed), pair.length, attr=Message(parts))


def _pairs(context: Context, sizes: Sizes, guessed: Sequence[Node]) -> Iterator[_Pair]:
    """Yield each operation that joins a column and a vector, or may in some call."""
    meetings = context.meetings | (context.table_meetings if guessed else {})
    found = [
        (_Pair(node, place, *_last_lengths(table), *_last_lengths(other)), other.rank)
        for node, place in meetings.items()
        for table in node.args
        if table.rank == node.rank and _last_lengths(table)[1].constant in (None, 1)
        for other in node.args
        if other.rank and _last_lengths(other)[1] is not _last_lengths(table)[1]
        if not _is_made_a_column(table)
    ]
    if not found:
        return
    padding = [size for each in guessed for size in each.shape[:-1]]
    names = [size for size, _, depth in context.size_names if depth <= 1]  # in its own signature
    solved = sizes.resolved([*(x for pair, _ in found for x in pair[2:]), *padding, *names])
    padded, named = ({solved[x] for x in each} for each in (padding, names))
    for pair, rank in found:
        rows, width, height, length = lengths = [solved[each] for each in pair[2:]]
        if width is length or length is ONE or (rank > 1 and not padded.issuperset(_parts(height))):
            continue
        # Two names say that the lengths may differ, and so that every pair is meant.
        are_free = rows is not length and named.issuperset((rows, length))
        are_given = all(x.op in (Op.SIZE, Op.CONST) for each in lengths for x in _parts(each))
        if (are_given and not are_free) or (rows is length and width is height is ONE):
            yield _Pair(pair.node, pair.place, *lengths)


def _last_lengths(operand: Node) -> tuple[Node, Node]:
    """Return an operand's last two lengths, from before those of 1 were broadcast."""
    while operand.op == Op.NUMBER:
        operand = operand.args[0]
    shape = list(operand.shape)
    if operand.op == Op.BROADCAST:
        for place, length in zip(operand.attr, operand.args[0].shape, strict=True):
            shape[place] = length
    return (ONE, *shape)[-2], shape[-1]


def _parts(size: Node) -> Sequence[Node]:
    """Return the lengths that one is broadcast from."""
    return size.args if size.op == Op.LONGEST else [size]


def _is_made_a_column(column: Node) -> bool:
    """Return whether a program has laid entries out as a column, by `shaped` or by a literal."""

    def is_laid_out(node: Node) -> bool:
        if node.op == Op.GATHER:
            return node.args[0].rank == 1
        if node.op in (Op.EINSUM, Op.BROADCAST) and node.args[0].rank == node.rank:
            node = node.args[0]  # which may be transposed
        while node.op == Op.BUILD:
            node = node.args[1]
        return node.op == Op.STACK or not node.rank

    tables = (x for x in made_from([column]) if x.rank == column.rank)
    return any(x.shape[-1] is ONE and is_laid_out(x) for x in tables)
