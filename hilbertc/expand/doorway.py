"""Expanding one doorway into a function of the IR."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from hilbertc import nesting, trampoline
from hilbertc.check.inference import parameter_ranks
from hilbertc.check.program import Definition, Field, Program, Site
from hilbertc.diagnostics import CompileError, error
from hilbertc.expand import calls, checked_reads, models, surrogates
from hilbertc.expand.columns import column_checks
from hilbertc.expand.context import Context
from hilbertc.expand.evaluate import evaluate
from hilbertc.expand.field_orders import (
    Flattened,
    flattened_records,
    may_flatten_arguments,
    names_within,
)
from hilbertc.expand.filling import taken_for_lengths
from hilbertc.expand.mask_indices import indexed_size
from hilbertc.expand.nans import flow, sites
from hilbertc.expand.parameters import Input, Pinned, inputs
from hilbertc.expand.ragged import without_ragged_axes
from hilbertc.expand.review import review, review_sizes
from hilbertc.expand.sizes import Sizes
from hilbertc.expand.values import Tensor, Value, functions, mapped, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Argument, Batching, Function, Loop, Node, Parameter
from hilbertc.ir.operations import Op


def expand(
    program: Program,
    doorway: Definition,
    pinned: Pinned,
    checked: bool,
    bindings: list[tuple[Site, Value]] | None = None,
    refuses_nans: bool = False,
) -> Function:
    """Return the literal meaning of a doorway, some of whose parameters have a `pinned` shape.

    If there is a list of `bindings`, it is given the value of each name, and of each call.
    After an error it has those that came before, with their sizes unsolved.
    If it `refuses_nans`, return its probe instead.
    """
    context = Context(program, doorway, checked, bindings, refuses_nans)
    fields, given = _parameters(context, pinned)
    interface = tuple(_arguments(context, given, pinned))
    own = nesting.leaves_of(Input, given)
    guessed = context.guessed = [each.node for each in own if each.reading.broadcasts]
    nodes, value = [x.node for x in own], _result(context, given)
    if functions(value):
        title = f"`{doorway.name}` returns a function, which cannot cross a doorway"
        hint = "Python receives only tensors: add its parameters to the doorway's, and call it"
        if doorway.default_of:
            title = f"{doorway.result_title} is a function, which cannot cross a doorway"
            hint = "give the default to a `def`, and call that from the `fn`"
        raise error("H306", title, doorway.clauses[0].body.span, hint=hint)
    results = [leaf.node for leaf in tensors(value)]
    review(context, results)
    unbroadcast = taken_for_lengths(context, results)
    records = flattened_records(context, results) + _flattened_by_members(context)
    interface = tuple(
        replace(x, flattened=names_within(doorway, records, interface, x.name)) for x in interface
    )
    sizes = Sizes(context, [*fields, *nodes])
    checks = sizes.checks() + column_checks(context, sizes, guessed, results)
    review_sizes(context, sizes, results)
    context.dropped += checked_reads.masked_and_unused(context.effects, results, context.masked)
    solved = sizes.resolved([*fields, *nodes, *context.effects, *context.dropped, *results])
    if context.surrogates and (
        decided := surrogates.decided([*solved.values()], context.restarted)
    ):
        solved = {old: decided[new] for old, new in solved.items()}
    roots = context.effects, results, context.dropped
    excused = checked_reads.excused(*([solved[x] for x in each] for each in roots))
    solved = {old: excused.get(new, new) for old, new in solved.items()}
    if refuses_nans:
        solved = _refusing_nans(context, solved, results)
    solved = _without_ragged_slices(context, sizes, solved, results)
    effects = walk.effective([*checks, *(solved[effect] for effect in context.effects)])
    results = [solved[result] for result in results]
    if bindings is not None:
        bindings[:] = _solved_bindings(bindings, sizes)
    batching = _batching(doorway, own, [*effects, *results], results)
    weighted = sorted(context.names.items(), key=lambda item: -item[1][0])

    def parameter(x: Input) -> Parameter:
        indexes = indexed_size(context, sizes, x.node)
        broadcasts = x.reading.broadcasts and x.node not in unbroadcast
        return Parameter(x.path, solved[x.node], broadcasts, batching[x.path], indexes)

    function = Function(
        doorway.name,
        doorway.span,
        models.parameters(context, [solved[x] for x in fields], [*effects, *results])
        + tuple(map(parameter, own)),
        effects,
        tuple(results),
        nesting.mapped(value, Tensor, lambda leaf: leaf.dtype),
        walk.renamed({node: name for node, (_, name) in weighted}, solved),
        context.loop_spans,
        {at: _least_rank(x) for at, x in enumerate(results) if guessed},
        _variable_sizes([*effects, *results]) if context.marks else frozenset(),
        interface,
        {solved[x]: labels for x, labels in context.derivatives.items() if x in solved},
    )
    return _as_probe(function) if refuses_nans else function


def _parameters(context: Context, pinned: Pinned) -> tuple[list[Node], tuple[Any, ...]]:
    """Return the fields of the model in hand, and a nest of inputs for each parameter."""
    ranks = {name: len(x) for name, x in pinned.items()}
    readings = parameter_ranks(context.program, context.doorway, ranks)
    return models.field_parameters(context), inputs(context, readings, pinned)


def _result(context: Context, given: tuple[Any, ...]) -> Value:
    doorway, arguments = context.doorway, nesting.mapped(given, Input, lambda x: Tensor(x.node))
    if context.refuses_nans:
        sites.note_defaults(context, arguments)
    spans = [each.span for each in doorway.clauses[-1].parameters]
    inline = partial(evaluate, context)
    value = trampoline.run(calls.call(context, doorway, arguments, spans, doorway.span, inline))
    return models.assigned(context, value)


def _flattened_by_members(context: Context) -> Flattened:
    """A constructor takes apart the records that its model's members flatten."""
    program, model = context.program, context.doorway.constructs
    found: Flattened = []
    if model and may_flatten_arguments(program, model):
        for member in (each for each in model.members if each not in program.faulty):
            own = Context(program, member, context.checked)
            with suppress(CompileError):  # which is reported when the member itself is compiled
                value = _result(own, _parameters(own, {})[1])
                records = flattened_records(own, [leaf.node for leaf in tensors(value)])
                found += (each for each in records if isinstance(each[0][0], Field))
    return found


