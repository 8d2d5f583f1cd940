"""Reading and writing memory from lanes. One outside the mask reads 0, or writes nothing."""

from typing import Any

import numba
from numba.core import cgutils

from .jit import _intrinsic, _llvm
from .lanes import _INTEGER, _MASK, _REAL, _Emitted, _Vector


@_intrinsic
def _lanes(_context: Any, first: Any, width: Any) -> Any:
    """Return `first`, `first + 1` and so on. The width is a constant."""

    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        steps = _llvm.Constant(
            signature.return_type.held, list(range(width.literal_value))
        )
        return (_Emitted(builder, arguments[0]) + _Emitted(builder, steps)).value

    if not isinstance(width, numba.types.IntegerLiteral):
        return None  # Numba then asks again, with the constant's value
    return _Vector(numba.int64, width.literal_value, True)(numba.int64, width), generate


def _kind_of(table: Any) -> Any:
    dtype = table.dtype
    return numba.int64 if isinstance(dtype, numba.types.Integer) else dtype


def _apart_lanes(x: Any) -> list[Any]:
    """Return each lane's integer. Going through memory beats taking a register apart."""
    if not x.width:
        return [x.value]
    builder = x.builder
    listed = cgutils.alloca_once_value(builder, x.value)
    listed = builder.bitcast(listed, _INTEGER.as_pointer())
    found = (builder.gep(listed, [_INTEGER(lane)]) for lane in range(x.width))
    return [builder.load_atomic(each, "unordered", 8) for each in found]


class _Cells:
    """The entry of a table that each lane names."""

    def __init__(self, context: Any, builder: Any, types: Any, values: Any) -> None:
        self._context, self._builder = context, builder
        table, positions = values[0], cgutils.unpack_tuple(builder, values[1])
        array = context.make_array(types[0])(context, builder, table)
        self.mask, self._data = _Emitted(builder, values[-1]), array.data
        self.stored = context.get_data_type(types[0].dtype)
        self.is_mask = _kind_of(types[0]) == numba.boolean
        self.is_signed = getattr(types[0].dtype, "signed", False)
        # What all lanes share goes into the address, and the rest into their offsets.
        self.offset = shared = _Emitted(builder, _INTEGER(0))
        step, sizes = shared + 1, cgutils.unpack_tuple(builder, array.shape)
        for position, length in zip(positions[::-1], sizes[::-1], strict=True):
            index, size = _Emitted(builder, position), _Emitted(builder, length)
            if index.width:
                self.offset = self.offset + index * step
            else:
                shared = shared + index * step
            step = step * size
            if context.enable_boundscheck:
                self._refuse(self.mask & ((index < 0) | (index >= size)))
        self._data = builder.gep(self._data, [shared.value])
        self._is_unmasked = getattr(types[-1], "literal_value", False)
        *others, last = types[1]
        has_lanes = any(isinstance(each, _Vector) for each in others)
        self.is_run = getattr(last, "is_run", False) and not has_lanes

    def _refuse(self, outside: Any) -> None:
        with self._builder.if_then((outside.packed() != 0).value, likely=False):
            text = ("index is out of bounds",)
            self._context.call_conv.return_user_exc(self._builder, IndexError, text)

    def run(self) -> Any:
        """Return the address of consecutive entries."""
        first = self._builder.gep(self._data, [self.offset.lane(_INTEGER(0)).value])
        return self._builder.bitcast(
            first, self.offset.shaped(self.stored).as_pointer()
        )

    def each(self) -> list[Any]:
        """Return each lane's address, or that of a spare zero for one outside the mask.

        Plain loads beat the gather instruction, which recent microcode has made slow.
        """
        builder, width = self._builder, self.offset.width
        if self._is_unmasked:
            return [
                builder.gep(self._data, [each]) for each in _apart_lanes(self.offset)
            ]
        spare = cgutils.alloca_once_value(builder, self.stored(0))
        first, unused = (
            _Emitted(builder, builder.ptrtoint(x, _INTEGER))
            for x in (self._data, spare)
        )
        size = self._context.get_abi_sizeof(self.stored)
        mask = self.mask if width else self.mask.packed() != 0
        addresses = _apart_lanes(mask.where(first + self.offset * size, unused))
        return [builder.inttoptr(each, self._data.type) for each in addresses]

    def masked(self, name: str, result: Any, *operands: Any) -> Any:
        """Call LLVM's masked load or store."""
        kind = "f64" if self.stored == _REAL else str(self.stored)
        name = f"llvm.masked.{name}.v{self.offset.width}{kind}.p0"
        form = _llvm.FunctionType(result, [each.type for each in operands])
        function = cgutils.get_or_insert_function(self._builder.module, form, name)
        return self._builder.call(function, operands)


