"""A doorway's parameters, as it describes them itself on entry.

Every doorway begins by telling its module's `_Call` about each parameter. So a copy of it is run
with a listener in that place, which stops it before it computes anything.
"""

import contextlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType
from typing import Any

# What a doorway begins by making, on a CPU and on a card.
_OPENINGS = ("_Call", "_CardCall")


@dataclass(frozen=True)
class Parameter:
    """What a doorway tells `_Call.take` about a parameter."""

    name: str
    shape: str
    batch: str = "free"
    broadcasts: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape.split(", ")) if self.shape else 0

    @property
    def is_guessed(self) -> bool:
        return self.broadcasts or self.batch == "ambiguous"


class _Described(Exception):
    """Stops a doorway that has described all its parameters."""


class _Taken(Exception):
    """Stops a doorway that has taken its arguments apart, and holds their tensors."""


@dataclass
class Interface:
    """Listens in place of a `_Call`. `name` is the doorway's in Hilbert."""

    name: str
    parameters: list[Parameter] = field(default_factory=list)

    def take(
        self,
        name: str,
        _value: Any,
        shape: str,
        batch: str = "free",
        broadcasts: bool = False,
        **_others: Any,
    ) -> None:
        self.parameters.append(Parameter(name, shape, batch, broadcasts))

    def begin(self, *_sizes: str) -> None:
        raise _Described


def interface_of(doorway: Callable[..., Any]) -> Interface:
    heard: list[Interface] = []

    def listener(name: str) -> Interface:
        heard.append(Interface(name))
        return heard[0]

    function = inspect.unwrap(doorway)
    space = function.__globals__ | dict.fromkeys(_OPENINGS, listener)
    listening = FunctionType(function.__code__, space)
    with contextlib.suppress(_Described):
        listening(*[None] * function.__code__.co_argcount)
    return heard[0]


def intercepted(
    doorway: Callable[..., Any], replacement: Callable[[Callable[..., Any]], Callable[..., Any]]
) -> Callable[..., Any]:
    """Return a doorway in which each function of tensors, f, has become `replacement(f)`.

    A doorway with records or defaults is a wrapper, which calls such functions for its defaults
    and for its result. Any other doorway is one itself.
    """
    if _takes_tensors(doorway):
        return replacement(doorway)
    wrapper = inspect.unwrap(doorway)
    replaced = wrapper.__globals__ | {x.__name__: replacement(x) for x in _inner_functions(doorway)}
    return FunctionType(
        wrapper.__code__, replaced, argdefs=wrapper.__defaults__, closure=wrapper.__closure__
    )


def tensors_taken(
    doorway: "partial[Any]",
    arguments: tuple[Any, ...],
    check: Callable[..., None] = lambda function, *values: None,
) -> tuple[Any, ...]:
    """Run a doorway only as far as its defaults, and return the tensors that it would compute with.

    `check` is given each function of tensors, and its arguments, before that would run.
    """

    def checked(function: Callable[..., Any], *values: Any) -> Any:
        check(function, *values)
        if function is last_function(doorway.func):
            raise _Taken(*values)
        return function(*values)

    try:
        intercepted(doorway.func, lambda each: partial(checked, each))(
            *arguments, **doorway.keywords
        )
    except _Taken as taken:
        return taken.args
    return ()


def last_function(doorway: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function of tensors that computes a doorway's result, after any defaults."""
    return doorway if _takes_tensors(doorway) else _inner_functions(doorway)[-1]


def _inner_functions(doorway: Callable[..., Any]) -> list[Callable[..., Any]]:
    """Return the functions of tensors that a wrapper calls."""
    wrapper = inspect.unwrap(doorway)
    named = (wrapper.__globals__.get(name) for name in wrapper.__code__.co_names)
    return list(filter(_takes_tensors, named))


def _takes_tensors(value: Any) -> bool:
    function = inspect.unwrap(value)
    return isinstance(function, FunctionType) and any(
        name in function.__code__.co_names for name in _OPENINGS
    )
