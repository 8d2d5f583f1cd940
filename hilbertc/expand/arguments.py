"""Giving every parameter of a call its value: by position, by name, or from its default."""

from collections.abc import Callable, Sequence

from hilbertc import nesting
from hilbertc.check.calls import Callee, arrangement, defaults_of, parameter_names
from hilbertc.check.program import Default, Definition
from hilbertc.diagnostics import Span
from hilbertc.expand import records
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value
from hilbertc.ir import build
from hilbertc.nesting import Record
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

# Expands a call of a definition, given its arguments, where they stand and where it does.
Inline = Callable[[Definition, tuple[Value, ...], list[Span], Span], Steps[Value]]
# Expands a local function's default, given the arguments before it and where they stand.
Local = Callable[[tree.Lambda, list[Value], list[Span]], Steps[Value]]


def completed(
    context: Context,
    inline: Inline,
    callee: Callee,
    values: Sequence[Value],
    spans: Sequence[Span],
    keys: Sequence[tree.Key],
    use: tree.Expression,
    local: Local | None = None,
) -> Steps[tuple[list[Value], list[Span]]]:
    """Return a value for each parameter in order, and where each stands."""
    defaults = defaults_of(callee)
    found: list[Value] = []
    places: list[Span] = []
    for at, argument in enumerate(arrangement(callee, len(values), keys, use, context.error)):
        value = None if argument is None else values[argument]
        span = use.span if argument is None else spans[argument]
        if value is None or (at in defaults and isinstance(value, Record)):
            default, effects, known = defaults[at], len(context.effects), context.mark()
            if isinstance(default, Default):
                read, where = [found[x] for x in default.reads], [places[x] for x in default.reads]
                whole = yield inline(default.definition, tuple(read), where, span)
            elif isinstance(default, float):
                whole = Tensor(build.const(default))
            else:
                assert local
                whole = yield local(default, found[:], places[:])
            if value is not None:
                what = f"the default of `{parameter_names(callee)[at]}`"
                whole = records.merged(context, whole, value, what, span)
                if len(nesting.leaves(whole)) == len(nesting.leaves(value)):
                    del context.effects[effects:]  # a default that is not used makes no check
                    context.forget_since(known)
            value = whole
        found.append(value)
        places.append(span)
    return found, places
