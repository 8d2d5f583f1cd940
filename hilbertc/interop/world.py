"""The decision process that every importer returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pandas import DataFrame

Array = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_TABLES = ("chance", "successor", "reward", "ends")


class Lists(NamedTuple):
    """The tables of a sparse world: counts[S, A], and the outcomes by state and then action."""

    counts: Integers
    chance: Array
    successor: Integers
    reward: Array
    ends: Flags


@dataclass(frozen=True, eq=False, repr=False)
class World:
    """A finite decision process, in each of the forms that the prelude takes.

    `chance`, `successor`, `reward` and `ends` are tables [S, A, K], padded with chance 0, and
    `*world` unpacks them in that order. An importer builds them only when one is first read.
    `start` is the first state's distribution. `states` and `actions` give the name that each
    position had in the source.
    """

    chance: Array
    successor: Integers
    reward: Array
    ends: Flags
    start: Array
    states: Sequence[Any] = field(default=(), kw_only=True)
    actions: Sequence[Any] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        for name, count in zip(("states", "actions"), np.shape(self.chance), strict=False):
            vars(self)[name] = list(getattr(self, name)) or list(range(count))

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.chance, self.successor, self.reward, self.ends))

    def __repr__(self) -> str:
        return f"<World of {len(self.states)} states and {len(self.actions)} actions>"

    if not TYPE_CHECKING:  # or a type checker would allow any attribute

        def __getattr__(self, name: str) -> NDArray[Any]:
            if name not in _TABLES or "_lists" not in vars(self):
                raise AttributeError(f"'World' object has no attribute {name!r}")
            vars(self).update(zip(_TABLES, _padded(vars(self)["_lists"]), strict=True))
            return vars(self)[name]

    def sparse(self) -> tuple[Integers, Array, Integers, Array, Flags]:
        """Return (counts, chance, successor, reward, ends), the sparse form of `Prelude.Worlds`."""
        # Once there are tables they are the truth, since the caller may have edited them.
        if "chance" not in vars(self):
            lists: Lists = vars(self)["_lists"]
            return lists
        if any(map(np.ma.is_masked, self)):
            raise ValueError("a table of this World has masked entries; fill them first")
        chance, successor, reward, ends = map(np.asarray, self)
        happens = chance != 0
        columns = chance[happens], successor[happens], reward[happens], ends[happens] != 0
        return Lists(happens.sum(-1), *columns)

    def dense(self) -> tuple[Array, Array]:
        """Return p[S + 1, A, S + 1] and r[S + 1, A], for `Prelude.Decisions`.

        Every outcome that ends leads to the extra last state, which is unpaid and absorbing. The
        successor that the source names there may be neither.
        """
        counts, chance, successor, reward, ends = self.sparse()
        states, actions = counts.shape
        p, r = np.zeros((states + 1, actions, states + 1)), np.zeros((states + 1, actions))
        s, a = _owners(counts)
        # A row may name one successor twice, so add rather than assign.
        np.add.at(p, (s, a, np.where(ends, states, successor)), chance)
        np.add.at(r, (s, a), chance * np.where(chance == 0, 0, reward))
        r[:states][counts == 0] = -np.inf
        p[states, :, states] = 1
        return p, r

    def frame(self, /, **columns: Any) -> "DataFrame":
        """Return a pandas DataFrame of these columns, indexed by the names of the states.

        A column has an entry for each state, or is one number. It may also have a last entry for
        the extra state of `dense`, which is left out. The column `action` holds positions, as a
        solver gives them, and shows the names of those actions.
        """
        from hilbertc.interop.frames import frame_of  # which imports this file

        return frame_of(self.states, self.actions, columns)


def listed_world(lists: Lists, start: Array, states: list[Any], actions: list[Any]) -> World:
    """Return a world that has no padded tables yet."""
    world = object.__new__(World)
    vars(world).update(_lists=lists, start=start, states=states, actions=actions)
    return world


def _owners(counts: Integers) -> tuple[Integers, Integers]:
    """Return the state and the action of each outcome."""
    return np.divmod(np.arange(counts.size).repeat(counts.ravel()), counts.shape[1])


def _padded(lists: Lists) -> list[NDArray[Any]]:
    counts, *columns = lists
    filled = np.arange(counts.max()) < counts[..., None]
    tables = [np.zeros(filled.shape, column.dtype) for column in columns]
    for table, column in zip(tables, columns, strict=True):
        table[filled] = column
    tables[_TABLES.index("reward")][counts == 0] = -np.inf
    return tables
