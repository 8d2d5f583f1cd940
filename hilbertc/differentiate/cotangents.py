"""Cotangents, kept as lists of terms until they are needed whole.

Reading `q[s, a]` sends back one number and where it belongs, not a table of zeros. Such terms are
added into the table that is there anyway.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from hilbertc.differentiate.terms import Change, masked
from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest


@dataclass(frozen=True)
class CotangentTerm:
    """A part of a node's cotangent: `value`, to be added at `indices` where `ok` holds.

    With no indices it has the node's shape. It counts only `when` a scalar holds, which says that
    the branches on its way were taken; otherwise its value may be anything. It stands for a sum if
    it is `over` some indices, the outermost first, which all its other parts but `when` may read.
    """

    value: Node
    when: Node = TRUE
    has_gaps: bool = False
    ok: Node = TRUE
    indices: dict[int, Node] = field(default_factory=dict)
    over: tuple[Node, ...] = ()

    @property
    def change(self) -> Change:
        return Change(self.value, self.has_gaps)

    @property
    def index_shape(self) -> tuple[Node, ...]:
        return widest(tuple(self.indices.values()))

    def given(self, known: Node) -> "CotangentTerm":
        """Return the term as 0 where it does not count, for use only where `known` holds."""
        rest = build.both(x for x in build.conjuncts(self.when) if x not in build.conjuncts(known))
        if rest is TRUE:
            return replace(self, when=known)
        ok = build.both([rest, self.ok]) if self.indices else TRUE
        return CotangentTerm(masked(rest, self.value), known, True, ok, self.indices, self.over)

    @property
    def parts(self) -> list[Node]:
        """All that may read the indices that it is `over`."""
        return [self.value, self.ok, *self.indices.values(), *self.over]

    def with_parts(self, parts: Sequence[Node]) -> "CotangentTerm":
        value, ok, *rest = parts
        indices = dict(zip(self.indices, rest, strict=False))
        return replace(self, value=value, ok=ok, indices=indices, over=tuple(rest[len(indices) :]))


def shared_condition(terms: Iterable[CotangentTerm]) -> Node:
    """Return what must hold for any of some terms to count."""
    conditions = [build.conjuncts(term.when) for term in terms] or [[]]
    return build.both(x for x in conditions[0] if all(x in others for others in conditions))


def inside(indices: dict[int, Node], shape: Sequence[Node]) -> Node:
    """Return where indices name a position of a shape."""
    return build.both(apply(Op.INSIDE, each, shape[axis]) for axis, each in indices.items())
