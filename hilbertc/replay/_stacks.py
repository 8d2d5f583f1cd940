"""Stacks of successive frames, for every step of a trajectory."""

import functools
import math

from hilbertc.replay import _arguments, _generated
from hilbertc.replay._copies import gathered, has_short_rows, joined, windows_of
from hilbertc.replay._padding import Padding, filler, is_same
from hilbertc.replay._recording import is_recording, uncompiled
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
    if time == len(shape) - 1 and mask is None:
        _arguments.refuse_single_steps("tensor", shape, "pass `time_dim=-2`")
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
    flags, N = _arguments.numbers_in_place(done, "done"), _arguments.count(N, "N")
    if not flags.ndim:
        raise ValueError("`done` must have shape [*batch, T], but it is a scalar")
    _arguments.refuse_single_steps("done", shape_of(flags), "pass `done[..., 0]`")
    if is_recording() and is_torch(flags):
        from hilbertc.replay import _graph_stacks

        return _graph_stacks.stack_mask(flags, N)
    return _stack_mask(flags, N)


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
    mask = None if done_mask is None else _flags(done_mask, "done_mask")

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
    gather = functools.partial(gathered, table, fill, from_torch)
    if slides:
        # Most stacks are a run of rows, which is quicker to copy as one than row by row.
        stacks = windows_of(table, N, from_torch).reshape(*steps, N, *frame)
        stacks[padded] = gather((rows,), blank)
    elif end_to_end:
        # The frames of a stack lie end to end in the result, so one gather writes all of it.
        stacks = gather((rows,), blank)
    else:
        stacks = joined([gather((rows[..., at],), blank[..., at]) for at in range(N)], axis)
    return like(stacks.reshape(*shape[:axis], N * shape[axis], *shape[axis + 1 :]), tensor)


@uncompiled
def _stack_mask(done: Tensor, N: int) -> Tensor:
    return like(_generated.padding(_flags(done, "done"), N), done)


def _flags(given: Tensor, name: str) -> Tensor:
    return _arguments.refuse_gaps(as_array(given, name), name)


def _axis(dim: int, name: str, shape: tuple[int, ...]) -> int:
    if (number := _arguments.integer(dim, name)) >= 0:
        raise ValueError(f"`{name}` must be negative, counting from the last axis, not {number}")
    if number < -len(shape):
        raise ValueError(f"`{name}` is {number}, but the frames have shape {shape}")
    return len(shape) + number


def _window_mask(done_mask: Tensor, steps: tuple[int, ...], N: int) -> Tensor:
    """Return a mask as [..., T, N], with axes that broadcast to `steps`."""
    mask = _arguments.numbers_in_place(done_mask, "done_mask")
    shape = given = shape_of(mask)
    if len(shape) == len(steps) + 2 and shape[-2] == 1:
        mask, shape = mask[..., 0, :], (*shape[:-2], shape[-1])
    sizes = zip(shape[-3::-1], steps[-2::-1], strict=False)
    shared = len(shape) <= len(steps) + 1 and all(size == full or size == 1 for size, full in sizes)
    if shape[-2:] != (steps[-1], N) or not shared:
        wanted = f"{(*steps, N)} or {(*steps, 1, N)}"
        raise ValueError(f"`done_mask` must have shape {wanted}, not {given}")
    return mask
