"""Inlining: expressions are evaluated with nodes for values, so calls leave no trace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from hilbertc.check.program import Builtin, Definition, Field, Recursion
from hilbertc.check.ranks import bounded
from hilbertc.diagnostics import Span
from hilbertc.expand import builtins, loops, models
from hilbertc.expand.annotations import Sizes, annotated, as_result
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value, nesting, tensors
from hilbertc.ir import build
from hilbertc.ir.build import FALSE, TRUE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

DEEPEST_CALLS = 5_000
_GUARDED_CALL_STEPS = 8  # about what it costs to expand one, beside its operations
Names = dict[str, Value]
Outcome = tuple[Node, Value] | None  # when the leaves in question are reached, and what they give

_NOT_TAIL = """\
carry the result in a parameter, so that the call is the last thing done:
def total(0, acc) ≔ acc
def total(k, acc) ≔ total(k − 1, acc + k)"""


def call(
    context: Context,
    definition: Definition,
    arguments: tuple[Value, ...],
    spans: list[Span],
    at: Span,
) -> Steps[Value]:
    """Expand a call that stands at `at`, with arguments that stand at `spans`."""
    # A call with no check or loop in it is the same in every branch, and is expanded just once.
    anywhere, here = (definition, arguments, None), (definition, arguments, context.live)
    if anywhere in context.calls:
        return context.calls[anywhere]
    if here in context.calls:
        context.live_reads += 1
        return context.calls[here]
    reads = context.live_reads
    _refuse_bottomless(context, definition, arguments, at)
    context.stack.append((definition, at, arguments))
    sizes = models.shared_sizes(context, definition)
    arguments = _read(context, definition, arguments, spans, sizes)
    if context.program.recursion[definition] is Recursion.TAIL:
        follow = partial(_follow, context, definition, spans, sizes)
        result: Value = yield loops.expand_loop(context, definition, arguments, follow, at)
    else:
        outcome = yield _Body(context, definition, None).clauses(arguments, spans)
        result = outcome[1]
    for clause in definition.clauses:
        what = f"the result of `{definition.name}`"
        result = annotated(context, result, clause.result, sizes, what, clause.body.span)
        result = as_result(context, result, clause.result, definition.name)
    context.stack.pop()
    if not definition.is_doorway and result not in arguments:
        context.name(result, definition.name, 2)
    if context.live_reads == reads:
        context.calls[anywhere] = result
    else:
        context.calls[here] = result
        context.step(_GUARDED_CALL_STEPS)
    return result


def _refuse_bottomless(
    context: Context, definition: Definition, arguments: tuple[Value, ...], at: Span
) -> None:
    """A recursion has a known depth only if each call changes some constant argument."""
    if context.stack and context.stack[-1][0] is definition:
        before = {(at, leaf) for at, leaf in enumerate(tensors(context.stack[-1][2]))}
        now = enumerate(tensors(arguments))
        if all(leaf.node.op != Op.CONST or (at, leaf) in before for at, leaf in now):
            title = f"`{definition.name}` calls itself outside tail position"
            title += ", to a depth that is not known when compiling"
            raise context.error("H402", title, at, hint=_NOT_TAIL)
    if len(context.stack) >= DEEPEST_CALLS:
        title = f"`{definition.name}` is expanded more than {DEEPEST_CALLS:,} calls deep"
        raise context.error("H503", title, at, hint=_NOT_TAIL)


def _read(
    context: Context,
    definition: Definition,
    arguments: tuple[Value, ...],
    spans: list[Span],
    sizes: Sizes,
) -> tuple[Value, ...]:
    """Hold arguments to the annotations of every clause."""
    values = list(arguments)
    for clause in definition.clauses:
        for at, parameter in enumerate(clause.parameters):
            if isinstance(parameter, tree.Parameter):
                what = f"`{parameter.name}` of `{definition.name}`"
                values[at] = annotated(context, values[at], parameter.type, sizes, what, spans[at])
                context.name(values[at], parameter.name, 1)
    return tuple(values)


def _follow(
    context: Context,
    definition: Definition,
    spans: list[Span],
    sizes: Sizes,
    arguments: tuple[Value, ...],
    onward: bool,
) -> Steps[loops.Turn]:
    body = _Body(context, definition, onward, dict(sizes))
    outcome: Outcome = yield body.clauses(arguments, spans)
    if outcome is None:
        title = f"`{definition.name}` never ends: every branch calls it again"
        raise context.error("H403", title, definition.span, hint="add a base case")
    return loops.Turn(*outcome, body.decided, body.matched)


@dataclass
class _Body:
    """Follows one definition to its leaves.

    For a loop, `onward` picks the leaves: the tail calls, which give their arguments, or the rest.
    """

    context: Context
    definition: Definition
    onward: bool | None
    sizes: Sizes = field(default_factory=dict)
    decided: int = 0  # how many effects had been met when the last exit was decided
    matched: set[Node] = field(default_factory=set)

    def clauses(
        self, arguments: tuple[Value, ...], spans: list[Span], at: int = 0
    ) -> Steps[Outcome]:
        context, clauses = self.context, self.definition.clauses
        names, matches, given = {}, [], []
        for parameter, value, span in zip(clauses[at].parameters, arguments, spans, strict=True):
            if isinstance(parameter, tree.Parameter):
                names[parameter.name] = value
            else:
                given.append(context.ranked(value, 0, "what is matched against a number", span))
                matches.append(build.apply(Op.EQ, given[-1], build.const(parameter.value)))
        self.matched.update(given)
        if at == len(clauses) - 1:
            if matches:
                message = f"no clause of `{self.definition.name}` matches "
                context.check(build.both(matches), message + ", ".join(["{}"] * len(given)), *given)
            outcome: Outcome = yield self._tail(clauses[at].body, names)
        else:
            outcome = yield self._branch(
                build.both(matches),
                (partial(self._tail, clauses[at].body, names), [clauses[at].body]),
                (
                    partial(self.clauses, arguments, spans, at + 1),
                    [c.body for c in clauses[at + 1 :]],
                ),
                clauses[at].body.span,
            )
        return outcome

    def _has_leaf(self, expression: tree.Expression) -> bool:
        recurs = self.context.program.reaches_self
        if self.onward is not False:
            return self.onward is None or expression in recurs
        work = [expression]
        while work:
            if (each := work.pop()) not in recurs:
                return True
            work += tree.children(each)[1:] if isinstance(each, tree.Let | tree.If) else ()
        return False

    def _branch(
        self,
        condition: Node,
        then: tuple[Callable[[], Steps[Outcome]], list[tree.Expression]],
        otherwise: tuple[Callable[[], Steps[Outcome]], list[tree.Expression]],
        span: Span,
    ) -> Steps[Outcome]:
        context, live, met = self.context, self.context.live, len(self.context.effects)
        recurs = context.program.reaches_self
        wanted = [any(map(self._has_leaf, bodies)) for _, bodies in (then, otherwise)]
        sides: list[tuple[Node, Value]] = []
        for taken, (side, bodies), has_leaf in zip(
            (condition, build.apply(Op.NOT, condition)), (then, otherwise), wanted, strict=True
        ):
            if self.onward is None and taken is FALSE and any(body in recurs for body in bodies):
                continue
            if not has_leaf:
                self.decided = max(self.decided, met)
                continue
            if not condition.rank and (all(wanted) or self.onward):
                context.live = build.apply(Op.AND, live, taken)
            if outcome := (yield side()):
                sides.append((build.both([taken, outcome[0]]), outcome[1]))
            context.live = live
        if len(sides) < 2:
            return sides[0] if sides else None
        (a, first), (b, second) = sides
        always = a is build.both([condition]) and b is build.apply(Op.NOT, condition)
        reached = TRUE if always or not self.onward else build.apply(Op.OR, a, b)
        return reached, builtins.choose(context, condition, first, second, span)

    def _tail(self, expression: tree.Expression, names: Names) -> Steps[Outcome]:
        context = self.context
        recurs = expression in context.program.reaches_self
        if not self._has_leaf(expression):
            return None
        if isinstance(expression, tree.Let):
            names = dict(names)
        while isinstance(expression, tree.Let):
            value = yield self._value(expression.value, names)
            _bind(context, expression.binder, value, names, expression.value.span)
            expression = expression.body
        if isinstance(expression, tree.If):
            tested, span = (
                yield self._value(expression.condition, names)
            ), expression.condition.span
            if expression in context.program.reaches_self:
                context.ranked(tested, 0, "the condition of a recursive `if`", span)
            outcome: Outcome = yield self._branch(
                build.mask(context.node(tested, span)),
                (partial(self._tail, expression.then, names), [expression.then]),
                (partial(self._tail, expression.otherwise, names), [expression.otherwise]),
                expression.span,
            )
            return outcome
        if self.onward and recurs and isinstance(expression, tree.Call):
            arguments = tuple((yield self._values(expression.arguments, names)))
            spans = [each.span for each in expression.arguments]
            return TRUE, _read(context, self.definition, arguments, spans, self.sizes)
        return TRUE, (yield self._value(expression, names))

    def _values(self, expressions: tuple[tree.Expression, ...], names: Names) -> Steps[list[Value]]:
        values = []
        for expression in expressions:
            if not isinstance(expression, tree.Text):
                values.append((yield self._value(expression, names)))
        return values

    def _value(self, expression: tree.Expression, names: Names) -> Steps[Value]:
        context, inside = self.context, tree.children(expression)
        context.step()
        match expression:
            case tree.Number(value=value):
                return Tensor(build.const(value))
            case tree.Let() | tree.If():
                body = _Body(context, self.definition, None)
                return cast(Value, (yield body._tail(expression, names))[1])
            case tree.Name() | tree.Call():
                name = expression if isinstance(expression, tree.Name) else expression.callee
                target = context.program.targets.get(name)
                if target is None:
                    return names[name.name]
                if isinstance(target, Builtin) and target.name == "expect" and not context.checked:
                    return cast(Value, (yield self._value(inside[1], names)))
                values = yield self._values(inside, names)
                if isinstance(target, Builtin):
                    return builtins.call(context, target.name, expression, values)
                if isinstance(target, Field):
                    return models.read(context, target, values)
                spans = [each.span for each in inside]
                inlined = call(context, target, tuple(values), spans, expression.span)
                return cast(Value, (yield inlined))
        values = yield self._values(inside, names)
        match expression:
            case tree.Operation():
                return Tensor(builtins.operate(context, expression, values))
            case tree.Index():
                return Tensor(builtins.index(context, expression, values))
            case tree.Literal():
                return Tensor(builtins.literal(context, expression, values))
        return bounded(tuple(values), expression)


def _bind(context: Context, binder: tree.Binder, value: Value, names: Names, span: Span) -> None:
    if isinstance(binder, tree.Name):
        names[binder.name] = value
        context.name(value, binder.name, 3)
    elif isinstance(value, Tensor) or len(value) != len(binder):
        title = f"`let` takes apart a tuple of {len(binder)}, but this is {nesting(value)}"
        raise context.error("H304", title, span)
    else:
        for item, part in zip(binder, value, strict=True):
            _bind(context, item, part, names, span)
