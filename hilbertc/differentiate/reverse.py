"""Reverse mode: how much each value counts towards one number, from the last value to the first.

A comprehension's body and a loop's turn are reversed in a ledger of their own, with a new index or
loop in place of the old. What is then owed to nodes outside is summed over the index, or carried by
the backward loop.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.differentiate import fixed_points, stand_ins
from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.ceilings import is_size
from hilbertc.differentiate.ledger import Ledger, reads
from hilbertc.differentiate.lifting import lifted
from hilbertc.differentiate.pieces import Piece, inside, shared_condition
from hilbertc.differentiate.scattering import joined, listed
from hilbertc.differentiate.supply import Addition, Supply, active, result
from hilbertc.differentiate.tapes import Rewinding
from hilbertc.differentiate.terms import entry_of_own_table, scaled, zeros
from hilbertc.differentiate.transposes import sent_back
from hilbertc.differentiate.turns import Sizes
from hilbertc.differentiate.undoing import record
from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.derivatives import Rule
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import PRIMITIVES

# One entry of each of these takes more than a few operations.
_DEAR = frozenset({Op.REDUCE, Op.EINSUM, Op.CHAIN, Op.SOLVE, Op.RESULT})


def cotangents(
    supply: Supply, activity: Activity, seeds: Sequence[tuple[Node, Piece]], sources: Sequence[Node]
) -> list[Node]:
    """Return the cotangent of each source, given those of some nodes computed from them."""
    reverse = _Reverse(supply, activity, sources)
    ledger = Ledger(supply)
    for node, piece in seeds:
        reverse.send(ledger, node, piece)
    reverse.settle(ledger)
    return [joined(supply, x.shape, reverse.received[x], TRUE).value for x in sources]


class _Reverse:
    def __init__(self, supply: Supply, activity: Activity, sources: Sequence[Node]) -> None:
        self._supply, self._activity = supply, activity
        self._sizes: list[Sizes] = [{}]  # for each loop whose turn is being reversed
        self.received: dict[Node, list[Piece]] = {source: [] for source in sources}

    def send(self, ledger: Ledger, node: Node, piece: Piece) -> None:
        if self._activity.varies(node):
            ledger.add(node, piece)

    def settle(self, ledger: Ledger) -> None:
        """Pass pieces back until all are with a loop's variables, or with nodes out of scope."""
        for node in ledger.due():
            if node.op == Op.CARRIED:
                continue
            if PRIMITIVES[node.op].derivative is Rule.LAST:
                self._pass_on(ledger, node, node.args[-1])
            elif node.op in _DEAR and (entry := _entry_of_table(node, ledger.scopes)):
                self._pass_on(ledger, node, entry)
            elif node.op == Op.RESULT:
                self._through_loop(ledger, node.args[0])
            elif stand_ins.is_extreme(node):
                self._pass_on(ledger, node, stand_ins.winner(self._supply, node))
            else:
                self._through(
                    ledger, node, joined(self._supply, node.shape, ledger.pieces.pop(node))
                )

    def _pass_on(self, ledger: Ledger, node: Node, other: Node) -> None:
        pieces = ledger.pieces.pop(node)
        if node in self.received:
            self.received[node] += pieces
        for piece in pieces:
            self.send(ledger, other, piece)

    def _through(self, ledger: Ledger, node: Node, cotangent: Piece) -> None:
        self._supply.named(cotangent.value, "by_{}", node)
        if node.op in (Op.BUILD, Op.REDUCE):
            self._through_binder(ledger, node, cotangent)
            return
        for at in self._activity.positions(node):
            ledger.add(node.args[at], sent_back(node, at, cotangent))

    def _through_binder(self, ledger: Ledger, node: Node, cotangent: Piece) -> None:
        index, body = self._supply.opened(Binder.of(node))
        seed = cotangent
        if node.op == Op.BUILD:
            seed = replace(seed, value=build.gather(seed.value, TRUE, {0: index}))
        elif node.attr is Reduction.PRODUCT:
            seed = replace(
                seed, value=scaled(seed.change, stand_ins.other_factors(index, body)).value
            )
        inner = ledger.inner(index)
        self.send(inner, body, seed)
        self.settle(inner)
        for x, pieces in inner.pieces.items():
            for piece in pieces:
                ledger.add(x, lifted(self._supply, piece, index, x.shape))

    def _through_loop(self, ledger: Ledger, node: Node) -> None:
        loop = Loop.of(node)
        positions = self._activity.carried_by(loop)
        ends = [result(node, loop.variables[at]) for at in positions]
        owed = [ledger.pieces.pop(end, []) for end in ends]
        when = shared_condition(piece for pieces in owed for piece in pieces)
        lasts = [
            joined(self._supply, x.shape, pieces, when)
            for x, pieces in zip(ends, owed, strict=True)
        ]
        if loop.is_fixed_point:
            self._through_fixed_point(ledger, node, positions, lasts)
            return
        rewinding = Rewinding(self._supply, loop, self._sizes[-1])
        self._sizes.append(rewinding.sizes)
        turn, state, has_gaps = self._through_turn(ledger, rewinding, loop, positions, lasts)
        self._sizes.pop()
        records = self._recorded(ledger, turn, rewinding, state)
        for x in list(turn.pieces):
            following = turn.take(x)
            first = zeros(x.shape) if ledger.is_beyond_index(x) else ledger.take(x)
            state.append((turn.totals[x], first, following))
        # A cotangent that no turn changes need not be carried.
        steady = {x: first for x, first, following in state if following is x}
        state = [each for each in state if each[0] not in steady]
        nexts = self._supply.replaced([following for _, _, following in state], steady)
        restored = self._supply.restored
        restored |= zip(restored, self._supply.replaced([*restored.values()], steady), strict=True)
        carried = [(x, first, new) for (x, first, _), new in zip(state, nexts, strict=True)]
        finals = steady | rewinding.run(when, carried)
        for at, (variable, gaps) in zip(positions, has_gaps.items(), strict=True):
            self.send(ledger, loop.firsts[at], Piece(finals[variable], when, gaps))
        for x, total in turn.totals.items():
            ledger.add(x, Piece(finals[total], has_gaps=True))
        for x, piece in records:
            indices = {axis: apply(Op.TRUNC, finals[each]) for axis, each in piece.indices.items()}
            ok = build.both([build.mask(finals[piece.ok]), inside(indices, x.shape)])
            ledger.add(x, Piece(finals[piece.value], TRUE, True, ok, indices))

    def _through_turn(
        self, ledger: Ledger, rewinding: Rewinding, loop: Loop, at: list[int], lasts: list[Piece]
    ) -> tuple[Ledger, list[Addition], dict[Node, bool]]:
        """Reverse one turn. Returns its ledger, the cotangents to carry, and which have gaps."""
        supply, olds = self._supply, [loop.variables[each] for each in at]
        variables = rewinding.copy(olds)
        self._activity.variables.update(variables)
        nexts = rewinding.copy([loop.nexts[each] for each in at])
        carried = [supply.named(supply.variable(rewinding.id, x.shape), "by_{}", x) for x in olds]
        gaps = [last.has_gaps for last in lasts]
        while True:
            turn = ledger.inner(active(rewinding.id))
            for following, cotangent, has_gaps in zip(nexts, carried, gaps, strict=True):
                self.send(turn, following, Piece(cotangent, has_gaps=has_gaps))
            self.settle(turn)
            earlier = [joined(supply, x.shape, turn.pieces.pop(x, []), TRUE) for x in variables]
            wider = [had or piece.has_gaps for had, piece in zip(gaps, earlier, strict=True)]
            if wider == gaps:
                break
            gaps = wider
        state = [(x, a.value, b.value) for x, a, b in zip(carried, lasts, earlier, strict=True)]
        return turn, state, dict(zip(carried, gaps, strict=True))

    def _recorded(
        self, ledger: Ledger, turn: Ledger, rewinding: Rewinding, state: list[Addition]
    ) -> list[tuple[Node, Piece]]:
        """Have the backward loop list its scattered pieces, if it runs for each value of an index.

        To sum them it would need a table of zeros each time. Returns pieces made of variables.
        """
        size, records = rewinding.size, []
        if size is None:
            return []

        def taped(x: Node, shape: Sequence[Node]) -> Node:
            variable = self._supply.variable(rewinding.id, (size, *shape))
            state.append(record(variable, rewinding.turn, build.broadcast(x, shape)))
            return variable

        for x in [x for x in turn.pieces if ledger.is_beyond_index(x)]:
            for given in turn.pieces.pop(x):
                piece = listed(self._supply, given, x.shape)
                if piece.over or not piece.indices:
                    turn.add(x, piece)
                    continue
                piece, shape = piece.given(TRUE), piece.index_shape
                indices = {axis: taped(each, shape) for axis, each in piece.indices.items()}
                value, ok = taped(piece.value, piece.value.shape), taped(piece.ok, shape)
                records.append((x, Piece(value, ok=ok, indices=indices)))
        return records

    def _through_fixed_point(
        self, ledger: Ledger, node: Node, positions: list[int], lasts: list[Piece]
    ) -> None:
        """Where x = f(x), the cotangent of f solves w = f′(x)ᵀ w + the cotangent of x."""
        equation = fixed_points.equation_of(self._supply, node, positions)
        self._activity.hold(equation.unknowns)
        when = build.both([equation.loop.live, lasts[0].when])
        equation = replace(equation, loop=replace(equation.loop, live=when))
        has_gaps = any(last.has_gaps for last in lasts)

        def linear_part(weights: Sequence[Node]) -> list[Node]:
            seeds = [
                (y, Piece(w, has_gaps=has_gaps))
                for y, w in zip(equation.images, weights, strict=True)
            ]
            return cotangents(self._supply, equation.activity(), seeds, equation.unknowns)

        constants = [last.value for last in lasts]
        weights = fixed_points.solved(self._supply, equation, constants, linear_part, "by_{}")
        for image, weight in zip(equation.images, weights, strict=True):
            self.send(ledger, image, Piece(weight, when, has_gaps))


def _entry_of_table(node: Node, scopes: Sequence[Node]) -> Node | None:
    """Return a node as an entry of a table, if it is the same all through a scope that it is in.

    Its cotangents are then summed over that scope first, and it is reversed only once an entry.
    """
    unread = [at for at, scope in enumerate(scopes) if not reads(node, scope)]
    indices = [scope for scope in scopes[unread[0] :] if reads(node, scope)] if unread else []
    if not indices or not all(x.op == Op.INDEX and is_size(x.args[0]) for x in indices):
        return None
    return entry_of_own_table(node, indices)
