"""The array lowering's statements: NumPy code that runs a whole batch at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.hints import hint_for
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import picked_shape, widest
from hilbertc.plan.inputs import invariants, live_inputs
from hilbertc.plan.schedule import schedule
from hilbertc.plan.steps import Block, Branch, Compute, Policy, Repeat
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets import rendering
from hilbertc.targets.code import DTYPES, Code, Lines, tight, tuple_of
from hilbertc.targets.names import Namer
from hilbertc.targets.numba.scalar_terms import ScalarPolicy
from hilbertc.targets.numpy.array_terms import ArrayTerms, is_owned_result, overwritten_chain
from hilbertc.targets.numpy.windows import window_of

_DEEPEST_TERM = 3


def plan_steps(function: Function, target: str) -> Block:
    """Schedule a doorway. On the Numba target its loops follow the scalar lowering's policy."""
    inner = ScalarPolicy(function) if target == "numba" else None
    return schedule(function.roots, ArrayPolicy(function, inner))


class ArrayPolicy:
    """Stores what is named, shared or deep. Loops are handed to `inner`, if there is one."""

    def __init__(self, function: Function, inner: Policy | None = None) -> None:
        self._names, self._inner = function.names, inner
        loops = [Loop.of(node) for node in walk.ordered(function.roots) if node.op == Op.LOOP]
        self._owned = {x for loop in loops for x in loop.variables if overwritten_chain(loop, x)}

    def inputs(self, node: Node) -> list[Node]:
        return list(window_of(node) or live_inputs(node))

    def is_free(self, node: Node) -> bool:
        return node.op == Op.CONST or (
            node.linear is not None
            and len(node.linear[0]) == 1
            and all(arg.op in (Op.CONST, Op.SIZE, Op.COUNTER) for arg in node.args)
        )

    def is_stored(self, node: Node, users: Sequence[Node], depth: int) -> bool:
        if node.op == Op.BROADCAST and all(user.op in ENTRYWISE for user in users):
            return depth > 2 * _DEEPEST_TERM
        if len(users) > 1 or depth > _DEEPEST_TERM or any(map(self.owns, node.args)):
            return True
        if users[0] is node:
            return False
        return (
            node.op == Op.SAMPLER or users[0].op == Op.LOOP or (node in self._names and depth > 1)
        )

    def is_branch(self, select: Node) -> bool:
        return (
            bool(select.rank)
            and all(arm.rank for arm in select.args[1:])
            or any(x.rank for arm in select.args[1:] if arm.op != Op.GATHER for x in arm.args)
        )

    def donors(self, node: Node, is_inline: Callable[[Node], bool]) -> Sequence[Node]:
        return node.args[:1] if node.op == Op.SCATTER else ()

    def owns(self, node: Node) -> bool:
        if node.op == Op.RESULT:
            return not self._inner and is_owned_result(node)
        return node.op == Op.SCATTER or node in self._owned

    def takes_one_arm(self) -> bool:
        return False

    def fuses_binders(self) -> bool:
        return False

    def turn_policy(self, loop: Node) -> Policy:
        return self._inner or self


