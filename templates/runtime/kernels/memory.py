"""Tensors in the function that is being compiled, and reading and writing them.

A lane outside the mask reads 0, or writes nothing.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from .values import (
    _INTEGER,
    _MASK,
    _POINTER,
    _REAL,
    _call,
    _code,
    _emit,
    _Emitted,
    _number,
    _usually,
)
from .vectors import _lanes, _vtrunc

_EVERY_LANE = _number(True)

# A table of fewer bytes soon lies in the caches. In a longer row, the processor itself
# sees what is coming.
_WORTH_PREFETCHING = 2**20

_MOST_PREFETCHED = 1024

# So many bytes are cleared by plain stores, which beat a call of C's memset.
_SHORT_CLEAR = 4096


@dataclasses.dataclass(frozen=True, eq=False)
class _Tensor:
    """Entries in memory, which are row-major unless there are `strides`.

    Where instances run in lanes, each has its own entries, from its offset in `rows`.
    Entries are read as the kind that is `wanted`, or else as their own.
    """

    address: Any
    dtype: Any
    shape: tuple[Any, ...]
    strides: tuple[Any, ...] | None = None
    rows: Any = None
    wanted: str | None = None

    @property
    def size(self) -> Any:
        return _number(math.prod(self.shape))

    @property
    def flat(self) -> "_Tensor":
        return dataclasses.replace(self, shape=(self.size,))

    @property
    def stored(self) -> str:
        """Return LLVM's name for the type of an entry."""
        bits = 8 * self.dtype.itemsize
        reals = {16: "i16", 32: "float", 64: _REAL}
        return reals[bits] if self.dtype.kind == "f" else f"i{bits}"

    def __getitem__(self, at: Any) -> Any:
        """Read an entry, or take a row."""
        at = at if isinstance(at, tuple) else (at,)
        address = self.located(at)[0]
        if len(at) < len(self.shape):
            return _Tensor(address, self.dtype, self.shape[len(at) :])
        return self.as_number(address.load(self.stored))

    def __setitem__(self, at: Any, value: Any) -> None:
        at = at if isinstance(at, tuple) else (at,)
        self.located(at)[0].store(self.as_stored(_number(value)))

    def located(self, at: tuple[Any, ...], mask: Any = _EVERY_LANE) -> tuple[Any, Any]:
        """Return the address that all lanes share, and their offsets from it or None."""
        shared, offsets, stride = _number(0), self.rows, _number(1)
        for axis in reversed(range(len(self.shape))):
            stride = self.strides[axis] if self.strides else stride
            if axis < len(at):
                index = _number(at[axis])
                if _code().unit.checks_bounds:
                    _refuse_outside(mask & ((index < 0) | (index >= self.shape[axis])))
                if not index.width:
                    shared += index * stride
                else:
                    offsets = index * stride + (0 if offsets is None else offsets)
            if axis and not self.strides:
                stride *= self.shape[axis]
        return self.address.at(self.stored, shared), offsets

    def as_number(self, entry: Any) -> Any:
        number = self._widened(entry)
        return number.to(self.wanted or number.kind)

    def _widened(self, entry: Any) -> Any:
        if self.dtype.kind == "b":
            return _emit(_MASK, f"icmp ne {entry}, zeroinitializer", entry.width)
        if self.dtype.itemsize == 8:
            return entry.cast("uitofp", _REAL) if self.dtype.kind == "u" else entry
        if self.dtype == np.float16:
            return _from_half(entry.cast("zext", _INTEGER))
        if self.dtype.kind == "f":
            return entry.cast("fpext", _REAL)
        return entry.cast("sext" if self.dtype.kind == "i" else "zext", _INTEGER)

    def as_stored(self, value: Any) -> Any:
        if self.dtype.kind == "b":
            return value.cast("zext", self.stored)
        if self.dtype.itemsize == 8:
            return value.to(self.stored)
        return value.cast("trunc", self.stored)

    def of_lane(self, lane: Any) -> "_Tensor":
        """Return one instance's tensor."""
        offset = 0 if self.rows is None else self.rows.lane(lane)
        return _Tensor(self.address.at(self.stored, offset), self.dtype, self.shape)


def _from_half(bits: Any) -> Any:
    """Return the real that a float16 means. Not every processor has the instruction."""
    size, is_finite = (bits & 0x7FFF) << 42, (bits & 0x7C00) != 0x7C00
    moved = size | is_finite.where(0, 0x7FF << 52) | (bits >> 15) << 63
    return moved.bits_as(_REAL) * 2.0**1008


def _refuse_outside(outside: Any) -> None:
    """Stop a kernel that is about to leave its memory, which only a fault of ours can."""
    _code().stop_if(outside.packed() != 0)


def _words(address: Any, count: Any) -> _Tensor:
    """Return the integers at an address, which may itself be held as an integer."""
    return _Tensor(address.as_pointer(), np.dtype(np.int64), (_number(count),))


def _addresses(
    table: _Tensor, address: Any, offsets: Any, mask: Any, spare: Any
) -> Any:
    """Return each lane's address, or the `spare` one for a lane outside the mask."""
    if offsets is None:
        mask = mask.packed() != 0
    else:
        address = address.at(table.stored, offsets)
    if mask.constant:
        return address
    spare = spare.spread(address.width)
    return _emit(_POINTER, f"select {mask}, {address}, {spare}", address.width)


def _one_by_one(addresses: Any) -> list[Any]:
    """Take addresses out of their lanes. Going through memory is the quickest way."""
    if not addresses.width:
        return [addresses]
    listed = _code().slot(addresses.type)
    listed.store(addresses)
    found = (listed.at(_POINTER, lane) for lane in range(addresses.width))
    return [_emit(_POINTER, f"load atomic ptr, {x} unordered, align 8") for x in found]


