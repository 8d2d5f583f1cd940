"""Numbers in the function that is being compiled, and their operators.

An operator runs while a kernel is built, and writes an LLVM instruction. Any operand may
be one number or have lanes, so that one text serves every mix of the two.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

_REAL = "double"

_INTEGER = "i64"

_MASK = "i1"

_POINTER = "ptr"

# From the narrowest.
_RANKS = {_MASK: 0, _INTEGER: 1, _REAL: 2}

# The functions that are being written, the innermost last. A lock guards them.
_OPEN_FUNCTIONS: list[Any] = []


def _code() -> Any:
    """Return the function that instructions now go to."""
    return _OPEN_FUNCTIONS[-1]


def _emit(kind: str, instruction: str, width: int = 0) -> Any:
    return _Emitted(kind, _OPEN_FUNCTIONS[-1].named(instruction), width)


def _wider(kind: str, other: str) -> str:
    return kind if kind == other or _RANKS[kind] > _RANKS[other] else other


def _constant(kind: str, value: Any, width: int = 0) -> Any:
    if kind == _REAL:
        value, text = float(value), f"0x{struct.pack('>d', value).hex()}"
    else:
        value = bool(value) if kind == _MASK else (int(value) + 2**63) % 2**64 - 2**63
        text = str(int(value))
    number = _Emitted(kind, f"splat ({kind} {text})" if width else text, width)
    number.constant, number.bound = value, abs(value)
    return number


def _number(x: Any) -> Any:
    """Return a number of Python's as a constant, and anything else as it is."""
    if isinstance(x, int):
        return _constant(_MASK if isinstance(x, bool) else _INTEGER, x)
    return _constant(_REAL, x) if isinstance(x, float) else x


def _binary(
    on_reals: str, on_integers: str, meaning: Any, least: str, neutral: Any = None
) -> Any:
    """Return an operator, for operands of at least some kind. It folds integers."""
    commutes = on_integers in ("add", "mul", "and", "or", "xor")

    def apply(x: Any, y: Any) -> Any:
        x, y = _number(x), _number(y)
        a, b = x.alike(y, least=least)
        if commutes and a.constant is not None:
            a, b = b, a
        if a.kind != _REAL and b.constant is not None:
            if a.constant is not None:
                return _constant(a.kind, meaning(a.constant, b.constant), a.width)
            if b.constant == neutral:
                return a
            if a.kind == _MASK and on_integers != "xor":
                return a if b.constant == (on_integers == "and") else b
        name = on_reals if a.kind == _REAL else on_integers
        result = _emit(a.kind, f"{name} {a}, {b.text}", a.width)
        if on_integers == "mul":
            result.bound = a.bound * b.bound
        elif on_integers in ("add", "sub"):
            result.bound = a.bound + b.bound
            is_shift = x.is_run and not y.width or commutes and y.is_run and not x.width
            result.is_run = is_shift and a.kind == _INTEGER
        return result

    return apply


def _swapped(apply: Any) -> Any:
    return lambda x, y: apply(y, x)


def _comparison(on_reals: str, on_integers: str, meaning: Any) -> Any:
    def apply(x: Any, y: Any) -> Any:
        a, b = x.alike(y, least=_INTEGER)
        if a.constant is not None and b.constant is not None:
            return _constant(_MASK, meaning(a.constant, b.constant), a.width)
        name = f"fcmp {on_reals}" if a.kind == _REAL else f"icmp {on_integers}"
        return _emit(_MASK, f"{name} {a}, {b.text}", a.width)

    return apply


