"""The tree of a Hilbert file. Nodes compare by identity, so they are cheap keys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hilbertc import nesting
from hilbertc.diagnostics import Span


@dataclass(frozen=True, eq=False)
class Number:
    span: Span
    value: float


@dataclass(frozen=True, eq=False)
class Text:
    span: Span
    value: str


@dataclass(frozen=True, eq=False)
class Name:
    span: Span
    name: str


@dataclass(frozen=True, eq=False)
class Key:
    """The name of a field or of an argument, which no scope holds."""

    span: Span
    name: str


@dataclass(frozen=True, eq=False)
class Call:
    """`keys` names the last of the arguments.

    `∂ e / ∂ x` is a call too, of the name `PARTIAL`, which no program can define.
    """

    span: Span
    callee: Name
    arguments: tuple[Expression, ...]
    keys: tuple[Key, ...] = ()


@dataclass(frozen=True, eq=False)
class Operation:
    """An operator, by its name in `OPERATORS`, on one or two operands."""

    span: Span
    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Index:
    span: Span
    table: Expression
    indices: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Slice:
    """`start:stop`, which stands only among the indices of a read or an update."""

    span: Span
    start: Expression | None
    stop: Expression | None


@dataclass(frozen=True, eq=False)
class Tuple:
    span: Span
    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Record:
    span: Span
    keys: tuple[Key, ...]
    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Access:
    """`record.key`."""

    span: Span
    record: Expression
    key: Key

    @property
    def steps(self) -> list[Access]:
        """Each access of a chain such as `r.a.b`, from the first."""
        found = [self]
        while isinstance(found[-1].record, Access):
            found.append(found[-1].record)
        return found[::-1]

    @property
    def name(self) -> str:
        """The chain as a message names it."""
        steps = self.steps
        return ".".join([getattr(steps[0].record, "name", "…"), *(x.key.name for x in steps)])


@dataclass(frozen=True, eq=False)
class Replacement:
    """The value of `let r.x ≔ value`, which is r with another x.

    For `let r.q[i] ≔ v`, the value is an `Update` of `r.q`.
    """

    span: Span
    place: Access
    value: Expression


@dataclass(frozen=True, eq=False)
class Literal:
    span: Span
    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Let:
    span: Span
    binder: Binder
    value: Expression
    body: Expression


@dataclass(frozen=True, eq=False)
class If:
    span: Span
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(frozen=True, eq=False)
class Update:
    """The value of `let table[indices] ≔ value`, or with `+=` if it `adds`."""

    span: Span
    table: Name | Access
    indices: tuple[Expression, ...]
    value: Expression
    adds: bool


@dataclass(frozen=True, eq=False)
class Range:
    """`start ≤ binder < source`, or `binder in source` if it runs `over_rows`."""

    span: Span
    binder: Binder
    source: Expression
    over_rows: bool
    start: Expression | None = None

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (self.start, self.source) if self.start else (self.source,)


@dataclass(frozen=True, eq=False)
class Comprehension:
    """`[body for ranges if condition]`. As an argument with no brackets, it `is_bare`."""

    span: Span
    body: Expression
    ranges: tuple[Range, ...]
    is_bare: bool
    condition: Expression | None = None


@dataclass(frozen=True, eq=False)
class Loop:
    """`loop carried ≔ firsts for range while condition do body`, or a `scan`."""

    span: Span
    is_scan: bool
    carried: tuple[Name, ...]
    firsts: tuple[Expression, ...]
    range: Range | None
    condition: Expression | None
    body: Expression

    @property
    def keyword(self) -> str:
        return "scan" if self.is_scan else "loop"


@dataclass(frozen=True, eq=False)
class Lambda:
    """`(parameters) ↦ body`, which is also the value of `let f(parameters) ≔ body`.

    Only the latter has `defaults`. Each is a function of all the parameters before its own.
    """

    span: Span
    parameters: tuple[Binder, ...]
    body: Expression
    defaults: tuple[Lambda, ...] = ()


@dataclass(frozen=True, eq=False)
class Apply:
    """A call of a function that has no name, as in `shifted(1)(x)`."""

    span: Span
    function: Expression
    arguments: tuple[Expression, ...]
    keys: tuple[Key, ...] = ()


@dataclass(frozen=True, eq=False)
class RecordPattern:
    span: Span
    names: tuple[Name, ...]


Expression = (Number | Text | Name | Call | Operation | Index | Tuple | Literal | Let | If) | (
    Update | Comprehension | Loop | Lambda | Apply | Record | Access | Replacement | Slice
)
Binder = Name | RecordPattern | tuple["Binder", ...]
PARTIAL = "∂"

# Each operator's spellings, the one that hilbertc prints first.
OPERATORS = {
    "or": ("∨", "or"),
    "and": ("∧", "and"),
    "not": ("¬", "not"),
    "eq": ("=", "=="),
    "ne": ("≠", "!="),
    "lt": ("<",),
    "le": ("≤", "<="),
    "gt": (">",),
    "ge": ("≥", ">="),
    "add": ("+",),
    "sub": ("−", "-"),
    "mul": ("·", "*"),
    "div": ("/",),
    "matmul": ("@",),
    "pow": ("^",),
}
COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})


@dataclass(frozen=True, eq=False)
class Size:
    """`name + offset`, or just `offset` where there is no name."""

    span: Span
    name: str | None
    offset: int


@dataclass(frozen=True, eq=False)
class TensorType:
    """`Scalar`, `Tensor`, `Index` or `Mask`, with a size for each axis."""

    span: Span
    element: str
    sizes: tuple[Size, ...]


@dataclass(frozen=True, eq=False)
class TupleType:
    span: Span
    items: tuple[Type, ...]


@dataclass(frozen=True, eq=False)
class RecordType:
    span: Span
    keys: tuple[Key, ...]
    items: tuple[Type, ...]


Type = TensorType | TupleType | RecordType


@dataclass(frozen=True, eq=False)
class Parameter:
    """One that is a `pattern` binds that pattern's names, and is called after them: `w_b`."""

    span: Span
    name: str
    type: Type | None
    default: Expression | None = None
    pattern: Binder | None = None


