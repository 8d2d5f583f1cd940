"""Records and tuples during rank inference, where a parameter's form is still to be found.

Nothing here refuses anything. A field of what is no record yet is a tensor for this walk, and
`Forms` is told, so that the next walk starts from a record.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hilbertc import nesting
from hilbertc.check.forms import Form, Forms, OpenRecord, Path, form_of
from hilbertc.check.rank_graph import Rank, RankGraph, Rule
from hilbertc.nesting import Record


class Nests:
    """One walk's knowledge of which ranks are parameters, or parts of them, unchanged."""

    def __init__(self, graph: RankGraph, forms: Forms) -> None:
        self._graph, self._forms = graph, forms
        self._origins: dict[Rank, list[Path]] = {}
        self._computed: list[tuple[Rank, Form]] = []  # records that are no parameter unchanged

    @property
    def is_quiet(self) -> bool:
        """Whether this walk has seen no sign of a form that it did not start with."""
        return not self._forms.has_news and not self._computed

    def parameter(self, key: object) -> Any:
        """Return open ranks for a parameter that has no annotation, in its form so far."""
        return self._opened((key,), self._forms.of(key))

    def _opened(self, path: Path, form: Form) -> Any:
        if isinstance(form, Record):
            inner = (self._opened((*path, name), each) for name, each in form.items())
            return OpenRecord(form.names, tuple(inner), path)
        if isinstance(form, tuple):
            return tuple(self._opened((*path, (at, len(form))), x) for at, x in enumerate(form))
        rank = self._graph.new(Rule.OPEN)
        self._origins[rank] = [path]
        return rank

    def same_form(self, rank: Rank, sources: Iterable[Any]) -> Rank:
        """Note that a value is one of some others, as a choice or a carried value is."""
        known = (self._origins.get(each, ()) for each in sources if isinstance(each, Rank))
        if paths := list(dict.fromkeys(path for each in known for path in each)):
            self._origins[rank] = paths
        return rank

    def are_fields_of_one(self, a: Rank, b: Rank) -> bool:
        """Return whether two values are fields of the same record in a parameter."""
        first, second = (
            {path[:-1] for path in self._origins.get(each, ()) if isinstance(path[-1], str)}
            for each in (a, b)
        )
        return not first.isdisjoint(second)

    def learn(self, ranks: Any, form: Form, is_stated: bool = False) -> None:
        """Note that a value has a form, or more fields. A pattern or an annotation `is_stated`."""
        if isinstance(ranks, Rank) and form is not None:
            for path in self._origins.get(ranks, ()):
                # A whole parameter that only meets a tuple is more likely a mistake than one.
                if is_stated or len(path) > 1 or nesting.records(form):
                    self._forms.note_at(path, form)
        elif isinstance(ranks, Record) and isinstance(form, Record):
            for name, inner in form.items():
                if name in ranks.names:
                    self.learn(ranks.get(name), inner, is_stated)
                elif isinstance(ranks, OpenRecord):
                    self._forms.note_at((*ranks.path, name), inner)
        elif isinstance(ranks, tuple) and isinstance(form, tuple):
            for each, inner in zip(ranks, form, strict=False):
                self.learn(each, inner, is_stated)

    def meet(self, a: Any, b: Any) -> None:
        """Note that two values must fit."""
        self.learn(a, form_of(b))
        self.learn(b, form_of(a))

    def field(self, ranks: Any, name: str) -> Any:
        if isinstance(ranks, Record) and name in ranks.names:
            return ranks.get(name)
        if isinstance(ranks, Rank) and ranks not in self._origins:
            self._computed.append((ranks, Record((name,), (None,))))
        return self._unknown_part(ranks, name)

    def part(self, ranks: Any, at: int, count: int) -> Any:
        """Return what a pattern of `count` names gives to one of them."""
        if isinstance(ranks, tuple):
            return ranks[at] if len(ranks) == count else None
        return self._unknown_part(ranks, (at, count)) if isinstance(ranks, Rank) else None

    def _unknown_part(self, ranks: Any, step: object) -> Rank | None:
        if isinstance(ranks, OpenRecord):
            rank, paths = self._graph.new(Rule.FIXED), [ranks.path]
        elif isinstance(ranks, Rank):
            rank, paths = self._graph.new(Rule.LARGEST, [ranks]), self._origins.get(ranks, [])
        else:
            return None
        for path in paths:
            self._forms.note_at((*path, step), None)
            self._origins.setdefault(rank, []).append((*path, step))
        return rank

    def replaced(self, record: Any, names: Sequence[str], value: Any) -> Any:
        """Return a record with another value at the end of a chain of fields."""
        levels = []
        for name in names:
            levels.append((record, name))
            record = self.field(record, name)
        for outer, name in reversed(levels):
            value = outer.replaced(name, value) if isinstance(outer, Record) else outer
        return value

    def fieldwise(self, parts: Sequence[Any], change: Callable[[list[Any]], Any]) -> Any:
        """Apply a rule for tensors to each field of some nests. A tensor goes with every field."""
        first = next((each for each in parts if nesting.parts(each) is not None), None)
        if first is None:
            return change(list(parts))
        count, columns = len(nesting.parts(first) or ()), []
        for each in parts:
            if isinstance(first, Record) and isinstance(each, Record):
                if each is not first:
                    self.meet(first, each)
                columns.append([each.get(name) for name in first.names])
            elif isinstance(each, tuple) and len(each) == count:
                columns.append(list(each))
            else:
                columns.append([each if nesting.parts(each) is None else None] * count)
        rows = zip(*columns, strict=True)
        return nesting.having(first, (self.fieldwise(row, change) for row in rows))

    def trace_records(self) -> None:
        """Blame a field of a computed value, as in `(2 · p).x`, on the one parameter in it.

        This comes last, since the value may become a record through any other news.
        """
        for start, form in () if self._forms.has_news else self._computed:
            seen, work, paths = {start}, [start], set[Path]()
            while work:
                rank = work.pop()
                paths.update(self._origins.get(rank, ()) if rank.high else ())
                sources = rank.parts[:1] if rank.rule is Rule.INDEXED else rank.parts
                work += [each for each in sources if each not in seen]
                seen.update(sources)
            if len(paths) == 1:
                self._forms.note_at(paths.pop(), form)


def spread(first: Any, form: Form) -> Any:
    """Return a first value in which each number is repeated, where the form has a nest for it."""
    if isinstance(first, Rank) and form is not None and not first.low:
        return nesting.mapped(form, object, lambda _: first)
    if isinstance(first, Record) and isinstance(form, Record):
        return nesting.having(first, (spread(x, form.get(name)) for name, x in first.items()))
    if isinstance(first, tuple) and isinstance(form, tuple) and len(first) == len(form):
        return tuple(map(spread, first, form))
    return first


def merged(default: Any, given: Any) -> Any:
    """Return a default in which the fields of the record given for it are replaced."""
    if not isinstance(default, Record) or not isinstance(given, Record):
        return given
    inner = (
        merged(x, given.get(name)) if name in given.names else x for name, x in default.items()
    )
    return nesting.having(default, inner)
