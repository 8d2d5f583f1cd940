"""Noting the *sites*: the operations of the user's code that may make a NaN.

A call of the prelude counts as one operation, so that a message names a line of the user's.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from hilbertc.check.program import Builtin, Definition
from hilbertc.diagnostics import Span
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value, mapped, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree

# These hold values from elsewhere.
_GIVEN = frozenset({Op.PARAM, Op.CARRIED, Op.MARK})
# These give a NaN only where they are given one.
_PASSING = _GIVEN | {
    *(Op.FROZEN, Op.GATHER, Op.BROADCAST, Op.SELECT),
    *(Op.NEG, Op.ABS, Op.SIGN, Op.FLOOR, Op.CEIL, Op.ROUND),
    *(Op.MIN, Op.MAX, Op.MOST, Op.LEAST),
}
_LONGEST_QUOTE = 60


def noted(context: Context, expression: tree.Expression, value: Value) -> Value:
    """Return the value of an expression, having noted what its operator or reduction made."""
    is_site = isinstance(expression, tree.Operation) or context.program.reduced_by(expression)
    if is_site or (isinstance(expression, tree.Update) and expression.adds):
        return _noted(context, expression, value, is_opaque=False)
    return value


def noted_call(
    context: Context, call: tree.Expression, callee: Builtin | Definition, value: Value
) -> Value:
    """Do so for a call, which may know its callee by another name."""
    if isinstance(callee, Builtin):
        return _noted(context, call, value, callee.name in ("solveLinear", "batched"))
    return _noted(context, call, value, is_opaque=True) if callee.module.is_prelude else value


def note_defaults(context: Context, arguments: Sequence[Value]) -> None:
    """A doorway's default is worked out before its probe, so the parameter stands for its sites."""
    for at, default in context.doorway.defaults.items():
        body = default.definition.clauses[0].body
        for each in tensors(arguments[at]) if default.reads else ():
            _note(context, body, each.node, shows_operands=False)


def _noted(context: Context, expression: tree.Expression, value: Value, is_opaque: bool) -> Value:
    if not context.stack or not context.is_in_users_code:
        return value
    if context.doorway.is_start and all(_is_nan(each.node) for each in tensors(value)):
        return value  # a weight that starts from `0 / 0` holds nothing yet
    for node in (each.node for each in tensors(value)):
        if _is_nan(node):
            _note(context, expression, _own_nan(expression, node), shows_operands=False)
        elif is_opaque:
            for version in walk.ordered([node], _before_update):
                if version.op not in _GIVEN:
                    _note(context, expression, version, shows_operands=False)
        elif node.op not in _PASSING or (expression, node) in context.products:
            _note(context, expression, node, shows_operands=True)

    def own(x: Tensor) -> Tensor:
        return replace(x, node=_own_nan(expression, x.node)) if _is_nan(x.node) else x

    return mapped(value, own)


def entries_made(site: Node) -> Node:
    """Return the entries that a site works out. An update works out only some."""
    if site.op != Op.SCATTER:
        return site
    update = Scatter.of(site)
    if not update.adds:
        return update.value
    if update.depth:  # a cell may be named twice, so only its total will do
        return build.gather(site, update.ok, update.indices)
    return build.apply(Op.ADD, build.gather(update.table, update.ok, update.indices), update.value)


def _before_update(table: Node) -> tuple[Node, ...]:
    return (Scatter.of(table).table,) if table.op == Op.SCATTER else ()


def _is_nan(node: Node) -> bool:
    return math.isnan(node.constant or 0)


def _own_nan(expression: tree.Expression, nan: Node) -> Node:
    """Return a constant NaN as a node that nothing folds, and that no other `0 / 0` shares."""
    return build.apply(Op.FROZEN, nan, build.const(expression.span.start))


def _quoted(span: Span) -> str:
    quote = " ".join(span.text.split())
    return quote if len(quote) <= _LONGEST_QUOTE else quote[: _LONGEST_QUOTE - 1] + "…"


def _note(context: Context, expression: tree.Expression, site: Node, shows_operands: bool) -> None:
    """List the check at which a second run stops. `flow.py` gives it its real test."""
    made, span = entries_made(site), expression.span
    if made.kind is not Kind.REAL:
        return
    if isinstance(expression, tree.Update):
        span = expression.table.span.through(expression.value.span)
    operands = made.args if shows_operands and made.op in ENTRYWISE.keys() - _PASSING else ()
    parts = [f"{context.doorway.name}: `{_quoted(span)}` is NaN"]
    if operands:
        parts = [f"{parts[0]}, from ", *[" and "] * (len(operands) - 1), ""]
    context.expect(build.apply(Op.EQ, made, made), parts, operands, span, site, is_of_nan=True)