def _masked(name: str, like: Any, *operands: Any) -> Any:
    """Call one of LLVM's masked loads or stores, for entries of the type of `like`."""
    kind = {_REAL: "f64", "float": "f32"}.get(like.kind, like.kind)
    lanes = f"v{like.width}" if name in ("gather", "scatter") else ""
    result = like if name in ("load", "gather") else None
    return _call(f"llvm.masked.{name}.v{like.width}{kind}.{lanes}p0", result, *operands)


def _load_masked(table: _Tensor, name: str, address: Any, mask: Any) -> Any:
    if name == "load" and mask.constant:
        return address.load(table.stored, mask.width)
    zeros = _Emitted(table.stored, "zeroinitializer", mask.width)
    return _masked(name, zeros, address, _Emitted("i32", "1"), mask, zeros)


def _is_run(offsets: Any, mask: Any) -> Any:
    """Return whether the lanes of a mask name consecutive entries, as they usually do."""
    strays = (offsets != _lanes(offsets.lane(0), offsets.width)) & mask
    return _usually(strays.packed() == 0)


def _vload(
    table: _Tensor, at: Any, mask: Any = _EVERY_LANE, is_usually_run: bool = False
) -> Any:
    """Read an entry for each lane, or just one if they all name the same."""
    address, offsets = table.located(at, mask)
    if offsets is not None and (offsets.is_run or is_usually_run):
        lanes = mask.spread(offsets.width)

        def load(name: str, offset: Any) -> Any:
            return _load_masked(table, name, address.at(table.stored, offset), lanes)

        return table.as_number(
            _code().choice(
                _number(True) if offsets.is_run else _is_run(offsets, mask),
                lambda: load("load", offsets.lane(0)),
                lambda: load("gather", offsets),
            )
        )
    # Plain loads beat the gather instruction, which recent microcode has made slow.
    addresses = _addresses(table, address, offsets, mask, _Emitted(_POINTER, "@zero"))
    value = _Emitted(table.stored, "poison", addresses.width)
    for lane, each in enumerate(_one_by_one(addresses)):
        value = value.with_lane(lane, each.load(table.stored))
    return table.as_number(value)


def _vload_run(table: _Tensor, at: Any, mask: Any = _EVERY_LANE) -> Any:
    """Do as `_vload` does, for lanes that usually name consecutive entries."""
    is_across_rows = any(_number(each).width for each in at[:-1])
    return _vload(table, at, mask, is_usually_run=not is_across_rows)


def _vpick(
    table: _Tensor,
    at: Any,
    ok: Any,
    mask: Any = _EVERY_LANE,
    is_usually_run: Any = None,
) -> Any:
    """Read an entry where a guard holds, and 0 elsewhere."""
    load = _vload if is_usually_run is None else _vload_run
    return ok.where(load(table, at, mask & ok), False)


def _vstore(table: _Tensor, at: Any, value: Any, mask: Any = _EVERY_LANE) -> None:
    """Write an entry for each lane. Two that name the same must agree."""
    address, offsets = table.located(at, mask)
    width = getattr(offsets, "width", 0)
    new, lanes = table.as_stored(value).spread(width), mask.spread(width)

    def as_run() -> None:
        # Some processors are slow at a masked store, so a full mask is spared one.
        first = address.at(table.stored, offsets.lane(0))
        _code().branch(
            _usually(lanes.packed() == 2**width - 1),
            lambda: first.store(new),
            lambda: _masked("store", new, new, first, _Emitted("i32", "1"), lanes),
        )

    def apart() -> None:
        spare = _code().slot(_INTEGER)
        addresses = _addresses(table, address, offsets, mask, spare)
        for lane, each in enumerate(_one_by_one(addresses)):
            each.store(new.lane(lane))

    def scattered() -> None:
        each = address.at(table.stored, offsets)
        _masked("scatter", new, new, each, _Emitted("i32", "1"), lanes)

    if width and offsets.is_run:
        as_run()
    elif width and not at:  # each instance's one number, beside its neighbour's
        _code().branch(_is_run(offsets, mask), as_run, scattered)
    else:
        apart()


def _prefetch(table: _Tensor, row: Any) -> None:
    """Ask for the start of a row. An address that is no row's does no harm."""
    size = table.size * table.dtype.itemsize
    is_one_row = table.rows is None and not (table.strides or row.width)
    if size.bound < _WORTH_PREFETCHING or not is_one_row:
        return
    length = _number(math.prod(table.shape[1:])) * table.dtype.itemsize
    first = table.address.at("i8", _vtrunc(row) * length)
    for_reading, to_keep, data = (_Emitted("i32", x) for x in "031")
    with _code().loop(0, length.at_most(_MOST_PREFETCHED) + 63, 64) as offset:
        line = first.at("i8", offset)
        _call("llvm.prefetch.p0", None, line, for_reading, to_keep, data)


def _copy(target: _Tensor, source: _Tensor | None, mask: Any = None) -> None:
    """Copy a tensor to another of its size, or clear that if given None.

    With a mask, do so for each instance in its lanes.
    """
    if mask is not None:
        with _code().loop(0, target.rows.width) as lane:
            own = target.of_lane(lane), source and source.of_lane(lane)
            _code().branch(mask.lane(lane), lambda: _copy(*own))
        return
    size, is_volatile = target.size * target.dtype.itemsize, _number(False)
    if source is None:
        is_short = _code().unit.is_x86 and (size.constant or math.inf) <= _SHORT_CLEAR
        name = f"llvm.memset{'.inline' * is_short}.p0.i64"
        _call(name, None, target.address, _Emitted("i8", "0"), size, is_volatile)
    else:
        given = target.address, source.address, size, is_volatile
        _call("llvm.memcpy.p0.p0.i64", None, *given)
