"""Simpler nodes with the same derivative, so that both modes need rules for little but sums."""

from hilbertc.differentiate.supply import Supply
from hilbertc.differentiate.terms import masked
from hilbertc.ir import build
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction


def is_extreme(node: Node) -> bool:
    if node.op == Op.REDUCE:
        return node.attr in (Reduction.MOST, Reduction.LEAST)
    return node.op in (Op.MOST, Op.LEAST)


def winner(supply: Supply, node: Node) -> Node:
    """Return the entry or the term that is the greatest or the least, the first of equals."""
    terms = node.args[-1]
    is_least = node.op == Op.LEAST or (node.op == Op.REDUCE and node.attr is Reduction.LEAST)
    scores = apply(Op.NEG, terms) if is_least else terms
    if node.op != Op.REDUCE:
        indices = {axis: positions_along(node.shape, axis) for axis in range(node.rank)}
        indices[node.rank] = apply(Op.ARGMAX, scores)
        return build.gather(terms, is_positive(terms.shape[-1]), indices)
    binder = Binder.of(node)
    best = build.reduced(Reduction.ARGMAX, binder.index, scores)
    if node.rank:
        chosen = masked(apply(Op.EQ, best, binder.index), terms)
        return build.reduced(Reduction.SUM, binder.index, chosen)
    exists = is_positive(binder.count)
    return masked(exists, *supply.replaced([terms], {binder.index: best}, exists))


def other_factors(index: Node, factor: Node) -> Node:
    """Return, for each value of a product's index, the product of the other factors.

    Zeros cannot be divided out, so they are kept apart. Where the factor in hand is one of two, the
    other is their sum less this one, which keeps second derivatives right too.
    """

    def over(how: Reduction, x: Node) -> Node:
        return build.reduced(how, index, x)

    is_zero = apply(Op.EQ, factor, ZERO)
    divisor = apply(Op.SELECT, is_zero, ONE, factor)
    count = over(Reduction.SUM, is_zero)
    partner = apply(Op.SUB, over(Reduction.SUM, masked(is_zero, factor)), factor)
    beside_zero = masked(apply(Op.EQ, count, build.const(2)), partner)
    beside_zero = apply(Op.SELECT, apply(Op.EQ, count, ONE), ONE, beside_zero)
    all_zeros = over(Reduction.PRODUCT, apply(Op.SELECT, is_zero, factor, ONE))
    nonzero = apply(Op.DIV, over(Reduction.PRODUCT, divisor), divisor)
    return apply(Op.MUL, nonzero, apply(Op.SELECT, is_zero, beside_zero, all_zeros))


def positions_along(shape: tuple[Node, ...], axis: int) -> Node:
    """Return the position of each entry of a shape along one axis, without the axes before it."""
    return build.broadcast(apply(Op.IOTA, shape[axis]), shape[axis:], [0])


def is_positive(count: Node) -> Node:
    return TRUE if at_most(ONE, count) else apply(Op.LT, ZERO, count)
