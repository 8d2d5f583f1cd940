"""Inferring ranks: a doorway is run with a rank in place of every value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from hilbertc import trampoline
from hilbertc.check.program import Builtin, Definition, Field, Program, Recursion, Role
from hilbertc.check.rank_graph import Rank, RankGraph, Reading, Rule
from hilbertc.check.subscripts import subscripts_of
from hilbertc.diagnostics import CompileError, error
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

MOST_STEPS = 100_000
MOST_PARTS = 1_000

T = TypeVar("T")
Ranks = Rank | tuple["Ranks", ...] | None  # None: the result of a call that is still under way
Known = int | tuple["Known", ...]


def parameter_ranks(program: Program, doorway: Definition, pinned: dict[str, int]) -> list[Reading]:
    """Return how each parameter of a doorway is read."""
    return _solved(_Walk(program, doorway), pinned)


def argument_ranks(program: Program, member: Definition) -> dict[Field, Reading]:
    """Return how a model's member, taken alone, reads the constructor's unannotated parameters."""
    arguments: dict[Field, Rank] = {}
    readings = _solved(_Walk(program, member, open_arguments=arguments), {})
    return dict(zip(arguments, readings[len(member.parameters) :], strict=True))


def _solved(walk: "_Walk", pinned: dict[str, int]) -> list[Reading]:
    doorway = walk.root
    parameters = [walk.graph.new(Rule.OPEN) for _ in doorway.parameters]
    for at, (name, rank) in enumerate(zip(doorway.parameters, parameters, strict=True)):
        stated = (getattr(clause.parameters[at], "type", None) for clause in doorway.clauses)
        axes = [len(each.sizes) for each in stated if isinstance(each, tree.TensorType)]
        if name in pinned or axes:
            rank.low = rank.high = pinned[name] if name in pinned else axes[0]
    result = trampoline.run(walk.call(doorway, tuple(parameters)))
    for weight, value in zip(doorway.assigns, _leaves(result), strict=False):
        own = walk.read(weight)
        walk.graph.exactly(walk.largest([value, own]), own.low)
    return walk.graph.solve([*parameters, *(walk.open_arguments or {}).values()])


def carried_ranks(program: Program, loop: Definition, first: tuple[Known, ...]) -> Known:
    """Return the ranks that a loop carries: the larger of its first and next values'."""
    walk = _Walk(program, loop)

    def fixed(known: Known) -> Ranks:
        return walk.fixed(known) if isinstance(known, int) else tuple(map(fixed, known))

    def settled(ranks: Ranks) -> Known:
        return tuple(map(settled, ranks)) if isinstance(ranks, tuple) else ranks.low if ranks else 0

    trampoline.run(walk.call(loop, tuple(map(fixed, first))))
    return settled(walk.recursions[loop].carried)


def too_large(definition: Definition) -> CompileError:
    return error(
        "H502",
        f"`{definition.name}` expands to more than {MOST_STEPS:,} operations",
        definition.span,
        hint="every call is expanded where it stands; say what repeats with a tail call instead",
    )


def bounded(parts: T, made_by: tree.Expression) -> T:
    """Return a new tuple, or refuse it: tuples that share parts can double at every call."""
    work: list[object] = [parts]
    for each in work:
        work += each if isinstance(each, tuple) else ()
        if len(work) > MOST_PARTS + 1:
            title = f"this tuple has more than {MOST_PARTS:,} parts, counting those inside others"
            raise error("H501", title, made_by.span, hint="hold the values in one tensor instead")
    return parts


@dataclass
class _Recursion:
    carried: tuple[Ranks, ...]
    result: Ranks = None
    active: bool = True


