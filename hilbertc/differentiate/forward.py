"""Forward mode: beside each value, its rate of change as the sources move in one direction.

A loop gains a variable for each tangent and keeps its id, so that `sharing.py` can let one loop
give the value and all its derivatives. Nothing is taped. The trails of `poles.py` are made only on
demand, and a loop carries those that have been asked for.
"""

from collections.abc import Mapping, Sequence
from enum import Enum

from hilbertc import trampoline
from hilbertc.differentiate import fixed_points, poles, stand_ins
from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.probes import probes_of
from hilbertc.differentiate.pushing import pushed, pushed_trail
from hilbertc.differentiate.supply import Addition, Supply, extended, result
from hilbertc.differentiate.terms import Change, added, built, summed, zeros
from hilbertc.ir import build
from hilbertc.ir.entrywise import ENTRYWISE, levels_off, pole_of
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.trampoline import Steps


class _Start(Enum):
    """Where a trail starts. Its value names the variables that hold it."""

    FACTOR = "{}_moves"  # at a factor that may vanish
    NEAR_FACTOR = "{}_may_move"  # there, and everywhere in what a loop carries
    POLE = "{}_at_pole"


class Forward:
    """The tangents that follow from those of the sources, the `seeds`. `form` names them.

    If the seeds may have met a pole already, the scalar `after_pole` is not 0 where they have.
    """

    def __init__(
        self,
        supply: Supply,
        activity: Activity,
        seeds: Mapping[Node, Change],
        form: str,
        after_pole: Change | None = None,
    ) -> None:
        self._supply, self._activity, self._form = supply, activity, form
        self._tangents = dict(seeds)
        self._trails: dict[tuple[_Start, Node], Change | None] = {
            (start, seed): None for start in _Start for seed in seeds
        }
        self._starts_after_pole = after_pole is not None
        if after_pole:
            self._trails |= {(_Start.POLE, x): self._fitted(after_pole, x, form) for x in seeds}
        self._results: dict[Node, dict[int, Node]] = {}  # by loop, and by slot
        self._equations: dict[Node, fixed_points.Equation] = {}  # by loop

    def of(self, node: Node) -> Node:
        """Return a node's tangent."""
        return trampoline.run(self._tangent(node)).value

    def _tangent(self, node: Node) -> Steps[Change]:
        if not self._activity.varies(node):
            return Change(zeros(node.shape), True)
        if node not in self._tangents:
            change: Change = yield self._made(node)
            self._tangents[node] = self._fitted(change, node, self._form)
        return self._tangents[node]

    def _fitted(self, change: Change, node: Node, form: str) -> Change:
        value = build.broadcast(change.value, node.shape)
        return change._replace(value=self._supply.named(value, form, node))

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
            changes[at] = yield self._entering(node, at)
        return pushed(node, changes)

    def _entering(self, node: Node, at: int) -> Steps[Change]:
        """Return an operand's tangent, made ready to meet a derivative of 0 or infinity."""
        operand = node.args[at]
        change: Change = yield self._tangent(operand)
        if levels_off(node, at) and change.value.kind is Kind.REAL:
            change = poles.levelled(node, at, change, (yield self._trail(_Start.POLE, operand)))
        if change.has_gaps and pole_of(node, at):
            start = _Start.FACTOR if ENTRYWISE[node.op].is_finite_at_pole else _Start.NEAR_FACTOR
            change = poles.at_poles(node, at, change, (yield self._trail(start, operand)))
        return change

    def _trail(self, start: _Start, node: Node) -> Steps[Change | None]:
        needs_pole = start is _Start.POLE and not self._starts_after_pole
        if not self._activity.varies(node) or (needs_pole and not self._activity.pole_before(node)):
            return None
        if (start, node) not in self._trails:
            trail: Change | None = yield self._made_trail(start, node)
            self._trails[start, node] = trail and self._fitted(trail, node, start.value)
        return self._trails[start, node]

    def _made_trail(self, start: _Start, node: Node) -> Steps[Change | None]:
        if start is _Start.NEAR_FACTOR and node.op in (Op.CARRIED, Op.RESULT):
            return poles.everywhere(node)
        if node.op == Op.CARRIED:
            return Change(self._supply.variable(node.attr.loop, node.shape), True)
        if node.op == Op.RESULT:
            of_result: Change | None = yield self._trail_of_result(start, node)
            return of_result
        if stand_ins.is_extreme(node):
            winning: Change | None = yield self._trail(start, stand_ins.winner(self._supply, node))
            return winning
        trails: dict[int, Change] = {}
        for at in self._activity.positions(node):
            if trail := (yield self._entering_trail(start, node, at)):
                trails[at] = trail
        if node.op == Op.GATHER and trails and not trails[0].has_gaps:
            return poles.everywhere(node)
        return pushed_trail(node, trails) if trails else None

    def _entering_trail(self, start: _Start, node: Node, at: int) -> Steps[Change | None]:
        operand = node.args[at]
        trail: Change | None = yield self._trail(start, operand)
        if start is not _Start.POLE and poles.may_vanish(self._activity, node, at):
            return poles.trail_of((yield self._tangent(operand)), trail)
        if start is _Start.POLE and (pole := pole_of(node, at)):
            moves = poles.trail_of((yield self._entering(node, at)), None)
            meets = build.both([built(pole), build.mask(moves.value)])
            return poles.trail_of(Change(build.number(meets), True), trail)
        return trail

    def _trail_of_result(self, start: _Start, node: Node) -> Steps[Change | None]:
        loop = Loop.of(node.args[0])
        variable = loop.variables[loop.position(node.attr)]
        if not loop.is_fixed_point:
            carried: Change = yield self._trail(start, variable)
            return Change(result((yield self._extended(loop)), carried.value), True)
        yield self._tangent(node)
        trail: Change | None = yield self._any_trail(start, self._equations[node.args[0]])
        return trail

    def _any_trail(self, start: _Start, equation: fixed_points.Equation) -> Steps[Change | None]:
        """Return one trail for all the entries of a fixed point, since any may move any other."""
        trails = yield trampoline.each([self._trail(start, image) for image in equation.images])
        totals = [summed(trail.value, ()) for trail in trails if trail]
        return Change(added(totals), True) if totals else None

    def _of_loop(self, node: Node) -> Steps[dict[int, Node]]:
        loop = Loop.of(node)
        positions = self._activity.carried_by(loop)
        variables = [loop.variables[at] for at in positions]
        if loop.is_fixed_point:
            tangents = yield self._of_fixed_point(node, positions)
        else:
            longer = yield self._extended(loop)
            tangents = [result(longer, self._tangents[x].value) for x in variables]
        return {x.attr.slot: tangent for x, tangent in zip(variables, tangents, strict=True)}

    def _extended(self, loop: Loop) -> Steps[Node]:
        """Return a loop that carries its tangents too, and the trails that have been asked for."""
        positions = self._activity.carried_by(loop)
        states = [(loop.variables[at], loop.firsts[at], loop.nexts[at]) for at in positions]
        additions: list[Addition] = []
        for state in states:
            variable, first, following = yield trampoline.each([self._tangent(x) for x in state])
            additions.append((variable.value, first.value, following.value))
        waiting = [(start, state) for start in (_Start.FACTOR, _Start.POLE) for state in states]
        while asked := next((x for x in waiting if self._trails.get((x[0], x[1][0]))), None):
            waiting.remove(asked)
            start, state = asked
            trails = yield trampoline.each([self._trail(start, x) for x in state])
            variable, first, following = (x.value if x else zeros(state[0].shape) for x in trails)
            additions.append((variable, first, following))
        return build.loop(extended(loop, additions))

    def _of_fixed_point(self, node: Node, positions: list[int]) -> Steps[list[Node]]:
        """Where x = f(x), the tangent of x solves t = f′(x) t + the tangent of f with x held."""
        equation = self._equations[node] = fixed_points.equation_of(self._supply, node, positions)
        self._activity.hold(equation.unknowns)
        held = yield trampoline.each([self._tangent(image) for image in equation.images])
        after_pole = yield self._any_trail(_Start.POLE, equation)

        def linear_part(tangents: Sequence[Node]) -> list[Node]:
            seeds = {x: Change(t, True) for x, t in zip(equation.unknowns, tangents, strict=True)}
            inner = Forward(self._supply, equation.activity(), seeds, self._form, after_pole)
            return [inner.of(image) for image in equation.images]

        constants = [change.value for change in held]
        of_starts = yield trampoline.each([self._tangent(start) for start in equation.starts])
        probes = probes_of(equation, [change.value for change in of_starts])
        return fixed_points.solved(
            self._supply, equation, constants, linear_part, self._form, probes
        )
