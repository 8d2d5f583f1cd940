"""What each builtin demands of its arguments' ranks, and the rank that it gives.

A rule takes the walk, the ranks of the arguments and the call. A rule that applies a function is a
generator, which yields `walk.apply(…)`. The table in `expand/builtins.py` names each builtin's.
"""

from typing import cast

from hilbertc import nesting
from hilbertc.check.functions import axes_taken
from hilbertc.check.rank_graph import Rank, Rule
from hilbertc.check.ranks import Ranks, Walk, mapped
from hilbertc.check.subscripts import subscripts_of
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps


def entrywise(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    return walk.entrywise(parts)


def first(_: Walk, parts: list[Ranks], __: tree.Expression) -> Ranks:
    return parts[0]


def second(_: Walk, parts: list[Ranks], __: tree.Expression) -> Ranks:
    return parts[1]


def scalar(walk: Walk, _: list[Ranks], __: tree.Expression) -> Ranks:
    return walk.fixed(0)


def batched(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Steps[Ranks]:
    """The axes in front of those that the function takes meet entry by entry, and lead."""
    function, *arguments = parts
    own, fronts = axes_taken(function, arguments), []
    for argument, axes in zip(nesting.leaves(tuple(arguments)), own, strict=True):
        walk.graph.at_least(walk.largest([argument]), axes)
        fronts.append(walk.largest([argument], offset=-axes))
    instance = nesting.nested_like(tuple(arguments), map(walk.fixed, own))
    result = yield walk.apply(function, list(instance), call)
    walk.stores(result)
    return mapped(result, lambda rank: walk.largest(fronts, offset=rank.low))


def repeated(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Steps[Ranks]:
    return walk.apply(parts[0], parts[1:], call)


def with_misreads(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Steps[Ranks]:
    result = yield repeated(walk, parts, call)
    return result, result


def einsum(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Ranks:
    inputs, output = subscripts_of(cast(tree.Call, call))
    for part, letters in zip(parts[1:], inputs, strict=True):
        walk.exactly(part, len(letters))
    return walk.fixed(len(output))


def rows(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    for each in nesting.leaves(tuple(parts)):
        walk.graph.at_least(walk.largest([each]), 1, leading=True)
    return walk.fixed(0)


def positions(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Ranks:
    rows(walk, parts, call)
    return _compared_with_scalars(walk.fixed(1))


def range_(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    _all_exactly(walk, parts, 0)
    return _compared_with_scalars(walk.fixed(1))


def along_last_axis(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Rank:
    result = walk.largest(parts)
    walk.graph.at_least(result, 1)
    return result


def cumulate(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Ranks:
    return _compared_with_scalars(along_last_axis(walk, parts, call))


def without_last_axis(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Ranks:
    along_last_axis(walk, parts, call)
    return walk.largest(parts, offset=-1)


def nonzero(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    _all_exactly(walk, parts, 1)
    return walk.fixed(1)


def marked(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    """The values are a vector, unless they are known to have another rank."""
    ids, values = parts
    if isinstance(values, Rank) and (values.low > 1 or walk.graph.is_scalar(values)):
        walk.exactly(ids, 1)
        return walk.largest([values], offset=1)
    _all_exactly(walk, parts, 1)
    return walk.fixed(2)


def flattened(walk: Walk, _: list[Ranks], __: tree.Expression) -> Ranks:
    return walk.fixed(1)


def reshaped(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    walk.exactly(parts[0], 1)
    return walk.entrywise(parts[1:])


def shaped(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    walk.exactly(parts[0], 1)
    _all_exactly(walk, parts[1:], 0)
    return walk.fixed(len(parts) - 1)


def solve(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    result = walk.largest(parts[1:])
    walk.exactly(parts[0], 2)
    walk.graph.at_least(result, 1, leading=True)
    return result


def derivative(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    """The result nests as e does, and within that as x does. It has e's axes, then x's."""
    e, x = parts
    return mapped(e, lambda of: mapped(x, lambda by: walk.graph.new(Rule.JOINED, [of, by])))


def fixed_point(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Steps[Ranks]:
    function, start, tolerance = parts
    walk.exactly(tolerance, 0)
    return walk.repeated(function, start, call)


def _all_exactly(walk: Walk, parts: list[Ranks], axes: int) -> None:
    for part in (walk.largest(parts), *parts):
        walk.exactly(part, axes)


def _compared_with_scalars(rank: Rank) -> Rank:
    rank.is_scan = True
    return rank
