"""Operators, choices and literals, in terms of the IR's primitives."""

from string import ascii_lowercase
from typing import cast

from hilbertc.check import slips
from hilbertc.check.rank_graph import MOST_AXES
from hilbertc.diagnostics import Span
from hilbertc.expand import products, records
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value, leaves, nesting, shared_dtype
from hilbertc.ir import build
from hilbertc.ir.build import TRUE
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.nesting import leaves_of, nested_like, paths
from hilbertc.syntax import tree

_MIRRORED = {"gt": Op.LT, "ge": Op.LE}


def operate(context: Context, operation: tree.Operation, values: list[Value]) -> Node:
    nodes = [context.node(x, at.span) for x, at in zip(values, operation.operands, strict=True)]
    result = _operated(context, operation, nodes)
    is_binary = result.op in ENTRYWISE and len(result.args) == 2
    if is_binary and result.args[0].rank == result.args[1].rank > 1 and context.is_in_users_code:
        context.table_meetings.setdefault(result, context.place(operation.span))
    if context.is_in_users_code and (found := slips.seeming_update(operation)):
        context.seeming_updates.setdefault(result, (nodes[0], found))
    return result


def _operated(context: Context, operation: tree.Operation, nodes: list[Node]) -> Node:
    op, span = operation.operator, operation.span
    if op in products.OPERATORS:
        return products.product(context, operation, nodes)
    if op in (Op.AND, Op.OR, Op.NOT):
        nodes = [build.mask(node) for node in nodes]
    elif op in _MIRRORED:
        op, nodes = _MIRRORED[op], nodes[::-1]
    elif op == Op.POW and nodes[1].constant == 2:
        op, nodes = Op.MUL, [nodes[0], nodes[0]]
    return context.entrywise(Op(op), nodes, span)


def matrix_product(context: Context, operation: tree.Operation, values: list[Value]) -> Node:
    """Return `a @ b`, which sums over a's last axis and b's first."""
    spans = [each.span for each in operation.operands]
    a, b = (context.node(*each) for each in zip(values, spans, strict=True))
    for side, span in ((a, spans[0]), (b, spans[1])):
        if not side.rank:
            title, hint = "`@` needs a vector or a matrix, not a number", "to scale, write `a · b`"
            raise context.error("H301", title, span, hint=hint)
    if b.rank > 2:
        title = f"the right side of `@` is a vector or a matrix, but this has {b.rank} axes"
        hint = "say which axes are meant, as in `[a @ m for m in b]`, or with an `einsum`"
        raise context.error("H301", title, spans[1], hint=hint)
    context.equate(a.shape[-1], b.shape[0], "the axes that `@` sums over", *spans)
    left, right = ascii_lowercase[: a.rank], ascii_lowercase[a.rank - 1 :][: b.rank]
    return products.contraction(context, operation, [(a, left), (b, right)], left[:-1] + right[1:])


def choose(context: Context, condition: Node, a: Value, b: Value, span: Span) -> Value:
    """Return `a` where the condition holds, and `b` elsewhere."""
    fitting = records.fitted(context, a, b, ("the first branch", "the other branch"), span)
    if fitting is None:
        raise context.error("H304", f"one branch is {nesting(a)} and another {nesting(b)}", span)
    chosen = []
    for path, x, y in zip(leaves_of(str, paths(a, "")), leaves(a), leaves(fitting), strict=True):
        with context.in_field(path):
            chosen.append(_chosen(context, condition, x, y, span))
    return cast(Value, nested_like(a, iter(chosen)))


def _chosen(context: Context, condition: Node, a: Value, b: Value, span: Span) -> Value:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        node = context.entrywise(Op.SELECT, [condition, a.node, b.node], span)
        return Tensor(node, shared_dtype(a, b))
    if nesting(a) != nesting(b):
        raise context.error("H304", f"one branch is {nesting(a)} and another {nesting(b)}", span)
    if a != b and condition.op != Op.CONST:
        hint = "choose between their results instead, as in `x ↦ if c then f(x) else g(x)`"
        raise context.error("H306", "a function cannot be chosen at run time", span, hint=hint)
    return a if condition is TRUE else b


def literal(context: Context, listing: tree.Literal, values: list[Value]) -> Node:
    spans = [item.span for item in listing.items]
    items = [build.number(context.node(x, span)) for x, span in zip(values, spans, strict=True)]
    if items and items[0].rank >= MOST_AXES and context.repetitions:
        title = "this literal would gain an axis in each iteration"
        hint = "a loop cannot append; record a value in each iteration with `scan`"
        raise context.error("H305", title, listing.span, hint=hint)
    for value, item, span in zip(values, items, spans, strict=True):
        context.ranked(value, items[0].rank, "like the first, this item", span)
        for a, b in zip(items[0].shape, item.shape, strict=True):
            context.equate(a, b, "the items of a literal", spans[0], span)
    stacked = build.apply(Op.STACK, build.const(len(items)), *items)
    return context.not_too_wide(stacked, listing.span)