@dataclass
class _Walk:
    program: Program
    root: Definition
    graph: RankGraph = field(default_factory=RankGraph)
    recursions: dict[Definition, _Recursion] = field(default_factory=dict)
    calls: dict[tuple[Definition, tuple[Ranks, ...]], Ranks] = field(default_factory=dict)
    steps: int = 0
    open_arguments: dict[Field, Rank] | None = None

    def read(self, of: Field) -> Rank:
        if self.open_arguments is None or of.type or of.role is not Role.ARGUMENT:
            return self.fixed(self.program.reading(of).rank)
        return self.open_arguments.setdefault(of, self.graph.new(Rule.OPEN))

    def fixed(self, axes: int) -> Rank:
        return self.graph.new(Rule.FIXED, offset=axes)

    def largest(self, parts: Sequence[Ranks], offset: int = 0) -> Rank:
        return self.graph.new(Rule.LARGEST, _leaves(tuple(parts)), offset)

    def call(self, definition: Definition, arguments: tuple[Ranks, ...]) -> Steps[Ranks]:
        under_way = self.recursions.get(definition)
        if under_way and under_way.active:
            self._feed(under_way.carried, arguments)
            return under_way.result
        key = (definition, arguments)
        if key not in self.calls:
            if self.program.recursion[definition] is Recursion.NONE:
                self.calls[key] = yield self._clauses(definition, arguments)
            else:
                carried = tuple(map(self._carried, arguments))
                recursion = self.recursions[definition] = _Recursion(carried)
                recursion.result = yield self._clauses(definition, carried)
                if self.program.recursion[definition] is Recursion.NESTED:
                    recursion.result = yield self._clauses(definition, carried)
                recursion.active = False
                self.calls[key] = recursion.result
        return self.calls[key]

    def _carried(self, first: Ranks) -> Ranks:
        if isinstance(first, tuple):
            return tuple(map(self._carried, first))
        rank = self.largest([first])
        rank.is_carried = True
        return rank

    def _feed(self, carried: Ranks, following: Ranks) -> None:
        if isinstance(carried, tuple) and isinstance(following, tuple):
            for old, new in zip(carried, following, strict=False):
                self._feed(old, new)
        elif isinstance(carried, Rank) and isinstance(following, Rank) and carried is not following:
            self.graph.extend(carried, [following])

    def _clauses(self, definition: Definition, arguments: tuple[Ranks, ...]) -> Steps[Ranks]:
        result: Ranks = None
        for clause in definition.clauses:
            names = {}
            for parameter, argument in zip(clause.parameters, arguments, strict=True):
                if isinstance(parameter, tree.Number):
                    self._exactly(argument, 0)
                else:
                    names[parameter.name] = argument
                    self._annotate(argument, parameter.type)
            result = self._either(result, (yield self._visit(clause.body, names)))
        for clause in definition.clauses:
            self._annotate(result, clause.result)
        return result

    def _annotate(self, ranks: Ranks, type_: tree.Type | None) -> None:
        if isinstance(type_, tree.TensorType):
            self._exactly(ranks, len(type_.sizes))
        elif type_ and isinstance(ranks, tuple):
            for part, item in zip(ranks, type_.items, strict=False):
                self._annotate(part, item)

    def _exactly(self, ranks: Ranks, axes: int) -> None:
        if isinstance(ranks, Rank):
            self.graph.exactly(ranks, axes)

    def _either(self, a: Ranks, b: Ranks, condition: Ranks = None) -> Ranks:
        if a is None or b is None:
            return b if a is None else a
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(self._either(x, y, condition) for x, y in zip(a, b, strict=False))
        return self.largest([a, b, condition])

    def _visit(self, expression: tree.Expression, names: dict[str, Ranks]) -> Steps[Ranks]:
        self.steps += 1
        if self.steps > 2 * MOST_STEPS:
            raise too_large(self.root)
        if isinstance(expression, tree.Let):
            names = dict(names)
        while isinstance(expression, tree.Let):
            _bind(expression.binder, (yield self._visit(expression.value, names)), names)
            expression = expression.body
        name = expression.callee if isinstance(expression, tree.Call) else expression
        target = self.program.targets.get(name) if isinstance(name, tree.Name) else None
        inside = tree.children(expression)
        if isinstance(target, Builtin) and target.name == "expect":
            inside = inside[1:2]  # `--checked` must not change how a call is read
        parts: list[Ranks] = []
        for part in inside:
            parts.append((yield self._visit(part, names)))
        if isinstance(target, Definition):
            result: Ranks = yield self.call(target, tuple(parts))
            return result
        if isinstance(target, Builtin):
            return self._builtin(target.name, expression, parts)
        if isinstance(target, Field):
            for seed in parts:
                self._exactly(seed, 0)
            return self.read(target)
        if isinstance(expression, tree.Name):
            return names[expression.name]
        return self._combine(expression, parts)

    def _combine(self, expression: tree.Expression, parts: list[Ranks]) -> Ranks:
        match expression:
            case tree.Tuple():
                return bounded(tuple(parts), expression)
            case tree.If():
                if expression in self.program.reaches_self:
                    self._exactly(parts[0], 0)
                return self._either(parts[1], parts[2], parts[0])
            case tree.Literal():
                items = list(_leaves(tuple(parts)))
                certain = [x.low for x in items if x.rule is Rule.FIXED or x.low == x.high]
                for item in items if certain else ():
                    self._exactly(item, certain[0])
                return self.largest(parts or [self.fixed(0)], offset=1)
            case tree.Index():
                table, *indices = (self.largest([part]) for part in parts)
                self.graph.at_least(table, len(indices), leading=True)
                known = parts[0] if isinstance(parts[0], Rank) else table
                return self.graph.new(Rule.INDEXED, [known, *indices])
            case tree.Operation(operator=operator):
                rank = self.largest(parts)
                rank.is_test = operator in tree.COMPARISONS and any(p.is_scan for p in rank.parts)
                return rank
        return self.fixed(0)

    def _builtin(self, name: str, call: tree.Expression, parts: list[Ranks]) -> Ranks:
        if name in ("require", "expect"):
            return parts[name == "require"]
        if name == "einsum" and isinstance(call, tree.Call):
            inputs, output = subscripts_of(call)
            for part, letters in zip(parts[1:], inputs, strict=True):
                self._exactly(part, len(letters))
            return self.fixed(len(output))
        result = self.largest(parts[name == "solveLinear" :])
        match name:
            case "rows" | "positions":
                self.graph.at_least(result, 1, leading=True)
                result = self.fixed(name == "positions")
            case "cumulate":
                self.graph.at_least(result, 1)
            case "most" | "least" | "argmax":
                self.graph.at_least(result, 1)
                result = self.largest(parts, offset=-1)
            case "marked" | "range" | "nonzero":
                self._exactly(result, name != "range")
                for part in parts:
                    self._exactly(part, name != "range")
                result = self.fixed(1 + (name == "marked"))
            case "solveLinear":
                self._exactly(parts[0], 2)
                self.graph.at_least(result, 1, leading=True)
        result.is_scan = name in ("positions", "cumulate", "range")
        return result


def _leaves(ranks: Ranks) -> Iterator[Rank]:
    """Yield a value's ranks. A tuple where a tensor belongs is the expander's to refuse."""
    for each in ranks if isinstance(ranks, tuple) else [ranks]:
        if isinstance(each, Rank):
            yield each


def _bind(binder: tree.Binder, ranks: Ranks, names: dict[str, Ranks]) -> None:
    if isinstance(binder, tree.Name):
        names[binder.name] = ranks
        return
    parts = ranks if isinstance(ranks, tuple) and len(ranks) == len(binder) else None
    for at, item in enumerate(binder):
        _bind(item, parts[at] if parts else None, names)
