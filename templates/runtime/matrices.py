"""Matrix products and linear systems inside kernels."""

from importlib.util import find_spec
from typing import cast

import numpy as np
from numba import carray, farray

from .calls import _Value
from .jit import _address, _called, _Function, _inlined

# Numba reaches BLAS and LAPACK through SciPy. Without it, plain loops do the work.
_HAS_BLAS = find_spec("scipy") is not None


@_inlined
def _is_large(rows: int, inner: int, columns: int) -> bool:
    return _HAS_BLAS and rows * inner * columns >= 1024


def _with_blas(function: _Function) -> _Function:
    """Compile a function that needs SciPy, or else a stand-in that is never called."""
    return _called(function if _HAS_BLAS else cast(_Function, lambda *_: False))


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
    # Views of bare addresses cost nothing, where `reshape` counts references.
    x, y, z = _address(a), _address(b), _address(out)
    if n == 1 or m == 1:
        matrix, vector = (x, carray(y, k)) if n == 1 else (y, carray(x, k))
        if flip_a if n == 1 else not flip_b:
            np.dot(vector, carray(matrix, (k, m * n)), carray(z, m * n))
        else:
            np.dot(carray(matrix, (m * n, k)), vector, carray(z, m * n))
    elif flip_a and flip_b:
        np.dot(farray(x, (m, k)), farray(y, (k, n)), carray(z, (m, n)))
    elif flip_a:
        np.dot(farray(x, (m, k)), carray(y, (k, n)), carray(z, (m, n)))
    elif flip_b:
        np.dot(carray(x, (m, k)), farray(y, (k, n)), carray(z, (m, n)))
    else:
        np.dot(carray(x, (m, k)), carray(y, (k, n)), carray(z, (m, n)))


@_with_blas
def _solved_by_lapack(a: _Value, x: _Value) -> bool:
    try:
        solution = np.linalg.solve(a, x)
    except Exception:  # noqa: BLE001 (Numba can catch nothing narrower)
        return False
    for row, column in np.ndindex(x.shape):
        x[row, column] = solution[row, column]
    return True


@_called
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
