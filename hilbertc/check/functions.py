"""Functions as values. They exist only while compiling, where every call of one is inlined.

Rank inference and the expander both use these, each with its own kind of value for `V`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from hilbertc import nesting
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


def axes_taken(function: object, arguments: Sequence[object]) -> list[int]:
    """Return how many axes a function's annotations give each leaf of the arguments, or else 0."""
    types: dict[int, tree.Type] = {}
    if isinstance(function, Named) and isinstance(function.target, Definition):
        for clause in function.target.clauses:
            for at, each in enumerate(clause.parameters):
                if isinstance(each, tree.Parameter) and each.type:
                    types[at] = each.type
    return [axes for at, each in enumerate(arguments) for axes in _axes(types.get(at), each)]


def _axes(annotation: tree.Type | None, value: object) -> list[int]:
    """A value that does not fit its annotation gets zeros, and the call then refuses it."""
    if isinstance(annotation, tree.RecordType) and isinstance(value, nesting.Record):
        fields = {key.name: x for key, x in zip(annotation.keys, annotation.items, strict=True)}
        return [axes for name, x in value.items() for axes in _axes(fields.get(name), x)]
    if isinstance(annotation, tree.TupleType) and isinstance(value, tuple):
        items = dict(enumerate(annotation.items))
        return [axes for at, x in enumerate(value) for axes in _axes(items.get(at), x)]
    if isinstance(annotation, tree.TensorType) and nesting.parts(value) is None:
        return [len(annotation.sizes)]
    return [0] * len(nesting.leaves(value))
