"""Matrix products inside kernels, blocked for registers and caches as in Goto's method.

A tile of the result stays in registers while rows of a panel of b stream past it. Only b
is packed, and only where that pays, as most products here are small. Each entry adds up
its terms in an order that depends on the sizes alone, so threads change no bit.

One piece of machine code serves every product. It is built when the first is reached.
"""

from typing import Any

import numpy as np

from ..calls import _Value
from .crews import _share
from .frames import _Frame, _own_frame, _when_needed
from .memory import _lanes, _Tensor, _vload, _vstore
from .outlining import _MOST_PARTS, _part_of
from .records import _call_at, _native, _record, _View
from .statements import _calling
from .values import _INTEGER, _POINTER, _REAL, _code, _number
from .vectors import _vsum
from .walker import _inlined

# Plain loops are quicker for a product of fewer multiplications, or for shorter dot products.
_FEWEST_FOR_TILES = 512

_SHORTEST_DOT = 12

# Threads share a product in parts of so many multiplications. One that reads each entry
# of b just once waits for memory, and counts as so many times larger.
_PRODUCT_A_PART = 2**20

_SLOWNESS_OF_ONE_ROW = 16

# A panel has so many rows, and is used for a block of so many rows of a.
_PANEL_DEPTH = 128

_BLOCK_HEIGHT = 256

# A panel that is used for more rows is packed even if it could be read where it lies.
_MOST_ROWS_UNPACKED = 32

# out[m, n] is a[m, k] times b[k, n]. The last four are the strides of a and b.
_Product = _record("out a b m k n a_down a_across b_down b_across")


@_inlined
def _suits_tiles(m: int, k: int, n: int, a_across: int, b_down: int) -> bool:
    is_small = _is_always_below(m * k * n, _FEWEST_FOR_TILES)
    is_dots = (n == 1) & (a_across == 1) | (m == 1) & (b_down == 1)
    is_short = is_dots & (k < _SHORTEST_DOT)
    return not (is_small or (m * k * n < _FEWEST_FOR_TILES) | is_short)


def _is_always_below(count: Any, limit: Any) -> Any:
    return _number(count.bound < limit.constant)


@_inlined
def _multiply(out: _Value, m: int, k: int, n: int, a: Any, b: Any) -> None:
    """Write a[m, k] times b[k, n]. Each is a tensor, its first entry and two strides."""
    given = _View(_Product)
    given.out, given.k = _address_of(out, 0), k
    if n == 1:  # the transpose lies in the same memory, and has a row to fill the lanes
        given.m, given.a, given.a_across = 1, _address_of(b[0], b[1]), b[2]
        given.n, given.b = m, _address_of(a[0], a[1])
        given.b_down, given.b_across = a[3], a[2]
    else:
        given.m, given.a = m, _address_of(a[0], a[1])
        given.n, given.b = n, _address_of(b[0], b[1])
        given.a_down, given.a_across = a[2], a[3]
        given.b_down, given.b_across = b[2], b[3]
    work = m * k * n * (_SLOWNESS_OF_ONE_ROW if (m == 1) | (n == 1) else 1)
    _run_product(given, work, _is_always_below(work, 2 * _PRODUCT_A_PART))


def _address_of(tensor: _Tensor, first: Any) -> Any:
    return tensor.address.at(_REAL, first).cast("ptrtoint", _INTEGER)


