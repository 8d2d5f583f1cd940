"""Following which axis of which table each axis of a value comes from.

`sum(p)` runs along p's axis 0, and so do `[most(row) for row in p]`, `p[:, 0]` and all that is made
of them. Lengths cannot show this if p is square.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes


class Origin(NamedTuple):
    tensor: Node
    axis: int


Origins = frozenset[Origin]
# What a value varies along: one of its axes, or the index or the counter of a `for` around it.
Direction = int | Node
NONE: Origins = frozenset()


@dataclass(frozen=True)
class Axes:
    """Where the axes of a value come from.

    `spread` holds the origins of the operands that were broadcast in making it. Those of them that
    were then reduced away are its `weights`, as v is in `sum(p · v)`.
    """

    along: Mapping[Direction, Origins] = field(default_factory=dict)
    spread: Origins = NONE
    weights: Origins = NONE

    def of(self, *directions: Direction) -> Origins:
        return NONE.union(*(self.along.get(each, NONE) for each in directions))

    @property
    def origins(self) -> Origins:
        return NONE.union(*self.along.values())

    def moved(self, places: Mapping[Direction, Direction | None]) -> "Axes":
        """Return the same with some directions renamed. One that goes to None is reduced away."""
        along: dict[Direction, Origins] = {}
        weights = self.weights
        for old, origins in self.along.items():
            if (new := places.get(old, old)) is None:
                weights |= origins & self.spread
            else:
                along[new] = along.get(new, NONE) | origins
        return Axes(along, self.spread, weights) if along else _CONSTANT

    def shifted(self, rank: int, by: int) -> "Axes":
        """Return the same for a value of some rank that has more axes put in front."""
        return self.moved({axis: axis + by for axis in range(rank)}) if rank and by else self


_CONSTANT = Axes()


def axes_of(nodes: Iterable[Node]) -> dict[Node, Axes]:
    """Return the axes of some nodes, and of all that they are made from."""
    found: dict[Node, Axes] = {}
    for node in walk.ordered(nodes, _operands):
        axes = _derived(node, [found[each] for each in _operands(node)])
        found[node] = axes if node.rank < 2 else _told_apart(node, axes)
    return found


def at_first(axes: Axes, firsts: Mapping[Node, Axes]) -> Axes:
    """Add the origins that a value has in the first iteration, given those of what is carried."""

    def earlier(origins: Origins) -> Origins:
        return origins.union(*(firsts[x.tensor].of(x.axis) for x in origins if x.tensor in firsts))

    return replace(axes, along={at: earlier(origins) for at, origins in axes.along.items()})


def _operands(node: Node) -> Sequence[Node]:
    """Return what a node takes its axes from. One that takes them from nothing is an origin."""
    if not (node.rank or node.indices or node.loops):
        return ()
    match node.op:
        case Op.GATHER:
            return node.args[:1] + node.args[2:]
        case Op.SCATTER:
            return node.args[0], node.args[2]
        case Op.MARK | Op.BUILD | Op.REDUCE:
            return node.args[1:]
        case Op.BROADCAST | Op.FROZEN:
            return node.args[:1]
        case Op.RESULT:
            loop = Loop.of(node.args[0])
            return [each[loop.position(node.attr)] for each in (loop.firsts, loop.nexts)]
        case Op.EINSUM | Op.CUMULATE | Op.ARGSORT | Op.MOST | Op.LEAST | Op.ARGMAX:
            return node.args
    return node.args if node.op in ENTRYWISE else ()


def _derived(node: Node, given: list[Axes]) -> Axes:
    if not given:
        return Axes({axis: frozenset([Origin(node, axis)]) for axis in range(node.rank)})
    match node.op:
        case Op.BROADCAST:
            return given[0].moved(dict(enumerate(node.attr)))
        case Op.MOST | Op.LEAST | Op.ARGMAX:
            return given[0].moved({node.rank: None})
        case Op.REDUCE:
            return given[0].moved({node.args[0]: None})
        case Op.BUILD:
            return given[0].shifted(node.rank - 1, 1).moved({node.args[0]: 0})
        case Op.EINSUM:
            return _contracted(node, given)
        case Op.GATHER:
            return _read(Gather.of(node), given[0], given[1:])
        case Op.SCATTER:
            return _updated(Scatter.of(node), *given)
        case Op.RESULT:
            return _ended(Loop.of(node.args[0]), _joined(given))
    ranks = (each.rank for each in _operands(node))
    return _joined([x.shifted(n, node.rank - n) for x, n in zip(given, ranks, strict=True)])


def _joined(operands: Sequence[Axes]) -> Axes:
    """Return the axes of what is made entry by entry, from operands that are lined up."""
    operands = [each for each in operands if each.along]
    if len(operands) < 2:
        return operands[0] if operands else _CONSTANT
    along: dict[Direction, Origins] = {}
    for each in operands:
        for direction, origins in each.along.items():
            along[direction] = along.get(direction, NONE) | origins
    broadcast = (each.origins for each in operands if len(each.along) < len(along))
    spread = NONE.union(*broadcast, *(each.spread for each in operands))
    return Axes(along, spread, NONE.union(*(each.weights for each in operands)))


def _contracted(node: Node, given: list[Axes]) -> Axes:
    inputs, output = node.attr
    letters = [*dict.fromkeys(output + "".join(inputs))]
    pairs = zip(given, inputs, strict=True)
    terms = _joined([x.moved(dict(enumerate(map(letters.index, own)))) for x, own in pairs])
    total = terms.moved(dict.fromkeys(range(len(output), len(letters))))
    is_new_table = not any(set(output) <= set(own) for own in inputs)  # as `a @ b` is
    return Axes(total.along) if is_new_table else total


def _read(read: Gather, table: Axes, indices: list[Axes]) -> Axes:
    """An axis that is read in order keeps its origins. Any other takes those of its index."""
    depth, places = read.depth, _places(read.table, read.indices, read.depth)
    in_order = {each for each in places.values() if each is not None}
    picked = [
        axes.shifted(index.rank, depth - index.rank).moved(dict.fromkeys(in_order))
        for index, axes in zip(read.indices.values(), indices, strict=True)
    ]
    moved = table.moved(places)
    along = _joined([moved, *picked]).along
    return Axes(along, moved.spread, moved.weights)


def _updated(update: Scatter, table: Axes, value: Axes) -> Axes:
    places = _places(update.table, update.indices, update.depth)
    rank, written = update.value.rank, len(update.written)
    back: dict[Direction, Direction | None] = dict.fromkeys(range(written))
    back |= {place: axis for axis, place in places.items() if place is not None}
    value = value.shifted(rank, written - rank).moved(back)
    along = _joined([table, value]).along
    return Axes(along, table.spread | value.spread, table.weights | value.weights)


def _places(table: Node, indices: dict[int, Node], depth: int) -> dict[Direction, Direction | None]:
    """Return where each axis of a table goes in what is read from it, if it is read in order."""
    places: dict[Direction, Direction | None] = {}
    places.update((axis, _counts_along(x, depth)) for axis, x in indices.items())
    places.update((axis, at) for at, axis in enumerate(free_axes(table, tuple(indices)), depth))
    return places


def _counts_along(index: Node, depth: int) -> Direction | None:
    """Return the direction along which an index counts by ones, as `i`, `i + 1` and a slice do."""
    places: Sequence[int] = range(depth - index.rank, depth)
    while index.op not in (Op.INDEX, Op.COUNTER, Op.IOTA):
        moving = [x for x in index.args if x.rank or (not index.rank and (x.indices or x.loops))]
        if len(moving) != 1 or index.op not in (Op.TRUNC, Op.ADD, Op.SUB, Op.BROADCAST):
            return None
        places = [places[axis] for axis in index.attr] if index.op == Op.BROADCAST else places
        index = moving[0]
    return places[0] if index.rank else index


def _ended(loop: Loop, last: Axes) -> Axes:
    """Return a loop's result, in which the loop's own variables are no longer origins.

    One that has moved to another axis counts as a weight, as in repeated backups.
    """
    last = last.moved({x: None for x in last.along if isinstance(x, Node) and loop.id in x.loops})
    along, weights = {}, last.weights
    for direction, origins in last.along.items():
        carried = {each for each in origins if each.tensor in loop.variables}
        along[direction] = origins - carried
        weights |= {each for each in carried if each.axis != direction}
    return Axes(along, last.spread, weights)


def _told_apart(table: Node, axes: Axes) -> Axes:
    """Make a table an origin too, unless one that it comes from tells all its axes apart.

    None does in `p + transpose(p)`, in `a @ b`, or in a table that is made from vectors.
    """
    every = range(table.rank)
    own = (axes.of(axis) - axes.of(*(x for x in every if x != axis)) for axis in every)
    if set.intersection(*({x.tensor for x in origins} for origins in own)):
        return axes
    along = dict(axes.along)
    along.update((axis, axes.of(axis) | {Origin(table, axis)}) for axis in every)
    return Axes(along, axes.spread, axes.weights)
