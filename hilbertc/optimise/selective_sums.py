"""Sums whose terms count only where an equation holds, which become reads and scatters."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple

from hilbertc.ir import build, walk
from hilbertc.ir.batching import can_be_a_size, with_batching_for
from hilbertc.ir.build import FALSE, ONE, TRUE, ZERO, apply
from hilbertc.ir.costs import TRANSCENDENTAL
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder, substituted_in_scope
from hilbertc.ir.nodes import Batching, Function, Kind, Node
from hilbertc.ir.operands import Gather, Scatter, Select
from hilbertc.ir.operations import Op, Reduction
from hilbertc.optimise.entries import body_at, can_move
from hilbertc.optimise.rules import Family, rewritten
from hilbertc.optimise.work import work_of

RULES = Family()
_MOST_FACTORS = 6
_MOST_BINS = 4  # each is a copy of the term


class _Sizes(NamedTuple):
    """The parameters that no batch changes, and any known `shapes` of comprehensions.

    A count of bins may also come from the `scalars`, whose instances then run one by one.
    """

    unbatched: frozenset[str] = frozenset()
    shapes: set[tuple[Node, ...]] | None = None
    scalars: frozenset[str] = frozenset()

    def can_size(self, count: Node) -> bool:
        return can_be_a_size(count, self.unbatched)

    def can_count_bins(self, count: Node) -> bool:
        return can_be_a_size(count, self.unbatched | self.scalars)


_OF_ANY_FUNCTION = _Sizes()


@RULES.on(Op.REDUCE)
def sum_of_one_term(node: Node) -> Node | None:
    """sum((k = i) · f(k) for k < n) = f(i), or 0 if i is not below n."""
    binder = Binder.of(node)
    masks, value = _masked_term(node)
    for test in (x for x in masks if x.op == Op.EQ and binder.index in x.args):
        left, right = test.args if test.args[0] is binder.index else test.args[::-1]
        if binder.level not in right.indices and can_move(binder):
            others = build.both(x for x in masks if x is not test)
            position, ok = build.position(right, binder.count)
            term = apply(Op.SELECT, others, value, ZERO)
            return apply(Op.SELECT, ok, body_at(Binder(TRUE, left, (term,)), position, ok), ZERO)
    return None


@RULES.on(Op.REDUCE)
def sum_into_bins(node: Node, sizes: _Sizes = _OF_ANY_FUNCTION) -> Node | None:
    """sum((g(n) = k) · f(n, k) for n < N) is entry k of a table that gets f(n, g(n)) at each g(n).

    One pass then serves every value of the index k, or of several such indices.
    """
    binder = Binder.of(node)
    masks, value = _masked_term(node)
    if not sizes.can_size(binder.count):
        return None
    for bins, others in _bins(masks, lambda target: binder.level in target.indices, sizes):
        if binder.index in bins or not all(_may_follow(x, binder, [others, value]) for x in bins):
            continue
        for bin_, target in bins.items():
            position, ok = build.position(target, *bin_.args)
            others, value = (
                body_at(Binder(TRUE, bin_, (x,)), position, ok, has_binders=False)
                for x in (others, value)
            )
        added = _for_each(binder.index, _added(bins, others, value, node.shape))
        return build.gather(added, TRUE, dict(enumerate(bins)))
    return None


def _bins(
    masks: list[Node], moves: Callable[[Node], bool], sizes: _Sizes
) -> Iterator[tuple[dict[Node, Node], Node]]:
    """Yield ways to read some masks as indices that each equal a target, and one other mask."""
    tests = {
        bin_: (test, target)
        for test in masks
        for bin_, target in ((test.args, test.args[::-1]) if test.op == Op.EQ else ())
        if bin_.op == Op.INDEX and bin_.attr not in target.indices
        if moves(target)
    }
    if len(tests) > 1 and sizes.shapes is None:
        return  # `fill_bins` will know whether one table for them all is too large
    tests = {bin_: pair for bin_, pair in tests.items() if sizes.can_count_bins(*bin_.args)}
    choices = [[bin_] for bin_ in tests]
    if choices[1:] and sizes.shapes:
        counts = Counter(bin_.args[0] for bin_ in tests)
        are_free = all(x.attr not in target.indices for x in tests for _, target in tests.values())
        if are_free and any(counts <= Counter(shape) for shape in sizes.shapes):
            choices.insert(0, sorted(tests, key=lambda bin_: bin_.attr))
    for bins in choices:
        used = [tests[bin_][0] for bin_ in bins]
        yield {x: tests[x][1] for x in bins}, build.both(x for x in masks if x not in used)


def _added(bins: dict[Node, Node], others: Node, value: Node, shape: tuple[Node, ...]) -> Scatter:
    """Return the addition of a value to zeros, at the bins' targets."""
    places = [build.position(target, *bin_.args) for bin_, target in bins.items()]
    zeros = build.broadcast(ZERO, (*(bin_.args[0] for bin_ in bins), *shape))
    ok = build.both([*(ok for _, ok in places), others])
    return Scatter(zeros, ok, value, dict(enumerate(at for at, _ in places)), adds=True)


