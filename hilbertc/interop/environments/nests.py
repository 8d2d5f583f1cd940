"""The arrays in what a doorway takes or gives: a dict, a tuple or one array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def arrays_in(nest: Any, name: str) -> dict[str, Any]:
    """Return each array by its path, such as `state.ball[0]`."""
    if isinstance(nest, dict):
        parts = [(value, f"{name}.{key}") for key, value in nest.items()]
    elif isinstance(nest, tuple):
        parts = [(value, f"{name}[{at}]") for at, value in enumerate(nest)]
    else:
        return {name: nest}
    return {path: array for part in parts for path, array in arrays_in(*part).items()}


def with_rows(nest: Any, rows: NDArray[np.intp], source: Any) -> Any:
    """Return a nest with some rows taken from another, overwriting its arrays where it can."""
    if isinstance(nest, np.ndarray):
        if nest.dtype != source.dtype:  # such as a mask from `step`, and numbers from `reset`
            nest = nest.astype(np.result_type(nest, source), copy=False)
        # Each of these is the quicker way to read such rows.
        nest[rows] = source[rows] if source.ndim == 1 else source.take(rows, 0)
        return nest
    if isinstance(nest, dict):
        return {key: with_rows(value, rows, source[key]) for key, value in nest.items()}
    return tuple(with_rows(value, rows, other) for value, other in zip(nest, source, strict=True))


def as_rows(nest: Any, count: int, name: str) -> Any:
    """Return a nest of arrays, each of which must have so many rows."""
    if isinstance(nest, dict):
        return {key: as_rows(value, count, f"{name}.{key}") for key, value in nest.items()}
    if isinstance(nest, tuple):
        return tuple(as_rows(value, count, f"{name}[{at}]") for at, value in enumerate(nest))
    if np.shape(nest)[:1] != (count,):
        raise ValueError(
            f"`{name}` must have a row for each of the {count} environments, but has shape"
            f" {np.shape(nest)}"
        )
    return np.asarray(nest)
