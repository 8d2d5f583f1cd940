"""The tree of a Hilbert file. Nodes compare by identity, so they are cheap keys."""

from __future__ import annotations

from dataclasses import dataclass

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


Expression = Number | Text | Name | Call | Operation | Index | Tuple | Literal | Let | If
Binder = Name | tuple["Binder", ...]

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
    return ()


def bound_names(binder: Binder) -> list[Name]:
    """Return the names that a `let` binds."""
    if isinstance(binder, Name):
        return [binder]
    return [name for item in binder for name in bound_names(item)]
