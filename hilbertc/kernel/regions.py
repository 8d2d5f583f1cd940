"""Making kernels of a region: an outermost loop, or binders that share an outermost index."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from hilbertc.ir import walk as graph
from hilbertc.ir.hints import hint_for
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel import choosing, fusing, polling, tidying, vectorising, walk
from hilbertc.kernel.expressions import Buffer, Variable
from hilbertc.kernel.lowering import Lowering
from hilbertc.kernel.positions import with_given_positions
from hilbertc.kernel.simplifying import simplified
from hilbertc.kernel.statements import Code, Declare, Kernel, Output, Parts, Swap
from hilbertc.kernel.validate import validate
from hilbertc.kernel.writer import Place, Target
from hilbertc.plan.inputs import invariants
from hilbertc.plan.steps import Each, Policy, Repeat, defined
from hilbertc.plan.unroll import Unrolling


@dataclass(frozen=True)
class Region:
    """A kernel for one instance at a time and, if that could pay, one for several in lanes."""

    single: Kernel
    vectorised: Kernel | None
    plain: Code  # what both do, before any lanes or polls


def lower_region(
    function: Function,
    step: Repeat | Each,
    wanted: Collection[int],
    plans: Mapping[int, Unrolling],
    policy: Policy,
    as_given: Collection[Node] = (),
) -> Region:
    """Return the kernels of a step. A loop keeps the carried values in the `wanted` slots."""
    lowering = Lowering(function, plans, policy)
    kernel = _interface(lowering, defined(step), policy, as_given)
    results: list[tuple[Node, Target, Reduction | None]] = []
    if isinstance(step, Repeat):
        # The host may have first values to spare, but a kernel only reads its inputs.
        loop, ends = Loop.of(step.node), lowering.repeat(replace(step, donors=set()))
        kernel = replace(kernel, title=loop.name)
        results = [(x, ends[x.attr.slot], None) for x in loop.variables if x.attr.slot in wanted]
    else:
        count = Binder.of(step.nodes[0]).count
        names = (Variable(name, Kind.INTEGER) for name in ("begin", "end"))
        kernel = replace(kernel, parts=Parts(count, lowering.entries.entry(count), *names))
        greatest = lowering.each(step, kernel.parts)
        for node in (each for each in step.nodes if each.op != Op.EVERY):
            target = lowering.out.known[node]
            assert isinstance(target, Variable | Place)
            results += [(node, greatest[node], Reduction.MOST)] if node in greatest else []
            results.append((node, target, node.attr if node.op == Op.REDUCE else None))
        kernel = replace(kernel, title=hint_for(function, step.nodes[-1]))
    body = with_given_positions(simplified(tuple(lowering.out.code)))
    body = fusing.fused(tidying.tidied(body, [x for _, x, _ in results]))
    swapped = {
        y for x in walk.statements_in(body) if isinstance(x, Swap) for y in walk.writes((x,))
    }
    single = _with_outputs(kernel, body, results, swapped, lowering)
    single = replace(single, body=choosing.with_lanes(single.body, outermost=bool(kernel.parts)))
    several = None
    if isinstance(step, Repeat) and step.node.varies and vectorising.can_vectorise(body):
        apart = swapped | choosing.swept_buffers(body)
        several = vectorising.instances(_with_outputs(kernel, body, results, apart, lowering))
        several = several if choosing.pays(several, single) else None
    return Region(_finished(single), several and _finished(several), body)


def _interface(
    lowering: Lowering, owners: list[Node], policy: Policy, as_given: Collection[Node]
) -> Kernel:
    """Give the lowering all that a region reads from outside, and return an empty kernel."""
    given = list(dict.fromkeys(x for owner in owners for x in invariants(owner, policy, True)))
    given = [x for x in given if x.op != Op.LOOP]  # one that only makes checks has been run
    function, known = lowering.out.function, lowering.out.known
    lengths = {size for node in graph.ordered(owners) for size in node.shape}
    sizes: dict[Node, Variable] = {}
    inputs: dict[Node, Variable | Buffer] = {}
    for node in (each for each in given if not each.rank):
        hint = node.attr if node.op == Op.SIZE else hint_for(function, node)
        known[node] = variable = Variable(hint, node.kind)
        if node in lengths or (node.kind is Kind.INTEGER and not node.varies):
            sizes[node] = variable
        else:
            inputs[node] = variable
    for node in (each for each in given if each.rank):
        buffer = lowering.tensors.buffer(hint_for(function, node), node.kind, node.shape)
        if node in as_given:
            buffer = replace(buffer, kind=Kind.INTEGER, is_as_given=True)
        if node.op == Op.SAMPLER:
            lowering.samplers[node] = buffer, Variable(f"{buffer.hint}_row", Kind.INTEGER)
        else:
            inputs[node], known[node] = buffer, Place(buffer)
    return Kernel("", sizes, inputs, lowering.samplers, (), ())


def _with_outputs(
    kernel: Kernel,
    body: Code,
    results: list[tuple[Node, Target, Reduction | None]],
    apart: Collection[Variable | Buffer],
    lowering: Lowering,
) -> Kernel:
    """Make each result's buffer an output. A scalar, or a buffer kept `apart`, is copied to one."""
    outputs = []
    with lowering.out.apart() as copies:
        for node, target, how in results:
            source = target.buffer if isinstance(target, Place) else target
            if isinstance(source, Buffer) and source not in apart:
                outputs.append(Output(node, source, how))
                continue
            buffer = lowering.tensors.buffer(f"final_{source.hint}", source.kind, node.shape)
            outputs.append(Output(node, buffer, how))
            lowering.out.known[node] = target
            lowering.tensors.copy(Place(buffer), node)
    direct = {Declare(each.buffer) for each in outputs}
    kept = (each for each in body if not (isinstance(each, Declare) and each in direct))
    return replace(kernel, outputs=tuple(outputs), body=(*kept, *copies))


def _finished(kernel: Kernel) -> Kernel:
    body = fusing.flattened(tidying.without_unread(kernel.body, ()))
    body = polling.with_polls(body, set(kernel.sizes.values()))
    kernel = replace(kernel, body=body)
    validate(kernel)
    return kernel
