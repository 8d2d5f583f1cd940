"""A kernel's values. Each is one scalar or, after `vectorising.py`, perhaps one for each lane."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.memoising import kept_on_its_argument


@dataclass(frozen=True, eq=False)
class Variable:
    """A local that may be assigned again. Printers make its name from the `hint`.

    One that `seldom_has_lanes` has them only if its nest's best axis turns out to be short.
    """

    hint: str
    kind: Kind
    has_lanes: bool = False
    seldom_has_lanes: bool = False


@dataclass(frozen=True, eq=False)
class Buffer:
    """A tensor in memory, row-major, whose `shape` gives the values of its `sizes`.

    One that `is_as_given` counts as integers, but holds reals if that is what the caller gave.
    """

    hint: str
    kind: Kind
    sizes: tuple[Node, ...]
    shape: tuple[Expression, ...]
    is_as_given: bool = False


@dataclass(frozen=True)
class Constant:
    value: float
    kind: Kind


@dataclass(frozen=True)
class Apply:
    """A primitive that works entry by entry. Any operand may be evaluated, even of a `select`."""

    op: Op
    operands: tuple[Expression, ...]
    kind: Kind


@dataclass(frozen=True)
class AsReal:
    """One that `is_small` is within ±2⁵¹, which some processors convert more quickly."""

    operand: Expression
    is_small: bool = False
    kind: Kind = Kind.REAL


@dataclass(frozen=True)
class Guarded:
    """A `select` whose condition nearly always holds. Only there may the value's loads be made."""

    ok: Expression
    value: Expression
    otherwise: Expression

    @property
    def kind(self) -> Kind:
        return self.otherwise.kind


@dataclass(frozen=True)
class Load:
    """An entry of a buffer. One position for several axes counts all the entries in order.

    With a mask of lanes in `where`, only those lanes read.
    """

    buffer: Buffer
    at: tuple[Expression, ...]
    where: Expression | None = None

    @property
    def kind(self) -> Kind:
        return self.buffer.kind


@dataclass(frozen=True)
class Draw:
    """A search for `draw` in a row of a prepared table."""

    sampler: Buffer
    row: Expression
    draw: Expression
    where: Expression | None = None
    kind: Kind = Kind.INTEGER


@dataclass(frozen=True)
class Lanes:
    """`first`, `first` + 1 and so on, one for each of `width` lanes. One lane is a scalar."""

    first: Expression
    width: Expression
    kind: Kind = Kind.INTEGER


@dataclass(frozen=True)
class Across:
    """One scalar from all the lanes of an operand. Of masks, the `most` is whether any holds.

    With `where`, it is the longest of some counts in the lanes of that mask, which must have one.
    """

    how: Reduction
    operand: Expression
    kind: Kind
    where: Expression | None = None


Expression = Variable | Constant | Apply | AsReal | Guarded | Load | Draw | Lanes | Across

TRUE, FALSE = Constant(1, Kind.MASK), Constant(0, Kind.MASK)
ZERO, ONE = Constant(0, Kind.INTEGER), Constant(1, Kind.INTEGER)


def operands_of(value: Expression) -> tuple[Expression, ...]:
    match value:
        case Variable() | Constant():
            return ()
        case Apply():
            return value.operands
        case AsReal():
            return (value.operand,)
        case Across():
            return (value.operand, value.where) if value.where else (value.operand,)
        case Guarded():
            return value.ok, value.value, value.otherwise
        case Load():
            return (*value.at, value.where) if value.where else value.at
        case Draw():
            return (value.row, value.draw, value.where) if value.where else (value.row, value.draw)
    return (value.first,)


def with_operands(value: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Return an expression with a change made to each of its own operands."""
    match value:
        case Apply():
            return Apply(value.op, tuple(map(change, value.operands)), value.kind)
        case AsReal():
            return replace(value, operand=change(value.operand))
        case Across():
            where = value.where and change(value.where)
            return replace(value, operand=change(value.operand), where=where)
        case Guarded():
            return Guarded(change(value.ok), change(value.value), change(value.otherwise))
        case Load():
            where = value.where and change(value.where)
            return Load(value.buffer, tuple(map(change, value.at)), where)
        case Draw():
            where = value.where and change(value.where)
            return replace(value, row=change(value.row), draw=change(value.draw), where=where)
        case Lanes():
            return replace(value, first=change(value.first))
    return value


def parts_of(value: Expression) -> Iterator[Expression]:
    """Yield an expression and all that lies within it."""
    work = [value]
    while work:
        yield (part := work.pop())
        work += operands_of(part)


@kept_on_its_argument
def has_lanes(value: Expression) -> bool:
    """Return whether an expression may have a value for each lane."""
    match value:
        case Variable():
            return value.has_lanes
        case Lanes():
            return True
        case Load() | Draw() if value.where:
            return True
        case Across():
            return False
    return any(map(has_lanes, operands_of(value)))


@kept_on_its_argument
def usually_has_lanes(value: Expression) -> bool:
    if isinstance(value, Apply | AsReal) and has_lanes(value):
        return any(map(usually_has_lanes, operands_of(value)))
    return has_lanes(value) and not (isinstance(value, Variable) and value.seldom_has_lanes)


def real(value: Expression, is_small: bool = False) -> Expression:
    if value.kind is Kind.REAL:
        return value
    match value:
        case Apply(Op.SELECT, (condition, Constant() as then, Constant() as otherwise)):
            return choice(condition, real(then), real(otherwise))
        case Constant(number):
            return Constant(number, Kind.REAL)
    return AsReal(value, is_small and value.kind is Kind.INTEGER)


def positions_in(buffer: Buffer) -> tuple[Variable, ...]:
    """Return a new variable for each axis."""
    return tuple(Variable("ijk"[axis % 3], Kind.INTEGER) for axis in range(len(buffer.shape)))


def test(op: Op, *operands: Expression) -> Expression:
    return Apply(op, operands, Kind.MASK)


def negation(mask: Expression) -> Expression:
    if isinstance(mask, Apply) and mask.op == Op.NOT:
        return mask.operands[0]
    if isinstance(mask, Apply) and mask.op in (Op.EQ, Op.NE):
        return test(Op.NE if mask.op == Op.EQ else Op.EQ, *mask.operands)
    return test(Op.NOT, mask)


def conjunction(*masks: Expression) -> Expression:
    """Return the mask that holds where all of some masks do."""
    result: Expression = TRUE
    for mask in dict.fromkeys(masks):
        if mask != TRUE:
            result = mask if result == TRUE else test(Op.AND, result, mask)
    return result


def integer(op: Op, a: Expression, b: Expression) -> Expression:
    """Return arithmetic on positions and sizes, with no needless 0 or 1."""
    neutral = {Op.ADD: ZERO, Op.MUL: ONE}.get(op)
    if op == Op.MAX and isinstance(a, Constant) and isinstance(b, Constant):
        return a if a.value > b.value else b
    if neutral in (a, b):
        return b if a == neutral else a
    return Apply(op, (a, b), Kind.INTEGER)


def volume(sizes: tuple[Expression, ...]) -> Expression:
    result: Expression = ONE
    for size in sizes:
        result = integer(Op.MUL, result, size)
    return result


def choice(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    return Apply(Op.SELECT, (condition, then, otherwise), then.kind)
