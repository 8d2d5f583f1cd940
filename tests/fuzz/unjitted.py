"""Running a module of the Numba target as plain Python, which is far quicker to try.

Each of the runtime's operations in LLVM's terms has a twin here, in which lanes are a NumPy
vector. The twins are stricter: a read or a write outside its buffer raises, and so do two lanes
that write one cell. Buffers start full of rubbish, so a cell that nothing wrote is noticed.
"""

import ctypes
import re
from functools import cache, lru_cache, wraps

import numpy as np

_RUBBISH = {"f": -7777.125, "i": 2**29 + 77, "u": 77, "b": True}
# Top-level definitions that only speak to LLVM, and have a twin if a kernel calls them.
_FOR_LLVM = re.compile(r"^(@_intrinsic|@_traced|@_with_operators|def _traced)\b", re.MULTILINE)
TOP_LEVEL = re.compile(r"(?<=\n\n\n)(?=\S)")


def run_module(source, name="unjitted"):
    """Return the globals of a generated module of either target, with nothing jitted."""
    names = {"__name__": name, "_ONE": np.float64(1), **_TWINS}
    for piece in TOP_LEVEL.split(source):
        exec(_code(piece), names)
        names.update(_TWINS)
    for helper, stricter in _STRICTER.items():
        if helper in names:
            names[helper] = stricter(names[helper])
    return names


@lru_cache(maxsize=1024)
def _code(piece):
    """Compile a definition. Most are helpers, which every module repeats."""
    if _FOR_LLVM.search(piece):
        piece = piece[re.search(r"\n\n+(?=\S)|\Z", piece).end() :]
    elif piece.startswith("@_kernel"):
        piece = piece.replace(" / ", " * _ONE / ")  # Python's own floats refuse to divide by 0
    return compile(piece, "<generated>", "exec", dont_inherit=True)


def _kernel(function):
    @wraps(function)
    def quiet(*arguments):
        with np.errstate(all="ignore"):
            result = function(*arguments)
        return int(result) if isinstance(result, np.integer) else result

    return quiet


def _shaped(array, shape):
    is_left_empty = not any(array.shape)  # as optional scratch may be
    assert array.shape == shape or is_left_empty, f"{array.shape} is restated as {shape}"
    return array


def _copy(target, source):
    if source is None:
        target[...] = 0
        return
    assert (source.size, source.dtype) == (target.size, target.dtype), "a copy does not fit"
    is_same = source.ctypes.data == target.ctypes.data
    assert is_same or not np.shares_memory(source, target), "a copy overlaps"
    target[...] = source.reshape(target.shape)


@cache
def _routine_at(address, count):
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * count)(address)


def _call_at(address, given):
    arrays = [np.asarray(each) for each in given]
    _routine_at(address, len(arrays))(*(each.ctypes.data for each in arrays))


def _cells(table, at, mask):
    """Return the mask, with as many lanes as any position has, and the cells that it keeps."""
    assert len(at) == table.ndim, "lanes name a cell by all its axes"
    lanes = next((each for each in at if isinstance(each, np.ndarray) and each.ndim), None)
    mask = np.asarray(np.any(mask)) if lanes is None else np.full(lanes.shape, mask)
    kept = tuple(np.full(mask.shape, each)[mask] for each in at)
    if any(each.size and each.min() < 0 for each in kept):
        raise IndexError("a lane's index is negative")
    return mask, kept


def _vload(table, at, mask):
    mask, kept = _cells(table, at, mask)
    result = np.zeros(mask.shape, np.int64 if table.dtype.kind in "iu" else table.dtype)
    result[mask] = table[kept]
    return result[()]


def _vstore(table, at, value, mask):
    mask, kept = _cells(table, at, mask)
    value = np.full(mask.shape, value)[mask]
    assert value.dtype == table.dtype, f"{value.dtype} is stored as {table.dtype}"
    if kept:
        table[kept] = value
        assert np.array_equal(table[kept], value, equal_nan=True), "lanes differ about one cell"
    elif mask:
        table[()] = value[0]


def _vrows(rows, instance):
    if rows is None:
        return 0
    return rows[instance] if len(rows) else instance


def _vinsert(x, lane, value):
    if not np.ndim(x):
        return value
    x = x.copy()
    x[lane] = value
    return x


def _vwhere(condition, a, b):
    return np.where(condition, a, b)[()]


