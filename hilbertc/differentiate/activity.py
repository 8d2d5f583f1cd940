"""Which values need a derivative: those that change with a source, and that a root changes with."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum

from hilbertc.ir import walk
from hilbertc.ir.derivatives import Rule
from hilbertc.ir.entrywise import ENTRYWISE, pole_of
from hilbertc.ir.images import images_of
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import PRIMITIVES


class Pole(IntEnum):
    """A kind of pole, by the value there: `ln(0)` is infinite, and `sqrt(0)` is finite."""

    NONE = 0
    INFINITE = 1
    FINITE = 2


class Activity:
    """Follows changes from `sources` to `roots`, and round the loops that lie between them.

    `around` holds the loops whose iterations the roots stand in, but the sources do not. What any
    other enclosing loop carries is constant.
    """

    def __init__(
        self, roots: Sequence[Node], sources: Iterable[Node], around: Sequence[Node] = ()
    ) -> None:
        self._known = dict.fromkeys(sources, True)
        self._after_pole: dict[Node, Pole] = {}
        self.given: dict[Node, list[Node]] = {}  # all the values that each variable is given
        for node in walk.ordered([*roots, *around]):
            if node.op == Op.LOOP:
                self._note(Loop.of(node))
        nodes = walk.ordered(roots, self._feeders)
        fed_by = walk.downstream(nodes, self._feeders)
        self.felt = self._known.keys() & nodes  # of the sources
        changing = set(fed_by(self._known))
        self._variables = {node for node in changing if node.op == Op.CARRIED}
        for pole in (Pole.INFINITE, Pole.FINITE):
            starts = [x for x in changing if _own_pole(x, changing.__contains__) is pole]
            self._after_pole |= {node: pole for node in fed_by(starts) if node.op == Op.CARRIED}

    def _note(self, loop: Loop) -> None:
        for variable, first, following in zip(
            loop.variables, loop.firsts, images_of(loop), strict=True
        ):
            given = [following] if loop.is_fixed_point else [first, following]
            self.given.setdefault(variable, []).extend(given)

    def _feeders(self, node: Node) -> Sequence[Node]:
        if node.op == Op.CARRIED and node.kind is Kind.REAL:
            return self.given.get(node, ())
        return _operands(node)

    def varies(self, node: Node) -> bool:
        """Return whether a node changes with the sources. It may be newer than this analysis."""
        known = self._known
        if node not in known:
            for each in walk.ordered([node], lambda x: () if x in known else _operands(x)):
                if each not in known:
                    known[each] = each in self._variables or any(known[x] for x in _operands(each))
        return known[node]

    def pole_before(self, node: Node) -> Pole:
        """Return the greatest kind of pole that a change may have passed, once it leaves a node."""
        known = self._after_pole

        def inputs(x: Node) -> list[Node]:
            return [] if x in known or not self.varies(x) else [*_operands(x)]

        for each in walk.ordered([node], inputs):
            if each not in known:
                known[each] = max([_own_pole(each, self.varies), *(known[x] for x in inputs(each))])
        return known[node]

    def note_copies(self, variables: Sequence[Node], copies: Sequence[Node]) -> None:
        """Take the copies of some changing variables to change as those do."""
        self._variables.update(copies)
        self.given |= {copy: [x] for x, copy in zip(variables, copies, strict=True)}
        self._after_pole |= zip(copies, [*map(self.pole_before, variables)], strict=True)

    def hold(self, nodes: Iterable[Node]) -> None:
        """Take some new nodes for constants."""
        self._known |= dict.fromkeys(nodes, False)

    def positions(self, node: Node) -> list[int]:
        """Return the position of each operand through which a node changes."""
        first = len(node.args) - 1 if PRIMITIVES[node.op].derivative is Rule.LAST else 0
        return [at for at in range(first, len(node.args)) if self.varies(node.args[at])]

    def carried_by(self, loop: Loop) -> list[int]:
        """Return the position of each of a loop's variables that needs a derivative."""
        return [at for at, variable in enumerate(loop.variables) if variable in self._variables]


def _own_pole(node: Node, varies: Callable[[Node], bool]) -> Pole:
    if not any(pole_of(node, at) and varies(x) for at, x in enumerate(node.args)):
        return Pole.NONE
    return Pole.FINITE if ENTRYWISE[node.op].is_finite_at_pole else Pole.INFINITE


def _operands(node: Node) -> Sequence[Node]:
    """Return the nodes that a change can reach a node from, within one iteration."""
    rule = PRIMITIVES[node.op].derivative
    assert rule, f"{node.op} has no derivative"
    if node.kind is not Kind.REAL or rule is Rule.FLAT:
        return ()
    if node.op == Op.RESULT:
        loop = Loop.of(node.args[0])
        return [loop.variables[loop.position(node.attr)]]
    return node.args[-1:] if rule is Rule.LAST else node.args
