"""Pieces of Python text: expressions that know their precedence, and indented lines."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op

ATOM = 9
DTYPES = {Kind.REAL: "np.float64", Kind.WHOLE: "np.int64", Kind.MASK: "np.bool_"}
# Each comparison, as it is spelt between a value and itself.
_COMPARISONS = {
    Op.NE: "np.isnan({})",
    Op.EQ: "~np.isnan({})",
    Op.LE: "~np.isnan({})",
    Op.LT: "np.less({}, {})",
}


class Code(str):
    """An expression. `binding` is its precedence, from 0 for `a if b else c` to `ATOM`."""

    binding: int

    def __new__(cls, text: str, binding: int = ATOM) -> "Code":
        code = super().__new__(cls, text)
        code.binding = binding
        return code


def tight(code: str, binding: int = ATOM) -> str:
    """Return an expression in parentheses, unless it binds at least so tightly."""
    return code if getattr(code, "binding", ATOM) >= binding else f"({code})"


def spelt(template: str, binding: int, operands: Sequence[str]) -> Code:
    """Fill in an operator or a call. Operators group to the left, and comparisons never chain."""
    if binding == ATOM:
        return Code(template.format(*operands))
    first = tight(operands[0], binding + (binding == 3 or len(operands) == 1))
    return Code(template.format(first, *(tight(x, binding + 1) for x in operands[1:])), binding)


def operation(node: Node, template: str, binding: int, operands: Sequence[str]) -> Code:
    """Spell a node as people would: `x > 0` for `0 < x`, and `np.isnan(x)` for `x != x`."""
    if node.op in _COMPARISONS and operands[0] == operands[1]:
        itself = _COMPARISONS[node.op].format(*operands)
        return Code(itself, ATOM - itself.startswith("~"))
    if node.op in _COMPARISONS and node.args[0].op == Op.CONST:
        return spelt(template.replace("<", ">"), binding, operands[::-1])
    return spelt(template, binding, operands)


def literal(node: Node, kind: Kind | None = None) -> Code:
    """Spell a constant, as its own kind or another."""
    value = node.constant
    assert value is not None
    if (kind or node.kind) is not Kind.REAL:
        text = str(bool(value) if node.kind is Kind.MASK else int(value))
    else:
        text = repr(value) if math.isfinite(value) else repr(value).replace("inf", "np.inf")
    return Code("np.nan" if text == "nan" else text, 8 if text[0] == "-" else ATOM)


def tuple_of(items: Iterable[str]) -> str:
    listed = list(items)
    return f"({', '.join(listed)}{',' * (len(listed) == 1)})"


class Lines:
    """The statements of a function, as they are written."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent = ""

    def add(self, *lines: str) -> None:
        self.lines += [self._indent + part for line in lines for part in line.split("\n")]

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
    def provided(self, conditions: Sequence[str]) -> Iterator[None]:
        """Write what follows under some conditions, and under one `if` if it is itself an `if`."""
        conditions = [each for each in conditions if each != "True"]
        with self.apart() as body:
            yield
        is_lone_if = body and body[0].startswith("if ") and all(x[:1] == " " for x in body[1:])
        if conditions and is_lone_if:
            inner = body[0][3:-1]
            conditions.append(Code(inner, 0 if " or " in inner or " if " in inner else 2))
            body = [line[4:] for line in body[1:]]
        if conditions:
            joined = " and ".join(tight(each, 2 * (len(conditions) > 1)) for each in conditions)
            with self.under(f"if {joined}"):
                self.add(*body)
        else:
            self.add(*body)

    @contextmanager
    def apart(self) -> Iterator[list[str]]:
        """Collect the lines written meanwhile, rather than keep them."""
        outer, self.lines, self._indent = (self.lines, self._indent), [], ""
        yield self.lines
        self.lines, self._indent = outer
