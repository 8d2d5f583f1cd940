"""Gathering statements as the lowering makes them, and where each stored node lies."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from hilbertc.ir.hints import hint_for
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.kernel.expressions import TRUE, AsReal, Buffer, Constant, Expression, Load, Variable
from hilbertc.kernel.statements import For, If, Let, Order, Statement, Store, Total

Position = tuple[Expression, ...]


@dataclass(frozen=True)
class Place:
    """A buffer or, with some `leading` positions, one of its rows."""

    buffer: Buffer
    leading: Position = ()

    def row(self, position: Expression) -> "Place":
        return Place(self.buffer, (*self.leading, position))


# Where a value is put: a variable for a scalar, and a place for anything.
Target = Variable | Place


class Writer:
    """`known` says where each node is that has been stored, or stands for a position."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.known: ChainMap[Node, Expression | Place] = ChainMap()
        self.code: list[Statement] = []
        self._depth = 0

    def add(self, *statements: Statement) -> None:
        self.code += statements

    def variable_for(self, node: Node) -> Variable:
        return Variable(hint_for(self.function, node), node.kind)

    def bound(self, value: Expression, hint: str) -> Expression:
        """Return an expression that has a value's present value, and costs nothing to repeat."""
        if isinstance(value, Variable | Constant):
            return value
        self.add(Let(variable := Variable(hint, value.kind), value))
        return variable

    def put(self, target: Target, at: Position, value: Expression) -> None:
        if isinstance(target, Place):
            self.add(Store(target.buffer, (*target.leading, *at), value))
        elif value is not target:
            self.add(Let(target, value))

    @staticmethod
    def get(source: Expression | Place, at: Position) -> Expression:
        if not isinstance(source, Place):
            return source
        load = Load(source.buffer, (*source.leading, *at))
        return AsReal(load) if source.buffer.is_as_given else load

    @contextmanager
    def apart(self) -> Iterator[list[Statement]]:
        """Collect what is written meanwhile as a block, and then forget what it stored."""
        outer = self.code, self.known
        self.code, self.known = [], self.known.new_child()
        yield self.code
        self.code, self.known = outer

    def enter(self, index: Node, position: Expression) -> None:
        """Give an index its value for the rest of this block, hiding any earlier use of it."""
        if index in self.known:
            outside = {x: at for x, at in self.known.items() if index.attr not in x.indices}
            self.known = ChainMap(outside)
        self.known[index] = position

    @contextmanager
    def provided(self, condition: Expression) -> Iterator[None]:
        with self.apart() as block:
            yield
        if condition == TRUE:
            self.add(*block)
        elif block:
            self.add(If(condition, tuple(block)))

    @contextmanager
    def loop(
        self, count: Node, stop: Expression, order: Order, totals: Sequence[Total] = ()
    ) -> Iterator[Variable]:
        """Put what is written meanwhile in a loop over an axis."""
        position = Variable("ijk"[self._depth % 3], Kind.INTEGER)
        self._depth += 1
        with self.apart() as body:
            yield position
        self._depth -= 1
        self.add(For(position, stop, tuple(body), order, (count,), totals=tuple(totals)))

    @contextmanager
    def loops(
        self, axes: Sequence[tuple[Node, Expression]], order: Order, totals: Sequence[Total] = ()
    ) -> Iterator[Position]:
        with ExitStack() as stack:
            yield tuple(stack.enter_context(self.loop(*axis, order, totals)) for axis in axes)
