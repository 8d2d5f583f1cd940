"""Lowering a schedule's steps to a kernel's statements."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from hilbertc.ir import build
from hilbertc.ir.hints import hint_for
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operands import Check, Select
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import widest
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import totals
from hilbertc.kernel.entries import Entries
from hilbertc.kernel.expressions import Buffer, Expression, Variable
from hilbertc.kernel.reporting import Bound
from hilbertc.kernel.statements import BreakIf, Fail, For, If, Let, Order, Swap, Trace
from hilbertc.kernel.tensors import Tensors
from hilbertc.kernel.writer import Place, Target, Writer
from hilbertc.plan.host import constant_volume
from hilbertc.plan.schedule import schedule_body
from hilbertc.plan.steps import Block, Branch, Compute, Each, Policy, Repeat, defined
from hilbertc.plan.unroll import Unrolling

_FEW_ENTRIES = 16


class Lowering:
    """Writes the statements of one kernel."""

    def __init__(self, function: Function, plans: Mapping[int, Unrolling], policy: Policy) -> None:
        self.out = Writer(function)
        self.entries = Entries(self.out, lambda node: self.block(schedule_body([node], policy)))
        self.samplers: dict[Node, tuple[Buffer, Variable]] = {}
        self.tensors = Tensors(self.out, self.entries, self.samplers)
        self.inputs: set[Target] = set()  # which a kernel may only read
        self.bounds: dict[Variable, Bound] = {}  # of solvers, by their counters
        self._plans = plans
        self._ends: dict[Node, dict[int, Target]] = {}  # of each loop, by slot
        self._rows: dict[Node, Place] = {}  # where inner tables go, as rows of outer ones
        self._joins: dict[Node, Callable[[Node], None]] = {}  # what takes a select's arm as a term

    def block(self, block: Block) -> None:
        computed = {step.node for step in block if isinstance(step, Compute)}
        for step in block:
            match step:
                case Repeat():
                    self._ends[step.node] = self.repeat(step)
                case Branch():
                    self._branch(step)
                case Each():
                    self.each(step)
                case Compute(node=node) if node in self.out.known:
                    pass  # an earlier step's pass has found it too
                case Compute(node=node) if node.op in (Op.MOST, Op.ARGMAX):
                    self._extremes(node.args[0], computed)
                case Compute():
                    self._compute(step)

    def _compute(self, step: Compute) -> None:
        node, known = step.node, self.out.known
        if node.op == Op.CHECK:
            self._check(node, step.operands)
        elif node.op == Op.TRACE:
            self._trace(node)
        elif node.op == Op.RESULT:
            known[node] = self._ends[node.args[0]][node.attr]
        else:
            target = self._storage(node, step.donor)
            self.tensors.compute(target, node)
            known[node] = target

    def _storage(self, node: Node, donor: Node | None) -> Target:
        """Return where a node goes: in its donor's place, unless another kernel made that."""
        place = self.out.known.get(donor) if donor else None
        if isinstance(place, Place) and place not in self.inputs:
            return place
        return self.tensors.storage(node)

    def _extremes(self, x: Node, wanted: set[Node]) -> None:
        """Find either or both of `most` and `argmax` of x, in one pass."""
        nodes = [each for op in (Op.MOST, Op.ARGMAX) if (each := build.apply(op, x)) in wanted]
        targets = {node: self.tensors.storage(node) for node in nodes}
        with self.entries.over(x.shape[:-1]) as at:
            total = self.entries.along_last_axis(nodes[-1], at)
            for node, target in targets.items():
                found = total.place if node.op == Op.ARGMAX and total.place else total.variable
                self.out.put(target, at, found)
        self.out.known.update(targets)

    def _check(self, node: Node, operands: Block) -> None:
        check, entries = Check.of(node), self.entries
        with self.out.provided(entries.condition(check.live)):
            self.block(operands)
            with (
                self.out.provided(self._may_fail(check)),
                entries.over(widest(node.args), Order.SERIAL) as at,
                self.out.provided(ex.negation(entries.entry(check.holds, at))),
            ):
                self.out.add(Fail(node, tuple(entries.real(x, at) for x in check.values)))

    def _may_fail(self, check: Check) -> Expression:
        """Count a long check's failures, as a loop that stops at the first cannot have lanes."""
        if constant_volume(check.holds.shape) <= _FEW_ENTRIES:
            return ex.TRUE
        total = totals.new_total(Reduction.SUM, "failures", Kind.INTEGER)
        self.out.add(*totals.begun(total))
        axes = [(size, self.entries.entry(size)) for size in check.holds.shape]
        with self.out.loops(axes, Order.INDEPENDENT, [total]) as at:
            fails = ex.negation(self.entries.entry(check.holds, at))
            term = ex.Apply(Op.NUMBER, (fails,), Kind.INTEGER)
            self.out.add(*totals.with_term(total, term, ex.ZERO))
        return ex.test(Op.NE, total.variable, ex.ZERO)

    def _trace(self, node: Node) -> None:
        live, *values = node.args
        with self.out.provided(self.entries.condition(live)):
            places = [self.tensors.scratch("shown", Kind.REAL, x.shape) for x in values]
            for place, value in zip(places, values, strict=True):
                self.tensors.copy(place, value)
            self.out.add(Trace(node, tuple(place.buffer for place in places)))

    def _branch(self, step: Branch) -> None:
        joins = {x: self._joins.pop(x) for x in step.selects if x in self._joins}
        # Terms and scalars come first, as they may read what a tensor is about to overwrite.
        targets = {
            x: self._storage(x, step.donors.get(x))
            for x in sorted(step.selects, key=lambda select: select.rank)
            if x not in joins
        }
        condition, arms = self.entries.entry(Select.of(step.selects[0]).condition), []
        for at, arm in enumerate(step.arms, 1):
            with self.out.apart() as code:
                self.block(arm)
                for select, join in joins.items():
                    join(_arm(select, at))
                for select, target in targets.items():
                    self.tensors.copy(target, _arm(select, at))
            arms.append(tuple(code))
        self.out.add(If(condition, *arms))
        self.out.known.update(targets)

    def repeat(self, step: Repeat) -> dict[int, Target]:
        """Write a loop, and return where it leaves each carried value, by slot."""
        loop, out, entries = Loop.of(step.node), self.out, self.entries
        state: dict[Node, Target] = {}
        for variable, first in zip(loop.variables, loop.firsts, strict=True):
            state[variable] = self._storage(variable, first if first in step.donors else None)
            self.tensors.copy(state[variable], first)
        with out.provided(entries.condition(loop.live)):
            stop = entries.entry(loop.count) if loop.is_counted else None
            counter = Variable(out.function.names.get(loop.counter, "t"), Kind.INTEGER)
            if watch := out.function.watches.get(loop.id):
                bound, limit = state[watch.bound], entries.entry(watch.limit)
                if isinstance(bound, Variable) and isinstance(limit, Variable | ex.Constant):
                    self.bounds[counter] = Bound(bound, limit, watch.form)
            with out.apart() as iteration:
                out.known.update({**state, loop.counter: counter})
                self.block(step.test)
                if loop.go is not build.TRUE:
                    out.add(BreakIf(ex.negation(entries.entry(loop.go))))
                self.block(step.body)
                self._advance(loop, state)
            counts = (loop.count,) if loop.is_counted and loop.go is build.TRUE else ()
            unrolling = self._plans.get(loop.id, Unrolling())
            out.add(
                For(counter, stop, tuple(iteration), Order.ITERATIONS, counts, unrolling=unrolling)
            )
        return {variable.attr.slot: target for variable, target in state.items()}

    def _advance(self, loop: Loop, state: dict[Node, Target]) -> None:
        """Give the carried values their next ones, each of which reads the old ones.

        A next tensor that lies in other memory is not copied: the two buffers change places.
        """
        scalars: dict[Variable, Expression] = {}
        sources: dict[Buffer, Buffer] = {}
        for variable, following in zip(loop.variables, loop.nexts, strict=True):
            target, stored = state[variable], self.out.known.get(following)
            if isinstance(target, Variable):
                value = self.entries.of_kind(following, (), variable.kind)
                scalars[target] = next_value = Variable(f"next_{target.hint}", target.kind)
                self.out.add(Let(next_value, value))
                continue
            is_own = loop.id in following.loops and following.kind is variable.kind
            if not (isinstance(stored, Place) and is_own) or stored.buffer in sources.values():
                hint = f"next_{target.buffer.hint}"
                stored = self.tensors.scratch(hint, variable.kind, variable.shape)
                self.tensors.copy(stored, following)
            sources[target.buffer] = stored.buffer
        while sources:
            buffer, source = sources.popitem()
            if source is not buffer:
                self.out.add(Swap(buffer, source, mutual=buffer in sources.values()))
                sources = {x: source if y is buffer else y for x, y in sources.items()}
        self.out.add(*(Let(target, value) for target, value in scalars.items()))

    def _place_for(self, table: Node) -> Target:
        return self._rows.pop(table) if table in self._rows else self.tensors.storage(table)

    def each(self, step: Each) -> None:
        """Write binders that share an index."""
        out, entries, count = self.out, self.entries, Binder.of(step.nodes[0]).count
        maxima = _found_by_argmaxes(step)
        values = [node for node in step.nodes if node.op != Op.EVERY and node not in maxima]
        targets = {x: self._place_for(x) for x in values if x.rank}
        scalars = {
            node: totals.new_total(node.attr, hint_for(out.function, node))
            for node in values
            if not node.rank
        }
        tensors = {x: self._begun(x, targets[x]) for x in targets if x.op == Op.REDUCE}
        out.add(*(each for total in scalars.values() for each in totals.begun(total)))
        position = Variable(out.function.names.get(step.index, "i"), Kind.INTEGER)
        with out.apart() as body:
            out.enter(step.index, position)
            for node in _sole_readers(step, Op.BUILD, Each, Op.BUILD):
                assert isinstance(table := targets[node], Place)
                self._rows[Binder.of(node).body[0]] = table.row(position)
            joins = {x: partial(self._join, x, targets[x], tensors[x], position) for x in tensors}
            for node in _sole_readers(step, Op.REDUCE, Branch, Op.SELECT):
                self._joins[Binder.of(node).body[0]] = joins.pop(node)
            self.block(step.body)
            for node in values:
                (term,), target = Binder.of(node).body, targets.get(node)
                if node in scalars:
                    out.add(*totals.with_term(scalars[node], entries.real(term), position))
                elif node in joins:
                    joins[node](term)
                elif isinstance(target, Place) and node not in tensors:
                    self.tensors.copy(target.row(position), term)
        order = Order.ITERATIONS if tensors else Order.INDEPENDENT
        live = ex.TRUE if values else entries.condition(Binder.of(step.nodes[0]).live)
        with out.provided(live):
            loop = For(position, entries.entry(count), tuple(body), order, (count,))
            out.add(replace(loop, totals=tuple(scalars.values()), tensor_totals=_whole(tensors)))
        out.known.update(targets | {x: y.place or y.variable for x, y in scalars.items()})
        out.known.update({most: scalars[argmax].variable for most, argmax in maxima.items()})

    def _begun(self, node: Node, target: Target) -> Target:
        """Start a reduction of tensors, and return where its running values are."""
        running = target
        if node.attr is Reduction.ARGMAX:
            running = self.tensors.scratch("best", Kind.REAL, node.shape)
            self.tensors.copy(target, build.broadcast(build.ZERO, node.shape))
        with self.entries.over(node.shape) as at:
            self.out.put(running, at, totals.neutral(node.attr))
        return running

    def _join(
        self, node: Node, target: Target, running: Target, position: Variable, value: Node
    ) -> None:
        out, source = self.out, value.args[0] if value.op == Op.BROADCAST else value
        if source.constant == totals.neutral(node.attr).value:
            return None
        with self.entries.over(node.shape) as at:
            term, so_far = self.entries.real(value, at), out.get(running, at)
            if node.attr is not Reduction.ARGMAX:
                return out.put(running, at, totals.joined(node.attr, so_far, term))
            term = out.bound(term, "entry")
            with out.provided(ex.conjunction(*totals.beats(term, so_far))):
                out.put(running, at, term)
                out.put(target, at, position)


