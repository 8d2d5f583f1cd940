"""One use of a builtin, as its expansion sees it."""

from dataclasses import dataclass
from typing import cast

from hilbertc.check.program import Builtin
from hilbertc.diagnostics import Span
from hilbertc.expand.context import Context
from hilbertc.expand.values import Value
from hilbertc.ir.nodes import Node
from hilbertc.syntax import tree


@dataclass(frozen=True)
class Use:
    """`values` holds every argument but the quoted one, and `spans` where each stands."""

    context: Context
    builtin: Builtin
    syntax: tree.Expression
    values: list[Value]
    spans: list[Span]

    @property
    def span(self) -> Span:
        return self.syntax.span

    @property
    def text(self) -> str:
        """The quoted argument."""
        return cast(tree.Text, tree.children(self.syntax)[self.builtin.text or 0]).value

    def node(self, position: int) -> Node:
        return self.context.node(self.values[position], self.spans[position])

    def nodes(self, start: int = 0) -> list[Node]:
        return [self.node(position) for position in range(start, len(self.values))]

    def ranked(self, position: int, axes: int, more: bool = False) -> Node:
        """Return an argument that must have so many axes, or `more`."""
        what = f"the argument of `{self.builtin.name}`"
        return self.context.ranked(self.values[position], axes, what, self.spans[position], more)
