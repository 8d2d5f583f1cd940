"""Inferring ranks: a doorway is run with a rank in place of every value.

This follows the same syntax as `expand/evaluate.py`, but cannot be the same walk. The expander
needs each parameter's rank before it can make a node, goes forwards only, and refuses what does not
fit. This walk runs while ranks are unknown, gathers demands that flow backwards, enters a recursion
once however deep it is, and refuses nothing. What the two can share is in `functions.py`,
`limits.py` and the table of builtins, which has both rules for each.
"""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, cast

from hilbertc import nesting, trampoline
from hilbertc.check.functions import Closure, Named, captured_by
from hilbertc.check.limits import bounded
from hilbertc.check.program import Builtin, Definition, Field, Program, Recursion, Role
from hilbertc.check.rank_graph import Rank, RankGraph, Reading, Rule
from hilbertc.syntax import tree
from hilbertc.syntax.oversize import MOST_STEPS, too_large
from hilbertc.trampoline import Steps


@dataclass(frozen=True)
class _Choice:
    """The functions in the branches of an `if`. Only the expander knows which one is taken."""

    functions: tuple["Ranks", ...]


# None is the result of a call that is still under way, or of a mistake that the expander refuses.
Ranks = Rank | tuple["Ranks", ...] | Closure["Ranks"] | Named | _Choice | None
Names = dict[str, Ranks]


def parameter_ranks(program: Program, doorway: Definition, pinned: dict[str, int]) -> list[Reading]:
    """Return how each parameter of a doorway is read."""
    return _solved(Walk(program, doorway), pinned)


def argument_ranks(program: Program, member: Definition) -> dict[Field, Reading]:
    """Return how a model's member, taken alone, reads the constructor's unannotated parameters."""
    arguments: dict[Field, Rank] = {}
    readings = _solved(Walk(program, member, open_arguments=arguments), {})
    return dict(zip(arguments, readings[len(member.parameters) :], strict=True))


def _solved(walk: "Walk", pinned: dict[str, int]) -> list[Reading]:
    doorway = walk.root
    parameters = [walk.graph.new(Rule.OPEN) for _ in doorway.parameters]
    for at, (name, rank) in enumerate(zip(doorway.parameters, parameters, strict=True)):
        stated = (getattr(clause.parameters[at], "type", None) for clause in doorway.clauses)
        axes = [len(each.sizes) for each in stated if isinstance(each, tree.TensorType)]
        if name in pinned or axes:
            rank.low = rank.high = pinned[name] if name in pinned else axes[0]
    result = trampoline.run(walk.call(doorway, tuple(parameters)))
    for weight, value in zip(doorway.assigns, _items(result), strict=False):
        own = walk.read(weight)
        walk.graph.exactly(walk.largest([value, own]), own.low)
    return walk.graph.solve([*parameters, *(walk.open_arguments or {}).values()])


def tail_call_ranks(program: Program, loop: Definition, arguments: tuple[Any, ...]) -> list[int]:
    """Return the rank of each tensor that tail calls carry: the largest that it ever has.

    The arguments are the expander's values, whose tensors have a `rank`.
    """
    walk = Walk(program, loop)
    carried = walk.carried(walk.known(arguments))
    trampoline.run(walk.recursion(loop, cast(tuple[Ranks, ...], carried)))
    return [rank.low for rank in nesting.leaves_of(Rank, carried)]


def loop_ranks(
    program: Program, home: Definition, loop: tree.Loop, firsts: Any, names: Mapping[str, Any]
) -> list[int]:
    """Return the same for a `loop` or `scan`, given the values of the names that its body sees."""
    walk = Walk(program, home)
    carried = walk.carried(walk.known(firsts))
    known = {name: walk.known(value) for name, value in captured_by(loop, names).items()}
    trampoline.run(walk.iterations(loop, cast(tuple[Ranks, ...], carried), known))
    return [rank.low for rank in nesting.leaves_of(Rank, carried)]


def fixed_point_ranks(
    program: Program, home: Definition, function: Any, first: Any, at: tree.Expression
) -> list[int]:
    """Return the same for a function that is applied again and again."""
    walk = Walk(program, home)
    carried = trampoline.run(walk.repeated(walk.known(function), walk.known(first), at))
    return [rank.low for rank in nesting.leaves_of(Rank, carried)]


