"""A Numba type for several numbers in lanes in vector registers, and operations on it.

An operation is written as Python, with operators. It runs while a kernel is compiled,
on `_Emitted` values, which write LLVM instructions. Any operand may be one number or
have lanes, so that one text serves every mix of the two.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from .jit import _Function, _llvm

_REAL: Any = _llvm.DoubleType()

_INTEGER: Any = _llvm.IntType(64)

_MASK: Any = _llvm.IntType(1)

# From the narrowest, each with its type in Numba.
_KINDS = {_MASK: numba.boolean, _INTEGER: numba.int64, _REAL: numba.float64}

_TARGET: Any = cpu_target

_FEATURES: str = _TARGET.target_context.codegen().magic_tuple()[2]

# Before AVX-512, x86 converts between integers and reals one number at a time.
_LACKS_CONVERSIONS = "-avx512dq" in _FEATURES

_NumbaType: Any = numba.types.Type

_Template: Any = AbstractTemplate


def _binary(on_reals: str, on_integers: str, swapped: bool = False) -> Any:
    def apply(x: Any, y: Any) -> Any:
        a, b = x.alike(y)[:: -1 if swapped else 1]
        emit = getattr(a.builder, on_reals if a.kind == _REAL else on_integers)
        return a.new(emit(a.value, b.value))

    return apply


def _comparison(sign: str) -> Any:
    def apply(x: Any, y: Any) -> Any:
        a, b = x.alike(y)
        compare = a.builder.fcmp_unordered if sign == "!=" else a.builder.fcmp_ordered
        compare = compare if a.kind == _REAL else a.builder.icmp_signed
        return a.new(compare(sign, a.value, b.value))

    return apply


class _Emitted:
    """A number, or a vector of them, in the function that is being compiled."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        is_vector = isinstance(value.type, _llvm.VectorType)
        self.width: int = value.type.count if is_vector else 0
        self.kind: Any = value.type.element if is_vector else value.type

    __add__ = __radd__ = _binary("fadd", "add")
    __mul__ = __rmul__ = _binary("fmul", "mul")
    __sub__, __rsub__ = _binary("fsub", "sub"), _binary("fsub", "sub", True)
    __truediv__, __rtruediv__ = _binary("fdiv", ""), _binary("fdiv", "", True)
    __and__, __or__, __xor__ = (_binary("", name) for name in ("and_", "or_", "xor"))
    __lshift__, __rshift__ = _binary("", "shl"), _binary("", "lshr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")

    def __neg__(self) -> Any:
        return (
            self.new(self.builder.fneg(self.value)) if self.kind == _REAL else 0 - self
        )

    def is_nan(self) -> Any:
        return self != self  # noqa: PLR0124

    def new(self, value: Any) -> Any:
        return _Emitted(self.builder, value)

    def shaped(self, kind: Any) -> Any:
        """Return the type that has this value's lanes, and another kind."""
        return _llvm.VectorType(kind, self.width) if self.width else kind

    def alike(self, *others: Any) -> list[Any]:
        """Return this and other values or constants, with one kind and one width."""
        kinds = {bool: _MASK, int: _INTEGER, float: _REAL}
        given = (self.new(kinds[type(x)](x)) if type(x) in kinds else x for x in others)
        values = [self, *given]
        kind = max((x.kind for x in values), key=list(_KINDS).index)
        return [x.to(kind).spread(max(x.width for x in values)) for x in values]

    def to(self, kind: Any) -> Any:
        """Convert to another kind. A real must be within the range of an integer."""
        builder = self.builder
        if self.width and _LACKS_CONVERSIONS and (self.kind, kind) == (_INTEGER, _REAL):
            return self._by_halves()
        if self.kind == _MASK:
            convert = builder.uitofp if kind == _REAL else builder.zext
        else:
            convert = builder.sitofp if kind == _REAL else builder.fptosi
        if kind == self.kind:
            return self
        return self.new(convert(self.value, self.shaped(kind)))

    def _by_halves(self) -> Any:
        """Convert integers to reals, by making each half the last bits of a large real."""
        low = (self & 0xFFFFFFFF | 0x4330000000000000).bits_as(_REAL)
        high = (self >> 32 ^ 0x4530000080000000).bits_as(_REAL)
        return high - (2.0**84 + 2.0**63 + 2.0**52) + low

    def bits_as(self, kind: Any) -> Any:
        return self.new(self.builder.bitcast(self.value, self.shaped(kind)))

    def spread(self, width: int) -> Any:
        if self.width or not width:
            return self
        vector = _llvm.Constant(_llvm.VectorType(self.kind, width), _llvm.Undefined)
        first = self.builder.insert_element(vector, self.value, cgutils.int32_t(0))
        return self.new(first).shuffled([0] * width)

    def shuffled(self, lanes: Any) -> Any:
        order = _llvm.Constant(
            _llvm.VectorType(cgutils.int32_t, len(lanes)), list(lanes)
        )
        return self.new(self.builder.shuffle_vector(self.value, self.value, order))

    def lane(self, number: Any) -> Any:
        if not self.width:
            return self
        return self.new(self.builder.extract_element(self.value, number))

    def where(self, a: Any, b: Any) -> Any:
        """Choose, by this mask, between two values or constants."""
        _, a, b = self.alike(a, b)
        return self.new(self.builder.select(self.value, a.value, b.value))

    def packed(self) -> Any:
        """Return an integer with a bit for each lane of this mask."""
        bits = self.builder.bitcast(self.value, _llvm.IntType(self.width or 1))
        return self.new(self.builder.zext(bits, _INTEGER))

    def llvm(self, name: str, *others: Any) -> Any:
        """Apply one of LLVM's own functions of reals."""
        values = self.alike(*others)
        lanes = f"v{values[0].width}" if values[0].width else ""
        return self.call(f"llvm.{name}.{lanes}f64", *values)

    def call(self, name: str, *values: Any) -> Any:
        given = [each.value for each in values]
        form = _llvm.FunctionType(given[0].type, [each.type for each in given])
        function = cgutils.get_or_insert_function(self.builder.module, form, name)
        return self.new(self.builder.call(function, given))

    def lane_by_lane(self, name: str, *others: Any) -> Any:
        """Apply a function of C's library, which has no vector form."""
        values, builder = self.alike(*others), self.builder
        if not values[0].width:
            return self.call(name, *values)
        result = cgutils.alloca_once_value(builder, values[0].value)
        lanes = builder.bitcast(result, _REAL.as_pointer())
        with cgutils.for_range(builder, _INTEGER(values[0].width)) as loop:
            one = self.call(name, *(each.lane(loop.index) for each in values))
            builder.store(one.value, builder.gep(lanes, [loop.index]))
        return self.new(builder.load(result))

    def unless(self, rare: Any, mended: Callable[[], Any]) -> Any:
        """Return this value, mended in the lanes of a mask that seldom has any."""
        result = cgutils.alloca_once_value(self.builder, self.value)
        with self.builder.if_then((rare.packed() != 0).value, likely=False):
            self.builder.store(rare.where(mended(), self).value, result)
        return self.new(self.builder.load(result))


