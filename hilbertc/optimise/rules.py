"""What a rewrite is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op

Rewrite = Callable[[Node], Node | None]
_R = TypeVar("_R", bound=Rewrite)


@dataclass(frozen=True)
class Rule:
    """A law, tried on nodes with one of `ops` once their arguments are fully rewritten.

    It returns an equal node, or None. The driver broadcasts a result that has lost leading axes,
    and restores its kind. A rule that `recomputes` part of a gather's table is tried only where
    that spares making the table.
    """

    ops: tuple[Op, ...]
    rewrite: Rewrite
    recomputes: bool = False

    @property
    def name(self) -> str:
        return self.rewrite.__name__.replace("_", " ")


class Family(list[Rule]):
    """The rules of one file, in the order they are tried."""

    def on(self, *ops: Op, recomputes: bool = False) -> Callable[[_R], _R]:
        def register(rewrite: _R) -> _R:
            self.append(Rule(ops, rewrite, recomputes))
            return rewrite

        return register


def with_kind(new: Node, old: Node) -> Node:
    """Keep a mask a mask, a number a number, and an index an integer."""
    if old.kind is Kind.MASK:
        return build.mask(new)
    new = build.number(new)
    return build.apply(Op.TRUNC, new) if old.kind is Kind.INTEGER else new


def in_place_of(new: Node, old: Node) -> Node:
    """Give a node the shape and kind of one that it equals."""
    return with_kind(build.broadcast(new, old.shape), old)


def rebuilt(node: Node, args: Sequence[Node]) -> Node:
    """Return a node with equal operands, whose ranges may be less well known than its own."""
    new = build.rebuilt(node, args)
    return node if new is node else with_kind(new, node)


def rewritten(function: Function, rewrites: Mapping[Node, Rewrite]) -> Function | None:
    """Apply to some nodes a rewrite each, operands first. Return None if nothing changes."""

    def change(node: Node, args: list[Node]) -> Node:
        new = rebuilt(node, args)
        if node in rewrites and new.op == node.op and (found := rewrites[node](new)):
            return in_place_of(found, node)
        return new

    if not rewrites:
        return None
    return walk.if_changed(function, change)
