"""How kernels and their helpers are compiled, and the hints that they give LLVM."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])

_uint = np.uintp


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


def _called(function: _Function) -> _Function:
    """Compile a helper that is large or seldom run, and so is not copied inline."""
    return _compiled(function, _nrt=True, no_cpython_wrapper=True)


@intrinsic  # type: ignore[untyped-decorator]
def _usually(_context: Any, condition: Any) -> Any:
    """Return a condition, and tell LLVM that it nearly always holds.

    The test then stays a branch, which the processor predicts, and the usual path gets
    the registers.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        with builder.if_then(builder.not_(arguments[0]), likely=False):
            nothing = cgutils.ir.FunctionType(cgutils.ir.VoidType(), [])
            builder.asm(nothing, "", "", [], side_effect=True)
        return arguments[0]

    return numba.boolean(numba.boolean), generate


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_context: Any, array: Any, offset: Any) -> Any:
    """Start fetching the entry `offset` on from an array's first. It need not exist."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = context.make_array(array)(context, builder, arguments[0]).data
        entry = builder.bitcast(builder.gep(first, [arguments[1]]), cgutils.voidptr_t)
        operands = [entry, *map(cgutils.int32_t, (0, 2, 1))]  # read, to L2, as data
        form = cgutils.ir.FunctionType(
            cgutils.ir.VoidType(), [x.type for x in operands]
        )
        fetch = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(fetch, operands)
        return context.get_dummy_value()

    return numba.void(array, offset), generate


@intrinsic  # type: ignore[untyped-decorator]
def _address(_context: Any, array: Any) -> Any:
    """Return a pointer to an array's first entry, for `numba.carray` to view."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return numba.types.CPointer(array.dtype)(array), generate


@intrinsic  # type: ignore[untyped-decorator]
def _apart(_context: Any, x: Any) -> Any:
    """Return x by a route that LLVM cannot see through, so its branch stays a branch."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], cgutils.ir.IntType(64))
        form = cgutils.ir.FunctionType(bits.type, [bits.type])
        hidden = builder.asm(form, "", "=r,0", [bits], side_effect=True)
        return builder.bitcast(hidden, arguments[0].type)

    return numba.float64(numba.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _shaped(_context: Any, array: Any, shape: Any) -> Any:
    """Restate an array's shape, so that LLVM sees which sizes are constant or equal."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.shape = arguments[1]
        return view._getvalue()

    return array(array, numba.types.UniTuple(numba.intp, len(shape))), generate
