"""How kernels and their helpers are compiled, and the hints that they give LLVM."""

import hashlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])

_uint = np.uintp


# Those of Numba's settings that change the machine code.
_SETTINGS = (
    "BOUNDSCHECK DEBUG_JIT DEBUG_NRT DEBUGINFO_DEFAULT ENABLE_AVX"
    " EXTEND_VARIABLE_LIFETIMES LOOP_VECTORIZE OPT SLP_VECTORIZE USING_SVML"
)


def _toolchain() -> str:
    """Return a digest of the packages and the settings with which kernels are built."""
    # Numba has imported each of these, if it can be.
    packages = map(sys.modules.get, ("llvmlite", "numba", "numpy", "scipy"))
    versions = [getattr(package, "__version__", None) for package in packages]
    settings = [getattr(numba.config, name, None) for name in _SETTINGS.split()]
    return hashlib.sha256(repr((versions, settings)).encode()).hexdigest()[:12]


def _constants(function: Callable[..., Any]) -> str:
    """Describe the global numbers that a kernel or its helpers read, and so build in."""
    found: dict[str, Any] = {}
    work = [function]
    while work:
        for name in work.pop().__code__.co_names:
            if name not in found:
                value = found[name] = globals().get(name)
                if hasattr(value, "py_func"):
                    work.append(found[name].py_func)
    return repr([each for each in found.items() if isinstance(each[1], int | float)])


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Keep machine code under all that shapes it, where Numba's key is not enough.

    Code that was built with SciPy, for one, aborts a process that lacks it.
    """
    # This names the files. Cached code imports the module by name, so that is in it.
    function.__qualname__ = f"{__name__}.{_toolchain()}.{function.__name__}"
    kernel: Any = numba.njit(cache=True, **options)(function)
    if kernel is not function:  # as it is under NUMBA_DISABLE_JIT
        own_key = kernel._cache._index_key

        def key(*given: Any) -> tuple[Any, ...]:
            numba.config.reload_config()  # as compiling will
            return own_key(*given), _toolchain(), _constants(function)

        kernel._cache._index_key = key
    return kernel


def _compiled(function: _Function, **options: Any) -> _Function:
    """Compile on first use, keeping the machine code on disk wherever that is possible."""
    options |= {"nogil": True, "error_model": "numpy"}
    module = sys.modules.get(__name__)
    if options.pop("cache", False) and getattr(module, "__dict__", None) is globals():
        try:
            return cast(_Function, _cached(function, options))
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


def _external(name: str, signature: Any) -> Any:
    """Return a function of C's, for kernels to call."""
    return numba.types.ExternalFunction(name, signature)


def _intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation in LLVM's terms. Kernels call it without the first argument."""
    operation: Any = intrinsic(define)
    return cast(Callable[..., Any], operation)


@_intrinsic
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


@_intrinsic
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


@_intrinsic
def _address(_context: Any, array: Any) -> Any:
    """Return a pointer to an array's first entry, for `numba.carray` to view."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return numba.types.CPointer(array.dtype)(array), generate


@_intrinsic
def _apart(_context: Any, x: Any) -> Any:
    """Return x by a route that LLVM cannot see through, so its branch stays a branch."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], cgutils.ir.IntType(64))
        form = cgutils.ir.FunctionType(bits.type, [bits.type])
        hidden = builder.asm(form, "", "=r,0", [bits], side_effect=True)
        return builder.bitcast(hidden, arguments[0].type)

    return numba.float64(numba.float64), generate


@_intrinsic
def _shaped(_context: Any, array: Any, shape: Any) -> Any:
    """Restate an array's shape, so that LLVM sees which sizes are constant or equal."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.shape = arguments[1]
        return view._getvalue()

    return array(array, numba.types.UniTuple(numba.intp, len(shape))), generate
