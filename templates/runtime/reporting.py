"""Printing a trace from inside a kernel."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .calls import _Value
from .tracing import _print_trace


def _reporter(*traces: Sequence[str | int]) -> Callable[..., Any]:
    """Return a wrapper for kernels, which call back with a trace's number and an instance.

    A trace is texts, and between them the numbers of the scratch that holds its values.
    """

    def wrap(kernel: Any, batch: tuple[int, ...], scratch: Sequence[_Value]) -> Any:
        raised: list[BaseException] = []
        stop = np.zeros(1, np.int64)

        def report(number: Any, instance: Any) -> None:
            try:
                parts = [
                    x if isinstance(x, str) else scratch[x] for x in traces[number[0]]
                ]
                _print_trace(parts, np.unravel_index(instance[0], batch))
            except BaseException as failure:  # noqa: BLE001 (ctypes would swallow it)
                raised.append(failure)
                stop[0] = 1

        def run(*given: Any) -> None:
            pointer = ctypes.POINTER(ctypes.c_int64)
            callback = ctypes.CFUNCTYPE(None, pointer, pointer)(report)
            kernel(*given, ctypes.cast(callback, ctypes.c_void_p).value, stop)
            if raised:
                raise raised.pop()

        return run

    return wrap
