"""What a rewrite is."""

from collections.abc import Callable
from dataclasses import dataclass

from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

Rewrite = Callable[[Node], Node | None]


@dataclass(frozen=True)
class Rule:
    """A law, tried on nodes with one of `ops` once their arguments are fully rewritten.

    It returns an equal node, or None. The driver broadcasts a result that has lost leading axes,
    and restores its kind. A rule that `redoes` part of a gather's table is kept from one whose
    table is needed in full anyway, unless it reads a single entry in a loop.
    """

    ops: tuple[Op, ...]
    rewrite: Rewrite
    redoes: bool = False

    @property
    def name(self) -> str:
        return self.rewrite.__name__.replace("_", " ")


class Family(list[Rule]):
    """The rules of one file, in the order they are tried."""

    def on(self, *ops: Op, redoes: bool = False) -> Callable[[Rewrite], Rewrite]:
        def register(rewrite: Rewrite) -> Rewrite:
            self.append(Rule(ops, rewrite, redoes))
            return rewrite

        return register
