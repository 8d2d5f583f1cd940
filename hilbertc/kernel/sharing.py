"""Cutting each outermost nest of independent loops into parts, which threads may share.

Each part starts totals of its own, and these are then joined in the order of the parts. Whether a
loop is long enough for more than one part is decided when the kernel is launched.
"""

from dataclasses import replace

from hilbertc.ir.names import derived
from hilbertc.ir.nodes import Kind
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import fusing, nests, totals, walk
from hilbertc.kernel.costs import as_expression, counted_cost
from hilbertc.kernel.expressions import Buffer, Constant, Load, Variable
from hilbertc.kernel.statements import (
    Call,
    Code,
    Declare,
    For,
    Kernel,
    Order,
    Parts,
    Statement,
    Store,
    Swap,
    Total,
    Trace,
)

# No launch cuts a loop of fewer operations.
_SMALLEST_WORK = 64_000
# Guesses at the counts that the data decide are usually too low.
_GUESSES_FALL_SHORT_BY = 16


def with_parts(code: Code, kernel: Kernel, in_loop: bool = False) -> Code:
    """Return some of a kernel's code with its loops in parts."""

    def changed(statement: Statement) -> Statement:
        if not isinstance(statement, For):
            return walk.with_blocks(statement, lambda block: with_parts(block, kernel, in_loop))
        if statement.order is Order.INDEPENDENT or (statement.tensor_totals and not in_loop):
            return _in_parts(statement, kernel, in_loop) or statement
        return replace(statement, body=with_parts(statement.body, kernel, in_loop=True))

    return tuple(map(changed, code))


def _in_parts(loop: For, kernel: Kernel, in_loop: bool) -> Parts | None:
    sizes = kernel.lengths
    assert loop.stop
    if not walk.reads_of(loop.stop).issubset(sizes) or walk.has(Trace, loop.body):
        return None
    assert _writes_apart(loop), "two iterations of an independent loop write one entry"
    cost, is_exact = counted_cost((loop,), sizes)
    scale = 1.0 if is_exact or in_loop else _GUESSES_FALL_SHORT_BY
    work = as_expression({counts: scale * times for counts, times in cost.items()}, Kind.REAL)
    if isinstance(work, Constant) and work.value < _SMALLEST_WORK:
        return None
    loop = fusing.flat(nests.with_shared_totals(loop)) or loop
    axes = {x.variable: x.stop for x in nests.axes_to_cut(loop, kernel.sizes.values()) if x.stop}
    own: dict[Variable | Buffer, Variable | Buffer] = {}
    starts: list[Statement] = []
    joins: list[Statement] = []
    for total in loop.totals:
        part = Total(total.how, _of_a_part(total.variable), total.place and _of_a_part(total.place))
        own[total.variable] = part.variable
        own |= {total.place: part.place} if total.place and part.place else {}
        starts += totals.begun(part)
        joins += totals.with_term(total, part.variable, part.place or ex.ZERO)
    for how, buffer in loop.tensor_totals:
        at, partial = ex.positions_in(buffer), replace(
            buffer, hint=derived("partial_{}", buffer.hint)
        )
        own[buffer] = partial
        starts.append(Declare(partial))
        starts += walk.over_entries(partial, at, (Store(partial, at, totals.neutral(how)),))
        joined = totals.joined(how, Load(buffer, at), Load(partial, at))
        joins += walk.over_entries(buffer, at, (Store(buffer, at, joined),))
    body = nests.with_loops((loop,), axes, lambda each: (replace(each, is_part=True),))
    return Parts(tuple(axes.values()), work, (*starts, *walk.renamed(body, own)), tuple(joins))


def _writes_apart(loop: For) -> bool:
    """Return whether each iteration writes only its scratch, and entries at its own position."""
    private = {*walk.declared(loop.body), *(buffer for _, buffer in loop.tensor_totals)}
    for each in walk.statements_in(loop.body):
        if isinstance(each, Store):
            written, at = [each.buffer], each.at
        elif isinstance(each, Call):
            is_by_row = loop.variable in each.scalars  # as a sort's result is written
            written, at = [*each.buffers[is_by_row : each.routine.written]], ()
        else:
            written, at = [*walk.whole_buffers(each)[: 1 + isinstance(each, Swap)]], ()
        if loop.variable not in at and not private.issuperset(written):
            return False
    return True


def _of_a_part(variable: Variable) -> Variable:
    return replace(variable, hint=derived("partial_{}", variable.hint))
