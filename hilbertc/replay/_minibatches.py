"""Stacks and returns for just the sampled steps of a buffer, at a cost that ignores its size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.replay import _arguments, _generated
from hilbertc.replay._copies import gathered
from hilbertc.replay._padding import Padding, filler, is_same
from hilbertc.replay._recording import as_one_step, uncompiled
from hilbertc.replay._rings import Ring, as_ids
from hilbertc.replay._tensors import Tensor, as_table, in_precision_of, is_torch, like, shape_of

_FIRST_WINDOW = 64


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
    """Return the stack of N frames that ends at each of some rows, as [K, N, *frame].

    No stack reaches across the end of an episode or the cursor. Only the frames returned are read,
    so the buffer may be huge, or mapped from a file.

    Args:
        frames: the buffer, [T, *frame] or [T, lanes, *frame]. The result has its dtype.
        done: flags that mark the last step of each episode: [T], or [T, lanes] for parallel
            environments. A last axis of size 1 is ignored.
        ids: the rows [K], each from 0. With lanes, pairs (row, lane), [K, 2] or [..., 2].
        N: the frames in a stack.
        at_capacity: whether the buffer is full, so that a stack may wrap round from row T - 1.
        cursor: the row written last. Unless the buffer is full, later rows were never written.
        padding: as for `cat_frames`.
        padding_value: as for `cat_frames`.
    """
    table, N = as_table(frames, "frames"), _arguments.count(N, "N")
    padded, *index = as_one_step(
        "stacked_batch", _stack_rows, shape_of(table), done, ids, N, at_capacity, cursor
    )
    table = like(table, table, padded)
    fill = None if is_same(padding) else filler(padding_value, table)
    return like(gathered(table, fill, is_torch(frames), tuple(index), padded), frames, done, ids)


@uncompiled
def step_returns(
    rewards: Tensor,
    done: Tensor,
    terminated: Tensor,
    ids: Tensor,
    n: int,
    gamma: float,
    *,
    at_capacity: bool,
    cursor: int | range | Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the n-step reward from some rows, the last row used, and the discount after that.

    A learner's target is `reward + discount * value(next_state[last])`. A sum stops early at the
    end of an episode, and at the cursor.

    Args:
        rewards: what each step paid, shaped as `done`.
        done: as for `stacked_batch`.
        terminated: flags for the episodes that ended for good, rather than at a time limit.
        ids: as for `stacked_batch`.
        n: the most rewards in a sum.
        gamma: the discount for one step, from 0 to 1.
        at_capacity: whether the buffer is full, so that a sum may wrap round to row 0.
        cursor: the row written last. Unless the buffer is full, later rows were never written.

    Returns:
        `(reward, last, discount)`. `last` is int64 and shaped as `ids`. The discount is 0 after a
        termination, and otherwise gamma to the power of the number of rewards. The two are float32
        for rewards that are floats of that size or less, and otherwise float64.
    """
    table, n = as_table(rewards, "rewards"), _arguments.count(n, "n")
    table = _arguments.numbers_in_place(table, "rewards")
    if getattr(gamma, "requires_grad", False):
        raise TypeError("`step_returns` has no derivative in `gamma`: pass `gamma.detach()`")
    given = shape_of(table), done, terminated, ids, n, gamma, at_capacity, cursor
    weights, last, discount, *index = as_one_step("step_returns", _return_weights, *given)
    table = like(table, table, weights)
    if table.ndim > len(index):
        table = table[..., 0]
    # A reward past the end is left out even if it is NaN.
    window = gathered(table, 0, is_torch(rewards), tuple(index), weights == 0)
    if is_torch(window):
        weights = like(in_precision_of(table, weights), window)
    with np.errstate(all="ignore"):
        reward = in_precision_of(table, (window * weights).sum(-1))
    models = rewards, done, terminated, ids, reward
    discount = in_precision_of(table, discount)
    return like(reward, *models), like(last, *models), like(discount, *models)


def _stack_rows(
    shape: tuple[int, ...], done: Tensor, ids: Tensor, N: int, at_capacity: bool, cursor: Any
) -> tuple[NDArray[Any], ...]:
    """Return which slots are padding, then an index of the frames that fill them all."""
    ring = Ring(done, at_capacity, cursor)
    if shape[: len(ring.steps)] != ring.steps:
        held = " and ".join(map("{} {}".format, ring.steps, ("rows", "lanes")))
        raise ValueError(f"`done` has {held}, but `frames` is {shape}")
    newest, lanes, layout = ring.ids(ids)
    cursors = ring.cursors(bool((newest < N - 1).any()))
    if ring.is_single:  # quicker for a small minibatch
        rows, padded = _generated.stacks(ring.done[:, 0], newest, N, cursors[0])
    else:
        rows, padded = _generated.lane_stacks(ring.done, newest, lanes, N, cursors)
    return padded.reshape(*layout, N), *ring.index(rows, lanes, layout)


def _return_weights(
    shape: tuple[int, ...],
    done: Tensor,
    terminated: Tensor,
    ids: Tensor,
    n: int,
    gamma: float,
    at_capacity: bool,
    cursor: Any,
) -> tuple[NDArray[Any], ...]:
    """Return the weights of rewards, the last ids, the discounts, then an index of the rewards."""
    ring = Ring(done, at_capacity, cursor)
    ring.check_one_a_step(shape, "rewards")
    final, gamma = ring.other_flags(terminated, "terminated"), _arguments.real(gamma, "gamma")
    first, lanes, layout = ring.ids(ids)
    # A huge n means "to the episode's end", so look further only while some sum fills its window.
    width = min(n, _FIRST_WINDOW)
    while True:
        cursors = ring.cursors(bool((first > ring.size - width).any()), final)
        found = _generated.returns(ring.done, final, first, lanes, width, gamma, cursors)
        rows, weights, last, discount = found
        if width >= min(n, ring.size) or (last != rows[:, -1]).all():
            break
        width = min(n, 4 * width)
    index = ring.index(rows, lanes, layout)
    last_ids = as_ids(ring.index(last, lanes, layout))
    return weights.reshape(index[0].shape), last_ids, discount.reshape(layout), *index
