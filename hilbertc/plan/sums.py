"""Making einsums of the sums, written with indices, that are products of matrices.

`sum(p[j, l] · v[k, l] for l < Y)` under j and k is entry (j, k) of an einsum. The einsum takes the
indices around the sum from the innermost outwards, for as long as each belongs to just one factor
and the result stays no larger than a tensor that is held anyway. Any others pick slices.
A sum that leaves it no index, such as `sum(w[s, k] · v[to[s, k]] for k < K)`, is better fused.

Nested sums count as one. So a convolution, `sum(x[i + p, c] · w[p, c, f] for p < 3, c < C)`, is a
table of patches times its filters, as in im2col. Where that table might be too large, the sums over
some of the shifts stay outside the einsum.

Which einsums are products as they lie in memory is decided in `products.py`.
"""

import string
from collections.abc import Collection, Iterable
from functools import partial, reduce
from itertools import pairwise

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder, level_above
from hilbertc.ir.nests import Nest, changes_with, nests, without_hidden
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.scopes import is_bound_in
from hilbertc.optimise.entries import can_move
from hilbertc.optimise.restating import as_slice
from hilbertc.optimise.rules import Rewrite, rebuilt, rewritten
from hilbertc.plan.host import constant_volume
from hilbertc.plan.inputs import OWNERS
from hilbertc.plan.volumes import Shape, held_shapes, is_covered

_MOST_FACTORS = 6
_FEW_ENTRIES = 64  # of a sum that is best left in registers


def sums_as_einsums(function: Function) -> Function | None:
    """Return the function with such sums as einsums, if it has any."""
    nodes = walk.ordered(function.roots)
    sums = [x for x in nodes if x.op == Op.REDUCE and x.attr is Reduction.SUM]
    sums = [x for x in sums if x.indices or x.rank == 2]
    if not sums:
        return None
    held = held_shapes(function) | {x.shape for x in nodes if x.op == Op.BUILD}
    around, has_derivative = nests(function.roots), any(x.op == Op.DERIVATIVE for x in nodes)
    rewrites: dict[Node, Rewrite] = {
        x: partial(_as_einsum, without_hidden(around[x]), held, has_derivative) for x in sums
    }
    rewrites |= {x: partial(_of_outer_products, held) for x in sums if x.rank == 2}
    return rewritten(function, rewrites)


def _of_outer_products(held: Collection[Shape], node: Node) -> Node | None:
    """Σ w(n) · a(n) ⊗ b(n) is the product of two tables, with a row of each for every n."""
    binder = Binder.of(node)
    if binder.count.loops or binder.count.indices or not can_move(binder):
        return None
    factors = _factors(binder.body[0])
    spread = [x for x in factors if x.rank == 2]
    if any(x.op != Op.BROADCAST or x.attr != (0,) or build.may_lengthen(x) for x in spread):
        return None
    left = [x.args[0] for x in spread] + [x for x in factors if not x.rank]
    right = [x for x in factors if x.rank == 1]
    if not (spread and right) or constant_volume(node.shape) <= _FEW_ENTRIES:
        return None
    tables = [build.tabulated(binder.index, _product(each)) for each in (left, right)]
    if not all(is_covered(x.shape, held) for x in tables):
        return None
    return build.einsum(list(zip(tables, ("ni", "nj"), strict=True)), "ij")


