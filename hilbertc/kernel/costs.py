"""Rough costs of a kernel's code, in processor cycles.

They choose what runs in lanes, when threads pay, and how often to look for Ctrl-C. None affects a
result other than by that choice, and they are the same on every machine.
"""

from collections import Counter
from collections.abc import Callable, Collection

from hilbertc.ir import build
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import (
    Across,
    Apply,
    Constant,
    Draw,
    Expression,
    Load,
    Variable,
    has_lanes,
    operands_of,
)
from hilbertc.kernel.runs import is_usually_run, names_a_run
from hilbertc.kernel.statements import (
    Call,
    Code,
    Declare,
    Fail,
    Fill,
    For,
    If,
    Let,
    Order,
    Statement,
    Store,
)

# Σ factor · Π counts
Cost = Counter[tuple[Node, ...]]
UNKNOWN_ITERATIONS = 64
_TYPICAL_LENGTH = 32
_CYCLES_AN_ADDITION = 0.5
_REGISTER = 8  # the lanes that the costs below are for
_VECTOR_CYCLES = {Op.DIV: 14, Op.SQRT: 18, Op.MOD: 20, Op.QUOTIENT: 18, Op.EXP: 22, Op.LN: 34}
_VECTOR_CYCLES |= {Op.MIX: 9, Op.TRUNC: 3, Op.NATURAL: 4, Op.MIN: 2, Op.MAX: 2}
_VECTOR_CYCLES |= {Op.POW: 80, Op.EXPM1: 26, Op.TANH: 42, Op.LOG1P: 50}
_LANE_BY_LANE = 20  # the cost from which an operation has no vector form unless listed above
_GATHER, _SCATTER, _VECTOR_DRAW, _DRAW, _BRANCH, _WAIT_FOR_A_TOTAL = 18, 20, 25, 10, 2, 3


def own_cost(statement: Statement, width: int = 1, runs: Collection[Variable] = ()) -> float:
    """Return the cost of a statement without its blocks. `runs` hold consecutive lanes."""
    registers = max(width / _REGISTER, 1)

    def access(each: Load | Store, scattered: float) -> float:
        if not any(map(has_lanes, each.at)):
            return 0.5
        return registers * (1 if names_a_run(each.at, runs) else scattered)

    def cost(value: Expression) -> float:
        own = 0.0
        match value:
            case Apply(Op.TRUNC | Op.FLOOR, (operand,)) if operand.kind is Kind.INTEGER:
                pass
            case Apply() if has_lanes(value):
                each = ENTRYWISE[value.op].cost
                otherwise = _REGISTER * _CYCLES_AN_ADDITION * each if each >= _LANE_BY_LANE else 1
                own = registers * _VECTOR_CYCLES.get(value.op, otherwise)
            case Apply():
                own = _CYCLES_AN_ADDITION * ENTRYWISE[value.op].cost
            case Load():
                own = access(value, _GATHER)
            case Draw():
                own = registers * _VECTOR_DRAW if has_lanes(value) else _DRAW
            case Across():
                own = 4
        return own + sum(map(cost, operands_of(value)))

    if isinstance(statement, Fail | Declare):
        return 0
    own = access(statement, _SCATTER) if isinstance(statement, Store) else 0
    return own + sum(map(cost, walk.expressions_of(statement)))


def typical_cost(code: Code, width: int = 1, runs: set[Variable] | None = None) -> float:
    """Return the cost of some code if every length that is not known is a typical one."""
    runs, total = set() if runs is None else runs, 0.0
    for statement in code:
        total += own_cost(statement, width, runs)
        match statement:
            case Let() if is_usually_run(statement.value, runs):
                runs.add(statement.variable)
            case If() if not only_checks(statement):
                then, otherwise = (typical_cost(x, width, runs) for x in walk.blocks_of(statement))
                total += _BRANCH + max(then, otherwise)
            case For():
                inner = statement.step if statement.order is Order.VECTORISED else width
                each = 1 + typical_cost(statement.body, inner, runs)
                total += _iterations(statement) * max(
                    each, _WAIT_FOR_A_TOTAL * bool(statement.totals)
                )
            case Call():
                total += typical_cost(statement.otherwise) / 4 or _TYPICAL_LENGTH**2
    return total


def only_checks(statement: Statement) -> bool:
    """Return whether a branch leads only to a check. It is seldom taken, or else is cheap."""
    while isinstance(statement, If) and statement.then and not statement.otherwise:
        statement = statement.then[-1]
    return isinstance(statement, Fail)


def _iterations(loop: For) -> float:
    length = loop.stop.value if isinstance(loop.stop, Constant) else _TYPICAL_LENGTH
    # Lanes that run for different lengths all wait for the longest.
    is_ragged = isinstance(loop.stop, Across) and any(count.indices for count in loop.counts)
    return -(-length // loop.step) * (2 if is_ragged else 1)


def searches(code: Code, is_known: Callable[[Node], bool]) -> Cost:
    """Return about how often some code searches its prepared tables."""
    found: Cost = Counter()
    for statement in code:
        alone = walk.with_blocks(statement, lambda _: ())
        found[()] |= any(isinstance(each, Draw) for each in walk.parts_in((alone,)))
        for block in walk.blocks_of(statement):
            counts = statement.counts if isinstance(statement, For) else (build.ONE,)
            is_counted = bool(counts) and all(map(is_known, counts))
            for rest, times in searches(block, is_known).items():
                found[(*counts, *rest) if is_counted else rest] += (
                    times if is_counted else times * UNKNOWN_ITERATIONS**2
                )
    return +found


def counted_cost(code: Code, is_known: Callable[[Node], bool]) -> tuple[Cost, bool]:
    """Return the cost of some code in terms of the counts that are known, and whether all are."""
    cost: Cost = Counter()
    is_exact = True
    for statement in code:
        cost[()] += round(own_cost(statement))
        inner = [counted_cost(block, is_known) for block in walk.blocks_of(statement)]
        is_exact &= all(exact for _, exact in inner)
        match statement:
            case If() if not only_checks(statement):
                cost += inner[0][0] | inner[1][0]
            case For(counts=counts):
                each = inner[0][0] + Counter({(): 1})
                if counts and all(map(is_known, counts)):
                    cost.update({(*counts, *rest): times for rest, times in each.items()})
                else:
                    is_ragged = bool(counts) and statement.order is not Order.ITERATIONS
                    guess = _REGISTER if is_ragged else UNKNOWN_ITERATIONS
                    cost.update({rest: times * guess for rest, times in each.items()})
                    is_exact = False
            case Fill():
                cost[statement.buffer.sizes] += 1
            case Call():
                cost[tuple(node for node, _ in statement.sizes)] += 1
    return +cost, is_exact
