"""Inferring ranks: a doorway is run with a rank in place of every value.

This follows the same syntax as `expand/evaluate.py`, but cannot be the same walk. The expander
needs each parameter's rank before it can make a node, goes forwards only, and refuses what does not
fit. This walk runs while ranks are unknown, gathers demands that flow backwards, enters a recursion
once however deep it is, and refuses nothing. What the two can share is in `functions.py`,
`limits.py` and the table of builtins, which has both rules for each.
`inference.py` starts the walks.
"""

from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, cast

from hilbertc import nesting, trampoline
from hilbertc.check.calls import Callee, arrangement, defaults_of, is_by_position
from hilbertc.check.forms import Forms, form_of, form_of_type
from hilbertc.check.functions import Closure, Named, captured_by
from hilbertc.check.limits import bounded
from hilbertc.check.program import Builtin, Default, Definition, Field, Program, Recursion, Role
from hilbertc.check.rank_graph import Rank, RankGraph, Rule
from hilbertc.check.rank_nests import Nests, merged, spread
from hilbertc.diagnostics import CompileError
from hilbertc.memoising import cached_property
from hilbertc.nesting import Record
from hilbertc.syntax import tree
from hilbertc.syntax.oversize import MOST_STEPS, too_large
from hilbertc.trampoline import Steps


class SettledError(Exception):
    """Ends a walk that has nothing more to learn."""


@dataclass(frozen=True)
class _Choice:
    """The functions in the branches of an `if`. Only the expander knows which one is taken."""

    functions: tuple["Ranks", ...]


# None is the result of a call that is still under way, or of a mistake that the expander refuses.
Ranks = Rank | tuple["Ranks", ...] | Record | Closure["Ranks"] | Named | _Choice | None
Names = dict[str, Ranks]
_BOUND = (tree.Name, tree.Parameter)


@dataclass(frozen=True)
class _Carried:
    """What a loop or a recursion carries. `place` tells it from others, the same in every walk."""

    place: Hashable
    ranks: tuple[Ranks, ...]


@dataclass
class _Recursion:
    """A call of a recursive definition that is under way."""

    carried: _Carried
    result: Ranks = None


