"""Recursion that uses no Python stack, since programs can be deeper than it is.

A recursive function is written as a generator that yields each call and is sent its result.
"""

from collections.abc import Generator
from typing import Any, TypeVar, cast

T = TypeVar("T")
Steps = Generator[Any, Any, T]


def run(call: Steps[T]) -> T:
    """Run a generator, and those that it yields, to the end."""
    stack: list[Steps[Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return cast(T, result)


def each(calls: list[Steps[T]]) -> Steps[list[T]]:
    """Make the calls in order and collect their results."""
    results = []
    for call in calls:
        results.append((yield call))
    return results
