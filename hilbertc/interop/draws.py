"""Uniform draws that any worker can make for any episode."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hilbertc.extras import needing

if TYPE_CHECKING:
    from dask.array import Array

_DRAWS_A_CHUNK = 2**22


def uniform_draws(
    seed: int, shape: int | Sequence[int], *, chunks: int | None = None, first: int = 0
) -> Array:
    """Return a lazy Dask array of draws from [0, 1), with an episode in each row.

    It equals `np.random.default_rng(seed).random(shape)` bit for bit, however it is split up.
    `chunks` is the number of episodes in a chunk, by default about 32 MB of them. `first` is the
    number of the first episode, for carrying on from an earlier run.
    """
    with needing("clusters", "uniform_draws", "dask"):
        import dask.array as da

    sizes = [_whole("a size", each) for each in (shape if np.iterable(shape) else [shape])]
    if not sizes:
        raise ValueError("the shape starts with the number of episodes, so it cannot be empty")
    episodes, *own = sizes
    if chunks is None:
        chunks = max(_DRAWS_A_CHUNK // max(math.prod(own), 1), 1)
    draw = partial(_drawn, _whole("the seed", seed), _whole("first", first), tuple(own))
    numbers = da.arange(episodes, chunks=_whole("chunks", chunks, least=1), dtype=np.int64)
    return da.blockwise(
        draw,
        tuple(range(len(sizes))),
        numbers,
        (0,),
        new_axes=dict(enumerate(own, 1)),
        meta=np.empty((0,) * len(sizes)),
        token="uniform_draws",
    )


def _drawn(
    seed: int, first: int, own: tuple[int, ...], numbers: NDArray[np.int64]
) -> NDArray[np.float64]:
    # A float64 takes one step of the generator, which can jump any number of them at once.
    skipped = (first + int(numbers[0])) * math.prod(own) if len(numbers) else 0
    return np.random.Generator(np.random.PCG64(seed).advance(skipped)).random((len(numbers), *own))


def _whole(name: str, value: object, least: int = 0) -> int:
    if not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)
