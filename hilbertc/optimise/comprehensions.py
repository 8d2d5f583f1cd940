"""The laws of `build`, `reduce` and `every` that need no look at what is around them."""

import math

from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction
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


@RULES.on(Op.EVERY)
def check_that_cannot_fail(node: Node) -> Node | None:
    """A check that is proved to hold need not run for any value of the index."""
    binder = Binder.of(node)
    effects = walk.effective(binder.body)
    if effects:
        return build.every(binder.live, binder.index, effects)
    return build.apply(Op.CHECK, build.FALSE, TRUE, attr=("",))  # which its owner then drops
