"""Making einsums of the sums, written with indices, that are products of matrices.

`sum(p[j, l] · v[k, l] for l < Y)` under j and k is entry (j, k) of an einsum. The einsum takes the
indices around the sum from the innermost outwards, for as long as each belongs to just one factor
and the result stays no larger than a tensor that is held anyway. Any others pick slices.
A sum that leaves it no index, such as `sum(w[s, k] · v[to[s, k]] for k < K)`, is better fused.

Which einsums BLAS then takes is decided in `products.py`, for these and written ones alike.
"""

import string
from collections.abc import Collection
from functools import partial, reduce

from hilbertc.ir import build, walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nests import Nest, changes_with, nests
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.optimise.restating import as_slice
from hilbertc.optimise.rules import Rewrite, rewritten
from hilbertc.plan.volumes import Shape, held_shapes, is_covered

_MOST_FACTORS = 6


def sums_as_einsums(function: Function) -> Function | None:
    """Return the function with such sums as einsums, if it has any."""
    nodes = walk.ordered(function.roots)
    sums = [x for x in nodes if x.op == Op.REDUCE and x.attr is Reduction.SUM and x.indices]
    if not sums:
        return None
    held = held_shapes(function) | {x.shape for x in nodes if x.op == Op.BUILD}
    around = nests(function.roots)
    rewrites: dict[Node, Rewrite] = {x: partial(_as_einsum, around[x], held) for x in sums}
    return rewritten(function, rewrites)


def _as_einsum(nest: Nest, held: Collection[Shape], node: Node) -> Node | None:
    binder = Binder.of(node)
    (term,) = binder.body
    if term.rank or not (halves := _halves(_factors(term), nest, binder.index)):
        return None
    matrix, other = halves
    kept = _kept(nest, held, binder, matrix, other)
    matrices = [half for half in halves if any(changes_with(half, index) for index in kept)]
    # Making a matrix only to multiply it by a vector would cost more than the product.
    if len(matrices) < 2 and not any(_is_slice(x, [*kept, binder.index]) for x in matrices):
        return None
    indices = [*kept, binder.index]
    letter = dict(zip(indices, string.ascii_lowercase, strict=False))
    operands = [_operand(factor, indices) for factor in (matrix, other)]
    named = [(x, "".join(letter[index] for index in order)) for x, order in operands]
    output = "".join(letter[index] for index in kept)
    return build.gather(build.einsum(named, output), build.TRUE, dict(enumerate(kept)))


def _factors(term: Node) -> list[Node]:
    factors = [term]
    while len(factors) < _MOST_FACTORS and (products := [x for x in factors if x.op == Op.MUL]):
        at = factors.index(products[0])
        factors[at : at + 1] = products[0].args
    return factors


def _halves(factors: list[Node], nest: Nest, summed: Node) -> tuple[Node, Node] | None:
    """Group factors into two that both read the summed index. The first is a slice, if any is."""
    if slices := [x for x in factors if _is_slice(x, [summed])]:
        first = [max(slices, key=lambda x: len(x.indices))]
    else:
        first = [x for x in factors if nest and changes_with(x, nest[-1])]
    second = list(factors)
    for factor in first:
        second.remove(factor)
    if not all(any(changes_with(x, summed) for x in half) for half in (first, second)):
        return None
    return _product(first), _product(second)


def _product(factors: list[Node]) -> Node:
    return reduce(partial(build.apply, Op.MUL), factors)


def _is_slice(factor: Node, indices: list[Node]) -> bool:
    own = [index for index in indices if changes_with(factor, index)]
    return factor.op == Op.GATHER and as_slice(factor, own) is not None


def _kept(
    nest: Nest, held: Collection[Shape], binder: Binder, matrix: Node, other: Node
) -> list[Node]:
    """Return the indices that become the einsum's axes, from the outermost."""
    kept: list[Node] = []
    for scope in reversed(nest):
        readers = [factor for factor in (matrix, other) if changes_with(factor, scope)]
        if not readers:
            continue
        if scope.op != Op.INDEX or len(readers) > 1:
            break
        wider = [scope, *kept]
        own = [x for x in (*wider, binder.index) if changes_with(readers[0], x)]
        is_tabulable = not any(x.args[0].varies or x.loops for x in own)
        if not (_is_slice(readers[0], own) or (is_tabulable and is_covered(_shape(own), held))):
            break
        if kept and not is_covered(_shape(wider), held):
            break
        kept = wider
    return kept


def _shape(indices: list[Node]) -> Shape:
    return tuple(index.args[0] for index in indices)


def _operand(factor: Node, indices: list[Node]) -> tuple[Node, list[Node]]:
    """Return a factor's values for all the indices that it reads, and the order of those."""
    own = [index for index in indices if changes_with(factor, index)]
    if factor.op == Op.GATHER and (found := as_slice(factor, own)):
        return found
    for index in reversed(own):
        factor = build.tabulated(index, factor)
    return factor, own
