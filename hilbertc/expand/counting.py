"""Finding a loop's count: a value that moves by a fixed step, and a test that stops it."""

from dataclasses import dataclass, replace
from functools import reduce

from hilbertc.expand.checked_reads import only_check_reads
from hilbertc.expand.context import Context
from hilbertc.expand.overshoot import guarded
from hilbertc.ir import build, walk
from hilbertc.ir.build import FOREVER, TRUE, ZERO, apply, const
from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, Kind, Loop, Node
from hilbertc.ir.operations import Op

_LARGEST_STEP = 2**20


@dataclass(frozen=True)
class _Stop:
    """A test of a stepping value against a bound: the loop goes on while `test` holds."""

    test: Node
    variable: Node
    first: Node
    step: int
    bound: Node
    exact: bool  # it stops only on meeting the bound, which it may therefore miss
    inclusive: bool  # it goes on at the bound itself


def count_iterations(
    context: Context, loop: Loop, matched: set[Node]
) -> tuple[Loop, dict[Node, Node]]:
    """Give a loop a count where it has one, and say which values then end at a known value.

    `matched` holds the values that a clause compares with a number.
    """
    firsts = dict(zip(loop.variables, loop.firsts, strict=True))
    steps = {
        variable: step
        for variable, following in zip(loop.variables, loop.nexts, strict=True)
        if (step := _step(variable, following))
    }
    tests = build.conjuncts(loop.go)
    stops = [stop for test in tests if (stop := _stop(test, loop.id, steps, firsts))]
    only_stops = len(stops) == len(tests)
    # A value that may miss its bound is a count only if nothing else could end the loop, or a
    # clause says that it is one.
    usable = [
        stop
        for stop in stops
        if (only_stops or stop.variable in matched if stop.exact else _is_integer(stop))
    ]
    if only_stops and len(usable) < len(stops):
        usable = [stop for stop in usable if not stop.exact]
    # Where something else can end the loop, a count is a cap, which may be as large as `inf`.
    caps = [] if only_stops else [stop for stop in usable if _may_be_huge(stop)]
    if only_stops and stops and not any(not stop.exact for stop in usable):
        _refuse_endless(context, loop, stops, caps)
    elif usable and all(stop.exact for stop in usable):
        _refuse_endless(context, loop, usable, caps)
    elif loop.id not in loop.go.loops and only_check_reads(loop.early_effects + loop.effects):
        message = f"`{loop.name}` can never meet its base case: nothing that it tests changes"
        context.check(apply(Op.NOT, loop.go), message)
    elif not usable:
        loop = guarded(loop, context.doorway.name)
    count = _count(usable, caps)
    counter = apply(Op.COUNTER, count, attr=loop.id)
    mapping = {stop.test: TRUE for stop in usable}
    finals = {}
    for variable, step in steps.items():
        first = firsts[variable]
        if len(usable) == 1 and not caps and usable[0].variable is variable and _lands(usable[0]):
            mapping[variable] = _moved(usable[0].bound, -step, apply(Op.SUB, count, counter))
            finals[variable] = usable[0].bound
        elif abs(step) == 1 and _stays_exact(first):
            mapping[variable] = _moved(first, step, counter)
            finals[variable] = _moved(first, step, count)
    mapping[loop.counter] = counter  # which a check's message may name
    loop, changed = walk.within_iteration(replace(loop, count=count, counter=counter), mapping)
    for old, new in changed.items():
        if old in context.names:
            context.names.setdefault(new, context.names[old])
    return loop, finals if loop.go is TRUE and usable else {}


def _step(variable: Node, following: Node) -> int:
    """Return the integer step by which a scalar moves in every branch, or 0."""
    while following.op == Op.SELECT and following.args[1] is following.args[2]:
        following = following.args[1]
    if following.op == Op.SELECT:
        arms = walk.ordered([following], lambda x: x.args[1:] if x.op == Op.SELECT else ())
        found = {_step(variable, arm) for arm in arms if arm.op != Op.SELECT}
        return found.pop() if len(found) == 1 else 0
    if variable.rank or following.op not in (Op.ADD, Op.SUB):
        return 0
    a, b = (
        following.args[::-1]
        if following.op == Op.ADD and following.args[1] is variable
        else following.args
    )
    if a is not variable or b.op != Op.CONST or b.kind is not Kind.INTEGER:
        return 0
    return (b.low if following.op == Op.ADD else -b.low) if abs(b.low) <= _LARGEST_STEP else 0