def _in_one_piece(cells: _Cells) -> Any:
    zeros = _llvm.Constant(cells.offset.shaped(cells.stored), None)
    lanes = cells.mask.spread(cells.offset.width).value
    address, alignment = cells.run(), cgutils.int32_t(1)
    return cells.masked("load", zeros.type, address, alignment, lanes, zeros)


def _one_by_one(cells: _Cells) -> Any:
    builder, width = cells.offset.builder, cells.offset.width
    value = _llvm.Constant(cells.offset.shaped(cells.stored), None)
    for lane, address in enumerate(cells.each()):
        one = builder.load(address)
        value = builder.insert_element(value, one, _INTEGER(lane)) if width else one
    return value


def _in_one_piece_if_it_can(cells: _Cells) -> Any:
    offset, builder = cells.offset, cells.offset.builder
    if not offset.width:
        return _one_by_one(cells)
    steps = _llvm.Constant(offset.value.type, list(range(offset.width)))
    strays = (offset != offset.lane(_INTEGER(0)) + offset.new(steps)) & cells.mask
    result = cgutils.alloca_once(builder, offset.shaped(cells.stored))
    with builder.if_else((strays.packed() == 0).value, likely=True) as (run, apart):
        with run:
            builder.store(_in_one_piece(cells), result)
        with apart:
            builder.store(_one_by_one(cells), result)
    return builder.load(result)


def _loaded(cells: _Cells, read: Any = _one_by_one) -> Any:
    builder = cells.offset.builder
    value = _in_one_piece(cells) if cells.is_run else read(cells)
    if cells.is_mask:
        return builder.icmp_unsigned("!=", value, _llvm.Constant(value.type, None))
    if cells.stored in (_REAL, _INTEGER):
        return value
    widen = builder.sext if cells.is_signed else builder.zext
    return widen(value, cells.offset.shaped(_INTEGER))


def _load_by(read: Any, table: Any, at: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _loaded(_Cells(context, builder, signature.args, arguments), read)

    at, result = numba.types.unliteral(at), _kind_of(table)
    widths = [x.width for x in at if isinstance(x, _Vector)]
    result = _Vector(result, widths[0]) if widths else result
    return result(table, at, mask), generate


@_intrinsic
def _vload(_context: Any, table: Any, at: Any, mask: Any) -> Any:
    """Read an entry for each lane, or just one if they all name the same."""
    return _load_by(_one_by_one, table, at, mask)


@_intrinsic
def _vload_run(_context: Any, table: Any, at: Any, mask: Any) -> Any:
    """Do as `_vload` does, for lanes that usually name consecutive entries."""
    return _load_by(_in_one_piece_if_it_can, table, at, mask)


def _store_run(cells: _Cells, new: Any) -> None:
    """Some processors are slow at a masked store, so a full mask is spared one."""
    builder, address, lanes = new.builder, cells.run(), cells.mask.spread(new.width)
    is_full = lanes.packed() == 2**new.width - 1
    with builder.if_else(is_full.value, likely=True) as (whole, part):
        with whole:
            builder.store(new.value, address, align=1)
        with part:
            operands = new.value, address, cgutils.int32_t(1), lanes.value
            cells.masked("store", _llvm.VoidType(), *operands)


@_intrinsic
def _vstore(_context: Any, table: Any, at: Any, value: Any, mask: Any) -> Any:
    """Write an entry for each lane. Two that name the same must agree."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = _Cells(context, builder, signature.args, arguments)
        width = cells.offset.width
        new = _Emitted(builder, arguments[2]).spread(width)
        if new.kind == _MASK:
            new = new.new(builder.zext(new.value, new.shaped(cells.stored)))
        if cells.is_run:
            _store_run(cells, new)
        else:
            for lane, address in enumerate(cells.each()):
                builder.store(new.lane(_INTEGER(lane)).value, address)
        return context.get_dummy_value()

    return numba.void(table, *map(numba.types.unliteral, (at, value)), mask), generate


@_intrinsic
def _vinsert(_context: Any, x: Any, lane: Any, value: Any) -> Any:
    """Change one lane. What is one number in this call is the same in all, so changes whole."""
    has_lanes = isinstance(x, _Vector)

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        if not has_lanes:
            return arguments[2]
        return builder.insert_element(arguments[0], arguments[2], arguments[1])

    return x(x, numba.int64, x.dtype if has_lanes else x), generate


@_intrinsic
def _vrows(_context: Any, rows: Any, instance: Any) -> Any:
    """Return each instance's row: 0 if `rows` is None, and its own number if it is ()."""
    at = numba.types.Tuple([instance])

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if rows == numba.none:
            return _INTEGER(0)
        if isinstance(rows, numba.types.BaseTuple):
            return arguments[1]
        position = context.make_tuple(builder, at, arguments[1:2])
        given = arguments[0], position, _MASK(True)
        return _loaded(_Cells(context, builder, (rows, at), given))

    result = numba.int64 if rows == numba.none else _Vector(numba.int64, instance.width)
    return result(rows, instance), generate