def _run_product(given: Any, work: Any, is_small: Any) -> None:
    body, frame = _when_needed(lambda: _multiply_part), _own_frame()
    if is_small.constant:
        _code().stop_if(_call_at(body, frame, given.address, 0, 1))
        return
    parts = _parts_of_product(_View(_Frame, frame), given, work)
    _calling(lambda: _share(frame, body, given.address, parts, work // 8))
    _code().unit.may_share = True


@_inlined
def _parts_of_product(frame: Any, given: Any, work: int) -> int:
    """A thread that is running a part of some other job can offer none of its own."""
    most = 1 if frame.job else min(max(given.m, given.n) // 32, _MOST_PARTS)
    return max(min(work // _PRODUCT_A_PART, most), 1)


@_native
def _multiply_part(frame: int, address: int, part: int, parts: int) -> None:
    """Write some rows of a product or, if it has more of those, some columns."""
    given = _View(_Product, address)
    m, k, n = given.m, given.k, given.n
    top, bottom, left, right = 0, m, 0, n
    if parts > 1 and m >= n:
        top, bottom = _part_of(m, parts, part, 32)
    elif parts > 1:
        left, right = _part_of(n, parts, part, 32)
    out = _matrix(given.out, m, n, n, 1)
    a = _matrix(given.a, m, k, given.a_down, given.a_across)
    b = _matrix(given.b, k, n, given.b_down, given.b_across)
    if m == 1 and given.b_down == 1 and given.a_across == 1 and given.b_across != 1:
        for first in range(left, right, 4):
            _write_dots(out, a, b, first, right - 1)
        return
    # One row reads b just once, and does so in long runs if its panels are shallow.
    most = (_PANEL_DEPTH + 7) // 8 if m == 1 and n > _BLOCK_HEIGHT else _PANEL_DEPTH
    room, widest = _room_for_a_panel(), _widest_panel()
    for row in range(top, bottom, _BLOCK_HEIGHT):
        height, done = min(bottom - row, _BLOCK_HEIGHT), 0
        while done < k:
            depth = min(k - done, most)
            for column in range(left, right, widest):
                width = min(right - column, widest)
                panel = _panel(_block(b, done, column, depth, width), height, room)
                block = _block(out, row, column, height, width)
                _add_panel(block, _block(a, row, done, height, depth), panel, done > 0)
            done += depth


def _matrix(address: Any, *sizes_and_strides: Any) -> _Tensor:
    pointer, given = address.cast("inttoptr", _POINTER), sizes_and_strides
    return _Tensor(pointer, np.dtype(np.float64), given[:2], given[2:])


def _block(matrix: Any, row: Any, column: Any, *shape: Any) -> _Tensor:
    address = matrix.located((row, column), _number(True))[0]
    return _Tensor(address, matrix.dtype, shape, matrix.strides)


def _widest_panel() -> Any:
    """Only AVX-512 has the registers for a tile that is four vectors wide."""
    unit = _code().unit
    return _number(32 if unit.is_x86 and not unit.lacks_conversions else 8)


def _room_for_a_panel() -> Any:
    """Return the address of memory on the stack that starts a cache line."""
    slot = _code().slot(_REAL, _PANEL_DEPTH * _widest_panel().constant + 8)
    return (slot.cast("ptrtoint", _INTEGER) + 63) & -64


@_inlined
def _panel(b: Any, height: int, room: int) -> Any:
    """Return a block of b as rows of whole vectors. A copy is padded with zeros."""
    depth, width = b.shape
    padded = 8 if width <= 8 else 16 if width <= 16 else 32
    address, down = _address_of(b, 0), b.strides[0]
    if b.strides[1] != 1 or width < padded or height > _MOST_ROWS_UNPACKED:
        address, down = room, padded
        packed = _matrix(room, depth, padded, padded, 1)
        rows = _matrix(_address_of(b, 0), depth, width, b.strides[0], 1)
        for first in range(0, padded, 8):
            columns = _lanes(first, 8)
            is_copied = (columns < width) & (b.strides[1] == 1)
            for p in range(depth):
                row = _vload(rows, (p, columns), is_copied)
                _vstore(packed, (p, columns), row, True)
        for j in range(width if b.strides[1] != 1 else 0):
            for p in range(depth):
                packed[p, j] = b[p, j]
    return _matrix(address, depth, padded, down, 1)


@_inlined
def _add_panel(out: Any, a: Any, panel: Any, adds: bool) -> None:
    """A tile has as many sums as hide the wait for each, and as fit in the registers."""
    if _widest_panel() == 8:
        _add_tiles(out, a, panel, adds, 4, 1)
    elif panel.shape[1] == 8:
        _add_tiles(out, a, panel, adds, 8, 1)
    elif panel.shape[1] == 16:
        _add_tiles(out, a, panel, adds, 4, 2)
    else:
        _add_tiles(out, a, panel, adds, 4, 4)


@_inlined
def _add_tiles(
    out: Any, a: Any, panel: Any, adds: bool, rows: int, vectors: int
) -> None:
    if len(out) == 1:
        _add_tile(out, a, panel, adds, 0, 1, vectors)
    else:
        for top in range(0, len(out), rows):
            _add_tile(out, a, panel, adds, top, rows, vectors)


def _add_tile(
    out: Any, a: Any, panel: Any, adds: Any, top: Any, height: Any, vectors: Any
) -> None:
    """Write or add to a tile of the result. Rows past the last repeat it."""
    code, everywhere = _code(), _number(True)
    rows = [_up_to(top + i, out.shape[0] - 1) for i in range(height.constant)]
    columns = [_lanes(8 * j, 8) for j in range(vectors.constant)]
    masks = [each < out.shape[1] for each in columns]
    sums = {(i, j): _new_sum() for i in range(len(rows)) for j in range(len(columns))}

    def resume() -> None:
        for (i, j), total in sums.items():
            total.store(_vload(out, (rows[i], columns[j]), masks[j]))

    def finish(masks: list[Any]) -> None:
        for (i, j), total in sums.items():
            _vstore(out, (rows[i], columns[j]), total.load(_REAL, 8), masks[j])

    code.branch(adds, resume)
    with code.loop(0, a.shape[1]) as p:
        right = [_vload(panel, (p, each), everywhere) for each in columns]
        left = [a[each, p] for each in rows]
        for (i, j), total in sums.items():
            _add_product(total, left[i], right[j])
    is_full = out.shape[1] == 8 * len(columns)
    code.branch(
        is_full, lambda: finish([everywhere] * len(masks)), lambda: finish(masks)
    )


def _write_dots(out: Any, a: Any, b: Any, first: Any, last: Any) -> None:
    """Write four entries of a row times a matrix whose columns lie in runs."""
    columns, k = [_up_to(first + j, last) for j in range(4)], a.shape[1]
    row = _Tensor(a.address, a.dtype, (k,))
    runs = [_Tensor(_block(b, 0, j).address, b.dtype, (k,)) for j in columns]
    sums = [_new_sum() for _ in columns]

    def add(at: Any, mask: Any) -> None:
        left = _vload(row, (at,), mask)
        for total, run in zip(sums, runs, strict=True):
            _add_product(total, left, _vload(run, (at,), mask))

    with _code().loop(0, k - 7, 8) as p:
        add(_lanes(p, 8), _number(True))
    add(rest := _lanes(k & -8, 8), rest < k)
    for total, j in zip(sums, columns, strict=True):
        out[0, j] = _vsum(total.load(_REAL, 8))


def _up_to(position: Any, last: Any) -> Any:
    return (position < last).where(position, last)


def _new_sum() -> Any:
    zeros = _number(0.0).spread(8)
    total = _code().slot(zeros.type)
    total.store(zeros)
    return total


def _add_product(total: Any, x: Any, y: Any) -> None:
    total.store(x.llvm("fmuladd", y, total.load(_REAL, 8)))
