"""Finding a row's total that is broadcast back along the wrong axis, as in `p / sum(p)`.

`sum(p)` has an entry for each row of p, but shapes line up at their last axes, so it meets the
columns. If the table is square the lengths fit, and only the origin of the totals shows the slip.

A backup such as `most(r + γ · most(r))` does the same on purpose: the columns are next states. It
differs in two ways. It adds or multiplies, and it goes on to reduce the result.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import permutations

from hilbertc.expand.axis_origins import Axes, Origins, at_first, axes_of
from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op

CONTRASTS = (Op.SUB, Op.DIV, Op.EQ, Op.NE, Op.LT, Op.LE)


def misaligned(
    meetings: Collection[Node],
    guessed: Collection[Node],
    results: Sequence[Node],
    loops: Sequence[Loop],
) -> Iterator[Node]:
    """Yield each of some operations in which a table meets the totals of its own rows."""
    returned, padded = set(made_from(results)), _padded(meetings, guessed)
    suspects = [
        (node, table, lower)
        for node in meetings
        for table, other in permutations(node.args, 2)
        if table.rank == node.rank
        if (lower := {other} if 0 < other.rank < node.rank else padded.get(other))
        if _is_suspect(node, other, node in returned)
    ]
    if not suspects:
        return
    starts = {x: y for loop in loops for x, y in zip(loop.variables, loop.firsts, strict=True)}
    axes = axes_of([*starts.values(), *(each for node, _, _ in suspects for each in node.args)])
    carried = set(made_from([each for loop in loops for each in loop.nexts]))
    firsts = {variable: axes[first] for variable, first in starts.items() if variable.rank > 1}
    for node, table, lower in suspects:
        tensors = {x.tensor for each in lower for x in axes[each].origins}
        if table in padded and any(x.rank > 1 and x not in padded for x in tensors):
            continue  # the table is likely a number, as τ is in `τ · most(q / τ)`
        # A carried table is its first value too, unless a reduction may make this a product.
        is_kept = node.op in CONTRASTS and node in carried
        whole = at_first(axes[table], firsts) if is_kept else axes[table]
        # `v / sum(p)` runs along v too, and so may rightly meet p, unless the slip is this plain.
        is_plain = node.op in CONTRASTS and node in returned
        if any(_is_variance(each, table, axes) for each in lower) or (
            any(_are_totals_of(each, table, axes[each], whole) for each in lower)
            and (is_plain or not any(_vectors_in(x, table, axes) - {*guessed} for x in lower))
        ):
            yield node


def _padded(meetings: Collection[Node], guessed: Collection[Node]) -> dict[Node, set[Node]]:
    """Return the operands of lower rank in each table whose first axis is only a guess.

    An ε with no annotation is read as a table in `p / (sum(p) + ε)`, though it is likely a number.
    """
    found: dict[Node, set[Node]] = {each: set() for each in guessed}
    for node in made_from([*meetings]) if guessed else ():
        operands = [each for each in _entrywise_operands(node) if each.rank]
        tables = [each for each in operands if each.rank == node.rank]
        if tables and all(each in found for each in tables):
            found[node] = set(operands).difference(tables).union(*(found[x] for x in tables))
    return found


def made_from(nodes: Sequence[Node]) -> list[Node]:
    """Return some nodes, and the tensors that they are made from entry by entry."""
    return walk.ordered(nodes, _entrywise_operands)


def _is_suspect(node: Node, totals: Node, is_returned: bool) -> bool:
    """Return whether an operation is unlike a backup."""
    if _picks_by_position(node):
        return False
    if node.op in CONTRASTS:
        return True
    parts = [each for each in made_from([totals]) if each.rank]
    return any(map(_inverts, parts)) or (is_returned and not any(map(_is_weighted, parts)))


def _picks_by_position(node: Node) -> bool:
    """Return whether a choice goes by a fixed pattern, as one that fills in a diagonal does."""
    if node.op != Op.SELECT or node.args[0].rank < node.rank:
        return False
    return not any(x.rank and x.op in (Op.PARAM, Op.CARRIED) for x in walk.ordered(node.args[:1]))


def _vectors_in(totals: Node, table: Node, axes: Mapping[Node, Axes]) -> set[Node]:
    """Return the vectors that a value runs along, and a table does not."""
    others = axes[totals].of(*range(totals.rank)) - axes[table].origins
    return {each.tensor for each in others if each.tensor.rank == 1}


def _are_totals_of(totals: Node, table: Node, own: Axes, whole: Axes) -> bool:
    """Return whether a value comes from a table's rows, and is lined up with other axes.

    A sum that also reads a vector which the table does not, as `sum(p · v)` does, is a matrix
    product. Its result may rightly meet the matrix again.
    """
    if not own.weights <= whole.origins | whole.spread | whole.weights:
        return False
    for axis, place in enumerate(range(table.rank - totals.rank, table.rank)):
        if _are_of_one_table(own.of(axis), own.of(axis)):  # a diagonal runs along both
            continue
        met, earlier = whole.of(place), whole.of(*range(place))
        rows, columns = own.of(axis) & (earlier - met), own.of(axis) & (met - earlier)
        if _are_of_one_table(rows, met) and not _are_of_one_table(columns, earlier):
            return True
    return False


def _are_of_one_table(first: Origins, second: Origins) -> bool:
    """Return whether two sets have different axes of one table."""
    return any(x.tensor is y.tensor and x.axis != y.axis for x in first for y in second)


def _is_variance(squares: Node, table: Node, axes: Mapping[Node, Axes]) -> bool:
    """Return whether a table weighs a square of `x − p @ x`, or a product of two such.

    Each row's own mean is then meant, but the mean of row j has been taken from `x[j]`.
    """

    def is_mean(mean: Node, x: Node) -> bool:
        is_reduced = mean.rank == x.rank == 1 and not _entrywise_operands(mean)
        if not is_reduced or not (own := axes[x].of(0)) or not own <= axes[mean].weights:
            return False
        rows = axes[mean].of(0) & axes[table].of(*range(table.rank - 1))
        return _are_of_one_table(rows, axes[table].of(table.rank - 1))

    def is_deviation(node: Node) -> bool:
        if node.op != Op.SUB:
            return False
        a, b = (unbroadcast(each) for each in node.args)
        return is_mean(a, b) or is_mean(b, a)

    parts = made_from([squares])
    if not any(map(is_deviation, parts)):
        return False
    return any(map(_is_curved, parts)) or any(map(is_deviation, made_from([table])))


def _is_curved(node: Node) -> bool:
    is_square = node.op == Op.MUL and all(each.rank for each in node.args)
    return is_square or (node.op in (Op.POW, Op.ABS) and node.rank > 0)


def _is_weighted(node: Node) -> bool:
    """Return whether a node is a matrix times a vector, as the value of a next state is."""
    inputs, output = node.attr if node.op == Op.EINSUM else ((), "")
    return any(x and set(x).isdisjoint(output) for x in inputs)


def _inverts(node: Node) -> bool:
    """Return whether a node subtracts a tensor, or divides by one."""
    return (
        node.op == Op.NEG
        or (node.op in (Op.SUB, Op.DIV) and node.args[1].rank > 0)
        or (node.op == Op.POW and (node.args[1].constant or 0) < 0)
    )


def unbroadcast(node: Node) -> Node:
    """Return a value from before its lengths of 1 were broadcast."""
    is_widened = node.op == Op.BROADCAST and node.attr == tuple(range(node.rank))
    return node.args[0] if is_widened else node


def _entrywise_operands(node: Node) -> Sequence[Node]:
    if node.op == Op.BROADCAST:
        return node.args[:1] if unbroadcast(node) is not node else ()
    if node.op in (Op.MARK, Op.FROZEN):
        return node.args[1:] if node.op == Op.MARK else node.args[:1]
    return node.args if node.op in ENTRYWISE and node.rank else ()
