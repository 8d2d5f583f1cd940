"""The passes that fit a plain kernel to a card. Its launcher decides how threads share it."""

from dataclasses import replace

from hilbertc.ir.nodes import Kind
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import fusing, polling, tidying, walk
from hilbertc.kernel.deferring import with_deferred_arms
from hilbertc.kernel.expressions import Buffer, Constant, Load, Variable
from hilbertc.kernel.nests import with_shared_totals
from hilbertc.kernel.regions import Region
from hilbertc.kernel.reporting import reported, with_reports
from hilbertc.kernel.statements import (
    Call,
    Code,
    Fill,
    For,
    Kernel,
    Order,
    Routine,
    Statement,
    Store,
)
from hilbertc.kernel.validate import validate
from hilbertc.targets.cuda.jamming import with_jammed_loops

# A shorter kernel is built whole, as an arm that is put off costs a build and a launch.
_LONG_KERNEL = 600


def for_the_card(region: Region) -> tuple[Kernel, Code]:
    """Return a kernel, and its code as it was before it polled."""
    kernel = region.kernel()
    kept = reported(region.bounds)
    plain = fusing.flattened(tidying.without_unread(_as_loops(kernel.body), kept))
    jammed = tidying.without_unread(with_jammed_loops(plain), kept)
    polled = polling.with_polls(jammed, kernel.lengths)
    kernel = replace(kernel, body=with_reports(polled, region.bounds))
    validate(kernel)
    if walk.length(kernel.body) > _LONG_KERNEL:
        kernel = with_deferred_arms(kernel)
    return kernel, plain


def _as_loops(code: Code, is_outermost: bool = True) -> Code:
    """Write copies and products of matrices as loops, and a sum of sums as one nest."""

    def changed(statement: Statement) -> Code:
        match statement:
            case Fill(buffer, source):
                at = Variable("i", Kind.INTEGER)
                value = Load(source, (at,)) if source else Constant(0, buffer.kind)
                body, count = (Store(buffer, (at,), value),), ex.volume(buffer.shape)
                return (For(at, count, body, Order.INDEPENDENT, buffer.sizes),)
            case Call(Routine.MULTIPLY):
                return _as_loops(statement.otherwise)
            case For(order=Order.INDEPENDENT) if is_outermost:
                statement = with_shared_totals(statement)
        is_shared = isinstance(statement, For) and statement.order is Order.INDEPENDENT
        return (
            walk.with_blocks(statement, lambda x: _as_loops(x, is_outermost and not is_shared)),
        )

    return tuple(each for statement in code for each in changed(statement))


def tables_in(code: Code) -> set[Buffer]:
    """Return the scratch that a loop's iterations read or write where the data say."""
    loops = walk.all_of(For, code)
    counters = {each.variable for each in loops}
    return {
        each.buffer
        for loop in loops
        if loop.order is Order.ITERATIONS
        for each in walk.accesses(loop.body)
        if not all(walk.reads_of(x) <= counters for x in each.at)
    }.intersection(walk.declared(code))
