"""Reverse mode for the primitives that bind nothing: what each sends back to one operand."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hilbertc.differentiate import poles
from hilbertc.differentiate.cotangents import CotangentTerm
from hilbertc.differentiate.stand_ins import positions_along
from hilbertc.differentiate.terms import (
    Operand,
    built,
    contracted,
    derivative_factors,
    masked,
    operands_of,
    permuted,
    scaled,
    summed,
    summed_to,
)
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.derivatives import Formula
from hilbertc.ir.entrywise import ENTRYWISE, levels_off
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op


def sent_back(node: Node, position: int, cotangent: CotangentTerm) -> CotangentTerm:
    """Return the term that a node's cotangent gives to the operand at a position."""
    if node.op in ENTRYWISE:
        term = _entrywise(node, position, cotangent, derivative_factors(node, position))
        return replace(term, has_gaps=term.has_gaps or levels_off(node, position))
    return _TRANSPOSES[node.op](node, position, cotangent)


def trail_sent_back(node: Node, position: int, trail: CotangentTerm) -> CotangentTerm:
    """Return the term that a node's trail, which `poles.py` explains, gives to an operand's."""
    if node.op in ENTRYWISE:
        return _entrywise(node, position, trail, poles.masks_of(node, position))
    if node.op in (Op.EINSUM, Op.CHAIN):
        return _contracted_with(poles.masks_among(node, position), node, position, trail)
    if node.op == Op.SOLVE:
        total = summed(trail.value, ())
        return replace(trail, value=build.broadcast(total, node.args[position].shape))
    return sent_back(node, position, trail)


def _entrywise(
    node: Node, position: int, cotangent: CotangentTerm, factors: Sequence[Formula]
) -> CotangentTerm:
    change, when, rank = cotangent.change, cotangent.when, node.args[position].rank
    for at, factor in enumerate(factors):
        if all(built(later).rank <= rank for later in factors[at:]):
            change = change._replace(value=summed_to(change.value, rank))
        if (derivative := built(factor)).kind is Kind.MASK and not derivative.rank:
            when = build.both([when, derivative])
        else:
            change = scaled(change, factor)
    return CotangentTerm(summed_to(change.value, rank), when, change.has_gaps)


def _broadcast(node: Node, _: int, cotangent: CotangentTerm) -> CotangentTerm:
    x = summed(cotangent.value, node.attr)
    for axis, size in enumerate(node.args[0].shape):
        if size is not x.shape[axis]:
            x = _equal_sizes(x, axis, size)
    return replace(cotangent, value=x)


def _equal_sizes(x: Node, axis: int, size: Node) -> Node:
    """Bring an axis back to a size that is either 1 or the axis's own."""
    others = [each for each in range(x.rank) if each != axis]
    shape = [*x.shape[:axis], size, *x.shape[axis + 1 :]]
    total = build.broadcast(summed(x, others), shape, others)
    if size is ONE:
        return total
    is_kept = apply(Op.EQ, size, x.shape[axis])
    kept = permuted(build.gather(x, is_kept, {axis: apply(Op.IOTA, size)}), [axis, *others])
    return apply(Op.SELECT, is_kept, kept, total)


def _stack(_: Node, position: int, cotangent: CotangentTerm) -> CotangentTerm:
    item = build.gather(cotangent.value, TRUE, {0: build.const(position - 1)})
    return replace(cotangent, value=item)


def _einsum(node: Node, position: int, cotangent: CotangentTerm) -> CotangentTerm:
    others = [x for at, x in enumerate(operands_of(node)) if at != position]
    return _contracted_with(others, node, position, cotangent)


