"""What Numba kernels are compiled with, call, and are launched by."""

import math
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from .calls import _failure, _Value
from .threads import _GROUP, _share, _Worker

_Function = TypeVar("_Function", bound=Callable[..., Any])

_uint = np.uintp

_FOREVER = 2**62

# Operations between looks for Ctrl-C: some tens of milliseconds.
_FUEL = 2**25


def _compiled(function: _Function, **options: Any) -> _Function:
    """Compile on first use, keeping the machine code on disk wherever that is possible."""
    options |= {"nogil": True, "error_model": "numpy"}
    module = sys.modules.get(__name__)
    if options.pop("cache", False) and getattr(module, "__dict__", None) is globals():
        # Cached code imports this module by name, so each name has its own entry.
        function.__qualname__ = f"{__name__}.{function.__name__}"
        try:
            return cast(_Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:
            pass
    return cast(_Function, numba.njit(**options)(function))


def _kernel(function: _Function) -> _Function:
    """Compile without Numba's allocator, which also spares views their reference counts."""
    return _compiled(function, cache=True, _nrt=False)


def _inlined(function: _Function) -> _Function:
    return _compiled(function, forceinline=True, _nrt=False, no_cpython_wrapper=True)


def _allocating(function: _Function) -> _Function:
    return _compiled(function, _nrt=True, no_cpython_wrapper=True)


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


@_allocating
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


@_inlined
def _trunc(x: float) -> int:
    return int(x) if abs(x) < 2.0**62 else -1


@_inlined
def _count(x: float) -> int:
    return int(x) if 0 <= x <= 2.0**50 and x == np.floor(x) else 0


@_inlined
def _within(index: int, size: int) -> bool:
    return bool(_uint(index) < _uint(size))


@_inlined
def _lesser(a: float, b: float) -> float:
    return a if a < b or a != a else b


@_inlined
def _greater(a: float, b: float) -> float:
    return a if a > b or a != a else b


@_inlined
def _beats(entry: float, best: float) -> bool:
    """Return whether an entry displaces the best so far: it is larger, or the first NaN."""
    return not entry <= best and best == best


@_inlined
def _step_down(x: float) -> float:
    """Return the y for which `c <= y` means `c < x`."""
    return np.nan if x == -np.inf else float(np.nextafter(x, -np.inf))


# Numba reaches BLAS and LAPACK through SciPy. Without it, plain loops do the work.
_HAS_BLAS = find_spec("scipy") is not None


@_inlined
def _is_large(rows: int, inner: int, columns: int) -> bool:
    return _HAS_BLAS and rows * inner * columns >= 1024


def _with_blas(function: _Function) -> _Function:
    """Compile a function that needs SciPy, or else a stand-in that is never called."""
    return _allocating(function if _HAS_BLAS else cast(_Function, lambda *_: False))


@_with_blas
def _multiply(
    a: _Value,
    b: _Value,
    out: _Value,
    m: int,
    k: int,
    n: int,
    flip_a: bool,
    flip_b: bool,
) -> None:
    """Write an m × k matrix times a k × n one. A flipped one is stored transposed."""
    if n == 1 or m == 1:
        matrix, vector = (a.ravel(), b.ravel()) if n == 1 else (b.ravel(), a.ravel())
        if flip_a if n == 1 else not flip_b:
            np.dot(vector, matrix.reshape(k, m * n), out.ravel())
        else:
            np.dot(matrix.reshape(m * n, k), vector, out.ravel())
    elif flip_a and flip_b:
        np.dot(a.reshape(k, m).T, b.reshape(n, k).T, out.reshape(m, n))
    elif flip_a:
        np.dot(a.reshape(k, m).T, b.reshape(k, n), out.reshape(m, n))
    elif flip_b:
        np.dot(a.reshape(m, k), b.reshape(n, k).T, out.reshape(m, n))
    else:
        np.dot(a.reshape(m, k), b.reshape(k, n), out.reshape(m, n))


@_with_blas
def _solved_by_lapack(a: _Value, x: _Value) -> bool:
    try:
        solution = np.linalg.solve(a, x)
    except Exception:
        return False
    for row, column in np.ndindex(x.shape):
        x[row, column] = solution[row, column]
    return True


@_allocating
def _solve_in_place(a: _Value, b: _Value) -> None:
    """Replace b by x with a x = b, or by NaN if a is singular. This destroys a."""
    n = len(a)
    x = b.reshape(n, b.size // max(n, 1))
    if n >= 32 and _solved_by_lapack(a, x):
        return
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            pivot = i if abs(a[i, k]) > abs(a[pivot, k]) else pivot
        if a[pivot, k] == 0:
            x.fill(np.nan)
            return
        for rows in (a, x):
            for j in range(rows.shape[1]):
                rows[k, j], rows[pivot, j] = rows[pivot, j], rows[k, j]
        for i in range(k + 1, n):
            factor = a[i, k] / a[k, k]
            for j in range(k + 1, n):
                a[i, j] -= factor * a[k, j]
            for j in range(x.shape[1]):
                x[i, j] -= factor * x[k, j]
    for k in range(n - 1, -1, -1):
        for j in range(x.shape[1]):
            for i in range(k + 1, n):
                x[k, j] -= a[k, i] * x[i, j]
            x[k, j] /= a[k, k]


@_kernel
def _widest_row(weights: _Value) -> int:
    """Return the most entries with mass in any row, or -1 if one is negative or NaN."""
    widest = irregular = 0
    for row in weights:
        width = 0
        for k in range(len(row)):
            width += row[k] != 0
            irregular += not row[k] >= 0
        widest = max(widest, width)
    return -1 if irregular else widest


@_kernel
def _fill_guides(
    weights: _Value, edges: _Value, outcomes: _Value, guides: _Value
) -> None:
    """List each row's running sums where they rise, and how many lie below each bucket."""
    size, buckets = weights.shape[1], guides.shape[1]
    for row in range(len(weights)):
        found, below = 0, 0.0
        for k in range(size):
            if weights[row, k] != 0:
                below += weights[row, k]
                edges[row, found], outcomes[row, found] = below, k
                found += 1
                if below * buckets < buckets - 1:
                    guides[row, _uint(int(below * buckets) + 1)] = found
        edges[row, found], outcomes[row, found] = np.inf, size
        start = guides[row, 0]
        for bucket in range(buckets):
            start = guides[row, bucket] = max(start, guides[row, bucket])


@_inlined
def _draw(sampler: tuple[Any, ...], row: int, u: float) -> int:
    """Count a row's running sums that are at most u, starting where its guide says."""
    weights, edges, outcomes, guides = sampler
    buckets, own = guides.shape[1], _uint(row)
    if 0 <= u < 1 and buckets:
        at = _uint(guides[own, _uint(int(u * buckets))])
        at += _uint(edges[own, at] <= u)
        while edges[own, at] <= u:
            at += _uint(1)
        return int(np.int64(outcomes[own, at]))
    passed, below = 0, 0.0
    for k in range(weights.shape[1]):
        below += weights[own, k]
        passed += below <= u
    return passed


_NO_GUIDES = (np.empty((0, 0)), np.empty((0, 0), np.int32), np.empty((0, 0), np.uint16))


def _prepared(table: _Value, searches: int) -> tuple[Any, ...]:
    """Return a table as `_draw` reads it, with guides if it is searched enough."""
    rows = math.prod(table.shape[:-1])
    weights = table.reshape(rows, table.shape[-1])
    width = _widest_row(weights) if searches > 256 + rows else -1
    if not 0 <= width < 2**16:
        return weights, *_NO_GUIDES
    # A power of two, so that u times the number of buckets is exact.
    buckets = 1 << max(2 * width - 2, 0).bit_length()
    edges = np.empty((rows, width + 1))
    guided = (
        edges,
        np.empty(edges.shape, np.int32),
        np.zeros((rows, buckets), np.uint16),
    )
    _fill_guides(weights, *guided)
    return weights, *guided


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
