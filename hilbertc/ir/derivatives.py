"""What a primitive's record says of its derivative. `hilbertc.differentiate` acts on it."""

from collections.abc import Callable
from enum import Enum

from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

# An expression to build: a node, a number, or an entrywise operation and its operands.
Formula = Node | float | tuple["Op | Formula", ...]
# The partial derivative of an entrywise result in each operand, given the result and the operands.
# A derivative that is a mask passes or blocks a change, and multiplies nothing.
Partials = Callable[..., tuple[Formula, ...]]


class Rule(Enum):
    """How a primitive without `Partials` is differentiated."""

    FLAT = "its derivative is 0 wherever it has one"
    LINEAR = "it is linear in its real operands together"
    MULTILINEAR = "it is linear in each real operand, with the others held"
    EXTREME = "it is the entry that an argmax picks"
    INVERSE = "it solves a linear system"
    REDUCTION = "it is a sum, a product or an extreme, over an index"
    RECURRENCE = "it is part of a loop, which is differentiated whole"
    LAST = "it has the derivative of its last operand"
    PENDING = "it is replaced by other primitives first"


def unconverged(name: str, place: str) -> str:
    """Return what to say when the search for an implicit derivative fails."""
    return (
        f"the derivative by `{name}` ({place}) passes a fixed point where it does not converge: "
        "f must contract there, and settle within a million iterations; if the points beside it"
        " are fixed too, have f normalise its result, or write a `loop`"
    )