def _as_einsum(
    nest: Nest, held: Collection[Shape], has_derivative: bool, node: Node
) -> Node | None:
    summed, term = _nested_sums(node)
    masks = []
    if summed[1:] and term.op == Op.SELECT and term.args[2] is build.ZERO:  # as at a padded edge
        masks, term = [term.args[0]], term.args[1]
    if node.rank or not (halves := _halves(_factors(term), nest, summed)):
        return None
    if any(all(is_bound_in(mask, half) for half in halves) for mask in masks):
        return None
    # A table repeats an entry for each value of a shift, so those are the first to stay outside.
    shifts = [x for x in summed if not all(_is_axis_of(half, x) for half in halves)]
    if not all(_can_rename(half, [*_indices_in(nest), *summed]) for half in (*halves, *masks)):
        shifts = []
    for count in range(min(len(shifts), len(summed) - 1) + 1):
        inner = [x for x in summed if x not in shifts[:count]]
        kept = _kept(nest, held, inner, halves, has_derivative)
        matrices = [half for half in halves if _read_by(half, kept)]
        # Making a matrix only to multiply it by a vector would cost more than the product.
        is_sliced = len(summed) == 1 and any(_is_slice(x, [*kept, *inner]) for x in matrices)
        if len(matrices) == 2 or is_sliced:
            return _entry_of_einsum([*halves, *masks], kept, inner, shifts[:count])
    return None


def _indices_in(nest: Nest) -> list[Node]:
    return [scope for scope in nest if scope.op == Op.INDEX]


def _nested_sums(node: Node) -> tuple[list[Node], Node]:
    """Return the indices of a sum and of the sums directly inside it, and their term."""
    indices, term = [Binder.of(node).index], node.args[1]
    while term.op == Op.REDUCE and term.attr is Reduction.SUM:
        indices.append(Binder.of(term).index)
        term = term.args[1]
    is_regular = all(a.attr < b.attr for a, b in pairwise(indices)) and not any(
        x.args[0].indices or x.args[0].loops for x in indices
    )
    return (indices, term) if is_regular else (indices[:1], node.args[1])


def _entry_of_einsum(
    factors: list[Node], kept: list[Node], inner: list[Node], outer: list[Node]
) -> Node:
    """Return the sum over `outer` of an einsum that sums over `inner`, at the indices `kept`."""
    # A product's rows all come before its columns.
    leading = next(x for x in factors if changes_with(x, kept[0]))
    order = sorted(range(len(kept)), key=lambda at: not changes_with(leading, kept[at]))
    read = dict(enumerate(kept[at] for at in order))
    if outer:  # the tables stand inside those sums, so their indices need higher levels
        old = [*kept, *inner]
        new = _above(old, factors)
        factors = [_renamed(x, old, new) for x in factors]
        kept, inner = new[: len(kept)], new[len(kept) :]
    first = _operand(factors[0], kept, inner)
    inner = [x for x in first[1] if x in inner]
    others = [_operand(x, kept, _read_by(x, inner)) for x in factors[1:]]
    letter = dict(zip([*kept, *inner], string.ascii_lowercase, strict=False))
    named = [(x, "".join(letter[index] for index in order)) for x, order in (first, *others)]
    total = build.einsum(named, "".join(letter[kept[at]] for at in order))
    for index in reversed(outer):
        total = build.reduced(Reduction.SUM, index, total)
    return build.gather(total, build.TRUE, read)


def _factors(term: Node) -> list[Node]:
    factors = [term]
    while len(factors) < _MOST_FACTORS and (products := [x for x in factors if x.op == Op.MUL]):
        at = factors.index(products[0])
        factors[at : at + 1] = products[0].args
    return factors


def _halves(factors: list[Node], nest: Nest, summed: list[Node]) -> tuple[Node, Node] | None:
    """Group factors into two that both read the summed indices. The first is a slice, if any is."""
    if slices := [x for x in factors if _is_slice(x, summed)]:
        # Among three factors, a row of weights must not be taken for a matrix.
        innermost = list(nest[-1:]) if factors[2:] else []
        first = [max(slices, key=lambda x: (len(x.indices), len(_read_by(x, innermost))))]
    else:
        first = [x for x in factors if nest and changes_with(x, nest[-1])]
    second = list(factors)
    for factor in first:
        second.remove(factor)
    for half in (first, second):
        if not all(any(changes_with(x, index) for x in half) for index in summed):
            return None
    return _product(first), _product(second)


def _product(factors: list[Node]) -> Node:
    return reduce(partial(build.apply, Op.MUL), factors)


def _read_by(factor: Node, indices: list[Node]) -> list[Node]:
    return [index for index in indices if changes_with(factor, index)]


