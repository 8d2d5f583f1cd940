"""Sizes, values and places, in the program's own names."""

from collections.abc import Iterable, Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.names import origin_of
from hilbertc.ir.nests import Nest
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import size_text

_MOST_SOURCES = 3
_NOUNS = {
    Op.BUILD: "a table",
    Op.CUMULATE: "a running sum",
    Op.EINSUM: "a product",
    Op.GATHER: "a selection",
    Op.SCATTER: "an update",
    Op.SOLVE: "a solution",
    Op.ARGSORT: "an order",
}


def listed(items: Iterable[str]) -> str:
    """Return `a`, `a and b` or `a, b and c`, with each item once."""
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last


class Wording:
    def __init__(self, function: Function) -> None:
        self._function = function
        loops = (Loop.of(x) for x in walk.ordered(function.roots) if x.op == Op.LOOP)
        self._loops = {loop.id: loop for loop in loops}

    def size(self, size: Node) -> str:
        """Return `S`, `T + 1` or `steps`, and `?` for a size that has no name."""
        if "?" not in (text := size_text(size)):
            return text
        terms, offset = build.linear(size)
        parts = [
            self._atom(atom) if times == 1 else f"{times} · {self._atom(atom)}"
            for atom, times in terms.items()
        ]
        parts += [str(offset)] if offset else []
        return " + ".join(parts).replace("+ -1 · ", "- ").replace("+ -", "- ")

    def _atom(self, atom: Node) -> str:
        if atom.op == Op.PARAM:
            return str(atom.attr[0])
        if atom.op == Op.SIZE or atom in self._function.names:
            return size_text(atom) if atom.op == Op.SIZE else self._function.names[atom]
        if atom.op in (Op.NATURAL, Op.TRUNC):
            return self._atom(atom.args[0])
        if atom.op in (Op.MAX, Op.SELECT) and atom.args[-1] is build.ZERO:  # a length, or else none
            return self.size(atom.args[-2])
        return self.product(atom.args) if atom.op == Op.MUL else "?"

    def shape(self, sizes: Sequence[Node]) -> str:
        return f"[{', '.join(map(self.size, sizes))}]"

    def product(self, sizes: Sequence[Node]) -> str:
        texts = [self.size(size) for size in sizes]
        is_bare = len(texts) == 1
        return " × ".join(x if is_bare or " " not in x else f"({x})" for x in texts)

    def name(self, node: Node) -> str | None:
        """Return what the source calls a value, or the table that it is a later state of."""
        names = self._function.names
        while node not in names and node.op in (Op.SCATTER, Op.RESULT):
            if node.op == Op.RESULT:
                loop = Loop.of(node.args[0])
                node = loop.variables[loop.position(node.attr)]
            else:
                node = node.args[0]
        origin = origin_of(names.get(node, ""))
        is_added = origin and not origin.definition  # by the compiler, under a name of its own
        return f"`{names[node]}`" if node in names and not is_added else None

    def is_known(self, node: Node) -> bool:
        """Return whether the program's reader knows a value, by its name or as a result."""
        return bool(self.name(node)) or node in self._function.results

    def value(self, node: Node) -> str:
        """Return a value's name, or else what it is and what it is made from."""
        if name := self.name(node):
            return name
        if node in self._function.results and node.op != Op.CONST:
            return "the result"
        noun = f"the {node.attr}" if node.op == Op.REDUCE else _NOUNS.get(node.op, "a value")
        reached = walk.ordered([node], self._unnamed_operands)
        sources = [name for x in reached if x.rank and (name := self.name(x))]
        sources = list(dict.fromkeys(sources))[:_MOST_SOURCES]
        return f"{noun} from {', '.join(sources)}" if sources else noun

    def _unnamed_operands(self, node: Node) -> Sequence[Node]:
        if self.name(node) or node.op in (Op.INDEX, Op.COUNTER, Op.LOOP):
            return ()
        return node.args[:1] if node.op in (Op.GATHER, Op.BROADCAST) else node.args

    def tensor(self, node: Node) -> str:
        return f"{self.value(node)} {self.shape(node.shape)}"

    def loop(self, counter: Node) -> str:
        span = self._function.loop_spans[counter.attr]
        return f"the loop `{self._loops[counter.attr].name}` ({span.source.path}:{span.line})"

    def index(self, index: Node) -> str:
        """Return `i < N`. An index that the compiler made is `_`."""
        return f"{self._function.names.get(index, '_')} < {self.size(index.args[0])}"

    def place(self, nest: Nest) -> str:
        """Return how often a nest is reached, from its innermost loop inwards."""
        start = max((at + 1 for at, x in enumerate(nest) if x.op == Op.COUNTER), default=0)
        parts = [f"for each {', '.join(map(self.index, nest[start:]))}"] if nest[start:] else []
        parts += [f"in each step of {self.loop(nest[start - 1])}"] if start else []
        return " ".join(parts) or "once"
