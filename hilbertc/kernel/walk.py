"""Looking into and rebuilding a kernel's statements."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from hilbertc.kernel.expressions import (
    Buffer,
    Draw,
    Expression,
    Load,
    Variable,
    parts_of,
    with_operands,
)
from hilbertc.kernel.statements import (
    BreakIf,
    Call,
    ChooseLanes,
    Code,
    Declare,
    Deferred,
    Fail,
    Fill,
    For,
    If,
    Let,
    Order,
    Parts,
    Poll,
    Statement,
    Store,
    Swap,
    Total,
    Trace,
)
from hilbertc.memoising import kept_on_its_argument

_S = TypeVar("_S", bound=Statement)


def blocks_of(statement: Statement) -> tuple[Code, ...]:
    match statement:
        case If():
            return statement.then, statement.otherwise
        case For() | Deferred():
            return (statement.body,)
        case Parts():
            return statement.body, statement.joins
        case Call():
            return (statement.otherwise,)
    return ()


def with_blocks(statement: Statement, change: Callable[[Code], Code]) -> Statement:
    match statement:
        case If():
            return If(statement.condition, change(statement.then), change(statement.otherwise))
        case For() | Deferred():
            return replace(statement, body=change(statement.body))
        case Parts():
            return replace(statement, body=change(statement.body), joins=change(statement.joins))
        case Call():
            return replace(statement, otherwise=change(statement.otherwise))
    return statement


def statements_in(code: Code) -> Iterator[Statement]:
    """Yield every statement, at any depth, in the order of the text."""
    for statement in code:
        yield statement
        if not isinstance(statement, Let):
            yield from _statements_within(statement)


@kept_on_its_argument
def _statements_within(statement: Statement) -> list[Statement]:
    return [each for block in blocks_of(statement) for each in statements_in(block)]


def all_of(kind: type[_S], code: Code) -> tuple[_S, ...]:
    """Return the statements of one kind, at any depth, in the order of the text."""
    return tuple(each for each in statements_in(code) if isinstance(each, kind))


def has(kind: type[Statement], code: Code) -> bool:
    return any(isinstance(each, kind) for each in statements_in(code))


def length(code: Code) -> int:
    """Return how many statements some code has, at any depth."""
    return sum(1 for _ in statements_in(code))


def expressions_of(statement: Statement) -> list[Expression]:
    """Return the expressions that a statement evaluates, apart from those in its blocks."""
    found: tuple[Expression | None, ...] = ()
    match statement:
        case Let():
            found = (statement.value,)
        case Store():
            found = (*statement.at, statement.value, statement.where)
        case Fill():
            found = (statement.where,)
        case If() | BreakIf():
            found = (statement.condition,)
        case For():
            found = (statement.start, statement.stop)
        case Parts():
            found = (*statement.counts, statement.work)
        case ChooseLanes():
            found = statement.sizes + statement.if_short
        case Fail():
            found = (*statement.values, statement.where)
        case Poll():
            found = (statement.cost, *(statement.report.values if statement.report else ()))
        case Call():
            found = statement.scalars
    return [each for each in found if each is not None]


def parts_in(code: Code) -> Iterator[Expression]:
    """Yield every expression that some code holds, at any depth."""
    for statement in statements_in(code):
        yield from own_parts(statement)


@kept_on_its_argument
def own_parts(statement: Statement) -> list[Expression]:
    """Return every expression that a statement holds, apart from those in its blocks."""
    return [part for value in expressions_of(statement) for part in parts_of(value)]


def accesses(code: Code) -> Iterator[Load | Store]:
    yield from (each for each in parts_in(code) if isinstance(each, Load))
    yield from all_of(Store, code)


def reads(code: Code) -> set[Variable | Buffer]:
    found: set[Variable | Buffer] = {*taken_whole(code)}
    for part in parts_in(code):
        if isinstance(part, Variable):
            found.add(part)
        elif isinstance(part, Load | Draw):
            found.add(part.buffer if isinstance(part, Load) else part.sampler)
    return found


@kept_on_its_argument
def reads_of(value: Expression) -> frozenset[Variable | Buffer]:
    return frozenset(reads((BreakIf(value),)))


def whole_buffers(statement: Statement) -> tuple[Buffer, ...]:
    """Return the buffers that a statement takes whole, rather than entry by entry."""
    match statement:
        case Fill():
            return (statement.buffer, statement.source) if statement.source else (statement.buffer,)
        case Swap():
            return statement.buffer, statement.other
        case Trace():
            return statement.values
        case Call():
            return statement.buffers
    return ()


def writes(code: Code) -> set[Variable | Buffer]:
    found: set[Variable | Buffer] = set()
    for statement in statements_in(code):
        match statement:
            case Let() | For():
                found.add(statement.variable)
            case Store() | Fill():
                found.add(statement.buffer)
            case Swap():
                found.update((statement.buffer, statement.other))
            case Call():
                found.update(statement.buffers[: statement.routine.written])
    return found


def touched(code: Code) -> set[Variable | Buffer]:
    return reads(code) | writes(code)


def assigned(code: Code) -> Counter[Variable]:
    """Count the `Let`s of each variable, in the order of their first."""
    return Counter(each.variable for each in all_of(Let, code))


def declared(code: Code) -> list[Buffer]:
    return [each.buffer for each in all_of(Declare, code)]


def swapped(code: Code) -> set[Variable | Buffer]:
    return writes(all_of(Swap, code))


def taken_whole(code: Code) -> set[Buffer]:
    return {x for each in statements_in(code) for x in whole_buffers(each)}


def with_values(statement: Statement, change: Callable[[Expression], Expression]) -> Statement:
    """Return a statement with a change made to each of its own expressions."""
    match statement:
        case Let():
            return Let(statement.variable, change(statement.value))
        case Store():
            at, where = tuple(map(change, statement.at)), statement.where
            value = change(statement.value)
            return replace(statement, at=at, value=value, where=where and change(where))
        case Fill(where=where):
            return replace(statement, where=where and change(where))
        case If() | BreakIf():
            return replace(statement, condition=change(statement.condition))
        case For():
            stop = statement.stop and change(statement.stop)
            return replace(statement, start=change(statement.start), stop=stop)
        case Fail():
            values, where = tuple(map(change, statement.values)), statement.where
            return replace(statement, values=values, where=where and change(where))
        case Poll():
            report = statement.report
            report = report and replace(report, values=tuple(map(change, report.values)))
            return Poll(change(statement.cost), report)
        case Call():
            return replace(statement, scalars=tuple(map(change, statement.scalars)))
    return statement


def with_all_values(code: Code, change: Callable[[Expression], Expression]) -> Code:
    """Return code with a change made to the expressions of every statement, at any depth."""
    inside = partial(with_all_values, change=change)
    return tuple(with_blocks(with_values(each, change), inside) for each in code)


def over_entries(buffer: Buffer, at: tuple[Variable, ...], code: Code) -> Code:
    """Return loops that run some code with `at` at each entry of a buffer."""
    for position, stop, size in reversed([*zip(at, buffer.shape, buffer.sizes, strict=True)]):
        code = (For(position, stop, code, Order.SERIAL, (size,)),)
    return code


def renamed(code: Code, names: Mapping[Any, Any]) -> Code:
    """Return code with other variables and buffers. It must not swap or declare such a buffer."""

    def new(old: Any) -> Any:
        return names.get(old, old)

    def read(value: Expression) -> Expression:
        if isinstance(value, Load) and value.buffer in names:
            value = replace(value, buffer=new(value.buffer))
        return (
            names.get(value, value) if isinstance(value, Variable) else with_operands(value, read)
        )

    def changed(statement: Statement) -> Statement:
        match statement := with_values(statement, read):
            case Let(variable, value):
                return Let(new(variable), value)
            case Store(buffer) if buffer in names:
                return replace(statement, buffer=new(buffer))
            case Fill(buffer, source):
                return replace(statement, buffer=new(buffer), source=new(source))
            case Trace(values=buffers):
                return replace(statement, values=tuple(map(new, buffers)))
            case Call(buffers=buffers):
                statement = replace(statement, buffers=tuple(map(new, buffers)))
            case For(totals=totals, tensor_totals=tensors) if totals or tensors:
                own = (Total(x.how, new(x.variable), new(x.place)) for x in totals)
                tensors = tuple((how, new(buffer)) for how, buffer in tensors)
                statement = replace(statement, totals=tuple(own), tensor_totals=tensors)
        return with_blocks(statement, lambda block: tuple(map(changed, block)))

    return tuple(map(changed, code))


def moved_by(position: Variable, code: Code) -> set[Variable | Buffer]:
    """Return roughly what differs from one value of a position to the next."""
    found: set[Variable | Buffer] = {position}
    for each in [*statements_in(code)] * 2:
        if isinstance(each, Let | Store) and not found.isdisjoint(reads_of(each.value)):
            found.add(each.variable if isinstance(each, Let) else each.buffer)
    return found
