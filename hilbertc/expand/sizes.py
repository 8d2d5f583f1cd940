"""Solving what a doorway demands of its sizes, so that sizes that must be equal are one node."""

from collections.abc import Iterable, Sequence

from hilbertc.diagnostics import CompileError, error
from hilbertc.expand.context import Context, Demand
from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, apply
from hilbertc.ir.nodes import Message, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import size_text


class Sizes:
    """A substitution for sizes, with the checks that make it true at run time.

    The size of an argument's axis needs no check here: every axis is compared on entry with the
    size that it was replaced by.
    """

    def __init__(self, context: Context, parameters: Sequence[Node]) -> None:
        self._context = context
        self._parameters = parameters
        self._axes = [size for each in parameters for size in each.shape if size.op == Op.SIZE]
        self._mapping: dict[Node, Node] = {}
        self._assumed: list[tuple[Node, Node, Demand]] = []
        self._named = False
        self._solve()

    def resolved(self, roots: Iterable[Node]) -> dict[Node, Node]:
        """Map every node in reach to itself with its sizes solved."""

        def change(node: Node, args: list[Node]) -> Node:
            node = _unclamped(build.rebuilt(node, args))
            return self.size(self._mapping[node]) if node in self._mapping else node

        return walk.transformed(roots, change)

    def checks(self) -> list[Node]:
        """Return the checks on sizes that are worked out rather than given."""
        found = []
        for atom, value, demand in self._assumed:
            own = build.rebuilt(atom, [self.size(arg) for arg in atom.args])
            value = self.size(value)
            for size in own.args if own.op == Op.LONGEST else [own]:
                found.append(self._check(size, value, own.op == Op.LONGEST, demand))
            if own.op == Op.LONGEST and value not in own.args:
                found.append(self._check(own, value, False, demand))
        for demand in self._context.demands:
            if demand.may_be_one:
                found.append(self._check(self.size(demand.a), self.size(demand.b), True, demand))
        return [check for check in dict.fromkeys(found) if check]

    def size(self, size: Node) -> Node:
        """Return what one size has turned out to be."""
        return self.resolved([size])[size]

    def _solve(self) -> None:
        equal = list(
            {(d.a, d.b): d for d in self._context.demands[::-1] if not d.may_be_one}.values()
        )
        equal.reverse()
        for derived in (False, True):
            while any([self._unify(demand, derived) for demand in equal]):  # noqa: C419
                pass
        self._name()

    def _unify(self, demand: Demand, derived: bool) -> bool:
        """Replace one side by the other, and return whether that was needed."""
        sides = [_split(self.size(size)) for size in (demand.a, demand.b)]
        if sides[0][0] is sides[1][0]:
            if sides[0][1] != sides[1][1]:
                raise self._conflict(demand)
            return False
        if not derived and any(atom and atom.op != Op.SIZE for atom, _ in sides):
            return False
        (kept, offset), (atom, own) = sorted(sides, key=self._preference)
        assert atom is not None
        value = apply(Op.ADD, kept or build.ZERO, build.const(offset - own))
        if value.op == Op.CONST and value.low < 0 and atom.op == Op.SIZE:
            raise self._conflict(demand)
        self._mapping[atom] = value
        if atom.op != Op.SIZE:
            self._assumed.append((atom, value, demand))
        return True

    def _preference(self, side: tuple[Node | None, int]) -> tuple[int, int, int]:
        """Rank sides for keeping: a constant, the smaller of two axes, the simpler expression."""
        atom, offset = side
        if atom is None:
            return 0, 0, 0
        if atom.op == Op.SIZE:
            return 1, -offset, self._axes.index(atom)
        return 2, len(walk.ordered([atom])), atom.key

    def _name(self) -> None:
        """Name each remaining size after the outermost annotation or letter that stands for it."""
        if self._named:
            return
        self._named = True
        offers = sorted(dict.fromkeys(self._context.size_names), key=lambda offer: offer[2])
        sizes = self.resolved([size for size, _, _ in offers] + self._axes)
        names: dict[Node, str] = {}
        for size, name in [(size, name) for size, name, _ in offers] + [
            (x, "N") for x in self._axes
        ]:
            if sizes[size].op == Op.SIZE and sizes[size] not in names:
                numbered = (f"{name}{n}" if n > 1 else name for n in range(1, len(names) + 2))
                names[sizes[size]] = next(each for each in numbered if each not in names.values())
        renaming = {size: apply(Op.SIZE, attr=name) for size, name in names.items()}
        derived = [atom for atom in self._mapping if atom.op != Op.SIZE]
        keys = walk.substituted(derived, renaming)
        self._mapping |= {keys[atom]: self._mapping[atom] for atom in derived} | renaming

    def _check(self, size: Node, wanted: Node, may_be_one: bool, demand: Demand) -> Node | None:
        if size is wanted or (may_be_one and size is ONE):
            return None
        holds = apply(Op.EQ, size, wanted)
        holds = apply(Op.OR, holds, apply(Op.EQ, size, ONE)) if may_be_one else holds
        if holds is build.FALSE:
            raise self._conflict(demand)
        other = (
            [each for each in wanted.args if each is not size] if wanted.op == Op.LONGEST else []
        )
        message = (
            f"{self._context.doorway.name}: {self._owner(size)} has length ",
            f", but {'1 or ' * may_be_one}",
            f" is expected, to match {self._owner([*other, wanted][0])} in {demand.about}",
        )
        return apply(Op.CHECK, build.TRUE, holds, size, wanted, attr=Message(message))

    def _owner(self, size: Node) -> str:
        for parameter in self._parameters:
            for axis, own in enumerate(parameter.shape):
                if size.op != Op.CONST and self.size(own) is size:
                    return f"axis {axis} of `{parameter.attr[0]}`"
        names = [f"`{name}`" for name in sorted(size.varies)]
        return f"an axis sized by {', '.join(names)}" if names else "an axis"

    def _conflict(self, demand: Demand) -> CompileError:
        self._name()
        a, b = (size_text(self.size(size)) for size in (demand.a, demand.b))
        first, second = demand.places
        labels = second.labels(f"{b} here" * (first != second))
        labels += first.labels(f"{a} here")[-1:] if first != second else []
        return error("H302", f"sizes {a} and {b} disagree in {demand.about}", *labels)


def _unclamped(node: Node) -> Node:
    """Return a bound as it was written, if solving has shown that it is a count anyway."""
    is_clamp = node.op == Op.NATURAL or (node.op == Op.MAX and node.args[1] is build.ZERO)
    return node.args[0] if is_clamp and node.args[0].op == Op.SIZE else node


def _split(size: Node) -> tuple[Node | None, int]:
    """Return a size as an atom, if it has one, plus a constant."""
    terms, offset = build.linear(size)
    if not terms:
        return None, offset
    atom = apply(Op.SUB, size, build.const(offset))
    return (atom, offset) if atom in size.args else (size, 0)
