"""Nests of independent loops, any of whose axes can take the lanes or be cut for threads.

The order in which a program lists its indices says nothing of their lengths, so the passes look at
a whole nest. Statements may stand between its loops.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from hilbertc.kernel import totals, walk
from hilbertc.kernel.costs import only_checks
from hilbertc.kernel.expressions import ZERO, Constant, Variable
from hilbertc.kernel.statements import Code, Declare, Fail, For, If, Let, Order, Statement, Store

_OF_ONE_ENTRY = Let | Store | Declare | If | Fail


def nest_of(loop: For, sizes: Collection[Variable]) -> list[For]:
    """Return an independent loop, and in turn each that is the only loop in the one before."""
    nest = [loop]
    while True:
        others = [x for x in _unrepeated(nest[-1].body) if not isinstance(x, _OF_ONE_ENTRY)]
        inner = others[0] if len(others) == 1 else None
        if not (isinstance(inner, For) and is_axis(inner, sizes)):
            return nest
        nest.append(inner)


def is_axis(loop: For, sizes: Collection[Variable]) -> bool:
    """Return whether a loop is independent, and as long in every instance and iteration."""
    is_sized = isinstance(loop.stop, Constant) or loop.stop in sizes
    return loop.order is Order.INDEPENDENT and loop.start == ZERO and is_sized


def _unrepeated(code: Code) -> Iterator[Statement]:
    """Yield the statements that no loop in some code holds."""
    for statement in code:
        yield statement
        if isinstance(statement, If) and not only_checks(statement):
            yield from _unrepeated(statement.then + statement.otherwise)


def with_loops(code: Code, axes: Collection[Variable], change: Callable[[For], Code]) -> Code:
    """Return code with a change made to the loops over some axes, the innermost first."""

    def changed(statement: Statement) -> Code:
        if walk.writes((statement,)).isdisjoint(axes):
            return (statement,)
        statement = walk.with_blocks(statement, lambda block: with_loops(block, axes, change))
        if isinstance(statement, For) and statement.variable in axes:
            return change(statement)
        return (statement,)

    return tuple(new for statement in code for new in changed(statement))


def with_shared_totals(loop: For) -> For:
    """Make a sum of sums, or an extreme of extremes, one total that the whole nest joins into."""
    match loop.body[-3:], loop.totals:
        case (start, For(totals=(own,)) as inner, last), (total,) if not total.place:
            is_alike = (own.how, own.variable.kind) == (total.how, total.variable.kind)
            ends = *totals.begun(own), *totals.with_term(total, own.variable, ZERO)
            if is_alike and ends == (start, last):
                shared = walk.renamed((with_shared_totals(inner),), {own.variable: total.variable})
                return replace(loop, body=loop.body[:-3] + shared)
    return loop


def axes_to_cut(loop: For, sizes: Collection[Variable]) -> list[For]:
    """Return the loops of a nest, from the first, whose iterations different threads may make."""
    nest = nest_of(loop, sizes) if is_axis(loop, sizes) else [loop]
    for depth in range(1, len(nest)):
        if not _may_repeat(with_shared_totals(nest[depth - 1]), nest[depth].variable):
            return nest[:depth]
    return nest


def _may_repeat(loop: For, axis: Variable) -> bool:
    """Return whether what a loop does around an inner one may be done for each part of that."""
    statements = list(_unrepeated(loop.body))
    at = next(at for at, x in enumerate(statements) if isinstance(x, For) and x.variable is axis)
    inner, around = statements[at], with_loops(loop.body, [axis], lambda _: ())
    assert isinstance(inner, For)
    stored = {each.buffer for each in statements if isinstance(each, Store)}
    touched = walk.touched(around)
    written = {x for x in walk.writes((inner,)) if not isinstance(x, Variable)}
    return (
        inner.totals == loop.totals
        and touched.isdisjoint({*written, *(each.variable for each in loop.totals)})
        and not (stored - set(walk.declared(around))) & walk.reads(loop.body)
        and not any(isinstance(each, Store) and each.adds for each in statements)
        and not walk.has(Fail, tuple(statements[at + 1 :]))
    )
