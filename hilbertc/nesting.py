"""Tuples within tuples, such as a doorway's results."""

from collections.abc import Callable, Iterator
from typing import Any


def leaves(nested: Any) -> list[Any]:
    """Return all that is no tuple, from left to right."""
    return [x for item in nested for x in leaves(item)] if isinstance(nested, tuple) else [nested]


def nested_like(like: Any, items: Iterator[Any], group: Callable[[list[Any]], Any] = tuple) -> Any:
    """Put items in place of the leaves, and make each tuple's worth of them into a `group`."""
    if isinstance(like, tuple):
        return group([nested_like(each, items, group) for each in like])
    return next(items)
