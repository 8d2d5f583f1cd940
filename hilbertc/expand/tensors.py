"""The builtins that make, measure, order and contract tensors."""

import string
from collections.abc import Callable
from functools import reduce
from typing import cast

from hilbertc.check.subscripts import subscripts_of
from hilbertc.diagnostics import Span
from hilbertc.expand import lengths
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, leaves
from hilbertc.ir import build
from hilbertc.ir.build import ZERO
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes
from hilbertc.nesting import Record
from hilbertc.syntax import tree

Expansion = Callable[[Use], Tensor]

# If the terms of a x are this many times as large as b, rounding leaves three of b's digits.
_MOST_GROWTH = 1e13


def constant(value: float) -> Expansion:
    return lambda _: Tensor(build.const(value))


def entrywise(op: Op) -> Expansion:
    return lambda use: Tensor(use.context.entrywise(op, use.nodes(), use.span))


def over_last_axis(op: Op, dtype: str = "float64") -> Expansion:
    return lambda use: Tensor(build.apply(op, build.number(use.ranked(0, 1, more=True))), dtype)


def rows(use: Use) -> Tensor:
    """A record has as many rows as each of its fields."""
    context, value, span = use.context, use.values[0], use.spans[0]
    if not isinstance(value, Record):
        return Tensor(use.ranked(0, 1, more=True).shape[0])
    what = "each field of a record with rows"
    first, *others = (context.ranked(each, 1, what, span, True).shape[0] for each in leaves(value))
    for length in others:
        context.equate(first, length, "the rows of the record's fields", span, span)
    return Tensor(first)


def positions(use: Use) -> Tensor:
    use.context.measured.add(use.node(0))
    return Tensor(build.apply(Op.IOTA, rows(use).node))


def range_(use: Use) -> Tensor:
    complaint = "`range` takes a whole number from 0 to 2^50, not {}"
    n = lengths.length(use.context, build.number(use.ranked(0, 0)), complaint, use.span)
    return Tensor(build.apply(Op.IOTA, n))


def marked(use: Use) -> Tensor:
    ids, v = use.ranked(0, 1), use.node(1)
    spread = build.broadcast(v, (*v.shape, *ids.shape), range(v.rank)) if v.rank else v
    return Tensor(use.context.not_too_wide(build.apply(Op.EQ, ids, spread), use.span))


def nonzero(use: Use) -> Tensor:
    mask = build.mask(use.ranked(0, 1))
    size = lengths.fixed(use.context, build.apply(Op.COUNT, mask), use.span)
    return Tensor(build.apply(Op.NONZERO, mask, size))


def sorted_(use: Use) -> Tensor:
    x = build.number(use.ranked(0, 1, more=True))
    indices = {
        axis: build.broadcast(build.apply(Op.IOTA, size), x.shape, [axis])
        for axis, size in enumerate(x.shape[:-1])
    }
    return Tensor(build.gather(x, build.TRUE, indices | {x.rank - 1: build.apply(Op.ARGSORT, x)}))


def einsum(use: Use) -> Tensor:
    context = use.context
    inputs, output = subscripts_of(cast(tree.Call, use.syntax))
    operands = tuple(
        context.ranked(value, len(letters), f'the operand "{letters}"', span)
        for value, letters, span in zip(use.values, inputs, use.spans, strict=True)
    )
    sizes = letter_sizes(operands, inputs)
    first: dict[str, Span] = {}
    for operand, letters, span in zip(operands, inputs, use.spans, strict=True):
        for letter, size in zip(letters, operand.shape, strict=True):
            about = f"the axis `{letter}` of an `einsum`"
            context.equate(sizes[letter], size, about, first.setdefault(letter, span), span)
            context.size_names.append((size, letter.upper(), 1_000_000))
    node = build.einsum(list(zip(operands, inputs, strict=True)), output)
    return Tensor(context.not_too_wide(node, use.span))


def solve(use: Use) -> Tensor:
    """Solve, and refuse a solution so large that b is lost in the rounding of a x.

    Rounding seldom leaves a singular matrix with a pivot of exactly 0, and gives such a solution
    instead. A row in larger units than the rest can look the same, so the rows are also compared
    once each has been scaled to one size.
    """
    solution = solve_unchecked(use)
    a, b = (build.apply(Op.ABS, build.number(use.node(at))) for at in (0, 1))
    x, rows = build.apply(Op.ABS, solution.node), "ik"[: b.rank]
    terms = build.einsum([(a, "ij"), (build.einsum([(x, rows)], "i"), "j")], "i")
    sides, scales = build.einsum([(b, rows)], "i"), build.einsum([(a, "ij")], "i")

    def is_lost(terms: Node, sides: Node) -> Node:
        limit = build.apply(Op.MUL, build.const(_MOST_GROWTH), build.apply(Op.MOST, sides))
        return build.apply(Op.LT, limit, build.apply(Op.MOST, terms))

    scaled = (build.apply(Op.DIV, each, scales) for each in (terms, sides))
    holds = build.apply(Op.NOT, build.both([is_lost(terms, sides), is_lost(*scaled)]))
    use.context.check(holds, "the matrix given to `solveLinear` is singular, to within rounding")
    return solution


def solve_unchecked(use: Use) -> Tensor:
    context, spans = use.context, use.spans
    a, b = use.ranked(0, 2), use.ranked(1, 1, more=True)
    if b.rank > 2:
        raise context.error("H301", "`solveLinear` solves for a vector or a matrix", spans[1])
    context.equate(a.shape[0], a.shape[1], "the square matrix of `solveLinear`", spans[0], spans[0])
    context.equate(a.shape[0], b.shape[0], "the rows of `solveLinear`", spans[0], spans[1])
    x = build.apply(Op.SOLVE, build.number(a), build.number(b))
    excused = [build.apply(Op.EQ, x, x), _has_nan(a), _has_nan(b)]
    holds = reduce(lambda p, q: build.apply(Op.OR, p, q), excused)
    context.check(holds, "the matrix given to `solveLinear` is singular")
    return Tensor(x)


def _has_nan(node: Node) -> Node:
    total = build.einsum([(build.number(node), string.ascii_lowercase[: node.rank])], "")
    return build.apply(Op.NE, build.apply(Op.SUB, total, total), ZERO)
