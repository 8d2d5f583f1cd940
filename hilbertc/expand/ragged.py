"""Removing the slices whose length changes, such as the `x[:t]` in `sum(x[:t] · y[:t])`.

No tensor of the IR may have such a *ragged* axis. But the expander makes them freely, so that a
slice can be named, passed and combined like any tensor. This pass then rewrites whatever consumes
one to ask for its entries one at a time, which gives `sum(x[k] · y[k] for k < t)`. Each operation
has a rule for its entry at k, and the rules end at the slice's own vector of positions.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce

from hilbertc.diagnostics import error
from hilbertc.expand.context import SliceLength, is_ragged
from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder, body_at, level_above
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import free_axes, widest

_OVER_LAST_AXIS = {Op.MOST: Reduction.MOST, Op.LEAST: Reduction.LEAST, Op.ARGMAX: Reduction.ARGMAX}
_HINT = (
    "such a slice can be used in arithmetic, indexed and reduced, as in `sum(x[:t] · y[:t])`;\n"
    "one that is kept needs a fixed length, as `x[t : t + 3]` has"
)


class _StoredError(Exception):
    """A tensor with this ragged length would have to be stored."""

    def __init__(self, length: Node) -> None:
        self.length = length


def without_ragged_axes(
    roots: Sequence[Node], slices: Mapping[Node, SliceLength]
) -> dict[Node, Node]:
    """Map each node to one with no ragged axis. `slices` has each length that may be ragged.

    A length that only the arguments decide is removed too if it can be, since a batch would
    otherwise have to run one instance at a time.
    """
    if not slices:
        return {}
    with suppress(_StoredError):
        return _Remover(slices, slices.keys()).removed(roots)
    try:
        return _Remover(slices, ()).removed(roots)
    except _StoredError as stored:
        place = _cut_to(slices, stored.length)[-1].place
        title = "this slice would have to be stored, but its length depends on a loop or an index"
        raise error("H305", title, *place.labels(), hint=_HINT) from None


def _cut_to(slices: Mapping[Node, SliceLength], length: Node) -> list[SliceLength]:
    """Return the slices that may have a length. A loop that is given a count renames its own."""
    if length in slices:
        return [slices[length]]
    return [each for own, each in slices.items() if own.loops] or [*slices.values()]


@dataclass
class _Remover:
    slices: Mapping[Node, SliceLength]
    others: Collection[Node]  # lengths that count as ragged too
    _lengths: dict[Node, Node] = field(default_factory=dict)  # as rebuilt, with what each was
    _entries: dict[tuple[Node, int, Node], Node] = field(default_factory=dict)

    def removed(self, roots: Sequence[Node]) -> dict[Node, Node]:
        def change(node: Node, args: list[Node]) -> Node:
            new = self._consumed(build.rebuilt(node, args))
            if node in self.slices and (is_ragged(node) or node in self.others):
                self._lengths[new] = node
            return new

        changed = walk.transformed(roots, change)
        for node in walk.ordered(changed[each] for each in roots):
            if (axis := self._ragged_axis(node.shape)) is not None:
                raise self._stored(node.shape[axis])
        return changed

    def _stored(self, length: Node) -> _StoredError:
        return _StoredError(self._original(length))

    def _original(self, length: Node) -> Node:
        return self._lengths.get(length, length)

    def _ragged_axis(self, shape: Sequence[Node]) -> int | None:
        found = (at for at, size in enumerate(shape) if size in self._lengths or is_ragged(size))
        return next(found, None)

    def _consumed(self, node: Node) -> Node:
        """Rewrite a node that has no ragged axis, if an operand has one."""
        if node.op in (Op.BUILD, Op.REDUCE):
            for size in node.args[1].shape:
                if node.args[0].attr in size.indices:
                    raise self._stored(size)
        ragged = [each for each in node.args if self._ragged_axis(each.shape) is not None]
        if not ragged or self._ragged_axis(node.shape) is not None:
            return node
        if node.op in _OVER_LAST_AXIS:
            k = _index(ragged[0].shape[-1], node)
            return build.reduced(_OVER_LAST_AXIS[node.op], k, self._entry(ragged[0], node.rank, k))
        if node.op == Op.EINSUM:
            return self._summed(node)
        if node.op == Op.GATHER:
            return self._read(node)
        if node.op == Op.SCATTER:
            return self._written(Scatter.of(node))
        if node.op == Op.CHECK:
            return self._checked(node)
        if node.op == Op.BROADCAST:
            return self._filled(node)
        return node

    def _summed(self, node: Node) -> Node:
        inputs, output = node.attr
        for operand, letters in zip(node.args, inputs, strict=True):
            axis = self._ragged_axis(operand.shape)
            if axis is not None and letters[axis] not in output:
                k = _index(operand.shape[axis], node)
                return build.reduced(Reduction.SUM, k, self._term(node, letters[axis], k))
        return node

    def _term(self, node: Node, letter: str, k: Node) -> Node:
        """Return an einsum with one of its letters held at k."""
        operands = []
        for operand, letters in zip(node.args, node.attr[0], strict=True):
            while letter in letters:
                operand = self._entry(operand, letters.index(letter), k)
                letters = letters.replace(letter, "", 1)
            operands.append((operand, letters))
        output = node.attr[1].replace(letter, "")
        if not all(letters in ("", output) for _, letters in operands):
            return self._consumed(build.einsum(operands, output))
        masks = [x for x, _ in operands if x.kind is Kind.MASK]
        if not (numbers := [x for x, _ in operands if x.kind is not Kind.MASK]):
            return build.both(masks)
        return apply(Op.SELECT, build.both(masks), reduce(partial(apply, Op.MUL), numbers), ZERO)

    def _read(self, node: Node) -> Node:
        read = Gather.of(node)
        axis = self._ragged_axis(read.table.shape)
        if axis is None or read.depth:
            return node
        row = self._entry(read.table, axis, read.indices[axis])
        if rest := _without(read.indices, axis):
            return self._consumed(build.gather(row, read.ok, rest))
        return apply(Op.SELECT, read.ok, row, build.zero_of(row))

    def _written(self, update: Scatter) -> Node:
        """An update runs as far as its slice could, and skips what lies past the slice's end."""
        places = update.written[: update.depth]
        axis = self._ragged_axis(places)
        if axis is None:
            return build.scatter(*update[:3], update.indices, update.adds)
        lengths = [
            x for each in _cut_to(self.slices, self._original(places[axis])) for x in each.limits
        ]
        operands = (update.ok, update.value, *update.indices.values())
        k = _index(reduce(partial(apply, Op.MAX), lengths), *operands)

        def padded(x: Node, shape: Sequence[Node], guard: Node = TRUE) -> Node:
            entry = self._entry(build.broadcast(x, shape), axis, k)
            rows = build.tabulated(k, entry if guard is TRUE else apply(Op.AND, guard, entry))
            return _moved(rows, axis)

        ok = padded(update.ok, places, apply(Op.LT, k, places[axis]))
        indices = {at: padded(each, places) for at, each in update.indices.items()}
        value = padded(update.value, update.written) if update.value.rank else update.value
        return self._written(Scatter(update.table, ok, value, indices, update.adds))

    def _checked(self, check: Node) -> Node:
        shape = widest(check.args)
        axis = self._ragged_axis(shape)
        assert axis is not None
        k = _index(shape[axis], check)
        inner = build.rebuilt(check, [self._along(x, len(shape) - axis, k) for x in check.args])
        return build.every(check.args[0], k, [self._consumed(inner)])

    def _filled(self, node: Node) -> Node:
        """Store a ragged tensor that has been checked to have a fixed length, or length 1."""
        source = node.args[0]
        while (axis := self._ragged_axis(source.shape)) is not None:
            k = _index(node.shape[node.attr[axis]], node)
            source = _moved(build.tabulated(k, self._broadcast_entry(source, axis, k)), axis)
        return build.broadcast(source, node.shape, node.attr)

    def _along(self, x: Node, back: int, k: Node) -> Node:
        """Hold an operand's axis at k, if it has that axis. It is counted from the last."""
        return self._entry(x, x.rank - back, k) if x.rank >= back else x

    def _broadcast_entry(self, x: Node, axis: int, k: Node) -> Node:
        return self._entry(x, axis, apply(Op.SELECT, apply(Op.EQ, x.shape[axis], ONE), ZERO, k))

    def _entry(self, x: Node, axis: int, k: Node) -> Node:
        """Return x with one axis held at k. Where k is no position, this is just some value."""
        if (x, axis, k) not in self._entries:
            self._entries[x, axis, k] = self._consumed(self._new_entry(x, axis, k))
        return self._entries[x, axis, k]

    def _new_entry(self, x: Node, axis: int, k: Node) -> Node:
        if x.op == Op.IOTA:
            return k
        if x.op == Op.BROADCAST:
            source, places = x.args[0], [at - (at > axis) for at in x.attr if at != axis]
            if axis in x.attr:
                own = x.attr.index(axis)
                is_same = source.shape[own] is x.shape[axis]
                source = (self._entry if is_same else self._broadcast_entry)(source, own, k)
            return build.broadcast(source, x.shape[:axis] + x.shape[axis + 1 :], places)
        if (ragged := self._ragged_axis(x.shape)) is None:
            return build.gather(x, build.position(k, x.shape[axis])[1], {axis: k})
        if x.op in ENTRYWISE or x.op == Op.FROZEN:
            return build.rebuilt(x, [self._along(each, x.rank - axis, k) for each in x.args])
        if x.op in _OVER_LAST_AXIS:
            return build.rebuilt(x, [self._entry(x.args[0], axis, k)])
        if x.op == Op.EINSUM:
            return self._term(x, x.attr[1][axis], k)
        if x.op == Op.GATHER:
            return self._entry_of_read(Gather.of(x), axis, k)
        if x.op in (Op.BUILD, Op.REDUCE):
            return self._entry_of_binder(x, axis, k)
        raise self._stored(x.shape[ragged])

    def _entry_of_read(self, read: Gather, axis: int, k: Node) -> Node:
        if axis < read.depth:
            at_k = partial(self._along, back=read.depth - axis, k=k)
            return build.gather(
                read.table, at_k(read.ok), {at: at_k(x) for at, x in read.indices.items()}
            )
        own = free_axes(read.table, tuple(read.indices))[axis - read.depth]
        if self._ragged_axis(read.table.shape) is None:
            ok = apply(Op.AND, read.ok, build.position(k, read.table.shape[own])[1])
            return build.gather(read.table, ok, read.indices | {own: k})
        return build.gather(self._entry(read.table, own, k), read.ok, _without(read.indices, own))

    def _entry_of_binder(self, x: Node, axis: int, k: Node) -> Node:
        binder = Binder.of(x)
        if x.op == Op.BUILD and axis == 0:
            return body_at(binder, k)[0]
        index = _index(binder.count, x, k)
        entry = self._entry(body_at(binder, index)[0], axis - (x.op == Op.BUILD), k)
        return build.rebuilt(x, [index, entry])


def _index(count: Node, *read: Node) -> Node:
    """Return a new index for a body that is made of some nodes."""
    return build.index(level_above([count, *read]), count)


def _without(indices: dict[int, Node], axis: int) -> dict[int, Node]:
    """Return indices by axis, for a table that has lost one."""
    return {at - (at > axis): x for at, x in indices.items() if at != axis}


def _moved(rows: Node, axis: int) -> Node:
    """Move a tensor's first axis to another place."""
    shape = (*rows.shape[1 : axis + 1], rows.shape[0], *rows.shape[axis + 1 :])
    return build.broadcast(rows, shape, [axis, *(at for at in range(rows.rank) if at != axis)])
