"""The laws of `build`, `reduce` and `every` that need no look at what is around them."""

import math
from collections.abc import Iterator

from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Gather, Scatter, Select
from hilbertc.ir.operations import Op, Reduction
from hilbertc.optimise.entries import body_at, can_move
from hilbertc.optimise.rules import Family

RULES = Family()
_OF_NO_TERMS = {Reduction.SUM: 0, Reduction.MOST: -math.inf, Reduction.LEAST: math.inf}


@RULES.on(Op.BUILD)
def rows_all_alike(node: Node) -> Node | None:
    """[x for i < n] is x, broadcast, and [broadcast f(i) for i < n] broadcasts [f(i) for i < n]."""
    binder = Binder.of(node)
    (row,) = binder.body
    if binder.level not in row.indices:
        return row
    if row.op != Op.BROADCAST:
        return None
    places = [0, *(1 + place for place in row.attr)]
    return build.broadcast(build.tabulated(binder.index, row.args[0]), node.shape, places)


@RULES.on(Op.REDUCE)
def terms_all_alike(node: Node) -> Node | None:
    """most(x for i < n) = x, sum(x for i < n) = n · x and argmax(x for i < n) = 0, where n > 0."""
    binder = Binder.of(node)
    (term,) = binder.body
    if binder.level in term.indices or node.attr is Reduction.PRODUCT:
        return None
    if node.attr is Reduction.ARGMAX:
        return ZERO
    joined = apply(Op.MUL, binder.count, term) if node.attr is Reduction.SUM else term
    has_terms = apply(Op.LT, ZERO, binder.count)
    return apply(Op.SELECT, has_terms, joined, build.const(_OF_NO_TERMS[node.attr]))


@RULES.on(Op.REDUCE)
def sum_of_one_term(node: Node) -> Node | None:
    """sum((k = i) · f(k) for k < n) = f(i), or 0 if i is not below n."""
    binder = Binder.of(node)
    for left, right, others, value in _equations(node):
        if left is binder.index and binder.level not in right.indices and can_move(binder):
            position, ok = build.position(right, binder.count)
            term = apply(Op.SELECT, others, value, ZERO)
            return apply(Op.SELECT, ok, body_at(Binder(TRUE, left, (term,)), position, ok), ZERO)
    return None


@RULES.on(Op.REDUCE)
def sum_into_bins(node: Node) -> Node | None:
    """sum((g(n) = k) · f(n) for n < N) is entry k of a table to which each f(n) is added at g(n).

    One pass then serves every value of the index k.
    """
    binder = Binder.of(node)
    for bin_, target, others, value in _equations(node):
        if bin_.op != Op.INDEX or bin_ is binder.index or binder.level not in target.indices:
            continue
        bins = bin_.args[0]
        is_free = all(bin_.attr not in x.indices for x in (target, others, value))
        if is_free and _can_size(bins) and _can_size(binder.count):
            position, ok = build.position(target, bins)
            zeros = build.broadcast(ZERO, (bins, *node.shape))
            added = Scatter(zeros, build.both([ok, others]), value, {0: position}, adds=True)
            return build.gather(_for_each(binder.index, added), TRUE, {0: bin_})
    return None


@RULES.on(Op.REDUCE)
def sum_of_bins(node: Node) -> Node | None:
    """A sum of such tables, all read at k, is one table to which all their terms are added."""
    binder = Binder.of(node)
    (term,) = binder.body
    if node.attr is not Reduction.SUM or term.op != Op.GATHER or not _can_size(binder.count):
        return None
    read = Gather.of(term)
    if read.table.op != Op.SCATTER or binder.level not in read.table.indices:
        return None
    added = Scatter.of(read.table)
    is_fresh = added.table.op == Op.BROADCAST and added.table.args[0] is ZERO
    is_fixed = all(binder.level not in x.indices for x in (read.ok, *read.indices.values()))
    if not (is_fresh and is_fixed and added.adds and added.depth):
        return None
    return build.gather(_for_each(binder.index, added), read.ok, read.indices)


def _equations(node: Node) -> Iterator[tuple[Node, Node, Node, Node]]:
    """Read a sum's term as (left = right ∧ others) · value, in each way that there is."""
    (value,) = Binder.of(node).body
    masks = []
    while node.attr is Reduction.SUM and value.op in (Op.NUMBER, Op.SELECT):
        choice = Select(value.args[0], ONE, ZERO) if value.op == Op.NUMBER else Select.of(value)
        if choice.condition.rank or choice.otherwise is not ZERO:
            break
        masks += build.conjuncts(choice.condition)
        value = choice.then
    for test in masks:
        if test.op == Op.EQ:
            others = build.both(mask for mask in masks if mask is not test)
            yield test.args[0], test.args[1], others, value
            yield test.args[1], test.args[0], others, value


def _can_size(count: Node) -> bool:
    """Return whether a count is the same for every iteration, index and instance of a batch."""
    return not count.varies and not count.loops


def _for_each(index: Node, added: Scatter) -> Node:
    """Return a scatter that makes another's additions for each value of an index."""
    places = added.written[: added.depth]

    def stacked(x: Node, shape: tuple[Node, ...]) -> Node:
        return build.tabulated(index, build.broadcast(x, shape))

    indices = {axis: stacked(each, places) for axis, each in added.indices.items()}
    ok, value = stacked(added.ok, places), stacked(added.value, added.written)
    return build.scatter(added.table, ok, value, indices, adds=True)


@RULES.on(Op.EVERY)
def check_that_cannot_fail(node: Node) -> Node | None:
    """A check that is proved to hold need not run for any value of the index."""
    binder = Binder.of(node)
    effects = walk.effective(binder.body)
    if effects:
        return build.every(binder.live, binder.index, effects)
    return build.apply(Op.CHECK, build.FALSE, TRUE, attr=("",))  # which its owner then drops
