"""What an expression evaluates to while a doorway is expanded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hilbertc.ir.nodes import Node


@dataclass(frozen=True)
class Tensor:
    """A node, and the dtype that a doorway would return it as."""

    node: Node
    dtype: str = "float64"


Value = Tensor | tuple["Value", ...]


def tensors(value: Value) -> list[Tensor]:
    """Return the leaves of a value, left to right."""
    return [value] if isinstance(value, Tensor) else [x for item in value for x in tensors(item)]


def refilled(like: Value, leaves: Iterator[Tensor]) -> Value:
    """Return a value that nests as `like` does, with other leaves."""
    return next(leaves) if isinstance(like, Tensor) else tuple(refilled(x, leaves) for x in like)


def mapped(value: Value, change: Callable[[Tensor], Tensor]) -> Value:
    return refilled(value, map(change, tensors(value)))


def nesting(value: Value) -> str:
    """Describe how a value nests, as in `(tensor, tensor)`."""
    return "tensor" if isinstance(value, Tensor) else f"({', '.join(map(nesting, value))})"


def shared_dtype(a: Tensor, b: Tensor) -> str:
    return a.dtype if a.dtype == b.dtype else "float64"
