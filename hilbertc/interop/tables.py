"""A table with one row for each outcome, as people keep one."""

import difflib
import itertools
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np

from hilbertc.interop.columns import Names, flags, numbered, numbers
from hilbertc.interop.lookalikes import check_terminals
from hilbertc.interop.outcomes import Outcomes, world_of
from hilbertc.interop.world import Flags, Integers, World

_OPTIONAL = ("reward", "ends")


def from_table(
    table: Any,
    state: Hashable = "state",
    action: Hashable = "action",
    successor: Hashable = "successor",
    chance: Hashable = "chance",
    reward: Hashable = "reward",
    ends: Hashable = "ends",
) -> World:
    """Read a pandas DataFrame, or a mapping of columns, in which each row is an outcome.

    The other arguments name columns, whatever their case. Without `reward` nothing is paid, and
    without `ends` only a terminal state ends an episode: one that is only ever a successor.
    States and actions may be numbers, strings or tuples, and are put in sorted order. The chances
    of an outcome that is listed twice add up. Raises `ValueError`, naming the row or the state and
    action, for a table that is incomplete, whose chances are no distributions, or in which it is
    unclear whether two names are one.
    """
    headings = {"state": state, "action": action, "successor": successor, "chance": chance}
    sheet = _Sheet(table, headings | {"reward": reward, "ends": ends})
    outcomes, states, actions = sheet.read()
    terminal = np.flatnonzero(np.bincount(outcomes.state, minlength=len(states)) == 0).tolist()
    check_terminals(states, terminal)
    return world_of("from_table", _merged(outcomes, len(states), len(actions)), states, actions)


class _Sheet:
    """The columns that matter, by their role."""

    def __init__(self, table: Any, wanted: dict[str, Hashable]) -> None:
        if not hasattr(table, "items"):
            raise TypeError(
                "from_table: expected a pandas DataFrame or a mapping of columns, not"
                f" {type(table).__name__}; read a file with pandas.read_csv first"
            )
        self._labels = getattr(table, "index", None)
        found = {role: _column(table, role, heading) for role, heading in wanted.items()}
        self._headings = {role: each[0] for role, each in found.items() if each}
        self._columns = {role: each[1] for role, each in found.items() if each}
        lengths = {self._headings[role]: len(column) for role, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"from_table: the columns differ in length: {lengths}")

    def read(self) -> tuple[Outcomes, list[Any], list[Any]]:
        """Return the outcomes of the rows that are not empty, the states, and the actions."""
        names = {role: Names(self._columns[role]) for role in ("state", "action", "successor")}
        blanks = {role: each.codes < 0 for role, each in names.items()}
        values = dict.fromkeys(_OPTIONAL, np.zeros(len(blanks["state"])))
        for role, reader in (("chance", numbers), ("reward", numbers), ("ends", flags)):
            if role in self._columns:
                values[role], blanks[role] = reader(self._columns[role])
        filled = ~np.logical_and.reduce(list(blanks.values()))
        if not filled.any():
            raise ValueError("from_table: the table has no rows")
        for role, blank in blanks.items():
            if (blank & filled).any():
                raise ValueError(f"from_table: {self._place(role, blank & filled)} is blank")
        chance, reward, ends = values["chance"], values["reward"], values["ends"]
        self._require(
            "chance", ~filled | ((chance >= 0) & (chance < 1.001)), "a number from 0 to 1"
        )
        self._require("reward", ~filled | (reward < np.inf), "a finite number or -inf")
        self._require("ends", ~filled | (ends == 0) | (ends == 1), "true or false, or 1 or 0")
        states, (s, t) = self._numbered(names, "state", "successor")
        actions, (a,) = self._numbered(names, "action")
        outcomes = Outcomes(s, a, chance, t, reward, ends == 1)
        return outcomes if filled.all() else outcomes.at(filled), states, actions

    def _numbered(self, names: dict[str, Names], *roles: str) -> tuple[list[Any], list[Integers]]:
        return numbered([(self._headings[role], names[role]) for role in roles])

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


def _plain(heading: Hashable) -> str:
    return " ".join(str(heading).split()).casefold()


def _column(table: Any, role: str, wanted: Hashable) -> tuple[Hashable, Any] | None:
    """Return the heading and cells of a column, or None if it may be absent and is."""
    if wanted is None and role in _OPTIONAL:
        return None
    found = [(heading, x) for heading, x in table.items() if _plain(heading) == _plain(wanted)]
    found = [each for each in found if each[0] == wanted] or found
    if len(found) > 1:
        raise ValueError(
            f"from_table: {len(found)} columns are called {wanted!r}; drop all but one"
        )
    if found:
        heading, cells = found[0]
        if isinstance(cells, str) or not np.iterable(cells):
            raise TypeError(f"from_table: column {heading!r} must have a cell for each row")
        return heading, cells if hasattr(cells, "dtype") else _listed(cells)
    if role not in _OPTIONAL or wanted != role:
        raise ValueError(
            f"from_table: there is no column {wanted!r} among {list(table.keys())}; say which to"
            f" use with {role}=…"
        )
    if near := difflib.get_close_matches(role, map(_plain, table.keys()), 1, 0.85):
        advice = f"pass {role}={near[0]!r} to use it, or {role}=None"
        warnings.warn(f"from_table: column {near[0]!r} is ignored; {advice}", stacklevel=4)
    return None


def _listed(cells: Any) -> list[Any]:
    """Return the cells in order. `DataFrame.to_dict` keys them by row."""
    return list(cells.values() if isinstance(cells, dict) else cells)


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
