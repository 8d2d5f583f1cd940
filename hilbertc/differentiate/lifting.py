"""Carrying a term of cotangent out of a comprehension, as its sum over the index.

What `x[i]` sends back becomes a table over i, and what is the same place for every i becomes a sum.
What `x[to[i]]` sends back can be neither. It stays `over` the index, for `scattering.py`.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.differentiate.cotangents import CotangentTerm, inside
from hilbertc.differentiate.supply import Supply
from hilbertc.differentiate.terms import LETTERS, contracted, masked, operands_of, permuted
from hilbertc.differentiate.upper_bounds import is_size, upper_bound
from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op, Reduction


def lifted(
    supply: Supply, term: CotangentTerm, index: Node, shape: Sequence[Node]
) -> CotangentTerm:
    """Return the sum of a term over an index. `shape` is that of the node that it is for."""
    level, (count,) = index.attr, index.args
    outside = build.both(x for x in build.conjuncts(term.when) if level not in x.indices)
    term = term.given(outside)
    places = [each for each in term.indices.values() if level in each.indices]
    is_regular = not term.over and all(each is index for each in places)
    term = replace(term, over=(index, *term.over))
    if is_regular and places and not is_size(count):
        # A count such as `i + 1` is half its upper bound on average. One from a table may be far
        # less.
        is_listed = any(each.op == Op.GATHER for each in walk.ordered([count]))
        size = None if is_listed else upper_bound(count)
        term, is_regular = (padded(supply, term, size), True) if size else (term, False)
    return without_last_index(term, shape) if is_regular else term


def padded(supply: Supply, term: CotangentTerm, size: Node) -> CotangentTerm:
    """Give the last index that a term is over a greater count, past its own of which it is 0."""
    index, longer = term.over[-1], supply.index(size)
    is_term = apply(Op.LT, longer, index.args[0])
    term = term.with_parts(supply.replaced(term.parts, {index: longer}, is_term))
    ok = build.both([is_term, term.ok])
    return replace(term, value=masked(is_term, term.value), ok=ok, has_gaps=True)


def without_last_index(term: CotangentTerm, shape: Sequence[Node]) -> CotangentTerm:
    """Sum a term over its last index, whose count must be a size if it decides the place."""
    index, term = term.over[-1], replace(term, over=term.over[:-1])
    level = index.attr
    moving = [axis for axis, each in term.indices.items() if level in each.indices]
    if not moving:
        term = _with_steady_guard(term, level, term.indices, shape)
        has_gaps = term.has_gaps or not is_size(index.args[0])  # there may be no terms
        return replace(term, value=_summed(term.value, index), has_gaps=has_gaps)
    axis = moving[0]
    covers_axis = term.indices[axis] is index and index.args[0] is shape[axis]
    others = {each: x for each, x in term.indices.items() if each != axis}
    if covers_axis and len(moving) == 1 and not term.index_shape and (others or not term.over):
        term = _with_steady_guard(term, level, others, shape)
        place = sum(each not in others for each in range(axis))
        rows = build.tabulated(index, term.value)
        places = [place, *(at for at in range(rows.rank) if at != place)]
        return replace(term, value=permuted(rows, places))

    def listed(x: Node) -> Node:
        if level not in x.indices:
            return x
        return build.tabulated(index, build.broadcast(x, term.index_shape))

    indices = {axis: listed(each) for axis, each in term.indices.items()}
    value = build.tabulated(index, term.value)
    return replace(term, value=value, ok=listed(term.ok), indices=indices)


def _summed(summand: Node, index: Node) -> Node:
    """Return a sum over an index. One of outer products is a product of matrices."""
    operands = operands_of(summand) if summand.op in (Op.EINSUM, Op.CHAIN) else []
    moving = [x for x in operands if index.attr in x.value.indices]
    is_outer = len(moving) > 1 and all(x.value.rank < summand.rank > 1 for x in moving)
    if not is_outer or not is_size(index.args[0]):
        return build.reduced(Reduction.SUM, index, summand)
    letter = next(c for c in LETTERS if not any(c in x.letters for x in operands))
    stacked = [
        (
            x._replace(value=build.tabulated(index, x.value), letters=letter + x.letters)
            if x in moving
            else x
        )
        for x in operands
    ]
    return contracted(stacked, summand.attr[1]).value


def _with_steady_guard(
    term: CotangentTerm, level: int, indices: dict[int, Node], shape: Sequence[Node]
) -> CotangentTerm:
    """Return a term at some of its indices, whose guard no longer reads the index of a level."""
    tests = build.conjuncts(term.ok)
    moving = build.both(x for x in tests if level in x.indices or not indices)
    if moving is TRUE:
        return replace(term, indices=indices)
    depth = len(term.index_shape)
    mask = moving
    if moving.rank:
        mask = build.broadcast(moving, term.value.shape, range(depth - moving.rank, depth))
    steady = [x for x in tests if level not in x.indices] if indices else []
    ok = build.both([*steady, inside(indices, shape)])
    return replace(term, value=masked(mask, term.value), has_gaps=True, ok=ok, indices=indices)
