"""A model's members, as doorways whose leading parameters are the model's fields."""

from functools import partial
from itertools import count
from typing import Any

from hilbertc import nesting
from hilbertc.check.program import Field, Role
from hilbertc.check.rank_graph import Reading
from hilbertc.diagnostics import Label, Span, counted, error
from hilbertc.expand import records
from hilbertc.expand.annotations import annotated, named_axes
from hilbertc.expand.binding import marked
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value, mapped
from hilbertc.expand.values import nesting as nested
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import EXACT, Batching, Kind, Node, Parameter
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


def field_parameters(context: Context) -> list[Node]:
    """Give each field of the model in hand its value, and return the parameters that hold them.

    A size is the length of an axis, so that `range(states)` fits a weight with no check. One that
    no other field has among its axes arrives as a vector of that length.
    """
    if not (model := context.doorway.model):
        return []
    nodes, sizes = [], context.model_sizes

    def tensor(field: Field, path: str, reading: Reading) -> Tensor:
        name, rank = model.qualified(path), reading.rank
        shape = [build.apply(Op.SIZE, attr=f"{name}.{axis}") for axis in range(rank)]
        nodes.append(build.apply(Op.PARAM, *shape, attr=(name, Kind.REAL)))
        context.name(Tensor(nodes[-1]), path, 5)
        context.ranked_at[nodes[-1]] = Label(field.span, f"it has {counted(rank, 'axis', 'axes')}")
        return Tensor(nodes[-1])

    def add(field: Field, readings: Any, type_: tree.Type | None) -> Value:
        made = (tensor(field, *each) for each in _by_path(field.name, readings).items())
        given = nesting.nested_like(readings, made)
        value = annotated(context, given, type_, sizes, f"`{field.name}`", field.span)
        for length, size in named_axes(value, type_):
            context.model_axes.add(length, size)
        return value

    for field in sorted(model.fields.values(), key=lambda each: each.role is Role.SIZE):
        if field.role is not Role.SIZE:
            context.fields[field.name] = add(field, context.program.reading(field), field.type)
            continue
        if field.name not in sizes:
            size = tree.Size(field.span, field.name, 0)
            add(field, Reading(1), tree.TensorType(field.span, "Tensor", (size,)))
        context.fields[field.name] = Tensor(sizes[field.name][0])
    for field in model.fields.values():
        context.fields[field.name] = marked(context, field, context.fields[field.name])
    return nodes


def _by_path(name: str, readings: Any) -> dict[str, Reading]:
    paths = nesting.leaves(nesting.paths(readings, name))
    return dict(zip(paths, nesting.leaves(readings), strict=True))


def read(context: Context, field: Field, arguments: list[Value]) -> Value:
    if field.role is Role.NOISE:
        return gaussian(context, field, arguments)
    return context.fields[field.name]


def gaussian(context: Context, field: Field, arguments: list[Value]) -> Value:
    assert context.doorway.model
    seed = build.number(context.ranked(arguments[0], 0, "the seed of `gaussian`", field.span))
    tests = [(Op.EQ, build.apply(Op.FLOOR, seed), seed), (Op.LE, build.ZERO, seed)]
    tests += [(Op.LT, seed, build.const(EXACT))]
    holds = build.both(build.apply(*test) for test in tests)
    context.check(holds, "`gaussian` takes a whole number from 0 to 2^53 − 1, not {}", seed)
    starts = context.doorway.model.starts
    numbers = count(sum(len(x.assigned_paths) for x in starts[: starts.index(context.doorway)]))
    safe = build.apply(Op.SELECT, holds, seed, build.ZERO)
    return mapped(
        context.fields[field.name],
        lambda like: Tensor(build.apply(Op.GAUSSIAN, safe, *like.node.shape, attr=next(numbers))),
    )


def assigned(context: Context, value: Value) -> Value:
    """Return a block's values, each broadcast to its weight's shape, and any other as it is."""
    block = context.doorway
    if not block.assigns or not isinstance(value, tuple):
        return value
    results = []
    expressions = tree.children(block.clauses[0].body)
    for field, item, expression in zip(block.assigns, value, expressions, strict=True):
        weight, span = context.fields[field.name], expression.span
        fit, sides = partial(_broadcast, context, field, span), (f"`{field.name}`", "its value")
        made = records.fieldwise(context, [weight, item], span, fit, sides)
        if records.fitted(context, weight, made, sides, span) is None:
            title = f"the weight `{field.name}` is {nested(weight)}, but this is {nested(item)}"
            raise context.error("H304", title, span)
        results.append(made)
    return tuple(nesting.leaves(tuple(results)))


def _broadcast(context: Context, field: Field, span: Span, pair: list[Value]) -> Tensor:
    """Return the second of two tensors in the shape of the first, which is part of a weight."""
    weight, node = context.node(pair[0], field.span), build.number(context.node(pair[1], span))
    if node.rank > weight.rank:
        context.ranked(pair[1], weight.rank, f"the weight `{field.name}`", span)
    about = f"the value for the weight `{field.name}`"
    node = context.broadcast(node, weight.shape, about, span, field.span)
    return Tensor(build.broadcast(node, weight.shape))


def parameters(context: Context, nodes: list[Node], roots: list[Node]) -> tuple[Parameter, ...]:
    """Return the parameters for the fields that are read, or that may give a size."""
    member = context.doorway
    if not (model := member.model):
        return ()
    used = {node.attr[0] for node in walk.ordered(roots) if node.op == Op.PARAM}
    for later in model.starts[model.starts.index(member) :] if member.is_start else ():
        if not used.isdisjoint(map(model.qualified, later.assigned_paths)):
            title = f"the first value of `{member.name}` reads `{later.name}`, which has none yet"
            hint = "a weight can start from those that are declared above it"
            raise error("H212", title, member.clauses[0].body.span, hint=hint)
    readings: dict[str, Reading] = {}
    for each in model.fields.values():
        readings |= _by_path(model.qualified(each.name), context.program.reading(each))
    return tuple(
        Parameter(node.attr[0], node, readings[node.attr[0]].broadcasts, Batching.NONE)
        for node in nodes
        if node.rank or node.attr[0] in used
    )
