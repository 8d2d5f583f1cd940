"""Inlining: expressions are evaluated with nodes for values, so calls leave no trace."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from hilbertc import trampoline
from hilbertc.check.arguments import called_value, miscount
from hilbertc.check.calls import is_by_position
from hilbertc.check.functions import Closure, Named, captured_by
from hilbertc.check.limits import bounded
from hilbertc.check.program import Builtin, Definition, Field
from hilbertc.diagnostics import CompileError, Label, Span
from hilbertc.expand import calls, comprehensions, in_place, indexing, models, operators, records
from hilbertc.expand.arguments import completed
from hilbertc.expand.binding import bind
from hilbertc.expand.branches import Branches
from hilbertc.expand.context import Context, Frame
from hilbertc.expand.keywords import keywords_of, review_call
from hilbertc.expand.nans.sites import noted, noted_call
from hilbertc.expand.use import Use
from hilbertc.expand.values import Keyword, Names, Tensor, Value, nesting
from hilbertc.ir import build
from hilbertc.ir.operations import Op
from hilbertc.nesting import Record
from hilbertc.syntax import tree
from hilbertc.syntax.printer import show_binder
from hilbertc.trampoline import Steps


def evaluate(context: Context, expression: tree.Expression, names: Names) -> Steps[Value]:
    context.step()
    if isinstance(expression, tree.Name) and expression in context.program.binders:
        return _local(context, expression, names)
    again = partial(evaluate, context)
    value: Value
    match expression:
        case tree.Number():
            value = Tensor(build.const(expression.value))
        case tree.Let() | tree.If():
            _, value = yield Branches(context, again).tail(expression, names)
        case tree.Name() | tree.Call():
            value = yield _use(context, expression, names)
        case tree.Lambda():
            home = context.stack[-1].definition
            value = Closure(expression, captured_by(expression, names), home)
        case tree.Apply(function=callee, arguments=arguments):
            function, *values = yield _values(context, (callee, *arguments), names)
            value = yield _call(context, function, values, expression)
        case tree.Comprehension():
            value = yield comprehensions.expand(context, expression, None, names, again)
        case tree.Loop():
            value = yield in_place.expand(context, expression, names, again)
        case _:
            values = yield _values(context, tree.children(expression), names)
            value = _combined(context, expression, values)
    return noted(context, expression, value) if context.refuses_nans else value


def _values(
    context: Context, expressions: Sequence[tree.Expression], names: Names
) -> Steps[list[Value]]:
    unquoted = (each for each in expressions if not isinstance(each, tree.Text))
    return trampoline.each([evaluate(context, each, names) for each in unquoted])


def _spans(expressions: Sequence[tree.Expression]) -> list[Span]:
    return [each.span for each in expressions if not isinstance(each, tree.Text)]


def _combined(context: Context, expression: tree.Expression, values: list[Value]) -> Value:
    made: Value
    match expression:
        case tree.Operation(operator="matmul"):
            return Tensor(operators.matrix_product(context, expression, values))
        case tree.Operation():
            operate = partial(operators.operate, context, expression)
            made = records.fieldwise(context, values, expression.span, lambda x: Tensor(operate(x)))
        case tree.Literal() if values and isinstance(values[0], Record):
            return _listed_records(context, expression, values)
        case tree.Literal():
            return Tensor(operators.literal(context, expression, values))
        case tree.Index() | tree.Update():
            return _at_indices(context, expression, values)
        case tree.Access(record=record, key=key):
            return records.field(context, values[0], key, record.span)
        case tree.Replacement(place=place):
            made = records.replaced(context, values[0], place, values[1])
        case tree.Record(keys=keys):
            made = Record(tuple(key.name for key in keys), tuple(values))
        case _:
            made = tuple(values)
    return bounded(made, expression)


def _listed_records(context: Context, listing: tree.Literal, values: list[Value]) -> Value:
    """A literal of records is a record of literals, as a comprehension of them is."""
    for value, item in zip(values, listing.items, strict=True):
        sides = "the first item", "this item"
        if records.fitted(context, values[0], value, sides, item.span) is None:
            title = f"the first item is {nesting(values[0])}, but this is {nesting(value)}"
            raise context.error("H304", title, item.span)
    listed = partial(operators.literal, context, listing)
    return records.fieldwise(context, values, listing.span, lambda items: Tensor(listed(items)))


def _at_indices(context: Context, place: tree.Index | tree.Update, values: list[Value]) -> Value:
    """Read or update a tensor, or every tensor of a record."""
    table, *rest = values
    if isinstance(table, Tensor):
        context.read_by_position.add(table.node)

    def one(given: list[Value]) -> Value:
        if isinstance(place, tree.Index):
            return Tensor(indexing.read(context, place, [given[0], *rest]))
        return Tensor(indexing.update(context, place, [given[0], *rest[:-1], given[1]]))

    given = [table] if isinstance(place, tree.Index) else [table, rest[-1]]
    if isinstance(table, Record):
        return records.fieldwise(context, given, place.span, one)
    return one(given)


def _use(context: Context, use: tree.Name | tree.Call, names: Names) -> Steps[Value]:
    """Evaluate a name, or a call of one."""
    name, arguments = use.callee if isinstance(use, tree.Call) else use, tree.children(use)
    target = context.program.targets.get(name)
    if isinstance(target, Builtin) and (terms := context.program.reduced_by(use)):
        again = partial(evaluate, context)
        return cast(
            Value, (yield comprehensions.expand(context, terms, target.reduce, names, again))
        )
    if isinstance(target, Builtin) and target.only_checked and not context.checked:
        return cast(Value, (yield evaluate(context, arguments[1], names)))
    values = yield _values(context, arguments, names)
    if isinstance(target, Field):
        return models.read(context, target, values)
    callee: Value
    if target is None:
        callee = _local(context, name, names)
    elif target.parameters:
        callee = Named(target, name in context.program.reaches_self)
    else:
        callee = yield apply(context, Named(target), [], [], use)
    if use is name or (target and not target.parameters and not values):
        return callee
    return cast(Value, (yield _call(context, callee, values, use)))


def _call(
    context: Context, function: Value, values: list[Value], use: tree.Name | tree.Call | tree.Apply
) -> Steps[Value]:
    """Expand a call as it is written."""
    spans = _spans(() if isinstance(use, tree.Name) else use.arguments)
    steps = apply(context, function, values, spans, use, tree.keys_of(use))
    keywords = keywords_of(use, values)
    return _following(context, keywords, steps) if keywords else steps


def _following(context: Context, keywords: list[Keyword], call: Steps[Value]) -> Steps[Value]:
    context.keywords += keywords
    result: Value = yield call
    del context.keywords[-len(keywords) :]
    return result


def _local(context: Context, name: tree.Name, names: Names) -> Value:
    if name.name not in names:
        title = f"the size `{name.name}` is not known here, since only the result has it"
        hint = "name it in the annotation of a parameter, or compute it"
        raise context.error("H202", title, name.span, hint=hint)
    return names[name.name]


def apply(
    context: Context,
    function: Value,
    values: list[Value],
    spans: list[Span],
    use: tree.Expression,
    keys: Sequence[tree.Key] = (),
) -> Steps[Value]:
    """Expand a call of a function value. Arguments stand at `spans`, and `keys` name the last."""
    match function:
        case Named(target=Builtin() as builtin):
            if builtin.text is None:
                values, spans = yield _arguments(context, builtin, values, spans, use, keys)
            made = _builtin(
                Use(context, builtin, _in_order(use, spans), values, spans, partial(apply, context))
            )
            result = (yield made) if isinstance(made, Generator) else made
        case Named(target=Definition() as definition):
            values, spans = yield _arguments(context, definition, values, spans, use, keys)
            again = partial(evaluate, context)
            result = yield calls.call(context, definition, tuple(values), spans, use.span, again)
            _note_result(context, result, definition, definition.clauses[-1].body)
        case Closure(syntax=syntax):
            values, spans = yield _arguments(context, syntax, values, spans, use, keys, function)
            names = dict(function.captured)
            for parameter, value, span in zip(syntax.parameters, values, spans, strict=True):
                bind(context, parameter, value, names, span, 0)
            own, depth = [*map(show_binder, syntax.parameters)], len(context.repetitions)
            frame = Frame(function.home, use.span, own, tuple(values), depth, is_local=True)
            calls.enter(context, frame)
            result = yield evaluate(context, syntax.body, names)
            context.end_call(result)
            _note_result(context, result, function.home, syntax.body)
        case _:
            raise _no_function(context, function, use)
    if context.refuses_nans and isinstance(function, Named):
        return noted_call(context, use, function.target, result)
    return cast(Value, result)


def _note_result(context: Context, result: Value, home: Definition, body: tree.Expression) -> None:
    """Keep where a user's tuple is made, in case a pattern far away finds that it does not fit."""
    is_known = context.last_result and context.last_result[0] is result
    if isinstance(result, tuple) and not home.module.is_prelude and not is_known:
        context.last_result = result, tree.last_part(body).span


