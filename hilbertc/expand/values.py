"""What an expression evaluates to while a doorway is expanded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

from hilbertc import nesting as nests
from hilbertc.check.functions import Closure, Named
from hilbertc.ir.nodes import Node
from hilbertc.nesting import Record
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps


@dataclass(frozen=True)
class Tensor:
    """A node, and the dtype that a doorway would return it as."""

    node: Node
    dtype: str = "float64"

    @property
    def rank(self) -> int:
        return self.node.rank


@dataclass(frozen=True)
class Factors:
    """A product's masks, and what it makes of its numbers. Either may be missing."""

    mask: Node | None
    number: Node | None
    is_product: bool = True  # it has a `·`, as `−m` and `m / x` have not


Function = Closure["Value"] | Named
Value = Tensor | Function | Record | tuple["Value", ...]
Names = dict[str, Value]
Evaluate = Callable[[tree.Expression, Names], Steps[Value]]


@dataclass(frozen=True)
class Keyword:
    """An argument `name = e`, with what it gives, and the functions that its call is given too."""

    name: str
    argument: tree.Expression
    nodes: frozenset[Node]
    functions: tuple[Function, ...]


def leaves(value: Value) -> list[Tensor | Function]:
    """Return the tensors and functions in a value, left to right."""
    return nests.leaves(value)


def tensors(value: Value) -> list[Tensor]:
    return nests.leaves_of(Tensor, value)


def functions(value: Value) -> list[Function]:
    return [each for each in leaves(value) if not isinstance(each, Tensor)]


def refilled(like: Value, others: Iterator[Tensor]) -> Value:
    """Return a value that nests as `like` does, with other tensors and the same functions."""
    return mapped(like, lambda _: next(others))


def mapped(value: Value, change: Callable[[Tensor], Tensor]) -> Value:
    return cast(Value, nests.mapped(value, Tensor, change))


def nesting(value: Value) -> str:
    """Describe how a value nests, as in `(tensor, function)` or `{x: tensor}`."""
    return nests.shown(value, lambda leaf: "tensor" if isinstance(leaf, Tensor) else "function")


def shared_dtype(a: Tensor, b: Tensor) -> str:
    return a.dtype if a.dtype == b.dtype else "float64"
