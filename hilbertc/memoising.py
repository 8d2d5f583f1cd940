"""A cached property with no lock. That of Python 3.11 has one, which a fork can leave held."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached_property(Generic[T]):
    """Works out an attribute when it is first read. Two threads may each do so."""

    def __init__(self, method: Callable[[Any], T]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            raise AttributeError(self._method.__name__)
        value = vars(instance)[self._method.__name__] = self._method(instance)
        return value
