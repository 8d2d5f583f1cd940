"""An outermost loop as a Numba kernel, and the call that launches it over a batch."""

import re
from collections.abc import Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.hints import hint_for
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.plan.inputs import invariants
from hilbertc.plan.steps import Repeat, nested
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets import rendering
from hilbertc.targets.code import DTYPES, Code, tight, tuple_of
from hilbertc.targets.names import Namer
from hilbertc.targets.numba.costs import UNKNOWN_TURNS, loop_cost, spell_cost
from hilbertc.targets.numba.scalar import ScalarLowering
from hilbertc.targets.numba.scalar_terms import ScalarPolicy
from hilbertc.targets.numpy.array import ArrayLowering


class Kernels:
    """Collects the kernels of one doorway."""

    def __init__(self, function: Function, plans: dict[int, Unrolling], names: Namer) -> None:
        self.sources: list[str] = []
        self._function, self._plans, self._names = function, plans, names
        self._wanted = {x for x in walk.ordered(function.roots) if x.op == Op.RESULT}

    def launch(self, caller: ArrayLowering, step: Repeat) -> dict[int, str]:
        """Write a loop's kernel and the call to it, and return where its results are."""
        loop, function = Loop.of(step.node), self._function
        wanted = {x.attr for x in self._wanted if x.args[0] is step.node}
        kernel = _Kernel(ScalarLowering(function, self._plans), step, wanted, caller)
        name = "_" + self._names.fresh(f"{function.name}_{loop.name}_kernel")
        self.sources.append(kernel.source(name))
        results = {x.attr.slot: caller.namer.fresh(hint_for(function, x)) for x in kernel.outputs}
        targets = [name if slot in wanted else f"_{name}" for slot, name in results.items()]
        caller.lines.add(f"{tuple_of(targets)} = " * bool(targets) + kernel.call(name))
        return results