class ArrayLowering:
    """Writes the body of a doorway. `launch` takes over its loops on a target that jits them."""

    def __init__(
        self,
        function: Function,
        plans: dict[int, Unrolling],
        namer: Namer,
        call: str,
        launch: Callable[["ArrayLowering", Repeat], dict[int, str]] | None = None,
    ) -> None:
        self.terms, self.lines, self.namer = ArrayTerms(function), Lines(), namer
        self._function, self._plans, self._call, self._launch = function, plans, call, launch
        self._results: dict[Node, dict[int, str]] = {}
        self._running: dict[Node, str] = {}  # the updates that an ended instance must not make
        self._outermost: Node | None = None

    def block(self, block: Block) -> None:
        # Finding a mask's ones counts them too, which spares a pass over it.
        stored = [step.node for step in block if isinstance(step, Compute)]
        listed = {build.apply(Op.COUNT, x.args[0]): x for x in stored if x.op == Op.NONZERO}
        for step in block:
            if isinstance(step, Repeat):
                run = self._launch or ArrayLowering._repeat
                self._results[step.node] = run(self, step)
            elif isinstance(step, Branch):
                self._branch(step)
            elif step.node in listed and listed[step.node] not in self.terms.names:
                ones = listed[step.node]
                self._store(step.node, f"len({self._store(ones, self.terms.fresh(ones))})")
            elif step.node.op != Op.NONZERO or step.node not in self.terms.names:
                self._compute(step)

    def batch(self, node: Node) -> str:
        """Spell the batch shape that a value, or the loop that it stands in, can have."""
        varies = (self._outermost or node).varies
        names = [x.name for x in self._function.parameters if x.name in varies]
        if len(names) == len(self._function.parameters):
            return f"{self._call}.batch"
        return f"{self._call}.batch_of({', '.join(map(repr, names))})"

    def whole_batch(self) -> str:
        return f"{self._call}.batch"

    def conditions(self, live: Node) -> list[str]:
        spelt = (self.terms.term(each) for each in build.conjuncts(live))
        return [each for each in spelt if each != "True"]

    def _store(self, node: Node, code: str, hint: str = "") -> str:
        name = self.terms.names[node] = self.namer.fresh(hint or hint_for(self._function, node))
        self.lines.add(f"{name} = {code}")
        return name

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self.terms.names = self.terms.names.new_child()
        yield
        self.terms.names = self.terms.names.parents

    def _compute(self, step: Compute) -> None:
        node, terms = step.node, self.terms
        if node.op == Op.RESULT:
            terms.names[node] = self._results[node.args[0]][node.attr]
            if not self._launch and is_owned_result(node):
                terms.owned.add(node)
        elif node.op == Op.CHECK:
            rank = len(widest(node.args))
            holds, *values = (terms.lifted(x, rank) for x in node.args[1:])
            live = _conjunction(self.conditions(node.args[0]) + self._has_instances(node))
            where = f", where=_lift({live}, {rank})" if rank else f", where={live}"
            message = [
                x for pair in zip(map(repr, node.attr), [*values, ""], strict=True) for x in pair
            ]
            listed = ", ".join(each for each in message if each not in ("", "''"))
            listed += f", batch={self._call}.batch, rank={rank}" * ("{}" in node.attr[-1])
            self.lines.add(f"_require({holds}, {listed or repr('')}{where * (live != 'True')})")
        elif node.op == Op.SCATTER:
            self._scatter(node, step.donor)
        else:
            self._store(node, terms.fresh(node))

    def _has_instances(self, check: Node) -> list[str]:
        """With an empty batch a loop stops at once, and what it leaves must not be checked."""
        if not self._results or self._launch or check.loops:
            return []
        is_exposed = any(x.op == Op.RESULT for x in walk.ordered(check.args))
        return [Code(f"0 not in {self.batch(check)}", 3)] if is_exposed else []

    def _own(self, node: Node, source: Node, may_overwrite: bool, user: Node) -> str:
        """Give `node` storage that holds `source`, for every instance, and is its to change."""
        if may_overwrite and (self._outermost or source.varies == user.varies):
            self.terms.names[node] = self.terms.names[source]
        else:
            copy = f"_own({self.terms.term(source)}, {self.batch(user)}, {source.rank})"
            self._store(node, copy, self._function.names.get(source, ""))
        self.terms.owned.add(node)
        return self.terms.names[node]

    def _scatter(self, node: Node, donor: Node | None) -> None:
        terms, (axes, adds) = self.terms, node.attr
        table, ok, value, *indices = node.args
        name = self._own(node, table, donor is not None, node)
        depth, index = len(widest(tuple(indices))), terms.index(table, axes, indices)
        code = terms.lifted(value, len(picked_shape(table, axes, tuple(indices))))
        guards = terms.guards(ok, depth)
        if running := self._running.get(node):
            guards.append(f"_lift({running}, {depth})" if depth else running)
        if not guards and terms.is_plain_index(indices):
            self.lines.add(f"{terms.subscript(name, index)} {'+=' if adds else '='} {code}")
        else:
            helper = "_add_at" if adds else "_set_at"
            options = terms.options(guards, depth)
            self.lines.add(f"{helper}({name}, {tuple_of(index)}, {code}{options})")

    def _branch(self, step: Branch) -> None:
        """Run an arm only if some instance takes it. The other arm's stand-in is never chosen."""
        terms, condition = self.terms, step.selects[0].args[0]
        if condition not in terms.names:
            self._store(condition, terms.term(condition))
        chosen: list[list[str]] = []
        for at, (arm, label) in enumerate(zip(step.arms, ("then", "else"), strict=True), 1):
            hints = [f"{hint_for(self._function, x)}_{label}" for x in step.selects]
            if not arm:
                chosen.append([self._arm(x, at) for x in step.selects])
                continue
            chosen.append([self.namer.fresh(hint) for hint in hints])
            stand_ins = [
                (
                    f"np.zeros({terms.shape(x.shape)}, {DTYPES[x.kind]})"
                    if x.rank
                    else f"{DTYPES[x.kind]}(0)"
                )
                for x in step.selects
            ]
            with self._scope():
                with self.lines.under(f"if _taken({terms.names[condition]}, {at == 1})"):
                    self.block(arm)
                    self.lines.assign(
                        [
                            (x, self._arm(y, at))
                            for x, y in zip(chosen[-1], step.selects, strict=True)
                        ]
                    )
                with self.lines.under("else"):
                    self.lines.assign(list(zip(chosen[-1], stand_ins, strict=True)))
        for select, a, b in zip(step.selects, *chosen, strict=True):
            self._store(select, f"_choose({terms.names[condition]}, {a}, {b}, {select.rank})")

    def _arm(self, select: Node, at: int) -> str:
        return self.terms.detached(build.broadcast(select.args[at], select.shape), select.kind)

    def _repeat(self, step: Repeat) -> dict[int, str]:
        loop, terms = Loop.of(step.node), self.terms
        live = self.conditions(loop.live) + list(filter(None, [self._running.get(step.node)]))
        is_counted = loop.go is build.TRUE and loop.is_counted
        ragged = bool(live) or not is_counted or not terms.is_uniform(loop.count)
        chains = {variable: overwritten_chain(loop, variable) for variable in loop.variables}
        for each in invariants(step.node, ArrayPolicy(self._function)):
            is_stored = not each.loops and terms.names.get(each, "").isidentifier()
            if is_stored and _keeps_transposed_layout(each):
                self.lines.add(f"{terms.names[each]} = np.ascontiguousarray({terms.names[each]})")
        with self._scope():
            for variable, first in zip(loop.variables, loop.firsts, strict=True):
                if chains[variable]:
                    self._own(variable, first, first in step.donors, step.node)
                else:
                    self._store(variable, terms.detached(first, variable.kind))
            results = {x.attr.slot: terms.names[x] for x in loop.variables}
            counter = terms.names[loop.counter] = self.namer.fresh("t")
            active = self.namer.fresh("active") if ragged else "True"
            terms.names[build.apply(Op.ACTIVE, attr=loop.id)] = active
            outer = self._running, self._outermost
            self._running = {x: active for chain in chains.values() for x in chain if ragged}
            self._outermost = self._outermost or step.node
            if is_counted:
                self._counted(step, live, counter, active)
            else:
                self._conditional(step, live, counter, active)
            self._running, self._outermost = outer
        return results

    def _counted(self, step: Repeat, live: list[str], counter: str, active: str) -> None:
        loop = Loop.of(step.node)
        count = self.terms.term(loop.count)
        if active != "True":
            turns = self.namer.fresh("turns")
            self.lines.add(
                f"{turns} = " + (f"_where({_conjunction(live)}, {count}, 0)" if live else count)
            )
            count = self.namer.fresh("longest")
            self.lines.add(f"{count} = _most_turns({turns})")
        elif loop.count.low < 0 and self._plans.get(loop.id, Unrolling()).turns > 1:
            count = Code(f"max({count}, 0)")
        with self.lines.apart() as turn:
            if active != "True":
                self.lines.add(f"{active} = {counter} < {turns}")
            self.block(step.test)
            self._advance(step, active)
        plan = self._plans.get(loop.id, Unrolling())
        self.lines.add(rendering.counted_loop(plan, counter, self.namer.fresh("trip"), count, turn))

    def _conditional(self, step: Repeat, live: list[str], counter: str, active: str) -> None:
        loop, lines = Loop.of(step.node), self.lines
        count, varies = self.terms.term(loop.count), not self.terms.is_uniform(loop.count)
        lines.add(f"{active} = {_conjunction(live)}")
        turns = f"range({count})" if loop.is_counted and not varies else "itertools.count()"
        with lines.apart() as turn:
            if varies:
                lines.add(f"{active} = {active} & ({counter} < {count})")
            self.block(step.test)
            lines.add(f"{active} = {active} & {tight(self.terms.term(loop.go), 6)}")
            with lines.under(f"if not _any({active})"):
                lines.add("break")
            self._advance(step, active)
        unread = "" if rendering.mentions("\n".join(turn), counter) else "_"
        with lines.under(f"for {unread}{counter} in {turns}"):
            lines.add(*turn)

    def _advance(self, step: Repeat, active: str) -> None:
        loop, terms, pairs = Loop.of(step.node), self.terms, []
        self.block(step.body)
        for variable, following in zip(loop.variables, loop.nexts, strict=True):
            name = terms.names[variable]
            if variable in terms.owned:
                pairs.append((name, terms.names[following]))
                continue
            code = terms.detached(following, variable.kind)
            kept = f"_choose({active}, {code}, {name}, {variable.rank})"
            pairs.append((name, code if active == "True" else kept))
        self.lines.assign(pairs)


def _keeps_transposed_layout(node: Node) -> bool:
    """NumPy lays a result out as its operands lie, which slows every turn that reads it."""
    made = walk.ordered([node], lambda x: x.args if x.op in ENTRYWISE else ())
    return any(
        x.op == Op.BROADCAST and x.rank == x.args[0].rank and list(x.attr) != sorted(x.attr)
        for x in made
    )


def _conjunction(conditions: Sequence[str]) -> str:
    return " & ".join(tight(each, 6 * (len(conditions) > 1)) for each in conditions) or "True"