@dataclass
class Walk:
    """Follows expressions, and records in `graph` how their ranks depend on one another.

    A walk that `gathers_demands` enters every call, and raises `SettledError` once it has seen
    enough to fix all the ranks in `wanted`. Any other wants only the ranks of results.
    """

    program: Program
    root: Definition
    forms: Forms
    graph: RankGraph = field(default_factory=RankGraph)
    open_arguments: dict[Field, Ranks] | None = None
    gathers_demands: bool = False
    wanted: list[Rank] | None = None
    _under_way: dict[Definition, list[_Recursion]] = field(default_factory=dict)
    _recurring: set[tree.Lambda] = field(default_factory=set)
    _calls: dict[tuple[Definition, tuple[Ranks, ...]], Ranks] = field(default_factory=dict)
    _closures: dict[Closure[Any], Ranks] = field(default_factory=dict)
    _callers: list[tree.Expression] = field(default_factory=list)
    _right_factors: dict[Rank, Ranks] = field(default_factory=dict)  # of each `@`
    _steps: int = 0

    @cached_property
    def nests(self) -> Nests:
        return Nests(self.graph, self.forms)

    def read(self, of: Field) -> Ranks:
        if self.open_arguments is None or of.type or of.role is not Role.ARGUMENT:
            return cast(Ranks, self.known(self.program.reading(of)))
        assert self.root.model
        constructor, fields = self.root.model.constructor, self.root.model.fields
        if default := constructor.defaults.get(constructor.parameters.index(of.name)):
            read = tuple(self.read(fields[constructor.parameters[at]]) for at in default.reads)
            return trampoline.run(self.call(default.definition, read))
        if of not in self.open_arguments:
            self.open_arguments[of] = self.nests.parameter(of)
        return self.open_arguments[of]

    def assign(self, weight: Field, value: Ranks) -> None:
        """Note that a value is broadcast to the shape of a weight."""

        def fit(pair: list[Ranks]) -> None:
            if isinstance(pair[0], Rank):
                self.graph.exactly(self.largest(pair[::-1]), pair[0].low)

        self.nests.fieldwise([self.read(weight), value], fit)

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

    def entrywise(self, parts: Sequence[Ranks]) -> Ranks:
        """Return the ranks of what is made entry by entry, and field by field."""
        return cast(Ranks, self.nests.fieldwise(parts, self.largest))

    def known(self, value: Any) -> Any:
        """Return the ranks of one of the expander's values, or of a nest of readings."""
        if (inner := nesting.parts(value)) is not None:
            return nesting.having(value, map(self.known, inner))
        if isinstance(value, Closure):
            if value not in self._closures:
                captured = {name: self.known(each) for name, each in value.captured.items()}
                self._closures[value] = replace(value, captured=captured)
            return self._closures[value]
        return value if isinstance(value, Named) else self.fixed(value.rank)

    def _carried(self, loop: Hashable, firsts: Sequence[Ranks]) -> _Carried:
        """Return ranks that start as `firsts`, and grow with whatever they are then fed."""

        def growing(first: Any) -> Ranks:
            if isinstance(first, Closure | Named | _Choice):
                return first
            rank = self.nests.same_form(self.largest([first]), [first])
            rank.is_carried = True
            return rank

        place = (*self._callers, loop)
        wide = (spread(first, self.forms.of((place, at))) for at, first in enumerate(firsts))
        return _Carried(place, nesting.mapped(tuple(wide), object, growing))

    def _feed(self, carried: _Carried, following: Ranks, may_widen: bool = True) -> None:
        """Give carried values their next ones, whose form a number takes if it `may_widen`."""

        def grow(pair: list[Ranks]) -> None:
            old, new = pair
            if isinstance(old, Rank) and isinstance(new, Rank) and old is not new:
                self.graph.extend(old, [new])

        given = following if isinstance(following, tuple) else ()
        for at, (old, new) in enumerate(zip(carried.ranks, given, strict=False)):
            self.nests.learn(old, form := form_of(new))
            widens = may_widen and form_of(spread(old, form)) != form_of(old)
            if widens or self.forms.of((carried.place, at)):  # which may have gained fields since
                self.forms.note((carried.place, at), form)
            self.nests.fieldwise([old, new], grow)

    def call(
        self, definition: Definition, arguments: tuple[Ranks, ...], recurs: bool = False
    ) -> Steps[Ranks]:
        """Follow a call, which `recurs` if it stands in the definition that it calls."""
        if recurs and (under_way := self._under_way.get(definition)):
            is_loop = self.program.recursion[definition] is Recursion.TAIL
            self._feed(under_way[-1].carried, arguments, is_loop)
            return under_way[-1].result
        if not self.gathers_demands and (stated := self._stated_result(definition)):
            return stated
        key = (definition, arguments)
        if key not in self._calls:
            if self.program.recursion_of(definition) is Recursion.NONE:
                self._calls[key] = yield self._clauses(definition, arguments)
            else:
                _, self._calls[key] = yield self.recursion(definition, arguments)
        return self._calls[key]

    def _stated_result(self, definition: Definition) -> Ranks:
        """Return the ranks that an annotation gives a result, unless a record is in it."""
        stated = tree.nest_of_type(definition.clauses[0].result)
        if nesting.records(stated):
            return None
        return cast(
            Ranks, nesting.mapped(stated, tree.TensorType, lambda x: self.fixed(len(x.sizes)))
        )

    def recursion(
        self, definition: Definition, firsts: tuple[Ranks, ...]
    ) -> Steps[tuple[tuple[Ranks, ...], Ranks]]:
        """Follow a definition that calls itself. Return what it carries, and its result."""
        recursion = _Recursion(self._carried(definition, firsts))
        carried = recursion.carried.ranks
        self._under_way.setdefault(definition, []).append(recursion)
        recursion.result = yield self._clauses(definition, carried)
        if self.program.recursion[definition] is Recursion.NESTED:
            recursion.result = yield self._clauses(definition, carried)
        return carried, self._under_way[definition].pop().result

    def default(self, default: Default, earlier: Sequence[Ranks]) -> Steps[Ranks]:
        return self.call(default.definition, tuple(earlier[at] for at in default.reads))

    def _completed(
        self,
        callee: Callee,
        given: list[Ranks],
        keys: Sequence[tree.Key],
        at: tree.Expression,
        closure: Closure[Ranks] | None = None,
    ) -> Steps[list[Ranks]]:
        """Return the ranks of each parameter in order. They are None if the call does not fit."""
        if is_by_position(callee, keys):
            return given
        try:
            order = arrangement(callee, len(given), keys, at)
        except CompileError:
            return [None] * len(callee.parameters)
        defaults, found = defaults_of(callee), list[Ranks]()
        for place, argument in enumerate(order):
            ranks = None if argument is None else given[argument]
            if argument is None or (place in defaults and isinstance(ranks, Record)):
                if isinstance(own := defaults[place], Default):
                    default = yield self.default(own, found)
                elif isinstance(own, float):
                    default = self.fixed(0)
                else:
                    assert closure
                    default = yield self.apply(replace(closure, syntax=own), found[:], at)
                ranks = default if argument is None else merged(default, ranks)
            found.append(ranks)
        return found

    def apply(
        self,
        function: Ranks,
        arguments: list[Ranks],
        at: tree.Expression,
        keys: Sequence[tree.Key] = (),
    ) -> Steps[Ranks]:
        """Follow a call of a function value. The keys name its last arguments."""
        result: Ranks = None
        self._callers.append(at)
        match function:
            case _Choice(functions=functions):
                calls = [self.apply(each, arguments, at, keys) for each in functions]
                result = reduce(self._either, (yield trampoline.each(calls)))
            case Named(target=Builtin()):
                result = self.entrywise(arguments)
            case Named(target=Definition() as target):
                arguments = yield self._completed(target, arguments, keys, at)
                if len(target.parameters) == len(arguments):
                    result = yield self.call(target, tuple(arguments), function.recurs)
            # Only the expander knows how deep a recursion goes, so its functions are entered once.
            case Closure(syntax=syntax) if syntax not in self._recurring:
                names = dict(function.captured)
                arguments = yield self._completed(syntax, arguments, keys, at, function)
                self._bind(syntax.parameters, tuple(arguments), names)
                if syntax in self.program.reaches_self:
                    self._recurring.add(syntax)
                result = yield self._visit(syntax.body, names)
                self._recurring.discard(syntax)
        self._callers.pop()
        return result

    def repeated(self, function: Ranks, first: Ranks, at: tree.Expression) -> Steps[Ranks]:
        """Follow a function that is fed its own result."""
        carried = self._carried(at, [first])
        image = yield self.apply(function, list(carried.ranks), at)
        self._feed(carried, (image,), bool(nesting.records(image)))
        return carried.ranks[0]

    def iterations(
        self, loop: tree.Loop, firsts: Sequence[Ranks], names: Names
    ) -> Steps[tuple[tuple[Ranks, ...], Ranks]]:
        """Follow a loop's test and body. Return what it carries, and its result."""
        carried = self._carried(loop, firsts)
        state = carried.ranks
        names = names | {x.name: ranks for x, ranks in zip(loop.carried, state, strict=True)}
        if loop.condition:
            self.exactly((yield self._visit(loop.condition, names)), 0)
        given = yield self._visit(loop.body, names)
        if len(state) == 1 and not loop.is_scan:
            # Any other tuple here is more likely a body that gives too many values.
            is_arithmetic = isinstance(tree.last_part(loop.body), tree.Operation)
            self._feed(carried, (given,), is_arithmetic or bool(nesting.records(given)))
            return state, state[0]
        self._feed(carried, given)
        recorded = given[len(state) :] if isinstance(given, tuple) else ()
        return state, (*state, *(self._stacked(each, 1) for each in recorded))

    def _clauses(self, definition: Definition, arguments: tuple[Ranks, ...]) -> Steps[Ranks]:
        result: Ranks = None
        for clause in definition.clauses:
            names: Names = {}
            for parameter, argument in zip(clause.parameters, arguments, strict=True):
                if isinstance(parameter, tree.Number):
                    self.exactly(argument, 0)
                else:
                    self._annotate(argument, parameter.type)
                    self._bind(parameter.pattern or parameter, argument, names)
            result = self._either(result, (yield self._visit(clause.body, names)))
        for clause in definition.clauses:
            self._annotate(result, clause.result)
        return result

    def _annotate(self, ranks: Ranks, type_: tree.Type | None) -> None:
        if isinstance(type_, tree.TensorType):
            self.exactly(ranks, len(type_.sizes))
        elif type_:
            self.nests.learn(ranks, form_of_type(type_), is_stated=True)
            if isinstance(type_, tree.RecordType) and isinstance(ranks, Record):
                ranks = tuple(ranks.get(key.name) for key in type_.keys)
            for part, item in zip(nesting.parts(ranks) or (), type_.items, strict=False):
                self._annotate(part, item)

    def _bind(self, binder: tree.Binder | tree.Parameter, ranks: Ranks, names: Names) -> None:
        if isinstance(binder, tuple):
            for at, item in enumerate(binder):
                self._bind(item, self.nests.part(ranks, at, len(binder)), names)
        elif isinstance(binder, tree.RecordPattern):
            names |= {each.name: self.nests.field(ranks, each.name) for each in binder.names}
        else:
            names[binder.name] = ranks

    def _either(self, a: Ranks, b: Ranks, condition: Ranks = None) -> Ranks:
        if a is None or b is None:
            return b if a is None else a
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(self._either(x, y, condition) for x, y in zip(a, b, strict=False))
        if isinstance(a, Closure | Named | _Choice):
            return a if a == b else _Choice((a, b))
        self.nests.meet(a, b)
        if isinstance(a, Record) and isinstance(b, Record):
            inner = (self._either(x, b.get(name), condition) for name, x in a.items())
            return cast(Ranks, nesting.having(a, inner))
        if isinstance(a, Record | tuple) or isinstance(b, Record | tuple):
            return a if isinstance(a, Record | tuple) else b
        return self.nests.same_form(self.largest([a, b, condition]), [a, b])

    def _visit(self, expression: tree.Expression, names: Names) -> Steps[Ranks]:
        self._steps += 1
        if self._steps > 2 * MOST_STEPS:
            raise too_large(self.root.name, self.root.span)
        if self._steps.bit_count() == 1 and self._is_settled():  # a look can cost as much as a walk
            raise SettledError
        if isinstance(expression, tree.Let):
            names = dict(names)
        while isinstance(expression, tree.Let):
            self._bind(expression.binder, (yield self._visit(expression.value, names)), names)
            expression = expression.body
        result: Ranks
        match expression:
            case tree.Name(name=name) if isinstance(self.program.binders.get(expression), _BOUND):
                result = names[name]
            case tree.Number():
                result = self.fixed(0)
            case tree.Name() | tree.Call():
                result = yield self._use(expression, names)
            case tree.Lambda():
                result = Closure(expression, captured_by(expression, names), self.root)
            case tree.Apply():
                function, *arguments = yield self._parts(tree.children(expression), names)
                result = yield self.apply(function, arguments, expression, expression.keys)
            case tree.Comprehension(ranges=ranges):
                result = self._stacked((yield self._term(expression, names)), len(ranges))
            case tree.Loop():
                firsts = yield self._parts(expression.firsts, names)
                names = dict(names)
                if expression.range:
                    yield self._range(expression.range, names)
                _, result = yield self.iterations(expression, firsts, names)
            case _:
                parts = yield self._parts(tree.children(expression), names)
                result = self._combine(expression, parts)
        return result

    def _is_settled(self) -> bool:
        if self.wanted is None or not self.nests.is_quiet:
            return False
        return all(map(self.graph.is_settled, self.wanted))

    def _parts(self, expressions: Sequence[tree.Expression], names: Names) -> Steps[list[Ranks]]:
        return trampoline.each([self._visit(each, names) for each in expressions])

    def _use(self, use: tree.Name | tree.Call, names: Names) -> Steps[Ranks]:
        name, arguments = use.callee if isinstance(use, tree.Call) else use, tree.children(use)
        target, recurs = self.program.targets.get(name), name in self.program.reaches_self
        if isinstance(target, Builtin) and (terms := self.program.reduced_by(use)):
            term, count = (yield self._term(terms, names)), len(terms.ranges)
            is_tuple = target.gives_indices and count > 1
            return mapped(
                term,
                lambda rank: (self.largest([rank]),) * count if is_tuple else self.largest([rank]),
            )
        if isinstance(target, Builtin) and target.only_checked:
            arguments = arguments[1:2]  # `--checked` must not change how a call is read
        parts, keys = (yield self._parts(arguments, names)), tree.keys_of(use)
        result: Ranks
        if use is name and isinstance(target, Builtin | Definition) and target.parameters:
            return Named(target, recurs)
        if isinstance(target, Builtin):
            if not target.variadic:
                parts = yield self._completed(target, parts, keys, use)
            found = target.ranks(self, parts, use)
            return cast(Ranks, (yield found) if isinstance(found, Generator) else found)
        if isinstance(target, Field):
            for seed in parts:
                self.exactly(seed, 0)
            return self.read(target)
        if target and (target.parameters or not parts):
            return cast(Ranks, (yield self.apply(Named(target, recurs), parts, use, keys)))
        if target:
            result = yield self.call(target, (), recurs)
        elif isinstance(self.program.binders[name], tree.Size):
            result = self.fixed(0)
        else:
            result = names[name.name]
        return result if use is name else (yield self.apply(result, parts, use, keys))

    def _term(self, terms: tree.Comprehension, names: Names) -> Steps[Ranks]:
        names = dict(names)
        for each in terms.ranges:
            yield self._range(each, names)
        if terms.condition:
            self.exactly((yield self._visit(terms.condition, names)), 0)
        return cast(Ranks, (yield self._visit(terms.body, names)))

    def _range(self, range_: tree.Range, names: Names) -> Steps[None]:
        if range_.start:
            self.exactly((yield self._visit(range_.start, names)), 0)
        source = yield self._visit(range_.source, names)
        if range_.over_rows:
            rows = mapped(source, lambda x: self._read(x, [self.fixed(0)]))
            self._bind(range_.binder, rows, names)
        else:
            self.exactly(source, 0)
            self._bind(range_.binder, self.fixed(0), names)

    def _stacked(self, entries: Ranks, axes: int) -> Ranks:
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
            case tree.Record(keys=keys):
                return bounded(Record(tuple(key.name for key in keys), tuple(parts)), expression)
            case tree.Access(key=key):
                return cast(Ranks, self.nests.field(parts[0], key.name))
            case tree.Replacement(place=place):
                chain = [step.key.name for step in place.steps]
                return cast(Ranks, bounded(self.nests.replaced(parts[0], chain, parts[1]), place))
            case tree.If():
                if expression in self.program.reaches_self:
                    self.exactly(parts[0], 0)
                if nesting.parts(parts[0]) is not None:
                    return self.entrywise(parts)
                return self._either(parts[1], parts[2], parts[0])
            case tree.Literal() if parts and isinstance(parts[0], Record):
                for item in parts:
                    self.nests.meet(parts[0], item)
                return cast(Ranks, self.nests.fieldwise(parts, self._listed))
            case tree.Literal():
                return self._listed(parts)
            case tree.Slice():
                for bound in parts:
                    self.exactly(bound, 0)
            case tree.Index() if isinstance(parts[0], Record):
                return mapped(parts[0], lambda table: self._cut(expression, table, parts[1:]))
            case tree.Index():
                return self._cut(expression, parts[0], parts[1:])
            case tree.Update():
                table, *indices, value = parts
                if isinstance(value, Record):
                    self.nests.learn(table, form_of(value))
                self.nests.fieldwise(
                    [table, value], lambda x: self._update(expression, x[0], indices, x[1])
                )
                return table
            case tree.Operation(operator="matmul"):
                sides = [self.largest([part]) for part in parts]
                for side in sides:
                    self.graph.at_least(side, 1, leading=True)
                product = self.largest([self.graph.new(Rule.JOINED, sides)], offset=-2)
                self._right_factors[product] = parts[1]
                return product
            case tree.Operation(operator=operator):
                made = self.entrywise(parts)
                if operator == "add":
                    self._note_layer(parts[0], parts[1], made)
                for rank in nesting.leaves_of(Rank, made) if operator in tree.COMPARISONS else ():
                    rank.is_test = any(each.is_scan for each in rank.parts)
                return bounded(made, expression)
        return self.fixed(0)

    def _note_layer(self, product: Ranks, bias: Ranks, total: Ranks) -> None:
        """Note a sum if it is `x @ w + b`, where w and b are fields of one record."""
        if isinstance(product, Rank) and isinstance(bias, Rank) and isinstance(total, Rank):
            weight = self._right_factors.get(product)
            if isinstance(weight, Rank) and self.nests.are_fields_of_one(weight, bias):
                self.graph.layer(weight, bias, total)

    def _listed(self, parts: list[Ranks]) -> Rank:
        items = list(_items(tuple(parts)))
        certain = [x.low for x in items if x.rule is Rule.FIXED or x.low == x.high]
        for item in items if certain else ():
            self.exactly(item, certain[0])
        return self.largest(parts or [self.fixed(0)], offset=1)

    def _cut(self, place: tree.Index | tree.Update, table: Ranks, indices: list[Ranks]) -> Rank:
        """A slice is read as one position is, but keeps its axis."""
        read = self._read(table, indices)
        kept = sum(isinstance(each, tree.Slice) for each in place.indices)
        return self.largest([read], offset=kept) if kept else read

    def _update(
        self, update: tree.Update, table: Ranks, indices: list[Ranks], value: Ranks
    ) -> None:
        place = self._cut(update, table, indices)
        self.graph.at_least(place, self.largest([value]).low)
        self.largest([place, value])  # they meet entry by entry
        self.graph.stores(self.largest([value]), place)


def mapped(ranks: Ranks, change: Callable[[Rank], Ranks]) -> Ranks:
    """Change the rank of each tensor in a value."""
    return cast(Ranks, nesting.mapped(ranks, Rank, change))


def _items(ranks: Ranks) -> Iterator[Rank]:
    """Yield a tensor's rank, or those of the tensors directly inside a tuple."""
    for each in ranks if isinstance(ranks, tuple) else [ranks]:
        if isinstance(each, Rank):
            yield each
