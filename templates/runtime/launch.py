"""Running a kernel over a batch, in a way that Ctrl-C can stop."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from .arithmetic import _any
from .calls import _failure, _Value
from .jit import _called, _external, _inlined, _intrinsic
from .threads import _GROUP, _share, _Worker

_FOREVER = 2**62

# Operations between looks for Ctrl-C: some tens of milliseconds.
_FUEL = 2**25


_take_gil = _external("PyGILState_Ensure", numba.int32())

_drop_gil = _external("PyGILState_Release", numba.void(numba.int32))

_run_handlers = _external("PyErr_CheckSignals", numba.int32())


@_intrinsic
def _raise_if(_context: Any, raised: Any) -> Any:
    """Leave compiled code with the exception that Python has already set."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        with builder.if_then(arguments[0]):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return numba.void(raised), generate


@_called
def _refuel(watch: _Value, first: int) -> int:
    """Let Python handle any signal. Return more fuel, or 0 if the work is unwanted."""
    state = _take_gil()
    raised = _run_handlers() < 0
    _drop_gil(state)
    _raise_if(raised)
    return _FUEL if first < watch[0] else 0


@_inlined
def _locate(layout: _Value, lane: int, at: _Value) -> None:
    """Find an instance in each input. A row of `layout` is a length, then the steps."""
    axes = layout.shape[0]
    for column in range(at.shape[0]):
        at[column] = 0
    for axis in range(axes):
        lane, place = divmod(lane, layout[axis, 0]) if axis < axes - 1 else (0, lane)
        for column in range(at.shape[0]):
            at[column] += place * layout[axis, column + 1]


@functools.lru_cache(maxsize=64)
def _layout(batch: tuple[int, ...], *owns: tuple[int, ...]) -> _Value:
    """Return the `layout` of `_locate` for inputs with the given batch axes."""
    layout = np.zeros((len(batch), 1 + len(owns)), np.int64)
    layout[:, 0] = batch[::-1]
    for column, own in enumerate(owns, 1):
        step = 1
        for axis, length in enumerate(own[::-1][: len(batch)]):
            layout[axis, column] = step * (length > 1)
            step *= length
    return layout


def _flattened(value: _Value, rank: int, dtype: Any) -> tuple[_Value, tuple[int, ...]]:
    """Return an input as kernels take it, and the batch axes that it had."""
    array = np.asarray(value, dtype)
    axes = array.ndim - rank
    if not array.flags.carray:  # strided, unaligned or read-only
        steps = array.strides[:axes]
        array = array[(*(slice(None if step else 1) for step in steps), ...)]
        array = np.require(array, requirements=["C", "A"])
    own = array.shape[:axes]
    array = array.reshape(math.prod(own), *array.shape[axes:]) if axes else array[None]
    array.setflags(write=False)
    return array, own


def _buffer(shape: tuple[int, ...], dtype: Any, aligned: bool) -> _Value:
    """Allocate an array. If `aligned`, it starts a cache line and shares none.

    Then no vector straddles two lines, and no thread disturbs another's scratch.
    """
    if not aligned:
        return np.empty(shape, dtype)
    count = math.prod(shape)
    room = np.empty(count + 256, dtype)
    first = -room.ctypes.data % 128 // room.itemsize
    return room[first : first + count].reshape(shape)


def _launch(
    kernel: Any,
    batch: tuple[int, ...],
    work: float,
    live: _Value = True,
    guessed: bool = False,
    turns: int = 0,
    sizes: Sequence[int] = (),
    inputs: Sequence[tuple[_Value, int, Any]] = (),
    samplers: Sequence[tuple[_Value, int]] = (),
    outputs: Sequence[tuple[tuple[int, ...], Any]] = (),
    scratch: Sequence[tuple[tuple[int, ...], Any]] = (),
    messages: Sequence[tuple[str, ...]] = (),
    prepare: Any = None,
    whole: tuple[int, ...] = (),
) -> list[_Value]:
    """Run a kernel on every instance of a batch, each about `work` operations.

    Inputs arrive contiguous, read-only and with one batch axis, so that one compiled
    signature serves every call.
    """
    lanes = math.prod(batch)
    if not (lanes and _any(live)):  # nothing will read the results, so compile nothing
        return [np.zeros(batch + shape, dtype) for shape, dtype in outputs]
    flat = [_flattened(*each) for each in inputs]
    for table, rank in samplers:
        array, own = _flattened(table, rank, np.float64)
        flat.append((prepare(array, lanes * turns), own))
    is_long = guessed or work > 100_000
    results = [
        _buffer((lanes, *shape), dtype, is_long and bool(shape))
        for shape, dtype in outputs
    ]
    shared = [*map(int, sizes), *[array for array, _ in flat], *results]
    layout, watch = _layout(batch, *[own for _, own in flat]), np.array([lanes])

    def new_worker(apart: bool) -> _Worker:
        at = _buffer((_GROUP, len(flat)), np.int64, apart)
        fault = np.zeros(1 + max(map(len, messages), default=0))
        buffers = [_buffer(shape, dtype, apart or is_long) for shape, dtype in scratch]

        def run(first: int, last: int) -> Exception | None:
            kernel(first, last, layout, at, watch, fault, *shared, *buffers)
            if not fault[0]:
                return None
            text = messages[int(fault[0]) - 1]
            pairs = zip(text, [*fault[1 : len(text)], ""], strict=True)
            lane = np.unravel_index(int(fault[len(text)]), batch) if whole else ()
            return _failure([part for pair in pairs for part in pair], whole, lane)

        return run

    _share(new_worker, lanes, work, guessed, _GROUP if samplers else 1, watch)
    return [result.reshape(batch + result.shape[1:]) for result in results]