def _builtin(use: Use) -> Any:
    """Return a builtin's value, or the steps to it."""
    if not use.builtin.is_entrywise:
        return use.builtin.expand(use)
    return records.fieldwise(
        use.context, use.values, use.span, lambda x: use.builtin.expand(replace(use, values=x))
    )


def _in_order(use: tree.Expression, spans: list[Span]) -> tree.Expression:
    """Return a call with its named arguments where their parameters are, as `spans` has them."""
    if not isinstance(use, tree.Call) or not use.keys:
        return use
    places = {each.span: each for each in use.arguments}
    if places.keys() != set(spans):  # they are in order already, or another function's
        return use
    return replace(use, arguments=tuple(places[span] for span in spans), keys=())


def _arguments(
    context: Context,
    callee: Builtin | Definition | tree.Lambda,
    values: list[Value],
    spans: list[Span],
    use: tree.Expression,
    keys: Sequence[tree.Key],
    closure: Closure[Value] | None = None,
) -> Steps[tuple[list[Value], list[Span]]]:
    """Return a value for each parameter in order, and where each stands."""

    def local(default: tree.Lambda, earlier: list[Value], places: list[Span]) -> Steps[Value]:
        assert closure
        return apply(context, replace(closure, syntax=default), earlier, places, use)

    if not is_by_position(callee, keys):
        inline = partial(calls.call, context, evaluate=partial(evaluate, context))
        values, spans = yield completed(context, inline, callee, values, spans, keys, use, local)
    name = "this function" if isinstance(callee, tree.Lambda) else f"`{callee.name}`"
    variadic = isinstance(callee, Builtin) and callee.variadic
    if title := miscount(name, len(callee.parameters), len(values), variadic):
        origin = [] if isinstance(callee, Builtin) else [Label(callee.span, "it is defined here")]
        hint = "give one argument for each parameter; a tuple counts as one"
        raise context.error("H201", title, use.span, *origin, hint=hint)
    if context.keywords:
        review_call(context, callee, values, use)
    return values, spans


def _no_function(context: Context, value: Value, use: tree.Expression) -> CompileError:
    if isinstance(use, tree.Apply) and isinstance(use.function, tree.Access):
        title = f"the field `{use.function.key.name}` is a {nesting(value)}, not a function"
        hint = f"to multiply, write `{use.function.name} · (…)`;\n" * (len(use.arguments) == 1)
        hint += "Hilbert has no methods: call functions by bare name, as in `sum(x)`"
        return context.error("H203", title, use.function.key.span, hint=hint)
    if not isinstance(use, tree.Call) or isinstance(
        context.program.targets.get(use.callee), Builtin
    ):
        hint = "write a function as `x ↦ …`, and a product as `a · (b)`"
        return context.error(
            "H203", f"expected a function, found a {nesting(value)}", use.span, hint=hint
        )
    title, hint = called_value(use)
    if isinstance(value, Tensor) and value.node.op == Op.PARAM:
        hint += ";\na function cannot cross a doorway, so pass it from a `fn` to a `def`"
    return context.error("H203", title, use.callee.span, hint=hint)