def _found_by_argmaxes(step: Each) -> dict[Node, Node]:
    """Return each `most` of numbers whose value an `argmax` of the same terms finds on its way."""
    scalars = [x for x in step.nodes if x.op == Op.REDUCE and not x.rank]
    argmaxes = {x.args: x for x in scalars if x.attr is Reduction.ARGMAX}
    return {x: argmaxes[x.args] for x in scalars if x.attr is Reduction.MOST and x.args in argmaxes}


def _whole(running: dict[Node, Target]) -> tuple[tuple[Reduction, Buffer], ...]:
    """Return the buffers of some reductions of tensors, or none if one is more than a total."""
    places = {x: y for x, y in running.items() if isinstance(y, Place) and not y.leading}
    found = tuple((x.attr, y.buffer) for x, y in places.items() if x.attr is not Reduction.ARGMAX)
    return found if len(found) == len(running) else ()


def _arm(select: Node, at: int) -> Node:
    value = select.args[at]
    return value if value.shape == select.shape else build.broadcast(value, select.shape)


def _sole_readers(step: Each, op: Op, maker: type[Each | Branch], term_op: Op) -> list[Node]:
    """Return the binders of one kind whose term a step of the body makes for them alone.

    Such a term needs no scratch: a row is built in its table, and each arm joins its own total.
    """
    made = {x for each in step.body if isinstance(each, maker) for x in defined(each)}
    terms = {x: Binder.of(x).body[0] for x in step.nodes if x.op == op and x.rank}
    terms = {x: term for x, term in terms.items() if term in made and term.op == term_op}
    if not terms:
        return []
    readers = {x for node in step.nodes for x in (node, *Binder.of(node).dependants())}
    times = Counter(arg for x in readers for arg in x.args)
    return [x for x, term in terms.items() if times[term] == 1]
