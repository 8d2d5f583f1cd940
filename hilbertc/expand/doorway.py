"""Expanding one doorway into a function of the IR."""

from collections.abc import Sequence
from functools import partial

from hilbertc import nesting, trampoline
from hilbertc.check.program import Definition, Program, Site
from hilbertc.check.rank_graph import MOST_AXES, Reading
from hilbertc.check.ranks import parameter_ranks
from hilbertc.diagnostics import Label, counted, error
from hilbertc.expand import calls, checked_reads, models
from hilbertc.expand.context import Context
from hilbertc.expand.evaluate import evaluate
from hilbertc.expand.sizes import Sizes
from hilbertc.expand.values import Tensor, Value, functions, mapped, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Batching, Function, Kind, Loop, Node, Parameter
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


def expand(
    program: Program,
    doorway: Definition,
    pinned: dict[str, tuple[int, ...]],
    checked: bool,
    bindings: list[tuple[Site, Value]] | None = None,
) -> Function:
    """Return the literal meaning of a doorway, some of whose parameters have a `pinned` shape.

    If there is a list of `bindings`, it is given the value of each name, and of each call.
    After an error it has those that came before, with their sizes unsolved.
    """
    readings = parameter_ranks(program, doorway, {name: len(x) for name, x in pinned.items()})
    context = Context(program, doorway, checked, bindings)
    spans = [each.span for each in doorway.clauses[-1].parameters]
    fields = models.field_parameters(context)
    known = _pinned_sizes(doorway, pinned)
    nodes = [_parameter(context, at, reading, pinned, known) for at, reading in enumerate(readings)]
    arguments = tuple(Tensor(node) for node in nodes)
    inline = partial(evaluate, context)
    value = trampoline.run(calls.call(context, doorway, arguments, spans, doorway.span, inline))
    value = models.assigned(context, value)
    if functions(value):
        title = f"`{doorway.name}` returns a function, which cannot cross a doorway"
        hint = "Python receives only tensors: add its parameters to the doorway's, and call it"
        raise error("H306", title, doorway.clauses[0].body.span, hint=hint)
    results = [leaf.node for leaf in tensors(value)]
    sizes = Sizes(context, [*fields, *nodes])
    checks = sizes.checks()
    solved = sizes.resolved([*fields, *nodes, *context.effects, *context.dropped, *results])
    roots = context.effects, results, context.dropped
    excused = checked_reads.excused(*([solved[x] for x in each] for each in roots))
    solved = {old: excused.get(new, new) for old, new in solved.items()}
    effects = walk.effective([*checks, *(solved[effect] for effect in context.effects)])
    results = [solved[result] for result in results]
    if bindings is not None:
        bindings[:] = _solved_bindings(bindings, sizes)
    batching = _batching(doorway, readings, [*effects, *results], results)
    weighted = sorted(context.names.items(), key=lambda item: -item[1][0])
    return Function(
        doorway.name,
        doorway.span,
        models.parameters(context, [solved[x] for x in fields], [*effects, *results])
        + tuple(
            Parameter(name, solved[node], reading.broadcasts, batching[name])
            for name, node, reading in zip(doorway.parameters, nodes, readings, strict=True)
        ),
        effects,
        tuple(results),
        nesting.mapped(value, Tensor, lambda leaf: leaf.dtype),
        walk.renamed({node: name for node, (_, name) in weighted}, solved),
        context.loop_spans,
        {at: _least_rank(x) for at, x in enumerate(results) if any(r.broadcasts for r in readings)},
        _variable_sizes([*effects, *results]) if context.marks else frozenset(),
    )


def _solved_bindings(bindings: list[tuple[Site, Value]], sizes: Sizes) -> list[tuple[Site, Value]]:
    solved = sizes.resolved(leaf.node for _, value in bindings for leaf in tensors(value))
    return [
        (site, mapped(value, lambda leaf: Tensor(solved[leaf.node], leaf.dtype)))
        for site, value in bindings
    ]


def _parameter(
    context: Context,
    at: int,
    reading: Reading,
    pinned: dict[str, tuple[int, ...]],
    known: dict[str | None, int],
) -> Node:
    doorway = context.doorway
    name, span = doorway.parameters[at], doorway.clauses[-1].parameters[at].span
    types = [getattr(clause.parameters[at], "type", None) for clause in doorway.clauses]
    if any(isinstance(each, tree.TupleType) for each in types):
        hint = "give each part a parameter of its own"
        raise error("H304", "a doorway's parameter cannot be a tuple", span, hint=hint)
    if name in doorway.parameters[:at]:
        raise error("H206", f"`{doorway.name}` has two parameters named `{name}`", span)
    if reading.rank > MOST_AXES:
        raise error("H501", f"a tensor may have {MOST_AXES} axes, not {reading.rank}", span)
    shape = [build.apply(Op.SIZE, attr=f"{name}.{axis}") for axis in range(reading.rank)]
    if name in pinned:
        shape = [build.const(size) for size in pinned[name]]
    elif isinstance(types[-1], tree.TensorType) and len(types[-1].sizes) == reading.rank:
        # Lengths known from the start can be the depth of a recursion.
        for axis, size in enumerate(types[-1].sizes):
            if size.name in known and known[size.name] + size.offset > 1:
                shape[axis] = build.const(known[size.name] + size.offset)
    kind = Kind.MASK if any(each and each.element == "Mask" for each in types) else Kind.REAL
    node = build.apply(Op.PARAM, *shape, attr=(name, kind))
    how = "--shape gives it" if name in pinned else "it has" if any(types) else "its uses give it"
    context.name(Tensor(node), name, 5)
    context.ranked_at[node] = Label(span, f"{how} {counted(reading.rank, 'axis', 'axes')}")
    return node


def _pinned_sizes(doorway: Definition, pinned: dict[str, tuple[int, ...]]) -> dict[str | None, int]:
    """Return the value of each size name that a pinned shape fixes, and 0 for no name."""
    known: dict[str | None, int] = {}
    for name, parameter in zip(doorway.parameters, doorway.clauses[-1].parameters, strict=True):
        if isinstance(type_ := getattr(parameter, "type", None), tree.TensorType):
            lengths = zip(type_.sizes, pinned.get(name, ()), strict=False)
            known |= {size.name: length - size.offset for size, length in lengths}
    return known | {None: 0}


def _batching(
    doorway: Definition, readings: list[Reading], roots: list[Node], results: list[Node]
) -> dict[str, Batching]:
    visible = [size for result in results for size in result.shape]
    nodes = walk.ordered(roots)
    hidden = {size for node in nodes for size in node.shape}
    hidden |= {node for node in nodes if node.op == Op.NONZERO}  # even if its length is required
    if doorway.assigns or any(node.op == Op.COUNT for node in walk.ordered(visible)):
        return dict.fromkeys(doorway.parameters, Batching.NONE)
    batching = {}
    for name, reading in zip(doorway.parameters, readings, strict=True):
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