def _may_follow(bin_: Node, binder: Binder, roots: list[Node]) -> bool:
    """Return whether all that reads a bin is worth working out afresh for each term."""
    reached = walk.ordered(roots, lambda x: x.args if bin_.attr in x.indices else ())
    own = [x for x in reached if bin_.attr in x.indices and x is not bin_]
    is_plain = all(x.op in (Op.GATHER, *ENTRYWISE) for x in own)
    return is_plain and work_of(x for x in own if binder.level not in x.indices) < TRANSCENDENTAL


@RULES.on(Op.REDUCE)
def sum_into_two_bins(node: Node, sizes: _Sizes = _OF_ANY_FUNCTION) -> Node | None:
    """A sum of two such terms, as of a mass split between neighbours, is one table for each."""
    index, term = node.args
    if node.attr is not Reduction.SUM or term.op not in (Op.ADD, Op.SUB):
        return None
    sums = (build.reduced(Reduction.SUM, index, x) for x in term.args)
    first, second = (sum_into_bins(x, sizes) for x in sums)
    return first and second and apply(term.op, first, second)


@RULES.on(Op.REDUCE)
def sum_of_bins(node: Node, sizes: _Sizes = _OF_ANY_FUNCTION) -> Node | None:
    """A sum of such tables, all read at k, is one table to which all their terms are added."""
    binder = Binder.of(node)
    (term,) = binder.body
    if node.attr is not Reduction.SUM or term.op != Op.GATHER:
        return None
    read = Gather.of(term)
    if read.table.op != Op.SCATTER or binder.level not in read.table.indices:
        return None
    added = Scatter.of(read.table)
    is_fresh = added.table.op == Op.BROADCAST and added.table.args[0] is ZERO
    is_fixed = all(binder.level not in x.indices for x in (read.ok, *read.indices.values()))
    if not (is_fresh and is_fixed and added.adds and added.depth and sizes.can_size(binder.count)):
        return None
    return build.gather(_for_each(binder.index, added), read.ok, read.indices)


def _vector_into_bins(node: Node, sizes: _Sizes) -> Node | None:
    """So it is where g is a vector, as in sum(g = k), sum((g = k) · x) and (g = k) @ x."""
    if not (masked := _masked_rows(node)):
        return None
    mask, rows = masked
    for bins, others in _bins(build.conjuncts(mask), lambda target: target.rank > 0, sizes):
        if all(bin_.attr not in others.indices | rows.indices for bin_ in bins):
            rows = build.broadcast(rows, (*mask.shape, *node.shape))
            added = build.scatter(*_added(bins, others, rows, node.shape))
            total = build.gather(added, TRUE, dict(enumerate(bins)))
            return apply(Op.NATURAL, total) if node.op == Op.COUNT else total
    return None


