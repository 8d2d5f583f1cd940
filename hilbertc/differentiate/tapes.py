"""Running a loop's iterations backwards.

The backward iteration recomputes what it needs from the values that the loop carried, so those are
taped. A table that an iteration only updates is not: the tape holds the cells that were
overwritten, and the backward loop starts from the last table and puts them back. That goes for the
updates of an inner loop too.

A tape's length is a size, so it must be known before the loop, and before any loop around it. Where
no bound is, the tape is a window of fixed length, and the loop is run again up to the end of each
window, from the last window to the first.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.differentiate.cotangents import inside
from hilbertc.differentiate.iterations import Sizes, inner_sizes, iterations_of, tape_size
from hilbertc.differentiate.supply import (
    Addition,
    Supply,
    active,
    counted_loop,
    extended,
    moved,
    result,
)
from hilbertc.differentiate.undoing import changes_of, held_as, record
from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, ZERO, apply, const
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op

_WINDOW = 256


class Rewinding:
    """A loop that is to be run backwards.

    The caller writes the backward iteration in terms of `copy`, which restates values of the loop's
    iteration as values of a new loop, `id`. Its `iteration` counts as the loop's own counter did.
    """

    def __init__(self, supply: Supply, loop: Loop, sizes: Sizes) -> None:
        """`sizes` are those of the loop around this one, if that is being run backwards."""
        self._supply, self._loop = supply, loop
        self._iterations = iterations_of(supply, loop)
        self.size = tape_size(loop, self._iterations) or sizes.get(loop.id)
        self.sizes = {**sizes, **inner_sizes(supply, loop)}
        self.id = supply.loop_id(loop.id)
        self.iteration = apply(Op.COUNTER, self._iterations, attr=self.id)
        self._copies = {x: moved(x, self.id, x.args) for x in (*loop.variables, active(loop.id))}
        self._copies[loop.counter] = self.iteration

    def copy(self, nodes: Sequence[Node]) -> list[Node]:
        return self._supply.replaced(nodes, self._copies)

    def run(self, when: Node, state: Sequence[Addition]) -> dict[Node, Node]:
        """Return the last value of each variable of the backward loop."""
        live, needed = build.both([self._loop.live, when]), self._needed(state)
        if self.size or not needed:
            return self._stretch(self._loop, live, ZERO, self._iterations, self.size, needed, state)
        return self._by_windows(live, needed, state)

    def _needed(self, state: Sequence[Addition]) -> list[int]:
        """Return the position of each of the loop's variables that the backward iteration reads."""
        read = self._read_by(state)
        return [at for at, x in enumerate(self._loop.variables) if self._copies[x] in read]

    def _read_by(self, state: Sequence[Addition]) -> set[Node]:
        nexts = [following for _, _, following in state]
        return set(walk.ordered(nexts, lambda x: x.args if self.id in x.loops else ()))

    def _rewound(self, table: Node, state: Sequence[Addition]) -> Node | None:
        """Return a table as an inner loop of the backward pass leaves it, once run and rewound.

        To carry that rather than the table itself spares a copy in every iteration.
        """
        rewound = self._supply.restored.get(table)
        if not rewound or rewound.args[0] not in self._read_by(state):
            return None
        is_here = any(rewound.loops <= x.loops and rewound.indices <= x.indices for *_, x in state)
        return rewound if is_here else None

    def _by_windows(
        self, live: Node, needed: list[int], state: Sequence[Addition]
    ) -> dict[Node, Node]:
        supply, loop, window = self._supply, self._loop, const(_WINDOW)
        count = apply(Op.QUOTIENT, apply(Op.ADD, self._iterations, const(_WINDOW - 1)), window)
        outer = counted_loop(supply.loop_id(loop.id), loop.name, live, count)
        stop = apply(
            Op.NATURAL, apply(Op.SUB, self._iterations, apply(Op.MUL, outer.counter, window))
        )
        start = apply(Op.MAX, apply(Op.SUB, stop, window), ZERO)
        again = counted_loop(loop.id, loop.name, active(outer.id), stop)
        nexts = supply.replaced(loop.nexts, {loop.counter: again.counter})
        again = replace(again, variables=loop.variables, firsts=loop.firsts, nexts=tuple(nexts))
        kept = {x: supply.named(supply.variable(outer.id, x.shape), "{}", x) for x, _, _ in state}
        inner = [(x, kept[x], following) for x, _, following in state]
        lasts = self._stretch(again, active(outer.id), start, stop, window, needed, inner)
        node = build.loop(extended(outer, [(kept[x], first, lasts[x]) for x, first, _ in state]))
        return {x: result(node, variable) for x, variable in kept.items()}

    def _stretch(
        self,
        loop: Loop,
        live: Node,
        start: Node,
        stop: Node,
        size: Node | None,
        needed: list[int],
        state: Sequence[Addition],
    ) -> dict[Node, Node]:
        """Tape the iterations of `loop` from `start` to `stop`, its end, and go back over them."""
        supply = self._supply
        recalled: dict[Node, Node] = {}
        tables: dict[int, Addition] = {}
        if needed:
            assert size
            recalled, tables = self._recalled(loop, start, size, needed, state)
        state = [*state, *tables.values()]
        back = counted_loop(self.id, f"{loop.name}, backwards", live, _less(stop, start))
        iteration = apply(Op.MAX, apply(Op.SUB, apply(Op.SUB, stop, ONE), back.counter), ZERO)
        nexts = supply.replaced([following for _, _, following in state], recalled)
        nexts = supply.replaced(nexts, {self.iteration: iteration})
        state = [(x, first, new) for (x, first, _), new in zip(state, nexts, strict=True)]
        node = build.loop(extended(back, state))
        if live is self._loop.live and start is ZERO:
            supply.restored |= {loop.firsts[at]: result(node, x[0]) for at, x in tables.items()}
        return {variable: result(node, variable) for variable, _, _ in state}

    def _recalled(
        self, loop: Loop, start: Node, size: Node, needed: list[int], state: Sequence[Addition]
    ) -> tuple[dict[Node, Node], dict[int, Addition]]:
        """Return how the backward iteration gets what it reads, and the tables that it restores."""
        supply = self._supply
        changes = {at: changes_of(supply, loop, at, self.sizes) for at in needed}
        saved = [loop.variables[at] for at in needed if not changes[at]]
        for change in (each for chain in changes.values() for each in chain):
            saved += [x for x in change.notes if _reads_state(x, loop)]
        tapes = {x: self._tape(loop, x, start, size) for x in dict.fromkeys(saved)}
        taped = build.loop(extended(loop, list(tapes.values())))
        copies = self._copies | {loop.counter: self.iteration}

        def recall(x: Node) -> Node:
            if x not in tapes:
                return supply.replaced([x], copies)[0]
            row = {0: _less(self.iteration, start)}
            read = build.gather(result(taped, tapes[x][0]), inside(row, [size]), row)
            return supply.named(held_as(read, x), "{}", x)

        recalled, tables = {}, {}
        for at, chain in changes.items():
            variable = loop.variables[at]
            if not chain:
                recalled[copies[variable]] = recall(variable)
                continue
            table = last = supply.named(supply.variable(self.id, variable.shape), "{}", variable)
            for change in chain:
                recalled[recall(change.table)] = table
                table = change.undone(table, [*map(recall, change.notes)], active(self.id))
            recalled[copies[variable]] = table
            earlier = self._rewound(copies[variable], state) or table
            tables[at] = last, result(taped, variable), earlier
        return recalled, tables

    def _tape(self, loop: Loop, x: Node, start: Node, size: Node) -> Addition:
        tape = self._supply.variable(loop.id, (size, *x.shape))
        return record(self._supply.named(tape, "{}_tape", x), _less(loop.counter, start), x)


def _reads_state(x: Node, loop: Loop) -> bool:
    reached = walk.ordered([x], lambda node: node.args if loop.id in node.loops else ())
    return not set(loop.variables).isdisjoint(reached)


def _less(a: Node, b: Node) -> Node:
    return a if b is ZERO else apply(Op.SUB, a, b)
