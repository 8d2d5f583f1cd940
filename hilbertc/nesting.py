"""Tuples within tuples, whatever their leaves are: values, ranks, dtypes or a pattern's names."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Leaf = TypeVar("Leaf")


def leaves(nested: Any) -> list[Any]:
    """Return all that is no tuple, from left to right."""
    return [x for item in nested for x in leaves(item)] if isinstance(nested, tuple) else [nested]


def leaves_of(kind: type[Leaf], nested: Any) -> list[Leaf]:
    return [leaf for leaf in leaves(nested) if isinstance(leaf, kind)]


def nested_like(like: Any, items: Iterator[Any], group: Callable[[list[Any]], Any] = tuple) -> Any:
    """Put items in place of the leaves, and make each tuple's worth of them into a `group`."""
    if isinstance(like, tuple):
        return group([nested_like(each, items, group) for each in like])
    return next(items)


def mapped(nested: Any, kind: type[Leaf], change: Callable[[Leaf], object]) -> Any:
    """Return tuples of the same form, with each leaf of one kind changed, from left to right."""
    changed = (change(leaf) if isinstance(leaf, kind) else leaf for leaf in leaves(nested))
    return nested_like(nested, changed)