@dataclass
class _Recursion:
    """A call of a recursive definition that is under way."""

    carried: tuple[Ranks, ...]
    result: Ranks = None


@dataclass
class Walk:
    """Follows expressions, and records in `graph` how their ranks depend on one another."""

    program: Program
    root: Definition
    graph: RankGraph = field(default_factory=RankGraph)
    open_arguments: dict[Field, Rank] | None = None
    _under_way: dict[Definition, list[_Recursion]] = field(default_factory=dict)
    _recurring: set[tree.Lambda] = field(default_factory=set)
    _calls: dict[tuple[Definition, tuple[Ranks, ...]], Ranks] = field(default_factory=dict)
    _closures: dict[Closure[Any], Ranks] = field(default_factory=dict)
    _steps: int = 0

    def read(self, of: Field) -> Rank:
        if self.open_arguments is None or of.type or of.role is not Role.ARGUMENT:
            return self.fixed(self.program.reading(of).rank)
        return self.open_arguments.setdefault(of, self.graph.new(Rule.OPEN))

    def fixed(self, axes: int) -> Rank:
        return self.graph.new(Rule.FIXED, offset=axes)

    def largest(self, parts: Sequence[Ranks], offset: int = 0) -> Rank:
        """A tuple or a function where a tensor belongs is the expander's to refuse."""
        return self.graph.new(Rule.LARGEST, _items(tuple(parts)), offset)

    def exactly(self, ranks: Ranks, axes: int) -> None:
        if isinstance(ranks, Rank):
            self.graph.exactly(ranks, axes)

    def stores(self, entries: Ranks) -> None:
        """Note values that become the entries of a tensor."""
        for entry in nesting.leaves_of(Rank, entries):
            self.graph.stores(entry, entry)

    def known(self, value: Any) -> Ranks:
        """Return the ranks of one of the expander's values."""
        if isinstance(value, tuple):
            return tuple(map(self.known, value))
        if isinstance(value, Closure):
            if value not in self._closures:
                captured = {name: self.known(each) for name, each in value.captured.items()}
                self._closures[value] = replace(value, captured=captured)
            return self._closures[value]
        return value if isinstance(value, Named) else self.fixed(value.rank)

    def carried(self, first: Ranks) -> Ranks:
        """Return ranks that start as `first`, and grow with whatever they are then fed."""
        if isinstance(first, tuple):
            return tuple(map(self.carried, first))
        if isinstance(first, Closure | Named | _Choice):
            return first
        rank = self.largest([first])
        rank.is_carried = True
        return rank

    def feed(self, carried: Ranks, following: Ranks) -> None:
        if isinstance(carried, tuple) and isinstance(following, tuple):
            for old, new in zip(carried, following, strict=False):
                self.feed(old, new)
        elif isinstance(carried, Rank) and isinstance(following, Rank) and carried is not following:
            self.graph.extend(carried, [following])

    def call(
        self, definition: Definition, arguments: tuple[Ranks, ...], recurs: bool = False
    ) -> Steps[Ranks]:
        """Follow a call, which `recurs` if it stands in the definition that it calls."""
        if recurs and (under_way := self._under_way.get(definition)):
            self.feed(under_way[-1].carried, arguments)
            return under_way[-1].result
        key = (definition, arguments)
        if key not in self._calls:
            if self.program.recursion[definition] is Recursion.NONE:
                self._calls[key] = yield self._clauses(definition, arguments)
            else:
                carried = tuple(map(self.carried, arguments))
                self._calls[key] = yield self.recursion(definition, carried)
        return self._calls[key]

    def recursion(self, definition: Definition, carried: tuple[Ranks, ...]) -> Steps[Ranks]:
        recursion = _Recursion(carried)
        self._under_way.setdefault(definition, []).append(recursion)
        recursion.result = yield self._clauses(definition, carried)
        if self.program.recursion[definition] is Recursion.NESTED:
            recursion.result = yield self._clauses(definition, carried)
        return self._under_way[definition].pop().result

    def apply(self, function: Ranks, arguments: list[Ranks], at: tree.Expression) -> Steps[Ranks]:
        """Follow a call of a function value."""
        result: Ranks = None
        match function:
            case _Choice(functions=functions):
                results = yield trampoline.each([self.apply(x, arguments, at) for x in functions])
                result = reduce(self._either, results)
            case Named(target=Builtin()):
                result = self.largest(arguments)
            case Named(target=Definition() as target) if len(target.parameters) == len(arguments):
                result = yield self.call(target, tuple(arguments), function.recurs)
            # Only the expander knows how deep a recursion goes, so its functions are entered once.
            case Closure(syntax=syntax) if syntax not in self._recurring:
                names = dict(function.captured)
                _bind(syntax.parameters, tuple(arguments), names)
                if syntax in self.program.reaches_self:
                    self._recurring.add(syntax)
                result = yield self._visit(syntax.body, names)
                self._recurring.discard(syntax)
        return result

    def repeated(self, function: Ranks, first: Ranks, at: tree.Expression) -> Steps[Ranks]:
        """Follow a function that is fed its own result."""
        carried = self.carried(first)
        self.feed(carried, (yield self.apply(function, [carried], at)))
        return carried

    def iterations(self, loop: tree.Loop, carried: tuple[Ranks, ...], names: Names) -> Steps[Ranks]:
        """Follow a loop's test and body, and return the ranks of the loop's result."""
        names = names | {x.name: ranks for x, ranks in zip(loop.carried, carried, strict=True)}
        if loop.condition:
            self.exactly((yield self._visit(loop.condition, names)), 0)
        given = yield self._visit(loop.body, names)
        if len(carried) == 1 and not loop.is_scan:
            self.feed(carried[0], given)
            return carried[0]
        self.feed(carried, given)
        records = given[len(carried) :] if isinstance(given, tuple) else ()
        return (*carried, *(self._stacked(each, 1) for each in records))

    def _clauses(self, definition: Definition, arguments: tuple[Ranks, ...]) -> Steps[Ranks]:
        result: Ranks = None
        for clause in definition.clauses:
            names = {}
            for parameter, argument in zip(clause.parameters, arguments, strict=True):
                if isinstance(parameter, tree.Number):
                    self.exactly(argument, 0)
                else:
                    names[parameter.name] = argument
                    self._annotate(argument, parameter.type)
            result = self._either(result, (yield self._visit(clause.body, names)))
        for clause in definition.clauses:
            self._annotate(result, clause.result)
        return result

    def _annotate(self, ranks: Ranks, type_: tree.Type | None) -> None:
        if isinstance(type_, tree.TensorType):
            self.exactly(ranks, len(type_.sizes))
        elif type_ and isinstance(ranks, tuple):
            for part, item in zip(ranks, type_.items, strict=False):
                self._annotate(part, item)

    def _either(self, a: Ranks, b: Ranks, condition: Ranks = None) -> Ranks:
        if a is None or b is None:
            return b if a is None else a
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(self._either(x, y, condition) for x, y in zip(a, b, strict=False))
        if isinstance(a, Closure | Named | _Choice):
            return a if a == b else _Choice((a, b))
        return self.largest([a, b, condition])

    def _visit(self, expression: tree.Expression, names: Names) -> Steps[Ranks]:
        self._steps += 1
        if self._steps > 2 * MOST_STEPS:
            raise too_large(self.root.name, self.root.span)
        if isinstance(expression, tree.Let):
            names = dict(names)
        while isinstance(expression, tree.Let):
            _bind(expression.binder, (yield self._visit(expression.value, names)), names)
            expression = expression.body
        result: Ranks
        match expression:
            case tree.Name() | tree.Call():
                result = yield self._use(expression, names)
            case tree.Lambda():
                result = Closure(expression, captured_by(expression, names), self.root)
            case tree.Apply():
                function, *arguments = yield self._parts(tree.children(expression), names)
                result = yield self.apply(function, arguments, expression)
            case tree.Comprehension(ranges=ranges):
                names = dict(names)
                for each in ranges:
                    yield self._range(each, names)
                result = yield self._visit(expression.body, names)
                result = self._stacked(result, 0 if expression.is_reduced else len(ranges))
            case tree.Loop():
                carried = tuple(map(self.carried, (yield self._parts(expression.firsts, names))))
                names = dict(names)
                if expression.range:
                    yield self._range(expression.range, names)
                result = yield self.iterations(expression, carried, names)
            case _:
                parts = yield self._parts(tree.children(expression), names)
                result = self._combine(expression, parts)
        return result

    def _parts(self, expressions: Sequence[tree.Expression], names: Names) -> Steps[list[Ranks]]:
        return trampoline.each([self._visit(each, names) for each in expressions])

    def _use(self, use: tree.Name | tree.Call, names: Names) -> Steps[Ranks]:
        name, arguments = use.callee if isinstance(use, tree.Call) else use, tree.children(use)
        target, recurs = self.program.targets.get(name), name in self.program.reaches_self
        if isinstance(target, Builtin) and target.only_checked:
            arguments = arguments[1:2]  # `--checked` must not change how a call is read
        parts = yield self._parts(arguments, names)
        result: Ranks
        if use is name and isinstance(target, Builtin | Definition) and target.parameters:
            return Named(target, recurs)
        if isinstance(target, Builtin):
            if tree.reduced_by(use):
                return cast(Ranks, parts[0])
            found = target.ranks(self, parts, use)
            return cast(Ranks, (yield found) if isinstance(found, Generator) else found)
        if isinstance(target, Field):
            for seed in parts:
                self.exactly(seed, 0)
            return self.read(target)
        if target and (target.parameters or not parts):
            return cast(Ranks, (yield self.call(target, tuple(parts), recurs)))
        if target:
            result = yield self.call(target, (), recurs)
        elif isinstance(self.program.binders[name], tree.Size):
            result = self.fixed(0)
        else:
            result = names[name.name]
        return result if use is name else (yield self.apply(result, parts, use))

    def _range(self, range_: tree.Range, names: Names) -> Steps[None]:
        source = yield self._visit(range_.source, names)
        if range_.over_rows:
            _bind(range_.binder, mapped(source, lambda x: self._read(x, [self.fixed(0)])), names)
        else:
            self.exactly(source, 0)
            _bind(range_.binder, self.fixed(0), names)

    def _stacked(self, entries: Ranks, axes: int) -> Ranks:
        if axes:
            self.stores(entries)
        return mapped(entries, lambda rank: self.largest([rank], offset=axes))

    def _read(self, table: Ranks, indices: list[Ranks]) -> Rank:
        widest, *given = (self.largest([part]) for part in (table, *indices))
        self.graph.at_least(widest, len(given), leading=True)
        return self.graph.new(Rule.INDEXED, [table if isinstance(table, Rank) else widest, *given])

    def _combine(self, expression: tree.Expression, parts: list[Ranks]) -> Ranks:
        match expression:
            case tree.Tuple():
                return bounded(tuple(parts), expression)
            case tree.If():
                if expression in self.program.reaches_self:
                    self.exactly(parts[0], 0)
                return self._either(parts[1], parts[2], parts[0])
            case tree.Literal():
                items = list(_items(tuple(parts)))
                certain = [x.low for x in items if x.rule is Rule.FIXED or x.low == x.high]
                for item in items if certain else ():
                    self.exactly(item, certain[0])
                return self.largest(parts or [self.fixed(0)], offset=1)
            case tree.Index():
                return self._read(parts[0], parts[1:])
            case tree.Update():
                table, *indices, value = parts
                place = self._read(table, indices)
                self.graph.at_least(place, self.largest([value]).low)
                self.largest([place, value])  # they meet entry by entry
                self.graph.stores(self.largest([value]), place)
                return table
            case tree.Operation(operator=operator):
                rank = self.largest(parts)
                rank.is_test = operator in tree.COMPARISONS and any(p.is_scan for p in rank.parts)
                return rank
        return self.fixed(0)


def mapped(ranks: Ranks, change: Callable[[Rank], Ranks]) -> Ranks:
    """Change the rank of each tensor in a value."""
    return cast(Ranks, nesting.mapped(ranks, Rank, change))


def _items(ranks: Ranks) -> Iterator[Rank]:
    """Yield a tensor's rank, or those of the tensors directly inside a tuple."""
    for each in ranks if isinstance(ranks, tuple) else [ranks]:
        if isinstance(each, Rank):
            yield each


def _bind(binder: tree.Binder, ranks: Ranks, names: Names) -> None:
    if isinstance(binder, tree.Name):
        names[binder.name] = ranks
        return
    parts = ranks if isinstance(ranks, tuple) and len(ranks) == len(binder) else None
    for at, item in enumerate(binder):
        _bind(item, parts[at] if parts else None, names)
