"""Explaining a name that its definition binds, but not where it is used."""

from collections.abc import Iterator

from hilbertc.check.program import Definition
from hilbertc.diagnostics import CompileError, Label, error
from hilbertc.syntax import tree


def out_of_scope(use: tree.Name, definition: Definition) -> CompileError | None:
    """Return an error that shows the nearest binding of an unknown name, if it has one."""
    found = [
        (name, hint)
        for expression in definition.parts()
        for binder, hint in _bindings(expression)
        for name in tree.bound_names(binder)
        if name.name == use.name and name.span != use.span
    ]
    if not found:
        return None
    name, hint = min(found, key=lambda each: abs(each[0].span.start - use.span.start))
    title = f"`{use.name}` is used outside its scope"
    return error("H202", title, use.span, Label(name.span, "it is bound here"), hint=hint)


def _bindings(expression: tree.Expression) -> Iterator[tuple[tree.Binder, str]]:
    """Yield each pattern that an expression binds, with a word on where its names can be used."""
    match expression:
        case tree.Comprehension(ranges=ranges):
            hint = "an index exists only within its brackets: before the `for`, and in later bounds"
            yield from ((each.binder, f"{hint};\nmove this inside them") for each in ranges)
        case tree.Loop(range=range_, carried=carried):
            yield carried, (
                "a carried name exists only in the loop's test and body;\n"
                "bind its last value with `let x ≔ loop … in`, or its first with a `let` before"
            )
            if range_:
                hint = "an index exists only in the loop's test and body; to keep it, carry it"
                yield range_.binder, hint
        case tree.Let(binder=binder, value=tree.Lambda()):
            yield binder, "a local function exists only after its `in`; a `def` can call itself"
        case tree.Let(binder=binder):
            yield binder, "a `let` holds only after its `in`, up to the bracket that encloses it"
        case tree.Lambda(parameters=parameters):
            yield parameters, "a parameter exists only in its function; write several as `(a, b) ↦`"
