"""Reducing a tensor that was laid out as one vector, without laying it out.

Such a vector is a gather at the *digits* of a count: i / m and i mod m, for rows of length m.
"""

from functools import partial, reduce
from string import ascii_lowercase

from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, TRUE, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op
from hilbertc.optimise.rules import Family

RULES = Family()


@RULES.on(Op.MOST, Op.LEAST)
def extreme_of_all_entries(node: Node) -> Node | None:
    """The greatest of a matrix's entries is the greatest of its rows' greatest."""
    if node.rank or not (tensors := _with_their_axes(node.args)):
        return None
    (x,) = tensors
    while x.rank:
        x = apply(node.op, x)
    return x


@RULES.on(Op.EINSUM, Op.COUNT)
def sum_of_all_entries(node: Node) -> Node | None:
    """The sum of a matrix's entries is a sum over both its axes."""
    is_of_vectors = node.op == Op.COUNT or len(set(node.attr[0])) == 1
    if node.rank or not is_of_vectors or not (tensors := _with_their_axes(node.args)):
        return None
    tensors = [build.number(x) for x in tensors] if node.op == Op.COUNT else tensors
    return build.einsum([(x, ascii_lowercase[: x.rank]) for x in tensors], "")


def _with_their_axes(vectors: tuple[Node, ...]) -> list[Node] | None:
    """Return tensors of one shape, if the vectors are just their entries in order."""
    if any(each.rank != 1 for each in vectors):
        return None
    nodes = walk.ordered(vectors, lambda x: x.args if x.rank and x.op in ENTRYWISE else ())
    leaves = [x for x in nodes if x.rank and x.op not in ENTRYWISE]
    if not leaves or any(x.op != Op.GATHER for x in leaves):
        return None
    whole = max(map(Gather.of, leaves), key=lambda read: len(read.indices))
    shape, digits = whole.table.shape, list(whole.indices.values())
    if not 1 < len(shape) == len(digits) or not _are_digits(digits, shape):
        return None
    changed: dict[Node, Node] = {}
    for node in nodes:
        if node in leaves:
            table, ok, indices = Gather.of(node)
            places = [digits.index(each) for each in indices.values() if each in digits]
            is_in_order = places == sorted(set(places)) and len(places) == len(indices)
            if ok is not TRUE or not is_in_order or table.shape != tuple(shape[x] for x in places):
                return None
            changed[node] = build.broadcast(table, shape, places)
        elif node.rank:
            changed[node] = apply(node.op, *(changed.get(arg, arg) for arg in node.args))
    return [changed[each] for each in vectors]


def _are_digits(digits: list[Node], shape: tuple[Node, ...]) -> bool:
    """Return whether some vectors of indices name each entry of a shape in turn."""
    rest = digits[0]
    for digit, size in zip(digits[1:], shape[1:], strict=True):
        if rest.op != Op.QUOTIENT or rest.args[1] not in (size, apply(Op.MAX, size, ONE)):
            return False
        if digit is not apply(Op.MOD, *rest.args):
            return False
        rest = rest.args[0]
    volume = reduce(partial(apply, Op.MUL), shape)
    return rest.op == Op.IOTA and rest.args[0] in (volume, apply(Op.NATURAL, volume))
