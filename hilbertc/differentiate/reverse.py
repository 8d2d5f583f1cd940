"""Reverse mode: how much each value counts towards one number, from the last value to the first.

A comprehension's body and a loop's iteration are reversed in an accumulator of their own, with a
new index or loop in place of the old. What is then owed to nodes outside is summed over the index,
or carried by the backward loop. The trails of `poles.py` are accumulated as cotangents are, each
under a node of its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hilbertc.differentiate import fixed_points, poles, stand_ins, undefined
from hilbertc.differentiate.accumulator import Accumulator
from hilbertc.differentiate.activity import Activity, Pole
from hilbertc.differentiate.cotangents import CotangentTerm, inside, shared_condition
from hilbertc.differentiate.iterations import Sizes
from hilbertc.differentiate.lifting import lifted
from hilbertc.differentiate.scattering import joined, listed
from hilbertc.differentiate.supply import Addition, Supply, active, result
from hilbertc.differentiate.tapes import Rewinding
from hilbertc.differentiate.terms import Change, entry_of_own_table, scaled, zeros
from hilbertc.differentiate.transposes import sent_back, trail_sent_back
from hilbertc.differentiate.undoing import record
from hilbertc.differentiate.upper_bounds import is_size
from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.derivatives import Rule
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nests import changes_with
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import PRIMITIVES

# One entry of each of these takes more than a few operations.
_EXPENSIVE = frozenset({Op.REDUCE, Op.EINSUM, Op.CHAIN, Op.SOLVE, Op.RESULT})
_TRAIL = ("trail", 0)


def cotangents(
    supply: Supply,
    activity: Activity,
    seeds: Sequence[tuple[Node, CotangentTerm]],
    sources: Sequence[Node],
) -> list[Node]:
    """Return the cotangent of each source, given those of some nodes computed from them."""
    reverse = _Reverse(supply, activity, sources)
    accumulator = Accumulator(supply)
    for node, term in seeds:
        reverse.send(accumulator, node, term)
    reverse.settle(accumulator)
    return [_gradient(supply, x.shape, reverse.received[x]) for x in sources]


def _gradient(supply: Supply, shape: Sequence[Node], terms: Sequence[CotangentTerm]) -> Node:
    """List the places that a minibatch names, so that a step can change those alone."""
    is_short = all(len(x.over) <= 2 and all(is_size(i.args[0]) for i in x.over) for x in terms)
    if is_short and any(index.loops for x in terms if x.over for index in x.indices.values()):
        terms = [listed(supply, x.given(TRUE), shape) for x in terms]
    return joined(supply, shape, terms, TRUE).value


class _Reverse:
    def __init__(self, supply: Supply, activity: Activity, sources: Sequence[Node]) -> None:
        self._supply, self._activity = supply, activity
        self._sizes: list[Sizes] = [{}]  # for each loop whose iteration is being reversed
        self._end_of_copies = ("undefined", -supply.number())
        self.received: dict[Node, list[CotangentTerm]] = {source: [] for source in sources}

    def send(self, accumulator: Accumulator, node: Node, term: CotangentTerm) -> None:
        if self._activity.varies(node):
            accumulator.add(node, term)

    def _send_trail(self, accumulator: Accumulator, node: Node, term: CotangentTerm) -> None:
        if self._activity.pole_before(node):
            accumulator.add(_trail(node), term)

    def _taken_trail(self, accumulator: Accumulator, node: Node, when: Node) -> Change | None:
        """Remove the terms of a node's trail and return their sum, if there are any."""
        terms = accumulator.terms.pop(_trail(node), None)
        if not terms:
            return None
        total = joined(self._supply, node.shape, terms, when).change
        return total if total.has_gaps else poles.trail_of(total, None)

    def _trail_into(
        self, node: Node, at: int, cotangent: CotangentTerm, trail: Change | None
    ) -> CotangentTerm | None:
        """Return the trail with which a node's cotangent sets out for an operand, if any."""
        if not self._activity.pole_before(node.args[at]):
            return None
        if poles.may_vanish(self._activity, node, at):
            trail = poles.trail_of(cotangent.change, trail)
        return trail and CotangentTerm(trail.value, cotangent.when, trail.has_gaps)

    def settle(self, accumulator: Accumulator) -> None:
        """Pass terms back until all are with a loop's variables, or with nodes out of scope."""
        for node in accumulator.due():
            if node.op == Op.CARRIED or node.attr == _TRAIL:
                continue
            if weight := undefined.weight_of(node):
                copy = undefined.copied(self._activity, weight, self._end_of_copies)
                self._pass_changed(accumulator, node, copy, undefined.magnitude)
            elif node.op == Op.MARK and node.attr == self._end_of_copies:
                self._pass_changed(accumulator, node, node.args[-1], undefined.spoilt)
            elif PRIMITIVES[node.op].derivative is Rule.LAST:
                self._pass_on(accumulator, node, node.args[-1])
            elif node.op in _EXPENSIVE and (entry := _entry_of_table(node, accumulator.scopes)):
                self._pass_on(accumulator, node, entry)
            elif node.op == Op.RESULT:
                self._through_loop(accumulator, node.args[0])
            elif stand_ins.is_extreme(node):
                self._pass_on(accumulator, node, stand_ins.winner(self._supply, node))
            else:
                self._through(
                    accumulator, node, joined(self._supply, node.shape, accumulator.terms.pop(node))
                )

    def _pass_on(self, accumulator: Accumulator, node: Node, other: Node) -> None:
        terms = accumulator.terms.pop(node)
        if node in self.received:
            self.received[node] += terms
        for term in terms:
            self.send(accumulator, other, term)
        for term in accumulator.terms.pop(_trail(node), []):
            self._send_trail(accumulator, other, term)

    def _pass_changed(
        self, accumulator: Accumulator, node: Node, other: Node, change: Callable[[Node], Node]
    ) -> None:
        """Pass on a function of a node's whole cotangent, in which every 0 is a gap."""
        term = joined(self._supply, node.shape, accumulator.terms.pop(node))
        accumulator.terms.pop(_trail(node), None)
        self.send(accumulator, other, replace(term, value=change(term.value), has_gaps=True))

    def _through(self, accumulator: Accumulator, node: Node, cotangent: CotangentTerm) -> None:
        self._supply.named(cotangent.value, "by_{}", node)
        trail = self._taken_trail(accumulator, node, cotangent.when)
        if node.op in (Op.BUILD, Op.REDUCE):
            self._through_binder(accumulator, node, cotangent, trail)
            return
        for at in self._activity.positions(node):
            ready = replace(
                cotangent, value=poles.at_poles(node, at, cotangent.change, trail).value
            )
            accumulator.add(node.args[at], sent_back(node, at, ready))
            if onward := self._trail_into(node, at, cotangent, trail):
                accumulator.add(_trail(node.args[at]), trail_sent_back(node, at, onward))

    def _through_binder(
        self, accumulator: Accumulator, node: Node, cotangent: CotangentTerm, trail: Change | None
    ) -> None:
        index, body = self._supply.opened(Binder.of(node))

        def row(term: CotangentTerm) -> CotangentTerm:
            if node.op == Op.REDUCE:
                return term
            return replace(term, value=build.gather(term.value, TRUE, {0: index}))

        seed = row(cotangent)
        if node.attr is Reduction.PRODUCT:
            others = stand_ins.other_factors(index, body)
            seed = replace(seed, value=scaled(seed.change, others).value)
        inner = accumulator.inner(index)
        self.send(inner, body, seed)
        if onward := self._trail_into(node, 1, cotangent, trail):
            self._send_trail(inner, body, row(onward))
        self.settle(inner)
        for x, terms in inner.terms.items():
            for term in terms:
                accumulator.add(x, lifted(self._supply, term, index, x.shape))

    def _through_loop(self, accumulator: Accumulator, node: Node) -> None:
        loop = Loop.of(node)
        positions = self._activity.carried_by(loop)
        ends = [result(node, loop.variables[at]) for at in positions]
        owed = [accumulator.terms.pop(end, []) for end in ends]
        when = shared_condition(term for terms in owed for term in terms)
        lasts = [
            joined(self._supply, x.shape, terms, when) for x, terms in zip(ends, owed, strict=True)
        ]
        trails = [self._taken_trail(accumulator, end, when) for end in ends]
        if loop.is_fixed_point:
            self._through_fixed_point(accumulator, node, positions, lasts)
            return
        rewinding = Rewinding(self._supply, loop, self._sizes[-1])
        self._sizes.append(rewinding.sizes)
        iteration, state, to_firsts = self._through_iteration(
            accumulator, rewinding, loop, positions, [*(last.change for last in lasts), *trails]
        )
        self._sizes.pop()
        records = self._recorded(accumulator, iteration, rewinding, state)
        for x in list(iteration.terms):
            following = iteration.take(x)
            first = zeros(x.shape) if accumulator.is_beyond_index(x) else accumulator.take(x)
            state.append((iteration.totals[x], first, following))
        # A cotangent that no iteration changes need not be carried.
        steady = {x: first for x, first, following in state if following is x}
        state = [each for each in state if each[0] not in steady]
        nexts = self._supply.replaced([following for _, _, following in state], steady)
        restored = self._supply.restored
        restored |= zip(restored, self._supply.replaced([*restored.values()], steady), strict=True)
        carried = [(x, first, new) for (x, first, _), new in zip(state, nexts, strict=True)]
        finals = steady | rewinding.run(when, carried)
        for x, (variable, has_gaps) in to_firsts:
            self._give(
                accumulator, x, CotangentTerm(finals.get(variable, variable), when, has_gaps)
            )
        for x, total in iteration.totals.items():
            accumulator.add(x, CotangentTerm(finals[total], has_gaps=True))
        for x, term in records:
            indices = {axis: apply(Op.TRUNC, finals[each]) for axis, each in term.indices.items()}
            ok = build.both([build.mask(finals[term.ok]), inside(indices, x.shape)])
            accumulator.add(x, CotangentTerm(finals[term.value], TRUE, True, ok, indices))

    def _give(self, accumulator: Accumulator, owner: Node, term: CotangentTerm) -> None:
        """Send a term to a node, or to the trail that `owner` stands for."""
        if owner.attr == _TRAIL:
            self._send_trail(accumulator, owner.args[1], term)
        else:
            self.send(accumulator, owner, term)

    def _through_iteration(
        self,
        accumulator: Accumulator,
        rewinding: Rewinding,
        loop: Loop,
        at: list[int],
        lasts: list[Change | None],
    ) -> tuple[Accumulator, list[Addition], list[tuple[Node, Change]]]:
        """Reverse one iteration, given the cotangents of the loop's results and then their trails.

        Returns its accumulator, what the backward loop carries, and to which first value each goes.
        """

        def with_trails(nodes: Sequence[Node]) -> list[Node]:
            return [*nodes, *map(_trail, nodes)]

        supply, olds = self._supply, [loop.variables[each] for each in at]
        copies = rewinding.copy(olds)
        self._activity.note_copies(olds, copies)
        variables = with_trails(copies)
        nexts = with_trails(rewinding.copy([loop.nexts[each] for each in at]))
        carried = [
            supply.named(supply.variable(rewinding.id, x.shape), form, x)
            for form in ("by_{}", "{}_counts")
            for x in olds
        ]
        # A trail that starts inside the loop is carried only for the sake of a finite pole.
        for k, x in enumerate(olds, len(olds)):
            if not lasts[k] and self._activity.pole_before(x) is Pole.INFINITE:
                carried[k] = poles.everywhere(carried[k]).value
        assumed = {k for k, x in enumerate(carried) if x.op != Op.CARRIED}
        # Whether each has gaps, by position. A trail that has not started is left out.
        gaps = {k: last.has_gaps for k, last in enumerate(lasts) if last}
        while True:
            iteration = accumulator.inner(active(rewinding.id))
            for k, has_gaps in gaps.items():
                self._give(iteration, nexts[k], CotangentTerm(carried[k], has_gaps=has_gaps))
            self.settle(iteration)
            earlier = {
                k: joined(supply, x.shape, iteration.terms.pop(x, []), TRUE)
                for k, x in enumerate(variables)
                if k in gaps or x in iteration.terms
            }
            wider = {
                k: k not in assumed and (gaps.get(k, True) or x.has_gaps)
                for k, x in earlier.items()
            }
            if wider == gaps:
                break
            gaps = wider
        starts = [x.value if x else zeros(y.shape) for x, y in zip(lasts, carried, strict=True)]
        state = [
            (carried[k], starts[k], term.value) for k, term in earlier.items() if k not in assumed
        ]
        firsts = with_trails([loop.firsts[each] for each in at])
        return iteration, state, [(firsts[k], Change(carried[k], gaps[k])) for k in gaps]

    def _recorded(
        self,
        accumulator: Accumulator,
        iteration: Accumulator,
        rewinding: Rewinding,
        state: list[Addition],
    ) -> list[tuple[Node, CotangentTerm]]:
        """Have the backward loop list its scattered terms, if it runs for each value of an index.

        To sum them it would need a table of zeros each time. Returns terms made of variables.
        """
        size, records = rewinding.size, []
        if size is None:
            return []

        def taped(x: Node, shape: Sequence[Node]) -> Node:
            variable = self._supply.variable(rewinding.id, (size, *shape))
            state.append(record(variable, rewinding.iteration, build.broadcast(x, shape)))
            return variable

        for x in [x for x in iteration.terms if accumulator.is_beyond_index(x)]:
            for given in iteration.terms.pop(x):
                term = listed(self._supply, given, x.shape)
                if term.over or not term.indices:
                    iteration.add(x, term)
                    continue
                term, shape = term.given(TRUE), term.index_shape
                indices = {axis: taped(each, shape) for axis, each in term.indices.items()}
                value, ok = taped(term.value, term.value.shape), taped(term.ok, shape)
                records.append((x, CotangentTerm(value, ok=ok, indices=indices)))
        return records

    def _through_fixed_point(
        self, accumulator: Accumulator, node: Node, positions: list[int], lasts: list[CotangentTerm]
    ) -> None:
        """Where x = f(x), the cotangent of f solves w = f′(x)ᵀ w + the cotangent of x."""
        equation = fixed_points.equation_of(self._supply, node, positions)
        self._activity.hold(equation.unknowns)
        when = build.both([equation.loop.live, lasts[0].when])
        equation = replace(equation, loop=replace(equation.loop, live=when))

        def linear_part(weights: Sequence[Node]) -> list[Node]:
            seeds = [
                (y, CotangentTerm(w, has_gaps=True))
                for y, w in zip(equation.images, weights, strict=True)
            ]
            return cotangents(self._supply, equation.activity(), seeds, equation.unknowns)

        constants = [last.value for last in lasts]
        weights = fixed_points.solved(self._supply, equation, constants, linear_part, "by_{}")
        for image, weight, last in zip(equation.images, weights, lasts, strict=True):
            self.send(accumulator, image, CotangentTerm(weight, when, last.has_gaps))
            # Any entry of a fixed point may move any other.
            self._send_trail(accumulator, image, CotangentTerm(poles.everywhere(image).value, when))


def _trail(node: Node) -> Node:
    """Return the node under which another's trail is accumulated. It lies in the same scopes."""
    return apply(Op.MARK, TRUE, node, attr=_TRAIL)


def _entry_of_table(node: Node, scopes: Sequence[Node]) -> Node | None:
    """Return a node as an entry of a table, if it is the same all through a scope that it is in.

    Its cotangents are then summed over that scope first, and it is reversed only once an entry.
    """
    unread = [at for at, scope in enumerate(scopes) if not changes_with(node, scope)]
    indices = (
        [scope for scope in scopes[unread[0] :] if changes_with(node, scope)] if unread else []
    )
    if not indices or not all(x.op == Op.INDEX and is_size(x.args[0]) for x in indices):
        return None
    return entry_of_own_table(node, indices)
