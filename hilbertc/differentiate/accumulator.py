"""The terms of cotangent that have reached each node of one scope, and whose iteration is next."""

import heapq
from collections.abc import Iterator
from itertools import count

from hilbertc.differentiate.cotangents import CotangentTerm
from hilbertc.differentiate.scattering import joined
from hilbertc.differentiate.supply import Supply
from hilbertc.ir import walk
from hilbertc.ir.build import TRUE
from hilbertc.ir.nests import changes_with
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


class Accumulator:
    """`scopes` are the comprehensions and iterations that are being reversed, the outermost first.

    Terms for nodes outside the last of them wait, for whoever opened it to carry them out.
    """

    def __init__(
        self, supply: Supply, scopes: tuple[Node, ...] = (), heights: dict[Node, int] | None = None
    ) -> None:
        self.scopes = scopes
        self.terms: dict[Node, list[CotangentTerm]] = {}
        self.totals: dict[Node, Node] = (
            {}
        )  # in an iteration: the variable that sums each outside node's
        self._supply = supply
        self._heights = {} if heights is None else heights
        self._waiting: list[tuple[int, int, Node]] = []
        self._arrivals = count()

    def inner(self, scope: Node) -> "Accumulator":
        return Accumulator(self._supply, (*self.scopes, scope), self._heights)

    def holds(self, node: Node) -> bool:
        return not self.scopes or changes_with(node, self.scopes[-1])

    def add(self, node: Node, term: CotangentTerm) -> None:
        if node not in self.terms and self.holds(node):
            heapq.heappush(self._waiting, (-self._height(node), next(self._arrivals), node))
        self.terms.setdefault(node, []).append(term)

    def due(self) -> Iterator[Node]:
        """Yield the nodes that have terms, each after all that read it."""
        while self._waiting:
            node = heapq.heappop(self._waiting)[-1]
            if node in self.terms:
                yield node

    def is_beyond_index(self, node: Node) -> bool:
        """Return whether a node's terms must leave a comprehension to reach it."""
        for scope in reversed(self.scopes):
            if changes_with(node, scope) or scope.op == Op.INDEX:
                return not changes_with(node, scope)
        return False

    def take(self, node: Node) -> Node:
        """Remove a node's terms and return their sum, which includes that of later iterations."""
        terms = self.terms.pop(node, [])
        if not self.holds(node) and node not in self.totals:
            variable = self._supply.variable(self.scopes[-1].attr, node.shape)
            self.totals[node] = self._supply.named(variable, "by_{}", node)
            terms.insert(0, CotangentTerm(variable))
        return joined(self._supply, node.shape, terms, TRUE).value

    def _height(self, node: Node) -> int:
        heights = self._heights
        for each in walk.ordered([node], lambda x: () if x in heights else x.args):
            if each not in heights:
                heights[each] = 1 + max((heights[arg] for arg in each.args), default=0)
        return heights[node]
