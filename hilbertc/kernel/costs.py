"""Rough costs of a kernel's code, in processor cycles.

They choose what runs in lanes, when threads pay, and how often to look for Ctrl-C. None affects a
result other than by that choice, and they are the same on every machine.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping

from hilbertc.ir.costs import REGISTER
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import EXACT, Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import (
    ONE,
    Across,
    Apply,
    Constant,
    Draw,
    Expression,
    Load,
    Variable,
    usually_has_lanes,
)
from hilbertc.kernel.runs import is_usually_run, names_a_run
from hilbertc.kernel.statements import (
    BreakIf,
    Call,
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
    Statement,
    Store,
)
from hilbertc.memoising import kept_on_its_argument

# Σ factor · Π counts
Cost = Counter[tuple[Expression, ...]]
_UNKNOWN_ITERATIONS = 64
_TYPICAL_LENGTH = 32
_GATHER, _SCATTER, _VECTOR_DRAW, _DRAW, _BRANCH, _WAIT_FOR_A_TOTAL = 18, 20, 25, 10, 2, 3
_WAIT_FOR_A_READ = 20


def _own_cost(statement: Statement, width: int = 1, runs: Collection[Variable] = ()) -> float:
    """Return the cost of a statement without its blocks. `runs` hold consecutive lanes."""
    if isinstance(statement, Fail | Declare | Parts):
        return 0
    registers = max(width / REGISTER, 1)

    def access(each: Load | Store, scattered: float) -> float:
        if not any(map(usually_has_lanes, each.at)):
            return 0.5
        return registers * (1 if names_a_run(each.at, runs) else scattered)

    total = access(statement, _SCATTER) if isinstance(statement, Store) else 0.0
    for value in walk.own_parts(statement):
        match value:
            case Variable() | Constant():
                pass
            case Apply(Op.TRUNC | Op.FLOOR, (operand,)) if operand.kind is Kind.INTEGER:
                pass
            case Apply() if usually_has_lanes(value):
                total += registers * ENTRYWISE[value.op].cost.in_a_register
            case Apply():
                total += ENTRYWISE[value.op].cost.cycles
            case Load():
                total += access(value, _GATHER)
            case Draw():
                total += registers * _VECTOR_DRAW if usually_has_lanes(value) else _DRAW
            case Across():
                total += 4
    return total


@kept_on_its_argument
def _plain_cost(statement: Statement) -> float:
    return _own_cost(statement)


def typical_cost(code: Code, width: int = 1, runs: set[Variable] | None = None) -> float:
    """Return the cost of some code if every length that is not known is a typical one."""
    if width == 1:
        return sum(map(_typical_without_lanes, code))
    runs = set() if runs is None else runs
    return sum(_typical(statement, width, runs) for statement in code)


@kept_on_its_argument
def _typical_without_lanes(statement: Statement) -> float:
    return _typical(statement, 1, set())


def _typical(statement: Statement, width: int, runs: set[Variable]) -> float:
    total = _own_cost(statement, width, runs)
    match statement:
        case Let() if is_usually_run(statement.value, runs):
            runs.add(statement.variable)
        case If() if not only_checks(statement):
            then, otherwise = (typical_cost(x, width, runs) for x in walk.blocks_of(statement))
            total += _BRANCH + max(then, otherwise)
        case For():
            each = 1 + typical_cost(statement.body, max(statement.step, width), runs)
            total += _iterations(statement) * max(each, _wait(statement))
        case Parts():
            total += typical_cost(statement.body, width, runs)
        case Call():
            total += typical_cost(statement.otherwise) / 4 or _TYPICAL_LENGTH**2
    return total


def _wait(loop: For) -> float:
    """Return how long an iteration must wait for the last, however little it does."""
    if loop.order is not Order.ITERATIONS:
        return _WAIT_FOR_A_TOTAL * bool(loop.totals)
    return _WAIT_FOR_A_READ * _is_bisection(loop)


@kept_on_its_argument
def _is_bisection(loop: For) -> bool:
    """Return whether a loop does little but read, where its last read has told it to."""
    if not any(isinstance(x, BreakIf) for x in loop.body):
        return False
    lets = [each for each in loop.body if isinstance(each, Let)]
    told: set[Variable] = set()
    for each in lets * 2:
        is_read = any(isinstance(x, Load) for x in walk.own_parts(each))
        if is_read or not told.isdisjoint(walk.reads_of(each.value)):
            told.add(each.variable)
    positions = (x for each in walk.accesses(tuple(lets)) for x in each.at)
    return any(not told.isdisjoint(walk.reads_of(x)) for x in positions)


def only_checks(statement: Statement) -> bool:
    """Return whether a branch leads only to a check. It is seldom taken, or else is cheap."""
    while isinstance(statement, If) and statement.then and not statement.otherwise:
        statement = statement.then[-1]
        while isinstance(statement, For) and statement.order is Order.SERIAL and statement.body:
            statement = statement.body[-1]
    return isinstance(statement, Fail)


def _iterations(loop: For) -> float:
    length = loop.stop.value if isinstance(loop.stop, Constant) else _TYPICAL_LENGTH
    # Lanes that run for different lengths all wait for the longest.
    is_ragged = isinstance(loop.stop, Across) and any(count.indices for count in loop.counts)
    return -(-length // loop.step) * (2 if is_ragged else 1)


def cost_of(
    code: Code, times: Callable[[For], Cost], own: Callable[[Statement], Cost] | None = None
) -> Cost:
    """Add up each statement's `own` cost, with a loop's body counted so many `times`."""
    cost = Cost()
    for statement in code:
        cost += (own or _operations)(statement)
        inner = (cost_of(block, times, own) for block in walk.blocks_of(statement))
        match statement:
            case If() if not only_checks(statement):
                cost += next(inner) | next(inner)
            case For() if repeats := times(statement):
                body = next(inner) + (Cost() if own else Cost([()]))
                for counts, n in repeats.items():
                    cost.update({(*counts, *rest): n * each for rest, each in body.items()})
            case Parts() | Deferred():
                cost = sum(inner, cost)
    return cost


def _operations(statement: Statement) -> Cost:
    if isinstance(statement, Fill):
        return Cost([statement.buffer.shape])
    if isinstance(statement, Call):
        return Cost([tuple(size for _, size in statement.sizes)])
    return Cost({(): round(_plain_cost(statement))})


def _known_count(loop: For, lengths: Collection[Variable]) -> Cost | None:
    """Return how often a loop runs, if the lengths that a launch knows tell that."""
    if loop.stop and loop.counts and walk.reads_of(loop.stop).issubset(lengths):
        return Cost([(loop.stop,)])
    return None


def counted_cost(code: Code, lengths: Collection[Variable]) -> tuple[Cost, bool]:
    """Return the cost of some code in terms of the lengths that are known, and whether all are."""
    guessed = []

    def times(loop: For) -> Cost:
        if count := _known_count(loop, lengths):
            return count
        guessed.append(loop)
        is_ragged = bool(loop.counts) and loop.order is not Order.ITERATIONS
        return Cost({(): REGISTER if is_ragged else _UNKNOWN_ITERATIONS})

    return cost_of(code, times), not guessed


def searches(code: Code, lengths: Collection[Variable]) -> Cost:
    """Return about how often some code searches its prepared tables."""

    def times(loop: For) -> Cost:
        return _known_count(loop, lengths) or Cost({(): _UNKNOWN_ITERATIONS**2})

    def draws(statement: Statement) -> Cost:
        return Cost({(): int(any(isinstance(x, Draw) for x in walk.own_parts(statement)))})

    return cost_of(code, times, draws)


def as_expression(cost: Mapping[tuple[Expression, ...], float], kind: Kind) -> Expression:
    """Return a cost as a sum of products, with its constants multiplied out."""
    factors: dict[tuple[Expression, ...], float] = {}
    for counts, times in cost.items():
        times *= math.prod(max(x.value, 0) for x in counts if isinstance(x, Constant))
        unknown = tuple(x for x in counts if not isinstance(x, Constant))
        factors[unknown] = min(factors.get(unknown, 0) + times, EXACT)
    total: Expression | None = None
    for counts, times in (each for each in factors.items() if each[1]):
        term: Expression = Constant(times, kind)
        for count in counts:
            term = count if term == ONE else Apply(Op.MUL, (term, count), kind)
        total = Apply(Op.ADD, (total, term), kind) if total else term
    return total or Constant(0, kind)