def _masked_rows(node: Node) -> tuple[Node, Node] | None:
    """Return a vector of masks and some rows, if a node adds up the rows where those hold."""
    first = node.args[0]
    if node.op == Op.COUNT:
        return (first, ONE) if first.rank == 1 else None
    inputs, output = node.attr
    if not node.args[1:] and not output and first.rank == 1 and first.op == Op.SELECT:
        mask, rows, otherwise = Select.of(first)
        return (mask, rows) if mask.rank and otherwise is ZERO else None
    for at, mask in enumerate(node.args if len(node.args) == 2 else ()):
        rows = node.args[1 - at]
        is_by_rows = inputs[1 - at] == inputs[at] + output and len({*inputs[1 - at]}) == rows.rank
        if mask.kind is Kind.MASK and is_by_rows and mask.shape == rows.shape[:1]:
            return mask, rows
    return None


def fill_bins(function: Function) -> Function | None:
    """Apply the laws of bins with all that is known of a function's sizes."""
    nodes = walk.ordered(function.roots)
    free = (x for x in function.parameters if x.batching is Batching.FREE)
    scalars = frozenset(x.name for x in free if not x.node.rank)
    sizes = _Sizes(function.unbatched, {x.shape for x in nodes if x.op == Op.BUILD}, scalars)

    def binned(node: Node) -> Node | None:
        if node.op != Op.REDUCE:
            return _vector_into_bins(node, sizes)
        laws = sum_into_bins, sum_into_two_bins, sum_of_bins
        return next(filter(None, (law(node, sizes) for law in laws)), None)

    sums = (x for x in nodes if x.op in (Op.REDUCE, Op.EINSUM, Op.COUNT) and x.indices)
    changed = rewritten(function, dict.fromkeys(sums, binned))
    return changed and with_batching_for(changed, changed)


def _masked_term(node: Node) -> tuple[list[Node], Node]:
    """Read a sum's term as a value where some masks hold, and 0 elsewhere."""
    (value,) = Binder.of(node).body
    masks = []
    while node.attr is Reduction.SUM and value.op in (Op.NUMBER, Op.SELECT):
        choice = Select(value.args[0], ONE, ZERO) if value.op == Op.NUMBER else Select.of(value)
        if choice.condition.rank or choice.otherwise is not ZERO:
            break
        masks += build.conjuncts(choice.condition)
        value = choice.then
    return masks, value


def _for_each(index: Node, added: Scatter) -> Node:
    """Return a scatter that makes another's additions for each value of an index."""
    places = added.written[: added.depth]

    def stacked(x: Node, shape: tuple[Node, ...]) -> Node:
        return build.tabulated(index, build.broadcast(x, shape))

    indices = {axis: stacked(each, places) for axis, each in added.indices.items()}
    ok, value = stacked(added.ok, places), stacked(added.value, added.written)
    return build.scatter(added.table, ok, value, indices, adds=True)


def widen_masks(function: Function) -> Function | None:
    """Let the mask in sum((g(n) = k) · w(n) · p(n) for n < N) cover its whole term.

    As written it removes only w(n), and 0 · p(n) is NaN where p(n) is not finite. So such terms are
    counted, and the sum is NaN unless the mask holds for them all. A term with several such
    masks, as of a mass that is split between bins, becomes one term for each.
    """
    outermost = [
        node
        for node, users in walk.users(function.roots).items()
        if _is_sum(node) and not all(_is_sum(x) and x is not node for x in users)
    ]
    return rewritten(
        function, dict.fromkeys(outermost, partial(_with_wide_mask, _Sizes(function.unbatched)))
    )


def _is_sum(node: Node) -> bool:
    return node.op == Op.REDUCE and node.attr is Reduction.SUM and not node.rank


