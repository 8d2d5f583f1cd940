"""Reverse mode: how much each value counts towards one number, from the last value to the first.

A comprehension's body and a loop's iteration are reversed in an accumulator of their own, with a
new index or loop in place of the old. What is then owed to nodes outside is summed over the index,
or carried by the backward loop.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.differentiate import fixed_points, stand_ins
from hilbertc.differentiate.accumulator import Accumulator, reads
from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.cotangents import CotangentTerm, inside, shared_condition
from hilbertc.differentiate.iterations import Sizes
from hilbertc.differentiate.lifting import lifted
from hilbertc.differentiate.scattering import joined, listed
from hilbertc.differentiate.supply import Addition, Supply, active, result
from hilbertc.differentiate.tapes import Rewinding
from hilbertc.differentiate.terms import entry_of_own_table, scaled, zeros
from hilbertc.differentiate.transposes import sent_back
from hilbertc.differentiate.undoing import record
from hilbertc.differentiate.upper_bounds import is_size
from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.derivatives import Rule
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import PRIMITIVES

# One entry of each of these takes more than a few operations.
_EXPENSIVE = frozenset({Op.REDUCE, Op.EINSUM, Op.CHAIN, Op.SOLVE, Op.RESULT})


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
    return [joined(supply, x.shape, reverse.received[x], TRUE).value for x in sources]


class _Reverse:
    def __init__(self, supply: Supply, activity: Activity, sources: Sequence[Node]) -> None:
        self._supply, self._activity = supply, activity
        self._sizes: list[Sizes] = [{}]  # for each loop whose iteration is being reversed
        self.received: dict[Node, list[CotangentTerm]] = {source: [] for source in sources}

    def send(self, accumulator: Accumulator, node: Node, term: CotangentTerm) -> None:
        if self._activity.varies(node):
            accumulator.add(node, term)

    def settle(self, accumulator: Accumulator) -> None:
        """Pass terms back until all are with a loop's variables, or with nodes out of scope."""
        for node in accumulator.due():
            if node.op == Op.CARRIED:
                continue
            if PRIMITIVES[node.op].derivative is Rule.LAST:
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

    def _through(self, accumulator: Accumulator, node: Node, cotangent: CotangentTerm) -> None:
        self._supply.named(cotangent.value, "by_{}", node)
        if node.op in (Op.BUILD, Op.REDUCE):
            self._through_binder(accumulator, node, cotangent)
            return
        for at in self._activity.positions(node):
            accumulator.add(node.args[at], sent_back(node, at, cotangent))

    def _through_binder(
        self, accumulator: Accumulator, node: Node, cotangent: CotangentTerm
    ) -> None:
        index, body = self._supply.opened(Binder.of(node))
        seed = cotangent
        if node.op == Op.BUILD:
            seed = replace(seed, value=build.gather(seed.value, TRUE, {0: index}))
        elif node.attr is Reduction.PRODUCT:
            seed = replace(
                seed, value=scaled(seed.change, stand_ins.other_factors(index, body)).value
            )
        inner = accumulator.inner(index)
        self.send(inner, body, seed)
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
        if loop.is_fixed_point:
            self._through_fixed_point(accumulator, node, positions, lasts)
            return
        rewinding = Rewinding(self._supply, loop, self._sizes[-1])
        self._sizes.append(rewinding.sizes)
        iteration, state, has_gaps = self._through_iteration(
            accumulator, rewinding, loop, positions, lasts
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
        for at, (variable, gaps) in zip(positions, has_gaps.items(), strict=True):
            self.send(accumulator, loop.firsts[at], CotangentTerm(finals[variable], when, gaps))
        for x, total in iteration.totals.items():
            accumulator.add(x, CotangentTerm(finals[total], has_gaps=True))
        for x, term in records:
            indices = {axis: apply(Op.TRUNC, finals[each]) for axis, each in term.indices.items()}
            ok = build.both([build.mask(finals[term.ok]), inside(indices, x.shape)])
            accumulator.add(x, CotangentTerm(finals[term.value], TRUE, True, ok, indices))

    def _through_iteration(
        self,
        accumulator: Accumulator,
        rewinding: Rewinding,
        loop: Loop,
        at: list[int],
        lasts: list[CotangentTerm],
    ) -> tuple[Accumulator, list[Addition], dict[Node, bool]]:
        """Reverse one iteration. Returns its accumulator, the carried cotangents and their gaps."""
        supply, olds = self._supply, [loop.variables[each] for each in at]
        variables = rewinding.copy(olds)
        self._activity.variables.update(variables)
        nexts = rewinding.copy([loop.nexts[each] for each in at])
        carried = [supply.named(supply.variable(rewinding.id, x.shape), "by_{}", x) for x in olds]
        gaps = [last.has_gaps for last in lasts]
        while True:
            iteration = accumulator.inner(active(rewinding.id))
            for following, cotangent, has_gaps in zip(nexts, carried, gaps, strict=True):
                self.send(iteration, following, CotangentTerm(cotangent, has_gaps=has_gaps))
            self.settle(iteration)
            earlier = [joined(supply, x.shape, iteration.terms.pop(x, []), TRUE) for x in variables]
            wider = [had or term.has_gaps for had, term in zip(gaps, earlier, strict=True)]
            if wider == gaps:
                break
            gaps = wider
        state = [(x, a.value, b.value) for x, a, b in zip(carried, lasts, earlier, strict=True)]
        return iteration, state, dict(zip(carried, gaps, strict=True))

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
        has_gaps = any(last.has_gaps for last in lasts)

        def linear_part(weights: Sequence[Node]) -> list[Node]:
            seeds = [
                (y, CotangentTerm(w, has_gaps=has_gaps))
                for y, w in zip(equation.images, weights, strict=True)
            ]
            return cotangents(self._supply, equation.activity(), seeds, equation.unknowns)

        constants = [last.value for last in lasts]
        weights = fixed_points.solved(self._supply, equation, constants, linear_part, "by_{}")
        for image, weight in zip(equation.images, weights, strict=True):
            self.send(accumulator, image, CotangentTerm(weight, when, has_gaps))


def _entry_of_table(node: Node, scopes: Sequence[Node]) -> Node | None:
    """Return a node as an entry of a table, if it is the same all through a scope that it is in.

    Its cotangents are then summed over that scope first, and it is reversed only once an entry.
    """
    unread = [at for at, scope in enumerate(scopes) if not reads(node, scope)]
    indices = [scope for scope in scopes[unread[0] :] if reads(node, scope)] if unread else []
    if not indices or not all(x.op == Op.INDEX and is_size(x.args[0]) for x in indices):
        return None
    return entry_of_own_table(node, indices)
