"""The rank rules of the private builtins in `expand/packing.py`."""

from typing import cast

from hilbertc import nesting, trampoline
from hilbertc.check.forms import form_of
from hilbertc.check.ranks import Ranks, Walk, mapped
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps


def counts_from(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Steps[Ranks]:
    return walk.apply(parts[0], [walk.fixed(0)], call)


def each_part(walk: Walk, parts: list[Ranks], call: tree.Expression) -> Steps[Ranks]:
    function, given, counts = parts
    walk.nests.learn(given, form_of(counts), is_stated=True)
    made = yield trampoline.each([walk.apply(function, [x], call) for x in nesting.leaves(given)])
    return cast(Ranks, nesting.nested_like(given, iter(made)))


def count_of(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    for count in nesting.leaves(parts[0]):
        walk.exactly(count, 0)
    return walk.fixed(0)


def packed(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    given = nesting.leaves(parts[0])
    return walk.largest(given) if given[1:] else cast(Ranks, given[0])


def unpacked(_: Walk, parts: list[Ranks], __: tree.Expression) -> Ranks:
    return mapped(parts[1], lambda _: parts[0])


def split_axes(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    walk.exactly(parts[0], len(parts) - 1)
    return walk.fixed(len(nesting.leaves(tuple(parts[1:]))))


def merged_axes(walk: Walk, parts: list[Ranks], _: tree.Expression) -> Ranks:
    walk.exactly(parts[0], len(nesting.leaves(tuple(parts[1:]))))
    return walk.fixed(len(parts) - 1)
