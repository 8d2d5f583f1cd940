"""Under `--nan raise`, checking each value in which the user's code may make a NaN.

Checks run in source order, so the first that fails is where the NaN began. `checked_reads.py`
excuses each wherever its value is dropped. A call of the prelude counts as one operation, since the
prelude makes NaNs on purpose and drops them in ways that no condition shows.
"""

from hilbertc.check.program import Definition
from hilbertc.diagnostics import Span
from hilbertc.expand import nan_marks
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor, Value, leaves
from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather, Scatter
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
# A read has a check for each of the last so many operations that went into its table.
_MOST_SOURCES = 32


def check_for_nans(context: Context, expression: tree.Expression, value: Value) -> None:
    """Check the value that an expression has just been given, if its own operation made it."""
    if not _is_users(context):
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


def check_read_for_nans(context: Context, read: Node, span: Span) -> None:
    """Offer a check of a read at computed positions, in place of each that its table has had."""
    table, _, indices = Gather.of(read)
    is_plain = len({x for x in indices.values() if x.op == Op.INDEX}) == len(indices)
    is_fixed = read.indices <= table.indices or is_plain
    if not _is_users(context) or (is_fixed and read.loops <= table.loops):
        return
    sources = [x for x in walk.ordered([table], nan_marks.followed) if x in context.nan_sources]
    places = [build.broadcast(x, read.shape, _index_axes(read, x)) for x in indices.values()]
    for source in sources[-_MOST_SOURCES:]:
        opening, line, operands = context.nan_sources[source]
        moved = [nan_marks.laid_out(x, source, read) for x in operands]
        shown = [x for x in moved if x]
        *parts, last = _parts(opening, len(shown))
        parts += [f"{last} ({line}), and `{_quoted(span)}` reads it at ["]
        parts += [*[", "] * (len(indices) - 1), "]"]
        holds = build.apply(Op.EQ, read, read)  # `checked_reads.py` puts the real test here
        context.expect(holds, parts, [*shown, *places], span, read, is_of_nan=True, source=source)


def _index_axes(read: Node, index: Node) -> range:
    depth = Gather.of(read).depth
    return range(depth - index.rank, depth)


def _is_users(context: Context) -> bool:
    return bool(context.stack) and not context.stack[-1].definition.module.is_prelude


def _quoted(span: Span) -> str:
    quote = " ".join(span.text.split())
    return quote if len(quote) <= _LONGEST_QUOTE else quote[: _LONGEST_QUOTE - 1] + "…"


def _parts(opening: str, operands: int) -> list[str]:
    return [f"{opening}, from ", *[" and "] * (operands - 1), ""] if operands else [opening]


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
    operands = made.args if shows_operands and made.op in ENTRYWISE.keys() - _PASSING else ()
    opening = f"{context.doorway.name}: `{_quoted(span)}` is NaN"
    context.nan_sources.setdefault(node, (opening, context.line(span), operands * (made is node)))
    parts = _parts(opening, len(operands))
    context.expect(build.apply(Op.EQ, made, made), parts, operands, span, node, is_of_nan=True)
