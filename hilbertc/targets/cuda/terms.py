"""The host's expressions, with a copy from the card of just what Python must read."""

from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.targets.code import call
from hilbertc.targets.numpy.array_terms import ArrayTerms

# CuPy does these where their operand is.
BY_CUPY = {Op.ARGSORT: 'np.argsort({}, kind="stable")', Op.NONZERO: "np.flatnonzero({})"}


class CardTerms(ArrayTerms):
    """Prints a copy to the host wherever Python computes with what may be on the card."""

    def __init__(self, function: Function, call: str = "") -> None:
        super().__init__(function, call)
        self._computed: set[Node] = set()  # by NumPy, and so on the host
        self._depth = 0  # of the host's own operations that are being printed
        self.fetched: dict[Node, None] = {}

    def term(self, node: Node) -> str:
        code = super().term(node)
        if node not in self.names and node.op not in BY_CUPY:
            return code
        if node.op == Op.SIZE or node in self._computed:
            return code
        self.fetched[node] = None
        return call("_on_host", code)

    def passed_on(self, node: Node) -> str:
        if node in self.names:
            return super().term(node)
        if node.op == Op.BROADCAST:
            return self._spread(node, self.passed_on(node.args[0]))
        return self.term(node)

    def detached(self, node: Node, kind: Kind) -> str:
        is_computed_with = self._depth or (kind is Kind.REAL and node.kind is not kind)
        return super().detached(node, kind) if is_computed_with else self.passed_on(node)

    def fresh(self, node: Node) -> str:
        if node.op in BY_CUPY:
            return BY_CUPY[node.op].format(self.passed_on(node.args[0]))
        self._computed.add(node)
        self._depth += 1
        code = super().fresh(node)
        self._depth -= 1
        return code
