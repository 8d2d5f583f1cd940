"""Linear systems inside kernels.

LAPACK is called at an address that is looked up when first needed. So a kernel's machine
code is the same with and without SciPy, which small work never imports.
"""

import ctypes
import functools
import importlib
import sys
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..calls import _Value
from .frames import _packed, _when_needed
from .memory import _Tensor
from .outlining import _called
from .records import _call_at
from .values import _number
from .walker import _independent_range, _inlined

_MISSING = -1


@functools.cache
def _find_routine(name: str) -> int:
    """Return the address of a routine of SciPy's. If it is missing, plain loops serve."""
    if not find_spec("scipy") or sys.byteorder != "little":
        return _MISSING
    capsule = importlib.import_module("scipy.linalg.cython_lapack").__pyx_capi__[name]
    form: Any = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    signature = form(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    form = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return int(form(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature))


def _routine(name: str) -> Any:
    return _when_needed(lambda: _find_routine(name))


def _call_fortran(address: Any, *values: Any) -> None:
    """Call a routine with a pointer to each argument.

    An integer has 64 bits, and begins with the 32 or the 8 that a routine may read of
    it. So this serves a LAPACK with integers of either length.
    """
    pointers = (
        x.address if isinstance(x, _Tensor) else _packed([_number(x)]) for x in values
    )
    _call_at(address, *pointers)


def _from_entry(vector: _Tensor, first: Any) -> _Tensor:
    return _Tensor(vector.address.at(vector.stored, first), vector.dtype, ())


@_called
def _solve_in_place(x: _Value, a: _Value, pivots: _Value) -> None:
    """Solve for each row of x, with the transpose of a. If that is singular, give NaN."""
    n, is_singular = len(a), False
    if n >= 32 and _routine("dgesv") != _MISSING:
        pivots[n], gesv = 0, _routine("dgesv")  # the last takes the verdict
        _call_fortran(gesv, n, len(x), a, n, pivots, x, n, _from_entry(pivots, n))
        is_singular = pivots[n] != 0
    else:
        is_singular = _eliminate(x, a)
    for j in range(len(x) if is_singular else 0):
        for i in range(n):
            x[j, i] = np.nan


@_inlined
def _eliminate_from(column: _Value, a: _Value, k: int, pivot: int) -> None:
    column[k], column[pivot] = column[pivot], column[k]
    for i in range(k + 1, len(a)):
        column[i] -= a[k, i] * column[k]


@_inlined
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
        for i in _independent_range(k + 1, n):
            a[k, i] /= a[k, k]
        for j in _independent_range(k + 1, n):
            _eliminate_from(a[j], a, k, pivot)
        for j in _independent_range(len(x)):
            _eliminate_from(x[j], a, k, pivot)
    for j in _independent_range(len(x)):
        for k in range(n - 1, -1, -1):
            x[j, k] /= a[k, k]
            for i in range(k):
                x[j, i] -= a[k, i] * x[j, k]
    return False
