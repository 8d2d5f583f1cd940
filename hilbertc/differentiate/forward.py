"""Forward mode: beside each value, its rate of change as the sources move in one direction.

A loop gains a variable for each tangent and keeps its id, so that `sharing.py` can let one loop
give the value and all its derivatives. Nothing is taped.
"""

from collections.abc import Mapping, Sequence

from hilbertc import trampoline
from hilbertc.differentiate import fixed_points, stand_ins
from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.supply import Addition, Supply, extended, result
from hilbertc.differentiate.terms import (
    Change,
    Operand,
    added,
    contracted,
    derivative_factors,
    operands_of,
    scaled,
    zeros,
)
from hilbertc.ir import build
from hilbertc.ir.build import apply
from hilbertc.ir.derivatives import Rule
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import PRIMITIVES
from hilbertc.trampoline import Steps


class Forward:
    """The tangents that follow from those of the sources, the `seeds`. `form` names them."""

    def __init__(
        self, supply: Supply, activity: Activity, seeds: Mapping[Node, Change], form: str
    ) -> None:
        self._supply, self._activity, self._form = supply, activity, form
        self._tangents = dict(seeds)
        self._results: dict[Node, dict[int, Node]] = {}  # by loop, and by slot

    def of(self, node: Node) -> Node:
        """Return a node's tangent."""
        return trampoline.run(self._tangent(node)).value

    def _tangent(self, node: Node) -> Steps[Change]:
        if not self._activity.varies(node):
            return Change(zeros(node.shape), True)
        if node not in self._tangents:
            change: Change = yield self._made(node)
            value = build.broadcast(change.value, node.shape)
            self._tangents[node] = change._replace(
                value=self._supply.named(value, self._form, node)
            )
        return self._tangents[node]

    def _made(self, node: Node) -> Steps[Change]:
        if node.op == Op.CARRIED:
            return Change(self._supply.variable(node.attr.loop, node.shape), True)
        if node.op == Op.RESULT:
            if node.args[0] not in self._results:
                self._results[node.args[0]] = yield self._of_loop(node.args[0])
            return Change(self._results[node.args[0]][node.attr], True)
        if stand_ins.is_extreme(node):
            change: Change = yield self._tangent(stand_ins.winner(self._supply, node))
            return change
        changes: dict[int, Change] = {}
        for at in self._activity.positions(node):
            changes[at] = yield self._tangent(node.args[at])
        return _pushed(node, changes)

    def _of_loop(self, node: Node) -> Steps[dict[int, Node]]:
        loop = Loop.of(node)
        positions = self._activity.carried_by(loop)
        slots = [loop.variables[at].attr.slot for at in positions]
        if loop.is_fixed_point:
            tangents = yield self._of_fixed_point(node, positions)
            return dict(zip(slots, tangents, strict=True))
        additions: list[Addition] = []
        for at in positions:
            state = (loop.variables[at], loop.firsts[at], loop.nexts[at])
            variable, first, following = yield trampoline.each([self._tangent(x) for x in state])
            additions.append((variable.value, first.value, following.value))
        longer = build.loop(extended(loop, additions))
        return {slot: result(longer, x) for slot, (x, _, _) in zip(slots, additions, strict=True)}

    def _of_fixed_point(self, node: Node, positions: list[int]) -> Steps[list[Node]]:
        """Where x = f(x), the tangent of x solves t = f′(x) t + the tangent of f with x held."""
        equation = fixed_points.equation_of(self._supply, node, positions)
        self._activity.hold(equation.unknowns)
        held = yield trampoline.each([self._tangent(image) for image in equation.images])

        def linear_part(tangents: Sequence[Node]) -> list[Node]:
            seeds = {x: Change(t, True) for x, t in zip(equation.unknowns, tangents, strict=True)}
            inner = Forward(self._supply, equation.activity(), seeds, self._form)
            return [inner.of(image) for image in equation.images]

        constants = [change.value for change in held]
        return fixed_points.solved(self._supply, equation, constants, linear_part, self._form)


def _pushed(node: Node, changes: dict[int, Change]) -> Change:
    """Return a node's tangent, given those of the operands that have one."""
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
        case Rule.REDUCTION:
            index, term = node.args
            change = changes[1]
            if node.attr is Reduction.PRODUCT:
                change = scaled(change, stand_ins.other_factors(index, term))
            is_ragged = bool(index.args[0].loops or index.args[0].indices)
            return Change(build.reduced(Reduction.SUM, index, change.value), has_gaps or is_ragged)
    return _entrywise(node, changes)


_WITHOUT_GAPS = frozenset({Op.BROADCAST, Op.BUILD, Op.CUMULATE})


def _linear(node: Node, changes: dict[int, Change]) -> Node:
    """Apply the operation to tangents. Its sizes, guards and indices stay as they are."""
    numbers = {Op.STACK: range(1, len(node.args)), Op.SCATTER: (0, 2)}.get(node.op, ())
    args = [zeros(x.shape) if at in numbers else x for at, x in enumerate(node.args)]
    if node.op == Op.SCATTER and node.attr[1] and 2 not in changes:
        return changes[0].value
    return build.rebuilt(
        node, [changes[at].value if at in changes else x for at, x in enumerate(args)]
    )


def _multilinear(node: Node, changes: dict[int, Change]) -> Change:
    terms = []
    for at, change in changes.items():
        operands = operands_of(node)
        _, letters, has_gaps = operands[at]
        operands[at] = Operand(change.value, letters, has_gaps or change.has_gaps)
        terms.append(contracted(operands, node.attr[1]))
    return Change(added([x.value for x in terms]), all(x.has_gaps for x in terms))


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


def _entrywise(node: Node, changes: dict[int, Change]) -> Change:
    if node.op == Op.SELECT:
        arms = [changes[at].value if at in changes else build.ZERO for at in (1, 2)]
        has_gaps = len(changes) < 2 or any(change.has_gaps for change in changes.values())
        return Change(apply(Op.SELECT, node.args[0], *arms), has_gaps)
    terms = []
    for at, change in changes.items():
        for factor in derivative_factors(node, at):
            change = scaled(change, factor)
        terms.append(change)
    return Change(added([x.value for x in terms]), all(x.has_gaps for x in terms))
