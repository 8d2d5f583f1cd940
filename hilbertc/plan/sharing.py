"""Storing an expensive term that two passes over one range would each work out.

In `[exp(u[j]) / sum(exp(u[l]) for l < J) for j < J]` the sum must end before the first quotient, so
the two cannot share a loop. Both read `[exp(u[j]) for j < J]` instead.
"""

from collections.abc import Sequence
from functools import partial

from hilbertc.ir import build, walk
from hilbertc.ir.costs import TRANSCENDENTAL
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.entries import can_move, lowest_table
from hilbertc.optimise.rules import Rewrite, rewritten
from hilbertc.optimise.work import work_of
from hilbertc.plan.volumes import held_shapes, is_covered

_MOST_TERMS = 16  # that are tried in one pass


def share_terms(function: Function) -> Function | None:
    """Return the function with such tables, if it needs any."""
    by_count: dict[Node, list[Node]] = {}
    for node in walk.ordered(function.roots):
        if node.op in (Op.BUILD, Op.REDUCE):
            by_count.setdefault(Binder.of(node).count, []).append(node)
    held = held_shapes(function)
    rewrites: dict[Node, Rewrite] = {}
    for count, passes in by_count.items():
        if len(passes) < 2 or count.varies or count.loops or not is_covered([count], held):
            continue
        readers: dict[Node, dict[Node, Node]] = {}  # for a table, each pass's term
        for node in passes:
            for term in _expensive_terms(Binder.of(node)):
                readers.setdefault(lowest_table(Binder.of(node).index, term), {})[node] = term
        for terms in readers.values():
            if not _can_share_a_loop(list(terms)):
                for node, term in terms.items():
                    rewrites[term] = partial(_read, Binder.of(node).index)
    return rewritten(function, rewrites)


def _expensive_terms(binder: Binder) -> list[Node]:
    """Return the expensive scalars that a body works out once for every value of its index."""

    def always_needed(node: Node) -> Sequence[Node]:
        if max(node.indices, default=-1) != binder.level:
            return ()
        return node.args[:1] if node.op == Op.SELECT else node.args

    if not can_move(binder):
        return []
    expensive: set[Node] = set()
    for node in binder.dependants():
        if work_of([node]) >= TRANSCENDENTAL or not expensive.isdisjoint(node.args):
            expensive.add(node)
    reached = walk.ordered(binder.body, always_needed)
    terms = [x for x in reached if x in expensive and not x.rank and max(x.indices) == binder.level]
    return terms[:_MOST_TERMS]


def _can_share_a_loop(passes: list[Node]) -> bool:
    if len({Binder.of(node).index for node in passes}) > 1:
        return False
    return set(passes).isdisjoint(walk.ordered(arg for node in passes for arg in node.args))


def _read(index: Node, term: Node) -> Node:
    """The table is of the term as rewritten, or all that it reads would be there twice."""
    return build.gather(lowest_table(index, term), build.TRUE, {0: index})
