"""`[e for i < n]` and `sum(e for i < n)`: the body is expanded once, with a node for the index."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import cast

from hilbertc import nesting
from hilbertc.diagnostics import Span, counted
from hilbertc.expand import ranges
from hilbertc.expand.binding import bind
from hilbertc.expand.context import Context, Repetition
from hilbertc.expand.ranges import Bound
from hilbertc.expand.values import Evaluate, Names, Tensor, Value, functions
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps


@dataclass(frozen=True)
class Terms:
    """The indices of a `for`, each with its lower bound, and where its filter holds."""

    span: Span
    indices: tuple[tuple[Node, Node], ...] = ()
    kept: Node = build.TRUE


# Binds the indices in one tensor of a body's value, and gives the whole's.
Join = Callable[[Context, Terms, Tensor], Value]


def _tabulate(context: Context, terms: Terms, entry: Tensor) -> Tensor:
    table = entry.node
    for index, _ in reversed(terms.indices):
        table = build.tabulated(index, table)
    return Tensor(context.not_too_wide(table, terms.span), entry.dtype)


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
    syntax: tree.Comprehension,
    reduce: Join | None,
    names: Names,
    evaluate: Evaluate,
) -> Steps[Value]:
    """Expand each range inside the one before, and then the body. Without `reduce`, store it."""
    if syntax.condition and not reduce:
        title = "only a reduction such as `sum` or `most` can filter its terms"
        hint = "a tensor has every entry: write `[if c then e else 0 for i < n]`,\n"
        hint += "or pick those that pass, as in `x[nonzero(x > 0)]`"
        raise context.error("H305", title, syntax.condition.span, hint=hint)
    use, names, indices = Bound.COUNT if reduce else Bound.LENGTH, dict(names), []
    with ExitStack() as inside:
        for range_ in syntax.ranges:
            extent = yield ranges.extent(context, range_, use, names, evaluate)
            index = build.index(len(context.indices), extent.count)
            name = tree.bound_names(range_.binder)[0].name
            place = f"at row {{}} of `{name}`" if range_.over_rows else f"where {name} = {{}}"
            repetition = Repetition(index, name, place, extent.start, context.is_in_users_code)
            inside.enter_context(opened(context, repetition, range_.span))
            bind(context, range_.binder, extent.element(index), names, range_.source.span, 4)
            indices.append((index, extent.start))
        kept, live = build.TRUE, context.live
        if syntax.condition:
            kept = _filter(context, syntax.condition, (yield evaluate(syntax.condition, names)))
        context.live = build.apply(Op.AND, live, kept)
        body: Value = yield evaluate(syntax.body, names)
        context.live = live
    if functions(body):
        title, hint = "a tensor cannot hold functions", "call the function inside the `for`"
        raise context.error("H306", title, syntax.body.span, hint=hint)
    join, terms = reduce or _tabulate, Terms(syntax.span, tuple(indices), kept)
    made = nesting.mapped(body, Tensor, lambda each: join(context, terms, each))
    return cast(Value, made)


def _filter(context: Context, condition: tree.Expression, value: Value) -> Node:
    node = context.node(value, condition.span)
    if node.rank:
        title = f"a filter tests one number, but this has {counted(node.rank, 'axis', 'axes')}"
        hint = (
            "index it, as in `if x[i] > 0`; to leave out single entries, write `if c then e else 0`"
        )
        raise context.error("H301", title, condition.span, hint=hint)
    return build.mask(node)


@contextmanager
def opened(context: Context, repetition: Repetition, span: Span) -> Iterator[None]:
    """Open an index. The effects that are met meanwhile happen for each of its values."""
    context.enter(repetition, span)
    outside, context.effects = context.effects, []
    yield
    inside, context.effects = walk.effective(context.effects), outside
    context.leave()
    context.effects += walk.effective(_for_every(context.live, repetition.position, inside))