def _as_probe(function: Function) -> Function:
    """Return a function that takes the stamp to stop at, and gives nothing of use."""
    name = flow.SOUGHT.attr[0]
    return replace(
        function,
        parameters=(*function.parameters, Parameter(name, flow.SOUGHT, False, Batching.NONE)),
        arguments=(*function.arguments, Argument(name, name)),
        results=(build.ZERO,),
        dtypes="float64",
        least_ranks={},
    )


def _refusing_nans(
    context: Context, solved: dict[Node, Node], results: list[Node]
) -> dict[Node, Node]:
    """Return what nodes become once NaNs are followed, and list the check of the results."""
    roots = ([solved[x] for x in each] for each in (context.effects, results))
    changed, check = flow.followed(*roots)
    context.effects.append(check)
    return {old: changed.get(new, new) for old, new in solved.items()} | {check: check}


def _without_ragged_slices(
    context: Context, sizes: Sizes, solved: dict[Node, Node], results: list[Node]
) -> dict[Node, Node]:
    """Return what nodes become, once slices of a changing length are removed too."""
    known = [x for length, each in context.slices.items() for x in (length, *each.limits)]
    own = sizes.resolved(known) | solved if known else {}
    slices = {
        own[length]: replace(each, limits=tuple(own[size] for size in each.limits))
        for length, each in context.slices.items()
        if own[length].varies or own[length].loops
    }
    changed = without_ragged_axes([solved[x] for x in (*context.effects, *results)], slices)
    return {old: changed.get(new, new) for old, new in solved.items()} if changed else solved


def _solved_bindings(bindings: list[tuple[Site, Value]], sizes: Sizes) -> list[tuple[Site, Value]]:
    solved = sizes.resolved(leaf.node for _, value in bindings for leaf in tensors(value))
    return [
        (site, mapped(value, lambda leaf: Tensor(solved[leaf.node], leaf.dtype)))
        for site, value in bindings
    ]


def _arguments(context: Context, given: tuple[Any, ...], pinned: Pinned) -> Iterator[Argument]:
    """Yield what a caller gives for each parameter, from a nest of inputs for each."""
    program, doorway, checked = context.program, context.doorway, context.checked
    for at, (name, nest) in enumerate(zip(doorway.parameters, given, strict=True)):
        paths = nesting.mapped(nest, Input, lambda each: each.path)
        if default := doorway.defaults.get(at):
            function = expand(program, default.definition, pinned, checked)
            yield Argument(name, paths, False, function, default.reads)
        else:
            yield Argument(name, paths, not doorway.type_of(at) and paths != name)


def _batching(
    doorway: Definition, own: list[Input], roots: list[Node], results: list[Node]
) -> dict[str, Batching]:
    visible = [size for result in results for size in result.shape]
    nodes = walk.ordered(roots)
    hidden = {size for node in nodes for size in node.shape}
    hidden |= {node for node in nodes if node.op == Op.NONZERO}  # even if its length is required
    if doorway.assigns or any(node.op == Op.COUNT for node in walk.ordered(visible)):
        return {each.path: Batching.NONE for each in own}
    batching = {}
    for name, reading in ((each.path, each.reading) for each in own):
        if any(name in size.varies for size in visible):
            batching[name] = Batching.NONE
        elif reading.least:
            batching[name] = Batching.AMBIGUOUS
        else:
            looped = any(name in size.varies for size in hidden)
            batching[name] = Batching.LOOPED if looped else Batching.FREE
    return batching


def _least_rank(result: Node) -> int:
    """A fixed length of 1 leaves no trace in a common size, but its axis is no padding."""

    def sources(node: Node) -> Sequence[Node]:
        if node.op == Op.RESULT:
            loop = Loop.of(node.args[0])
            return [x[loop.position(node.attr)] for x in (loop.firsts, loop.nexts)]
        if node.op == Op.CUMULATE or (node.op == Op.BROADCAST and node.args[0].rank == node.rank):
            return node.args[:1]
        return node.args if node.op in ENTRYWISE else ()

    origins = [x for x in walk.ordered([result], sources) if x.op != Op.BROADCAST]
    return max((x.rank for x in origins if x.shape[:1] == (build.ONE,)), default=0)


def _variable_sizes(roots: list[Node]) -> frozenset[Node]:
    return frozenset(size for x in walk.ordered(roots) if x.op == Op.MARK for size in x.shape)
