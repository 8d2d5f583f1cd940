"""Running a doorway over the chunks of Dask arrays."""

from __future__ import annotations

import importlib
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hilbertc.extras import needing
from hilbertc.interop.interface import Parameter, intercepted, interface_of
from hilbertc.interop.shipping import Shipped, shipped
from hilbertc.nesting import leaves, nested_like

if TYPE_CHECKING:
    from dask.array import Array


def blockwise(doorway: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a doorway on each chunk of its arguments' batch axes, and return lazy Dask arrays.

    Any argument, or any field of a record, may be a Dask array, and batch axes broadcast as in a
    plain call. The result is a Dask array, or tuples and dicts of them where the doorway returns
    those. Workers need hilbertc, but neither the source nor the generated file.
    """
    with needing("clusters", "blockwise", "dask"):
        importlib.import_module("dask.array")

    task = shipped(doorway)

    def lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        return partial(_by_chunks, replace(task, name=function.__name__), function)

    return intercepted(doorway, lazily)(*args, **kwargs)


def _by_chunks(task: Shipped, doorway: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    import dask.array as da

    interface = interface_of(doorway)
    given = inspect.signature(doorway).bind(*args, **kwargs).args
    call = inspect.unwrap(doorway).__globals__["_Call"](interface.name)
    _check(call, interface.parameters, given)
    arrays = [each if isinstance(each, da.Array) else _numbers(each) for each in given]
    like = _probed(doorway, interface.parameters, arrays)

    # Batch axes are numbered back from −1, as they broadcast, and own axes up from 0. Keeping the
    # own axes in `together`, a block long, lets Dask fuse it with whatever makes its arguments.
    ranks = [each.rank for each in interface.parameters]
    chunks = _batch_chunks(arrays, ranks, call.batch)
    inner = dict.fromkeys(range(max(ranks, default=0)), (1,))
    operands: list[Any] = []
    for x, rank in zip(arrays, ranks, strict=True):
        axes = range(min(rank - x.ndim, 0), min(rank, x.ndim))
        operands += [_chunked(x, axes, chunks), tuple(axes)]
    together = da.blockwise(
        partial(_results, task),
        (*chunks, *inner),
        *operands,
        align_arrays=False,
        adjust_chunks=chunks | inner,
        meta=np.empty((0,) * len(chunks | inner), object),
        token=task.name,
    )

    def picked(at: int, empty: Any) -> Any:
        if len(empty):  # a default that is the same for every instance
            return empty
        own = dict(enumerate(empty.shape[1:], len(inner)))
        return da.blockwise(
            partial(_picked, at),
            (*chunks, *own),
            together,
            (*chunks, *inner),
            new_axes=own,
            concatenate=False,
            meta=np.empty((0,) * len(chunks | own), empty.dtype),
            token=f"{task.name}_result",
        )

    return nested_like(like, (picked(*each) for each in enumerate(leaves(like))))


def _batch_chunks(
    arrays: list[Any], ranks: list[int], batch: tuple[int, ...]
) -> dict[int, tuple[int, ...]]:
    """Cut each batch axis as the Dask argument with most chunks does, or else as Dask would."""
    import dask.array as da

    chunks = {}
    for axis in range(-len(batch), 0):
        offers = []
        for x, rank in zip(arrays, ranks, strict=True):
            if x.ndim >= rank - axis and x.shape[axis - rank] == batch[axis]:
                cuts = ("auto",) * (x.ndim - rank) + (-1,) * rank
                is_lazy = isinstance(x, da.Array)
                own = (
                    x.chunks if is_lazy else da.core.normalize_chunks(cuts, x.shape, dtype=x.dtype)
                )
                offers.append((is_lazy, len(own[axis - rank]), own[axis - rank]))
        chunks[axis] = max(offers)[2] if batch[axis] > 1 else (batch[axis],)
    return chunks


def _chunked(x: Any, axes: range, chunks: dict[int, tuple[int, ...]]) -> Array:
    import dask.array as da

    split = tuple(chunks.get(k, -1) if n > 1 else -1 for k, n in zip(axes, x.shape, strict=True))
    if not isinstance(x, da.Array):
        return da.from_array(x, split)
    x = x.rechunk(split)
    # Chunks that share a block would each make it anew if fused, and slicing stops fusion.
    return x if x.npartitions == math.prod(map(len, chunks.values())) else x[None][0]


def _results(doorway: Shipped, *blocks: Any) -> tuple[Any, ...]:
    try:
        return tuple(leaves(doorway(*blocks)))
    except ValueError as failure:
        failure.add_note("Under blockwise, an instance is numbered within its chunk.")
        raise


def _picked(at: int, results: Any) -> Any:
    """Return one result. Dask wraps them in a list for each axis that is dropped."""
    return _picked(at, *results) if isinstance(results, list) else results[at]


def _check(call: Any, parameters: list[Parameter], given: tuple[Any, ...]) -> None:
    """Make a plain call's checks of shapes and types, without computing anything."""
    import dask.array as da

    for each, value in zip(parameters, given, strict=True):
        if isinstance(value, da.Array):
            if np.isnan(value.shape).any():
                raise ValueError(
                    f"`{each.name}` has chunks of unknown size; call its compute_chunk_sizes()"
                )
            value = np.broadcast_to(np.zeros((), value.dtype), value.shape)
        call.take(each.name, value, each.shape, None, each.batch, each.broadcasts)
    call.begin()


def _numbers(value: Any) -> Any:
    array = np.asarray(value)
    return array if array.dtype.kind in "biuf" else array.astype(np.float64)


def _probed(doorway: Callable[..., Any], parameters: list[Parameter], arrays: list[Any]) -> Any:
    """Return the results for a batch of no instances, which tell their shapes and dtypes."""
    pairs = list(zip(parameters, arrays, strict=True))
    if any(map(_can_be_emptied, parameters, arrays)):
        return doorway(*(_probe(each, x) for each, x in pairs))
    results = doorway(*(np.asarray(x[(0,) * (x.ndim - each.rank)]) for each, x in pairs))
    return nested_like(results, (np.asarray(each)[None][:0] for each in leaves(results)))


def _can_be_emptied(parameter: Parameter, x: Any) -> bool:
    return parameter.batch in ("free", "looped") and x.ndim >= parameter.rank


def _probe(parameter: Parameter, x: Any) -> Any:
    """Return an argument for a batch of no instances. Only one that decides a shape is computed."""
    if _can_be_emptied(parameter, x):
        return np.zeros((0, *x.shape[x.ndim - parameter.rank :]), x.dtype)
    return np.asarray(x) if parameter.batch == "none" else np.zeros(x.shape, x.dtype)
