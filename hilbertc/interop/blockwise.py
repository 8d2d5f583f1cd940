"""Running a doorway over the chunks of Dask arrays."""

from __future__ import annotations

import inspect
import itertools
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hilbertc.extras import needing
from hilbertc.interop.interface import Interface, Parameter
from hilbertc.interop.shipping import Shipped, shipped

if TYPE_CHECKING:
    from dask.array import Array


def blockwise(doorway: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a doorway on each chunk of its arguments' batch axes, and return lazy Dask arrays.

    Arguments may be Dask arrays or anything that the doorway takes, and their batch axes
    broadcast as in a plain call. The result is a Dask array, or a tuple where the doorway returns
    one. Workers need hilbertc, but neither the source nor the generated file.
    """
    with needing("clusters", "blockwise", "dask"):
        import dask.array as da

    task = shipped(doorway)
    interface = Interface(task.text, task.name)
    given = inspect.signature(doorway).bind(*args, **kwargs).args
    call = inspect.unwrap(doorway).__globals__["_Call"](interface.name)
    _check(call, interface.parameters, given)
    arrays = [each if isinstance(each, da.Array) else _numbers(each) for each in given]
    like = interface.empty_results(lambda size: call.begin(size)[0])
    if like is None:
        like = _probed(doorway, interface.parameters, arrays)

    # Batch axes are numbered back from the last of them, as they broadcast.
    batch = call.batch
    axes = tuple(range(-len(batch), 0))
    operands = _operands(arrays, interface.parameters, batch)
    together = da.blockwise(
        partial(_results, task),
        axes,
        *operands,
        concatenate=True,
        meta=np.empty((0,) * len(batch), object),
        token=task.name,
    )

    def picked(at: int, empty: Any) -> Array:
        own = dict(enumerate(empty.shape[1:]))
        return da.blockwise(
            operator.itemgetter(at),
            (*axes, *own),
            together,
            axes,
            new_axes=own,
            concatenate=True,
            meta=np.empty((0,) * (len(batch) + len(own)), empty.dtype),
            token=f"{task.name}_result",
        )

    return _nested(like, (picked(*each) for each in enumerate(_leaves(like))))


def _operands(arrays: list[Any], parameters: list[Parameter], batch: tuple[int, ...]) -> list[Any]:
    """Return each argument as a Dask array that is whole along its own axes, then its axes."""
    import dask.array as da

    leading = [range(each.rank - x.ndim, 0) for x, each in zip(arrays, parameters, strict=True)]
    chunks = {
        axis: x.chunks[at]
        for x, axes in zip(arrays, leading, strict=True)
        for at, axis in enumerate(axes)
        if isinstance(x, da.Array) and x.shape[at] == batch[axis]
    }
    operands: list[Any] = []
    fresh = itertools.count()
    for x, axes in zip(arrays, leading, strict=True):
        own = dict.fromkeys(range(len(axes), x.ndim), -1)
        if isinstance(x, da.Array):
            x = x.rechunk(own)
        else:
            along = {at: chunks.get(k, "auto") for at, k in enumerate(axes) if x.shape[at] > 1}
            x = da.from_array(x, tuple(along.get(at, -1) for at in range(x.ndim)))
        operands += [x, (*axes, *(next(fresh) for _ in own))]
    return operands


def _results(doorway: Shipped, *blocks: Any) -> list[Any]:
    try:
        return _leaves(doorway(*blocks))
    except ValueError as failure:
        failure.add_note("Under blockwise, an instance is numbered within its chunk.")
        raise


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
    emptied = [each.batch in ("free", "looped") and x.ndim >= each.rank for each, x in pairs]
    if any(emptied):
        probes = [
            np.zeros((0, *x.shape[x.ndim - each.rank :]), x.dtype) if empty else np.asarray(x)
            for (each, x), empty in zip(pairs, emptied, strict=True)
        ]
        try:
            return doorway(*probes)
        except ValueError:
            pass  # some shapes exist only where there are data, so one instance must be run
    results = doorway(*(np.asarray(x[(0,) * (x.ndim - each.rank)]) for each, x in pairs))
    return _nested(results, (np.asarray(each)[None][:0] for each in _leaves(results)))


def _leaves(results: Any) -> list[Any]:
    if isinstance(results, tuple):
        return [leaf for each in results for leaf in _leaves(each)]
    return [results]


def _nested(like: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(like, tuple):
        return tuple(_nested(each, leaves) for each in like)
    return next(leaves)
