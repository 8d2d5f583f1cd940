"""`∂ e / ∂ x`, `frozen` and `slopedAs`: the nodes that ask `hilbertc.differentiate` for work."""

import string
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from hilbertc import nesting as nests
from hilbertc.check.limits import bounded
from hilbertc.check.program import Field
from hilbertc.expand import records
from hilbertc.expand.convergence import check_convergence
from hilbertc.expand.use import Use
from hilbertc.expand.values import (
    Tensor,
    Value,
    functions,
    mapped,
    nesting,
    refilled,
    tensors,
)
from hilbertc.ir import build, walk, zeros
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps


def derivative(use: Use) -> Value:
    """The result nests as e does, and within that as x does."""
    context, (value, variable) = use.context, use.values
    if functions(variable):
        title = "a derivative cannot be taken by a function"
        hint = "differentiate by a name that the function captures, or by its argument"
        raise context.error("H306", title, use.spans[1], hint=hint)
    if functions(value):
        hint = "call it, as in `∂ f(x) / ∂ x`"
        raise context.error("H306", "expected a tensor, found a function", use.spans[0], hint=hint)
    is_warned_of = _warn_if_discrete(use)

    def derivative_of(of: Tensor, by: Tensor) -> Tensor:
        if by.node.op != Op.MARK:  # a mask
            node = build.broadcast(build.ZERO, of.node.shape + by.node.shape)
        else:
            node = build.apply(Op.DERIVATIVE, build.number(of.node), by.node)
            check_convergence(use, node)
            if not is_warned_of:
                context.derivatives[node] = tuple(context.place(use.span).labels())
        return Tensor(context.not_too_wide(node, use.span))

    made = nests.mapped(value, Tensor, lambda of: mapped(variable, lambda x: derivative_of(of, x)))
    return cast(Value, bounded(made, use.syntax))


def _warn_if_discrete(use: Use) -> bool:
    name = cast(tree.Name | tree.Access, tree.children(use.syntax)[-1])
    root, program = cast(tree.Name, tree.root_of(name)), use.context.program
    site = program.binders.get(root) or program.targets[root]
    stated = site.type if isinstance(site, tree.Parameter | Field) else None
    leaves = tensors(use.values[1])
    if any(each.node.kind is Kind.MASK for each in leaves):
        title = f"`{name.name}` is a Mask, so the derivative by it is 0"
    elif any(each.dtype == "int64" for each in leaves) or getattr(stated, "element", "") == "Index":
        title = f"`{name.name}` is an Index, and what is read by it has derivative 0"
    else:
        return False
    hint = "differentiate by the numbers that it picks, or by chances of picking each"
    use.context.warn("H706", title, name.span, hint=hint)
    return True


def frozen(use: Use) -> Value:
    if functions(use.values[0]):
        title, hint = "a function cannot be frozen", "freeze what it gives: `x ↦ frozen(f(x))`"
        raise use.context.error("H306", title, use.spans[0], hint=hint)
    return mapped(use.values[0], _constant) if use.context.marks else use.values[0]


def sloped_as(use: Use) -> Steps[Value]:
    """The surrogate costs nothing, and makes no check, unless a derivative passes it."""
    context, value = use.context, use.values[0]
    if not context.marks:
        return value
    held, effects, known = frozen(use), len(context.effects), context.mark()
    context.surrogates += 1
    live, passed = context.live, build.apply(Op.PASSED, attr=context.surrogates)
    context.live = build.apply(Op.AND, live, passed)
    given: Value = yield use.apply(1, held)
    context.live = live
    surrogate = records.fitted(context, value, given, ("the value", "what f gives"), use.spans[1])
    if surrogate is None or nesting(surrogate) != nesting(value):
        title = f"the value is {nesting(value)}, but the function gives {nesting(given)}"
        raise context.error("H304", title, use.spans[1])
    if not _may_vary([each.node for each in tensors(surrogate)]):
        del context.effects[effects:]
        context.forget_since(known)
        return held
    pairs = zip(tensors(value), tensors(surrogate), strict=True)
    made = [*context.effects[effects:], *(each.node for each in tensors(surrogate))]
    number = passed.attr if passed in walk.ordered(made) else None
    return refilled(value, (_with_derivative(use, own, x.node, number) for own, x in pairs))


def weighted(use: Use, sums: bool = False) -> Value:
    """A `chain` is the product in which a zero wins, in its derivatives of every order too."""
    weight, x = map(build.number, use.context.aligned(use.nodes(), use.span))
    rank = max(weight.rank, x.rank)
    letters = string.ascii_letters[:rank]
    inputs = tuple(letters[rank - each.rank :] for each in (weight, x))
    output = letters[:-1] if sums else letters
    return Tensor(build.apply(Op.CHAIN, weight, x, attr=(inputs, output, (True, False))))


def stays_at_zero(use: Use) -> Tensor:
    return Tensor(build.truth(zeros.stays_at_zero(use.node(0), {})))


def is_linear(use: Use) -> Tensor:
    return Tensor(build.truth(zeros.is_linear(use.node(0))))


def _constant(x: Tensor) -> Tensor:
    if x.node.kind is not Kind.REAL or x.node.op == Op.CONST:
        return x
    flat = build.broadcast(build.ZERO, x.node.shape)
    return replace(x, node=build.apply(Op.FROZEN, x.node, flat))


def _may_vary(nodes: Sequence[Node]) -> bool:
    """Return whether a change may reach some nodes, from a mark or from an earlier iteration."""
    reached = walk.ordered(nodes, lambda x: x.args[-1:] if x.op == Op.FROZEN else x.args)
    return any(x.loops for x in nodes) or any(x.op == Op.MARK for x in reached)


def _with_derivative(use: Use, own: Tensor, like: Node, number: int | None) -> Tensor:
    if own.node.kind is Kind.MASK:
        return own
    about = "the surrogate of `slopedAs`"
    if like.rank > own.rank:
        use.context.ranked(Tensor(like), own.rank, about, use.spans[1])
    like = use.context.broadcast(build.number(like), own.node.shape, about, *use.spans[::-1])
    like = build.broadcast(like, own.node.shape)
    return replace(own, node=build.apply(Op.FROZEN, own.node, like, attr=number))
