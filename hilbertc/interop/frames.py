"""Showing a solver's results as a pandas DataFrame, under the names that the user gave."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.extras import needing
from hilbertc.interop.foreign import is_pandas
from hilbertc.interop.labels import arranged

if TYPE_CHECKING:
    from pandas import DataFrame


def frame_of(
    states: Sequence[Any], actions: Sequence[Any], columns: Mapping[str, Any]
) -> DataFrame:
    with needing("pandas", "World.frame", "pandas"):
        import pandas as pd

    values = {name: _column(name, given, states) for name, given in columns.items()}
    if "action" in values:
        positions = _action_positions(values["action"], states, len(actions))
        values["action"] = pd.Index(actions, tupleize_cols=False).take(positions).array
    lengths = {len(each) if isinstance(each, tuple) else 0 for each in states}
    if len(lengths) == 1 and min(lengths) > 1:
        return pd.DataFrame(values, pd.MultiIndex.from_tuples(states))
    return pd.DataFrame(values, pd.Index(states, name="state", tupleize_cols=False))


def _column(name: str, given: Any, states: Sequence[Any]) -> NDArray[Any]:
    """Return an entry for each state, in their order."""
    if is_pandas(given) or isinstance(given, Mapping):
        given = arranged(given, [list(states)], f"World.frame: `{name}`")
    column: NDArray[Any] = np.asanyarray(given)
    if not column.ndim:
        return column.repeat(len(states))
    if column.shape not in ((len(states),), (len(states) + 1,)):
        raise ValueError(
            f"World.frame: `{name}` has shape {column.shape}, but a column has one entry for each"
            f" of the {len(states)} states"
        )
    return column[: len(states)]


def _action_positions(column: NDArray[Any], states: Sequence[Any], count: int) -> NDArray[Any]:
    is_position = np.isin(column, range(count)) & ~np.ma.getmaskarray(column)
    if not is_position.all():
        at = int(is_position.argmin())
        raise ValueError(
            f"World.frame: `action` must hold positions from 0 to {count - 1}, as a solver gives"
            f" them, but has {column.tolist()[at]!r} for the state {states[at]!r}"
        )
    return np.asarray(column, np.intp)
