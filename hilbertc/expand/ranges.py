"""What follows a `for`: how often it runs, and what its names stand for each time."""

from dataclasses import dataclass
from enum import Enum

from hilbertc.check.program import Builtin
from hilbertc.expand import lengths
from hilbertc.expand.context import Context
from hilbertc.expand.differences import difference
from hilbertc.expand.values import Evaluate, Names, Tensor, Value, leaves, mapped
from hilbertc.ir import bounds, build
from hilbertc.ir.nodes import LARGEST_COUNT, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps


class Bound(Enum):
    """What a `for`'s bound is for."""

    LENGTH = "the length of an axis, so it is the same throughout a call"
    COUNT = "a number of terms or iterations"
    CAP = "the most iterations of a loop with a `while`, so it may be as large as `inf`"


@dataclass(frozen=True)
class Extent:
    """A range's count and, if it runs over rows, the tensors whose rows they are."""

    count: Node
    tables: Value | None = None
    start: Node = build.ZERO

    def element(self, position: Node) -> Value:
        """Return what the range's pattern stands for at a position."""
        if self.tables is None:
            return Tensor(build.apply(Op.ADD, self.start, position))
        return mapped(self.tables, lambda table: self._row(table, position))

    def _row(self, table: Tensor, position: Node) -> Tensor:
        size = table.node.shape[0]
        ok = build.TRUE if size is self.count else build.position(position, size)[1]
        return Tensor(build.gather(table.node, ok, {0: position}))


def extent(
    context: Context, range_: tree.Range, use: Bound, names: Names, evaluate: Evaluate
) -> Steps[Extent]:
    if not (limit := _limit(context, range_)):
        return _rows(context, range_, (yield evaluate(range_.source, names)))
    if not range_.start:
        _refuse_bad_literal(context, limit, use)
    start = build.ZERO
    if range_.start:
        start = _number(context, range_, range_.start, (yield evaluate(range_.start, names)))
    n, line = _number(context, range_, limit, (yield evaluate(limit, names))), context.line(
        limit.span
    )
    complaint = f"a bound is a whole number from 0 to 2^50, not {{}} ({line})"
    if range_.start:
        n, start = difference(n, start), _integer(context, start, line)
        n = n if bounds.at_most(build.ZERO, n) else build.apply(Op.MAX, n, build.ZERO)
        complaint = f"the bounds of a `for` are whole numbers up to 2^50 apart, not {{}} ({line})"
    if use is Bound.LENGTH:
        return Extent(lengths.length(context, n, complaint, limit.span), start=start)
    if use is Bound.CAP and not (n.kind is Kind.INTEGER and n.high <= LARGEST_COUNT):
        n = build.apply(Op.MIN, n, build.const(LARGEST_COUNT))  # which no run will reach
    return Extent(lengths.count(context, n, complaint), start=start)


def _number(context: Context, range_: tree.Range, bound: tree.Expression, value: Value) -> Node:
    if isinstance(value, Tensor) and value.rank:
        name = tree.bound_names(range_.binder)[0].name
        hint = f"write `{name} < rows(x)` for the positions of x, or `{name} in x` for its rows"
        raise context.error("H307", "a bound is one number, not a tensor", bound.span, hint=hint)
    return build.number(context.node(value, bound.span))


def _integer(context: Context, start: Node, line: str) -> Node:
    """Return a lower bound as an integer, which may be negative, and raise where it is none."""
    if start.kind is Kind.INTEGER:
        return start
    above, below = (build.apply(Op.NATURAL, x) for x in (start, build.apply(Op.NEG, start)))
    integer = build.apply(Op.SUB, above, below)
    complaint = f"a lower bound is a whole number from −2^50 to 2^50, not {{}} ({line})"
    context.check(build.apply(Op.EQ, integer, start), complaint, start)
    return integer


def _limit(context: Context, range_: tree.Range) -> tree.Expression | None:
    """Return the n of `i < n`, or of `i in range(n)`, which needs no vector."""
    source = range_.source
    if not range_.over_rows:
        return source
    target = context.program.targets.get(source.callee) if isinstance(source, tree.Call) else None
    is_range = isinstance(target, Builtin) and target.name == "range"
    return tree.children(source)[0] if is_range else None


def _refuse_bad_literal(context: Context, limit: tree.Expression, use: Bound) -> None:
    """Any other bound is checked when it is reached, since it may stand in a branch not taken."""
    n = tree.literal_value(limit)
    if n is None or (n.is_integer() and 0 <= n <= LARGEST_COUNT):
        return
    if n > LARGEST_COUNT and use is Bound.CAP:
        return
    hint = "an index counts 0, 1, … up to its bound; for other values, compute them from it"
    if n > LARGEST_COUNT:
        hint = "only a `loop` with a `while` can go without a limit"
    title = f"a bound is a whole number from 0 to 2^50, not {limit.span.text}"
    raise context.error("H307", title, limit.span, hint=hint)


def _rows(context: Context, range_: tree.Range, tables: Value) -> Extent:
    span = range_.source.span
    nodes = [context.node(each, span) for each in leaves(tables)]
    if not all(node.rank for node in nodes):
        name = tree.bound_names(range_.binder)[0].name
        title = "`in` runs over the rows of a tensor, but this is one number"
        raise context.error("H307", title, span, hint=f"to count, write `for {name} < n`")
    for node in nodes:
        context.equate(nodes[0].shape[0], node.shape[0], "the rows that `for` pairs", span, span)
    return Extent(nodes[0].shape[0], tables)
