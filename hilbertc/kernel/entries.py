"""Lowering one entry of a value.

A tensor that is not stored is never made. Its entries are worked out where they are read, sums and
extremes included, which fuses a chain of operations into the loop that consumes it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from hilbertc.ir import build
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.hints import hint_for
from hilbertc.ir.indexed import Binder
from hilbertc.ir.names import Name
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operands import Gather, Select
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import letter_sizes, widest
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import totals
from hilbertc.kernel.expressions import Apply, Constant, Expression, Guarded, Variable
from hilbertc.kernel.statements import If, Let, Order, Total
from hilbertc.kernel.writer import Position, Writer
from hilbertc.plan.unstored import OVER_LAST_AXIS


class Entries:
    """`write_body` writes the steps of a binder's body, once its index is known."""

    def __init__(self, writer: Writer, write_body: Callable[[Node], None]) -> None:
        self._out, self._write_body = writer, write_body

    def entry(self, node: Node, at: Position = ()) -> Expression:
        """Return the entry of a node at the last positions of `at`."""
        at = at[len(at) - node.rank :]
        if node in self._out.known:
            return self._out.get(self._out.known[node], at)
        return self.fresh(node, at)

    def real(self, node: Node, at: Position = ()) -> Expression:
        return self.of_kind(node, at, Kind.REAL)

    def of_kind(self, node: Node, at: Position, kind: Kind) -> Expression:
        value, is_small = self.entry(node, at), max(-node.low, node.high) < 2**51
        return ex.real(value, is_small) if kind is Kind.REAL else value

    def condition(self, live: Node) -> Expression:
        """Return the condition on an effect."""
        return ex.conjunction(*map(self.entry, build.conjuncts(live)))

    @contextmanager
    def over(self, sizes: Sequence[Node], order: Order = Order.INDEPENDENT) -> Iterator[Position]:
        with self._out.loops([(size, self.entry(size)) for size in sizes], order) as at:
            yield at

    def cell(self, table: Node, indices: dict[int, Node], at: Position) -> Position:
        """Return the table's positions for a position among what `indices` pick from it."""
        depth = len(widest(tuple(indices.values())))
        given = {axis: self.entry(index, at[:depth]) for axis, index in indices.items()}
        rest = iter(at[depth:])
        return tuple(given.get(axis) or next(rest) for axis in range(table.rank))

    def fresh(self, node: Node, at: Position) -> Expression:
        """Return an entry of a node, from its operands."""
        match node.op:
            case Op.CONST:
                assert node.constant is not None
                return Constant(node.constant, node.kind)
            case Op.ACTIVE:  # an instance that has ended has left its loop
                return ex.TRUE
            case Op.IOTA:
                return at[0]
            case Op.SAMPLER:
                return self.real(node.args[0], at)
            case Op.BROADCAST:
                return self._of_broadcast(node, at)
            case Op.GATHER:
                return self._of_gather(node, at)
            case Op.SELECT:
                return self._of_select(node, at)
            case Op.NOT:
                return ex.negation(self.entry(node.args[0], at))
            case Op.AND:
                return self._of_conjunction(node, at)
            case Op.EINSUM:
                return self._of_einsum(node, at)
            case Op.BUILD:
                binder = Binder.of(node)
                with self.inside(node, self._out.bound(at[0], "row")):
                    return self.entry(binder.body[0], at[1:])
            case op if op in OVER_LAST_AXIS:
                total = self.along_last_axis(node, at)
                return total.place or total.variable
        assert node.op in ENTRYWISE, node
        takes_reals = node.kind is Kind.REAL
        operands = [self.real(x, at) if takes_reals else self.entry(x, at) for x in node.args]
        return Apply(node.op, tuple(operands), node.kind)

    def along_last_axis(self, node: Node, at: Position) -> Total:
        """Write the loop for one entry of an extreme, an argmax or a count."""
        (operand,), hint = node.args, hint_for(self._out.function, node)
        total = totals.new_total(OVER_LAST_AXIS[node.op], hint, node.kind)
        self._out.add(*totals.begun(total))
        size = operand.shape[-1]
        with self._out.loop(size, self.entry(size), Order.INDEPENDENT, [total]) as position:
            term = self.entry(operand, (*at, position))
            term = Apply(Op.NUMBER, (term,), Kind.INTEGER) if node.op == Op.COUNT else ex.real(term)
            self._out.add(*totals.with_term(total, term, position))
        return total

    def guarded(self, ok: Expression, kind: Kind, make: Callable[[], Expression]) -> Expression:
        """Return a value that is worked out only where `ok` holds, and is 0 elsewhere."""
        if ok == ex.TRUE:
            return make()
        with self._out.apart() as needed:
            value = make()
        if not needed:
            return Guarded(ok, value, Constant(0, kind))
        result = Variable("entry", kind)
        self._out.add(Let(result, Constant(0, kind)), If(ok, (*needed, Let(result, value))))
        return result

    @contextmanager
    def inside(self, binder: Node, position: Expression) -> Iterator[None]:
        """Write a binder's body for one position, and then what is written meanwhile."""
        with self._out.apart() as code:
            self._out.enter(Binder.of(binder).index, position)
            self._write_body(binder)
            yield
        self._out.add(*code)

    def _of_broadcast(self, node: Node, at: Position) -> Expression:
        source, positions = node.args[0], []
        for size, place in zip(source.shape, node.attr, strict=True):
            if size is node.shape[place]:
                positions.append(at[place])
            elif size is build.ONE:
                positions.append(ex.ZERO)
            else:  # the axis has the full length, or length 1
                last = ex.integer(Op.SUB, self.entry(size), ex.ONE)
                positions.append(ex.integer(Op.MIN, at[place], last))
        return self.entry(source, tuple(positions))

    def _of_gather(self, node: Node, at: Position) -> Expression:
        gather = Gather.of(node)

        def read() -> Expression:
            cell = self.cell(gather.table, gather.indices, at)
            if gather.table not in self._out.known:
                cell = tuple(self._out.bound(position, "position") for position in cell)
            return self.entry(gather.table, cell)

        return self.guarded(self.entry(gather.ok, at[: gather.depth]), node.kind, read)

    def _of_conjunction(self, node: Node, at: Position) -> Expression:
        """A real whose truncation is in range is an integer if it equals its floor."""
        parts = self._conjuncts(node)
        in_range = {each.args[0] for each in parts if each.op == Op.INSIDE}

        def tested(part: Node) -> Expression:
            integer = next((x for x in part.args if x.op == Op.TRUNC and x in in_range), None)
            if (
                integer
                and part not in self._out.known
                and part is build.apply(Op.EQ, integer, *integer.args)
            ):
                x = self._out.bound(self.real(integer.args[0], at), "index")
                return ex.test(Op.EQ, Apply(Op.FLOOR, (x,), Kind.REAL), x)
            return self.entry(part, at)

        return ex.conjunction(*map(tested, parts))

    def _conjuncts(self, node: Node) -> list[Node]:
        is_open = [x.op == Op.AND and x not in self._out.known for x in node.args]
        pairs = zip(node.args, is_open, strict=True)
        return [y for x, opens in pairs for y in (self._conjuncts(x) if opens else [x])]

    def _of_select(self, node: Node, at: Position) -> Expression:
        select = Select.of(node)
        condition = self.entry(select.condition, at)
        with self._out.apart() as then:
            a = self.of_kind(select.then, at, node.kind)
        with self._out.apart() as otherwise:
            b = self.of_kind(select.otherwise, at, node.kind)
        if not then and not otherwise:
            return ex.choice(condition, a, b)
        result = self._out.variable_for(node)
        self._out.add(If(condition, (*then, Let(result, a)), (*otherwise, Let(result, b))))
        return result

    def _of_einsum(self, node: Node, at: Position) -> Expression:
        out, (inputs, output) = self._out, node.attr
        positions = dict(zip(output, at, strict=True))
        entry = f"{hint_for(out.function, node)}_total"
        total = totals.new_total(Reduction.SUM, Name("total", others=[entry]))
        out.add(*totals.begun(total))
        with ExitStack() as stack:
            for letter, size in letter_sizes(node.args, inputs).items():
                if letter not in positions:
                    loop = out.loop(size, self.entry(size), Order.INDEPENDENT, [total])
                    positions[letter] = stack.enter_context(loop)
            operands = [
                (operand, tuple(positions[letter] for letter in letters))
                for operand, letters in zip(node.args, inputs, strict=True)
            ]
            masks = [self.entry(x, own) for x, own in operands if x.kind is Kind.MASK]
            with out.provided(ex.conjunction(*masks)):
                factors = [self.real(x, own) for x, own in operands if x.kind is not Kind.MASK]
                term = factors[0] if factors else Constant(1, Kind.REAL)
                for factor in factors[1:]:
                    term = Apply(Op.MUL, (term, factor), Kind.REAL)
                out.add(*totals.with_term(total, term, ex.ZERO))
        if node.kind is Kind.MASK:
            return ex.test(Op.NE, total.variable, Constant(0, Kind.REAL))
        return total.variable
