"""Stacks of successive frames."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay import _arguments, _generated
from hilbertc.replay._copies import has_short_rows, joined, rows_of, windows_of
from hilbertc.replay._padding import Padding, filler, is_same
from hilbertc.replay._recording import as_one_step, is_recording, uncompiled
from hilbertc.replay._slots import every_stack, padded_stacks
from hilbertc.replay._tensors import Tensor, as_array, as_table, is_torch, like, shape_of


def cat_frames(
    tensor: Tensor,
    N: int,
    dim: int,
    *,
    padding: Padding = "same",
    padding_value: float = 0.0,
    time_dim: int = -1,
    done_mask: Tensor | None = None,
) -> Tensor:
    """Return, for every step, its frame and the N - 1 before it, joined along `dim`, oldest first.

    Args:
        tensor: the frames. The result has their dtype, and N times their size along `dim`.
        N: the frames in a stack.
        dim: the axis along which to join them. It must be negative.
        padding: what fills a slot from before the episode began: its first frame ("same"), or
            `padding_value` ("constant").
        padding_value: a number that the dtype can hold.
        time_dim: the axis of time. It must be negative, and the axes before it are batch axes.
        done_mask: which slots are padding, [*batch, T, N] or [*batch, T, 1, N], as from
            `done_to_mask`. Without it, the frames are one episode.
    """
    frames = tensor if is_torch(tensor) else as_array(tensor, "tensor")
    N, repeats, shape = _arguments.count(N, "N"), is_same(padding), shape_of(frames)
    axis, time = _axis(dim, "dim", shape), _axis(time_dim, "time_dim", shape)
    mask = None if done_mask is None else _window_mask(done_mask, shape[: time + 1], N)
    if time == len(shape) - 1:
        _arguments.warn_of_single_steps("tensor", shape, "pass `time_dim=-2`")
    if is_recording() and (is_torch(frames) or is_torch(mask)):
        from hilbertc.replay import _graph_stacks

        frames = like(frames, frames, mask)
        fill = 0 if repeats and mask is None else filler(padding_value, frames)
        return _graph_stacks.stacks(frames, N, axis, time, repeats, fill, mask)
    return _copied_stacks(frames, N, axis, time, repeats, padding_value, mask)


def done_to_mask(done: Tensor, N: int) -> Tensor:
    """Return the `done_mask` for `cat_frames`: which slots of each stack precede its episode.

    `done` is [*batch, T], in order of time, and marks the last step of each episode. The result is
    bool [*batch, T, N].
    """
    flags, N = _flags(done, "done"), _arguments.count(N, "N")
    if not flags.ndim:
        raise ValueError("`done` must have shape [*batch, T], but it is a scalar")
    _arguments.warn_of_single_steps("done", shape_of(flags), "pass `done[..., 0]`")
    if is_recording() and is_torch(flags):
        from hilbertc.replay import _graph_stacks

        return _graph_stacks.stack_mask(flags, N)
    return _stack_mask(flags, N)


@uncompiled
def stacked_batch(
    frames: Tensor,
    done: Tensor,
    ids: Tensor,
    N: int,
    *,
    at_capacity: bool,
    cursor: int | range | Tensor | None = None,
    padding: Padding = "same",
    padding_value: float = 0.0,
) -> Tensor:
    """Return the stack of N frames that ends at each of some rows, as [len(ids), N, *frame].

    No stack reaches across the end of an episode or the cursor. Only the frames returned are read,
    so the buffer may be huge, or mapped from a file.

    Args:
        frames: the buffer, [T, *frame]. The result has its dtype.
        done: flags, [T] or [T, 1], that mark the last step of each episode.
        ids: the rows, each from 0.
        N: the frames in a stack.
        at_capacity: whether the buffer is full, so that a stack may wrap round from row T - 1.
        cursor: the row written last. Unless the buffer is full, later rows were never written.
        padding: as for `cat_frames`.
        padding_value: as for `cat_frames`.
    """
    table, N = as_table(frames, "frames"), _arguments.count(N, "N")
    rows, padded = as_one_step(
        "stacked_batch", _stack_rows, shape_of(table), done, ids, N, at_capacity, cursor
    )
    table = like(table, table, rows)
    fill = None if is_same(padding) else filler(padding_value, table)
    return like(_gathered(table, fill, is_torch(frames), rows, padded), frames, done, ids)


@uncompiled
def _copied_stacks(
    tensor: Tensor,
    N: int,
    axis: int,
    time: int,
    repeats: bool,
    padding_value: float,
    done_mask: Tensor | None,
) -> Tensor:
    frames, shape = as_table(tensor, "tensor"), tuple(tensor.shape)
    steps, frame = shape[: time + 1], shape[time + 1 :]
    mask = None if done_mask is None else as_array(done_mask, "done_mask")

    # Merged with the batch axes, time is the first axis of a table whose rows are whole frames.
    table = frames.reshape(math.prod(steps), *frame)
    end_to_end = time < axis and math.prod(shape[time + 1 : axis]) == 1
    slides = end_to_end and shape[time] >= 2 * N and has_short_rows(table)
    if slides:
        padded, (rows, blank) = padded_stacks(steps, N, repeats, mask)
    else:
        rows, blank = every_stack(steps, N, repeats, mask)
    has_blanks = not repeats or (mask is not None and blank.any())
    fill = filler(padding_value, table) if has_blanks else None
    from_torch = is_torch(tensor)
    gathered = functools.partial(_gathered, table, fill, from_torch)
    if slides:
        # Most stacks are a run of rows, which is quicker to copy as one than row by row.
        stacks = windows_of(table, N, from_torch).reshape(*steps, N, *frame)
        stacks[padded] = gathered(rows, blank)
    elif end_to_end:
        # The frames of a stack lie end to end in the result, so one gather writes all of it.
        stacks = gathered(rows, blank)
    else:
        stacks = joined([gathered(rows[..., at], blank[..., at]) for at in range(N)], axis)
    return like(stacks.reshape(*shape[:axis], N * shape[axis], *shape[axis + 1 :]), tensor)


@uncompiled
def _stack_mask(done: Tensor, N: int) -> Tensor:
    # The extra axis keeps the doorway from repeating the warning of `done_to_mask`.
    return like(_generated.padding(as_array(done, "done")[..., None, :], N)[..., 0, :, :], done)


def _stack_rows(
    shape: tuple[int, ...], done: Tensor, ids: Tensor, N: int, at_capacity: bool, cursor: Any
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    flags = _arguments.buffer_flags(done)
    if shape[:1] != flags.shape:
        raise ValueError(f"`done` has {len(flags)} rows, but `frames` is {shape}")
    flags, row = _arguments.ring(flags, at_capacity, cursor)
    newest = _arguments.vector(ids, "ids")
    if row == _arguments.NO_CURSOR and (newest < N - 1).any():
        # This reads every flag, so it waits for a stack that wraps round the ring.
        row = int(_generated.cut(flags, row))
    return _generated.stacks(flags, newest, N, row)


def _gathered(
    table: Tensor,
    fill: Tensor | None,
    from_torch: bool,
    rows: NDArray[np.int64],
    blank: NDArray[np.bool_],
) -> Tensor:
    gathered = rows_of(table, rows, from_torch)
    if fill is None:
        return gathered
    if not is_torch(gathered):
        gathered[np.broadcast_to(blank, rows.shape)] = fill
        return gathered
    blanks = like(blank, gathered)[(..., *[None] * (table.ndim - 1))]
    return gathered.new_full((), fill).where(blanks, gathered)


def _axis(dim: int, name: str, shape: tuple[int, ...]) -> int:
    if (number := _arguments.integer(dim, name)) >= 0:
        raise ValueError(f"`{name}` must be negative, counting from the last axis, not {number}")
    if number < -len(shape):
        raise ValueError(f"`{name}` is {number}, but the frames have shape {shape}")
    return len(shape) + number


def _flags(value: Tensor, name: str) -> Tensor:
    """Return flags as an array, or as the tensor that they are."""
    return value if is_torch(value) and not value.is_complex() else _arguments.numbers(value, name)


def _window_mask(done_mask: Tensor, steps: tuple[int, ...], N: int) -> Tensor:
    """Return a mask as [..., T, N], with axes that broadcast to `steps`."""
    mask = _flags(done_mask, "done_mask")
    shape = given = shape_of(mask)
    if len(shape) == len(steps) + 2 and shape[-2] == 1:
        mask, shape = mask[..., 0, :], (*shape[:-2], shape[-1])
    sizes = zip(shape[-3::-1], steps[-2::-1], strict=False)
    shared = len(shape) <= len(steps) + 1 and all(size == full or size == 1 for size, full in sizes)
    if shape[-2:] != (steps[-1], N) or not shared:
        wanted = f"{(*steps, N)} or {(*steps, 1, N)}"
        raise ValueError(f"`done_mask` must have shape {wanted}, not {given}")
    return mask
