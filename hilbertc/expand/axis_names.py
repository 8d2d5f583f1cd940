"""Finding where axes meet that one signature names differently, as in `q − most(q)`.

A signature's names count only in its own body and in what that calls. Outside, its caller may well
know that the two are equal, as when a square matrix is passed for a `Tensor[M, N]`.
`review.py` makes the one exception.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hilbertc.diagnostics import Diagnostic, Label, slip
from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


@dataclass
class AxisNames:
    """What one signature calls the axes of one call's arguments."""

    _names: dict[Node, list[tree.Size]] = field(default_factory=dict)
    _unknown: set[Node] = field(default_factory=set)

    def add(self, length: Node, size: tree.Size) -> None:
        for atom in _atoms(length):
            self._names.setdefault(atom, []).append(size)

    def doubt(self, lengths: Iterable[Node]) -> None:
        """Note the axes of an argument with no annotation, which might stand for any name."""
        self._unknown.update(atom for length in lengths for atom in _atoms(length))

    def solved(self, solve: Callable[[Node], Node]) -> "AxisNames":
        """Return the same names, for what the lengths have turned out to be."""
        found = AxisNames()
        for length, sizes in self._names.items():
            for size in sizes:
                found.add(solve(length), size)
        found.doubt(map(solve, self._unknown))
        return found

    def clash(self, a: Node, b: Node) -> tuple[tree.Size, tree.Size] | None:
        """Return a name for each of two lengths, if both have names and they share none."""
        if a.op == b.op == Op.NATURAL and _offset(a.args[0]) == _offset(b.args[0]):
            a, b = a.args[0], b.args[0]  # as slices that drop equally many
        first, second = self._of(a), self._of(b)
        if first and second and {x.name for x in first}.isdisjoint(x.name for x in second):
            return first[0], second[0]
        return None

    def share_a_name(self, a: Node, b: Node) -> bool:
        first, second = ({(x.name, x.offset) for x in self._names.get(n, ())} for n in (a, b))
        return not first.isdisjoint(second)

    def _of(self, length: Node) -> list[tree.Size]:
        """A length keeps its name when it is broadcast with one that has none, as in `γ · v`."""
        atoms = [each for each in _atoms(length) if each in self._names]
        if not self._unknown.isdisjoint(atoms):
            return []
        return [size for atom in atoms for size in self._names[atom]]


def clash_slip(clash: tuple[tree.Size, tree.Size], labels: Iterable[Label]) -> Diagnostic:
    x, y = (size.name for size in clash)
    title = f"an axis of size {x} meets one of size {y}, which fits only when {x} = {y}"
    hint = (
        "shapes line up at their last axes; say which axis is meant with indices, as in\n"
        "`[q[s] − most(q[s]) for s < S]`, or give both one name if they are always equal"
    )
    named = Label(clash[0].span, f"{x} and {y} are named in this signature")
    return slip("H702", title, *labels, named, hint=hint)


def _atoms(length: Node) -> list[Node]:
    """Return the lengths that one is broadcast from, without what is added to them."""
    parts = length.args if length.op == Op.LONGEST else (length,)
    forms = (build.linear(part)[0] for part in parts)
    return [atom for terms in forms if len(terms) == 1 for atom in terms]


def _offset(length: Node) -> int:
    return build.linear(length)[1]
