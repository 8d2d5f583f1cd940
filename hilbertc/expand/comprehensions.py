"""`[e for i < n]` and `sum(e for i < n)`: the body is expanded once, with a node for the index."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from hilbertc.diagnostics import Span
from hilbertc.expand import ranges
from hilbertc.expand.binding import bind
from hilbertc.expand.context import Context, Repetition
from hilbertc.expand.ranges import Bound
from hilbertc.expand.values import Evaluate, Names, Tensor, Value, functions, mapped
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

# Binds an index in a body: from the syntax, the index and the body's value, to the whole's.
Join = Callable[[Context, tree.Comprehension, Node, Tensor], Tensor]


def tabulate(context: Context, terms: tree.Comprehension, index: Node, row: Tensor) -> Tensor:
    return Tensor(context.not_too_wide(build.tabulated(index, row.node), terms.span), row.dtype)


def _for_every(live: Node, index: Node, effects: Sequence[Node]) -> Iterator[Node]:
    """Yield the effects of a `for`. Those that do not read its index come first, and run once."""
    has_any = build.apply(Op.LT, build.ZERO, index.args[0])
    yield from (_provided(has_any, each) for each in effects if index.attr not in each.indices)
    yield build.every(live, index, (each for each in effects if index.attr in each.indices))


def _provided(condition: Node, effect: Node) -> Node:
    """An `every` may be run where its own condition fails, so each effect in it has one too."""
    if effect.op == Op.LOOP:  # which was made with that condition
        return effect
    live, *rest = effect.args
    if effect.op == Op.EVERY:
        rest[1:] = [_provided(condition, each) for each in rest[1:]]
    return build.rebuilt(effect, [build.both([live, condition]), *rest])


def expand(
    context: Context,
    terms: tree.Comprehension,
    join: Join,
    names: Names,
    evaluate: Evaluate,
    position: int = 0,
) -> Steps[Value]:
    """Expand the ranges from `position` on, each inside the one before, and then the body."""
    if position == len(terms.ranges):
        entry: Value = yield evaluate(terms.body, names)
        if functions(entry):
            title, hint = "a tensor cannot hold functions", "call the function inside the `for`"
            raise context.error("H306", title, terms.body.span, hint=hint)
        return entry
    range_, use = terms.ranges[position], Bound.COUNT if terms.is_reduced else Bound.LENGTH
    extent = yield ranges.extent(context, range_, use, names, evaluate)
    index, names = build.index(len(context.indices), extent.count), dict(names)
    name = tree.bound_names(range_.binder)[0].name
    place = f"at row {{}} of `{name}`" if range_.over_rows else f"where {name} = {{}}"
    with opened(context, Repetition(index, name, place), range_.span):
        bind(context, range_.binder, extent.element(index), names, range_.source.span, 4)
        body = yield expand(context, terms, join, names, evaluate, position + 1)
    return mapped(body, lambda each: join(context, terms, index, each))


@contextmanager
def opened(context: Context, repetition: Repetition, span: Span) -> Iterator[None]:
    """Open an index. The effects that are met meanwhile happen for each of its values."""
    context.enter(repetition, span)
    outside, context.effects = context.effects, []
    yield
    inside, context.effects = walk.effective(context.effects), outside
    context.leave()
    context.effects += walk.effective(_for_every(context.live, repetition.position, inside))
