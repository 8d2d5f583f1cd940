"""Records and tuples: reading and replacing fields, making two fit, and going field by field."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from hilbertc import nesting as nests
from hilbertc.diagnostics import Label, Span, nearest
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value, nesting
from hilbertc.ir.operations import Op
from hilbertc.nesting import Record
from hilbertc.syntax import habits, tree

_NO_ATTRIBUTES = "only a record has fields; call functions by bare name, as in `rows(x)`"


def field(context: Context, record: Value, key: tree.Key | tree.Name, whose: Span) -> Value:
    """Return one field of the value that stands at `whose`."""
    if context.bindings is not None and isinstance(key, tree.Key):
        context.bindings.append((key, record))
    if isinstance(record, Record) and key.name in record.names:
        return cast(Value, record.get(key.name))
    if isinstance(record, Record):
        hint = nearest(key.name, record.names) or f"its fields are {', '.join(record.names)}"
        title = f"this record has no field `{key.name}`"
    else:
        hint = _NO_ATTRIBUTES
        title = f"`{key.name}` is no field of this {_described(record)}"
        if isinstance(record, tuple):
            hint = "take a tuple apart with `let (a, b) ≔ … in`"
        elif key.name == "at":
            hint = habits.UPDATE
        elif isinstance(record, Tensor) and record.node.varies and record.node.op != Op.PARAM:
            hint += ";\nif a doorway's parameter is the record, annotate it, as `p: {x: Scalar}`"
    is_near = whose.source is key.span.source and whose.line == key.span.line
    origin = [] if is_near else [Label(whose, "it comes from here")]
    raise context.error("H309", title, key.span, *origin, hint=hint)


def _described(value: Any) -> str:
    """Say what sort of thing a value is, or a part of an annotation."""
    if isinstance(value, tuple):
        return f"tuple of {len(value)}"
    if isinstance(value, Record):
        return "record"
    return "tensor" if isinstance(value, tree.TensorType) else nesting(value)


def replaced(context: Context, record: Value, place: tree.Access, value: Value) -> Value:
    """Return a record in which the field at a place, such as `r.a.b`, has another value."""
    levels = []
    for step in place.steps:
        levels.append((cast(Record, record), step.key.name))
        record = field(context, record, step.key, step.record.span)
    for outer, name in reversed(levels):
        value = outer.replaced(name, value)
    return value


def fitted(
    context: Context, like: Any, value: Value, sides: tuple[str, str], span: Span, path: str = ""
) -> Value | None:
    """Return a value that nests as `like` does, with its fields in that order.

    Where a field is to blame for a difference, this raises, with `sides` for what to call the two.
    For any other difference it returns None, and the caller says what is wrong.
    """
    if isinstance(like, Record) and isinstance(value, Record):
        _compare_names(context, like, value, sides, span, path)
        pairs = [(x, value.get(name), f"{path}.{name}") for name, x in like.items()]
    elif isinstance(like, tuple) and isinstance(value, tuple) and len(like) == len(value):
        pairs = [(a, b, path) for a, b in zip(like, value, strict=True)]
    elif nests.parts(like) is None and nests.parts(value) is None:
        return value
    elif path:
        a, b = (_described(each) for each in (like, value))
        title = f"the field `{path[1:]}` is a {a} in {sides[0]}, but a {b} in {sides[1]}"
        raise context.error("H309", title, span)
    else:
        return None
    inner = [fitted(context, a, b, sides, span, at) for a, b, at in pairs]
    return None if None in inner else cast(Value, nests.having(like, inner))


def _compare_names(
    context: Context, a: Record, b: Record, sides: tuple[str, str], span: Span, path: str
) -> None:
    only = [[x for x in one.names if x not in other.names] for one, other in ((a, b), (b, a))]
    if any(only):
        side = 1 if only[1] else 0
        name = f"{path}.{only[side][0]}"[1:]
        title = f"{sides[side]} has a field `{name}` that {sides[1 - side]} lacks"
        hint = "two records fit if they have the same fields, in any order"
        raise context.error(
            "H309", title, span, hint=nearest(only[side][0], only[1 - side]) or hint
        )


def fieldwise(
    context: Context,
    values: Sequence[Value],
    span: Span,
    change: Callable[[list[Value]], Value],
    sides: tuple[str, str] = ("the first operand", "the other"),
    path: str = "",
) -> Value:
    """Apply what works on tensors to each field of some nests. A tensor goes with every field."""
    first = next((each for each in values if nests.parts(each) is not None), None)
    if first is None:
        with context.in_field(path):
            return change(list(values))
    count, columns = len(nests.parts(first) or ()), []
    for each in values:
        if isinstance(first, Record) and isinstance(each, Record):
            _compare_names(context, first, each, sides, span, path)
            columns.append([each.get(name) for name in first.names])
        elif isinstance(first, tuple) and isinstance(each, tuple) and len(each) == count:
            columns.append(list(each))
        elif nests.parts(each) is None:
            columns.append([each] * count)
        else:
            where = f"in the field `{path[1:]}`, " if path else ""
            title = f"{where}one operand is {nesting(first)} and another {nesting(each)}"
            raise context.error("H304", title, span, hint="they must have the same parts")
    context.step(count)
    steps = [f".{name}" for name in first.names] if isinstance(first, Record) else [""] * count
    rows = zip(zip(*columns, strict=True), steps, strict=True)
    made = [fieldwise(context, row, span, change, sides, path + step) for row, step in rows]
    return cast(Value, nests.having(first, made))


def spread(value: Value, like: Any) -> Value:
    """Return a value in which each tensor is repeated, wherever `like` has a nest in its place."""
    wanted, given = nests.parts(like), nests.parts(value)
    if wanted is None:
        return value
    inner = given or (value,) * len(wanted)
    return cast(Value, nests.having(like, map(spread, inner, wanted)))


def merged(context: Context, default: Value, given: Value, what: str, span: Span) -> Value:
    """Return a default in which the fields of the record given for it are replaced."""
    if not isinstance(default, Record) or not isinstance(given, Record):
        return given
    for name, value in given.items():
        if name not in default.names:
            hint = nearest(name, default.names) or f"its fields are {', '.join(default.names)}"
            raise context.error("H309", f"{what} has no field `{name}`", span, hint=hint)
        inner = merged(context, default.get(name), value, f"`{name}` in {what}", span)
        default = default.replaced(name, inner)
    return default
