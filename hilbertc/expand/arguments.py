"""Giving every parameter of a call its value: by position, by name, or from its default."""

from collections.abc import Callable, Sequence

from hilbertc import nesting
from hilbertc.check.calls import Callee, arrangement
from hilbertc.check.program import Definition
from hilbertc.diagnostics import Span
from hilbertc.expand import records
from hilbertc.expand.context import Context
from hilbertc.expand.values import Value
from hilbertc.nesting import Record
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

# Expands a call of a definition, given its arguments, where they stand and where it does.
Inline = Callable[[Definition, tuple[Value, ...], list[Span], Span], Steps[Value]]


def completed(
    context: Context,
    inline: Inline,
    callee: Callee,
    values: Sequence[Value],
    spans: Sequence[Span],
    keys: Sequence[tree.Key],
    use: tree.Expression,
) -> Steps[tuple[list[Value], list[Span]]]:
    """Return a value for each parameter in order, and where each stands."""
    defaults = callee.defaults if isinstance(callee, Definition) else {}
    found: list[Value] = []
    places: list[Span] = []
    for at, argument in enumerate(arrangement(callee, len(values), keys, use, context.error)):
        value = None if argument is None else values[argument]
        span = use.span if argument is None else spans[argument]
        if value is None or (at in defaults and isinstance(value, Record)):
            default, effects, known = defaults[at], len(context.effects), context.mark()
            read = tuple(found[each] for each in default.reads)
            whole = yield inline(default.definition, read, [places[x] for x in default.reads], span)
            if value is not None:
                what = default.definition.result_title
                whole = records.merged(context, whole, value, what, span)
                if len(nesting.leaves(whole)) == len(nesting.leaves(value)):
                    del context.effects[effects:]  # a default that is not used makes no check
                    context.forget_since(known)
            value = whole
        found.append(value)
        places.append(span)
    return found, places