def _is_slice(factor: Node, indices: list[Node]) -> bool:
    return factor.op == Op.GATHER and as_slice(factor, _read_by(factor, indices)) is not None


def _reads_in(factor: Node) -> list[Node]:
    parts = walk.ordered([factor], lambda x: x.args if x.op in ENTRYWISE else ())
    return [x for x in parts if x.op == Op.GATHER and Gather.of(x).indices]


def _is_axis_of(factor: Node, index: Node) -> bool:
    return any(index in Gather.of(x).indices.values() for x in _reads_in(factor))


def _kept(
    nest: Nest,
    held: Collection[Shape],
    summed: list[Node],
    halves: tuple[Node, Node],
    has_derivative: bool,
) -> list[Node]:
    """Return the indices that become the einsum's axes, from the outermost."""
    kept: list[Node] = []
    for scope in reversed(nest):
        readers = [factor for factor in halves if changes_with(factor, scope)]
        if not readers:
            continue
        if scope.op != Op.INDEX or len(readers) > 1:
            break
        wider = [scope, *kept]
        own = _read_by(readers[0], [*wider, *summed])
        is_tabulable = not any(x.args[0].varies or x.loops for x in own)
        if not (_is_slice(readers[0], own) or (is_tabulable and is_covered(_shape(own), held))):
            break
        has_patches = not all(_is_axis_of(readers[0], x) for x in own)
        # A gradient is far slower without the layer's output for one example of a batch.
        is_example = any(
            changes_with(readers[0], x) for x in _indices_in(nest[: nest.index(scope)])
        )
        is_wanted = has_derivative and has_patches and is_example
        if kept and not (is_wanted or is_covered(_shape(wider), held)):
            break
        # The patches of one image stay in the cache, and are rows enough for a product.
        is_enough = len(_read_by(readers[0], kept)) > 1 and all(_read_by(x, kept) for x in halves)
        if has_patches and is_enough:
            break
        kept = wider
    return kept


def _shape(indices: list[Node]) -> Shape:
    return tuple(index.args[0] for index in indices)


def _operand(factor: Node, kept: list[Node], summed: list[Node]) -> tuple[Node, list[Node]]:
    """Return a factor's values for all the indices that it reads, and the order of those."""
    rows = _read_by(factor, kept)
    own = [*rows, *summed]
    if factor.op == Op.GATHER and (found := as_slice(factor, own)):
        return found
    # A table is made quickest if its last axis runs along that of what it is made from.
    lasts = [x.args[-1] for x in _reads_in(factor) if _read_by(x, rows[-1:])]
    if lasts and all(changes_with(x, rows[-1]) for x in lasts):
        own = [*summed, *rows]
    if not _can_rename(factor, own):
        own = sorted(own, key=lambda index: index.attr)
    indices = own
    if any(a.attr > b.attr for a, b in pairwise(own)):
        indices = _above(own, [factor])
        factor = _renamed(factor, own, indices)
    for index in reversed(indices):
        factor = build.tabulated(index, factor)
    return factor, own


def _above(indices: list[Node], nodes: Iterable[Node]) -> list[Node]:
    """Return indices with the same counts, whose levels rise from above all that nodes read."""
    lowest = level_above(nodes)
    return [build.index(lowest + at, *index.args) for at, index in enumerate(indices)]


def _dependants(factor: Node, indices: list[Node]) -> list[Node]:
    reached = walk.ordered([factor], lambda x: x.args if _read_by(x, indices) else ())
    return [x for x in reached if _read_by(x, indices)]


def _can_rename(factor: Node, indices: list[Node]) -> bool:
    """A binder inside a factor could capture an index of a higher level."""
    return not any(x.op in OWNERS for x in _dependants(factor, indices))


def _renamed(factor: Node, old: list[Node], new: list[Node]) -> Node:
    changed = dict(zip(old, new, strict=True))
    for node in _dependants(factor, old):
        if node not in changed:
            changed[node] = rebuilt(node, [changed.get(x, x) for x in node.args])
    return changed.get(factor, factor)
