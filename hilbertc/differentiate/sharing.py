"""Letting one loop do the work of those that only add to it, as tangents and tapes do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from hilbertc.differentiate.supply import Supply, extended
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op


def shared(supply: Supply, roots: Sequence[Node], around: tuple[int, ...] = ()) -> list[Node]:
    """Return roots with such loops joined, inside the last loop `around` them, if any."""

    def inputs(node: Node) -> Sequence[Node]:
        return node.args if not around or around[-1] in node.loops else ()

    def is_here(node: Node) -> bool:
        return node.op == Op.LOOP and bool(inputs(node)) and node.loops <= set(around)

    def rebuilt(roots: Sequence[Node], change: dict[Node, Node], is_last: bool) -> list[Node]:
        for node in walk.ordered(roots, lambda x: () if x in change else inputs(x)):
            if node not in change:
                new = build.rebuilt(node, [change.get(arg, arg) for arg in node.args])
                if is_last and is_here(node):
                    inner = shared(supply, new.args, (*around, node.attr.id))
                    new = build.rebuilt(new, inner)
                change[node] = supply.named(new, "{}", node)
        return [change[root] for root in roots]

    while pair := next(_pairs(list(filter(is_here, walk.ordered(roots, inputs)))), None):
        roots = rebuilt(roots, dict.fromkeys(pair, _joined(*map(Loop.of, pair))), False)
    return rebuilt(roots, {}, True)


def _pairs(nodes: list[Node]) -> Iterator[tuple[Node, Node]]:
    """Yield the loops that can be joined. `nodes` has each loop after those that it reads."""
    for a, b in combinations(nodes, 2):
        is_alike = a.attr.id == b.attr.id and (a.loops, a.indices) == (b.loops, b.indices)
        if is_alike and _agree(Loop.of(a), Loop.of(b)) and a not in walk.ordered([b]):
            yield a, b


def _agree(a: Loop, b: Loop) -> bool:
    if (a.live, a.count, a.go) != (b.live, b.count, b.go):
        return False
    if (a.early_effects, a.effects) != (b.early_effects, b.effects):
        return False
    first, second = _state(a), _state(b)
    return all(first[slot] == second[slot] for slot in first.keys() & second.keys())


def _state(loop: Loop) -> dict[int, tuple[Node, Node, Node]]:
    return {x[0].attr.slot: x for x in zip(loop.variables, loop.firsts, loop.nexts, strict=True)}


def _joined(a: Loop, b: Loop) -> Node:
    state = _state(a) | _state(b)
    return build.loop(extended(replace(a, variables=(), firsts=(), nexts=()), [*state.values()]))
