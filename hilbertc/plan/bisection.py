"""Bisecting a vector that many thresholds are compared with.

`[sum(c ≤ u[i]) for i < M]` makes M · N comparisons, as in resampling or in finding places on a
grid. If c never falls, each count takes ln N. Whether it does is tested at run time, outside the
loop or index that changes the threshold, and otherwise the comparisons are made as written.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hilbertc.ir import build, walk
from hilbertc.ir.build import FOREVER, ONE, TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder, level_above
from hilbertc.ir.nests import changes_with, nests
from hilbertc.ir.nodes import LARGEST_COUNT, Carried, Function, Kind, Loop, Node
from hilbertc.ir.operands import Search
from hilbertc.ir.operations import Op, Reduction
from hilbertc.optimise.entries import can_move, lowest_table
from hilbertc.optimise.rules import Rewrite, rewritten

_SHORT = 32  # entries, which are as quickly compared one by one
_COUNTING = Reduction.SUM, Reduction.ARGMAX


class _Comparison(NamedTuple):
    """`vector op threshold` if the vector `is_left`, and otherwise `threshold op vector`."""

    op: Op
    vector: Node
    threshold: Node
    is_left: bool


def bisect_counts(function: Function, searches_too: bool) -> Function | None:
    """Return the function with such bisections, if it needs any.

    With `searches_too`, they serve the searches of weights that are made anew in a loop or index.
    """
    found = {
        node: comparison
        for node in walk.ordered(function.roots)
        if (node.loops or node.indices) and (searches_too or node.op != Op.SEARCH)
        if (comparison := _comparison_in(node)) and comparison.vector.shape[0].high > _SHORT
    }
    around = nests(function.roots) if found else {}
    spans = dict(function.loop_spans)
    rewrites: dict[Node, Rewrite] = {}
    for node, comparison in found.items():
        if around[node] and not changes_with(comparison.vector, around[node][-1]):
            loop_id = 1 + max(spans, default=-1)
            spans[loop_id] = function.span
            rewrites[node] = partial(_bisected, loop_id)
    return rewritten(replace(function, loop_spans=spans), rewrites)


def _comparison_in(node: Node) -> _Comparison | None:
    """Return what a node counts the truths of, or finds the first truth of."""
    if node.rank:
        return None
    if node.op == Op.SEARCH:
        table, ok, draw, indices = Search.of(node)
        weights = table.args[0] if table.op == Op.SAMPLER else table
        if not (weights.loops or weights.indices):  # it is prepared once, which is quicker still
            return None
        row = build.gather(weights, ok, dict(enumerate(indices))) if indices else weights
        return _Comparison(Op.LE, apply(Op.CUMULATE, row), draw, is_left=True)
    if node.op not in (Op.COUNT, Op.ARGMAX, Op.REDUCE) or node.attr not in (None, *_COUNTING):
        return None
    test = node.args[-1].args[0] if node.args[-1].op == Op.NUMBER else node.args[-1]
    if test.op not in (Op.LT, Op.LE):
        return None
    index = Binder.of(node).index if node.op == Op.REDUCE else None
    is_left, is_right = (changes_with(x, index) if index else x.rank > 0 for x in test.args)
    if is_left == is_right or (is_left and _finds_first(node)):
        return None
    vector, threshold = test.args if is_left else test.args[::-1]
    if index:
        if index.args[0].indices or index.args[0].loops or not can_move(Binder.of(node)):
            return None
        vector = lowest_table(index, vector)
    return _Comparison(test.op, vector, threshold, is_left)


def _finds_first(node: Node) -> bool:
    return node.op == Op.ARGMAX or node.attr is Reduction.ARGMAX


def _bisected(loop_id: int, node: Node) -> Node | None:
    if not (comparison := _comparison_in(node)):
        return None
    (size,), found = comparison.vector.shape, _entries_before(loop_id, comparison)
    if _finds_first(node):
        found = apply(Op.SELECT, apply(Op.LT, found, size), found, ZERO)
    elif not comparison.is_left:
        found = apply(Op.SUB, size, found)
    is_long = apply(Op.LT, build.const(_SHORT), size)
    return apply(Op.SELECT, apply(Op.AND, is_long, _never_falls(comparison.vector)), found, node)


def _never_falls(vector: Node) -> Node:
    """A NaN beside another entry counts as a fall."""
    pairs = apply(Op.MAX, apply(Op.SUB, vector.shape[0], ONE), ZERO)
    k = build.index(level_above([vector]), pairs)
    here, following = (build.gather(vector, TRUE, {0: at}) for at in (k, apply(Op.ADD, k, ONE)))
    falls = build.reduced(Reduction.SUM, k, apply(Op.NOT, apply(Op.LE, here, following)))
    return apply(Op.EQ, falls, ZERO)


def _entries_before(loop_id: int, comparison: _Comparison) -> Node:
    """Return how many entries of a rising vector come before the place where a test changes.

    The answer is from `count` to `count + left`. All thresholds take the same number of steps.
    """
    op, vector, threshold, is_left = comparison
    count, left = (
        apply(Op.CARRIED, attr=Carried(loop_id, slot, Kind.INTEGER, LARGEST_COUNT))
        for slot in (0, 1)
    )
    half = apply(Op.QUOTIENT, left, build.const(2))
    entry = build.gather(vector, TRUE, {0: apply(Op.ADD, count, half)})
    is_before = (
        apply(op, entry, threshold) if is_left else apply(Op.NOT, apply(op, threshold, entry))
    )
    onward = apply(Op.ADD, count, apply(Op.SUB, left, half))
    loop = Loop(
        loop_id,
        "bisection",
        live=TRUE,
        count=FOREVER,
        counter=apply(Op.COUNTER, FOREVER, attr=loop_id),
        go=apply(Op.LT, ZERO, left),
        variables=(count, left),
        firsts=(ZERO, vector.shape[0]),
        nexts=(apply(Op.SELECT, is_before, onward, count), half),
        early_effects=(),
        effects=(),
    )
    return apply(Op.RESULT, build.loop(loop), attr=0)
