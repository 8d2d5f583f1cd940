"""The comparisons that drop a NaN. Any other is spoilt by one, as is all that it decides.

One kind is a test for NaN, such as `y ≠ y` or `abs(y) < inf`. The other decides whether to use what
it compares, as in `if y > 0 then y else 0` and `if y > best then (y, i) else (best, at)`.
"""

import math
from collections.abc import Sequence

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operations import Op

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)
_MOVING = (Op.BROADCAST, Op.GATHER, Op.BUILD)


def guarded_values(nodes: Sequence[Node], results: Sequence[Node]) -> dict[Node, list[Node]]:
    """Return, for each comparison among some ordered nodes, the values whose NaNs it drops."""
    position = {node: at for at, node in enumerate(nodes)}
    loops = [Loop.of(x) for x in nodes if x.op == Op.LOOP]
    # These decide more than a choice.
    kept = set(_comparisons([*results, *(x for loop in loops for x in (loop.go, *loop.nexts))]))
    found: dict[Node, list[Node]] = {}
    for node in nodes:
        if node.op in _COMPARISONS and (tested := _tested(node)):
            found[node] = [tested]
        elif masks := _choosing_masks(node):
            tests = [x for x in _comparisons(masks) if x not in kept and x in position]
            compared = {x: walk.ordered(x.args, _entrywise_numbers) for x in tests}
            first = min(
                (position.get(y, math.inf) for x in compared.values() for y in x), default=0
            )
            used = _used_by(node, position, first) if tests else set()
            for test, values in compared.items():
                known = found.setdefault(test, [])
                known += [x for x in values if _unbroadcast(x) in used and x not in known]
    return found


def _tested(comparison: Node) -> Node | None:
    a, b = comparison.args
    if a is b:
        return a
    if comparison.op == Op.LT and (b.constant == math.inf or a.constant == -math.inf):
        return a if b.constant == math.inf else b
    return None


def _choosing_masks(node: Node) -> Sequence[Node]:
    if node.op == Op.GATHER:
        return [x.args[0] for x in node.args[2:] if x.op == Op.NONZERO]
    return node.args[:1] if node.op == Op.SELECT else node.args if node.op == Op.EINSUM else ()


def _comparisons(values: Sequence[Node]) -> list[Node]:
    """Return the comparisons that the masks among some values are made of."""

    def parts(node: Node) -> Sequence[Node]:
        if node.op in _MOVING:
            return [node.args[node.op == Op.BUILD]]
        return node.args if node.op in (Op.AND, Op.OR, Op.NOT) else ()

    masks = (x for x in values if x.kind is Kind.MASK)
    return [x for x in walk.ordered(masks, parts) if x.op in _COMPARISONS]


def _used_by(choice: Node, position: dict[Node, int], first: float) -> set[Node]:
    """Return the numbers that a choice's result is computed from, back to the `first` position."""

    def numbers(node: Node) -> Sequence[Node]:
        return [x for x in node.args if x.kind is Kind.REAL and position.get(x, -1) >= first]

    return set(walk.ordered(numbers(choice), numbers))


def _entrywise_numbers(node: Node) -> Sequence[Node]:
    return [x for x in node.args if x.kind is Kind.REAL] if node.op in ENTRYWISE else ()


def _unbroadcast(node: Node) -> Node:
    return node.args[0] if node.op == Op.BROADCAST else node
