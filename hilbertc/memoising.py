"""Keeping what has been worked out, with no lock, since a fork can leave a lock held."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar

A = TypeVar("A")
T = TypeVar("T")


class cached_property(Generic[T]):
    """Works out an attribute when it is first read. That of Python 3.11 takes a lock."""

    def __init__(self, method: Callable[[Any], T]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            raise AttributeError(self._method.__name__)
        value = vars(instance)[self._method.__name__] = self._method(instance)
        return value


def kept_on_its_argument(function: Callable[[A], T]) -> Callable[[A], T]:
    """Memoise a function in its argument, such as a tree that would be slow to hash."""
    name = f"{function.__module__}.{function.__name__}"

    @wraps(function)
    def memoised(argument: A) -> T:
        kept: dict[str, T] = argument.__dict__
        if name not in kept:
            kept[name] = function(argument)
        return kept[name]

    return memoised
