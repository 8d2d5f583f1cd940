"""Under `--nan raise`, checking each value in which the user's code may make a NaN.

Checks run in source order, so the first that fails is where the NaN began. `checked_reads.py`
excuses each wherever its value is dropped. A call of the prelude counts as one operation, since the
prelude makes NaNs on purpose and drops them in ways that no condition shows.
"""

from hilbertc.check.program import Definition
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value, leaves
from hilbertc.ir import build
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree

# These give a NaN only where they are given one.
_PASSING = frozenset(
    {
        *(Op.PARAM, Op.CARRIED, Op.MARK, Op.FROZEN, Op.GATHER, Op.BROADCAST, Op.SELECT),
        *(Op.NEG, Op.ABS, Op.SIGN, Op.FLOOR, Op.CEIL, Op.ROUND),
        *(Op.MIN, Op.MAX, Op.MOST, Op.LEAST),
    }
)
_LONGEST_QUOTE = 60


def check_for_nans(context: Context, expression: tree.Expression, value: Value) -> None:
    """Check the value that an expression has just been given, if its own operation made it."""
    if not context.stack or context.stack[-1].definition.module.is_prelude:
        return
    if isinstance(expression, tree.Call):
        target = context.program.targets.get(expression.callee)
        is_opaque = isinstance(target, Definition) and target.module.is_prelude
        is_opaque |= expression.callee.name in ("solveLinear", "batched")
        if not is_opaque and (target is None or isinstance(target, Definition)):
            return
    elif isinstance(expression, tree.Operation | tree.Update):
        is_opaque = False
    else:
        return
    for node in (each.node for each in leaves(value) if isinstance(each, Tensor)):
        is_masked_product = (expression, node) in context.products
        may_be_new = is_opaque or is_masked_product or node.op not in _PASSING
        if node.kind is Kind.REAL and may_be_new and (made := _made_by(node, expression)):
            _check(context, expression, node, made, shows_operands=not is_opaque)


def _made_by(node: Node, expression: tree.Expression) -> Node | None:
    """Return the entries that an operation works out. An update works out only some."""
    if node.op != Op.SCATTER:
        return node
    update = Scatter.of(node)
    if not update.adds:
        return None if isinstance(expression, tree.Update) else update.value
    old = build.gather(update.table, update.ok, update.indices)
    return build.apply(Op.ADD, old, update.value)


def _check(
    context: Context, expression: tree.Expression, node: Node, made: Node, shows_operands: bool
) -> None:
    span = expression.span
    if isinstance(expression, tree.Update):
        span = expression.table.span.through(expression.value.span)
    quote = " ".join(span.text.split())
    if len(quote) > _LONGEST_QUOTE:
        quote = quote[: _LONGEST_QUOTE - 1] + "…"
    operands = made.args if shows_operands and made.op in ENTRYWISE.keys() - _PASSING else ()
    opening = f"{context.doorway.name}: `{quote}` is NaN"
    parts = [f"{opening}, from ", *[" and "] * (len(operands) - 1), ""] if operands else [opening]
    context.expect(build.apply(Op.EQ, made, made), parts, operands, span, node, is_of_nan=True)
