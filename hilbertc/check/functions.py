"""Functions as values. They exist only while compiling, where every call of one is inlined.

Rank inference and the expander both use these, each with its own kind of value for `V`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from hilbertc.check.program import Builtin, Definition
from hilbertc.syntax import tree

V = TypeVar("V")


@dataclass(frozen=True, eq=False)
class Closure(Generic[V]):
    """An `x ↦ e` that stands in `home`, with the values of the names that it captures."""

    syntax: tree.Lambda
    captured: Mapping[str, V]
    home: Definition


@dataclass(frozen=True)
class Named:
    """The name of a definition or a builtin, which `recurs` if it stands in that definition."""

    target: Definition | Builtin
    recurs: bool = field(default=False, compare=False)


def captured_by(expression: tree.Expression, names: Mapping[str, V]) -> dict[str, V]:
    """Return the names in scope that an expression may read."""
    return {name: names[name] for name in tree.names_used(expression) if name in names}


def axes_taken(function: object, given: int) -> list[int]:
    """Return how many axes a function's annotations give each argument, or 0 where it has none."""
    axes = [0] * given
    if isinstance(function, Named) and isinstance(function.target, Definition):
        for clause in function.target.clauses:
            for at, each in enumerate(clause.parameters[:given]):
                if isinstance(each, tree.Parameter) and isinstance(each.type, tree.TensorType):
                    axes[at] = len(each.type.sizes)
    return axes