class _Emitted:
    """A number, or a vector of `width` numbers, which LLVM knows by its `text`."""

    constant: Any = None  # its value in every lane, if that is known
    bound: float = math.inf  # no less than its size
    is_run = False  # whether its lanes are consecutive integers
    is_likely: bool | None = None  # whether a mask nearly always holds, or nearly never

    def __init__(self, kind: str, text: str, width: int = 0) -> None:
        self.kind, self.text, self.width = kind, text, width
        self.type = f"<{width} x {kind}>" if width else kind

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is known only when it runs")

    __add__ = __radd__ = _binary("fadd", "add", operator.add, _INTEGER, 0)
    __mul__ = __rmul__ = _binary("fmul", "mul", operator.mul, _INTEGER, 1)
    __sub__ = _binary("fsub", "sub", operator.sub, _INTEGER, 0)
    __truediv__ = _binary("fdiv", "", None, _REAL)
    __rsub__, __rtruediv__ = _swapped(__sub__), _swapped(__truediv__)
    __and__ = _binary("", "and", operator.and_, _MASK, -1)
    __or__ = _binary("", "or", operator.or_, _MASK, 0)
    __xor__ = _binary("", "xor", operator.xor, _MASK, 0)
    __lshift__ = _binary("", "shl", operator.lshift, _INTEGER, 0)
    __rshift__ = _binary("", "lshr", lambda x, n: x % 2**64 >> n, _INTEGER, 0)
    __lt__ = _comparison("olt", "slt", operator.lt)
    __le__ = _comparison("ole", "sle", operator.le)
    __gt__ = _comparison("ogt", "sgt", operator.gt)
    __ge__ = _comparison("oge", "sge", operator.ge)
    __eq__ = _comparison("oeq", "eq", operator.eq)
    __ne__ = _comparison("une", "ne", operator.ne)

    def __neg__(self) -> Any:
        if self.kind != _REAL:
            return 0 - self
        if self.constant is not None:
            return _constant(_REAL, -self.constant, self.width)
        return _emit(_REAL, f"fneg {self}", self.width)

    def __invert__(self) -> Any:
        """Negate a mask."""
        result = self ^ True
        result.is_likely = None if self.is_likely is None else not self.is_likely
        return result

    def __floordiv__(self, divisor: Any) -> Any:
        """Divide one integer by another, which is above 0."""
        a, b = self.alike(divisor)
        if b.constant and b.constant & (b.constant - 1) == 0:
            shift = _constant(a.kind, b.constant.bit_length() - 1, a.width)
            return _emit(a.kind, f"ashr {a}, {shift.text}", a.width)
        is_short = _emit(a.kind, f"srem {a}, {b.text}") < 0
        return _emit(a.kind, f"sdiv {a}, {b.text}") - is_short

    def __mod__(self, divisor: Any) -> Any:
        return self - self // divisor * divisor

    def is_nan(self) -> Any:
        return self != self  # noqa: PLR0124

    def like(self, text: str) -> Any:
        """Return the same value under another name, as another function knows it."""
        other = _Emitted(self.kind, text, self.width)
        other.bound, other.is_run = self.bound, self.is_run
        return other

    def alike(self, *others: Any, least: str = _MASK) -> list[Any]:
        """Return this and other values or constants, with one kind and one width."""
        values, kind, width = [self, *map(_number, others)], least, 0
        for x in values:
            kind, width = _wider(kind, x.kind), width or x.width
        return [x.to(kind).spread(width) for x in values]

    def to(self, kind: str) -> Any:
        """Convert to another kind. A real must be within the range of an integer."""
        if kind == self.kind:
            return self
        if kind == _MASK:
            return self != 0
        if self.constant is not None and (self.kind != _REAL or self.bound < 2**62):
            return _constant(kind, self.constant, self.width)
        if self.kind == _MASK:
            return self.cast("uitofp" if kind == _REAL else "zext", kind)
        if self.width and kind == _REAL and _code().unit.lacks_conversions:
            return self._by_halves()
        result = self.cast("sitofp" if kind == _REAL else "fptosi", kind)
        result.bound = self.bound
        return result

    def _by_halves(self) -> Any:
        """Convert integers to reals, by making each half the last bits of a large real."""
        low = (self & 0xFFFFFFFF | 0x4330000000000000).bits_as(_REAL)
        high = (self >> 32 ^ 0x4530000080000000).bits_as(_REAL)
        return high - (2.0**84 + 2.0**63 + 2.0**52) + low

    def cast(self, how: str, kind: str) -> Any:
        wanted = f"<{self.width} x {kind}>" if self.width else kind
        return _emit(kind, f"{how} {self} to {wanted}", self.width)

    def bits_as(self, kind: str) -> Any:
        return self.cast("bitcast", kind)

    def spread(self, width: int) -> Any:
        if self.width or not width:
            return self
        if self.constant is not None:
            return _constant(self.kind, self.constant, width)
        one = _Emitted(self.kind, "poison", 1).with_lane(0, self)
        everywhere = f"<{width} x i32> zeroinitializer"
        return _emit(self.kind, f"shufflevector {one}, {one}, {everywhere}", width)

    def shuffled(self, lanes: Sequence[int], other: Any) -> Any:
        """Return some lanes of two vectors. Those of the second are numbered on."""
        order = f"<{len(lanes)} x i32> <{', '.join(f'i32 {x}' for x in lanes)}>"
        return _emit(self.kind, f"shufflevector {self}, {other}, {order}", len(lanes))

    def lane(self, number: Any) -> Any:
        if not self.width:
            return self
        return _emit(self.kind, f"extractelement {self}, {_number(number)}")

    def with_lane(self, number: Any, value: Any) -> Any:
        """Change one lane. One number stands for all the lanes, and so changes whole."""
        if not self.width:
            return value
        instruction = f"insertelement {self}, {value}, {_number(number)}"
        return _emit(self.kind, instruction, self.width)

    def where(self, a: Any, b: Any) -> Any:
        """Choose, by this mask, between two values or constants."""
        a, b = _number(a).spread(self.width).alike(b)
        if self.constant is not None:
            return a if self.constant else b
        return _emit(a.kind, f"select {self}, {a}, {b}", a.width)

    def at_most(self, limit: Any) -> Any:
        return (self < limit).where(self, limit)

    def packed(self) -> Any:
        """Return an integer with a bit for each lane of this mask."""
        if self.constant is not None:
            return _number(self.constant * (2 ** (self.width or 1) - 1))
        bits = f"i{self.width or 1}"
        return _emit(bits, f"bitcast {self} to {bits}").cast("zext", _INTEGER)

    def llvm(self, name: str, *others: Any) -> Any:
        """Apply one of LLVM's own functions of reals."""
        values = self.alike(*others, least=_REAL)
        lanes = f"v{values[0].width}" if values[0].width else ""
        return _call(f"llvm.{name}.{lanes}f64", values[0], *values)

    def lane_by_lane(self, name: str, *others: Any) -> Any:
        """Apply a function of C's library, which has no vector form."""
        values = self.alike(*others, least=_REAL)
        if not values[0].width:
            return _call(name, values[0], *values)
        result = _code().slot(values[0].type)
        with _code().loop(0, values[0].width) as lane:
            ones = [each.lane(lane) for each in values]
            result.at(_REAL, lane).store(_call(name, ones[0], *ones))
        return result.load(_REAL, values[0].width)

    def unless(self, rare: Any, mended: Callable[[], Any]) -> Any:
        """Return this value, mended in the lanes of a mask that seldom has any."""
        is_usual = _usually(rare.packed() == 0)
        return _code().choice(
            is_usual, lambda: self, lambda: rare.where(mended(), self)
        )

    # The rest is for addresses. One is held as a pointer, or else as an integer.

    def as_pointer(self) -> Any:
        return self if self.kind == _POINTER else self.cast("inttoptr", _POINTER)

    def as_integer(self) -> Any:
        return self.cast("ptrtoint", _INTEGER)

    def at(self, kind: str, offset: Any) -> Any:
        """Return the address of an entry, or of one for each lane."""
        offset = _number(offset)
        if offset.constant == 0 and not offset.width:
            return self
        return _emit(_POINTER, f"getelementptr {kind}, {self}, {offset}", offset.width)

    def load(self, kind: str, width: int = 0) -> Any:
        loaded = f"<{width} x {kind}>, {self}, align 1" if width else f"{kind}, {self}"
        return _emit(kind, f"load {loaded}", width)

    def store(self, value: Any) -> None:
        _code().add(f"store {value}, {self}{', align 1' if value.width else ''}")


def _call(name: str, like: Any, *values: Any) -> Any:
    """Call a function of LLVM's or C's. Its result has the type of `like`, or is None."""
    result = "void" if like is None else like.type
    pure, types = "", ", ".join(x.type for x in values)
    if not name.startswith("llvm."):
        name, pure = _code().unit.c_prefix + name, " nounwind willreturn memory(none)"
    _code().unit.declared[name] = f"declare {result} @{name}({types}){pure}"
    instruction = f"call {result} @{name}({', '.join(map(str, values))})"
    if like is None:
        return _code().add(instruction)
    return _emit(like.kind, instruction, like.width)


def _usually(condition: Any) -> Any:
    """Return a condition, and tell LLVM that it nearly always holds.

    The test then stays a branch, which the processor predicts, and the usual path gets
    the registers.
    """
    if condition.constant is not None:
        return condition
    hinted = condition.like(condition.text)
    hinted.is_likely = True
    return hinted
