"""The scalar lowering's statements: code for one instance that allocates nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.hints import hint_for
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest
from hilbertc.plan.steps import Block, Branch, Compute, Repeat
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets import rendering
from hilbertc.targets.code import Code, Lines, tight
from hilbertc.targets.names import Namer
from hilbertc.targets.numba import fusion
from hilbertc.targets.numba.costs import block_cost, spell_cost
from hilbertc.targets.numba.scalar_tensors import TensorLoops
from hilbertc.targets.numba.scalar_terms import ScalarTerms, max_plus_operands

# The names that the kernel template itself uses.
RESERVED = ("first", "last", "layout", "at", "watch", "fault", "fuel", "lane", "group", "running")


@dataclass
class ScalarLowering:
    """Writes the turns of one outermost loop, noting the buffers and messages that they need."""

    function: Function
    plans: dict[int, Unrolling]
    namer: Namer = field(default_factory=lambda: Namer(RESERVED))
    terms: ScalarTerms = field(default_factory=ScalarTerms)
    lines: Lines = field(default_factory=Lines)
    scratch: dict[str, tuple[tuple[Node, ...], Kind]] = field(default_factory=dict)
    messages: list[tuple[str, ...]] = field(default_factory=list)
    samplers: dict[Node, tuple[str, str]] = field(
        default_factory=dict
    )  # name, and the lane's table
    _results: dict[Node, dict[int, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.loops = TensorLoops(self.terms, self.lines, self.namer)
        self._users = walk.users(self.function.roots)

    def storage(self, like: Node, hint: str = "") -> str:
        """Return a new variable for a scalar, or a new scratch buffer for a tensor."""
        name = self.namer.fresh(hint or hint_for(self.function, like))
        if like.rank:
            self.scratch[name] = (like.shape, like.kind)
        return name

    def conditions(self, live: Node) -> list[str]:
        return [self.terms.entry(each) for each in build.conjuncts(live) if each.op != Op.ACTIVE]

    def block(self, block: Block) -> None:
        """Write steps in order, sharing one pass among tensors that are made entry by entry."""
        batch: dict[Node, str] = {}
        computed = {step.node for step in block if isinstance(step, Compute)}
        fused = fusion.fused_sums(block, self._users)
        for step in block:
            if isinstance(step, Compute) and step.node in self.terms.names:
                continue
            joins = isinstance(step, Compute) and self._joins(step.node, batch)
            if batch and not joins:
                self.loops.together(batch)
                batch = {}
            if isinstance(step, Repeat):
                self._repeat(step)
            elif isinstance(step, Branch):
                self._branch(step)
            elif step.node.rank and self._joins(step.node, batch):
                donor = step.donor and (batch.get(step.donor) or self.terms.names[step.donor])
                batch[step.node] = donor or self.storage(step.node)
            elif step.node in fused:
                self.terms.pending[step.node] = self.loops.summed
            elif step.node.op in (Op.MOST, Op.LEAST, Op.ARGMAX):
                self._extremes(step.node, computed)
            else:
                self._compute(step)
        if batch:
            self.loops.together(batch)

    def _joins(self, node: Node, batch: dict[Node, str]) -> bool:
        """Return whether a node can be made in the batch's pass or, if a scalar, before it."""
        fits = not node.rank or all(each.shape == node.shape for each in batch)
        return fits and node.op in ENTRYWISE and self.loops.is_flat(node, node.shape, batch)

    def _extremes(self, node: Node, computed: set[Node]) -> None:
        twins = [Op.LEAST] if node.op == Op.LEAST else [Op.MOST, Op.ARGMAX]
        nodes = [each for op in twins if (each := build.apply(op, *node.args)) in computed]
        targets = {each: self.storage(each) for each in nodes}
        by_op, (x,) = {each.op: name for each, name in targets.items()}, node.args
        operands, names = max_plus_operands(x), self.terms.names
        if operands and x not in names and all(each in names for each in operands):
            best, place = (
                by_op.get(op) or self.storage(build.apply(Op(op), x))
                for op in (twins[0], Op.ARGMAX)
            )
            v, m = (names[each] for each in operands)
            sign = -1.0 if node.op == Op.LEAST else 1.0
            self.lines.add(f"_max_plus({v}, {m}, {sign}, {best}, {place})")
        else:
            self.loops.extremes(x, by_op)
        self.terms.names.update(targets)

    def start(self, loop: Loop, targets: list[str]) -> None:
        for target, variable, first in zip(targets, loop.variables, loop.firsts, strict=True):
            self.loops.copy(target, first, variable.shape, variable.kind)
        self.terms.names.update(zip(loop.variables, targets, strict=True))

    def turns(self, step: Repeat) -> None:
        """Write a loop whose carried values have their storage."""
        loop = Loop.of(step.node)
        counter = self.terms.names[loop.counter] = self.namer.fresh("t")
        with self.lines.apart() as turn:
            self.burn(self.cost(step))
            self.turn(step)
        self.repeat(loop, counter, turn)

    def repeat(self, loop: Loop, counter: str, turn: list[str]) -> None:
        plan = self.plans.get(loop.id, Unrolling())
        count = self.terms.entry(loop.count) if loop.is_counted else "_FOREVER"
        count = Code(f"max({count}, 0)") if plan.turns > 1 and loop.count.low < 0 else count
        self.lines.add(rendering.counted_loop(plan, counter, self.namer.fresh("trip"), count, turn))

    def cost(self, step: Repeat) -> Code:
        return Code(spell_cost(block_cost(step.test + step.body), self.terms.entry), 6)

    def burn(self, cost: str) -> None:
        self.lines.add(rendering.render("fuel", cost=cost).rstrip("\n"))

    def turn(self, step: Repeat, leave: str = "break") -> None:
        loop, terms = Loop.of(step.node), self.terms
        with self._scope():
            self.block(step.test)
            if loop.go is not build.TRUE:
                stop = build.apply(Op.NOT, loop.go)
                stop = (
                    loop.go.args[0] if loop.go.op == Op.NOT and loop.go not in terms.names else stop
                )
                with self.lines.under(f"if {terms.entry(stop)}"):
                    self.lines.add(leave)
            self.block(step.body)
            self._advance(loop)

    def _advance(self, loop: Loop) -> None:
        """Give the carried values their next ones, each of which reads the old ones."""
        terms, scalars, tensors = self.terms, [], []
        buffers = {terms.names[x] for x in loop.variables if x.rank}
        for variable, following in zip(loop.variables, loop.nexts, strict=True):
            target = terms.names[variable]
            if not variable.rank:
                scalars.append((target, terms.entry(following, (), variable.kind)))
            elif terms.names.get(following) != target:
                source = following.args[0] if following.op == Op.BROADCAST else following
                if terms.names.get(source) in buffers or (
                    source.loops and source not in terms.names
                ):
                    staged = self.storage(variable, f"next_{target}")
                    self.loops.copy(staged, following, variable.shape, variable.kind)
                    tensors.append((target, staged, variable, following))
                else:
                    tensors.append((target, "", variable, following))
        if tensors:  # the copies must not disturb what the scalars read, nor they the copies
            spare = [(self.namer.fresh(f"next_{name}"), code) for name, code in scalars]
            self.lines.assign(spare)
            scalars = [(name, code) for (name, _), (code, _) in zip(scalars, spare, strict=True)]
        for target, staged, variable, following in tensors:
            with self._scope():
                terms.names.update({following: staged} if staged else {})
                self.loops.copy(target, following, variable.shape, variable.kind)
        self.lines.assign(scalars)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self.terms.names = self.terms.names.new_child()
        yield
        self.terms.names = self.terms.names.parents

    def _compute(self, step: Compute) -> None:
        node, terms = step.node, self.terms
        if node.op == Op.CHECK:
            self._check(node)
            return
        if node.op == Op.RESULT:
            target = self._results[node.args[0]][node.attr]
        else:
            target = terms.names[step.donor] if step.donor else self.storage(node)
            if node.op == Op.SEARCH and node.args[0] in self.samplers:
                self._draw(target, node)
            elif node.op == Op.SOLVE:
                self._solve(target, node)
            else:
                self.loops.compute(target, node)
        terms.names[node] = target

    def _draw(self, target: str, node: Node) -> None:
        table, ok, u, *indices = node.args
        sampler, row = self.samplers[table]
        for size, index in zip(table.shape, indices, strict=False):
            scaled = f"{tight(row, 7)} * {tight(self.terms.entry(size), 8)}"
            row = Code(f"{scaled} + {tight(self.terms.entry(index), 7)}", 6)
        draw = self.terms.real(u)
        code = f"_draw({sampler}, {row}, {draw})"
        if ok is not build.TRUE:  # a row of zeros is passed whole by any draw from 0 up
            missed = f"{tight(self.terms.entry(table.shape[-1]), 7)} * (0 <= {tight(draw, 4)})"
            code += f" if _usually({self.terms.entry(ok)}) else {missed}"
        self.lines.add(f"{target} = {code}")

    def _solve(self, target: str, node: Node) -> None:
        a, b = node.args
        work = self.storage(build.apply(Op.CUMULATE, a), "work")
        self.loops.copy(work, a, a.shape, Kind.REAL)
        self.loops.copy(target, b, b.shape, Kind.REAL)
        self.lines.add(f"_solve_in_place({work}, {target})")

    def _check(self, node: Node) -> None:
        live, holds, *values = node.args
        self.messages.append(node.attr)
        with (
            self.lines.provided(self.conditions(live)),
            self.loops.over(widest(node.args)) as at,
            self.lines.under(f"if {self.terms.entry(build.apply(Op.NOT, holds), at)}"),
        ):
            report = [str(len(self.messages)), *(self.terms.real(x, at) for x in values)]
            report += ["lane"] * ("{}" in node.attr[-1])
            self.lines.assign([(f"fault[{slot}]", code) for slot, code in enumerate(report)])
            self.lines.add("return")

    def _branch(self, step: Branch) -> None:
        terms = self.terms
        targets = {
            x: terms.names[step.donors[x]] if x in step.donors else self.storage(x)
            for x in sorted(step.selects, key=lambda select: select.rank)
        }
        headers = f"if {terms.entry(step.selects[0].args[0])}", "else"
        for at, (header, arm) in enumerate(zip(headers, step.arms, strict=True), 1):
            with self.lines.under(header), self._scope():
                self.block(arm)
                for select, target in targets.items():
                    self.loops.copy(target, select.args[at], select.shape, select.kind)
        terms.names.update(targets)

    def _repeat(self, step: Repeat) -> None:
        loop = Loop.of(step.node)
        targets = [
            self.terms.names[first] if first in step.donors else self.storage(variable)
            for variable, first in zip(loop.variables, loop.firsts, strict=True)
        ]
        self._results[step.node] = {
            x.attr.slot: name for x, name in zip(loop.variables, targets, strict=True)
        }
        with self._scope():
            self.start(loop, targets)
            with self.lines.provided(self.conditions(loop.live)):
                self.turns(step)
