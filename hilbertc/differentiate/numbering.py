"""Giving every index the lowest level that it may have, and every loop an id of its own.

Equal comprehensions then become one node again, and each loop's id is above those that it reads.
A loop's variables count as reading the indices that the loop reads, so that what was computed
outside an iteration can stand for one of them anywhere in the iteration without being captured.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hilbertc import trampoline
from hilbertc.diagnostics import Span
from hilbertc.differentiate.supply import LOOP_STATE, moved, owner_of
from hilbertc.ir import build
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.trampoline import Steps


class _Scope(NamedTuple):
    levels: Mapping[int, int]  # by old level
    ids: Mapping[int, int]  # by old id


def renumbered(function: Function) -> Function:
    numbering = _Numbering(function)
    roots = [trampoline.run(numbering.of(root, _Scope({}, {}))) for root in function.roots]
    effects, results = roots[: len(function.effects)], roots[len(function.effects) :]
    return replace(
        function,
        effects=tuple(effects),
        results=tuple(results),
        names=numbering.names,
        loop_spans=numbering.loop_spans,
    )


class _Numbering:
    def __init__(self, function: Function) -> None:
        self._function = function
        self.names: dict[Node, str] = {}
        self.loop_spans: dict[int, Span] = {}
        self._free_levels: dict[int, int] = {}  # by new id: the lowest that the loop leaves free
        self._done: dict[tuple[Node, tuple[int, ...]], Node] = {}

    def of(self, node: Node, scope: _Scope) -> Steps[Node]:
        levels = [scope.levels[level] for level in sorted(node.indices)]
        ids = [scope.ids[loop] for loop in sorted(node.loops)]
        key = (node, (*levels, *ids))
        if key in self._done:
            return self._done[key]
        free = max([0, *(level + 1 for level in levels), *(self._free_levels[x] for x in ids)])
        if node.op in BINDERS:
            scope = scope._replace(levels={**scope.levels, Binder.of(node).level: free})
        elif node.op == Op.LOOP:
            new_id = len(self.loop_spans)
            self.loop_spans[new_id] = self._function.loop_spans.get(
                node.attr.id, self._function.span
            )
            self._free_levels[new_id] = free
            scope = scope._replace(ids={**scope.ids, node.attr.id: new_id})
        args = yield trampoline.each([self.of(arg, scope) for arg in node.args])
        if node.op == Op.INDEX:
            new = build.index(scope.levels[node.attr], *args)
        elif node.op in LOOP_STATE:
            new = moved(node, scope.ids[owner_of(node)], args)
        elif node.op == Op.LOOP:
            new = build.apply(Op.LOOP, *args, attr=replace(node.attr, id=new_id))
        else:
            new = build.rebuilt(node, args)
        if node in self._function.names:
            self.names.setdefault(new, self._function.names[node])
        self._done[key] = new
        return new
