"""Testing first the part of a check that no index changes, such as that `x[0]` exists.

Working out where such a check is reached, or where its read is dropped, can cost as much as the
sweep that it stands in. That is needed only if the cheap part fails. Likewise the reads of
`sum(v[a[e]] for e < E if b[e] = i)` are first tested once, and not for each i.
"""

from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op, Reduction
from hilbertc.optimise.checks import alternatives, on_condition

_REDUCTIONS = frozenset({Op.REDUCE, Op.EINSUM, Op.MOST, Op.LEAST, Op.ARGMAX, Op.COUNT})


def with_steady_parts_first(function: Function) -> Function | None:
    """Return the function with such checks put in that order, if it has any."""

    def change(node: Node, args: list[Node]) -> Node:
        new = build.rebuilt(node, args)
        if node.op == Op.EVERY:
            binder = Binder.of(new)
            body = (_if_any_term_fails(each, binder.index) for each in binder.body)
            return build.every(binder.live, binder.index, body)
        return _reordered(new) if node.op == Op.CHECK else new

    return walk.if_changed(function, change)


def _if_any_term_fails(effect: Node, bin_: Node) -> Node:
    may_fail = _may_fail(effect, bin_) if effect.op == Op.EVERY else None
    if not may_fail or bin_.attr in may_fail.indices:
        return effect
    return on_condition(effect, [effect.args[0], may_fail])


def _may_fail(effect: Node, bin_: Node) -> Node | None:
    """Return a mask that any failure needs, if an effect only checks terms that fall in a bin."""
    if effect.op == Op.CHECK:
        live, holds = build.conjuncts(effect.args[0]), effect.args[1]
        if holds.rank or not any(x.op == Op.EQ and bin_ in x.args for x in live):
            return None
        own = (x for x in live if x.indices <= holds.indices and x.loops <= holds.loops)
        return build.both([*own, _opposite(holds)])
    if effect.op != Op.EVERY:
        return None
    binder, fails = Binder.of(effect), build.FALSE
    for each in binder.body:
        if not (mask := _may_fail(each, bin_)):
            return None
        fails = apply(Op.OR, fails, mask)
    if binder.level not in fails.indices:
        return fails
    return apply(Op.LT, build.ZERO, build.reduced(Reduction.SUM, binder.index, fails))


def _reordered(node: Node) -> Node:
    """A check's condition is always worked out, and the rest of it only where that holds."""
    live, holds, values, _ = Check.of(node)
    steady = [x for x in alternatives(holds) if not (x.rank or x.indices)]
    expensive = [x for x in build.conjuncts(live) if _is_expensive(x)] if steady else []
    if not (expensive or (steady and _is_expensive(holds))):
        return node
    cheap = [x for x in build.conjuncts(live) if x not in expensive]
    holds = apply(Op.OR, holds, _opposite(build.both(expensive)))
    return build.rebuilt(node, [build.both([_opposite(steady[0]), *cheap]), holds, *values])


def _opposite(mask: Node) -> Node:
    return mask.args[0] if mask.op == Op.NOT else apply(Op.NOT, mask)


def _is_expensive(mask: Node) -> bool:
    """Return whether a mask reduces a tensor for each value of an index."""
    reached = walk.ordered([mask], lambda x: x.args if x.indices else ())
    return any(x.op in _REDUCTIONS and x.indices for x in reached)
