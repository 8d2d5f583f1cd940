"""Working out each `derivative`, the innermost first, and then erasing what asked for them.

The expander puts a `mark` on each binding that a derivative is taken by, so two names for one value
are two nodes. Marks and `frozen` stay until the end. A derivative is made of ordinary nodes that
read them, so the next derivative sees it as it would any program, and none can confuse its
perturbation with another's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import PurePath

from hilbertc.diagnostics import CompileError, error
from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.cotangents import CotangentTerm
from hilbertc.differentiate.failures import any_failure
from hilbertc.differentiate.forward import Forward
from hilbertc.differentiate.numbering import renumbered
from hilbertc.differentiate.reverse import cotangents
from hilbertc.differentiate.sharing import shared
from hilbertc.differentiate.supply import Addition, Supply, active, extended
from hilbertc.differentiate.terms import Change, permuted, unchained, zeros
from hilbertc.ir import build, walk
from hilbertc.ir.batching import with_batching_for
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.derivatives import unconverged
from hilbertc.ir.nodes import Function, Loop, Message, Node
from hilbertc.ir.operations import Op

# Up to this many scalars are cheaper to follow forwards than to tape a loop for.
_FEW = 3


def has_derivative(function: Function) -> bool:
    return any(node.op == Op.DERIVATIVE for node in walk.ordered(function.roots))


def has_indexed_variable(function: Function) -> bool:
    """Return whether a derivative is taken by a value that reads an index.

    A term that is computed from that value must then stay within the scope of the index.
    """
    return any(node.op == Op.MARK and node.indices for node in walk.ordered(function.roots))


def differentiate(function: Function, has_quick_loops: bool) -> Function:
    """Return a function made only of the primitives that targets know."""
    function = renumbered(function)
    while has_derivative(function):
        function = _Round(function, Supply(function, has_quick_loops)).done()
        function = _without_repeated_effects(renumbered(function))
    function = erased(function)
    return with_batching_for(function, function)


@dataclass(frozen=True)
class _Request:
    """A `derivative`, and the loops around it whose variables change with its source."""

    node: Node
    around: tuple[Node, ...]

    @property
    def value(self) -> Node:
        return self.node.args[0]

    @property
    def source(self) -> Node:
        return self.node.args[1]


class _Round:
    """Works out the derivatives that need no other worked out first."""

    def __init__(self, function: Function, supply: Supply) -> None:
        self._function, self._supply = function, supply
        nodes = walk.ordered(function.roots)
        self._loops = {node.attr.id: node for node in nodes if node.op == Op.LOOP}
        self._pending: set[Node] = set()  # all that reads a derivative
        for node in nodes:
            if node.op == Op.DERIVATIVE or not self._pending.isdisjoint(node.args):
                self._pending.add(node)
        self._innermost = [
            x for x in nodes if x.op == Op.DERIVATIVE and self._pending.isdisjoint(x.args)
        ]
        self._answers: dict[Node, Node] = {}
        self._additions: dict[int, list[Addition]] = {}  # by loop
        self._checks: dict[int, list[Node]] = {}  # by loop: that its additions were found

    def done(self) -> Function:
        requests = [request for node in self._innermost if (request := self._request(node))]
        if not requests:
            raise self._circular(self._innermost[0])
        by_value: dict[Node, list[_Request]] = {}
        by_source: dict[tuple[Node, tuple[Node, ...]], list[_Request]] = {}
        for request in requests:
            by_value.setdefault(request.value, []).append(request)
        for value, group in by_value.items():
            backward = [x for x in group if not x.around and _prefers_reverse(x, group)]
            if backward:
                self._answers |= self._reversed(value, backward)
            for request in group:
                if request not in backward or _order(request) is None:
                    by_source.setdefault((request.source, request.around), []).append(request)
        for (source, around), group in by_source.items():
            for node, answer in self._forwards(source, around, group).items():
                if node in self._answers:  # only the sizes can say which way is cheaper
                    is_tall = apply(Op.LT, _volume(source), _volume(node.args[0]))
                    answer = apply(Op.SELECT, is_tall, answer, self._answers[node])
                self._answers[node] = answer
        return self._answered()

    def _request(self, node: Node) -> _Request | None:
        """Return what a derivative needs, or None if that is another derivative."""
        value, source = node.args
        ids = walk.ordered(map(self._loops.__getitem__, sorted(value.loops)), self._enclosing)
        around = [x for x in ids if x.attr.id > max(source.loops, default=-1)]
        if not around:
            return _Request(node, ())
        activity = Activity([value], [source], around)
        for loop in map(Loop.of, around):
            state = (x[at] for at in activity.carried_by(loop) for x in (loop.firsts, loop.nexts))
            if not self._pending.isdisjoint(state):
                return None
        is_carried = any(activity.carried_by(Loop.of(x)) for x in around)
        return _Request(node, tuple(around) if is_carried else ())

    def _enclosing(self, loop: Node) -> list[Node]:
        return [self._loops[each] for each in sorted(loop.loops)]

    def _positions(self, x: Node) -> list[Node]:
        """Return an index for each axis, or 0 for one that has no other position."""
        return [ZERO if size is ONE else self._supply.index(size) for size in x.shape]

    def _reversed(self, value: Node, requests: list[_Request]) -> dict[Node, Node]:
        rows = self._positions(value)
        seed = CotangentTerm(ONE, indices=dict(enumerate(rows)))
        sources = [x.source for x in requests]
        found = cotangents(self._supply, Activity([value], sources), [(value, seed)], sources)
        return {
            x.node: self._supply.named(_tabulated(rows, each), "by_{}", x.source)
            for x, each in zip(requests, found, strict=True)
        }

    def _forwards(
        self, source: Node, around: tuple[Node, ...], requests: list[_Request]
    ) -> dict[Node, Node]:
        supply = self._supply
        columns = self._positions(source)
        at = dict(enumerate(columns))
        seeds = {source: Change(build.broadcast(ONE, source.shape))}
        if not _is_single(source):
            seeds[source] = Change(build.scatter(zeros(source.shape), TRUE, ONE, at, False), True)
        activity = Activity([request.value for request in requests], [source], around)
        form = f"{{}}_by_{source.attr[0]}"
        # A loop around the derivative carries its variables' derivatives in every direction.
        carried = []
        for loop in map(Loop.of, around):
            for position in activity.carried_by(loop):
                variable = loop.variables[position]
                table = supply.variable(loop.id, source.shape + variable.shape)
                supply.named(table, form, variable)
                seeds[variable] = Change(build.gather(table, TRUE, at) if at else table, True)
                carried.append((loop.id, table, loop.firsts[position], loop.nexts[position]))
        forward = Forward(supply, activity, seeds, form)
        for loop_id, table, *values in carried:
            first, following = (_tabulated(columns, forward.of(x)) for x in values)
            self._additions.setdefault(loop_id, []).append((table, first, following))
            self._check_convergence(loop_id, source, [first, following])
        answers = {}
        for request in requests:
            rank = request.value.rank
            places = [*range(rank, rank + source.rank), *range(rank)]
            answers[request.node] = permuted(_tabulated(columns, forward.of(request.value)), places)
        return answers

    def _check_convergence(self, loop_id: int, source: Node, tangents: Sequence[Node]) -> None:
        """Have a loop check the tangents that it carries, which no `converges` can see."""
        span = self._function.loop_spans[loop_id]
        text = unconverged(source.attr[0], f"{PurePath(span.source.path).name}:{span.line}")
        message = Message((f"{self._function.name}: {text}",))
        holds = build.both(apply(Op.NOT, any_failure(self._supply, x)) for x in tangents)
        check = apply(Op.CHECK, active(loop_id), holds, attr=message)
        self._checks.setdefault(loop_id, []).extend(walk.effective([check]))

    def _answered(self) -> Function:
        def change(node: Node, args: list[Node]) -> Node:
            new = self._answers.get(node) or build.rebuilt(node, args)
            if node.op == Op.CONVERGES and node.args[0] in self._answers:
                return apply(Op.NOT, any_failure(supply, *args))
            if node.op == Op.LOOP and node.attr.id in self._additions:
                loop = extended(Loop.of(new), self._additions[node.attr.id])
                new = build.loop(replace(loop, effects=(*loop.effects, *self._checks[loop.id])))
            if node in self._answers and node in supply.names:
                supply.names[new] = supply.names[node]
            return supply.named(new, "{}", node)

        function, supply = self._function, self._supply
        changed = walk.transformed(function.roots, change)
        roots = shared(supply, [changed[root] for root in function.roots])
        effects, results = roots[: len(function.effects)], roots[len(function.effects) :]
        function = replace(function, effects=tuple(effects), results=tuple(results))
        return replace(function, names=supply.names, loop_spans=supply.loop_spans)

    def _circular(self, node: Node) -> CompileError:
        name = node.args[1].attr[0]
        return error(
            "H405",
            f"this loop feeds a derivative by `{name}` back into what is differentiated",
            self._function.loop_spans[max(node.args[0].loops)],
            hint="each iteration would need one more order of derivative: differentiate by a name\n"
            "that its body binds, or make the carried value a constant with `frozen`",
        )


def _order(request: _Request) -> bool | None:
    """Return whether a value has fewer entries than its source, or None if only a call can tell."""
    value, source = request.value, request.source
    if _is_single(value) or _is_single(source) or value.shape == source.shape:
        return _is_single(value) and not _is_single(source)
    is_wide = apply(Op.LT, _volume(value), _volume(source))
    return is_wide is TRUE if is_wide.op == Op.CONST else None


def _prefers_reverse(request: _Request, group: list[_Request]) -> bool:
    if not _is_single(request.value):
        return _order(request) is not False
    if len(group) > _FEW or not all(_is_single(each.source) for each in group):
        return True
    # A fixed point needs no tape, and forwards it is solved again for each scalar.
    loops = [x.attr for x in walk.ordered([request.value]) if x.op == Op.LOOP]
    return len(group) > 1 and bool(loops) and all(each.is_fixed_point for each in loops)


def _is_single(x: Node) -> bool:
    return all(size is ONE for size in x.shape)


def _volume(x: Node) -> Node:
    return reduce(lambda a, b: apply(Op.MUL, a, b), x.shape)


def _tabulated(indices: Sequence[Node], body: Node) -> Node:
    for index in reversed(indices):
        if index is ZERO:
            body = build.broadcast(body, (ONE, *body.shape))
        else:
            body = build.tabulated(index, body)
    return body


def _without_repeated_effects(function: Function) -> Function:
    """Take the checks and traces out of the loops that only repeat what a listed one did."""

    def listed_by(effect: Node) -> Sequence[Node]:
        if effect.op == Op.LOOP:
            return (*Loop.of(effect).early_effects, *Loop.of(effect).effects)
        return effect.args[2:] if effect.op == Op.EVERY else ()

    def change(node: Node, args: list[Node]) -> Node:
        if node.op != Op.LOOP or node in listed:
            return build.rebuilt(node, args)
        loop = Loop.unpack(tuple(args), node.attr)
        return build.loop(replace(loop, early_effects=(), effects=()))

    listed = set(walk.ordered(function.effects, listed_by))
    return walk.updated(function, walk.transformed(function.roots, change))


def erased(function: Function) -> Function:
    """Return a function without the nodes that only guide its derivatives."""

    def change(node: Node, args: list[Node]) -> Node:
        if node.op == Op.CHAIN:
            return unchained(build.rebuilt(node, args))
        if node.op in (Op.MARK, Op.FROZEN):
            return args[1] if node.op == Op.MARK else args[0]
        return build.rebuilt(node, args)

    if not any(x.op in (Op.MARK, Op.FROZEN, Op.CHAIN) for x in walk.ordered(function.roots)):
        return function
    return walk.updated(function, walk.transformed(function.roots, change))
