"""Forward mode for one node: its tangent or its trail, given those of its operands."""

from collections.abc import Callable, Sequence

from hilbertc.differentiate import poles, stand_ins
from hilbertc.differentiate.terms import (
    Change,
    Operand,
    added,
    contracted,
    derivative_factors,
    operands_of,
    scaled,
    summed,
    zeros,
)
from hilbertc.ir import build
from hilbertc.ir.build import apply
from hilbertc.ir.derivatives import Formula, Rule
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import PRIMITIVES

_WITHOUT_GAPS = frozenset({Op.BROADCAST, Op.BUILD, Op.CUMULATE})


def pushed(node: Node, changes: dict[int, Change]) -> Change:
    """Return a node's tangent."""
    has_gaps = all(change.has_gaps for change in changes.values())
    match PRIMITIVES[node.op].derivative:
        case Rule.LAST:
            return changes[len(node.args) - 1]
        case Rule.LINEAR:
            return Change(_linear(node, changes), has_gaps or node.op not in _WITHOUT_GAPS)
        case Rule.MULTILINEAR:
            return _multilinear(node, changes)
        case Rule.INVERSE:
            return Change(_inverse(node, changes), has_gaps)
        case Rule.REDUCTION if node.attr is Reduction.PRODUCT:
            return _summed_over(node, scaled(changes[1], stand_ins.other_factors(*node.args)))
        case Rule.REDUCTION:
            return _summed_over(node, changes[1])
    return _entrywise(node, changes, derivative_factors)


def pushed_trail(node: Node, trails: dict[int, Change]) -> Change:
    """Return a node's trail, which `poles.py` explains."""
    match PRIMITIVES[node.op].derivative:
        case Rule.LAST | Rule.LINEAR:
            return pushed(node, trails)
        case Rule.MULTILINEAR:
            return _total([_contracted_trail(node, at, trail) for at, trail in trails.items()])
        case Rule.INVERSE:
            return _total([x._replace(value=summed(x.value, ())) for x in trails.values()])
        case Rule.REDUCTION:
            return _summed_over(node, trails[1])
    return _entrywise(node, trails, poles.masks_of)


def _total(terms: Sequence[Change]) -> Change:
    return Change(added([x.value for x in terms]), all(x.has_gaps for x in terms))


def _linear(node: Node, changes: dict[int, Change]) -> Node:
    """Apply the operation to tangents. Its sizes, guards and indices stay as they are."""
    numbers = {Op.STACK: range(1, len(node.args)), Op.SCATTER: (0, 2)}.get(node.op, ())
    args = [zeros(x.shape) if at in numbers else x for at, x in enumerate(node.args)]
    if node.op == Op.SCATTER and node.attr[1] and 2 not in changes:
        return changes[0].value
    return build.rebuilt(
        node, [changes[at].value if at in changes else x for at, x in enumerate(args)]
    )


def _summed_over(node: Node, term: Change) -> Change:
    index = node.args[0]
    is_ragged = bool(index.args[0].loops or index.args[0].indices)
    return Change(build.reduced(Reduction.SUM, index, term.value), term.has_gaps or is_ragged)


def _multilinear(node: Node, changes: dict[int, Change]) -> Change:
    terms = []
    for at, change in changes.items():
        operands = operands_of(node)
        _, letters, has_gaps = operands[at]
        operands[at] = Operand(change.value, letters, has_gaps or change.has_gaps)
        terms.append(contracted(operands, node.attr[1]))
    return _total(terms)


def _contracted_trail(node: Node, position: int, trail: Change) -> Change:
    inputs, output = node.attr[:2]
    operands = [Operand(trail.value, inputs[position], trail.has_gaps)]
    operands += poles.masks_among(node, position)
    kept = "".join(c for c in output if any(c in x.letters for x in operands))
    value, has_gaps = contracted(operands, kept)
    return Change(build.broadcast(value, node.shape, [*map(output.index, kept)]), has_gaps)


def _inverse(node: Node, changes: dict[int, Change]) -> Node:
    """Where a x = b, a dx = db − da x."""
    terms = [changes[1].value] if 1 in changes else []
    if 0 in changes:
        operands = [
            Operand(changes[0].value, "ij", changes[0].has_gaps),
            Operand(node, "jk"[: node.rank]),
        ]
        terms.append(apply(Op.NEG, contracted(operands, "ik"[: node.rank]).value))
    return apply(Op.SOLVE, node.args[0], added(terms))


def _entrywise(
    node: Node, changes: dict[int, Change], factors: Callable[[Node, int], Sequence[Formula]]
) -> Change:
    if node.op == Op.SELECT:
        arms = [changes[at].value if at in changes else build.ZERO for at in (1, 2)]
        has_gaps = len(changes) < 2 or any(change.has_gaps for change in changes.values())
        return Change(apply(Op.SELECT, node.args[0], *arms), has_gaps)
    terms = []
    for at, change in changes.items():
        for factor in factors(node, at):
            change = scaled(change, factor)
        terms.append(change)
    return _total(terms)
