"""The language's operators and builtins, in terms of the IR's primitives."""

import math
import string
from functools import reduce
from typing import cast

from hilbertc.check.program import ENTRYWISE, ENTRYWISE_PAIRS
from hilbertc.check.rank_graph import MOST_AXES
from hilbertc.check.subscripts import subscripts_of
from hilbertc.diagnostics import Span
from hilbertc.expand.context import KEEP_ONE_LENGTH, Context
from hilbertc.expand.values import Tensor, Value, nesting, shared_dtype
from hilbertc.ir import bounds, build
from hilbertc.ir.build import ONE, ZERO
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes
from hilbertc.syntax import tree


def operate(context: Context, operation: tree.Operation, values: list[Value]) -> Node:
    op, span = operation.operator, operation.span
    nodes = [context.node(x, at.span) for x, at in zip(values, operation.operands, strict=True)]
    masks = [node.kind is Kind.MASK for node in nodes]
    if op in (Op.AND, Op.OR, Op.NOT):
        nodes = [build.mask(node) for node in nodes]
    elif op in ("gt", "ge"):
        op, nodes = Op.LT if op == "gt" else Op.LE, nodes[::-1]
    elif op == Op.MUL and all(masks):
        op = Op.AND
    elif op == Op.MUL and any(masks):
        op, nodes = Op.SELECT, [*(nodes if masks[0] else nodes[::-1]), ZERO]
    elif op == Op.POW and nodes[1].constant == 2:
        op, nodes = Op.MUL, [nodes[0], nodes[0]]
    return context.entrywise(Op(op), nodes, span)


def choose(context: Context, condition: Node, a: Value, b: Value, span: Span) -> Value:
    """Return `a` where the condition holds, and `b` elsewhere."""
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        node = context.entrywise(Op.SELECT, [condition, a.node, b.node], span)
        return Tensor(node, shared_dtype(a, b))
    if isinstance(a, Tensor) or isinstance(b, Tensor) or len(a) != len(b):
        raise context.error("H304", f"one branch is {nesting(a)} and another {nesting(b)}", span)
    return tuple(choose(context, condition, x, y, span) for x, y in zip(a, b, strict=True))


def index(context: Context, indexing: tree.Index, values: list[Value]) -> Node:
    places = [each.span for each in indexing.indices]
    table = context.ranked(values[0], len(places), "what is indexed", indexing.table.span, True)
    given = [context.node(value, span) for value, span in zip(values[1:], places, strict=True)]
    indices, guards = {}, []
    for axis, node in enumerate(context.aligned(given, indexing.span)):
        indices[axis], ok = build.position(node, table.shape[axis])
        guards.append(ok)
        if context.checked:
            parts = ("index ", " is not a position of an axis of size ", "")
            context.expect(ok, parts, [node, table.shape[axis]], indexing.span)
    return _not_too_wide(context, build.gather(table, build.both(guards), indices), indexing.span)


def literal(context: Context, listing: tree.Literal, values: list[Value]) -> Node:
    spans = [item.span for item in listing.items]
    items = [build.number(context.node(x, span)) for x, span in zip(values, spans, strict=True)]
    for value, item, span in zip(values, items, spans, strict=True):
        context.ranked(value, items[0].rank, "like the first, this item", span)
        for a, b in zip(items[0].shape, item.shape, strict=True):
            context.equate(a, b, "the items of a literal", spans[0], span)
    return _not_too_wide(
        context, build.apply(Op.STACK, build.const(len(items)), *items), listing.span
    )