def _stop(test: Node, loop: int, steps: dict[Node, int], firsts: dict[Node, Node]) -> _Stop | None:
    negated = test.op == Op.NOT
    comparison = test.args[0] if negated else test
    if comparison.op not in (Op.EQ, Op.NE, Op.LT, Op.LE):
        return None
    left, right = comparison.args
    variable, bound = (left, right) if left in steps else (right, left)
    if variable not in steps or loop in bound.loops:
        return None
    step, exact = steps[variable], comparison.op in (Op.EQ, Op.NE)
    if exact:
        approaches = negated == (comparison.op == Op.EQ)
    else:
        approaches = ((variable is left) != negated) == (step > 0)
    inclusive = not exact and negated == (comparison.op == Op.LT)
    stop = _Stop(test, variable, firsts[variable], step, bound, exact, inclusive)
    return stop if approaches else None


def _is_integer(stop: _Stop) -> bool:
    return abs(stop.step) == 1 and _distance(stop).kind is Kind.INTEGER


def _may_be_huge(stop: _Stop) -> bool:
    return stop.exact and _distance(stop).kind is not Kind.INTEGER


def _stays_exact(start: Node) -> bool:
    """Return whether counting by ones from or to a value stays below 2^53, where it would stick."""
    return start.kind is Kind.INTEGER and max(-start.low, start.high) <= EXACT - 2 * LARGEST_COUNT


def _lands(stop: _Stop) -> bool:
    return stop.exact and stop.bound.kind is Kind.INTEGER


def _moved(start: Node, step: int, iterations: Node) -> Node:
    distance = iterations if abs(step) == 1 else apply(Op.MUL, const(abs(step)), iterations)
    return apply(Op.ADD if step > 0 else Op.SUB, start, distance)


def _distance(stop: _Stop) -> Node:
    """Return how many steps it takes to stop, which may be negative or fractional."""
    a, b = (stop.bound, stop.first) if stop.step > 0 else (stop.first, stop.bound)
    distance = a if b is ZERO else apply(Op.SUB, a, b)
    if abs(stop.step) > 1:
        distance = apply(Op.DIV, distance, const(abs(stop.step)))
    return apply(Op.ADD, distance, build.ONE) if stop.inclusive else distance


def _arrives(stop: _Stop) -> Node:
    """Return whether a stop's test ever fails."""
    distance = _distance(stop)
    if not stop.exact:
        far = apply(Op.ADD, stop.first, const(stop.step * LARGEST_COUNT))
        tests = (
            walk.substituted([stop.test], {stop.variable: x})[stop.test] for x in (stop.first, far)
        )
        return apply(Op.NOT, build.both(tests))
    if distance.kind is Kind.INTEGER:
        return apply(Op.LE, ZERO, distance)
    is_count = apply(Op.EQ, apply(Op.NATURAL, distance), distance)
    if abs(stop.step) > 1 or _stays_exact(stop.bound):
        return is_count
    furthest = apply(Op.MAX, apply(Op.ABS, stop.first), apply(Op.ABS, stop.bound))
    moves = apply(Op.OR, apply(Op.LE, furthest, const(EXACT)), apply(Op.EQ, distance, ZERO))
    return apply(Op.AND, is_count, moves)


def _is_huge(stop: _Stop) -> Node:
    return apply(Op.LT, const(LARGEST_COUNT), _distance(stop))


def _refuse_endless(context: Context, loop: Loop, stops: list[_Stop], caps: list[_Stop]) -> None:
    arrives = reduce(lambda a, b: apply(Op.OR, a, b), [*map(_arrives, stops), *map(_is_huge, caps)])
    stop = stops[0]
    message = f"`{loop.name}` can never meet its base case: its count starts at {{}} "
    message += f"and moves by {stop.step} towards {{}}"
    context.check(arrives, message, stop.first, stop.bound)


def _count(stops: list[_Stop], caps: list[_Stop]) -> Node:
    counts = []
    for stop in stops:
        distance = _distance(stop)
        if distance.kind is not Kind.INTEGER:
            distance = apply(Op.NATURAL, distance)
        elif not stop.exact:
            distance = apply(Op.MAX, distance, ZERO)
        if stop.exact and len(stops) > 1:
            distance = apply(Op.SELECT, _arrives(stop), distance, const(LARGEST_COUNT))
        elif stop in caps:
            distance = apply(Op.SELECT, _is_huge(stop), const(LARGEST_COUNT), distance)
        counts.append(distance)
    return reduce(lambda a, b: apply(Op.MIN, a, b), counts) if counts else FOREVER
