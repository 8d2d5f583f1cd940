"""The array lowering's loops. All instances go on until the last stops; the rest are masked."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.names import Name
from hilbertc.ir.nodes import LARGEST_COUNT, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.plan.inputs import invariants
from hilbertc.plan.steps import Policy, Repeat
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets import rendering
from hilbertc.targets.code import Code, Precedence, call, conjunction
from hilbertc.targets.names import choices_for
from hilbertc.targets.numpy.array_terms import ALWAYS
from hilbertc.targets.numpy.memo import Memo
from hilbertc.targets.numpy.writer import Preamble, Writer

# The runtime would not watch an inner loop that is so short.
_FEW_ITERATIONS = 255
# An inner loop that has a condition looks at the clock once in so many iterations.
_BETWEEN_LOOKS = 16


class LoopWriter:
    """Writes one loop."""

    def __init__(self, writer: Writer, step: Repeat, policy: Policy, plan: Unrolling) -> None:
        self._writer, self._step, self._policy, self._plan = writer, step, policy, plan
        self._terms, self._lines = writer.terms, writer.lines
        self._loop, self._frame = Loop.of(step.node), writer.frame_of(step.node)
        self._owned = [x for x in self._loop.variables if policy.owns(x)]
        self._memo = Memo(step.node, self._hint("memo"))
        self._preamble = Preamble(writer.terms.names)
        self._live = writer.conditions(self._loop.live)
        self._watch = writer.function.watches.get(self._loop.id)
        self._active = ""  # the mask of the instances that go on, if any may stop early
        self._moved: list[Node] = []  # the tensors that change places, in such a loop
        self._stopped = ""  # where those are kept for the instances that have stopped

    def write(self) -> dict[int, str]:
        """Write the loop, and return where its results are, by slot."""
        writer, terms, loop = self._writer, self._terms, self._loop
        self._straighten_invariants()
        with writer.scope():
            self._start()
            names = {x: terms.names[x] for x in loop.variables}
        with (
            writer.scope(self._frame),
            writer.remembering(*writer.memos, self._memo),
            writer.after(self._preamble),
        ):
            terms.names.update(names)
            terms.read.discard(loop.counter)
            is_counted = loop.go is build.TRUE and loop.is_counted
            if self._live or not is_counted or not terms.is_uniform(loop.count):
                self._active = writer.variables.new(self._hint("active"))
            terms.names[loop.counter] = writer.variables.new(self._counter_hint())
            active = build.apply(Op.ACTIVE, attr=loop.id)
            terms.names[active] = self._active or ALWAYS
            owned = [names[x] for x in self._owned]
            with (
                writer.masked(owned, self._active) if self._active else nullcontext(),
                writer.guarded(*writer.guards, active) if self._active else nullcontext(),
            ):
                if is_counted:
                    self._counted()
                else:
                    self._conditional()
        if self._moved:
            moved = ", ".join(names[x] for x in self._moved)
            self._lines.add(f"[{moved}] = {self._stopped}.restore({moved})")
        return {variable.attr.slot: name for variable, name in names.items()}

    def _counter_hint(self) -> str:
        return self._writer.function.names.get(self._loop.counter, "t")

    def _hint(self, role: str) -> Name:
        """Name a part of the loop's machinery, and tell it from that of the loops around it."""
        return Name(role, self._writer.origin(self._step), [f"{role}_for_{self._counter_hint()}"])

    def _straighten_invariants(self) -> None:
        """NumPy lays a result out as its operands lie, which slows every later read."""
        for each in invariants(self._step.node, self._policy):
            is_plain = not each.loops and not each.indices and each not in self._terms.shared
            if is_plain and each in self._terms.names and _is_transposed(each):
                name = self._terms.term(each)
                self._lines.add(f"{name} = np.ascontiguousarray({name})")

    def _start(self) -> None:
        writer, loop = self._writer, self._loop
        for variable, first in zip(loop.variables, loop.firsts, strict=True):
            if variable in self._owned:
                name = writer.own(variable, first, self._frame, first in self._step.donors)
                self._live += [x for x in writer.storage[name].masks if x not in self._live]
            else:
                writer.store(variable, self._terms.detached(first, variable.kind))

    def _counted(self) -> None:
        loop, terms, lines, writer = self._loop, self._terms, self._lines, self._writer
        count = terms.term(loop.count)
        if self._active:
            is_named = loop.count in terms.names and not self._live
            iterations = count if is_named else writer.variables.new(self._hint("iterations"))
            longest = writer.variables.new(self._hint("longest"))
            if self._live:
                count = call("_where", conjunction(self._live), count, "0")
            lines.assign([(iterations, count)])
            lines.add(f"{longest} = _most_iterations({iterations})")
            count = longest
        elif loop.count.low < 0 and self._plan.iterations > 1:
            count = call("max", count, "0")
        writer.definitions = [] if self._plan.iterations > 1 else None
        with lines.apart() as iteration:
            if self._active:
                lines.add(f"{self._active} = {terms.term(loop.counter)} < {iterations}")
            self._writer.block(self._step.test)
            self._advance()
        self._prepare()
        lines.add(*writer.definitions or ())
        writer.definitions = None
        names, hint = (
            terms.names[loop.counter],
            writer.variables.new("trip"),
        ), self._counter_hint()
        is_read, watcher = loop.counter in terms.read, self._watcher()
        lines.add(
            rendering.counted_loop(self._plan, names, hint, count, iteration, is_read, watcher)
        )

    def _watcher(self) -> str:
        """Return the helper by which a counted loop draws the progress bar, if it needs one."""
        if not self._step.node.loops:
            return "_with_progress"
        return "_within_progress" if self._loop.count.high > _FEW_ITERATIONS else ""

    def _conditional(self) -> None:
        loop, terms, lines, active = self._loop, self._terms, self._lines, self._active
        is_ragged = not terms.is_uniform(loop.count)
        lines.add(f"{active} = {conjunction(self._live)}")
        with lines.apart() as iteration:
            if is_ragged:
                test = f"{terms.term(loop.counter)} < {terms.term(loop.count)}"
                lines.add(f"{active} = {conjunction([active, Code(test, Precedence.COMPARISON)])}")
            self._writer.block(self._step.test)
            lines.add(f"{active} = {conjunction([active, terms.term(loop.go)])}")
            with lines.under(f"if not _any({active})"):
                lines.add("break")
            if self._step.node.loops and (not loop.is_counted or loop.count.high > _FEW_ITERATIONS):
                test = f"{terms.term(loop.counter)} % {_BETWEEN_LOOKS} == {_BETWEEN_LOOKS - 1}"
                with lines.under(f"if {test}"):
                    lines.add("_keep_progress_up()")
            self._advance()
        self._prepare()
        is_bounded = loop.is_counted and loop.count.low < LARGEST_COUNT
        iterations = "itertools.count()"
        if is_bounded:  # the test may read at the counter unguarded, so that must stay in range
            count = terms.term(loop.count)
            iterations = call("range", call("_most_iterations", count) if is_ragged else count)
        if not self._step.node.loops:
            steps = iterations if is_bounded else "range(sys.maxsize)"
            iterations = call("_with_progress", steps, *self._bound())
        unread = f"_{next(choices_for(self._counter_hint()))}"
        counter = terms.names[loop.counter] if loop.counter in terms.read else unread
        with lines.under(f"for {counter} in {iterations}"):
            lines.add(*iteration)

    def _bound(self) -> list[str]:
        """If this loop is a solver, write a function of what a progress bar shows, and name it."""
        if not (watch := self._watch):
            return []
        values = map(self._terms.term, (watch.bound, watch.limit))
        shown, name = [repr(watch.form), *values, self._active], self._writer.variables.new("shown")
        late = "  # noqa: B023 (it reads their latest values)" * bool(self._step.node.indices)
        with self._lines.under(f"def {name}()"):
            self._lines.add(f"return {', '.join(shown)}{late}")
        return [name]

    def _advance(self) -> None:
        """Write the body, and give the variables their next values."""
        loop, terms, lines = self._loop, self._terms, self._lines
        with lines.apart() as body:
            self._writer.block(self._step.body)
        taken = self._taken_storage()
        if self._active:
            holders = {terms.names[x] for x in loop.variables if x.rank}
            self._moved = [
                variable
                for variable, following in zip(loop.variables, loop.nexts, strict=True)
                if terms.names.get(following) in holders - {terms.names[variable]}
            ]
        if self._moved:
            self._stopped = self._writer.variables.new(self._hint("stopped"))
            moved = [terms.names[x] for x in self._moved]
            lines.add(call(f"{self._stopped}.keep", self._active, *moved))
        lines.add(*body)
        codes, reads = {}, {}
        for variable, following in zip(loop.variables, loop.nexts, strict=True):
            with terms.noting_reads() as read:
                codes[terms.names[variable]] = self._next(variable, following, variable in taken)
            reads[terms.names[variable]] = {terms.names[x] for x in read}
        for names in _one_at_a_time(reads):
            lines.assign([(name, codes[name]) for name in names])

    def _taken_storage(self) -> set[Node]:
        """Return the owned variables that can take the storage of their next values as it is."""
        names, takers = self._terms.names, dict[str, Node]()
        for variable, following in zip(self._loop.variables, self._loop.nexts, strict=True):
            if variable not in self._owned or self._loop.id not in following.loops:
                continue
            if self._writer.may_overwrite(following, self._frame):
                name = names[following]
                if name not in takers or name == names[variable]:
                    takers[name] = variable
        return set(takers.values())

    def _next(self, variable: Node, following: Node, takes_storage: bool) -> str:
        terms, name = self._terms, self._terms.names[variable]
        is_only_shown = self._watch and self._watch.is_extra and variable is self._watch.bound
        is_masked = bool(self._active) and variable not in self._moved and not is_only_shown
        if takes_storage and (not is_masked or terms.names[following] == name):
            return terms.term(following)
        is_owned = variable in self._owned
        code = terms.term(following) if is_owned else terms.detached(following, variable.kind)
        if is_masked:
            code = call("_choose", self._active, code, name, str(variable.rank))
        return self._writer.copy(code, variable.rank, self._frame) if is_owned else code

    def _prepare(self) -> None:
        """Make what the iteration, which is written by now, has turned out to need."""
        for mask, flag in self._preamble.flags.items():
            self._lines.assign([(flag, call("_all", self._terms.term(mask)))])
        if self._memo.name:
            self._lines.add(f"{self._memo.name} = _Memo({self._writer.call})")
        if self._moved:
            ranks = [str(x.rank) for x in self._moved]
            batch = self._writer.shape_of(self._frame)
            self._lines.add(f"{self._stopped} = {call('_Stopped', batch, *ranks)}")


def _one_at_a_time(reads: dict[str, set[str]]) -> Iterator[list[str]]:
    """Order variables so that each changes after all that read it. A ring must change at once."""
    readers = Counter(name for own, read in reads.items() for name in read - {own})
    waiting = dict.fromkeys(reads)
    ready = [name for name in reads if not readers[name]]
    for name in ready:
        yield [name]
        del waiting[name]
        for other in sorted(reads[name] - {name}):
            readers[other] -= 1
            if other in waiting and not readers[other]:
                ready.append(other)
    yield list(waiting)


def _is_transposed(node: Node) -> bool:
    made = walk.ordered([node], lambda x: x.args if x.op in ENTRYWISE else ())
    return any(
        x.op == Op.BROADCAST and x.rank == x.args[0].rank and list(x.attr) != sorted(x.attr)
        for x in made
    )
