"""Which row fills each slot of a trajectory's stacks, once its lanes are laid end to end.

`steps` is the shape [*batch, T], and `mask` is None or broadcasts to [*batch, T, N].
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay import _generated

# With no mask the shape decides the slots, so the last few answers are kept, if they are small.
_MOST_SLOTS_KEPT = 1 << 16


class Slots(NamedTuple):
    """A row for each slot, and the slots that take the padding value instead. Do not write them."""

    rows: NDArray[np.int64]
    blank: NDArray[np.bool_]  # broadcasts to `rows`


def every_stack(steps: tuple[int, ...], n: int, repeats: bool, mask: NDArray[Any] | None) -> Slots:
    """Return the slots of all the stacks, as [*batch, T, N]."""
    if mask is None:
        return _first_stacks(steps, steps[-1], n, repeats)
    return _in_lanes(_first_rows(steps), _sources(mask, repeats))


def padded_stacks(
    steps: tuple[int, ...], n: int, repeats: bool, mask: NDArray[Any] | None
) -> tuple[tuple[Any, ...], Slots]:
    """Return an index of the steps whose stacks are not the n rows up to them, and their slots.

    T must be at least n - 1.
    """
    if mask is None:
        return (*map(slice, steps[:-1]), slice(n - 1)), _first_stacks(steps, n - 1, n, repeats)
    windows = np.broadcast_to(mask, (*steps, n)).reshape(-1, n)
    is_padded = np.zeros(steps, np.bool_)
    is_padded[..., : n - 1] = True
    is_padded.put(np.flatnonzero(windows) // n, True)  # `any` is slow along a short axis
    rows = np.flatnonzero(is_padded)
    index = np.unravel_index(rows, steps)
    at = index[-1]
    # The prelude takes these for steps 0, 1, 2, …, as the first n - 1 are. The rest must move.
    sources = _sources(windows.take(rows, 0), repeats)
    moved = np.where(sources < 0, sources, sources + (at - np.arange(len(at)))[:, None])
    return index, _in_lanes(rows - at, moved)


def _first_stacks(steps: tuple[int, ...], count: int, n: int, repeats: bool) -> Slots:
    """Return the slots of the first stacks in every lane, each lane one episode."""
    is_small = max(math.prod(steps[:-1]), 1) * count * n <= _MOST_SLOTS_KEPT
    return (_kept if is_small else _kept.__wrapped__)(steps, count, n, repeats)


@functools.lru_cache(maxsize=4)
def _kept(steps: tuple[int, ...], count: int, n: int, repeats: bool) -> Slots:
    padded = _generated.padding(np.zeros(count, np.bool_), n)
    return _in_lanes(_first_rows(steps), _sources(padded, repeats))


def _first_rows(steps: tuple[int, ...]) -> NDArray[np.int64]:
    return np.arange(math.prod(steps[:-1])).reshape(*steps[:-1], 1) * steps[-1]


def _in_lanes(firsts: NDArray[np.int64], sources: NDArray[np.int64]) -> Slots:
    return Slots(firsts[..., None] + np.maximum(sources, 0), sources < 0)


def _sources(padded: NDArray[Any], repeats: bool) -> NDArray[np.int64]:
    """Return the step that fills each slot, which is negative for a blank."""
    return _generated.repeated(padded) if repeats else _generated.blanked(padded)
