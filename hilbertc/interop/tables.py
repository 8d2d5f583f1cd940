"""A table with one row for each outcome, as people keep one."""

import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np

from hilbertc.interop.columns import Names, flags, numbered, numbers
from hilbertc.interop.foreign import (
    cells_of,
    columns_of,
    declared_order,
    is_pandas,
    row_labels,
    with_fields_alike,
)
from hilbertc.interop.headings import UNSAID, chosen_columns
from hilbertc.interop.lookalikes import check_names, check_successors
from hilbertc.interop.ordering import in_order
from hilbertc.interop.outcomes import Outcomes, without_rounding, world_of
from hilbertc.interop.world import Flags, Integers, World

_READERS = {"chance": numbers, "reward": numbers, "cost": numbers, "ends": flags}


def from_table(
    table: Any,
    state: Hashable = "state",
    action: Hashable = "action",
    successor: Hashable = "successor",
    chance: Hashable = "chance",
    reward: Hashable = "reward",
    ends: Hashable = "ends",
    *,
    cost: Hashable = UNSAID,
    exact_names: bool = False,
) -> World:
    """Read a pandas, polars or Arrow table, or a mapping of columns, whose rows are outcomes.

    `state` to `cost` name columns, whatever their case. A cost is taken from the reward. Without
    either nothing is paid, and without `ends` only a terminal state ends an episode: one that is
    only ever a successor. States and actions are put in their type's own order. The chances of an
    outcome that is listed twice add up.

    Raises `ValueError`, naming the row or the state and action, for a table that is incomplete or
    whose chances are no distributions. So it does if an unused column may be a missing one or a
    cost, unless that is given as None, and if two names may be one, unless `exact_names` is set.
    """
    headings = {"state": state, "action": action, "successor": successor, "chance": chance}
    sheet = _Sheet(table, headings | {"reward": reward, "ends": ends, "cost": cost})
    outcomes, states, actions = sheet.read()
    if not exact_names:
        pairs = outcomes.state * len(actions) + outcomes.action
        sums = np.bincount(pairs, outcomes.chance, len(states) * len(actions))
        mass = np.asarray(sums, float).reshape(len(states), len(actions))
        check_names("state", states, mass, sheet.bits("state", "successor"))
        listed = (
            np.bincount(x, None, len(states)) > 0 for x in (outcomes.state, outcomes.successor)
        )
        check_successors(states, *listed)
        check_names("action", actions, mass[mass.any(1)].T, sheet.bits("action"))
    return world_of("from_table", _merged(outcomes, len(states), len(actions)), states, actions)


