"""Finding the costs that grow with a table where the source touches a few of its entries.

There are three kinds: a table is copied so that a few entries can change, a one-hot is compared
with every position, or a table is made whole so that a few entries can be read. None is worth a
note where the same step goes through that many entries anyway, as `most(q[s])` does for a row.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nests import Nest, changes_with
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.ir.primitives import PRIMITIVES
from hilbertc.plan.in_place import tables_under
from hilbertc.plan.steps import Branch, Repeat
from hilbertc.plan.volumes import Shape, held_shapes, is_covered
from hilbertc.tools.explain.layout import Layout, Placed
from hilbertc.tools.explain.wording import Wording

_FEW = 64  # entries
_SWEEPS = frozenset({Op.MOST, Op.LEAST, Op.ARGMAX, Op.COUNT, Op.EINSUM, Op.REDUCE, Op.SEARCH})
_ORDERS = frozenset({Op.LT, Op.LE})
_MATCHES = frozenset({Op.EQ, Op.NE})
_PLAIN = _ORDERS | _MATCHES | {Op.AND, Op.ADD, Op.SUB, Op.ABS, Op.BROADCAST}
_SPREADS = frozenset({*ENTRYWISE, Op.BROADCAST, Op.EINSUM})


class _Cost(NamedTuple):
    nest: Nest
    sizes: Shape
    cause: str


def growing_costs(layout: Layout, words: Wording) -> Iterator[str]:
    one_hots = _OneHots(layout, words)
    costs = [*one_hots.costs(), *_Copies(layout, words).costs(), *_barely_read(layout, words)]
    sweeps = [x for x in layout.placed if x.node.op in _SWEEPS and not x.node.rank]
    sweeps = [x for x in sweeps if x.node not in one_hots.spread]
    held = held_shapes(layout.function)
    for nest, sizes, cause in costs:
        anyway = [_steps(x, len(nest)) for x in sweeps if nest and x.nest[: len(nest)] == nest]
        whole = (*(scope.args[0] for scope in nest), *sizes)
        is_once = all(scope.op == Op.INDEX for scope in nest) and is_covered(whole, held)
        if not (is_once or _is_few(sizes) or any(_is_within(sizes, x) for x in anyway)):
            yield f"{words.place(nest)}: {cause}, which costs {words.product(sizes)}"


def _steps(each: Placed, depth: int) -> Shape:
    """Return the sizes whose product is what a node costs inside the first scopes of its nest."""
    counts = (scope.args[0] for scope in each.nest[depth:] if scope.op == Op.INDEX)
    return (*counts, *PRIMITIVES[each.node.op].cost(each.node))


def _is_few(sizes: Shape) -> bool:
    return math.prod(size.high for size in sizes) <= _FEW


def _is_within(sizes: Shape, others: Shape) -> bool:
    return _is_few(tuple((Counter(sizes) - Counter(others)).elements()))


class _OneHots:
    """`spread` holds all that is worked out from a one-hot, for each of its positions."""

    def __init__(self, layout: Layout, words: Wording) -> None:
        self._layout, self._words = layout, words
        self._found = [(x, axis) for x in layout.placed if (axis := _hot_axis(x))]
        self.spread = {y for x, axis in self._found for y in self._readers(x.node, axis)}

    def _readers(self, hot: Node, axis: Node) -> list[Node]:
        def further(node: Node) -> Sequence[Node]:
            is_spread = changes_with(node, axis) if axis.op == Op.INDEX else node.rank
            is_open = is_spread and node.op in _SPREADS | BINDERS
            return self._layout.users[node] if is_open else ()

        return walk.ordered([hot], further)

    def costs(self) -> Iterator[_Cost]:
        for each, axis in self._found:
            hot, (size,) = each.node, axis.args
            nest = each.nest[: each.nest.index(axis)] if axis.op == Op.INDEX else each.nest
            readers = {x for x in self._readers(hot, axis) if x.op in _SPREADS}
            inside = [x for x in self._layout.placed if x.nest == each.nest and x.node in readers]
            sizes = max((_steps(x, len(nest)) for x in inside), key=len)
            name = self._words.name(hot)
            kind = "one-hot" if hot.op in _MATCHES else "mask of a range"
            what = f"a {kind} of shape {self._words.shape([size])}"
            yield _Cost(nest, sizes, f"{what} survives as {name}" if name else f"{what} survives")


def _hot_axis(each: Placed) -> Node | None:
    """Return the positions, or the index, that a mask holds against one place or a short range."""
    node = each.node
    is_distance = node.op in _ORDERS and any(x.op == Op.ABS for x in node.args)
    is_range = node.op == Op.AND and all(x.op in _ORDERS for x in node.args)
    if not (node.op in _MATCHES or is_distance or is_range):
        return None
    parts = walk.ordered(
        [node], lambda x: x.args[: 1 if x.op == Op.BROADCAST else None] if x.op in _PLAIN else ()
    )
    leaves = [x for x in parts if x.op not in _PLAIN]
    if node.rank:
        ids = [x for x in leaves if x.op == Op.IOTA]
        is_alone = all(x in ids or not x.rank for x in leaves)
        return ids[-1] if ids and (is_alone or (node.rank > 1 and node.op in _MATCHES)) else None
    for index in (x for x in reversed(each.nest) if x in leaves and x.op == Op.INDEX):
        is_alone = not any(changes_with(x, index) for x in leaves if x is not index)
        if is_alone and (not is_range or all(changes_with(x, index) for x in node.args)):
            return index
    return None


class _Copies:
    """A table keeps its storage from node to node only where the schedule names a donor."""

    def __init__(self, layout: Layout, words: Wording) -> None:
        self._layout, self._words = layout, words

    def costs(self) -> Iterator[_Cost]:
        for each in self._layout.placed:
            if each.node.op == Op.SCATTER and not each.donor:
                yield from self._for_update(each)
            elif each.node.op == Op.SELECT and self._layout.policy.owns(each.node):
                yield from self._for_choice(each)
            elif each.node.op == Op.SAMPLER and not self._layout.has_kernels:
                if self._layout.policy.owns(table := each.node.args[0]):
                    yield self._copy(each.nest, table, "for an inner loop to draw from")
            elif isinstance(each.step, Repeat):
                yield from self._for_loop(each, each.step)

    def _copy(self, nest: Nest, table: Node, why: str) -> _Cost:
        return _Cost(nest, table.shape, f"a copy of {self._words.tensor(table)} is made {why}")

    def _for_update(self, each: Placed) -> Iterator[_Cost]:
        scatter = Scatter.of(each.node)
        if _is_within(each.node.shape, scatter.written):
            return
        if scatter.table.op == Op.BROADCAST and scatter.table.args[0].constant is not None:
            shape = self._words.shape(each.node.shape)
            yield _Cost(
                each.nest, each.node.shape, f"a table {shape} is filled to hold a few entries"
            )
        elif _is_passed_on(scatter.table, each.nest):
            yield self._copy(each.nest, scatter.table, "for an update, as its old value is needed")

    def _for_choice(self, each: Placed) -> Iterator[_Cost]:
        for arm in tables_under(each.node):
            is_kept = each.donor and (isinstance(each.step, Branch) or not each.is_in_kernel)
            if _is_passed_on(arm, each.nest) and not (is_kept and each.donor in _earlier(arm)):
                yield self._copy(each.nest, arm, "when an `if` gives it")

    def _for_loop(self, each: Placed, step: Repeat) -> Iterator[_Cost]:
        loop, policy = Loop.of(each.node), self._layout.policy
        inside, name = (*each.nest, loop.counter), f"`{loop.name}`"
        for variable, first, following in zip(loop.variables, loop.firsts, loop.nexts, strict=True):
            if not variable.rank or not _is_passed_on(following, inside):
                continue
            is_given = first in step.donors
            if policy.owns(variable) and not is_given and _is_passed_on(first, each.nest):
                yield self._copy(each.nest, first, f"for the loop {name} to change")
            is_movable = loop.id in following.loops and following.kind is variable.kind
            is_shared = loop.nexts.count(following) > 1
            if policy.owns(variable):
                is_copied = is_shared or not is_movable or not policy.owns(following)
            else:
                is_copied = policy.owns(following)
            if is_copied and variable not in _earlier(following):
                why = f"to be the next {self._words.value(variable)}"
                yield self._copy(inside, following, why)


def _is_passed_on(table: Node, nest: Nest) -> bool:
    """Return whether a table is an earlier one, at most with some entries changed."""
    if table.op in (Op.CARRIED, Op.SCATTER, Op.RESULT) or tables_under(table):
        return True
    return bool(nest) and table.op != Op.BROADCAST and not changes_with(table, nest[-1])


def _earlier(table: Node) -> list[Node]:
    """Return a table, and those that it is an update of."""

    def before(node: Node) -> list[Node]:
        if node.op != Op.RESULT:
            return tables_under(node)
        loop = Loop.of(node.args[0])
        return [loop.firsts[loop.position(node.attr)]]

    return walk.ordered([table], before)


def _barely_read(layout: Layout, words: Wording) -> Iterator[_Cost]:
    """Yield the tables that are made whole, though each reader picks only some entries."""
    places: dict[Node, list[Placed]] = {}
    for each in layout.placed:
        places.setdefault(each.node, []).append(each)

    def is_unmade(node: Node) -> bool:
        is_inlined = not any(each.is_made for each in places.get(node, []))
        return bool(node.rank) and is_inlined and (node.op == Op.GATHER or node.op in ENTRYWISE)

    for each in layout.placed:
        node = each.node
        is_rows = node.op == Op.GATHER and not Gather.of(node).depth
        if not each.is_made or is_rows or node.op == Op.SCATTER or each.donor:
            continue
        reached = walk.ordered(
            layout.users[node], lambda x: layout.users[x] if is_unmade(x) else ()
        )
        readers = [x for x in reached if not is_unmade(x)]
        reads = [x for reader in readers for x in places.get(reader, [])]
        counts = tuple({scope.args[0] for x in reads for scope in x.nest[len(each.nest) :]})
        if not _is_few(counts) or not all(x.op == Op.GATHER and x is not node for x in readers):
            continue
        if not any(_is_within(node.shape, _steps(x, len(each.nest))) for x in reads):
            cause = f"{words.tensor(node)} is made whole to read a few entries"
            yield _Cost(each.nest, node.shape, cause)
