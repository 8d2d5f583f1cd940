"""Reading a tensor at indices, and updating it there."""

from itertools import takewhile

from hilbertc.diagnostics import Label, Span, counted
from hilbertc.expand.context import Context
from hilbertc.expand.review import note_index
from hilbertc.expand.values import Value
from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.primitives import picked_shape
from hilbertc.syntax import tree


def read(context: Context, indexing: tree.Index, values: list[Value]) -> Node:
    table, ok, indices = _cells(context, indexing, values, indexing.span)
    cells = context.not_too_wide(build.gather(table, ok, indices), indexing.span)
    return _noted(context, indexing, table, indices, cells)


def update(context: Context, update: tree.Update, values: list[Value]) -> Node:
    place = update.table.span.through(update.indices[-1].span)
    table, ok, indices = _cells(context, update, values[:-1], place)
    shape = picked_shape(table, tuple(indices), tuple(indices.values()))
    value = build.number(context.node(values[-1], update.value.span))
    if value.rank > len(shape):
        title = f"this value has {counted(value.rank, 'axis', 'axes')}"
        title += f", but what it updates in `{update.table.name}` has {len(shape)}"
        hint = "give fewer indices to update whole rows, or a vector of them for several entries"
        raise context.error("H301", title, update.value.span, Label(place), hint=hint)
    about = f"the update of `{update.table.name}`"
    value = context.broadcast(value, shape, about, update.value.span, place)
    updated = build.scatter(table, ok, value, indices, update.adds)
    return _noted(context, update, table, indices, updated)


def _noted(
    context: Context,
    place: tree.Index | tree.Update,
    table: Node,
    indices: dict[int, Node],
    result: Node,
) -> Node:
    for axis, index in indices.items():
        note_index(context, result, index, table.shape[axis], place.indices[axis].span)
    return result


def _cells(
    context: Context, indexing: tree.Index | tree.Update, values: list[Value], span: Span
) -> tuple[Node, Node, dict[int, Node]]:
    """Return the table, where the indices name a position of it, and those positions by axis."""
    places = [each.span for each in indexing.indices]
    table = context.ranked(values[0], len(places), "what is indexed", indexing.table.span, True)
    given = [context.node(value, at) for value, at in zip(values[1:], places, strict=True)]
    given, indices, guards = context.aligned(given, span), {}, {}
    for axis, node in enumerate(given):
        indices[axis], guards[axis] = build.position(node, table.shape[axis])
    ok = build.both(guards.values())
    if context.checked or not _is_trusted(context):
        cells = build.gather(table, ok, indices) if isinstance(indexing, tree.Index) else None
        parts = ("index ", " is not a position of an axis of size ", "")
        for axis, node in enumerate(given):
            context.expect(guards[axis], parts, [node, table.shape[axis]], span, cells)
    return table, ok, indices


def _is_trusted(context: Context) -> bool:
    """Return whether the code in hand is the prelude's, at work for one of its private helpers.

    Those are given only what has been validated, and a solver has hundreds of reads, so checking
    them would slow every build and find nothing. A user's function is checked wherever it runs.
    """
    own = takewhile(lambda frame: frame.definition.module.is_prelude, reversed(context.stack))
    return any(frame.definition.name.startswith("_") for frame in own)