class _Sheet:
    """The columns that matter, by their role, with their rows lined up."""

    def __init__(self, table: Any, wanted: dict[str, Hashable]) -> None:
        if (columns := columns_of(table)) is None:
            raise TypeError(
                "from_table: expected a pandas, polars or Arrow table, or a mapping of columns,"
                f" not {type(table).__name__}; read a file with pandas.read_csv first"
            )
        found = chosen_columns(columns, wanted)
        self._headings = {role: heading for role, (heading, _) in found.items()}
        given = {role: column for role, (_, column) in found.items()}
        self._columns = {role: cells_of(column) for role, column in given.items()}
        lengths = {self._headings[role]: len(column) for role, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"from_table: the columns differ in length: {lengths}")
        labels = {role: row_labels(column) for role, column in given.items()}
        self._labels = self._lined_up({role: x for role, x in labels.items() if x is not None})
        for roles in (("state", "successor"), ("action",)):
            alike = with_fields_alike([self._columns[role] for role in roles])
            self._columns.update(zip(roles, alike, strict=True))
        self._names = {
            role: Names(self._columns[role], *declared_order(given[role]))
            for role in ("state", "action", "successor")
        }

    def _lined_up(self, labels: dict[str, Any]) -> Any:
        """Put the columns that have labels in the order of the first, and return its labels."""
        if not labels:
            return None
        leader, first = next(iter(labels.items()))
        for role, own in labels.items():
            if own is first or (hasattr(own, "equals") and own.equals(first)):
                continue
            order = self._order(leader, list(first), role, list(own), labels)
            cells = self._columns[role]
            self._columns[role] = (
                cells.iloc[order] if is_pandas(cells) else [cells[x] for x in order]
            )
        return first

    def _order(
        self, leader: str, first: list[Any], role: str, own: list[Any], labelled: dict[str, Any]
    ) -> list[int]:
        if own == first:
            return list(range(len(own)))
        position = {label: at for at, label in enumerate(own)}
        pair = f"from_table: columns {self._headings[leader]!r} and {self._headings[role]!r}"
        if len(position) < len(own) or position.keys() != set(first):
            raise ValueError(
                f"{pair} label their rows differently, or repeat a label; give them one index, or"
                " pass each as `.to_numpy()` to pair their rows by position"
            )
        # pandas would sort the labels, and a reader would follow the first column.
        bare = [self._headings[each] for each in self._columns if each not in labelled]
        if bare and first != in_order(first, []):
            raise ValueError(
                f"{pair} have their rows in different orders, and {bare[0]!r} has no labels to say"
                " which it follows; put them in one DataFrame"
            )
        return [position[label] for label in first]

    def bits(self, *roles: str) -> int:
        return min(self._names[role].bits for role in roles)

    def read(self) -> tuple[Outcomes, list[Any], list[Any]]:
        """Return the outcomes of the rows that are not empty, the states, and the actions."""
        blanks = {role: each.codes < 0 for role, each in self._names.items()}
        values = dict.fromkeys(_READERS, np.zeros(len(blanks["state"])))
        for role, reader in _READERS.items():
            if role in self._columns:
                values[role], blanks[role] = reader(self._columns[role])
        filled = ~np.logical_and.reduce(list(blanks.values()))
        if not filled.any():
            raise ValueError("from_table: the table has no rows")
        for role, blank in blanks.items():
            if (blank & filled).any():
                raise ValueError(f"from_table: {self._place(role, blank & filled)} is blank")
        chance, reward, cost, ends = values.values()
        chance = without_rounding(chance)
        self._require(
            "chance", ~filled | ((chance >= 0) & (chance < 1.001)), "a number from 0 to 1"
        )
        self._require("reward", ~filled | (reward < np.inf), "a finite number or -inf")
        self._require("cost", ~filled | (cost > -np.inf), "a finite number or inf")
        self._require("ends", ~filled | (ends == 0) | (ends == 1), "true or false, or 1 or 0")
        states, (s, t) = self._numbered("state", "successor")
        actions, (a,) = self._numbered("action")
        outcomes = Outcomes(s, a, chance, t, reward - cost, ends == 1)
        return outcomes if filled.all() else outcomes.at(filled), states, actions

    def _numbered(self, *roles: str) -> tuple[list[Any], list[Integers]]:
        return numbered([(self._headings[role], self._names[role]) for role in roles])

    def _require(self, role: str, holds: Flags, wanted: str) -> None:
        if not holds.all():
            cell = next(itertools.islice(self._columns[role], int(holds.argmin()), None))
            shown = cell.item() if isinstance(cell, np.generic) else cell
            place = self._place(role, ~holds)
            raise ValueError(f"from_table: {place} is {shown!r}, but must be {wanted}")

    def _place(self, role: str, wrong: Flags) -> str:
        at = wrong.argmax()
        row = f"{at} (counting from 0)" if self._labels is None else self._labels[at]
        return f"in row {row}, column {self._headings[role]!r}"


def _merged(outcomes: Outcomes, states: int, actions: int) -> Outcomes:
    """Put outcomes in an order that owes nothing to the table's, and join those that are alike."""
    key = ((outcomes.state * actions + outcomes.action) * states + outcomes.successor) * 2
    key += outcomes.ends
    order = key.argsort()
    key = key[order]
    repeats = np.append(False, key[1:] == key[:-1])
    if not repeats.any():
        return outcomes.at(order)
    tied = repeats | np.roll(repeats, -1)
    rows = order[tied]
    order[tied] = rows[np.lexsort((outcomes.chance[rows], outcomes.reward[rows], key[tied]))]
    outcomes = outcomes.at(order)
    firsts = np.flatnonzero(~repeats | (outcomes.reward != np.roll(outcomes.reward, 1)))
    return outcomes.at(firsts)._replace(chance=np.add.reduceat(outcomes.chance, firsts))
