"""Printing what a program traces."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .calls import _in_whole_batch, _Value


def _shown(x: _Value) -> str:
    if np.ndim(x):
        return f"[{', '.join(map(_shown, x))}]"
    return repr(float(x) + 0.0).removesuffix(".0")


def _print_trace(parts: Sequence[Any], instance: Sequence[Any] = ()) -> None:
    """Print text and whole values as one line, for an instance of the batch if any."""
    position = _in_whole_batch(instance)
    label = f"instance {position}: " if position else ""
    text = "".join(part if isinstance(part, str) else _shown(part) for part in parts)
    sys.stderr.write(f"{label}{text}\n")


def _trace(within: Any, *parts: Any, where: _Value = True) -> None:
    """Print a line for each instance in a batch or a chunk. A value comes with its rank."""
    is_batch = isinstance(within, tuple)
    shape = within if is_batch else within.shape
    grid = np.indices(shape, sparse=True) if is_batch else within.instance()

    def at(cell: Any, x: _Value, rank: int = 0) -> _Value:
        return np.broadcast_to(x, shape + np.shape(x)[np.ndim(x) - rank :])[tuple(cell)]

    for cell in np.argwhere(np.broadcast_to(where, shape)):
        shown = [part if isinstance(part, str) else at(cell, *part) for part in parts]
        _print_trace(shown, [at(cell, axis) for axis in grid])
