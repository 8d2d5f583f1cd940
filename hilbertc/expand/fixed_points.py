"""`fixedPoint`: a loop that says that its result solves x = f(x), and so is never taped."""

from dataclasses import replace
from functools import partial, reduce

from hilbertc.check.inference import fixed_point_ranks
from hilbertc.expand import loops, records
from hilbertc.expand.loops import Iteration, Settled, Start, State
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, functions, nesting, tensors
from hilbertc.ir import build
from hilbertc.ir.build import apply
from hilbertc.ir.nodes import MOST_FIXED_POINT_ITERATIONS, Node
from hilbertc.ir.operations import Op
from hilbertc.trampoline import Steps


def fixed_point(use: Use) -> Steps[Value]:
    context, (function, first, _) = use.context, use.values
    if functions(first):
        title = "`fixedPoint` starts from tensors, not from a function"
        hint = "the order is `fixedPoint(f, x, tol)`"
        raise context.error("H306", title, use.spans[1], hint=hint)
    tolerance = context.ranked(use.values[2], 0, "the tolerance of `fixedPoint`", use.spans[2])
    place = f"`fixedPoint` ({context.line(use.span)})"
    context.check(
        apply(Op.LE, build.ZERO, tolerance),
        f"{place} needs a tolerance from 0, not {{}}",
        tolerance,
    )
    home = context.stack[-1].definition
    ranks = fixed_point_ranks(context.program, home, function, first, use.syntax)
    first = records.spread(first, ranks)
    firsts, most = (first, Tensor(build.FOREVER)), build.const(MOST_FIXED_POINT_ITERATIONS)
    start = Start("fixedPoint", use.span, ("point", "gap"), firsts, (ranks, 0), most)
    settled: Settled = yield loops.settle(
        context, start, partial(_iteration, use, tolerance, first)
    )
    point, last = loops.run(context, replace(settled.loop, is_fixed_point=True), settled.state, {})
    gap = context.node(last, use.span)
    context.check(apply(Op.EQ, gap, gap), f"{place} met a NaN, or ran off to infinity")
    message = f"{place} still moved by {{}} after {MOST_FIXED_POINT_ITERATIONS:,} iterations"
    context.check(apply(Op.LE, gap, tolerance), message, gap)
    return point


def _iteration(use: Use, tolerance: Node, first: Value, state: State, _: Node) -> Steps[Iteration]:
    context, (point, gap) = use.context, state
    goes_on = apply(Op.LT, tolerance, context.node(gap, use.span))
    context.live = apply(Op.AND, context.live, goes_on)
    given: Value = yield use.apply(0, point)
    image = records.fitted(context, point, given, ("the start", "what f gives"), use.spans[0])
    if image is None or nesting(image) != nesting(point):
        title = f"`fixedPoint` starts from {nesting(point)}, but f gives {nesting(given)}"
        raise context.error("H308", title, use.spans[0], hint="f must give what it takes")
    triples = zip(tensors(first), tensors(point), tensors(image), strict=True)
    moves = [_greatest_move(use, *(each.node for each in triple)) for triple in triples]
    return Iteration(goes_on, (image, Tensor(reduce(partial(apply, Op.MAX), moves))), 0)


def _greatest_move(use: Use, first: Node, old: Node, new: Node) -> Node:
    """An entry that starts infinite may stay so. One that gets there moves by inf − inf, a NaN."""
    first, old, new = use.context.aligned([first, old, new], use.span)
    stays = apply(Op.AND, apply(Op.EQ, new, old), apply(Op.EQ, old, first))
    move = apply(Op.SELECT, stays, build.ZERO, apply(Op.ABS, apply(Op.SUB, new, old)))
    while move.rank:
        move = apply(Op.MOST, move)
    return move
