"""Inverse-CDF searches for kernels, by guide tables.

A row's guide divides [0, 1) into equal buckets, and gives each 32 bits: the count at the
bucket's start (16), how far the count rises within it (8), and in which 256th of it (8).
Most draws are then answered by one read. Where the count rises twice or too far, the rise
is `_SCAN` and the 16 bits say where to start in the row's exact running sums.

A small table also lists the count itself for each 256th of [0, 1), or `_SCAN` where it
rises within one. That takes a third of the instructions.
"""

import math
from typing import Any

import numpy as np

from ..calls import _Value
from .frames import _bits_as
from .launch import _Interface, _kernel
from .memory import _vload
from .outlining import _called
from .values import _INTEGER, _usually
from .vectors import _vany, _vfirst, _vinsert, _vlane, _vnot, _vtrunc, _vwhere, _vwithin
from .walker import _independent_range, _inlined

_SCAN = 255

# As integers, the bits of exactly the numbers in [0, 1) are below these.
_BITS_OF_ONE = 0x3FF << 52


@_kernel(
    lambda rows, size: _Interface(
        inputs=[((rows, size), np.float64)],
        outputs=[((), np.int64)],
        work=rows * size,
        span=size,
        widths=[rows],
    )
)
def _widest_row(rows: int, size: int, weights: _Value, found: _Value) -> None:
    """Find the most entries with mass in any row, or -1 if one is negative or NaN."""
    widest, irregular = 0, 0
    for row in _independent_range(rows, most=[widest], sum=[irregular]):
        width = 0
        for k in range(size):
            width += weights[row, k] != 0
            irregular += not weights[row, k] >= 0
        widest = max(widest, width)
    found[()] = -1 if irregular else widest


@_kernel(
    lambda rows, size, width, buckets, listed: _Interface(
        inputs=[((rows, size), np.float64)],
        outputs=[
            ((rows, width + 1), np.float64),
            ((rows, width + 1), np.uint16),
            ((rows, buckets), np.uint32),
            ((listed,), np.uint8),
        ],
        work=rows * (size + buckets),
        span=size + buckets,
        widths=[rows],
    )
)
def _fill_guides(
    rows: int,
    size: int,
    _width: int,
    buckets: int,
    listed: int,
    weights: _Value,
    edges: _Value,
    counts: _Value,
    guides: _Value,
    answers: _Value,
) -> None:
    """List each row's running sums where they rise, the count below each, and its guide."""
    for row in _independent_range(rows):
        found, below = 0, 0.0
        for k in range(size):
            if weights[row, k] != 0:
                below += weights[row, k]
                edges[row, found], counts[row, found] = below, k
                found += 1
        edges[row, found], counts[row, found] = np.inf, size
        at = 0
        for place in range(256 if listed else 0):
            while edges[row, at] * 256 <= place:
                at += 1
            is_level = edges[row, at] * 256 >= place + 1
            answers[row * 256 + place] = counts[row, at] if is_level else _SCAN
        done = 0
        for edge in range(found + 1):
            fine = int(min(edges[row, edge], 1.0) * buckets * 256)
            bucket, count = fine >> 8, counts[row, edge]
            while done < bucket:
                guides[row, done] = count << 16
                done += 1
            if done == bucket and bucket < buckets:
                rise = counts[row, edge + 1] - count
                if rise >= _SCAN or edges[row, edge + 1] * buckets < bucket + 1:
                    count, rise = edge, _SCAN
                guides[row, done] = count << 16 | rise << 8 | fine & 255
                done += 1


@_called
def _count_sums(weights: _Value, row: int, u: float) -> int:
    passed, below = 0, 0.0
    for k in range(weights.shape[1]):
        below += weights[row, k]
        passed += below <= u
    return passed


@_inlined
def _draw(sampler: tuple[Any, ...], row: int, u: float) -> Any:
    """Count a row's running sums that are at most u."""
    weights, edges, counts, guides, answers = sampler
    limit = _BITS_OF_ONE if guides.shape[1] else 0
    if not _usually(_vwithin(_bits_as(_INTEGER, u), limit)):
        return _count_sums(weights, row, u)
    if len(answers):
        answer = answers[row * 256 + int(u * 256.0)]
        if _usually(answer != _SCAN):
            return answer
    place = int(u * (guides.shape[1] * 256.0))
    guide = guides[row, place >> 8]
    count, rise, past = guide >> 16, guide >> 8 & 255, (place & 255) - (guide & 255)
    if not (_usually(past != 0) and _usually(rise != _SCAN)):
        at = count if rise == _SCAN else 0
        while edges[row, at] <= u:
            at += 1
        return counts[row, at]
    return count + rise * (past > 0)


@_inlined
def _vdraw(sampler: tuple[Any, ...], row: Any, u: Any, live: Any) -> Any:
    """Do `_draw` for lanes. Those that their guides do not answer then go one by one."""
    guides = sampler[3]
    is_usual = live & (u >= 0.0) & (u < 1.0) & (guides.shape[1] > 0)
    place = _vtrunc(u * (guides.shape[1] * 256.0))
    guide = _vload(guides, (row, place >> 8), is_usual)
    rise, past = guide >> 8 & 255, (place & 255) - (guide & 255)
    count = (guide >> 16) + _vwhere(is_usual & (past > 0), rise, 0)
    left = live & _vnot(is_usual & (past != 0) & (rise != _SCAN))
    while not _usually(not _vany(left)):
        lane = _vfirst(left)
        count = _vinsert(
            count, lane, _draw(sampler, _vlane(row, lane), _vlane(u, lane))
        )
        left = _vinsert(left, lane, False)
    return count


_NO_GUIDES = np.empty((0, 0)), np.empty((0, 0), np.uint16), np.empty((0, 0), np.uint32)
_NO_ANSWERS = np.empty(0, np.uint8)


def _with_guides(table: _Value, searches: int) -> tuple[Any, ...]:
    """Return a table as `_draw` reads it, with guides if it is searched enough."""
    rows, size = math.prod(table.shape[:-1]), table.shape[-1]
    weights = table.reshape(rows, size)
    is_repaid = searches > 256 + 4 * rows and size < 2**16
    width = int(_widest_row((), (rows, size), weights)[0]) if is_repaid else -1
    if width < 0:
        return weights, *_NO_GUIDES, _NO_ANSWERS
    # A power of two, so that u times the number of buckets is exact.
    buckets = 1 << max(2 * width - 2, 0).bit_length()
    while 1 < buckets < 16 * width and rows * buckets < 4096:
        buckets *= 2
    is_small = rows <= min(1024, searches // 256) and size < _SCAN and width <= 32
    sizes = rows, size, width, buckets, rows * 256 if is_small else 0
    return weights, *_fill_guides((), sizes, weights)
