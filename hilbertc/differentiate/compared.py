"""Warning of a derivative that is 0 throughout, because its variable is only compared."""

from collections.abc import Iterator, Sequence

from hilbertc.diagnostics import Diagnostic, Label, warning
from hilbertc.differentiate.activity import Activity
from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op

_COMPARISONS = (Op.LT, Op.LE, Op.EQ, Op.NE, Op.SIGN, Op.ARGMAX, Op.ARGSORT)
_HINT = (
    "a comparison has derivative 0, so a search such as a bisection has too; write the result as\n"
    "a `fixedPoint`, or give it its derivative with `slopedAs`"
)


def flat_derivatives(function: Function) -> Iterator[Diagnostic]:
    """Yield a warning for each `∂ e / ∂ x` in which x reaches e only through comparisons."""
    asked: dict[tuple[Label, ...], list[Node]] = {}
    for node, labels in function.derivatives.items():
        asked.setdefault(labels, []).append(node)
    for labels, derivatives in asked.items():
        values, marks = zip(*(each.args for each in derivatives), strict=True)
        if any(map(Activity(values, marks, function.roots).varies, values)):
            continue
        tests = (x for x in walk.ordered(values, _operands) if x.op in _COMPARISONS)
        compared = [operand for test in tests for operand in test.args]
        if any(map(Activity(compared, marks, function.roots).varies, compared)):
            title = f"this derivative is 0 throughout, since `{marks[0].attr[0]}` is only compared"
            yield warning("H712", title, *labels, hint=_HINT)


def _operands(node: Node) -> Sequence[Node]:
    """Leave out checks, and what the program has frozen on purpose."""
    if node.op in (Op.CHECK, Op.TRACE, Op.EVERY):
        return ()
    return node.args[1:] if node.op == Op.FROZEN else node.args
