"""Reading a tensor at indices and slices, and updating it there."""

from dataclasses import dataclass

from hilbertc.diagnostics import Label, Span, counted
from hilbertc.expand import slices
from hilbertc.expand.checked_reads import REPEATED
from hilbertc.expand.context import Context
from hilbertc.expand.mask_indices import refuse_selecting
from hilbertc.expand.review import note_index
from hilbertc.expand.values import Value
from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes, picked_shape, widest
from hilbertc.syntax import tree


@dataclass(frozen=True)
class _Cells:
    """A table, where some indices name a position of it, and those positions by axis.

    A gather puts the indices' axes first, but a `:` stays where it is written. So `order` lists the
    axes of the gather as the program sees them.
    """

    table: Node
    ok: Node
    indices: dict[int, Node]
    order: list[int]

    @property
    def shape(self) -> tuple[Node, ...]:
        """The shape of the gather."""
        return picked_shape(self.table, tuple(self.indices), tuple(self.indices.values()))

    @property
    def seen_shape(self) -> list[Node]:
        return [self.shape[axis] for axis in self.order]


def read(context: Context, indexing: tree.Index, values: list[Value]) -> Node:
    cells = _cells(context, indexing, values, indexing.span)
    if not cells.indices:
        return cells.table
    picked = context.not_too_wide(build.gather(cells.table, cells.ok, cells.indices), indexing.span)
    _note(context, indexing, cells, picked)
    return build.broadcast(picked, cells.seen_shape, [*map(cells.order.index, range(picked.rank))])


def update(context: Context, update: tree.Update, values: list[Value]) -> Node:
    place = update.table.span.through(update.indices[-1].span)
    cells = _cells(context, update, values[:-1], place)
    shape, value = cells.seen_shape, build.number(context.node(values[-1], update.value.span))
    if value.rank > len(shape):
        title = f"this value has {counted(value.rank, 'axis', 'axes')}"
        title += f", but what it updates in `{update.table.name}` has {len(shape)}"
        hint = "give fewer indices to update whole rows, or a vector of them for several entries"
        raise context.error("H301", title, update.value.span, Label(place), hint=hint)
    about = f"the update of `{update.table.name}`"
    value = context.broadcast(value, shape, about, update.value.span, place)
    if not cells.indices:
        value = build.broadcast(value, shape)
        return build.apply(Op.ADD, cells.table, value) if update.adds else value
    if value.rank and cells.order != sorted(cells.order):
        value = build.broadcast(value, cells.shape, cells.order[len(shape) - value.rank :])
    updated = build.scatter(cells.table, cells.ok, value, cells.indices, update.adds)
    _note(context, update, cells, updated)
    return updated


def _note(context: Context, place: tree.Index | tree.Update, cells: _Cells, result: Node) -> None:
    for axis, index in cells.indices.items():
        note_index(context, result, index, cells.table.shape[axis], place.indices[axis].span)


def _cells(
    context: Context, indexing: tree.Index | tree.Update, values: list[Value], span: Span
) -> _Cells:
    written = indexing.indices
    table = context.ranked(values[0], len(written), "what is indexed", indexing.table.span, True)
    plain, cut = {}, {}
    for axis, (each, value) in enumerate(zip(written, values[1:], strict=True)):
        if not isinstance(each, tree.Slice):
            plain[axis] = context.node(value, each.span)
        elif each.start or each.stop:
            cut[axis] = slices.positions(context, each, value, table.shape[axis])
    refuse_selecting(context, table, plain, span)
    if plain:
        plain = dict(zip(plain, context.aligned([*plain.values()], span), strict=True))
    given, order = _crossed(table, plain, cut)
    indices, guards = {}, {}
    for axis, node in sorted(given.items()):
        indices[axis], guards[axis] = build.position(node, table.shape[axis])
    ok = build.both(guards.values())
    if context.is_repeating_reads:
        context.live_reads += 1  # so that a call elsewhere is expanded again, with its checks
        ok = build.both([ok, REPEATED]) if plain and ok is not build.TRUE else ok
    elif context.checked or not _is_trusted(context):
        is_read = isinstance(indexing, tree.Index) and plain
        picked = build.gather(table, ok, indices) if is_read else None
        parts = ("index ", " is not a position of an axis of size ", "")
        for axis in plain:
            context.expect(guards[axis], parts, [given[axis], table.shape[axis]], span, picked)
    return _Cells(table, ok, indices, order)


def _crossed(
    table: Node, plain: dict[int, Node], cut: dict[int, Node]
) -> tuple[dict[int, Node], list[int]]:
    """Give each slice an axis of its own, before those that the plain indices share.

    Also return the `order` of `_Cells`. As in NumPy, the shared axes stand where their indices do,
    or first if a slice comes between those.
    """
    shared = widest(tuple(plain.values()))
    shape = (*(each.shape[0] for each in cut.values()), *shared)
    given = plain | {axis: build.broadcast(cut[axis], shape, [at]) for at, axis in enumerate(cut)}
    axes = list(plain)
    home = axes[0] if axes and axes[-1] - axes[0] < len(axes) else -1
    homes = [*cut, *[home] * len(shared), *free_axes(table, tuple(given))]
    return given, sorted(range(len(homes)), key=homes.__getitem__)


def _is_trusted(context: Context) -> bool:
    """Return whether the code in hand is the prelude's, at work for one of its private helpers.

    Those are given only what has been validated, and a solver has hundreds of reads, so checking
    them would slow every build and find nothing. A user's function is checked wherever it runs.
    """
    return any(frame.definition.name.startswith("_") for frame in context.prelude_frames)
