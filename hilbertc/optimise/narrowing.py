"""Carrying whole numbers as integers, so that an index needs no converting or testing."""

from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, Carried, Function, Kind, Loop, Node

# A value that starts within ±_START and grows by _GROWTH a turn stays within ±_LIMIT for as many
# turns as a loop can make.
_START, _GROWTH, _LIMIT = LARGEST_COUNT, 3, EXACT // 2


def carry_whole_numbers(function: Function) -> Function | None:
    """A carried scalar that starts whole, stays whole and cannot grow large is an integer."""
    found = False

    def change(node: Node, args: list[Node]) -> Node:
        nonlocal found
        node = build.rebuilt(node, args)
        if node.op != "loop" or not (limits := _limits(loop := Loop.of(node))):
            return node
        found = True
        loop, changed = _narrowed(loop, limits)
        names.update(walk.renamed(names, changed))
        return build.loop(loop)

    names = dict(function.names)
    changed = walk.transformed(function.roots, change)
    inner = {node: node for node in names if node not in changed}
    return walk.updated(replace(function, names=names), inner | changed) if found else None


def _narrowed(loop: Loop, limits: dict[Node, int]) -> tuple[Loop, dict[Node, Node]]:
    mapping = {
        variable: build.apply(
            "carried", attr=Carried(loop.id, variable.attr.slot, Kind.WHOLE, limit)
        )
        for variable, limit in limits.items()
    }
    variables = tuple(mapping.get(variable, variable) for variable in loop.variables)
    return walk.within_turn(replace(loop, variables=variables), mapping)


def _magnitude(node: Node) -> int:
    return max(-node.low, node.high) if node.kind is Kind.WHOLE else 2 * EXACT


def _limits(loop: Loop) -> dict[Node, int]:
    """Return a bound on each value that can be an integer if the others are."""
    firsts = dict(zip(loop.variables, loop.firsts, strict=True))
    hopeful = [
        variable
        for variable, first in firsts.items()
        if variable.kind is Kind.REAL and not variable.rank and _magnitude(first) <= _START
    ]

    def reach(limit: int) -> dict[Node, int]:
        nexts = _narrowed(loop, dict.fromkeys(hopeful, limit))[0].nexts
        return dict(zip(loop.variables, map(_magnitude, nexts), strict=True))

    while hopeful:
        near, far = reach(_START), reach(_LIMIT)
        slow = [x for x in hopeful if max(near[x] - _START, far[x] - _LIMIT) <= _GROWTH]
        if slow == hopeful:
            return {
                x: _LIMIT if far[x] > _START else max(far[x], _magnitude(firsts[x])) for x in slow
            }
        hopeful = slow
    return {}