def _with_wide_mask(sizes: _Sizes, node: Node) -> Node | None:
    indices, term = [], node
    while _is_sum(term) and sizes.can_size((binder := Binder.of(term)).count):
        indices.append(binder.index)
        (term,) = binder.body
    if not indices or not (cases := _by_one_mask(term, indices) or _by_bins(term, indices, sizes)):
        return None
    masks, ons, off = cases

    def summed(x: Node) -> Node:
        return reduce(lambda y, index: build.reduced(Reduction.SUM, index, y), indices[::-1], x)

    def where_masked(values: list[Node]) -> Node:
        terms = (apply(Op.SELECT, *each, ZERO) for each in zip(masks, values, strict=True))
        return reduce(partial(apply, Op.ADD), map(summed, terms))

    if off is ZERO:
        return where_masked(ons)
    is_spoilt = apply(Op.NE, off, off)
    spoils = apply(Op.LT, where_masked([is_spoilt] * len(masks)), summed(is_spoilt))
    # The NaN is added, not chosen, so that a derivative still reaches the terms.
    return apply(Op.ADD, where_masked(ons), apply(Op.SELECT, spoils, build.const(math.nan), ZERO))


class _Cases(NamedTuple):
    """A term is `ons[j]` where `masks[j]` holds. At most one does, and `off` is 0 or NaN."""

    masks: list[Node]
    ons: list[Node]
    off: Node


def _by_one_mask(term: Node, indices: list[Node]) -> _Cases | None:
    if term.op != Op.MUL or not (parts := _unmasked(term, _MOST_FACTORS)):
        return None
    mask, on, off = parts
    bins = [side for side in _equated(mask) if side.op == Op.INDEX and side not in indices]
    return None if all(each.attr in on.indices for each in bins) else _Cases([mask], [on], off)


def _by_bins(term: Node, indices: list[Node], sizes: _Sizes) -> _Cases | None:
    """Split a term that reads an index k only in g = k, h = k, …, by which of those holds first."""
    parts = walk.ordered([term], lambda x: x.args if x.op in ENTRYWISE and x.indices else ())
    for bin_ in (x for x in parts if x.op == Op.INDEX and x.attr < indices[0].attr):
        readers = [x for x in parts if bin_.attr in x.indices and x is not bin_]
        tests = [x for x in readers if bin_ in x.args]
        if not 1 < len(tests) <= _MOST_BINS or not sizes.can_size(bin_.args[0]):
            continue
        if any(x.op not in ENTRYWISE for x in readers) or any(x.op != Op.EQ for x in tests):
            continue
        targets = {x: x.args[x.args[0] is bin_] for x in tests}
        if any(
            bin_.attr in g.indices or indices[-1].attr not in g.indices for g in targets.values()
        ):
            continue
        off = substituted_in_scope([term], dict.fromkeys(targets, FALSE))[term]
        if not _is_nothing(off):
            continue
        cases = _Cases([], [], off)
        earlier: list[Node] = []
        for test, target in targets.items():
            known = {x: apply(Op.EQ, other, target) for x, other in targets.items()}
            cases.masks.append(build.both([test, *(apply(Op.NOT, known[x]) for x in earlier)]))
            known |= dict.fromkeys(earlier, FALSE) | {test: TRUE}
            cases.ons.append(substituted_in_scope([term], known)[term])
            earlier.append(test)
        return cases
    return None


def _is_nothing(term: Node) -> bool:
    """Return whether a term can only be 0 or NaN."""
    found = {ZERO}
    for x in walk.ordered([term], lambda x: x.args if x.op in ENTRYWISE else ()):
        is_sum = x.op in (Op.ADD, Op.SUB, Op.NEG) and found.issuperset(x.args)
        is_product = x.op == Op.MUL and not found.isdisjoint(x.args)
        if is_sum or is_product or (x.op == Op.DIV and x.args[0] in found):
            found.add(x)
    return term in found


def _equated(mask: Node) -> list[Node]:
    return [side for test in build.conjuncts(mask) if test.op == Op.EQ for side in test.args]


def _unmasked(x: Node, depth: int) -> Select | None:
    """Read a product as a choice, on an equation that masks one of its factors."""
    if x.op == Op.SELECT and (choice := Select.of(x)).otherwise is ZERO:
        return choice if _equated(choice.condition) else None
    for at, factor in enumerate(x.args if x.op == Op.MUL and depth else ()):
        if inner := _unmasked(factor, depth - 1):
            on, off = (apply(Op.MUL, arm, x.args[1 - at]) for arm in inner[1:])
            return Select(inner.condition, on, off)
    return None