def _scalar_type(given: Any) -> Any:
    """Return the kind of number that a Numba type holds, or None."""
    classes = numba.types.Boolean, numba.types.Integer, numba.types.Float
    pairs = zip(classes, _KINDS, strict=True)
    return next((kind for each, kind in pairs if isinstance(given, each)), None)


def _teach(called: Any, function: Any, types: Any, signatures: Any) -> None:
    """Have Numba compile calls of `called` by running a function on `_Emitted` values."""

    @functools.cache
    def typed(*given: Any) -> Any:
        held = [x.held if isinstance(x, types) else _scalar_type(x) for x in given]
        is_ours = called is function or any(isinstance(x, types) for x in given)
        if not is_ours or None in held:
            return None
        trial = _llvm.Function(
            _llvm.Module(), _llvm.FunctionType(_llvm.VoidType(), held), "trial"
        )
        builder = _llvm.IRBuilder(trial.append_basic_block())
        result = function(*(_Emitted(builder, each) for each in trial.args))
        taken = [_KINDS.get(x, own) for x, own in zip(held, given, strict=True)]
        if not result.width:
            return _KINDS[result.kind](*taken)
        vectors = [at for at, x in enumerate(given) if isinstance(x, types)]
        shifts = {operator.add: ([0], [1]), operator.sub: ([0],)}.get(called, ())
        is_shifted = vectors in shifts or result.value is trial.args[0]
        is_run = is_shifted and result.kind == _INTEGER and given[vectors[0]].is_run
        return types(_KINDS[result.kind], result.width, is_run)(*taken)

    class Template(_Template):  # type: ignore[misc, unused-ignore]
        key = called

        def generic(self, given: Any, _: Any) -> Any:
            return typed(*given)

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return function(*(_Emitted(builder, each) for each in arguments)).value

    infer_global(called, numba.types.Function(Template))
    for signature in signatures:
        lower_builtin(called, *signature)(generate)


def _with_operators(types: Any) -> Any:
    """Tell Numba how lanes are held, how a number becomes lanes, and their operators."""
    register_model(types)(lambda known, x: models.PrimitiveModel(known, x, x.held))

    def cast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
        if not isinstance(source, types):
            value = context.cast(builder, value, source, target.dtype)
        lanes = _Emitted(builder, value).to(target.held.element)
        return lanes.spread(target.width).value

    def operation(name: str) -> Any:
        return lambda x, *others: getattr(x, f"__{name}__")(*others)

    numbers = numba.types.Number, numba.types.Boolean
    literals = numba.types.IntegerLiteral, numba.types.BooleanLiteral
    for source in (types, *numbers, *literals):
        lower_cast(source, types)(cast)
    signatures = [(types,), (types, types)]
    signatures += [pair for x in numbers for pair in ((types, x), (x, types))]
    arithmetic = "add", "sub", "mul", "truediv", "neg", "and", "or", "rshift"
    for name in (*arithmetic, "lt", "le", "gt", "ge", "eq", "ne"):
        _teach(getattr(operator, f"__{name}__"), operation(name), types, signatures)
    return types


@_with_operators
class _Vector(_NumbaType):  # type: ignore[misc, unused-ignore]
    """The type of lanes. Those of a run are consecutive, so can be read in one piece."""

    def __init__(self, dtype: Any, width: int, is_run: bool = False) -> None:
        self.dtype, self.width, self.is_run = dtype, width, is_run
        self.held = _llvm.VectorType(_scalar_type(dtype), width)
        super().__init__(f"{'run' if is_run else 'lanes'}({dtype}, {width})")

    def unify(self, _: Any, other: Any) -> Any:
        """Integers may meet reals, since a table of positions is read as it was given."""
        if isinstance(other, _Vector) and other.width == self.width:
            other = other.dtype
        kinds = {_scalar_type(other), self.held.element}
        if kinds == {_INTEGER, _REAL}:
            return _Vector(numba.float64, self.width)
        return _Vector(self.dtype, self.width) if len(kinds) == 1 else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if self.unify(context, other) == self else None


def _traced(function: _Function) -> _Function:
    """Make a function of `_Emitted` values one that kernels can call."""
    _teach(function, function, _Vector, [(numba.types.VarArg(numba.types.Any),)])
    return function
