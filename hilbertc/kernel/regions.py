"""Making the kernel of a stage, in a plain form that assumes no processor."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from hilbertc.ir.hints import hint_for
from hilbertc.ir.names import derived
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.kernel import fusing, tidying, walk
from hilbertc.kernel.expressions import Buffer, Variable
from hilbertc.kernel.lowering import Lowering
from hilbertc.kernel.positions import scalars_of_positions, with_given_positions
from hilbertc.kernel.reporting import reported
from hilbertc.kernel.simplifying import simplified
from hilbertc.kernel.statements import Declare, Kernel, Output
from hilbertc.kernel.writer import Place
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.steps import Repeat, Stage
from hilbertc.plan.unroll import Unrolling


class Region:
    """A stage's statements, with the `interface` through which they read what is outside.

    `as_given` are the parameters that have whatever dtype the caller gave. `integers` are the
    real inputs that may be given as integers.
    """

    def __init__(
        self,
        function: Function,
        stage: Stage,
        plans: Mapping[int, Unrolling],
        policy: KernelPolicy,
        as_given: Collection[Node] = (),
    ) -> None:
        lowering = self._lowering = Lowering(function, plans, policy)
        self.interface = _interface(lowering, stage, policy.sizes, as_given)
        self.has_loop = any(isinstance(step, Repeat) for step in stage.steps)
        lowering.block(stage.steps)
        self._results = {node: lowering.out.known[node] for node in stage.results}
        kept = [x.buffer if isinstance(x, Place) else x for x in self._results.values()]
        self.bounds = lowering.bounds
        kept += reported(self.bounds)
        body = simplified(tuple(lowering.out.code))
        self.integers = scalars_of_positions(body)
        body = with_given_positions(body, self.integers)
        self.body = fusing.contracted(fusing.fused(tidying.tidied(body, kept)), kept)

    def kernel(self, apart: Collection[Variable | Buffer] = ()) -> Kernel:
        """Return a kernel in which each result's buffer is an output.

        A scalar is copied to one, as is a buffer that changes places or is to be kept `apart`.
        """
        lowering, outputs = self._lowering, []
        apart = {*apart, *walk.swapped(self.body)}
        with lowering.out.apart() as copies:
            for node, target in self._results.items():
                source = target.buffer if isinstance(target, Place) else target
                assert isinstance(source, Buffer | Variable)
                if isinstance(source, Variable) or source in apart:
                    hint = derived("final_{}", source.hint)
                    source = lowering.tensors.buffer(hint, node.kind, node.shape)
                    lowering.tensors.copy(Place(source), node)
                outputs.append(Output(node, source))
        direct = {Declare(each.buffer) for each in outputs}
        kept = (each for each in self.body if not (isinstance(each, Declare) and each in direct))
        return replace(self.interface, outputs=tuple(outputs), body=(*kept, *copies))


def _interface(
    lowering: Lowering, stage: Stage, lengths: Collection[Node], as_given: Collection[Node]
) -> Kernel:
    """Give the lowering all that a stage reads from outside, and return an empty kernel."""
    function, known = lowering.out.function, lowering.out.known
    sizes: dict[Node, Variable] = {}
    counts: dict[Node, Variable] = {}
    inputs: dict[Node, Variable | Buffer] = {}
    for node in (each for each in stage.reads if not each.rank):
        hint = node.attr if node.op == Op.SIZE else hint_for(function, node)
        known[node] = variable = Variable(hint, node.kind)
        if node.op == Op.SIZE or node in lengths:
            (sizes if node.varies <= function.unbatched else counts)[node] = variable
        else:
            inputs[node] = variable
    for node in (each for each in stage.reads if each.rank):
        buffer = lowering.tensors.buffer(hint_for(function, node), node.kind, node.shape)
        if node in as_given:
            buffer = replace(buffer, kind=Kind.INTEGER, is_as_given=True)
        if node.op == Op.SAMPLER:
            lowering.samplers[node] = buffer, Variable(f"{buffer.hint}_row", Kind.INTEGER)
        else:
            inputs[node], known[node] = buffer, Place(buffer)
            lowering.inputs.add(Place(buffer))
    title = _title(function, stage)
    return Kernel(title, sizes, tuple(counts), {**counts, **inputs}, lowering.samplers, (), ())


def _title(function: Function, stage: Stage) -> str:
    """Name a stage after its loop, or else after its last result, by choice one that is named.

    One with no results only checks, and is named after the argument that it reads, if just one.
    """
    if loops := [Loop.of(step.node).name for step in stage.steps if isinstance(step, Repeat)]:
        return loops[0]
    named = [x for x in stage.results if x in function.names] or stage.results
    if named:
        return hint_for(function, named[-1])
    given = [each for each in stage.reads if each.op == Op.PARAM]
    return f"{hint_for(function, given[0])}_checks" if len(given) == 1 else "checks"
