"""Pieces of Python text: expressions that know their precedence, and indented lines."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op

DTYPES = {Kind.REAL: "np.float64", Kind.INTEGER: "np.int64", Kind.MASK: "np.bool_"}
_SHORT_POWERS, _LONGEST_POWER = 30, 64


class Precedence(IntEnum):
    """How tightly Python binds an expression, from the loosest."""

    CONDITIONAL = 0
    OR = 1
    AND = 2
    COMPARISON = 3
    BIT_OR = 4
    BIT_AND = 5
    SUM = 6
    PRODUCT = 7
    UNARY = 8
    ATOM = 9


# Each comparison, as it is printed between a value and itself.
_COMPARISONS = {
    Op.NE: ("np.isnan({})", Precedence.ATOM),
    Op.EQ: ("~np.isnan({})", Precedence.UNARY),
    Op.LE: ("~np.isnan({})", Precedence.UNARY),
    Op.LT: ("np.less({}, {})", Precedence.ATOM),
}
_MIRRORED = {Op.LT: "{} > {}", Op.LE: "{} >= {}"}


class Code(str):
    """An expression, which knows its `Precedence`. Plain text is taken for an atom."""

    binding: int

    def __new__(cls, text: str, binding: int = Precedence.ATOM) -> "Code":
        code = super().__new__(cls, text)
        code.binding = binding
        return code


def parenthesise(code: str, binding: int = Precedence.ATOM) -> str:
    """Return an expression in parentheses, unless it binds at least so tightly."""
    return code if getattr(code, "binding", Precedence.ATOM) >= binding else f"({code})"


def filled(template: str, binding: int, operands: Sequence[str]) -> Code:
    """Fill in an operator or a call. Operators group to the left, and comparisons never chain."""
    if binding == Precedence.ATOM:
        return Code(template.format(*operands))
    groups_left = binding != Precedence.COMPARISON and len(operands) > 1
    first = parenthesise(operands[0], binding if groups_left else binding + 1)
    rest = (parenthesise(each, binding + 1) for each in operands[1:])
    return Code(template.format(first, *rest), binding)


def joined(operator: str, binding: Precedence, operands: Sequence[str], empty: str) -> str:
    """Join any number of operands by one associative operator."""
    if len(operands) < 2:
        return operands[0] if operands else empty
    return Code(f" {operator} ".join(parenthesise(x, binding) for x in operands), binding)


def conjunction(masks: Sequence[str]) -> str:
    return joined("&", Precedence.BIT_AND, masks, "True")


def call(function: str, *arguments: str, **keywords: str | int | None) -> Code:
    """Print a call, leaving out the keywords that are `None`."""
    given = [f"{name}={value}" for name, value in keywords.items() if value is not None]
    return Code(f"{function}({', '.join([*arguments, *given])})")


def operation(node: Node, template: str, binding: int, operands: Sequence[str]) -> Code:
    """Print a node as people would: `x > 0` for `0 < x`, and `np.isnan(x)` for `x != x`."""
    if node.op in _COMPARISONS and operands[0] == operands[1]:
        template, binding = _COMPARISONS[node.op]
        return Code(template.format(*operands), binding)
    if node.op in _COMPARISONS and node.args[0].op == Op.CONST:
        return filled(_MIRRORED.get(node.op, template), binding, operands[::-1])
    return filled(template, binding, operands)


def literal(node: Node, kind: Kind | None = None) -> Code:
    """Print a constant, as its own kind or another."""
    value = node.constant
    assert value is not None
    return number(value, Kind.REAL if kind is Kind.REAL else node.kind)


def number(value: float, kind: Kind) -> Code:
    """Print a number. A power of 2 that has many digits is printed as a power."""
    if kind is Kind.MASK or math.isnan(value):
        return Code(str(bool(value)) if kind is Kind.MASK else "np.nan")
    size, sign = abs(value), "-" * (math.copysign(1, value) < 0)
    fraction, exponent = math.frexp(size)
    if fraction == 0.5 and _SHORT_POWERS < abs(exponent - 1) <= _LONGEST_POWER:
        return Code(f"{sign}{2.0 if kind is Kind.REAL else 2}**{exponent - 1}", Precedence.UNARY)
    text = repr(float(size)) if kind is Kind.REAL else str(int(size))
    return Code(sign + text.replace("inf", "np.inf"), Precedence.UNARY if sign else Precedence.ATOM)


def tuple_of(items: Iterable[str]) -> str:
    listed = list(items)
    return f"({listed[0]},)" if len(listed) == 1 else f"({', '.join(listed)})"


class Lines:
    """The statements of a function, as they are written."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent = ""

    def add(self, *lines: str) -> None:
        self.lines += [part and self._indent + part for line in lines for part in line.split("\n")]

    def insert(self, at: int, lines: Sequence[str]) -> None:
        self.lines[at:at] = [self._indent + line for line in lines]

    def assign(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Assign several variables at once, each value reading the old ones."""
        if pairs := [(name, value) for name, value in pairs if name != value]:
            names, values = zip(*pairs, strict=True)
            self.add(f"{', '.join(names)} = {', '.join(values)}")

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        self.add(f"{header}:")
        count, outer = len(self.lines), self._indent
        self._indent += "    "
        yield
        if len(self.lines) == count:
            self.add("pass")
        self._indent = outer

    @contextmanager
    def apart(self) -> Iterator[list[str]]:
        """Collect the lines written meanwhile, rather than keep them."""
        outer, self.lines, self._indent = (self.lines, self._indent), [], ""
        yield self.lines
        self.lines, self._indent = outer