def call(context: Context, name: str, use: tree.Name | tree.Call, values: list[Value]) -> Value:
    """Apply a builtin. `values` holds every argument but the quoted one."""
    if not isinstance(use, tree.Call) or not values:
        return Tensor(build.const(math.pi))
    if name in ("require", "expect"):
        return _require(context, name, use, values)
    spans = [each.span for each in use.arguments if not isinstance(each, tree.Text)]
    nodes = [context.node(value, span) for value, span in zip(values, spans, strict=True)]
    if name in ENTRYWISE or name in ENTRYWISE_PAIRS:
        return Tensor(context.entrywise(Op(name), nodes, use.span))
    if name == "einsum":
        return Tensor(_einsum(context, use, values))

    def argument(position: int, axes: int, more: bool = False) -> Node:
        what = f"the argument of `{name}`"
        return context.ranked(values[position], axes, what, spans[position], more)

    match name:
        case "ones" | "zeros":
            node = build.broadcast(ONE if name == "ones" else ZERO, nodes[0].shape)
        case "rows":
            node = argument(0, 1, True).shape[0]
        case "positions":
            node = build.apply(Op.IOTA, argument(0, 1, True).shape[0])
            context.measured.add(nodes[0])
        case "marked":
            ids, v = argument(0, 1), argument(1, 1)
            node = build.apply(Op.EQ, ids, build.broadcast(v, (*v.shape, *ids.shape), [0]))
        case "range":
            node = build.apply(Op.IOTA, _length(context, build.number(argument(0, 0)), use.span))
        case "nonzero":
            mask = build.mask(argument(0, 1))
            node = build.apply(
                Op.NONZERO, mask, _size(context, build.apply(Op.COUNT, mask), use.span)
            )
        case "solveLinear":
            node = _solve(context, argument(0, 2), argument(1, 1, True), spans)
        case _:
            node = build.apply(Op(name), build.number(argument(0, 1, True)))
    if name == "argmax":
        context.check(build.apply(Op.LT, ZERO, nodes[0].shape[-1]), "`argmax` of an empty axis")
        return Tensor(node, "int64")
    return Tensor(node)


def _require(context: Context, name: str, use: tree.Call, values: list[Value]) -> Value:
    spans = [each.span for each in (use.arguments[0], *use.arguments[3:])]
    nodes = [context.node(x, span) for x, span in zip([values[0], *values[2:]], spans, strict=True)]
    holds, *shown = context.aligned([build.mask(nodes[0]), *nodes[1:]], use.span)
    parts = cast(tree.Text, use.arguments[2]).value.split("{}")
    if name == "expect":
        context.expect(holds, parts, shown, use.span)
    else:
        context.check(holds, tuple(parts), *shown)
    return values[1]


def _einsum(context: Context, use: tree.Call, values: list[Value]) -> Node:
    inputs, output = subscripts_of(use)
    spans = [each.span for each in use.arguments[1:]]
    operands = tuple(
        context.ranked(value, len(letters), f'the operand "{letters}"', span)
        for value, letters, span in zip(values, inputs, spans, strict=True)
    )
    sizes = letter_sizes(operands, inputs)
    first: dict[str, Span] = {}
    for operand, letters, span in zip(operands, inputs, spans, strict=True):
        for letter, size in zip(letters, operand.shape, strict=True):
            about = f"the axis `{letter}` of an `einsum`"
            context.equate(sizes[letter], size, about, first.setdefault(letter, span), span)
            context.size_names.append((size, letter.upper(), 1_000_000))
    node = build.einsum(list(zip(operands, inputs, strict=True)), output)
    return _not_too_wide(context, node, use.span)


def _not_too_wide(context: Context, node: Node, span: Span) -> Node:
    if node.rank > MOST_AXES:
        raise context.error("H501", f"a tensor may have {MOST_AXES} axes, not {node.rank}", span)
    return node


def _length(context: Context, n: Node, span: Span) -> Node:
    if bounds.at_most(ZERO, n):
        return _size(context, n, span)
    length = build.apply(Op.NATURAL, n)
    context.check(
        build.apply(Op.EQ, length, n), "`range` takes a whole number from 0 to 2^50, not {}", n
    )
    return _size(context, length, span)


def _size(context: Context, size: Node, span: Span) -> Node:
    if size.loops:
        title = "this length would change from turn to turn of a loop"
        raise context.error("H305", title, span, hint=KEEP_ONE_LENGTH)
    return size


def _solve(context: Context, a: Node, b: Node, spans: list[Span]) -> Node:
    if b.rank > 2:
        raise context.error("H301", "`solveLinear` solves for a vector or a matrix", spans[1])
    context.equate(a.shape[0], a.shape[1], "the square matrix of `solveLinear`", spans[0], spans[0])
    context.equate(a.shape[0], b.shape[0], "the rows of `solveLinear`", spans[0], spans[1])
    x = build.apply(Op.SOLVE, build.number(a), build.number(b))

    def has_nan(node: Node) -> Node:
        total = build.einsum([(build.number(node), string.ascii_lowercase[: node.rank])], "")
        return build.apply(Op.NE, build.apply(Op.SUB, total, total), ZERO)

    excused = [build.apply(Op.EQ, x, x), has_nan(a), has_nan(b)]
    holds = reduce(lambda p, q: build.apply(Op.OR, p, q), excused)
    context.check(holds, "the matrix given to `solveLinear` is singular")
    return x
