"""Running a kernel over a batch, in a way that Ctrl-C can stop."""

import math
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from .calls import _failure, _Value
from .jit import _called, _inlined
from .threads import _GROUP, _share, _Worker

_FOREVER = 2**62

# Operations between looks for Ctrl-C: some tens of milliseconds.
_FUEL = 2**25


_take_gil = numba.types.ExternalFunction("PyGILState_Ensure", numba.int32())

_drop_gil = numba.types.ExternalFunction("PyGILState_Release", numba.void(numba.int32))

_run_handlers = numba.types.ExternalFunction("PyErr_CheckSignals", numba.int32())


@intrinsic  # type: ignore[untyped-decorator]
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


def _launch(
    kernel: Any,
    batch: tuple[int, ...],
    work: float,
    guessed: bool = False,
    turns: int = 0,
    sizes: Sequence[int] = (),
    inputs: Sequence[tuple[_Value, int, Any]] = (),
    samplers: Sequence[tuple[_Value, int]] = (),
    outputs: Sequence[tuple[tuple[int, ...], Any]] = (),
    scratch: Sequence[tuple[tuple[int, ...], Any]] = (),
    messages: Sequence[tuple[str, ...]] = (),
    prepare: Any = None,
) -> list[_Value]:
    """Run a kernel on every instance of a batch, each about `work` operations.

    Inputs arrive contiguous, read-only and with one batch axis, so that one compiled
    signature serves every call.
    """
    lanes = math.prod(batch)
    arguments: list[Any] = [int(size) for size in sizes]
    tables = [*inputs, *((table, rank, np.float64) for table, rank in samplers)]
    layout = np.zeros((len(batch), 1 + len(tables)), np.int64)
    layout[:, 0] = batch[::-1]
    for column, (value, rank, dtype) in enumerate(tables):
        array, instances = np.asarray(value, dtype, order="C"), 1
        array = array if array.flags.aligned else array.copy()
        for axis, length in enumerate(array.shape[: array.ndim - rank][::-1]):
            if axis < len(batch):
                layout[axis, 1 + column] = instances * (length > 1)
            instances *= length
        array = array.reshape(instances, *array.shape[array.ndim - rank :])
        array.flags.writeable = False
        arguments.append(
            array if column < len(inputs) else prepare(array, lanes * turns)
        )
    results = [np.empty((lanes, *shape), dtype) for shape, dtype in outputs]
    watch = np.array([lanes], np.int64)

    def new_worker() -> _Worker:
        at = np.empty((_GROUP, len(tables)), np.int64)
        fault = np.zeros(max(map(len, messages), default=1))
        buffers = [np.empty(shape, dtype) for shape, dtype in scratch]

        def run(first: int, last: int) -> Exception | None:
            kernel(
                first, last, layout, at, watch, fault, *arguments, *results, *buffers
            )
            if not fault[0]:
                return None
            text = messages[int(fault[0]) - 1]
            pairs = zip(text, [*fault[1 : len(text)], ""], strict=True)
            return _failure([part for pair in pairs for part in pair])

        return run

    if lanes:
        _share(new_worker, lanes, work, guessed, _GROUP if samplers else 1, watch)
    return [result.reshape(batch + result.shape[1:]) for result in results]
