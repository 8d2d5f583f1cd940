"""Finding which values are records or tuples, where the source does not say.

A doorway's parameter has the fields that the program reads, and a carried value that starts as a
number takes the form of what it becomes. Rank inference notes what it sees here, and walks the
program again until it sees nothing new.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from hilbertc import nesting
from hilbertc.nesting import Record
from hilbertc.syntax import tree

# Records and tuples, with None for each tensor or function.
Form = Record | tuple["Form", ...] | None
# A parameter, and then the field or the position at each level inside it.
Path = tuple[Any, ...]

# A form that grows in more walks than this contains itself, as in `loop a ≔ 0 … do {x ≔ a}`.
_MOST_GROWTH = 6
_MOST_WALKS = 100


@dataclass(frozen=True)
class OpenRecord(Record):
    """A record that came from a parameter, and so may yet gain fields."""

    path: Path = field(default=(), compare=False)


def form_of(value: Any) -> Form:
    """An open record stays one, so a number that takes its form has inferred fields too."""
    form: Form = nesting.mapped(value, object, lambda _: None)
    return form


def form_of_type(type_: tree.Type | None) -> Form:
    return form_of(tree.nest_of_type(type_))


def joined(a: Form, b: Form) -> Form:
    """Return the form with all the fields of both. Where they cannot agree, the first wins."""
    if isinstance(a, Record) and isinstance(b, Record):
        names = tuple(dict.fromkeys((*a.names, *b.names)))
        return replace(a, names=names, values=tuple(joined(a.get(x), b.get(x)) for x in names))
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple(map(joined, a, b))
    return b if a is None else a


class Forms:
    """The form of each parameter and carried value, as far as earlier walks have shown it."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Form] = {}
        self._seen: dict[Hashable, Form] = {}
        self._growth: Counter[Hashable] = Counter()
        self._walks = 0

    def of(self, key: Hashable) -> Form:
        return self._known.get(key)

    def note(self, key: Hashable, form: Form) -> None:
        old = self._seen.get(key, self.of(key))
        if self._growth[key] <= _MOST_GROWTH and (new := joined(old, form)) != old:
            self._seen[key] = new

    def note_at(self, path: Path, form: Form) -> None:
        """Note the form of a part of a parameter. A position is a pair: which, and of how many."""
        for step in reversed(path[1:]):
            if isinstance(step, str):
                form = Record((step,), (form,))
            else:
                form = tuple(form if at == step[0] else None for at in range(step[1]))
        self.note(path[0], form)

    @property
    def has_news(self) -> bool:
        return bool(self._seen)

    def advance(self) -> bool:
        """End a walk, and return whether there must be another."""
        seen, self._seen = self._seen, {}
        self._walks += 1
        for key, form in seen.items():
            self._growth[key] += 1
            is_endless = self._growth[key] > _MOST_GROWTH or nesting.is_too_large(form)
            if is_endless:  # the expander then says what does not fit
                self._growth[key] = _MOST_GROWTH + 1
            self._known[key] = None if is_endless else form
        return bool(seen) and self._walks < _MOST_WALKS
