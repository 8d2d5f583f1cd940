"""Lowering one stored operation to loops that fill its target."""

from collections.abc import Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.hints import hint_for
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Scatter, Search
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes
from hilbertc.kernel import expressions as ex
from hilbertc.kernel.entries import Entries
from hilbertc.kernel.expressions import Apply, Buffer, Constant, Draw, Expression, Variable
from hilbertc.kernel.statements import (
    BreakIf,
    Call,
    Code,
    Declare,
    Fill,
    For,
    Let,
    Order,
    Routine,
    Store,
)
from hilbertc.kernel.writer import Place, Position, Target, Writer
from hilbertc.plan.products import Product, product_of

_NOTHING = Constant(0, Kind.REAL)


class Tensors:
    """`samplers` gives each table that the launcher has prepared, with its first row."""

    def __init__(
        self, writer: Writer, entries: Entries, samplers: dict[Node, tuple[Buffer, Variable]]
    ) -> None:
        self._out, self._entries, self._samplers = writer, entries, samplers

    def buffer(self, hint: str, kind: Kind, sizes: Sequence[Node]) -> Buffer:
        return Buffer(hint, kind, tuple(sizes), tuple(map(self._entries.entry, sizes)))

    def scratch(self, hint: str, kind: Kind, sizes: Sequence[Node]) -> Place:
        self._out.add(Declare(buffer := self.buffer(hint, kind, sizes)))
        return Place(buffer)

    def storage(self, like: Node) -> Target:
        """Return a new variable for a scalar, or new scratch for a tensor."""
        if not like.rank:
            return self._out.variable_for(like)
        return self.scratch(hint_for(self._out.function, like), like.kind, like.shape)

    def copy(self, target: Target, node: Node) -> None:
        """Fill a target from a value that is stored, or can be worked out entry by entry."""
        out, source = self._out, self._out.known.get(node)
        if source == target:
            return
        kind = target.buffer.kind if isinstance(target, Place) else target.kind
        if isinstance(target, Place) and not target.leading and node.rank:
            if isinstance(source, Place) and source.buffer.kind is kind:
                return out.add(Fill(target.buffer, source.buffer))
            if node.op == Op.BROADCAST and node.args[0] in (build.ZERO, build.FALSE):
                return out.add(Fill(target.buffer, None))
        if source is None and node.op == Op.BUILD and isinstance(target, Place):
            with self._entries.over(node.shape[:1]) as (row,), self._entries.inside(node, row):
                return self.copy(target.row(row), Binder.of(node).body[0])
        with self._entries.over(node.shape) as at:
            out.put(target, at, self._entries.of_kind(node, at, kind))

    def compute(self, target: Target, node: Node) -> None:
        if node.op == Op.SEARCH:
            assert isinstance(target, Variable)
            return self._search(target, Search.of(node))
        if isinstance(target, Variable):
            return self.copy(target, node)
        match node.op:
            case Op.SCATTER:
                self._scatter(target.buffer, Scatter.of(node))
            case Op.EINSUM:
                self._einsum(target, node)
            case Op.CUMULATE:
                self._cumulate(target, node.args[0])
            case Op.SOLVE:
                self._solve(target, *node.args)
            case Op.ARGSORT:
                self._argsort(target, node.args[0])
            case Op.STACK:
                for position, item in enumerate(node.args[1:]):
                    self.copy(target.row(Constant(position, Kind.INTEGER)), item)
            case _:
                self.copy(target, node)

    def _scatter(self, target: Buffer, scatter: Scatter) -> None:
        entries = self._entries
        self.copy(Place(target), scatter.table)
        with (
            entries.over(scatter.written[: scatter.depth], Order.SERIAL) as outer,
            self._out.provided(entries.entry(scatter.ok, outer)),
            entries.over(scatter.written[scatter.depth :]) as inner,
        ):
            cell = entries.cell(scatter.table, scatter.indices, outer + inner)
            self._out.add(
                Store(target, cell, entries.real(scatter.value, outer + inner), scatter.adds)
            )

    def _einsum(self, target: Place, node: Node) -> None:
        inputs, output = node.attr
        sizes, order = letter_sizes(node.args, inputs), self._in_stored_order(node)
        with self._out.apart() as loops, self._entries.over([sizes[x] for x in order]) as outer:
            at = tuple(outer[order.index(letter)] for letter in output)
            self._out.put(target, at, self._entries.fresh(node, at))
        if (product := product_of(node)) and all(x in self._out.known for x in node.args):
            self._out.add(self._multiply(target.buffer, node, product, tuple(loops)))
        else:
            self._out.add(*loops)

    def _multiply(self, target: Buffer, node: Node, product: Product, loops: Code) -> Call:
        inputs, (left, rows, inner, columns) = node.attr[0], product
        sizes = letter_sizes(node.args, inputs)
        lengths = {letter: self._entries.entry(size) for letter, size in sizes.items()}
        counts = [ex.volume(tuple(lengths[x] for x in own)) for own in (rows, inner, columns)]
        m, k, n = counts
        in_a = (k, ex.ONE) if inputs[left] == rows + inner else (ex.ONE, m)
        in_b = (n, ex.ONE) if inputs[1 - left] == inner + columns else (ex.ONE, k)
        return Call(
            Routine.MULTIPLY,
            (target, self._whole(node.args[left]), self._whole(node.args[1 - left])),
            (*counts, *in_a, *in_b),
            tuple((sizes[letter], lengths[letter]) for letter in sizes),
            loops,
        )

    def _whole(self, node: Node) -> Buffer:
        """Return a buffer of reals that holds a tensor."""
        stored = self._out.known.get(node)
        if not isinstance(stored, Place) or stored.buffer.kind is not Kind.REAL:
            self.copy(stored := self.scratch("work", Kind.REAL, node.shape), node)
        return stored.buffer

    def _in_stored_order(self, node: Node) -> list[str]:
        """Order an einsum's output letters as its widest operand has them in memory."""
        inputs, output = node.attr
        x, letters = max(zip(node.args, inputs, strict=True), key=lambda pair: pair[0].rank)
        if x.op == Op.BROADCAST and x not in self._out.known:
            letters = [letters[place] for place in x.attr]
        if not set(output) <= set(letters):
            return list(output)
        return sorted(output, key=letters.index)

    def _cumulate(self, target: Place, x: Node) -> None:
        out, total = self._out, Variable("total", Kind.REAL)
        with self._entries.over(x.shape[:-1]) as outer:
            out.add(Let(total, _NOTHING))
            with self._entries.over(x.shape[-1:], Order.SERIAL) as inner:
                out.add(Let(total, _sum(total, self._entries.real(x, outer + inner))))
                out.put(target, outer + inner, total)

    def _solve(self, target: Place, a: Node, b: Node) -> None:
        """LAPACK reads matrices by column, so it is given transposes."""
        out, entries = self._out, self._entries
        (n,), columns = a.shape[:1], b.shape[1:] or (build.ONE,)
        work = self.scratch("factors", Kind.REAL, (n, n))
        x = self.scratch("solution", Kind.REAL, (*columns, n))
        pivots = self.scratch("pivots", Kind.INTEGER, (build.apply(Op.ADD, n, build.ONE),))

        def transposed(at: Position) -> Position:
            return at[::-1] if at[1:] else (ex.ZERO, *at)

        for place, source in ((work, a), (x, b)):
            with entries.over(source.shape) as at:
                out.put(place, transposed(at), entries.real(source, at))
        sizes = ((n, entries.entry(n)),) * 3
        out.add(Call(Routine.SOLVE, (x.buffer, work.buffer, pivots.buffer), (), sizes))
        with entries.over(b.shape) as at:
            out.put(target, at, out.get(x, transposed(at)))

    def _argsort(self, target: Place, x: Node) -> None:
        keys, size = self._whole(x), x.shape[-1]
        with self._entries.over(x.shape[:-1]) as row:
            buffers = (target.buffer, self.scratch("spare", Kind.INTEGER, (size,)).buffer, keys)
            self._out.add(Call(Routine.ARGSORT, buffers, row, ((size, self._entries.entry(size)),)))

    def _search(self, target: Variable, search: Search) -> None:
        draw = self._entries.real(search.draw)
        if search.table in self._samplers:
            return self._draw(target, search, draw)
        row = search.table
        if search.indices:
            row = build.gather(search.table, search.ok, dict(enumerate(search.indices)))
        self._count_sums(target, row, draw, stops=True)
        if _is_never_negative(row):
            return
        # The sums have stopped at the first above the draw, but a negative weight could lower them.
        out, is_negative = self._out, Variable("is_negative", Kind.MASK)
        out.add(Let(is_negative, Constant(0, Kind.MASK)))
        later = Variable("later", Kind.INTEGER)
        with out.apart() as body:
            test = ex.test(Op.LT, self._entries.real(row, (later,)), _NOTHING)
            out.add(Let(is_negative, ex.test(Op.OR, is_negative, test)))
        (size,) = row.shape
        out.add(For(later, self._entries.entry(size), tuple(body), Order.SERIAL, (size,)))
        with out.provided(is_negative):
            self._count_sums(target, row, draw, stops=False)

    def _count_sums(self, target: Variable, row: Node, draw: Expression, stops: bool) -> None:
        out, below = self._out, Variable("below", Kind.REAL)
        out.add(Let(target, ex.ZERO), Let(below, _NOTHING))
        with self._entries.over(row.shape, Order.SERIAL) as at:
            out.add(Let(below, _sum(below, self._entries.real(row, at))))
            is_passed = ex.test(Op.LE, below, draw)
            if stops:
                out.add(BreakIf(ex.negation(is_passed)), Let(target, _sum(at[0], ex.ONE)))
            else:
                out.add(Let(target, _sum(target, Apply(Op.NUMBER, (is_passed,), Kind.INTEGER))))

    def _draw(self, target: Variable, search: Search, draw: Expression) -> None:
        entry, out = self._entries.entry, self._out
        sampler, base = self._samplers[search.table]
        row: Expression = base
        for size, index in zip(search.table.shape, search.indices, strict=False):
            row = ex.integer(Op.ADD, ex.integer(Op.MUL, row, entry(size)), entry(index))
        if search.ok is build.TRUE:
            return out.add(Let(target, Draw(sampler, row, draw)))
        # A row of zeros is passed whole by any draw from 0 up.
        ok = out.bound(entry(search.ok), "ok")
        missed = ex.choice(ex.test(Op.LE, _NOTHING, draw), entry(search.table.shape[-1]), ex.ZERO)
        out.add(Let(target, ex.Guarded(ok, Draw(sampler, row, draw), missed)))


def _sum(a: Expression, b: Expression) -> Expression:
    return Apply(Op.ADD, (a, b), a.kind)


def _is_never_negative(weights: Node) -> bool:
    def inputs(node: Node) -> Sequence[Node]:
        if node.op in (Op.SELECT, Op.BUILD):
            return node.args[1:]
        if node.op in (Op.GATHER, Op.BROADCAST, Op.SAMPLER):
            return node.args[:1]
        return node.args if node.op in (Op.ADD, Op.MUL, Op.MIN, Op.MAX) else ()

    def is_plainly_so(node: Node) -> bool:
        if node.constant is not None:
            return node.constant >= 0
        return node.op in (Op.ABS, Op.EXP, Op.SQRT) or (node.kind is Kind.INTEGER and node.low >= 0)

    return all(inputs(x) or is_plainly_so(x) for x in walk.ordered([weights], inputs))
