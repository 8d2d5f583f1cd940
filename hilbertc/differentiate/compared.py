"""Warning of a derivative that misses its variable's effect, because of how that is used."""

from collections.abc import Iterator, Sequence

from hilbertc.diagnostics import Diagnostic, Label, warning
from hilbertc.differentiate.activity import Activity
from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op, Reduction

_COMPARISONS = (Op.LT, Op.LE, Op.EQ, Op.NE, Op.SIGN, Op.ARGMAX, Op.ARGSORT)
_HINT = (
    "a comparison has derivative 0, so a search such as a bisection has too; write the result as\n"
    "a `fixedPoint`, or give it its derivative with `slopedAs`"
)
_START_HINT = "a fixed point does not move with its start; to follow the iterations, write a `loop`"


def flat_derivatives(function: Function) -> Iterator[Diagnostic]:
    """Yield a warning for each `∂ e / ∂ x` where x is only compared, or is a start, or both."""
    asked: dict[tuple[Label, ...], list[Node]] = {}
    reached = set(walk.ordered(function.roots)) if function.derivatives else ()
    for node, labels in function.derivatives.items():
        if node in reached:
            asked.setdefault(labels, []).append(node)
    for labels, derivatives in asked.items():
        if complaint := next(_complaints(derivatives, function), None):
            yield warning("H712", complaint[0], *labels, hint=complaint[1])


def _complaints(derivatives: Sequence[Node], function: Function) -> Iterator[tuple[str, str]]:
    """Yield a title and a hint for each variable, or field of one, whose effect is missed."""
    values = [each.args[0] for each in derivatives]
    marks = list(dict.fromkeys(each.args[1] for each in derivatives))
    nodes = list(walk.ordered(values, _operands))
    felt = Activity(values, marks, function.roots).felt
    if flat := [mark for mark in marks if mark not in felt]:
        loops = [Loop.of(x) for x in nodes if x.op == Op.LOOP]
        starts = [first for loop in loops if loop.is_fixed_point for first in loop.firsts]
        tests = [x for x in nodes if _compares(x) and not (felt and _ends_a_loop(x, loops))]
        compared = [operand for each in tests for operand in each.args]
        for uses, reason, hint in (
            (starts, "only says where a `fixedPoint` starts", _START_HINT),
            (compared, "is only compared", _HINT),
        ):
            for mark in filter(Activity(uses, flat, function.roots).felt.__contains__, flat):
                which = "a part of this derivative" if felt else "this derivative"
                yield f"{which} is 0 throughout, since `{mark.attr[-1]}` {reason}", hint
    for node in (x for x in nodes if x.op == Op.LOOP):
        for mark in _only_searched_for(Loop.of(node), marks):
            # One `∂` may be expanded many times, and a later time may read an earlier one's mark.
            own = (each.args[0] for each in derivatives if each.args[1] is mark)
            if node in walk.ordered(own, _operands):
                title = "this derivative follows only the start of a search"
                yield f"{title}, whose steps only compare `{mark.attr[-1]}`", _HINT


def _ends_a_loop(test: Node, loops: list[Loop]) -> bool:
    """Return whether a test may be that of a tolerance, by which no derivative is expected."""
    around = (each for each in loops if each.id in test.loops)
    return any(x.is_fixed_point or test in walk.ordered([x.go]) for x in around)


def _only_searched_for(loop: Loop, marks: list[Node]) -> list[Node]:
    """Return the variables that a bracket starts from, and that only choose which end moves."""
    ends = [each for each in loop.nexts if each.op == Op.SELECT and each.kind is Kind.REAL]
    if loop.is_fixed_point or len(ends) < 2:
        return []
    inside = walk.ordered(loop.nexts, lambda x: _operands(x) if loop.id in x.loops else ())
    compared = [y for x in inside if loop.id in x.loops and _compares(x) for y in x.args]
    if not compared or not (starts := Activity(loop.firsts, marks).felt):
        return []
    found = (starts & Activity(compared, marks).felt) - Activity(loop.nexts, marks).felt
    return [mark for mark in marks if mark in found]


def _compares(node: Node) -> bool:
    return node.op in _COMPARISONS or (node.op == Op.REDUCE and node.attr is Reduction.ARGMAX)


def _operands(node: Node) -> Sequence[Node]:
    """Leave out checks, and what the program has frozen on purpose."""
    if node.op in (Op.CHECK, Op.TRACE, Op.EVERY):
        return ()
    return node.args[1:] if node.op == Op.FROZEN else node.args
