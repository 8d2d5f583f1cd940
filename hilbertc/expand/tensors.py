"""The builtins that make, measure, order and contract tensors."""

from collections.abc import Callable
from typing import cast

from hilbertc.check.subscripts import subscripts_of
from hilbertc.diagnostics import Span
from hilbertc.expand import lengths
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, leaves
from hilbertc.ir import build
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes
from hilbertc.nesting import Record
from hilbertc.syntax import tree

Expansion = Callable[[Use], Tensor]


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
    indices = {axis: build.coordinates(x.shape, axis) for axis in range(x.rank - 1)}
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
    node = context.einsum(list(zip(operands, inputs, strict=True)), output)
    return Tensor(context.not_too_wide(node, use.span))
