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

from .calls import _Value
from .jit import _called, _inlined, _kernel, _uint, _usually
from .vector_memory import _vinsert, _vload
from .vectors import _vany, _vfirst, _vlane, _vnot, _vtrunc, _vwhere

_SCAN = 255

# As integers, the bits of exactly the numbers in [0, 1) are below these.
_BITS_OF_ONE = 0x3FF << 52


@_kernel
def _widest_row(weights: _Value) -> int:
    """Return the most entries with mass in any row, or -1 if one is negative or NaN."""
    widest = irregular = 0
    for row in weights:
        width = 0
        for k in range(len(row)):
            width += row[k] != 0
            irregular += not row[k] >= 0
        widest = max(widest, width)
    return -1 if irregular else widest


@_kernel
def _fill_guides(
    weights: _Value, edges: _Value, counts: _Value, guides: _Value, answers: _Value
) -> None:
    """List each row's running sums where they rise, the count below each, and its guide."""
    size, buckets = weights.shape[1], guides.shape[1]
    for row in range(len(weights)):
        found, below = 0, 0.0
        for k in range(size):
            if weights[row, k] != 0:
                below += weights[row, k]
                edges[row, _uint(found)], counts[row, _uint(found)] = below, k
                found += 1
        edges[row, found], counts[row, found] = np.inf, size
        at = 0
        for place in range(256 if len(answers) else 0):
            while edges[row, _uint(at)] * 256 <= place:
                at += 1
            is_level = edges[row, _uint(at)] * 256 >= place + 1
            answers[row * 256 + place] = counts[row, _uint(at)] if is_level else _SCAN
        done = 0
        for at in range(found + 1):
            place = int(min(edges[row, at], 1.0) * buckets * 256)
            bucket, count = place >> 8, np.int64(counts[row, at])
            while done < bucket:
                guides[row, _uint(done)] = count << 16
                done += 1
            if done == bucket < buckets:
                rise = counts[row, at + 1] - count
                if rise >= _SCAN or edges[row, at + 1] * buckets < bucket + 1:
                    count, rise = np.int64(at), _SCAN
                guides[row, _uint(done)] = count << 16 | rise << 8 | place & 255
                done += 1


@_called
def _count_sums(weights: _Value, row: int, u: float) -> int:
    passed, below = 0, 0.0
    for k in range(weights.shape[1]):
        below += weights[_uint(row), k]
        passed += below <= u
    return passed


@_inlined
def _draw(sampler: tuple[Any, ...], row: int, u: float) -> int:
    """Count a row's running sums that are at most u."""
    weights, edges, counts, guides, answers = sampler
    own, limit = _uint(row), np.uint64(_BITS_OF_ONE if guides.shape[1] else 0)
    if not _usually(np.float64(u).view(np.uint64) < limit):
        return _count_sums(weights, row, u)
    if len(answers):
        answer = np.int64(answers[_uint(row * 256 + int(u * 256.0))])
        if _usually(answer != _SCAN):
            return int(answer)
    place = int(u * (guides.shape[1] * 256.0))
    guide = np.int64(guides[own, _uint(place >> 8)])
    count, rise, past = guide >> 16, guide >> 8 & 255, (place & 255) - (guide & 255)
    if not (_usually(past != 0) and _usually(rise != _SCAN)):
        at = _uint(count if rise == _SCAN else 0)
        while edges[own, at] <= u:
            at += _uint(1)
        return int(np.int64(counts[own, at]))
    return int(count + rise * (past > 0))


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
    width = _widest_row(weights) if searches > 256 + 4 * rows and size < 2**16 else -1
    if width < 0:
        return weights, *_NO_GUIDES, _NO_ANSWERS
    # A power of two, so that u times the number of buckets is exact.
    buckets = 1 << max(2 * width - 2, 0).bit_length()
    while 1 < buckets < 16 * width and rows * buckets < 4096:
        buckets *= 2
    edges = np.empty((rows, width + 1))
    counts = np.empty(edges.shape, np.uint16)
    guides = np.empty((rows, buckets), np.uint32)
    is_small = rows <= min(1024, searches // 256) and size < _SCAN and width <= 32
    answers = np.empty(rows * 256, np.uint8) if is_small else _NO_ANSWERS
    _fill_guides(weights, edges, counts, guides, answers)
    return weights, edges, counts, guides, answers
