"""Taking the expensive terms out of a loop that only adds them to tables, as a gradient's does.

Its additions may name one cell twice, so its iterations cannot run in lanes. A table of the terms
can be made in lanes beforehand. That is done within another loop, where the table is scratch and a
batch does not multiply it.
"""

from collections.abc import Collection, Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.costs import TRANSCENDENTAL
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op
from hilbertc.optimise.work import work_of
from hilbertc.plan.volumes import Shape, held_shapes, is_covered

_OF_NUMBERS = frozenset({*ENTRYWISE, Op.GATHER, Op.COUNTER})


def tabulate_added_terms(function: Function) -> Function | None:
    """Return the function with such tables, if it needs any."""
    held = held_shapes(function)

    def change(node: Node, args: list[Node]) -> Node:
        new = build.rebuilt(node, args)
        if new.op != Op.LOOP or not _only_adds(loop := Loop.of(new), held):
            return new
        reads = {term: _from_a_table(loop, term) for term in _expensive_terms(loop)}
        return build.loop(walk.within_iteration(loop, reads)[0]) if reads else new

    return walk.if_changed(function, change)


def _only_adds(loop: Loop, held: Collection[Shape]) -> bool:
    count = loop.count
    if not loop.is_counted or count.varies or count.loops or count.indices:
        return False
    if loop.effects or loop.early_effects or not loop.go is loop.live is build.TRUE:
        return False
    adds = any(x.op == Op.SCATTER and Scatter.of(x).adds for x in loop.nexts)
    return adds and is_covered([count], held)


def _expensive_terms(loop: Loop) -> list[Node]:
    """Return the largest such numbers that every iteration works out from its counter alone."""
    plain: set[Node] = set()
    expensive: set[Node] = set()
    for node in walk.ordered(loop.nexts, lambda x: x.args if loop.id in x.loops else ()):
        inputs = [x for x in node.args if loop.id in x.loops]
        if node.op in _OF_NUMBERS and not node.rank and plain.issuperset(inputs):
            plain.add(node)
            is_own = loop.id in node.loops and node.op != Op.COUNTER
            if (is_own and work_of([node]) >= TRANSCENDENTAL) or not expensive.isdisjoint(inputs):
                expensive.add(node)

    def is_term(node: Node) -> bool:
        is_real = node.kind is Kind.REAL and node.op != Op.NEG  # x and −x share a table
        return node in expensive and is_real and len(node.loops) > 1 and not node.indices

    def always_needed(node: Node) -> Sequence[Node]:
        if is_term(node) or loop.id not in node.loops or node.op == Op.LOOP:
            return ()
        return node.args[:1] if node.op == Op.SELECT else node.args

    return list(filter(is_term, walk.ordered(loop.nexts, always_needed)))


def _from_a_table(loop: Loop, term: Node) -> Node:
    index = build.index(0, loop.count)
    entry = walk.substituted([term], {loop.counter: index}, loop.id)[term]
    return build.gather(build.tabulated(index, entry), build.TRUE, {0: loop.counter})
