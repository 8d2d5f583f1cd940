"""Finding the extreme of each group from its own terms, as in `most(x[n] for n < N if g[n] = k)`.

As written, each of K groups tests all N terms. With the terms sorted by group, each reads only its
own, in their order. A sort costs as much as about a hundred such passes, so it is made only for
more groups than that. If g stays the same through a loop, so does the sort.
"""

import math
from functools import partial

from hilbertc.ir import build, walk
from hilbertc.ir.batching import can_be_a_size
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Select
from hilbertc.ir.operations import Op, Reduction
from hilbertc.optimise.entries import body_at, can_move, lowest_table
from hilbertc.optimise.rules import rewritten

_MANY_GROUPS = 100
_OF_NO_TERMS = {Reduction.MOST: -math.inf, Reduction.LEAST: math.inf}


def sort_by_group(function: Function) -> Function | None:
    """Return the function with such extremes, if it has any."""
    is_size = partial(can_be_a_size, unbatched=function.unbatched)

    def by_group(node: Node) -> Node | None:
        binder = Binder.of(node)
        (term,) = binder.body
        if term.op != Op.SELECT or not (is_size(binder.count) and can_move(binder)):
            return None
        condition, _, otherwise = Select.of(term)
        if condition.rank or otherwise.constant != _OF_NO_TERMS[node.attr]:
            return None
        for test in (x for x in build.conjuncts(condition) if x.op == Op.EQ):
            for group, label in (test.args, test.args[::-1]):
                is_group = group.op == Op.INDEX and group is not binder.index
                if is_group and is_size(*group.args) and label.indices == {binder.level}:
                    return _from_its_own_terms(node, group, label)
        return None

    nodes = walk.ordered(function.roots)
    extremes = (x for x in nodes if x.op == Op.REDUCE and x.attr in _OF_NO_TERMS and x.indices)
    return rewritten(function, dict.fromkeys(extremes, by_group))


def _from_its_own_terms(node: Node, group: Node, label: Node) -> Node:
    binder, (groups,) = Binder.of(node), group.args
    are_many = apply(Op.LT, build.const(_MANY_GROUPS), groups)
    each = build.index(binder.level, apply(Op.SELECT, are_many, binder.count, ZERO))
    labels = lowest_table(each, body_at(Binder(TRUE, binder.index, (label,)), each))
    positions, ok = build.position(labels, groups)
    order = apply(Op.ARGSORT, apply(Op.SELECT, ok, positions, build.const(math.inf)))
    zeros, ones = build.broadcast(ZERO, (groups,)), build.broadcast(ONE, labels.shape)
    counts = build.scatter(zeros, ok, ones, {0: positions}, adds=True)
    count, end = (
        apply(Op.NATURAL, build.gather(x, TRUE, {0: group}))
        for x in (counts, apply(Op.CUMULATE, counts))
    )
    own = build.index(binder.level, count)
    position = build.gather(order, TRUE, {0: apply(Op.ADD, apply(Op.SUB, end, count), own)})
    extreme = build.reduced(node.attr, own, body_at(binder, position))
    return apply(Op.SELECT, are_many, extreme, node)
