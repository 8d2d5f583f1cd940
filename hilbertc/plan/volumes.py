"""Comparing the size of a table with the sizes of the tensors that a function holds anyway."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce

from hilbertc.ir import build, walk
from hilbertc.ir.bounds import at_most
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op

Shape = tuple[Node, ...]

CACHED_ENTRIES = 2**18  # 2 MB
_SLACK = 8  # how many times larger a table may be, and still count as no larger


def held_shapes(function: Function) -> set[Shape]:
    """Return the shapes of the arguments, the results and all that loops carry."""
    carried = [node for node in walk.ordered(function.roots) if node.op == Op.CARRIED]
    parameters = [each.node for each in function.parameters]
    return {node.shape for node in (*parameters, *function.results, *carried)}


def is_covered(shape: Sequence[Node], held: Iterable[Shape]) -> bool:
    """Return whether a shape is sure to be small, or not much larger than one of some others."""
    factor, unknown = _split(shape)
    if not unknown and factor <= CACHED_ENTRIES:
        return True
    return any(_covers(each, factor, unknown) for each in held)


def volume(shape: Iterable[Node]) -> Node:
    """Return the number of entries in a shape."""
    return reduce(_times, shape, build.ONE)


def _times(a: Node, b: Node) -> Node:
    return b if a is build.ONE else build.apply(Op.MUL, a, b)


def _split(shape: Sequence[Node]) -> tuple[int, list[Node]]:
    """Return the product of the constant sizes, and the other sizes."""
    constants = [size.low for size in shape if size.op == Op.CONST]
    return math.prod(constants), [size for size in shape if size.op != Op.CONST]


def _covers(held: Shape, factor: int, unknown: list[Node]) -> bool:
    own_factor, spare = _split(held)
    for size in unknown:
        matches = [each for each in spare if _is_within(size, each)]
        if not matches:
            return False
        spare.remove(size if size in matches else matches[0])
    return factor <= _SLACK * own_factor


def _is_within(size: Node, other: Node) -> bool:
    """Sizes that broadcast together are taken to be equal, as they nearly always are."""
    if size.op == Op.NATURAL and at_most(size.args[0], other, -_SLACK):
        return True
    if size.op == Op.LONGEST and other in size.args:
        return True
    return (other.op == Op.LONGEST and size in other.args) or at_most(size, other, -_SLACK)
