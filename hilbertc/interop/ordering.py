"""The order in which a table's states and actions are numbered."""

import graphlib
import itertools
from collections.abc import Iterable, Set
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any

from hilbertc.interop.names import as_number


def in_order(names: Iterable[Any], declared: list[list[Any]]) -> list[Any]:
    """Return the names that are in the declared orders, in those, and then the rest, sorted.

    Raises `graphlib.CycleError` if the declared orders disagree.
    """
    ranked = sorted(names, key=_rank)
    if not any(declared):
        return ranked
    sorter: graphlib.TopologicalSorter[Any] = graphlib.TopologicalSorter()
    for order in declared:
        for name in order:
            sorter.add(name)
        for earlier, later in itertools.pairwise(dict.fromkeys(order)):
            sorter.add(later, earlier)
    position = {name: at for at, name in enumerate(sorter.static_order())}
    return sorted(ranked, key=lambda name: position.get(name, len(position)))


def _rank(name: Any) -> tuple[Any, ...]:
    """Sort numbers first, even those kept as text, then other text, tuples, and everything else."""
    if isinstance(name, Enum) and not isinstance(name, Real):
        return 3, type(name).__name__, [*type(name), name].index(name)
    number = as_number(name)
    if isinstance(number, str) or name == "inf":
        return 1, name
    if isinstance(number, int | float | Real | Decimal):
        return 0, number, str(name)
    if isinstance(name, tuple):
        return 2, [*map(_rank, name)]
    if isinstance(name, Set):  # whose `<` tests for a subset
        return 4, sorted(map(_rank, name))
    return 5, _Compared(name)


@dataclass
class _Compared:
    """A value that sorts as its type does, as dates and intervals do, or else by its text."""

    value: Any

    def __lt__(self, other: "_Compared") -> bool:
        try:
            return bool(self.value < other.value)
        except TypeError:
            return repr(self.value) < repr(other.value)
