"""`loop` and `scan`."""

from dataclasses import replace
from functools import partial
from typing import NoReturn, cast

from hilbertc.check.inference import loop_ranks
from hilbertc.diagnostics import counted
from hilbertc.expand import loops, ranges
from hilbertc.expand.binding import bind
from hilbertc.expand.checked_reads import can_spare_last_test
from hilbertc.expand.context import Context
from hilbertc.expand.counting import count_iterations
from hilbertc.expand.loops import Iteration, Settled, Start, State
from hilbertc.expand.ranges import Bound, Extent
from hilbertc.expand.records import fitted
from hilbertc.expand.values import (
    Evaluate,
    Names,
    Tensor,
    Value,
    functions,
    nesting,
    refilled,
    tensors,
)
from hilbertc.ir import build
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.nesting import mapped
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps, each


def expand(context: Context, syntax: tree.Loop, names: Names, evaluate: Evaluate) -> Steps[Value]:
    firsts = tuple((yield each([evaluate(first, names) for first in syntax.firsts])))
    extent, seen = Extent(build.FOREVER), dict(names)
    if syntax.range:
        extent = yield ranges.extent(context, syntax.range, _use(syntax), names, evaluate)
        bind(context, syntax.range.binder, extent.element(build.ZERO), seen, syntax.range.span, 0)
    home, carried = context.stack[-1].definition, tuple(x.name for x in syntax.carried)
    # Finding what a loop carries means following the loops inside it once more at each level. The
    # prelude's solvers nest deeply, so they promise to carry only what changes, at its full rank.
    is_solver = home.module.is_internal
    if is_solver:
        ranks = mapped(firsts, Tensor, lambda each: each.rank)
    else:
        ranks = loop_ranks(context.program, home, syntax, firsts, seen)
    start = Start(
        home.name, syntax.span, carried, firsts, ranks, extent.count, is_solver, _mark(syntax)
    )
    follow = partial(_iteration, context, syntax, extent, names, evaluate)
    settled: Settled = yield loops.settle(context, start, follow)
    if syntax.is_scan:
        return _scanned(context, syntax, settled)
    loop, known = (
        (settled.loop, {}) if syntax.range else count_iterations(context, settled.loop, set())
    )
    if not syntax.range and loop.is_counted and not can_spare_last_test(loop):
        # A count would spare the last test, and so lose its checks and traces.
        loop, known = settled.loop, {}
    lasts = loops.run(context, loop, settled.state, known)
    return lasts if len(lasts) > 1 else lasts[0]


def _mark(syntax: tree.Loop) -> str:
    if syntax.range:
        return f"the {syntax.keyword} over `{tree.bound_names(syntax.range.binder)[0].name}`"
    return f"the {syntax.keyword} that carries `{syntax.carried[0].name}`"


def _use(syntax: tree.Loop) -> Bound:
    if syntax.is_scan:
        return Bound.LENGTH
    return Bound.CAP if syntax.condition else Bound.COUNT


def _iteration(
    context: Context,
    syntax: tree.Loop,
    extent: Extent,
    outside: Names,
    evaluate: Evaluate,
    state: State,
    counter: Node,
) -> Steps[Iteration]:
    names, goes_on = dict(outside), build.TRUE
    bind(context, syntax.carried, state, names, syntax.span)
    if syntax.range:
        bind(context, syntax.range.binder, extent.element(counter), names, syntax.range.span)
    if syntax.condition:
        goes_on = _test(context, syntax.condition, (yield evaluate(syntax.condition, names)))
        context.live = build.apply(Op.AND, context.live, goes_on)
    early_effects = len(context.effects)
    given = _taken_apart(context, syntax, state, (yield evaluate(syntax.body, names)))
    return Iteration(goes_on, given[: len(state)], early_effects, records=given[len(state) :])


def _test(context: Context, condition: tree.Expression, value: Value) -> Node:
    node = context.node(value, condition.span)
    if node.rank:
        title = f"a `while` tests one number, but this has {counted(node.rank, 'axis', 'axes')}"
        hint = "to go on while any entry holds, write `most(c)`; while all do, `least(c)`"
        raise context.error("H301", title, condition.span, hint=hint)
    return build.mask(node)


def _taken_apart(context: Context, syntax: tree.Loop, state: State, value: Value) -> State:
    """Return what a body gives, as the next value of each carried name and then the records."""
    is_bare = len(state) == 1 and not syntax.is_scan
    given = value if isinstance(value, tuple) and not is_bare else (value,)
    if len(given) <= len(state) if syntax.is_scan else len(given) != len(state):
        _refuse_miscount(context, syntax, len(given))
    end, following = tree.last_part(syntax.body).span, []
    for name, old, new in zip(syntax.carried, state, given, strict=False):
        sides = f"the first `{name.name}`", "its next value"
        following.append(fitting := fitted(context, old, new, sides, end))
        if fitting is not None and nesting(old) == nesting(fitting):
            continue
        if is_bare and isinstance(new, tuple) and isinstance(old, Tensor):
            _refuse_miscount(context, syntax, len(new))
        title = f"`{name.name}` starts as {nesting(old)}, but its next value is {nesting(new)}"
        raise context.error("H308", title, end, hint="a carried value keeps its form")
    if functions(given[len(state) :]):
        title, hint = "`scan` cannot record a function", "record what the function gives"
        raise context.error("H306", title, end, hint=hint)
    return (*cast(State, following), *given[len(state) :])


def _refuse_miscount(context: Context, syntax: tree.Loop, given: int) -> NoReturn:
    names = [each.name for each in syntax.carried]
    title = f"the body gives {counted(given, 'value')}"
    title += f", but the `{syntax.keyword}` carries {len(names)}"
    hint = f"end it with the next value of each, in order, as in `({', '.join(names)})`"
    if syntax.is_scan:
        title += " and records at least one more"
        hint = f"end it as in `({', '.join(names)}, record)`; with nothing to record, write `loop`"
    elif given > len(names):
        hint = f"give only the next {', '.join(names)}; to record the rest, write `scan`"
    raise context.error("H308", title, tree.last_part(syntax.body).span, hint=hint)


def _scanned(context: Context, syntax: tree.Loop, settled: Settled) -> State:
    """Run a `scan`. Each record is one more carried tensor, of which an iteration sets one row."""
    loop, rows = settled.loop, tensors(settled.iteration.records)
    tables = []
    for slot, row in enumerate(rows, len(tensors(settled.state))):
        table = build.carried(loop.id, slot, Kind.REAL, (loop.count, *row.node.shape))
        loop = _recording(loop, context.not_too_wide(table, syntax.span), row.node)
        name = context.names.get(row.node, (0, "record"))[1]
        tables.append(Tensor(table, row.dtype))
        context.name(tables[-1], f"{name}History", 2)
    *lasts, filled = loops.run(context, loop, (*settled.state, tuple(tables)), {})
    records = (
        replace(table, node=build.mask(table.node)) if row.node.kind is Kind.MASK else table
        for table, row in zip(tensors(filled), rows, strict=True)
    )
    return (*lasts, *cast(State, refilled(settled.iteration.records, records)))


def _recording(loop: Loop, table: Node, row: Node) -> Loop:
    written = build.scatter(table, build.TRUE, row, {0: loop.counter}, adds=False)
    return replace(
        loop,
        variables=(*loop.variables, table),
        firsts=(*loop.firsts, build.broadcast(build.ZERO, table.shape)),
        nexts=(*loop.nexts, written),
    )
