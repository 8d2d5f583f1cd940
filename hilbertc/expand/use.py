"""One use of a builtin, as its expansion sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from hilbertc.check.program import Builtin
from hilbertc.diagnostics import Span
from hilbertc.expand.context import Context
from hilbertc.expand.values import Value
from hilbertc.ir.nodes import Node
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps


@dataclass(frozen=True)
class Use:
    """`values` holds every argument but the quoted one, and `spans` where each stands."""

    context: Context
    builtin: Builtin
    syntax: tree.Expression
    values: list[Value]
    spans: list[Span]
    call: Callable[[Value, list[Value], list[Span], tree.Expression], Steps[Value]]

    @property
    def span(self) -> Span:
        return self.syntax.span

    @property
    def text(self) -> str:
        """The quoted argument."""
        return cast(tree.Text, tree.children(self.syntax)[self.builtin.text or 0]).value

    def apply(self, position: int, argument: Value) -> Steps[Value]:
        """Expand a call of an argument that is a function."""
        return self.call(self.values[position], [argument], [self.spans[position]], self.syntax)

    def node(self, position: int) -> Node:
        return self.context.node(self.values[position], self.spans[position])

    def nodes(self, start: int = 0) -> list[Node]:
        return [self.node(position) for position in range(start, len(self.values))]

    def ranked(self, position: int, axes: int, more: bool = False) -> Node:
        """Return an argument that must have so many axes, or `more`."""
        what = f"the argument of `{self.builtin.name}`"
        return self.context.ranked(self.values[position], axes, what, self.spans[position], more)
