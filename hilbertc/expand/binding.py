"""Giving names their values."""

from hilbertc.check.program import Site
from hilbertc.diagnostics import Span
from hilbertc.expand.context import Context
from hilbertc.expand.values import Names, Value, nesting
from hilbertc.syntax import tree


def bound(context: Context, site: Site, value: Value) -> Value:
    """Return what a name stands for. Every parameter, `let` and carried value passes here."""
    if context.bindings is not None:
        context.bindings.append((site, value))
    return value


def bind(
    context: Context, binder: tree.Binder, value: Value, names: Names, span: Span, weight: int = 3
) -> None:
    """Add the names of a pattern to `names`, and offer them for the generated code's variables."""
    if isinstance(binder, tree.Name):
        names[binder.name] = bound(context, binder, value)
        context.name(value, binder.name, weight)
    elif isinstance(value, tuple) and len(value) == len(binder):
        for item, part in zip(binder, value, strict=True):
            bind(context, item, part, names, span, weight)
    else:
        title = f"the pattern takes apart a tuple of {len(binder)}, but this is {nesting(value)}"
        hint = "give each part one name; `_` will do for a part that is not needed"
        raise context.error("H304", title, span, hint=hint)
