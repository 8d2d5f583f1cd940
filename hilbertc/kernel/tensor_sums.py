"""Giving lanes to the terms of a sum of small tensors, such as the gradient of a likelihood.

Each lane adds every so many terms to a tensor of its own, and those are joined at the end. That
pays where a term takes an `exp` or the like, and its own loops are too short for lanes.
"""

from dataclasses import replace

from hilbertc.ir import build
from hilbertc.ir.costs import TRANSCENDENTAL
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.names import derived
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import totals, vectorising, walk
from hilbertc.kernel.expressions import Apply, Buffer, Constant, Expression, Load, Variable
from hilbertc.kernel.rows import with_rows_at_hand
from hilbertc.kernel.statements import Code, Declare, For, If, Let, Order, Parts, Statement, Store

WIDTH = vectorising.WIDEST
_LANES = Constant(WIDTH, Kind.INTEGER)


def inner_lengths(loop: For) -> list[Expression]:
    """Return the lengths within a loop, if it is a sum that could gain from lanes."""
    parts = walk.parts_in(loop.body) if loop.tensor_totals else ()
    if not any(isinstance(x, Apply) and ENTRYWISE[x.op].cost.work >= TRANSCENDENTAL for x in parts):
        return []
    stops = [each.stop for each in walk.all_of(For, loop.body)]
    if None in stops or not vectorising.can_vectorise(loop.body):
        return []
    buffers = [*walk.declared(loop.body), *(buffer for _, buffer in loop.tensor_totals)]
    return [*dict.fromkeys([*filter(None, stops), *(x for each in buffers for x in each.shape)])]


def terms_in_lanes(loop: For) -> Code:
    """Return a loop over the lanes, with the sum's own loop inside it, and then the joins."""
    assert loop.stop
    lane = Variable("lane", Kind.INTEGER)
    own = {x: replace(x, hint=derived("{}_lanes", x.hint)) for _, x in loop.tensor_totals}
    steps = zip(*(_own_total(how, x, own[x], lane) for how, x in loop.tensor_totals), strict=True)
    before, starts, ends, joins = (sum(each, ()) for each in steps)
    first = Variable(f"first_{loop.variable.hint}", Kind.INTEGER)
    term = walk.renamed(with_rows_at_hand(replace(loop, body=_uncut(loop.body))).body, own)
    position = Let(loop.variable, ex.integer(Op.ADD, first, lane))
    body: Code = position, If(ex.test(Op.LT, loop.variable, loop.stop), term)
    blocks = For(first, loop.stop, body, Order.VECTORISED, loop.counts, step=WIDTH)
    body = *starts, replace(blocks, is_part=loop.is_part), *ends
    lanes = For(lane, _LANES, body, Order.INDEPENDENT, (build.const(WIDTH),), totals=loop.totals)
    code = vectorising.iterations(lanes, WIDTH, full_blocks=True)
    # The loop over the lanes now runs just once.
    code = tuple(replace(x, order=Order.SERIAL) if isinstance(x, For) else x for x in code)
    return *before, *code, *joins


def _uncut(code: Code) -> Code:
    """Return code whose loops are each one part, as loops that are so short would be anyway."""
    result: list[Statement] = []
    for each in (walk.with_blocks(x, _uncut) for x in code):
        if isinstance(each, Parts):
            result += each.body + each.joins
        else:
            result.append(replace(each, is_part=False) if isinstance(each, For) else each)
    return tuple(result)


def _own_total(how: Reduction, total: Buffer, own: Buffer, lane: Variable) -> tuple[Code, ...]:
    """Return what comes before the lanes, at the start and the end of each, and after them all."""
    sizes, shape = (*total.sizes, build.const(WIDTH)), (*total.shape, _LANES)
    table = Buffer(derived("{}_by_lane", total.hint), total.kind, sizes, shape)
    at = ex.positions_in(total)
    cell = (*at, replace(lane))
    joined = totals.joined(how, Load(total, at), Load(table, cell))
    return (
        (Declare(table),),
        (Declare(own), *walk.over_entries(own, at, (Store(own, at, totals.neutral(how)),))),
        walk.over_entries(own, at, (Store(table, (*at, lane), Load(own, at)),)),
        walk.over_entries(table, cell, (Store(total, at, joined),)),
    )
