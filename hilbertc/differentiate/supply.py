"""New indices, loops and carried values, and copies of nodes that read them.

While derivatives are being made, a new level or id need only be unused, so that nothing can capture
it. `numbering.py` then restores the order that the rest of the compiler relies on.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from hilbertc.ir import build, walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op

Addition = tuple[Node, Node, Node]  # a value for a loop to carry: its variable, first and next
LOOP_STATE = frozenset({Op.CARRIED, Op.COUNTER, Op.ACTIVE})


class Supply:
    """Hands out unused numbers, and keeps the names and the spans of what is made with them.

    `has_quick_loops` says that an iteration of a loop costs no more than an entry of a tensor.
    """

    def __init__(self, function: Function, has_quick_loops: bool) -> None:
        self.has_quick_loops = has_quick_loops
        self.names = dict(function.names)
        self.loop_spans = dict(function.loop_spans)
        self.restored: dict[Node, Node] = {}  # for a table, the equal one that a rewinding leaves
        self.failure_slots: set[int] = set()  # the carried masks that say that a search failed
        nodes = walk.ordered(function.roots)
        self.has_higher_orders = _has_higher_orders(nodes)
        used = [number for node in nodes for number in (*node.loops, *node.indices)]
        used += [node.attr.id for node in nodes if node.op == Op.LOOP]
        used += [node.attr.slot for node in nodes if node.op == Op.CARRIED]
        used += [-node.attr[1] for node in nodes if node.op == Op.MARK]
        self._numbers = count(max(used, default=0) + 1)
        self._span = function.span
        self.names |= {node: node.attr[0] for node in nodes if node.op == Op.MARK}

    def number(self) -> int:
        return next(self._numbers)

    def index(self, size: Node) -> Node:
        return build.index(next(self._numbers), size)

    def loop_id(self, origin: int | None = None) -> int:
        """Return the id for a new loop, which stands where the loop `origin` does in the source."""
        new = next(self._numbers)
        self.loop_spans[new] = self._span if origin is None else self.loop_spans[origin]
        return new

    def variable(self, loop_id: int, shape: Sequence[Node], kind: Kind = Kind.REAL) -> Node:
        return build.carried(loop_id, next(self._numbers), kind, shape)

    def named(self, node: Node, form: str, source: Node) -> Node:
        """Name a node after another, if that has a name, by a form such as `by_{}`."""
        if source in self.names and node.op not in (Op.CONST, Op.PARAM):
            self.names.setdefault(node, form.format(self.names[source]))
        return node

    def replaced(
        self, roots: Sequence[Node], mapping: Mapping[Node, Node], where: Node = build.TRUE
    ) -> list[Node]:
        """Return roots with some indices, or values of a loop's iteration, replaced.

        If the replacements may be out of range, `where` says when they are not, and guards all
        that reads or writes by them.
        """
        reads = _reader_of(mapping)
        changed = dict(mapping)
        for node in walk.ordered(roots, lambda x: x.args if reads(x) and x not in mapping else ()):
            if reads(node) and node not in mapping:
                changed[node] = _rebuilt(node, [changed.get(x, x) for x in node.args], where)
                self.named(changed[node], "{}", node)
        return [changed.get(root, root) for root in roots]

    def opened(self, binder: Binder) -> tuple[Node, Node]:
        """Return a new index for a `build` or a `reduce`, and its body in terms of that."""
        index = self.named(self.index(binder.count), "{}", binder.index)
        return index, self.replaced(binder.body, {binder.index: index})[0]


def _has_higher_orders(nodes: Sequence[Node]) -> bool:
    """Return whether a derivative might itself be differentiated."""
    values = [node.args[0] for node in nodes if node.op == Op.DERIVATIVE]
    if any(value.loops for value in values):  # by way of what a loop carries
        return len(set(values)) > 1
    return any(node.op == Op.DERIVATIVE for node in walk.ordered(values))


def _reader_of(mapping: Mapping[Node, Node]) -> Callable[[Node], bool]:
    levels = {x.attr for x in mapping if x.op == Op.INDEX}
    loops = {owner_of(x) for x in mapping if x.op in LOOP_STATE}
    return lambda node: not (levels.isdisjoint(node.indices) and loops.isdisjoint(node.loops))


def _rebuilt(node: Node, args: list[Node], where: Node) -> Node:
    guard = {Op.GATHER: 1, Op.SCATTER: 1, Op.SEARCH: 1, Op.LOOP: 0}.get(node.op)
    if guard is not None and where is not build.TRUE:
        args[guard] = build.both([where, args[guard]])
    new = build.rebuilt(node, args)
    # A replacement may have looser bounds, which must not stop an index from being an integer.
    return build.apply(Op.TRUNC, new) if node.kind is Kind.INTEGER else new


def owner_of(state: Node) -> int:
    """Return the id of the loop that a `carried`, a `counter` or an `active` belongs to."""
    return int(state.attr.loop if state.op == Op.CARRIED else state.attr)


def moved(state: Node, loop_id: int, args: Sequence[Node]) -> Node:
    """Return a `carried`, a `counter` or an `active` as that of another loop."""
    attr = replace(state.attr, loop=loop_id) if state.op == Op.CARRIED else loop_id
    return build.apply(state.op, *args, attr=attr)


def active(loop_id: int) -> Node:
    return build.apply(Op.ACTIVE, attr=loop_id)


def counted_loop(loop_id: int, name: str, live: Node, iterations: Node) -> Loop:
    """Return a loop that carries nothing yet."""
    counter = build.apply(Op.COUNTER, iterations, attr=loop_id)
    return Loop(loop_id, name, live, iterations, counter, build.TRUE, (), (), (), (), ())


def extended(loop: Loop, additions: Sequence[Addition]) -> Loop:
    """Return a loop that carries more values."""
    state = [*zip(loop.variables, loop.firsts, loop.nexts, strict=True), *additions]
    variables, firsts, nexts = (tuple(each[part] for each in state) for part in range(3))
    return replace(loop, variables=variables, firsts=firsts, nexts=nexts)


def result(loop: Node, variable: Node) -> Node:
    return build.apply(Op.RESULT, loop, attr=variable.attr.slot)
