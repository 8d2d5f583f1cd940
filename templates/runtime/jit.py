"""How kernels and their helpers are compiled, and the hints that they give LLVM."""

import functools
import hashlib
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])

_uint = np.uintp

_llvm: Any = vars(cgutils)["ir"]  # llvmlite's, which has no types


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
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    module = sys.modules.get(__name__)
    if options.pop("cache", False) and getattr(module, "__dict__", None) is globals():
        try:
            return cast(_Function, _cached(function, options))
        except RuntimeError:
            pass
    return cast(_Function, numba.njit(**options)(function))


def _interruptibly(build: Callable[[Any], Any], signature: Any) -> Any:
    """Let Ctrl-C stop a build even in a callback from LLVM, which drops exceptions."""
    if threading.current_thread() is not threading.main_thread():
        return build(signature)
    report, dropped = sys.unraisablehook, []

    def keep(event: Any) -> None:
        if isinstance(event.exc_value, KeyboardInterrupt):
            dropped.append(event.exc_value)
        else:
            report(event)

    sys.unraisablehook = keep
    try:
        return build(signature)
    finally:
        sys.unraisablehook = report
        if dropped:
            raise dropped[0]


def _kernel(function: _Function) -> _Function:
    """Compile without Numba's allocator, which also spares views their reference counts."""
    kernel: Any = _compiled(function, cache=True, _nrt=False)
    if kernel is not function:
        kernel.compile = functools.partial(_interruptibly, kernel.compile)
    return cast(_Function, kernel)


def _inlined(function: _Function) -> _Function:
    return _compiled(function, forceinline=True, _nrt=False, no_cpython_wrapper=True)


def _called(function: _Function) -> _Function:
    """Compile a helper that is large or seldom run, and so is not copied inline."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def _intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation in LLVM's terms. Kernels call it without the first argument."""
    operation: Any = intrinsic(prefer_literal=True)(define)
    return cast(Callable[..., Any], operation)


@_intrinsic
def _usually(_context: Any, condition: Any) -> Any:
    """Return a condition, and tell LLVM that it nearly always holds.

    The test then stays a branch, which the processor predicts, and the usual path gets
    the registers.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        with builder.if_then(builder.not_(arguments[0]), likely=False):
            nothing = _llvm.FunctionType(_llvm.VoidType(), [])
            builder.asm(nothing, "", "", [], side_effect=True)
        return arguments[0]

    return numba.boolean(numba.boolean), generate


@_intrinsic
def _apart(_context: Any, x: Any) -> Any:
    """Return x by a route that LLVM cannot see through, so its branch stays a branch."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _llvm.IntType(64))
        form = _llvm.FunctionType(bits.type, [bits.type])
        hidden = builder.asm(form, "", "=r,0", [bits], side_effect=True)
        return builder.bitcast(hidden, arguments[0].type)

    return numba.float64(numba.float64), generate


@_intrinsic
def _length(_context: Any, size: Any) -> Any:
    """Return a size. One that comes as a tuple of that length is a constant to LLVM."""

    def generate(_: Any, __: Any, ___: Any, arguments: Any) -> Any:
        is_fixed = isinstance(size, numba.types.BaseTuple)
        return _llvm.IntType(64)(len(size)) if is_fixed else arguments[0]

    return numba.int64(size), generate


@_intrinsic
def _shaped(_context: Any, array: Any, shape: Any) -> Any:
    """Restate an array's shape, so that LLVM sees which sizes are constant or equal."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.shape = arguments[1]
        return view._getvalue()

    return array(array, numba.types.UniTuple(numba.intp, len(shape))), generate


@_intrinsic
def _copy(_context: Any, target: Any, source: Any) -> Any:
    """Copy a contiguous array to another of its size, or clear that if given None."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(target)(context, builder, arguments[0])
        size = cgutils.intp_t(
            target.dtype.bitwidth // 8 if target.dtype != numba.boolean else 1
        )
        for length in cgutils.unpack_tuple(builder, array.shape):
            size = builder.mul(size, length)
        if source == numba.none:
            cgutils.memset(builder, array.data, size, 0)
        else:
            given = context.make_array(source)(context, builder, arguments[1])
            cgutils.raw_memcpy(builder, array.data, given.data, size, 1)
        return context.get_dummy_value()

    return numba.void(target, source), generate


@_intrinsic
def _call_at(_context: Any, address: Any, given: Any) -> Any:
    """Call the function at an address, as Fortran would: with a pointer to each argument."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointers = []
        for kind, value in zip(
            given, cgutils.unpack_tuple(builder, arguments[1]), strict=True
        ):
            if isinstance(kind, numba.types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        form = _llvm.FunctionType(_llvm.VoidType(), [x.type for x in pointers])
        builder.call(builder.inttoptr(arguments[0], form.as_pointer()), pointers)
        return context.get_dummy_value()

    return numba.void(numba.int64, given), generate
