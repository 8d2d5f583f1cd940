"""Giving names their values."""

from dataclasses import replace

from hilbertc.check.program import Field, Site
from hilbertc.diagnostics import Label, Span
from hilbertc.expand import records
from hilbertc.expand.context import Context
from hilbertc.expand.values import Names, Tensor, Value, mapped, nesting
from hilbertc.ir import build
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op
from hilbertc.nesting import Record, leaves, paths
from hilbertc.syntax import tree
from hilbertc.syntax.printer import show_binder


def bound(context: Context, site: Site, value: Value) -> Value:
    """Return what a name stands for. Every parameter, `let` and carried value passes here."""
    if context.bindings is not None:
        context.bindings.append((site, value))
    return marked(context, site, value)


def marked(context: Context, site: Site | Field, value: Value) -> Value:
    """If a derivative is taken by a name, make this binding of it differ from every other value."""
    if site not in context.program.differentiated:
        return value
    loops = [x.position.attr for x in context.repetitions if x.position.op == Op.COUNTER]
    iteration = build.apply(Op.ACTIVE, attr=loops[-1]) if loops else build.TRUE
    context.live_reads += 1

    named = zip(leaves(paths(value, site.name or "")), leaves(value), strict=True)
    own_paths = (path for path, leaf in named if isinstance(leaf, Tensor))

    def mark(x: Tensor) -> Tensor:
        path = next(own_paths)
        if x.node.kind is Kind.MASK:  # as a number, it would no longer drop the terms that it masks
            return x
        context.marks += 1
        node = build.apply(Op.MARK, iteration, x.node, attr=(site.name, context.marks, path))
        return replace(x, node=node)

    return mapped(value, mark)


def bind(
    context: Context, binder: tree.Binder, value: Value, names: Names, span: Span, weight: int = 3
) -> None:
    """Add the names of a pattern to `names`, and offer them for the generated code's variables."""
    if isinstance(binder, tree.Name):
        names[binder.name] = bound(context, binder, value)
        context.name(value, binder.name, weight)
    elif isinstance(binder, tree.RecordPattern):
        for each in binder.names:
            bind(context, each, records.field(context, value, each, span), names, span, weight)
    elif isinstance(value, tuple) and len(value) == len(binder):
        for item, part in zip(binder, value, strict=True):
            bind(context, item, part, names, span, weight)
    else:
        title = f"the pattern takes apart a tuple of {len(binder)}, but this is {nesting(value)}"
        hint = "give each part one name; `_` will do for a part that is not needed"
        if isinstance(value, tuple) and len(value) < len(binder):
            given, missing = len(value), show_binder(binder[len(value)])
            title = f"this has {given} parts, but {len(binder)} are wanted: {show_binder(binder)}"
            hint = f"give a value for `{missing}` too, as part {given + 1}"
        elif isinstance(value, Record):
            hint = f"take a record apart by name, as in `{{{', '.join(value.names)}}}`"
        last = context.last_result
        made = [Label(last[1], "it is made here")] if last and last[0] is value else []
        raise context.error("H304", title, span, *made, hint=hint)
