"""`fixedPoint`: a loop that says that its result solves x = f(x), and so is never taped."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hilbertc.check.inference import fixed_point_ranks
from hilbertc.expand import loops, records, surrogates
from hilbertc.expand.loops import Iteration, Settled, Start, State
from hilbertc.expand.refining import NO_PROGRESS, Progress
from hilbertc.expand.restarts import refined
from hilbertc.expand.settling import Mark, Step, goes_on, judged
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, functions, mapped, nesting, refilled, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.images import after_the_first
from hilbertc.ir.nodes import MOST_FIXED_POINT_ITERATIONS, Kind, Loop, Node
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
    far, still = Tensor(build.FOREVER), mapped(first, _zeros)
    zero = Tensor(build.ZERO)
    may_refine = bool(context.marks)  # or else there is nothing yet to differentiate it by
    context.surrogates += may_refine
    marks = [f"marked_{x}" for x in ("point", "move", *Mark._fields)]
    start = Start(
        "fixedPoint",
        use.span,
        ("point", "gap", *marks, *(f"refined_{x}" for x in Progress._fields)),
        (first, far, still, still, far, zero, far, zero, *map(Tensor, NO_PROGRESS)),
        (ranks, 0, ranks, ranks, *[0] * (len(Mark._fields) + len(Progress._fields))),
        build.const(MOST_FIXED_POINT_ITERATIONS),
        solves=True,
    )
    settled: Settled = yield loops.settle(
        context, start, partial(_iteration, use, tolerance, first, may_refine)
    )
    loop = replace(settled.loop, is_fixed_point=True)
    point, last, _, _, *scalars = loops.run(context, loop, settled.state, {})
    gap, mark, _ = _scalars(use, last, scalars)
    context.check(apply(Op.EQ, gap, gap), f"{place} met a NaN, or ran off to infinity")
    message = f"{place} still moved by {{}} after {MOST_FIXED_POINT_ITERATIONS:,} iterations"
    message += ", and may be further than tol from its limit"
    message += "; if the point is a distribution, have f divide it by its sum"
    context.check(apply(Op.NOT, goes_on(gap, mark, tolerance)), message, gap)
    return point


def _zeros(like: Tensor) -> Tensor:
    return Tensor(build.broadcast(build.ZERO, like.node.shape))


def _scalars(use: Use, gap: Value, others: list[Value]) -> tuple[Node, Mark, Progress]:
    nodes, count = [use.context.node(each, use.span) for each in others], len(Mark._fields)
    return use.context.node(gap, use.span), Mark(*nodes[:count]), Progress(*nodes[count:])


def _iteration(
    use: Use, tolerance: Node, first: Value, may_refine: bool, state: State, counter: Node
) -> Steps[Iteration]:
    context, (point, last, marked_point, marked_move, *scalars) = use.context, state
    gap, mark, progress = _scalars(use, last, scalars)
    is_passed = surrogates.passes_loop(counter.attr) if may_refine else build.FALSE
    seeks = goes_on(gap, mark, tolerance)
    go = apply(Op.OR, seeks, apply(Op.AND, is_passed, apply(Op.LT, build.ZERO, progress.mattering)))
    context.live = apply(Op.AND, context.live, go)
    given: Value = yield use.apply(0, point)
    image = records.fitted(context, point, given, ("the start", "what f gives"), use.spans[0])
    if image is None or nesting(image) != nesting(point):
        title = f"`fixedPoint` starts from {nesting(point)}, but f gives {nesting(given)}"
        raise context.error("H308", title, use.spans[0], hint="f must give what it takes")
    nests = (first, point, image, marked_point, marked_move)
    parts = zip(*map(tensors, nests), strict=True)
    steps = [Step(*context.aligned([x.node for x in each], use.span)) for each in parts]
    is_past_tol = apply(Op.AND, is_passed, apply(Op.NOT, seeks))
    next_gap, is_marked, mark = judged(steps, mark, counter, tolerance, apply(Op.NOT, is_past_tol))
    marks_point = is_marked
    if may_refine:
        has_restarted = build.mask(progress.has_restarted)
        if not _may_never_end(use, [x.new for x in steps], counter):
            context.restarted[counter.attr] = has_restarted
        # A point that has been found stays so, unless it becomes NaN before a restart.
        is_sound = apply(Op.OR, apply(Op.EQ, next_gap, next_gap), has_restarted)
        next_gap = apply(Op.SELECT, apply(Op.AND, is_past_tol, is_sound), gap, next_gap)
        is_found = apply(Op.NOT, goes_on(next_gap, mark, tolerance))
        if_found = partial(after_the_first, counter, apply(Op.AND, is_passed, is_found))
        further = refined(steps, progress, counter, tolerance)
        progress = Progress(*map(if_found, further.progress, progress))
        restarts = apply(Op.AND, build.mask(progress.has_restarted), apply(Op.NOT, has_restarted))
        marks_point = apply(Op.OR, is_marked, restarts)
        moved = map(partial(_moved, if_found), tensors(image), steps, further.points)
        image = refilled(image, moved)
    marked_points = (apply(Op.SELECT, marks_point, x.new, x.marked_point) for x in steps)
    marked_moves = (apply(Op.SELECT, is_marked, x.move, x.marked_move) for x in steps)
    following = (
        image,
        Tensor(next_gap),
        refilled(point, map(Tensor, marked_points)),
        refilled(point, map(Tensor, marked_moves)),
        *map(Tensor, (*mark, *progress)),
    )
    return Iteration(go, following, 0)


def _may_never_end(use: Use, images: list[Node], counter: Node) -> bool:
    """Return whether the user gave f a loop with no count, which may hang but for f's checks."""
    loops = (
        Loop.of(x) for x in walk.ordered(images) if x.op == Op.LOOP and counter.attr in x.loops
    )
    return any(each.id in use.context.written_loops and not each.is_counted for each in loops)


def _moved(choose: Callable[[Node, Node], Node], image: Tensor, step: Step, point: Node) -> Tensor:
    if image.node.kind is not Kind.REAL:
        return image
    held = apply(Op.FROZEN, point, build.broadcast(build.ZERO, point.shape))
    return replace(image, node=choose(held, step.new))
