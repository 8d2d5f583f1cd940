"""Where episodes begin and end, and slices within them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay import _arguments, _generated
from hilbertc.replay._recording import as_one_step, uncompiled
from hilbertc.replay._rings import Ring, as_ids
from hilbertc.replay._sharing import in_parts
from hilbertc.replay._tensors import Tensor, as_array, like


@uncompiled
def find_start_stop_traj(
    *,
    trajectory: Tensor | None = None,
    end: Tensor | None = None,
    at_capacity: bool,
    cursor: int | range | Tensor | None = None,
    device: object = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the first row, last row and length of each episode in a buffer.

    Args:
        trajectory: episode ids, [T, *batch]. An episode ends wherever the id changes.
        end: instead of ids, flags [T, *batch] that mark the last step of each episode.
        at_capacity: whether the buffer is full, so that an episode may wrap round to row 0.
            Otherwise row T - 1 ends one.
        cursor: the row written last, which ends an episode in every lane of a full buffer.
            A range or a tensor means its last item.
        device: accepted for TorchRL's sake. The search always runs on the CPU.

    Returns:
        int64 `(start, stop, lengths)`. The first two are [episodes, 1 + len(batch)]: a row, then
        the lane's coordinates. `stop` is inclusive, and below `start` for an episode that wraps.
    """
    if (trajectory is None) == (end is None):
        raise TypeError("give exactly one of `trajectory` and `end`")
    name, given = ("trajectory", trajectory) if end is None else ("end", end)
    start, stop, lengths = as_one_step(
        "find_start_stop_traj", _episodes, name, given, at_capacity, cursor
    )
    return like(start, given), like(stop, given), like(lengths, given)


@uncompiled
def sampled_slices(
    done: Tensor,
    length: int,
    draws: Tensor,
    *,
    at_capacity: bool,
    cursor: int | range | Tensor | None = None,
    pad: bool = False,
) -> Tensor:
    """Return the rows of one slice for each draw, as int64 [len(draws), length].

    No slice crosses the end of an episode or the cursor, and all others are equally likely.

    Args:
        done: flags that mark the last step of each episode: [T], or [T, lanes] for parallel
            environments. A last axis of size 1 is ignored. With lanes, the result has a last axis
            of pairs (row, lane).
        length: the steps in a slice.
        draws: uniform numbers in [0, 1).
        at_capacity: whether the buffer is full, so that a slice may wrap round to row 0.
        cursor: the row written last. Unless the buffer is full, later rows were never written.
        pad: whether an episode shorter than `length` gives one slice, which repeats its last row.
            The result is then `(rows, mask)`, where the mask is false for those repeats.
    """
    given = done, length, draws, at_capacity, cursor, bool(pad)
    rows, real = as_one_step("sampled_slices", _slices, *given)
    return (like(rows, done, draws), like(real, done, draws)) if pad else like(rows, done, draws)


def _episodes(
    name: str, given: Tensor, at_capacity: bool, cursor: Any
) -> tuple[NDArray[np.int64], ...]:
    signal = _arguments.numbers(given, name) if name == "end" else _ids(given)
    if not signal.ndim or not len(signal):
        raise ValueError(f"`{name}` needs at least one row, but its shape is {signal.shape}")
    flags = _arguments.refuse_gaps(signal, name) if name == "end" else _changes(signal)
    row = _arguments.cursor_row(cursor, len(flags)) if at_capacity else len(flags) - 1
    lanes, starts, stops, lengths = _bounds(flags, row)
    lane = _coordinates(lanes, flags.shape[1:])
    return _beside(starts, lane), _beside(stops, lane), lengths


def _slices(
    done: Tensor, length: int, draws: Tensor, at_capacity: bool, cursor: Any, pad: bool
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    ring = Ring(done, at_capacity, cursor)
    steps, uniforms = _arguments.count(length, "length"), _arguments.vector(draws, "draws")
    lanes, starts, _, lengths = _bounds(ring.done, ring.cursor)
    lanes, rows, real = _generated.slices(lanes, starts, lengths, ring.size, steps, uniforms, pad)
    return as_ids(ring.index(rows, lanes, uniforms.shape)), real


def _ids(given: Tensor) -> NDArray[Any]:
    """NumPy reads a list as float64 if only some of its integers fit int64, which merges ids."""
    ids = as_array(given, "trajectory")
    if ids.dtype.kind in "mM" and np.isnat(ids).any():
        raise ValueError("`trajectory` holds NaT, which is no episode's id")
    if ids.dtype.kind == "f" and np.isnan(ids).any():
        raise ValueError("`trajectory` holds NaN, which is no episode's id")
    is_rounded = isinstance(given, list | tuple) and ids.dtype.kind == "f"
    return np.array(given, object) if is_rounded else ids


def _changes(ids: NDArray[Any]) -> NDArray[np.bool_]:
    """Flag the rows whose id differs from the next row's. As float64, large ids would merge."""
    changes = np.empty_like(ids, np.bool_)
    own, following, out = ids[:-1], ids[1:], changes[:-1]
    in_parts(lambda at: np.not_equal(own[at], following[at], out=out[at]), len(own), own.nbytes)
    changes[-1] = ids[-1] != ids[0]
    return changes


def _bounds(flags: NDArray[Any], cursor: int) -> tuple[NDArray[np.int64], ...]:
    """Return each episode's lane, first row, last row and length. Lanes are in TorchRL's order."""
    if flags.size == len(flags):
        starts, stops, lengths = _generated.bounds(flags.reshape(-1), cursor)
        return np.zeros_like(starts), starts, stops, lengths
    ends = _lane_by_lane(flags).reshape(-1, len(flags))
    if cursor == _arguments.NO_CURSOR:
        cuts = _generated.lane_cuts(ends.T, cursor)
        ends[cuts >= 0, cuts[cuts >= 0]] = True
    else:
        ends[:, cursor] = True
    return _generated.bounds_by_lane(ends.reshape(-1), len(flags))


def _coordinates(lanes: NDArray[np.int64], batch: tuple[int, ...]) -> list[Any]:
    """Return where lanes lie along each batch axis. The last axis changes slowest."""
    if len(batch) < 2:
        return [lanes] if batch else []
    last, *others = np.unravel_index(lanes, (batch[-1], *batch[:-1]))
    return [*others, last]


def _lane_by_lane(flags: NDArray[Any]) -> NDArray[np.bool_]:
    """Return a copy in which time and the last axis change places. TorchRL orders lanes so."""
    swapped = flags.swapaxes(0, -1)
    if not flags.flags.c_contiguous:
        return swapped.astype(np.bool_, "C")
    # Few flags are set, so moving just those is quicker than a transpose.
    laid, flagged = np.zeros(swapped.shape, np.bool_), _generated.flagged(flags.reshape(-1))
    laid.swapaxes(0, -1)[np.unravel_index(flagged, flags.shape)] = True
    return laid


def _beside(rows: NDArray[np.int64], lane: list[Any]) -> NDArray[np.int64]:
    """Return a line for each row: the row, then its lane's coordinates."""
    if not lane:
        return rows.reshape(-1, 1)
    lines = np.empty((len(rows), 1 + len(lane)), np.int64)
    for at, column in enumerate([rows, *lane]):
        lines[:, at] = column
    return lines
