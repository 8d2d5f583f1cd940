"""Finding the bound that a solver compares with its tolerance, so that a progress bar can show it.

A bar reads the state of the outermost loop between iterations. So where that loop does not carry
its bound already, it is given one more variable. That costs no work, as the bound is always one
that the iteration works out anyway.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Function, Kind, Loop, Node, Watch
from hilbertc.ir.operations import Op

_TOLERANCE = re.compile(r"tol|eps", re.IGNORECASE)


def with_watched_bounds(function: Function) -> Function:
    """Return an equal function, with the `watches` of its outermost loops."""
    watches: dict[int, Watch] = {}
    changed: dict[Node, Node] = {}
    for node in walk.ordered(function.roots):
        changed[node] = build.rebuilt(node, [changed[each] for each in node.args])
        is_outermost = node.op == Op.LOOP and not node.loops
        if is_outermost and (found := _bound_of(node, function.names)):
            bound, limit = found
            called = "tol" if limit.op == Op.CONST else function.names.get(limit, "tol")
            form = f"{function.names.get(bound, 'bound')}={{}}, {called}={{}}"
            loop = Loop.of(changed[node])
            carrying, variable = _carrying(loop, changed[bound])
            watches[loop.id] = Watch(variable, changed[limit], form, carrying is not loop)
            changed[node] = build.loop(carrying)
    if not watches:
        return function
    function = walk.updated(function, changed)
    names = {each.bound: "shown_bound" for each in watches.values() if each.is_extra}
    return replace(function, watches=watches, names=function.names | names)


def _carrying(loop: Loop, bound: Node) -> tuple[Loop, Node]:
    """Return a loop that carries a bound, and the variable in which it does."""
    for variable, following in zip(loop.variables, loop.nexts, strict=True):
        if bound in (variable, following):
            return loop, variable
    variable = build.carried(loop.id, 1 + max(x.attr.slot for x in loop.variables), Kind.REAL, ())
    longer = replace(
        loop,
        variables=(*loop.variables, variable),
        firsts=(*loop.firsts, build.FOREVER),
        nexts=(*loop.nexts, bound),
    )
    return longer, variable


def _bound_of(whole: Node, names: dict[Node, str]) -> tuple[Node, Node] | None:
    """Return the bound and the limit of the comparison that is likeliest to end a loop."""
    loop = Loop.of(whole)
    if loop.go is build.TRUE or not loop.variables:
        return None
    following = dict(zip(loop.variables, loop.nexts, strict=True))

    def inputs(node: Node) -> Sequence[Node]:
        if loop.id not in node.loops or not node.indices <= whole.indices or node.op == Op.LOOP:
            return ()
        return node.args[:1] if node.op == Op.SELECT and not node.args[0].rank else node.args

    def deciders(node: Node) -> Sequence[Node]:
        if node in following:  # a flag leads to what set it
            return [following[node]] if node.kind is not Kind.REAL and not node.rank else ()
        return node.args if loop.id in node.loops and node.indices <= whole.indices else ()

    always = set(walk.ordered([loop.go, *loop.nexts], inputs))

    def is_free(bound: Node) -> bool:
        parts = walk.ordered([bound], lambda x: x.args if _is_arithmetic(x, always) else ())
        return all(x in always or _is_arithmetic(x, always) or not x.loops for x in parts)

    def is_fit(bound: Node, limit: Node) -> bool:
        is_real = bound.kind is limit.kind is Kind.REAL and limit.constant != math.inf
        is_scalar = not (bound.rank or limit.rank) and bound.indices <= whole.indices
        return is_real and is_scalar and bool(bound.loops) and not limit.loops and is_free(bound)

    tests = [x.args for x in walk.ordered([loop.go], deciders) if x.op in (Op.LT, Op.LE)]
    pairs = [pair for a, b in tests for pair in ((a, b), (b, a)) if is_fit(*pair)]
    named = (x for x in pairs if _TOLERANCE.search(names.get(x[1], "")))
    direct = (x for x in _needed_above(loop.go) if x in pairs)
    small = (x for x in pairs if 0 < (x[1].constant or 0) <= 1e-3)
    return next(named, None) or next(direct, None) or next(small, None)


def _is_arithmetic(node: Node, known: set[Node]) -> bool:
    return node not in known and node.op in ENTRYWISE and not node.rank


def _needed_above(go: Node) -> Iterator[tuple[Node, Node]]:
    """Yield each a and b for which a loop's test goes on while a is above b."""
    work = [(go, True)]
    for mask, holds in work:
        if mask.op in (Op.AND, Op.OR, Op.NOT):
            work += ((each, holds != (mask.op == Op.NOT)) for each in mask.args)
        elif mask.op in (Op.LT, Op.LE):
            low, high = mask.args
            yield (high, low) if holds else (low, high)
