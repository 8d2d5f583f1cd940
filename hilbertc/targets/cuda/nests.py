"""Which loops a card's threads share as one, and how neighbouring threads lie in memory.

Thirty-two neighbouring threads read at once. That is quickest if they read one entry, or
consecutive ones, and many times slower if each reads from a row of its own.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Buffer, Load, Variable
from hilbertc.kernel.statements import Code, Fail, For, If, Let, Order, Poll, Store

_TYPICAL_ITERATIONS = 16
# The cost of an access, in which consecutive entries count 1.
_IN_A_COLUMN, _SCATTERED = 2, 8


@dataclass(frozen=True)
class Nest:
    """Loops whose iterations are dealt out together. Neighbours differ in the one `across`."""

    loops: list[For]
    across: For


def is_shareable(loop: For) -> bool:
    return loop.order is Order.INDEPENDENT or bool(loop.tensor_totals)


def nest_at(loop: For, inputs: Collection[object]) -> Nest:
    loops = [loop]
    while inner := _joining(loops):
        loops.append(inner)
    if not loops[1:]:
        return Nest(loops, loop)
    return Nest(loops, min(reversed(loops), key=lambda each: _cost(loop, each, inputs)))


def _joining(loops: list[For]) -> For | None:
    """Return the loop that ends a nest's body, if a few scalars are all that comes before it."""
    outer = loops[-1]
    inner = outer.body[-1] if outer.body else None
    if not (isinstance(inner, For) and inner.stop and inner.totals == outer.totals):
        return None
    if not all(each.order is Order.INDEPENDENT for each in (outer, inner)):
        return None
    before = outer.body[:-1]
    is_plain = all(isinstance(x, Let | If | Fail | Poll) for x in walk.statements_in(before))
    bounds = walk.reads_of(inner.start) | walk.reads_of(inner.stop)
    is_even = bounds.isdisjoint(walk.writes((loops[0],))) and all(
        isinstance(each, Variable) for each in bounds
    )
    adds_early = not walk.writes(before).isdisjoint(each.variable for each in outer.totals)
    return inner if is_plain and is_even and not adds_early else None


def _weighed(code: Code, times: int = 1) -> Iterator[tuple[Load | Store, int]]:
    """Yield each access, with about how often it is made."""
    for statement in code:
        own = (x for x in (statement, *walk.own_parts(statement)) if isinstance(x, Load | Store))
        yield from ((each, times) for each in own)
        inside = times * _TYPICAL_ITERATIONS if isinstance(statement, For) else times
        for block in walk.blocks_of(statement):
            yield from _weighed(block, inside)


def _moving_axes(outermost: For, across: For) -> Iterator[tuple[Load | Store, int, list[int]]]:
    """Yield each access to what threads share, with the axes on which neighbours differ."""
    moving = walk.moved_by(across.variable, outermost.body)
    private = set(walk.declared(outermost.body))
    for access, times in _weighed(outermost.body):
        if access.buffer not in private:
            yield access, times, [i for i, x in enumerate(access.at) if moving & walk.reads_of(x)]


def _cost(outermost: For, across: For, inputs: Collection[object]) -> int:
    def cost(access: Load | Store, axes: list[int]) -> int:
        if axes in ([], [len(access.at) - 1]):
            return len(axes)
        return _IN_A_COLUMN if len(axes) == 1 and access.buffer in inputs else _SCATTERED

    return sum(times * cost(x, axes) for x, times, axes in _moving_axes(outermost, across))


def nests_in(code: Code, inputs: Collection[object]) -> Iterator[Nest]:
    """Yield the outermost nests."""
    for each in code:
        if isinstance(each, For) and is_shareable(each):
            yield nest_at(each, inputs)
        else:
            yield from (x for block in walk.blocks_of(each) for x in nests_in(block, inputs))


def read_by_column(code: Code, inputs: Collection[object]) -> dict[Buffer, int]:
    """Return the inputs that would be quicker to read with some other axis last, and that axis."""
    votes: dict[Buffer, Counter[int]] = {}
    for nest in nests_in(code, inputs):
        for access, times, axes in _moving_axes(nest.loops[0], nest.across):
            if access.buffer in inputs and len(axes) == 1:
                is_in_step = access.at[axes[0]] is nest.across.variable
                axis = axes[0] if is_in_step else len(access.at) - 1
                votes.setdefault(access.buffer, Counter())[axis] += times
    fixed = {x.buffer for x in walk.accesses(code) if len(x.at) < len(x.buffer.shape)}
    fixed.update(walk.taken_whole(code))
    best = {buffer: own.most_common(1)[0][0] for buffer, own in votes.items()}
    return {x: axis for x, axis in best.items() if axis < len(x.shape) - 1 and x not in fixed}
