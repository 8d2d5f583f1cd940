"""The operands of the primitives that have several kinds of them, by name."""

from typing import NamedTuple

from hilbertc.ir.nodes import Message, Node
from hilbertc.ir.primitives import picked_shape, widest


class Gather(NamedTuple):
    """A read of `table` at `indices`, by axis, which gives 0 wherever `ok` fails."""

    table: Node
    ok: Node
    indices: dict[int, Node]

    @staticmethod
    def of(node: Node) -> "Gather":
        table, ok, *indices = node.args
        return Gather(table, ok, dict(zip(node.attr, indices, strict=True)))

    @property
    def depth(self) -> int:
        """How many axes the indices have. They lead the result's."""
        return len(widest(tuple(self.indices.values())))


class Scatter(NamedTuple):
    """`table`, with `value` added or written at `indices`, by axis, wherever `ok` holds."""

    table: Node
    ok: Node
    value: Node
    indices: dict[int, Node]
    adds: bool

    @staticmethod
    def of(node: Node) -> "Scatter":
        (table, ok, value, *indices), (axes, adds) = node.args, node.attr
        return Scatter(table, ok, value, dict(zip(axes, indices, strict=True)), adds)

    @property
    def depth(self) -> int:
        return len(widest(tuple(self.indices.values())))

    @property
    def written(self) -> tuple[Node, ...]:
        """The shape of what is written: the indices', and then the table's other axes."""
        return picked_shape(self.table, tuple(self.indices), tuple(self.indices.values()))


class Search(NamedTuple):
    """How many running sums of the row of `table` at `indices` are at most `draw`."""

    table: Node
    ok: Node
    draw: Node
    indices: tuple[Node, ...]

    @staticmethod
    def of(node: Node) -> "Search":
        table, ok, draw, *indices = node.args
        return Search(table, ok, draw, tuple(indices))


class Select(NamedTuple):
    condition: Node
    then: Node
    otherwise: Node

    @staticmethod
    def of(node: Node) -> "Select":
        return Select(*node.args)


class Check(NamedTuple):
    """Where `live` holds, so must `holds`. The `message` shows the `values`."""

    live: Node
    holds: Node
    values: tuple[Node, ...]
    message: Message

    @staticmethod
    def of(node: Node) -> "Check":
        return Check(node.args[0], node.args[1], node.args[2:], node.attr)
