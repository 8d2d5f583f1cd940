"""Matrix products and linear systems inside kernels.

BLAS and LAPACK are called at addresses that a kernel is given, so its machine code is the
same with and without them, and compiles quickly.
"""

import functools
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from .calls import _Value
from .jit import _call_at, _called, _inlined

# Fortran's letters for a matrix as it is, and transposed.
_AS_IT_IS = ord("N")

_TRANSPOSED = ord("T")


@functools.cache
def _routine(library: str, name: str) -> int:
    """Return the address of a routine of SciPy's, or 0 without it: plain loops then serve."""
    find: Any = get_cython_function_address
    return (
        int(find(f"scipy.linalg.cython_{library}", name)) if find_spec("scipy") else 0
    )


@_inlined
def _suits_blas(routine: int, rows: int, inner: int, columns: int) -> bool:
    fits = (rows | inner | columns) < 2**31
    return routine != 0 and rows * inner * columns >= 1024 and fits


@_called
def _multiply(
    gemm: int,
    gemv: int,
    out: _Value,
    a: _Value,
    b: _Value,
    rows: int,
    inner: int,
    columns: int,
    flip_a: bool,
    flip_b: bool,
) -> None:
    """Write a times b. A flipped one is stored transposed, as Fortran sees the others."""
    m, k, n, one = np.int32(rows), np.int32(inner), np.int32(columns), np.int32(1)
    if columns == 1:
        how, i, j = (_AS_IT_IS, m, k) if flip_a else (_TRANSPOSED, k, m)
        _call_at(gemv, (np.uint8(how), i, j, 1.0, a, i, b, one, 0.0, out, one))
    elif rows == 1:
        how, i, j = (_TRANSPOSED, k, n) if flip_b else (_AS_IT_IS, n, k)
        _call_at(gemv, (np.uint8(how), i, j, 1.0, b, i, a, one, 0.0, out, one))
    else:
        how, i = (_TRANSPOSED, m) if flip_a else (_AS_IT_IS, k)
        other, j = (_TRANSPOSED, k) if flip_b else (_AS_IT_IS, n)
        _call_at(
            gemm,
            (np.uint8(other), np.uint8(how), n, m, k, 1.0, b, j, a, i, 0.0, out, n),
        )


@_called
def _solve_in_place(gesv: int, x: _Value, a: _Value, pivots: _Value) -> None:
    """Solve for each row of x, with the transpose of a. If that is singular, give NaN."""
    n, is_singular = len(a), False
    if gesv != 0 and n >= 32:
        size = np.int32(n)
        pivots[n] = 0  # takes the verdict
        _call_at(gesv, (size, np.int32(len(x)), a, size, pivots, x, size, pivots[n:]))
        is_singular = pivots[n] != 0
    else:
        is_singular = _eliminate(x, a)
    for j in range(len(x) if is_singular else 0):
        for i in range(n):
            x[j, i] = np.nan


@_called
def _eliminate(x: _Value, a: _Value) -> bool:
    """Do as `_solve_in_place` with plain loops, and return whether a is singular."""
    n = len(a)
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            pivot = i if abs(a[k, i]) > abs(a[k, pivot]) else pivot
        if a[k, pivot] == 0:
            return True
        a[k, k], a[k, pivot] = a[k, pivot], a[k, k]
        for i in range(k + 1, n):
            a[k, i] /= a[k, k]
        for j in range(k + 1, n + len(x)):
            column = a[j] if j < n else x[j - n]
            column[k], column[pivot] = column[pivot], column[k]
            for i in range(k + 1, n):
                column[i] -= a[k, i] * column[k]
    for j in range(len(x)):
        for k in range(n - 1, -1, -1):
            x[j, k] /= a[k, k]
            for i in range(k):
                x[j, i] -= a[k, i] * x[j, k]
    return False
