"""Under `--checked`, stopping a loop after an iteration that changed nothing.

A loop is pure, so every later iteration would do the same, and it would never end.
"""

from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, ONE, TRUE, ZERO, apply
from hilbertc.ir.nodes import LARGEST_COUNT, Loop, Message, Node
from hilbertc.ir.operands import Scatter, Select
from hilbertc.ir.operations import Op


def guarded(loop: Loop, doorway: str, line: str) -> Loop:
    """Add the check to a loop, unless a count will end it or its iterations differ anyway."""
    is_unlimited = apply(Op.LE, build.const(LARGEST_COUNT), loop.count)
    iteration = walk.ordered([loop.go, *loop.nexts], lambda x: x.args if loop.id in x.loops else ())
    if is_unlimited is FALSE or loop.go is TRUE or loop.counter in iteration:
        return loop
    is_still = is_unlimited
    pairs = zip(loop.variables, loop.nexts, strict=True)
    for old, new in sorted(pairs, key=lambda pair: pair[0].rank):  # the cheapest tests come first
        is_still = apply(Op.SELECT, is_still, _is_unchanged(old, new), FALSE)
    text = (
        f"{doorway}: a loop in `{loop.name}` would never end: an iteration changed nothing, and"
        f" its test still says to go on, as it may when a value is NaN ({line}, in iteration "
    )
    message = Message((text, ""), after_instance=")")
    live, holds = apply(Op.ACTIVE, attr=loop.id), apply(Op.NOT, is_still)
    check = apply(Op.CHECK, live, holds, loop.counter, attr=message)
    return replace(loop, effects=(*loop.effects, *walk.effective([check])))


def _is_unchanged(old: Node, new: Node) -> Node:
    """Compare only the cells that were written, if the new table comes from updating the old."""
    versions = walk.ordered([new], _earlier_versions)
    if any(x is not old and not _earlier_versions(x) for x in versions):
        return _is_same(old, new)
    updates = (Scatter.of(x) for x in versions if x.op == Op.SCATTER)
    return build.both(
        _is_same(build.gather(old, x.ok, x.indices), build.gather(new, x.ok, x.indices))
        for x in updates
    )


def _earlier_versions(table: Node) -> tuple[Node, ...]:
    if table.op == Op.SELECT:
        choice = Select.of(table)
        return choice.then, choice.otherwise
    return (Scatter.of(table).table,) if table.op == Op.SCATTER else ()


def _is_same(a: Node, b: Node) -> Node:
    """Return whether no entry differs, where NaN is NaN, and 0 is not −0."""
    a, b = build.number(a), build.number(b)
    signs = apply(Op.NE, apply(Op.DIV, ONE, a), apply(Op.DIV, ONE, b))
    is_a_number = apply(Op.OR, apply(Op.EQ, a, a), apply(Op.EQ, b, b))
    differs = apply(Op.AND, is_a_number, apply(Op.OR, apply(Op.NE, a, b), signs))
    if differs.rank:
        differs = build.total(differs)
    return apply(Op.EQ, differs, ZERO)
