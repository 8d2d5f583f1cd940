"""Warning of a derivative that misses its variable's effect, because of how that is used."""

from collections.abc import Iterator, Sequence

from hilbertc.diagnostics import Diagnostic, Label, warning
from hilbertc.differentiate.activity import Activity
from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Loop, Node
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
        values, marks = zip(*(each.args for each in derivatives), strict=True)
        nodes = list(walk.ordered(values, _operands))
        loops = [Loop.of(x) for x in nodes if x.op == Op.LOOP]
        if any(map(Activity(values, marks, function.roots).varies, values)):
            if mark := next((x for x in marks for loop in loops if _searches(loop, x)), None):
                title = "this derivative follows only the start of a search"
                title += f", whose steps only compare `{mark.attr[0]}`"
                yield warning("H712", title, *labels, hint=_HINT)
            continue
        starts = [first for loop in loops if loop.is_fixed_point for first in loop.firsts]
        compared = [operand for x in nodes if _compares(x) for operand in x.args]
        for uses, reason, hint in (
            (starts, "only says where a `fixedPoint` starts", _START_HINT),
            (compared, "is only compared", _HINT),
        ):
            if any(map(Activity(uses, marks, function.roots).varies, uses)):
                title = f"this derivative is 0 throughout, since `{marks[0].attr[0]}` {reason}"
                yield warning("H712", title, *labels, hint=hint)
                break


def _searches(loop: Loop, mark: Node) -> bool:
    """Return whether a loop starts from a variable, and then only compares it to choose a step."""
    inside = walk.ordered(loop.nexts, lambda x: _operands(x) if loop.id in x.loops else ())
    compared = [
        operand for x in inside if loop.id in x.loops and _compares(x) for operand in x.args
    ]
    if loop.is_fixed_point or not compared:
        return False
    activity = Activity([*loop.firsts, *loop.nexts, *compared], [mark])
    starts, steps, tests = (
        any(map(activity.varies, x)) for x in (loop.firsts, loop.nexts, compared)
    )
    return starts and tests and not steps


def _compares(node: Node) -> bool:
    return node.op in _COMPARISONS or (node.op == Op.REDUCE and node.attr is Reduction.ARGMAX)


def _operands(node: Node) -> Sequence[Node]:
    """Leave out checks, and what the program has frozen on purpose."""
    if node.op in (Op.CHECK, Op.TRACE, Op.EVERY):
        return ()
    return node.args[1:] if node.op == Op.FROZEN else node.args
