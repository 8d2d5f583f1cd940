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
from .memory import _Tensor, _vload, _vstore
from .outlining import _MOST_PARTS, _part_of
from .records import _call_at, _native, _record, _View
from .statements import _calling
from .values import _REAL, _code, _number
from .vectors import _lanes, _vsum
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

# out[m, n] is a[m, k] times b[k, n]. The last four are the strides of a and b, and one of
# b's is 1.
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
    """Write a[m, k] times b[k, n]. Each is given as a tensor and its two strides."""
    given = _View(_Product)
    given.out, given.k = _address_of(out), k
    if n == 1:  # the transpose lies in the same memory, and has a row to fill the lanes
        given.m, given.a, given.a_across = 1, _address_of(b[0]), b[1]
        given.n, given.b = m, _address_of(a[0])
        given.b_down, given.b_across = a[2], a[1]
    else:
        given.m, given.a = m, _address_of(a[0])
        given.n, given.b = n, _address_of(b[0])
        given.a_down, given.a_across = a[1], a[2]
        given.b_down, given.b_across = b[1], b[2]
    work = m * k * n * (_SLOWNESS_OF_ONE_ROW if (m == 1) | (n == 1) else 1)
    _run_product(given, work, _is_always_below(work, 2 * _PRODUCT_A_PART))


def _address_of(tensor: _Tensor) -> Any:
    return tensor.address.as_integer()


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
                ahead = (k - done - depth) * given.b_down + n - column
                rows = _block(b, done, column, depth, width)
                _add_panel(
                    _block(out, row, column, height, width),
                    _block(a, row, done, height, depth),
                    _panel(rows, height, ahead, room),
                    done > 0,
                    m == 1,
                )
            done += depth


def _matrix(address: Any, *sizes_and_strides: Any) -> _Tensor:
    sizes, strides = sizes_and_strides[:2], sizes_and_strides[2:]
    return _Tensor(address.as_pointer(), np.dtype(np.float64), sizes, strides)


def _block(matrix: Any, row: Any, column: Any, *shape: Any) -> _Tensor:
    address = matrix.located((row, column))[0]
    return _Tensor(address, matrix.dtype, shape, matrix.strides)


def _widest_panel() -> Any:
    """Only AVX-512 has the registers for a tile that is four vectors wide."""
    unit = _code().unit
    return _number(32 if unit.is_x86 and not unit.lacks_conversions else 8)


def _room_for_a_panel() -> Any:
    """Return the address of memory on the stack that starts a cache line."""
    slot = _code().slot(_REAL, (_PANEL_DEPTH + 8) * _widest_panel().constant)
    return (slot.as_integer() + 63) & -64


@_inlined
def _panel(b: Any, height: int, ahead: int, room: int) -> Any:
    """Return a block of b as rows of whole vectors, whose spare lanes hold anything.

    So many entries of the whole matrix lie `ahead` from the start of its last row.
    """
    depth, width = b.shape
    padded = 8 if width <= 8 else 16 if width <= 16 else 32
    address, down = _address_of(b), b.strides[0]
    if b.strides[1] != 1 or ahead < padded or height > _MOST_ROWS_UNPACKED:
        address, down = room, padded
        packed = _matrix(room, depth + 7, padded, padded, 1)
        for first in range(0, padded, 8):
            if b.strides[1] == 1:
                _copy_columns(packed, b, first)
            else:
                _transpose_columns(packed, b, first)
    return _matrix(address, depth, padded, down, 1)


def _copy_columns(packed: Any, b: Any, first: Any) -> None:
    """Copy eight columns of a matrix whose rows lie in runs."""
    rows = _Tensor(b.address, b.dtype, b.shape, (b.strides[0], _number(1)))
    columns = _lanes(first, 8)
    with _code().loop(0, b.shape[0]) as p:
        row = _vload(rows, (p, columns), columns < b.shape[1])
        _vstore(packed, (p, columns), row)


def _transpose_columns(packed: Any, b: Any, first: Any) -> None:
    """Copy eight columns that lie in runs, eight rows at a time."""
    depth, width = b.shape
    runs = [_column(b, (first + j).at_most(width - 1)) for j in range(8)]
    with _code().loop(0, depth, 8) as p:
        at = _lanes(p, 8)
        square = [_vload(run, (at,), at < depth) for run in runs]
        for step in 1, 2, 4:  # each round exchanges one bit of the row and of the lane
            square = [_exchanged(square, i, step) for i in range(8)]
        for i, row in enumerate(square):
            _vstore(packed, (p + i, _lanes(first, 8)), row)


