"""The tree of a Hilbert file. Nodes compare by identity, so they are cheap keys."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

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
class Call:
    """`∂ e / ∂ x` is a call too, of the name `PARTIAL`, which no program can define."""

    span: Span
    callee: Name
    arguments: tuple[Expression, ...]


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
class Tuple:
    span: Span
    items: tuple[Expression, ...]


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
    table: Name
    indices: tuple[Expression, ...]
    value: Expression
    adds: bool


@dataclass(frozen=True, eq=False)
class Range:
    """`binder < source`, or `binder in source` if it runs `over_rows`."""

    span: Span
    binder: Binder
    source: Expression
    over_rows: bool


@dataclass(frozen=True, eq=False)
class Comprehension:
    """`[body for ranges]`. Without the brackets it `is_reduced`, by the call that it stands in."""

    span: Span
    body: Expression
    ranges: tuple[Range, ...]
    is_reduced: bool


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
    """`(parameters) ↦ body`, which is also the value of `let f(parameters) ≔ body`."""

    span: Span
    parameters: tuple[Binder, ...]
    body: Expression


@dataclass(frozen=True, eq=False)
class Apply:
    """A call of a function that has no name, as in `shifted(1)(x)`."""

    span: Span
    function: Expression
    arguments: tuple[Expression, ...]


Expression = (Number | Text | Name | Call | Operation | Index | Tuple | Literal | Let | If) | (
    Update | Comprehension | Loop | Lambda | Apply
)
Binder = Name | tuple["Binder", ...]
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


Type = TensorType | TupleType


@dataclass(frozen=True, eq=False)
class Parameter:
    span: Span
    name: str
    type: Type | None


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
    type: TensorType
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
        case Literal(items=items):
            return items
        case Index(table=table, indices=indices):
            return (table, *indices)
        case Let(value=value, body=body):
            return (value, body)
        case If(condition=condition, then=then, otherwise=otherwise):
            return (condition, then, otherwise)
        case Update(table=table, indices=indices, value=value):
            return (table, *indices, value)
        case Comprehension(body=body, ranges=ranges):
            return (body, *(each.source for each in ranges))
        case Loop(firsts=firsts, range=range_, condition=condition, body=body):
            header = (range_.source if range_ else None, condition)
            return (*firsts, *filter(None, header), body)
        case Lambda(body=body):
            return (body,)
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


def ranges_of(expression: Expression) -> tuple[Range, ...]:
    """Return what follows the `for` of a comprehension or a loop."""
    if isinstance(expression, Loop) and expression.range:
        return (expression.range,)
    return expression.ranges if isinstance(expression, Comprehension) else ()


def reduced_by(call: Expression) -> Comprehension | None:
    """Return the terms of a call such as `sum(e for i < n)`."""
    terms = call.arguments[0] if isinstance(call, Call) and call.arguments else None
    return terms if isinstance(terms, Comprehension) and terms.is_reduced else None


def literal_value(expression: Expression) -> float | None:
    """Return the value of a number as it is written, with or without a minus sign."""
    match expression:
        case Number(value=value):
            return value
        case Operation(operator="neg", operands=(Number(value=value),)):
            return -value
    return None


def named_sizes(type_: Type | None) -> list[Size]:
    """Return the sizes in an annotation that have a name."""
    if isinstance(type_, TupleType):
        return [size for item in type_.items for size in named_sizes(item)]
    return [size for size in type_.sizes if size.name] if type_ else []


def bound_names(binder: Binder) -> list[Name]:
    """Return the names in a pattern."""
    return nesting.leaves_of(Name, binder)