def _vint(x):
    return np.asarray(x).astype(np.int64)[()]


def _vsmall_float(x):
    return np.where(np.abs(x) < 2**51, x, _RUBBISH["f"])[()]


def _vtrunc(x):
    return _vint(np.where(np.abs(x) < 2.0**62, x, -1.0))


def _vquotient(i, n):
    return _vtrunc(np.floor(np.divide(i, n)))


def _vmod(a, b):
    return np.mod(a, b) if np.result_type(a, b).kind == "f" else a - _vquotient(a, b) * b


def _vmix(state, x):
    state, x = (np.asarray(each, np.int64).view(np.uint64) for each in (state, x))
    z = state + (x + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        z = (z ^ z >> np.uint64(shift)) * np.uint64(factor)
    return _vint(z ^ z >> np.uint64(31))


def _across(join):
    def joined(x):
        while np.size(x) > 1:
            x = join(x[: len(x) // 2], x[len(x) // 2 :])
        return np.ravel(x)[0]

    return joined


def _vfirst(mask):
    assert np.any(mask), "no lane holds"
    return int(np.argmax(mask))


_TWINS = {
    "_kernel": _kernel,
    "_inlined": lambda function: function,
    "_called": lambda function: function,
    "_usually": bool,
    "_apart": lambda x: x,
    "_uint": lambda x: int(x) % 2**64,  # as machine integers wrap round
    "_poll": lambda watch, first: 2**26 if first < watch[0] else 0,
    "_length": lambda size: len(size) if isinstance(size, tuple) else size,
    "_shaped": _shaped,
    "_copy": _copy,
    "_call_at": _call_at,
    "_lanes": lambda first, width: first + np.arange(width),
    "_vload": _vload,
    "_vload_run": _vload,
    "_vstore": _vstore,
    "_vinsert": _vinsert,
    "_vrows": _vrows,
    "_vwhere": _vwhere,
    "_vnot": np.logical_not,
    "_visnan": np.isnan,
    "_vint": _vint,
    "_vfloat": lambda x: np.asarray(x, np.float64)[()],
    "_vsmall_float": _vsmall_float,
    "_vfits": lambda x: np.abs(x) < 2.0**62,
    "_vmin": np.minimum,
    "_vmax": np.maximum,
    "_vtrunc": _vtrunc,
    "_vcount": lambda x: _vint(np.where((x >= 0) & (x <= 2.0**50) & (x == np.floor(x)), x, 0)),
    "_vwithin": lambda index, size: (index >= 0) & (index < size),
    "_vquotient": _vquotient,
    "_vmod": _vmod,
    "_vpow": np.float_power,
    "_vstep_down": lambda x: _vwhere(x == -np.inf, np.nan, np.nextafter(x, -np.inf)),
    "_vmix": _vmix,
    "_vtop": lambda state: state >> 11 & 2**53 - 1,
    "_vsum": _across(np.add),
    "_vproduct": _across(np.multiply),
    "_vmost": _across(np.maximum),
    "_vleast": _across(np.minimum),
    "_vlongest": lambda count, mask: int(np.max(np.where(mask, count, 0))),
    "_vany": lambda mask: bool(np.any(mask)),
    "_vfirst": _vfirst,
    "_vlane": lambda x, number: x[number] if np.ndim(x) else x,
    "_vabs": np.abs,
    **{f"_v{x.__name__}": x for x in (np.sign, np.floor, np.ceil, np.rint, np.sqrt, np.tanh)},
    **{f"_v{x.__name__}": x for x in (np.exp, np.expm1, np.log, np.log1p, np.sin, np.cos, np.tan)},
}


def _full_of_rubbish(allocate):
    def allocated(*arguments):
        array = allocate(*arguments)
        if array.size < 2**20:
            array[...] = _RUBBISH[array.dtype.kind]
        return array

    return allocated


def _within_its_buffers(multiply):
    def multiplied(gemm, gemv, out, a, b, rows, inner, columns, *flips):
        assert (out.size, a.size, b.size) == (rows * columns, rows * inner, inner * columns)
        assert not np.shares_memory(out, a) and not np.shares_memory(out, b)
        multiply(gemm, gemv, out, a, b, rows, inner, columns, *flips)

    return multiplied


_STRICTER = {"_buffer": _full_of_rubbish, "_multiply": _within_its_buffers}
