"""Nests: tuples and records within one another, whose leaves are values, ranks, dtypes or names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

Leaf = TypeVar("Leaf")

DEEPEST = 32
MOST_PARTS = 1_000


@dataclass(frozen=True)
class Record:
    """Values by name, in the order written."""

    names: tuple[str, ...]
    values: tuple[Any, ...]

    def get(self, name: str) -> Any:
        return self.values[self.names.index(name)] if name in self.names else None

    def items(self) -> Iterator[tuple[str, Any]]:
        return zip(self.names, self.values, strict=True)

    def replaced(self, name: str, value: Any) -> Self:
        return replace(self, values=tuple(value if x == name else y for x, y in self.items()))


_NESTS = (tuple, Record)


def parts(nested: Any) -> tuple[Any, ...] | None:
    """Return what is directly inside a tuple or a record, or None for a leaf."""
    if isinstance(nested, Record):
        return nested.values
    return nested if isinstance(nested, tuple) else None


def having(like: Any, inner: Iterable[Any]) -> Any:
    """Return a tuple, or a record with the same names, that holds other parts."""
    return replace(like, values=tuple(inner)) if isinstance(like, Record) else tuple(inner)


def leaves(nested: Any) -> list[Any]:
    """Return all that is no tuple or record, from left to right."""
    if not isinstance(nested, _NESTS):
        return [nested]
    found = []
    for item in nested if isinstance(nested, tuple) else nested.values:
        if isinstance(item, _NESTS):
            found += leaves(item)
        else:
            found.append(item)
    return found


def leaves_of(kind: type[Leaf], nested: Any) -> list[Leaf]:
    return [leaf for leaf in leaves(nested) if isinstance(leaf, kind)]


def records(nested: Any) -> list[Record]:
    """Return every record in a nest, each before those inside it."""
    inner = [x for item in parts(nested) or () for x in records(item)]
    return [nested, *inner] if isinstance(nested, Record) else inner


def nested_like(like: Any, items: Iterator[Any]) -> Any:
    """Put items in place of the leaves."""
    inner = parts(like)
    if inner is None:
        return next(items)
    return having(like, [nested_like(each, items) for each in inner])


def mapped(nested: Any, kind: type[Leaf], change: Callable[[Leaf], object]) -> Any:
    """Return a nest of the same form, with each leaf of one kind changed, from left to right."""
    changed = (change(leaf) if isinstance(leaf, kind) else leaf for leaf in leaves(nested))
    return nested_like(nested, changed)


def folded(
    nested: Any, of_tuple: Callable[[list[Any]], Any], of_record: Callable[[dict[str, Any]], Any]
) -> Any:
    """Make each tuple and record into something else, from the inside out."""
    if (inner := parts(nested)) is None:
        return nested
    made = [folded(each, of_tuple, of_record) for each in inner]
    if isinstance(nested, Record):
        return of_record(dict(zip(nested.names, made, strict=True)))
    return of_tuple(made)


def shown(nested: Any, leaf: Callable[[Any], str] = str, sign: str = ":") -> str:
    """Return a nest as text, such as `{x: 1, y: (2, 3)}`."""
    return str(
        folded(
            mapped(nested, object, leaf),
            lambda items: f"({', '.join(items)})",
            lambda fields: "{" + ", ".join(f"{x}{sign} {y}" for x, y in fields.items()) + "}",
        )
    )


def paths(nested: Any, root: str) -> Any:
    """Return a nest of the same form that holds each leaf's name, such as `p.w` or `p.m[0]`."""
    if isinstance(nested, Record):
        return having(nested, (paths(x, f"{root}.{name}") for name, x in nested.items()))
    if isinstance(nested, tuple):
        return tuple(paths(x, f"{root}[{at}]") for at, x in enumerate(nested))
    return root


def is_too_large(nested: Any) -> bool:
    """Return whether a nest has more than `MOST_PARTS` parts, or records more than `DEEPEST` deep.

    Nests that share parts can double at every call, so this stops counting at the limit.
    """
    work = [(nested, 0)]
    for each, depth in work:
        depth += isinstance(each, Record)
        work += ((part, depth) for part in parts(each) or ())
        if len(work) > MOST_PARTS + 1 or depth > DEEPEST:
            return True
    return False