class _Kernel:
    def __init__(
        self, lowering: ScalarLowering, step: Repeat, wanted: set[int], caller: ArrayLowering
    ) -> None:
        self._lowering, self._step, self._caller = lowering, step, caller
        loop = self._loop = Loop.of(step.node)
        given = invariants(step.node, ScalarPolicy(lowering.function), with_start=True)
        sizes = {size for node in walk.ordered([step.node]) for size in node.shape}
        # These are the same for every instance, so they can be read outside any instance's turn.
        sizes |= {x for x in given if x.kind is Kind.WHOLE and not x.rank and not x.varies}
        self._sizes = [x for x in given if x in sizes]
        self._samplers = [x for x in given if x.op == Op.SAMPLER]
        self._inputs = [x for x in given if x not in self._sizes and x.op != Op.SAMPLER]
        # Episodes that wait on tables take their turns side by side, so the waits overlap.
        self._interleaved = (
            bool(self._samplers)
            and loop.live is build.TRUE
            and not loop.count.varies
            and all(x.attr.slot in wanted for x in loop.variables if x.rank)
            and not any(isinstance(each, Repeat) for each in nested(step.test + step.body))
        )
        self.outputs = [x for x in loop.variables if x.attr.slot in wanted or self._interleaved]

    def source(self, name: str) -> str:
        lowering, loop, step = self._lowering, self._loop, self._step
        names, namer, lines = lowering.terms.names, lowering.namer, lowering.lines
        for size in self._sizes:
            names[size] = namer.fresh(size.attr if size.op == Op.SIZE else Op.SIZE, keep_case=True)
        stems = {x: namer.fresh(self._hint(x)) for x in (*self._inputs, *self._samplers)}
        carried = {
            x: namer.fresh(self._hint(x)) if x in self.outputs else lowering.storage(x)
            for x in loop.variables
        }
        arrays = {x: namer.fresh(f"all_{stems[x]}") for x in self._inputs}
        arrays |= {x: namer.fresh(f"all_{carried[x]}") for x in self.outputs}
        row = "at[lane - group, {}]" if self._interleaved else "at[0, {}]"
        views = {}
        for column, node in enumerate(stems):
            if node.op == Op.SAMPLER:
                lowering.samplers[node] = (stems[node], row.format(column))
            else:
                names[node] = stems[node]
                views[stems[node]] = self._view(arrays[node], row.format(column), node)
        cells = {carried[x]: self._view(arrays[x], "lane", x) for x in self.outputs}
        scalars = [(cells[carried[x]], carried[x]) for x in self.outputs if not x.rank]
        buffers = {carried[x]: cells[carried[x]] for x in self.outputs if x.rank}
        stops = loop.go is not build.TRUE
        with lines.apart() as start:
            lowering.start(loop, list(carried.values()))
        with lines.apart() as finish:
            lines.assign(scalars)
        with lines.apart() as turns:
            if self._interleaved:
                counter = names[loop.counter] = namer.fresh("t")
                with lines.apart() as turn:
                    lines.add(*self._prefetches())
                    lowering.turn(step, "running ^= 1 << (lane - group)\ncontinue")
                with lines.apart() as side_by_side:
                    lowering.burn(f"_GROUP * {tight(lowering.cost(step), 7)}")
                    turn = [*_bound(views | cells, turn + finish), *turn, *finish]
                    lines.add(rendering.render("group", turn=turn, stops=stops).rstrip("\n"))
                lowering.repeat(loop, counter, side_by_side)
            else:
                with lines.provided(lowering.conditions(loop.live)):
                    lowering.turns(step)
        body = start if self._interleaved else start + turns
        return rendering.render(
            "kernel",
            name=name,
            doorway=lowering.function.name,
            loop=loop.name,
            parameters=[
                *(names[size] for size in self._sizes),
                *(arrays.get(x) or stems[x] for x in (*stems, *self.outputs)),
                *lowering.scratch,
            ],
            interleaved=self._interleaved,
            stops=stops,
            start=_bound(views | buffers, body) + start,
            turns=turns,
            finish=finish,
        )

    def call(self, name: str) -> str:
        terms, loop = self._caller.terms, self._loop

        def typed(nodes: Sequence[tuple[str, Kind]]) -> list[str]:
            return [f"({text}, {DTYPES[kind]})" for text, kind in nodes]

        def is_known(count: Node) -> bool:
            return (
                not count.loops
                and terms.is_uniform(count)
                and (count in terms.names or not count.varies)
            )

        inner = [Loop.of(x.node) for x in nested([self._step]) if isinstance(x, Repeat)]
        turns = str(UNKNOWN_TURNS**2)
        if loop.is_counted and len(inner) == 1:
            turns = terms.term(loop.count)
            turns = f"_most_turns({turns})" if loop.count.varies else turns
        scratch = self._lowering.scratch.values()
        return rendering.render(
            "launch",
            name=name,
            batch=self._caller.batch(self._step.node),
            work=spell_cost(loop_cost(self._step, is_known), terms.term),
            exact=all(x.is_counted and is_known(x.count) for x in inner),
            live=" & ".join(tight(each, 6) for each in self._caller.conditions(loop.live)),
            turns=turns,
            sizes=[terms.term(x) for x in self._sizes],
            inputs=typed([(f"{terms.term(x)}, {x.rank}", x.kind) for x in self._inputs]),
            samplers=[f"({terms.term(x.args[0])}, {x.rank})" for x in self._samplers],
            outputs=typed([(terms.shape(x.shape), x.kind) for x in self.outputs]),
            scratch=typed([(terms.shape(shape), kind) for shape, kind in scratch]),
            whole=self._caller.whole_batch() * any("{}" in x[-1] for x in self._lowering.messages),
            messages=[repr(each) for each in self._lowering.messages],
        ).rstrip("\n")

    def _view(self, array: str, row: str, node: Node) -> str:
        view = f"{array}[_uint({row})]"
        shape = tuple_of(self._lowering.terms.entry(size) for size in node.shape)
        return f"_shaped({view}, {shape})" if node.rank > 1 else view

    def _prefetches(self) -> list[str]:
        """Fetch ahead, for the next group, the rows that this one reads turn by turn."""
        terms, lines = self._lowering.terms, {}
        for node in walk.ordered(self._loop.turn):
            if node.op == Op.GATHER and node.args[0] in self._inputs and node.attr[0] == 0:
                table, _, row, *_ = node.args
                if row.loops and not row.varies and all(map(self._is_at_hand, walk.ordered([row]))):
                    rows, *rest = (tight(terms.entry(size), 7) for size in table.shape)
                    ahead = Code(f"_GROUP * {rows} + {tight(terms.entry(row), 7)}", 6)
                    offset = " * ".join([tight(ahead, 7 * bool(rest)), *rest])
                    lines[table] = f"_prefetch({terms.names[table]}, {offset})"
        return list(lines.values())

    def _is_at_hand(self, node: Node) -> bool:
        return node in self._lowering.terms.names or node.op in (Op.CONST, Op.ADD, Op.SUB)

    def _hint(self, node: Node) -> str:
        return hint_for(self._lowering.function, node)


def _bound(views: dict[str, str], lines: list[str]) -> list[str]:
    """Return assignments of those of a lane's values that the lines use."""
    used = set(re.findall(r"\w+", "\n".join(lines)))
    return [f"{name} = {view}" for name, view in views.items() if name in used]