def _exchanged(square: list[Any], i: int, step: int) -> Any:
    lanes = [(8 if j & step else 0) + (j & ~step | i & step) for j in range(8)]
    return square[i & ~step].shuffled(lanes, square[i | step])


def _column(matrix: Any, j: Any) -> _Tensor:
    return _Tensor(_block(matrix, 0, j).address, matrix.dtype, matrix.shape[:1])


@_inlined
def _add_panel(out: Any, a: Any, panel: Any, adds: bool, is_row: bool) -> None:
    """A tile has as many sums as hide the wait for each, and as fit in the registers."""
    if _widest_panel() == 8:
        _add_tiles(out, a, panel, adds, is_row, 4, 1)
    elif panel.shape[1] == 8:
        _add_tiles(out, a, panel, adds, is_row, 8, 1)
    elif panel.shape[1] == 16:
        _add_tiles(out, a, panel, adds, is_row, 4, 2)
    else:
        _add_tiles(out, a, panel, adds, is_row, 4, 4)


@_inlined
def _add_tiles(
    out: Any, a: Any, panel: Any, adds: bool, is_row: bool, rows: int, vectors: int
) -> None:
    if is_row:
        _add_row(out, a, panel, adds, vectors)
    else:
        for top in range(0, len(out), rows):
            _add_tile(out, a, panel, adds, top, rows, vectors)


class _Tile:
    """Sums for some rows of the result, each in a register."""

    def __init__(self, rows: list[Any], vectors: Any) -> None:
        self.rows = rows
        self.columns = [_lanes(8 * j, 8) for j in range(vectors.constant)]
        self.sums = [[_new_sum() for _ in self.columns] for _ in rows]

    def cells(self) -> list[tuple[Any, Any, Any]]:
        return [
            (row, column, total)
            for row, sums in zip(self.rows, self.sums, strict=True)
            for column, total in zip(self.columns, sums, strict=True)
        ]

    def read(self, out: Any) -> None:
        for row, column, total in self.cells():
            total.store(_vload(out, (row, column), column < out.shape[1]))

    def add(self, a: Any, panel: Any, p: Any) -> None:
        right = [_vload(panel, (p, each)) for each in self.columns]
        for row, sums in zip(self.rows, self.sums, strict=True):
            left = a[row, p]
            for total, each in zip(sums, right, strict=True):
                _add_product(total, left, each)

    def write(self, out: Any) -> None:
        def store(is_full: bool) -> None:
            for row, column, total in self.cells():
                mask = _number(True) if is_full else column < out.shape[1]
                _vstore(out, (row, column), total.load(_REAL, 8), mask)

        is_full = out.shape[1] == 8 * len(self.columns)
        _code().branch(is_full, lambda: store(True), lambda: store(False))


def _add_tile(
    out: Any, a: Any, panel: Any, adds: Any, top: Any, height: Any, vectors: Any
) -> None:
    """Write or add to a tile of the result. Rows past the last repeat it."""
    rows = [(top + i).at_most(out.shape[0] - 1) for i in range(height.constant)]
    tile = _Tile(rows, vectors)
    _code().branch(adds, lambda: tile.read(out))
    with _code().loop(0, a.shape[1]) as p:
        tile.add(a, panel, p)
    tile.write(out)


def _add_row(out: Any, a: Any, panel: Any, adds: Any, vectors: Any) -> None:
    """Write or add to a result of one row, whose terms are dealt to four tiles."""
    tiles, depth = [_Tile([_number(0)], vectors) for _ in range(4)], a.shape[1]
    _code().branch(adds, lambda: tiles[0].read(out))
    with _code().loop(0, depth - 3, 4) as p:
        for at, tile in enumerate(tiles):
            tile.add(a, panel, p + at)
    with _code().loop(depth & -4, depth) as p:
        tiles[0].add(a, panel, p)
    for sums in zip(*(tile.sums[0] for tile in tiles), strict=True):
        w, x, y, z = (each.load(_REAL, 8) for each in sums)
        sums[0].store((w + x) + (y + z))
    tiles[0].write(out)


def _write_dots(out: Any, a: Any, b: Any, first: Any, last: Any) -> None:
    """Write four entries of a row times a matrix whose columns lie in runs."""
    columns, k = [(first + j).at_most(last) for j in range(4)], a.shape[1]
    row = _Tensor(a.address, a.dtype, (k,))
    runs = [_column(b, j) for j in columns]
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


def _new_sum() -> Any:
    zeros = _number(0.0).spread(8)
    total = _code().slot(zeros.type)
    total.store(zeros)
    return total


def _add_product(total: Any, x: Any, y: Any) -> None:
    total.store(x.llvm("fmuladd", y, total.load(_REAL, 8)))
