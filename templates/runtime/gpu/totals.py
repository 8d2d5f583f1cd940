"""Sharing a loop among a team's threads, and joining their totals in a fixed order.

The iterations are dealt out to tiles, each of which has a block's worth of threads. How
many tiles there are depends on the count alone, and a team's blocks take them in turn.
So a sum is rounded the same however many blocks the card can hold.
"""

import ast
import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ..kernels.frames import _packed, _unpacked
from ..kernels.memory import _Tensor
from ..kernels.values import _INTEGER, _code, _number
from ..kernels.vectors import _vmax, _vmin
from ..kernels.walker import _Walker
from .statements import _room_for
from .threads import _NEAR, _REASONS, _wait_for_block

_MOST_TILES = 1024

# With totals that are tensors, each thread of each tile has a copy of them.
_MOST_TILES_OF_TENSORS = 8

# More at once would fill a block's memory.
_TOTALS_AT_ONCE = 4

_JOINS: dict[str, Any] = {
    "sum": operator.add,
    "product": operator.mul,
    "most": _vmax,
    "least": _vmin,
}


def _neutral(how: str, so_far: Any) -> Any:
    """Return what a thread starts from. An extreme may meet the value so far twice."""
    number = {"sum": 0, "product": 1}.get(how)
    return so_far if number is None else _number(number).to(so_far.kind)


def _better(a: Sequence[Any], b: Sequence[Any]) -> list[Any]:
    """Choose between two argmaxes, each a term and its place. The first NaN wins."""
    (x, i), (y, j) = a, b
    is_tied = (x == y) | x.is_nan() & y.is_nan()
    wins = is_tied.where(j < i, (y > x) | y.is_nan())
    return [wins.where(y, x), wins.where(j, i)]


class _Totals:
    """The totals that a loop names, as in `_independent_range(n, sum=[x], argmax=[(y, at)])`."""

    def __init__(self, walker: _Walker, keywords: Sequence[Any]) -> None:
        self._walker = walker
        self.numbers: list[tuple[str, str]] = []
        self.tensors: list[tuple[str, str]] = []
        for keyword in keywords:
            for each in getattr(keyword.value, "elts", []):
                for name in getattr(each, "elts", [each]):
                    is_tensor = isinstance(walker.read(name.id), _Tensor)
                    kept = self.tensors if is_tensor else self.numbers
                    kept.append((keyword.arg, name.id))

    def read(self) -> list[Any]:
        return [self._walker.read(name) for _, name in self.numbers]

    def assign(self, values: Sequence[Any]) -> None:
        for (_, name), value in zip(self.numbers, values, strict=True):
            self._walker.assign(name, value)

    def joined(self, a: Sequence[Any], b: Sequence[Any], first: int = 0) -> list[Any]:
        """Join two values of each total, from the `first` on."""
        found: list[Any] = []
        while (at := len(found)) < len(a):
            if (how := self.numbers[first + at][0]) == "argmax":
                found += _better(a[at : at + 2], b[at : at + 2])
            else:
                found.append(_JOINS[how](a[at], b[at]))
        return found

    def across_the_block(self) -> list[Any]:
        """Join the totals of a block's threads, and give each thread the results."""
        own, found = self.read(), list[Any]()
        while (first := len(found)) < len(own):
            last = first + _TOTALS_AT_ONCE
            is_split = [how for how, _ in self.numbers[:last]].count("argmax") % 2
            join = functools.partial(self.joined, first=first)
            found += _halves_joined(own[first : last + is_split], join)
        return found


def _halves_joined(own: list[Any], join: Callable[[Any, Any], list[Any]]) -> list[Any]:
    """Join some values across a block, half with half, in the memory that it shares."""
    thread, block = _code(), _code().layout.block
    thread.unit.near_words = max(thread.unit.near_words, 1 + block * len(own))

    def of(seat: Any) -> Any:
        return _NEAR.at(_INTEGER, 1 + seat * len(own))

    def take_in(other: Any) -> None:
        pair = (_unpacked(own, of(seat)) for seat in (thread.seat, other))
        _packed(join(*pair), of(thread.seat))

    _packed(own, of(thread.seat))
    with thread.strided(1, block.bit_length() + 1, 1, stays_rolled=True) as level:
        _wait_for_block()
        half = _number(block) >> level
        thread.branch(thread.seat < half, lambda: take_in(thread.seat + half))
    found = _unpacked(own, of(0))
    _wait_for_block()
    return found