def _contracted_with(
    others: Sequence[Operand], node: Node, position: int, cotangent: CotangentTerm
) -> CotangentTerm:
    operand, own, output = node.args[position], node.attr[0][position], node.attr[1]
    operands = [Operand(cotangent.value, output, cotangent.has_gaps), *others]
    distinct = "".join(dict.fromkeys(own))
    kept = "".join(c for c in distinct if any(c in x.letters for x in operands))
    if others:
        value, has_gaps = contracted(operands, kept)
    else:
        value = summed(cotangent.value, [output.index(letter) for letter in kept])
        has_gaps = cotangent.has_gaps
    shape = tuple(operand.shape[own.index(letter)] for letter in distinct)
    value = build.broadcast(value, shape, [distinct.index(letter) for letter in kept])
    # A repeated letter reads a diagonal.
    diagonal = {axis: positions_along(shape, distinct.index(c)) for axis, c in enumerate(own)}
    return CotangentTerm(value, cotangent.when, has_gaps, TRUE, diagonal if own != distinct else {})


def _cumulate(node: Node, _: int, cotangent: CotangentTerm) -> CotangentTerm:
    last, size = node.rank - 1, node.shape[-1]
    backwards = apply(Op.SUB, apply(Op.SUB, size, ONE), apply(Op.IOTA, size))

    def flipped(x: Node) -> Node:
        return permuted(build.gather(x, TRUE, {last: backwards}), [last, *range(last)])

    return replace(cotangent, value=flipped(apply(Op.CUMULATE, flipped(cotangent.value))))


def _solve(node: Node, position: int, cotangent: CotangentTerm) -> CotangentTerm:
    by_right = apply(Op.SOLVE, permuted(node.args[0], [1, 0]), cotangent.value)
    if position == 1:
        return replace(cotangent, value=by_right)
    operands = [
        Operand(apply(Op.NEG, by_right), "ik"[: node.rank], cotangent.has_gaps),
        Operand(node, "jk"[: node.rank]),
    ]
    return replace(cotangent, value=contracted(operands, "ij").value)


def _gather(node: Node, _: int, cotangent: CotangentTerm) -> CotangentTerm:
    gather = Gather.of(node)
    if not gather.indices:
        return replace(cotangent, when=build.both([cotangent.when, gather.ok]))
    return replace(cotangent, ok=gather.ok, indices=gather.indices)


def _scatter(node: Node, position: int, cotangent: CotangentTerm) -> CotangentTerm:
    write, table = Scatter.of(node), cotangent.value
    if write.depth and not write.adds:
        table, is_last = _last_writes(write, table)
    if position == 0:
        if write.adds:
            return cotangent
        cleared = build.scatter(table, write.ok, ZERO, write.indices, adds=False)
        return CotangentTerm(cleared, cotangent.when, True)
    if not write.indices:
        value = summed_to(table, write.value.rank)
        return CotangentTerm(value, build.both([cotangent.when, write.ok]), cotangent.has_gaps)
    value = build.gather(cotangent.value, write.ok, write.indices)
    if write.depth and not write.adds:
        value = masked(is_last, value)
    return CotangentTerm(summed_to(value, write.value.rank), cotangent.when, True)


def _last_writes(write: Scatter, table: Node) -> tuple[Node, Node]:
    """Find the writes that no later one overwrites, by writing their numbers into a table.

    Returns that table too: the cells that were spoilt are just those that the caller clears.
    """
    shape, numbers = write.written[: write.depth], ZERO
    for axis, size in enumerate(shape):
        numbers = apply(Op.ADD, apply(Op.MUL, numbers, size), positions_along(shape, axis))
    numbers = build.broadcast(numbers, write.written, range(write.depth))
    table = build.scatter(table, write.ok, numbers, write.indices, adds=False)
    return table, apply(Op.EQ, build.gather(table, write.ok, write.indices), numbers)


_TRANSPOSES: dict[Op, Callable[[Node, int, CotangentTerm], CotangentTerm]] = {
    Op.BROADCAST: _broadcast,
    Op.STACK: _stack,
    Op.EINSUM: _einsum,
    Op.CHAIN: _einsum,
    Op.CUMULATE: _cumulate,
    Op.SOLVE: _solve,
    Op.GATHER: _gather,
    Op.SCATTER: _scatter,
}
