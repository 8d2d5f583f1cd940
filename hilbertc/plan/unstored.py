"""Writing array operations with indices, so that the tensors between them are never made."""

from functools import reduce

from hilbertc import trampoline
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import free_axes, letter_sizes, widest
from hilbertc.optimise.entries import body_at, can_move
from hilbertc.optimise.rules import with_kind
from hilbertc.plan.volumes import Shape
from hilbertc.trampoline import Steps

OVER_LAST_AXIS = {
    Op.MOST: Reduction.MOST,
    Op.LEAST: Reduction.LEAST,
    Op.ARGMAX: Reduction.ARGMAX,
    Op.COUNT: Reduction.SUM,
}
REDUCTIONS = frozenset({*OVER_LAST_AXIS, Op.EINSUM})
Positions = tuple[Node, ...]


class Unstored:
    """Works out single entries of the tensors that are not stored."""

    def __init__(self) -> None:
        self.tensors: set[Node] = set()
        self.sources: dict[Node, Node] = {}  # for an entry, the tensor that it is from
        self._known: dict[tuple[Node, Positions, int], Node] = {}

    def tensor(self, node: Node, level: int) -> Node:
        """Return such a tensor, or its reader, as nested builds, whose levels start at `level`."""
        order = self._axes_from_outermost(node)
        indices = [build.index(level + at, node.shape[axis]) for at, axis in enumerate(order)]
        positions = tuple(indices[order.index(axis)] for axis in range(node.rank))
        result = trampoline.run(self._computed(node, positions, level + node.rank))
        for index in reversed(indices):
            result = build.tabulated(index, result)
        return build.broadcast(result, node.shape, order)

    def check(self, node: Node, level: int) -> Node:
        """Return a check of such tensors as one that is made for each entry in turn."""
        live, *rest = node.args
        indices = [build.index(level + at, size) for at, size in enumerate(widest(node.args))]
        steps = [self._entry(each, tuple(indices), level + len(indices)) for each in rest]
        effect = build.rebuilt(node, [live, *trampoline.run(trampoline.each(steps))])
        for index in reversed(indices):
            effect = build.every(live, index, [effect])
        return effect

    def _axes_from_outermost(self, node: Node) -> list[int]:
        """Put last the axes of a product that no unstored operand has, to reuse its entries."""
        if node.op != Op.EINSUM:
            return list(range(node.rank))
        inputs, output = node.attr
        own = "".join(x for arg, x in zip(node.args, inputs, strict=True) if arg in self.tensors)
        return sorted(range(node.rank), key=lambda axis: output[axis] not in own)

    def _entry(self, node: Node, at: Positions, level: int) -> Steps[Node]:
        """Return a tensor's entry at the last of some positions. `level` is free for an index."""
        at = at[len(at) - node.rank :]
        if not at:
            return node
        if node not in self.tensors:
            return build.gather(node, TRUE, dict(enumerate(at)))
        if (node, at, level) not in self._known:
            entry = with_kind((yield self._computed(node, at, level)), node)
            self._known[node, at, level] = entry
            self.sources.setdefault(entry, node)
        return self._known[node, at, level]

    def _computed(self, node: Node, at: Positions, level: int) -> Steps[Node]:
        if node.op in ENTRYWISE:
            args = yield trampoline.each([self._entry(arg, at, level) for arg in node.args])
            return apply(node.op, *args)
        entry: Node
        if node.op == Op.BROADCAST:
            entry = yield self._entry(node.args[0], _source_positions(node, at), level)
        elif node.op == Op.EINSUM:
            entry = yield self._sum(node, at, level)
        elif node.op == Op.GATHER:
            entry = yield self._gathered(node, at, level)
        elif node.op == Op.BUILD:
            entry = node
            while at and entry.op == Op.BUILD and can_move(Binder.of(entry)):
                entry, at = body_at(Binder.of(entry), at[0]), at[1:]
            entry = yield self._entry(entry, at, level)
        else:
            (terms,) = node.args
            index = build.index(level, terms.shape[-1])
            term = yield self._entry(terms, (*at, index), level + 1)
            entry = build.reduced(OVER_LAST_AXIS[node.op], index, term)
        return entry

    def _gathered(self, gather: Node, at: Positions, level: int) -> Steps[Node]:
        read = Gather.of(gather)
        leading, rest = at[: read.depth], at[read.depth :]
        given = (read.ok, *read.indices.values())
        ok, *indices = yield trampoline.each([self._entry(x, leading, level) for x in given])
        axes = (*read.indices, *free_axes(read.table, gather.attr))
        return build.gather(read.table, ok, dict(zip(axes, (*indices, *rest), strict=True)))

    def _sum(self, einsum: Node, at: Positions, level: int) -> Steps[Node]:
        inputs, output = einsum.attr
        sizes: dict[str, Node] = letter_sizes(einsum.args, inputs)
        summed = [letter for letter in sizes if letter not in output]
        indices = [build.index(level + n, sizes[letter]) for n, letter in enumerate(summed)]
        position = dict(zip([*output, *summed], [*at, *indices], strict=True))
        factors = []
        for operand, letters in zip(einsum.args, inputs, strict=True):
            own = tuple(position[letter] for letter in letters)
            factors.append((yield self._entry(operand, own, level + len(summed))))
        numbers = [x for x in factors if x.kind is not Kind.MASK] or [ONE]
        product = reduce(lambda a, b: apply(Op.MUL, a, b), numbers)
        total = apply(
            Op.SELECT, build.both(x for x in factors if x.kind is Kind.MASK), product, ZERO
        )
        for index in reversed(indices):
            total = build.reduced(Reduction.SUM, index, total)
        return total


def _source_positions(broadcast: Node, at: Positions) -> Positions:
    """Return where a broadcast's source holds an entry: at 0 along an axis that was broadcast."""
    own: Shape = broadcast.args[0].shape
    return tuple(
        (
            at[place]
            if size is broadcast.shape[place]
            else apply(Op.SELECT, apply(Op.EQ, size, ONE), ZERO, at[place])
        )
        for size, place in zip(own, broadcast.attr, strict=True)
    )
