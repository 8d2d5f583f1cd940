"""Holding values to their annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from hilbertc.check.program import Definition, Role
from hilbertc.diagnostics import Label, Span
from hilbertc.expand.context import Context
from hilbertc.expand.records import fitted
from hilbertc.expand.values import Names, Tensor, Value, nesting, tensors
from hilbertc.ir import build
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.nesting import having, parts
from hilbertc.syntax import tree
from hilbertc.syntax.printer import show_type

# The sizes that one signature has named so far, and where.
Sizes = dict[str, tuple[Node, Span]]


@dataclass(frozen=True)
class Signature:
    """One call of a definition: where its arguments stand, and the sizes that they have given."""

    definition: Definition
    spans: list[Span]
    sizes: Sizes

    def read(
        self, context: Context, arguments: Sequence[Value], spans: list[Span]
    ) -> tuple[Value, ...]:
        """Hold arguments to the annotations of every clause."""
        values = list(arguments)
        for clause in self.definition.clauses:
            for at, each in enumerate(clause.parameters):
                if isinstance(each, tree.Parameter):
                    what = f"`{each.name}` of `{self.definition.name}`"
                    value = annotated(context, values[at], each.type, self.sizes, what, spans[at])
                    context.name(value, each.name, 1)
                    values[at] = value
        return tuple(values)

    def name_axes(self, context: Context, arguments: Sequence[Value]) -> None:
        """Tell the call in hand what its annotations call the axes of its arguments."""
        axes, shared = context.stack[-1].axes, shared_sizes(context, self.definition)
        for at, value in enumerate(arguments):
            stated = (getattr(x.parameters[at], "type", None) for x in self.definition.clauses)
            if not (types := list(filter(None, stated))):
                axes.doubt(length for each in tensors(value) for length in each.node.shape)
            if any(map(_repeats_a_size, types)):
                context.exact_signatures.append(axes)
            for length, size in (pair for each in types for pair in named_axes(value, each)):
                axes.add(length, size)
                if size.name in shared and len(context.stack) == 1:
                    context.model_axes.add(length, size)

    def size_values(self, context: Context) -> Names:
        """Return the sizes that a body may use as numbers."""
        sizes = (context.model_sizes if self.definition.model else {}) | self.sizes
        return {name: Tensor(size) for name, (size, _) in sizes.items()}


def _repeats_a_size(type_: tree.Type) -> bool:
    """A `Tensor[S, A, S]` says which axes are alike, where a `Tensor[M, N]` may only be general."""
    names = [x.name for x in type_.sizes if x.name] if isinstance(type_, tree.TensorType) else []
    return len(set(names)) < len(names)


def shared_sizes(context: Context, definition: Definition) -> Sizes:
    """Return the sizes that a signature takes from its model's parameters."""
    fields = definition.model.fields.values() if definition.model else ()
    names = (x.name for x in fields if x.role is Role.SIZE and x.name not in definition.parameters)
    return {name: context.model_sizes[name] for name in names}


def named_axes(value: Value, type_: tree.Type | None) -> list[tuple[Node, tree.Size]]:
    """Pair each name in an annotation with the length that it names, in a value that fits it."""
    if isinstance(type_, tree.TupleType | tree.RecordType):
        items = zip(parts(value) or (), type_.items, strict=True)
        return [pair for part, item in items for pair in named_axes(part, item)]
    if isinstance(type_, tree.TensorType) and isinstance(value, Tensor):
        pairs = zip(value.node.shape, type_.sizes, strict=True)
        return [(length, size) for length, size in pairs if size.name]
    return []


def annotated(
    context: Context, value: Value, type_: tree.Type | None, sizes: Sizes, what: str, span: Span
) -> Value:
    """Return a value as its annotation reads it, and demand the sizes that it states."""
    if type_ is None:
        return value
    if not isinstance(type_, tree.TensorType):
        sides = f"the annotation of {what}", "the value given"
        if (fitting := fitted(context, tree.nest_of_type(type_), value, sides, span)) is None:
            title = f"{what} is annotated {show_type(type_)}, but is {nesting(value)}"
            raise context.error("H304", title, span, Label(type_.span, "annotated here"))
        names = [what] * len(type_.items)
        if isinstance(type_, tree.RecordType):
            names = [f"the field `{key.name}` in {what}" for key in type_.keys]
        triples = zip(parts(fitting) or (), type_.items, names, strict=True)
        inner = (annotated(context, x, item, sizes, name, span) for x, item, name in triples)
        return cast(Value, having(fitting, inner))
    node = context.ranked(value, len(type_.sizes), f"{what}, a {show_type(type_)},", span)
    for actual, size in zip(node.shape, type_.sizes, strict=True):
        wanted, first = build.const(size.offset), size.span
        if size.name is not None:
            own = build.apply(Op.SUB, actual, wanted)
            named, first = sizes.setdefault(size.name, (own, size.span))
            context.size_names.append((own, size.name, len(context.stack)))
            wanted = build.apply(Op.ADD, named, wanted)
        context.equate(wanted, actual, f"{what}, a {show_type(type_)}", first, span)
    if type_.element == "Mask" and node.kind is not Kind.MASK:
        _refuse_nan(context, node, what, span)
        return Tensor(build.mask(node))
    return value


def _refuse_nan(context: Context, flags: Node, what: str, span: Span) -> None:
    """Check a doorway's argument, or entries of one, that only a definition calls a mask."""
    is_read = flags.op == Op.GATHER and Gather.of(flags).depth == flags.rank
    whole = flags
    while whole.op in (Op.GATHER, Op.BROADCAST):
        whole = whole.args[0]
    if whole.op == Op.PARAM:
        parts = [f"{what} is a mask, but holds NaN, which is neither true nor false"]
        holds = build.apply(Op.EQ, flags, flags)
        context.expect(holds, parts, [], span, flags if is_read else None)


def as_result(context: Context, value: Value, type_: tree.Type | None, name: str) -> Value:
    """Give a result that is annotated `Index` or `Mask` its dtype."""
    if isinstance(type_, tree.TupleType | tree.RecordType):
        pairs = zip(parts(value) or (), type_.items, strict=True)
        return cast(Value, having(value, (as_result(context, *pair, name) for pair in pairs)))
    if isinstance(value, Tensor) and isinstance(type_, tree.TensorType):
        if type_.element == "Mask":
            return Tensor(value.node, "bool")
        if type_.element == "Index":
            number = build.number(value.node)
            if number.kind is not Kind.INTEGER:
                integer = build.apply(Op.EQ, build.apply(Op.TRUNC, number), number)
                context.check(integer, f"`{name}` returns an Index, but {{}} is not whole", number)
            return Tensor(value.node, "int64")
    return value