@dataclass(frozen=True, eq=False)
class Clause:
    """One `def` or `fn` line. A number among its parameters matches that value.

    The body of a block is a tuple, with a value for each weight that it `assigns`.
    """

    name: Name
    is_doorway: bool
    parameters: tuple[Parameter | Number, ...]
    result: Type | None
    body: Expression
    comment: str
    assigns: tuple[Name, ...] = ()


@dataclass(frozen=True, eq=False)
class Weight:
    name: Name
    type: Type
    first: Expression
    comment: str


@dataclass(frozen=True, eq=False)
class Model:
    name: Name
    parameters: tuple[Parameter, ...]
    weights: tuple[Weight, ...]
    clauses: tuple[Clause, ...]
    comment: str


@dataclass(frozen=True, eq=False)
class Open:
    span: Span
    path: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class File:
    """`unread` holds the name, or else the first word, of each line that did not parse."""

    opens: tuple[Open, ...]
    clauses: tuple[Clause, ...]
    unread: frozenset[str] = frozenset()
    models: tuple[Model, ...] = ()


Declaration = Open | Clause | Model


def children(expression: Expression) -> tuple[Expression, ...]:
    """Return the expressions directly inside one, left to right."""
    match expression:
        case Call(arguments=items) | Operation(operands=items) | Tuple(items=items):
            return items
        case Literal(items=items) | Record(items=items):
            return items
        case Access(record=record):
            return (record,)
        case Replacement(place=place, value=value):
            return (root_of(place), value)
        case Index(table=table, indices=indices):
            return (table, *indices)
        case Slice(start=start, stop=stop):
            return tuple(filter(None, (start, stop)))
        case Let(value=value, body=body):
            return (value, body)
        case If(condition=condition, then=then, otherwise=otherwise):
            return (condition, then, otherwise)
        case Update(table=table, indices=indices, value=value):
            return (table, *indices, value)
        case Comprehension(body=body, ranges=ranges, condition=condition):
            bounds = (part for each in ranges for part in each.parts)
            return (body, *bounds, *filter(None, [condition]))
        case Loop(firsts=firsts, range=range_, condition=condition, body=body):
            header = (*(range_.parts if range_ else ()), condition)
            return (*firsts, *filter(None, header), body)
        case Lambda(body=body, defaults=defaults):
            return (*defaults, body)
        case Apply(function=function, arguments=arguments):
            return (function, *arguments)
    return ()


