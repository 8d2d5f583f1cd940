"""The max-plus product of a vector and a matrix: one step of a search for best paths."""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils

from .calls import _Value
from .jit import _address, _inlined, _intrinsic

_ABREAST = 4


@_intrinsic
def _best_abreast(
    _context: Any, v: Any, m: Any, sign: Any, best: Any, place: Any, where: Any
) -> Any:
    """Do `_max_plus` for neighbouring columns in vector registers, as LLVM will not.

    Arrays are given by address, and `where` is the rows, the columns and the first one.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        v, m, sign, best, place, where = arguments
        rows, columns, first = cgutils.unpack_tuple(builder, where)

        def repeated(x: Any) -> Any:
            vector = cgutils.ir.VectorType(x.type, _ABREAST)(None)
            for lane in range(_ABREAST):
                vector = builder.insert_element(vector, x, cgutils.int32_t(lane))
            return vector

        def at(address: Any, offset: Any, like: Any) -> Any:
            return builder.bitcast(builder.gep(address, [offset]), like.type)

        most = cgutils.alloca_once_value(builder, repeated(sign.type(-np.inf)))
        found = cgutils.alloca_once_value(builder, repeated(rows.type(0)))
        with cgutils.for_range(builder, rows) as loop:
            offset = builder.add(builder.mul(loop.index, columns), first)
            row = builder.load(at(m, offset, most), align=8)
            own = repeated(builder.load(builder.gep(v, [loop.index])))
            entry = builder.fmul(builder.fadd(row, own), repeated(sign))
            old = builder.load(most)
            wins = builder.fcmp_unordered(">", entry, old)
            wins = builder.and_(wins, builder.fcmp_ordered("==", old, old))
            builder.store(builder.select(wins, entry, old), most)
            index = builder.select(wins, repeated(loop.index), builder.load(found))
            builder.store(index, found)
        result = builder.fmul(builder.load(most), repeated(sign))
        builder.store(result, at(best, first, most), align=8)
        builder.store(builder.load(found), at(place, first, found), align=8)
        return context.get_dummy_value()

    return numba.void(v, m, sign, best, place, where), generate


@_inlined
def _max_plus(v: _Value, m: _Value, sign: float, best: _Value, place: _Value) -> None:
    """For each column j, find the first i with the largest sign * (v[i] + m[i, j]).

    NaN counts as largest. `best` takes that sum, and `place` takes i.
    """
    rows, columns = m.shape
    if columns >= _ABREAST:
        for first in range(0, columns, _ABREAST):
            where = rows, columns, min(first, columns - _ABREAST)
            given, out = (_address(v), _address(m)), (_address(best), _address(place))
            _best_abreast(given[0], given[1], sign, out[0], out[1], where)
        return
    for j in range(columns):
        most, found = -np.inf, 0
        for i in range(rows):
            entry = sign * (v[i] + m[i, j])
            if not entry <= most and not np.isnan(most):
                most, found = entry, i
        best[j], place[j] = sign * most, found