def _deal(first: Any, count: Any, step: Any, iterate: Callable[..., None]) -> None:
    """Have each thread run its iterations of a loop, in any order.

    One that stops goes on to those which come earlier in the source, as they may fail first.
    """
    thread, state = _code(), _code().state
    key = state.key

    def run(write: Callable[[], None]) -> None:
        with thread.apart():
            write()

    def begin(number: Any, write: Callable[[], None]) -> None:
        state.key = key + number * _REASONS
        thread.among(state.key < state.stopped_at, lambda: run(write))

    with thread.strided(first, count, step) as index:
        iterate(index, begin)
    state.key = key


def _share_among_team(
    walker: _Walker, totals: _Totals, count: Any, each: int, iterate: Any
) -> None:
    """Write a loop for a team. With totals, a thread should get `each` iterations."""
    thread, block = _code(), _code().layout.block
    if not (totals.numbers or totals.tensors):
        _deal(thread.rank, count, thread.blocks * block, iterate)
        thread.meet()
        return
    most = _MOST_TILES_OF_TENSORS if totals.tensors else _MOST_TILES
    most = int(min(most, count.bound / (block * each) + 1))
    tiles = _vmax(_vmin((count + block * each - 1) // (block * each), most), 1)
    so_far, width = totals.read(), len(totals.numbers)
    starts = [_neutral(x[0], y) for x, y in zip(totals.numbers, so_far, strict=True)]
    copies = _Copies(walker, totals.tensors, most * block)
    board = thread.board(most * width)
    with thread.strided(thread.member, tiles, thread.blocks) as tile:
        totals.assign(starts)
        with walker.naming(**copies.begun(tile * block + thread.seat)):
            _deal(tile * block + thread.seat, count, tiles * block, iterate)
        for at, value in enumerate(totals.across_the_block() if width else []):
            place = board(tile * width + at)
            thread.branch(thread.seat == 0, lambda x=place, y=value: x.store(y))
    thread.meet()
    if width:
        like = totals.read()
        totals.assign(starts)
        with thread.strided(thread.seat, tiles, block) as tile:
            found = [board(tile * width + i).load(x.kind) for i, x in enumerate(like)]
            totals.assign(totals.joined(totals.read(), found))
        totals.assign(totals.joined(so_far, totals.across_the_block()))
    copies.join(tiles * block)


class _Copies:
    """For each total that is a tensor, a copy for each of so many threads."""

    def __init__(self, walker: _Walker, totals: Any, threads: int) -> None:
        self._totals = []
        for how, name in totals:
            whole = walker.read(name)
            entries = ast.Constant(int(threads * whole.size.bound))
            with _code().at_the_start():
                shape = ast.Tuple([entries], ast.Load())
                address, _ = _room_for(shape, is_private=False, may_wait=False)
            rows = _Tensor(address, whole.dtype, (_number(threads), whole.size))
            self._totals.append((how, name, whole, rows))

    def begun(self, thread: Any) -> dict[str, _Tensor]:
        """Start one thread's copies, and return them by name."""
        found = {}
        for how, name, whole, rows in self._totals:
            row = rows[thread]
            with _code().loop(0, whole.size) as entry:
                row[entry] = _neutral(how, whole.flat[entry])
            found[name] = dataclasses.replace(whole, address=row.address)
        return found

    def join(self, threads: Any) -> None:
        thread = _code()
        for how, _, whole, rows in self._totals:
            step = thread.blocks * thread.layout.block
            with thread.strided(thread.rank, whole.size, step) as entry:
                total = thread.slot(whole.stored)
                total.store(whole.flat[entry])
                with thread.loop(0, threads) as row:
                    total.store(_JOINS[how](total.load(whole.stored), rows[row, entry]))
                whole.flat[entry] = total.load(whole.stored)
        if self._totals:
            thread.meet()
