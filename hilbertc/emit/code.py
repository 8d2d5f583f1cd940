"""Pieces of Python text: expressions that know their precedence, and indented lines."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from hilbertc.ir.nodes import Kind, Node

ATOM = 9
DTYPES = {Kind.REAL: "np.float64", Kind.WHOLE: "np.int64", Kind.MASK: "np.bool_"}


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
    def apart(self) -> Iterator[list[str]]:
        """Collect the lines written meanwhile, rather than keep them."""
        outer, self.lines, self._indent = (self.lines, self._indent), [], ""
        yield self.lines
        self.lines, self._indent = outer
