"""Deciding how each loop is unrolled. Its body is optimised once, and the emitter repeats it."""

from collections.abc import Collection
from dataclasses import dataclass

from hilbertc.diagnostics import Span, error
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.options import Options

MOST_ITERATIONS = 10_000
MOST_OPERATIONS = 1_000_000


@dataclass(frozen=True)
class Unrolling:
    """So many straight-line `iterations` for each trip of a loop or, if `full`, in place of it."""

    iterations: int = 1
    full: bool = False


def known_counts(function: Function) -> set[Span]:
    """Return where the loops stand whose counts are constants."""
    return {function.loop_spans[x.id] for x in _loops(function) if x.count.op == Op.CONST}


def unroll(function: Function, options: Options, pinned: Collection[Span]) -> dict[int, Unrolling]:
    """Plan each innermost loop. Those that stand at `pinned` owe their count to `--shape`."""
    plans, operations = {}, 0
    for loop in _loops(function):
        body = _body(loop)
        if any(node.op == Op.LOOP for node in body):
            continue
        span = function.loop_spans[loop.id]
        counted = loop.is_counted and loop.go is build.TRUE
        known = counted and loop.count.op == Op.CONST
        if options.unroll == "full" and not known:
            title = (
                f"--unroll full needs the count of `{loop.name}`, which is known only at run time"
            )
            hint = "pin the shape that gives it, as in --shape tr=201x4, or use --unroll N"
            raise error("H404", title, span, hint=hint)
        automatic = options.unroll is None and options.back_end.iterations > 1
        if options.unroll == "full" or (automatic and known and span in pinned):
            plan = Unrolling(max(loop.count.low, 0), full=True)
        elif counted and isinstance(options.unroll, int):
            plan = Unrolling(options.unroll)
        else:
            is_straight = not any(node.op in BINDERS for node in body)
            plan = Unrolling(
                options.back_end.iterations if counted and automatic and is_straight else 1
            )
        operations += plan.iterations * len(body)
        if plan.iterations > MOST_ITERATIONS or operations > MOST_OPERATIONS:
            size = f"{plan.iterations:,} iterations of {len(body)} operations"
            title = f"`{loop.name}` would unroll to {size}"
            limits = (
                f"the limits are {MOST_ITERATIONS:,} iterations and {MOST_OPERATIONS:,} operations"
            )
            raise error("H504", title, span, hint=f"{limits}; --unroll 4 keeps the loop")
        plans[loop.id] = plan
    return plans


def _body(loop: Loop) -> list[Node]:
    """Return the nodes that read a loop."""
    reached = walk.ordered(loop.iteration, lambda x: x.args if loop.id in x.loops else ())
    return [node for node in reached if loop.id in node.loops]


def _loops(function: Function) -> list[Loop]:
    return [Loop.of(node) for node in walk.ordered(function.roots) if node.op == Op.LOOP]
