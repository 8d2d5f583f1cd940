"""Recognising the einsums that a kernel can multiply in tiles, as they lie in memory."""

from typing import NamedTuple

from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op


class Product(NamedTuple):
    """Which operand is on the left, and the letters of the rows, the sum and the columns."""

    left: int
    rows: str
    inner: str
    columns: str


def product_of(node: Node) -> Product | None:
    """Read a node as a product of matrices that need no rearranging, other than transposing."""
    if node.op != Op.EINSUM:
        return None
    inputs, output = node.attr
    if len(inputs) != 2 or not output or any(x.kind is not Kind.REAL for x in node.args):
        return None
    if max(map(len, inputs)) < 2 or any(len(set(own)) < len(own) for own in inputs):
        return None
    for left in (0, 1):
        a, b = inputs[left], inputs[1 - left]
        inner = "".join(letter for letter in a if letter in b)
        rows, columns = a.replace(inner, ""), b.replace(inner, "")
        laid = a in (rows + inner, inner + rows) and b in (inner + columns, columns + inner)
        if inner and laid and output == rows + columns:
            return Product(left, rows, inner, columns)
    return None
