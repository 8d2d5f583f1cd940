"""The Python around kernels, which launches one for each stage of a doorway."""

from hilbertc.ir.names import Name, Origin, others_of
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.costs import as_expression, counted_cost
from hilbertc.kernel.expressions import Constant
from hilbertc.kernel.regions import Region
from hilbertc.kernel.statements import Fail, Kernel, Trace
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.positions import tables_of_positions
from hilbertc.plan.stages import staged
from hilbertc.plan.steps import Branch, Compute, Stage, Step, defined
from hilbertc.plan.unroll import Unrolling
from hilbertc.target import NUMBA
from hilbertc.targets.code import call, tuple_of
from hilbertc.targets.names import Namer
from hilbertc.targets.numba.interface import kernel_sources
from hilbertc.targets.numba.passes import for_the_cpu
from hilbertc.targets.numpy.array import ArrayLowering
from hilbertc.targets.numpy.branches import write_branch
from hilbertc.targets.variables import Variables

_BRIEF_WORK = 400  # operations, which cost about as much as spreading their results would


class HostLowering(ArrayLowering):
    """Writes the body of a doorway, and collects the sources of its `kernels`."""

    target = NUMBA

    def __init__(
        self,
        function: Function,
        plans: dict[int, Unrolling],
        variables: Variables,
        call: str,
        kernel_names: Namer,
    ) -> None:
        super().__init__(function, plans, variables, call)
        self._kernel_names, self._kernel_policy = kernel_names, KernelPolicy(function, self.target)
        positions = tables_of_positions(function)
        self._positions = {x.node for x in function.parameters if x.name in positions}

    def write(self) -> None:
        self.block(staged(self.function, self._kernel_policy))

    def origin(self, step: Step) -> Origin | None:
        """The host has no headings, as the work that they would describe is in its kernels."""
        return None

    def step(self, step: Step, listed: dict[Node, Node]) -> None:
        match step:
            case Stage():
                self._launch(step)
            case Branch():
                write_branch(self, step, set())
            case Compute(node) if node.op != Op.SAMPLER:  # a launch prepares its own
                super().step(step, {})

    def _launch(self, stage: Stage) -> None:
        function, terms = self.function, self.terms
        as_given = terms.unconverted & self._positions
        region = Region(function, stage, self._plans, self._kernel_policy, as_given)
        frame = self.frame_of(*defined(stage), *stage.reads)
        title = "loop" if region.interface.title == function.name else region.interface.title
        others = (f"{function.name}_{each}" for each in others_of(title))
        name = "_" + self._kernel_names.fresh(Name(f"{function.name}_{title}", others=others))
        kernel = self._add_kernel(name, region, is_batched=bool(frame.parameters))
        prints = walk.has(Trace, kernel.body)
        # Returned results get the whole batch's axes, and brief work can as well fill them.
        fills = frame.parameters and stage.returned >= {*stage.results} and _is_brief(region)
        batch = self.whole_batch() if prints or fills else self.shape_of(frame)
        is_within = batch != self.whole_batch() and _names_an_instance(kernel)
        launch = call(
            f"{name}_kernel",
            batch,
            terms.shape(list(kernel.sizes)),
            *map(self._argument, kernel.inputs),
            *(terms.passed_on(each.args[0]) for each in kernel.samplers),
            within=self.whole_batch() if is_within else None,
        )
        results = {x: self.fresh_name(x) for x in stage.results}
        self.lines.add(f"{tuple_of(results.values())} = {launch}" if results else launch)
        terms.names.update(results)
        if batch == self.whole_batch() and not self.target.has_card:
            self.finished |= results
        for node, result in results.items():
            if self.batch(node) != batch and node not in stage.returned:
                narrowed = call("_own_batch", result, str(node.rank), self.batch(node))
                self.lines.add(f"{result} = {narrowed}")
                self.finished.pop(node, None)

    def _add_kernel(self, name: str, region: Region, is_batched: bool) -> Kernel:
        forms = for_the_cpu(region, is_batched)
        self.kernels += kernel_sources(name, self.function.name, region, forms)
        return forms.single

    def _argument(self, node: Node) -> str:
        """Print a kernel's input. Its launcher converts a table, if that pays."""
        if node.op != Op.PARAM or not node.rank:
            return self.terms.passed_on(node)
        self.passed.add(node)
        return self.terms.names[node]


def _is_brief(region: Region) -> bool:
    cost, is_exact = counted_cost(region.body, ())
    work = as_expression(cost, Kind.INTEGER)
    return is_exact and isinstance(work, Constant) and work.value <= _BRIEF_WORK


def _names_an_instance(kernel: Kernel) -> bool:
    failures = walk.all_of(Fail, kernel.body)
    return any(Check.of(each.check).message.after_instance is not None for each in failures)