def descendants(expression: Expression) -> Iterator[Expression]:
    """Yield an expression and all that is inside it."""
    work = [expression]
    while work:
        yield (each := work.pop())
        work += children(each)


def names_used(expression: Expression) -> list[str]:
    """Return each name that an expression reads or calls, wherever it is bound."""
    uses = (each for each in descendants(expression) if isinstance(each, Name | Call))
    return list(dict.fromkeys(x.name if isinstance(x, Name) else x.callee.name for x in uses))


def root_of(expression: Expression) -> Expression:
    """Return the `r` of `r.a.b`, and anything else as it is."""
    return expression.steps[0].record if isinstance(expression, Access) else expression


def whole_of(expression: Expression) -> Expression:
    """Return the `r` of `r.a[i][j]`, and anything else as it is."""
    while isinstance(expression, Index | Access):
        expression = expression.table if isinstance(expression, Index) else expression.record
    return expression


def last_part(body: Expression) -> Expression:
    """Return what follows the `let`s that an expression begins with."""
    while isinstance(body, Let):
        body = body.body
    return body


def keys_of(expression: Expression) -> tuple[Key, ...]:
    """Return the names that a call gives its last arguments."""
    return expression.keys if isinstance(expression, Call | Apply) else ()


def ranges_of(expression: Expression) -> tuple[Range, ...]:
    """Return what follows the `for` of a comprehension or a loop."""
    if isinstance(expression, Loop) and expression.range:
        return (expression.range,)
    return expression.ranges if isinstance(expression, Comprehension) else ()


def terms_of(call: Expression) -> Comprehension | None:
    """Return the terms of a call such as `sum(e for i < n)`."""
    terms = call.arguments[0] if isinstance(call, Call) and call.arguments else None
    return terms if isinstance(terms, Comprehension) and terms.is_bare else None


def literal_value(expression: Expression) -> float | None:
    """Return the value of a number as it is written, with or without a minus sign."""
    match expression:
        case Number(value=value):
            return value
        case Operation(operator="neg", operands=(Number(value=value),)):
            return -value
    return None


def nest_of_type(type_: Type | None) -> Any:
    """Return an annotation as a nest whose leaves are its `TensorType`s."""
    if not isinstance(type_, TupleType | RecordType):
        return type_
    items = tuple(map(nest_of_type, type_.items))
    if isinstance(type_, TupleType):
        return items
    return nesting.Record(tuple(key.name for key in type_.keys), items)


def named_sizes(type_: Type | None) -> list[Size]:
    """Return the sizes in an annotation that have a name."""
    tensors = nesting.leaves_of(TensorType, nest_of_type(type_))
    return [size for each in tensors for size in each.sizes if size.name]


def bound_names(binder: Binder) -> list[Name]:
    """Return the names in a pattern."""
    leaves = nesting.leaves(binder)
    return [
        x for leaf in leaves for x in (leaf.names if isinstance(leaf, RecordPattern) else [leaf])
    ]


def sites_of(parameter: Parameter | Number) -> Sequence[Name | Parameter]:
    """Return what a parameter binds: itself, the names of its pattern, or for a number nothing."""
    if isinstance(parameter, Number):
        return []
    return bound_names(parameter.pattern) if parameter.pattern else [parameter]
