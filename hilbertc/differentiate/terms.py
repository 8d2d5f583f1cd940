"""The arithmetic of the chain rule.

A change that has passed a branch, a mask or an index has *gaps*: zeros that stand for no dependence
at all. They must stay 0 when they meet an infinite or NaN derivative, so such a change is
multiplied by `chain`, in which a zero wins. A change without gaps is multiplied plainly. `poles.py`
says what becomes of the zeros that are no gaps.
"""

import math
import string
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, cast

from hilbertc.ir import build
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.derivatives import Formula
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import PRIMITIVES, widest

LETTERS = string.ascii_letters


class Change(NamedTuple):
    """A tangent or a cotangent."""

    value: Node
    has_gaps: bool = False


class Operand(NamedTuple):
    """One factor of a contraction."""

    value: Node
    letters: str
    has_gaps: bool = False


def zeros(shape: Sequence[Node]) -> Node:
    return build.broadcast(ZERO, shape)


def masked(mask: Node, x: Node) -> Node:
    return apply(Op.SELECT, mask, x, ZERO)


def added(terms: Sequence[Node]) -> Node:
    def plus(a: Node, b: Node) -> Node:
        return apply(Op.SUB, a, *b.args) if b.op == Op.NEG else apply(Op.ADD, a, b)

    return reduce(plus, sorted(terms, key=lambda term: term.op == Op.NEG))


def summed(x: Node, kept: Sequence[int]) -> Node:
    """Sum x over all its axes but some, which come out in the order given."""
    if list(kept) == list(range(x.rank)):
        return x
    return build.einsum([(x, LETTERS[: x.rank])], "".join(LETTERS[axis] for axis in kept))


def summed_to(x: Node, rank: int) -> Node:
    """Sum x over its leading axes, until so many are left."""
    return summed(x, range(x.rank - rank, x.rank))


def permuted(x: Node, places: Sequence[int]) -> Node:
    """Move each axis of x to its place."""
    return build.broadcast(x, [x.shape[places.index(at)] for at in range(x.rank)], places)


def entry_of_own_table(node: Node, indices: Sequence[Node]) -> Node:
    """Return a node as a read of the table of all its values over some indices."""
    table = node
    for index in reversed(indices):
        table = build.tabulated(index, table)
    return build.gather(table, build.TRUE, dict(enumerate(indices)))


def operands_of(node: Node) -> list[Operand]:
    """Return the factors of an `einsum` or a `chain`."""
    gaps = node.attr[2] if node.op == Op.CHAIN else [False] * len(node.args)
    return [Operand(*each) for each in zip(node.args, node.attr[0], gaps, strict=True)]


def contracted(operands: Sequence[Operand], output: str) -> Change:
    """Return an `einsum`, which keeps the gaps of its operands."""
    nodes, inputs, gaps = zip(*operands, strict=True)
    numbers = [x for x in operands if x.value.kind is not Kind.MASK]
    if len(numbers) > 1 and any(x.has_gaps for x in numbers):
        return Change(apply(Op.CHAIN, *nodes, attr=(inputs, output, gaps)), True)
    has_gaps = any(gaps) or len(numbers) < len(operands)
    return Change(apply(Op.EINSUM, *nodes, attr=(inputs, output)), has_gaps)


def derivative_factors(node: Node, position: int) -> list[Formula]:
    """Return the factors of an entrywise node's partial derivative in one operand."""
    partials = PRIMITIVES[node.op].derivative
    assert callable(partials)
    derivative = partials(node, *node.args)[position]
    if isinstance(derivative, tuple) and derivative[0] == Op.MUL:
        return list(cast(tuple[Formula, ...], derivative[1:]))
    return [derivative]


def built(formula: Formula) -> Node:
    if isinstance(formula, tuple):
        op, *operands = formula
        return apply(cast(Op, op), *(built(cast(Formula, each)) for each in operands))
    return formula if isinstance(formula, Node) else build.const(formula)


def is_scale(x: Node) -> bool:
    """Return whether x is a finite constant that is not 0, or a choice between two."""
    choices = x.args[1:] if x.op == Op.SELECT else [x]
    return all(math.isfinite(each.constant or math.inf) for each in choices)


def scaled(change: Change, factor: Formula) -> Change:
    """Multiply a change by one factor of a derivative, entry by entry."""
    value, derivative = change.value, built(factor)
    if derivative.kind is Kind.MASK:
        return Change(masked(derivative, value), True)
    if derivative.constant in (1, -1):
        return change._replace(value=value if derivative.constant == 1 else apply(Op.NEG, value))
    if change.has_gaps and derivative.kind is Kind.REAL and not is_scale(derivative):
        letters = LETTERS[: len(widest((value, derivative)))]
        own, others = (letters[len(letters) - x.rank :] for x in (value, derivative))
        return contracted([Operand(value, own, True), Operand(derivative, others)], letters)
    if isinstance(factor, tuple) and derivative.op == Op.DIV:
        above, below = derivative.args
        return change._replace(value=apply(Op.DIV, scaled(change, above).value, below))
    return change._replace(value=apply(Op.MUL, value, derivative))


def unchained(chain: Node) -> Node:
    """Return a `chain` in terms of the primitives that targets know.

    One that sums is tried as a plain `einsum`, which is far quicker, and is done again term by
    term only if that may have multiplied a gap by something that is not finite.
    """
    (inputs, output, _), operands = chain.attr, operands_of(chain)
    given = [(x.value, x.letters) for x in operands]
    present = [(build.mask(x.value), x.letters) for x in operands if x.has_gaps]
    plain, careful = build.einsum(given, output), build.einsum([*given, *present], output)
    if set("".join(inputs)) == set(output):
        return careful
    return unless_spoilt(plain, operands, careful)


def unless_spoilt(plain: Node, operands: Sequence[Operand], careful: Node) -> Node:
    """Return the `einsum` of some operands, or else `careful` if a gap may have given NaN."""
    return apply(Op.SELECT, build.has_finite_total(_sample(plain, operands)), plain, careful)


def _sample(plain: Node, operands: Sequence[Operand]) -> Node:
    """Return a part of a contraction that is finite only if no gap has spoilt the rest.

    An entry of one factor that is not finite spoils every sum that it is in. So along an axis that
    only the factor with gaps has, one position shows as much as all.
    """
    numbers = [x for x in operands if x.value.kind is not Kind.MASK]
    gapped = [x for x in numbers if x.has_gaps]
    if len(numbers) != 2 or len(gapped) != 1:
        return plain
    others = "".join(x.letters for x in operands if x is not gapped[0])
    firsts = {axis: ZERO for axis, letter in enumerate(plain.attr[1]) if letter not in others}
    has_entries = build.both(apply(Op.INSIDE, ZERO, plain.shape[axis]) for axis in firsts)
    return build.gather(plain, has_entries, firsts) if firsts else plain
