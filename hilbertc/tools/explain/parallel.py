"""What runs in the lanes of vector registers, and what is shared among threads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hilbertc.ir import walk as graph
from hilbertc.ir.nodes import Batching, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.kernel import choosing, walk
from hilbertc.kernel.regions import Region
from hilbertc.kernel.statements import Call, ChooseLanes, For, Order, Parts, Routine, Trace
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.steps import Each, Repeat, Stage, defined
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.numba.passes import Forms, for_the_cpu
from hilbertc.tools.explain.layout import Layout
from hilbertc.tools.explain.wording import Wording, listed

_ROUTINES = {Routine.MULTIPLY: "multiplies matrices in tiles", Routine.SOLVE: "calls LAPACK"}
_MOST_NAMES = 3


@dataclass(frozen=True)
class Launch:
    """A stage with its kernels. It `is_batched` if it runs for each instance of a batch."""

    stage: Stage
    region: Region
    forms: Forms
    is_batched: bool

    @property
    def loop(self) -> Node | None:
        return next((x for x in defined(self.stage) if x.op == Op.LOOP), None)

    def title(self, words: Wording) -> str:
        """Name a stage by its loop, by what it gives, or else by the arguments behind it."""
        if self.loop:
            return words.loop(Loop.of(self.loop).counter)
        results = self.stage.results
        if known := [words.value(x) for x in results if words.is_known(x)]:
            return listed(known[-_MOST_NAMES:])
        kind = "the checks" if all(x.kind is Kind.MASK for x in results) else "the work"
        read = [f"`{x}`" for x in sorted({x for node in defined(self.stage) for x in node.varies})]
        return f"{kind} on {listed(read[:_MOST_NAMES])}" if read else kind


def launches_of(layout: Layout, plans: Mapping[int, Unrolling]) -> list[Launch]:
    launches, function = [], layout.function
    batched = function.batched
    for stage in layout.stages:
        assert isinstance(layout.policy, KernelPolicy)
        region = Region(function, stage, plans, layout.policy)
        is_batched = any(x.varies & batched for x in (*defined(stage), *stage.reads))
        launches.append(Launch(stage, region, for_the_cpu(region, is_batched), is_batched))
    return launches


def vectorised(layout: Layout, words: Wording, launches: list[Launch]) -> Iterator[str]:
    for launch in launches:
        found = [*_instances_vectorised(launch), *_axes_vectorised(layout, words, launch)]
        calls = walk.all_of(Call, launch.region.body)
        found += [_ROUTINES[x.routine] for x in calls if x.routine in _ROUTINES]
        text = "; ".join(dict.fromkeys(found)) or "nothing in lanes"
        yield f"{launch.title(words)}: {text}"
    hosted = [x for x in layout.placed if not x.is_in_kernel]
    for each in hosted:
        if isinstance(each.step, Each):
            yield f"{words.index(each.step.index)}: chunks of bounded size, as one more array axis"
        elif isinstance(each.step, Repeat):
            loop = words.loop(Loop.of(each.node).counter)
            yield f"{loop}: one step at a time in Python, for the whole batch"
    if not layout.has_kernels:
        yield "every array operation: NumPy, for the whole batch"
    elif any(each.is_made for each in hosted):
        yield "work between kernels: NumPy, for the whole batch"
    for parameter in layout.function.parameters:
        if parameter.batching is Batching.LOOPED:
            yield f"not the instances that differ in `{parameter.name}`, as it decides a size"


def _instances_vectorised(launch: Launch) -> Iterator[str]:
    if not (several := launch.forms.vectorised):
        return
    swept = choosing.swept_buffers(launch.region.body)
    conditions = [f"there are at least {several.width // 2}"]
    if shared := [f"`{x.hint}`" for x in launch.forms.single.inputs.values() if x in swept]:
        conditions.append(f"they share {listed(shared)}")
    if any(x.constant is None for y in walk.declared(several.body) for x in y.sizes):
        conditions.append("their own tensors are small")
    yield f"{several.width} instances in lanes, if {listed(conditions)}"


def _axes_vectorised(layout: Layout, words: Wording, launch: Launch) -> Iterator[str]:
    names, given = layout.function.names, set(launch.stage.reads)
    inside = graph.ordered(defined(launch.stage), lambda x: () if x in given else x.args)
    own = (x for x in inside if x.op == Op.INDEX and x in names)
    indices = {(f"first_{names[x]}", x.args[0]): x for x in own}
    statements = list(walk.statements_in(launch.forms.single.body))
    loops = [x for x in statements if isinstance(x, For) and x.order is Order.VECTORISED]
    rivals = {x: y.widths for y in statements if isinstance(y, ChooseLanes) for x in y.widths}

    def axis(loop: For) -> str:
        index = indices.get((loop.variable.hint, loop.counts[0]))
        return words.index(index) if index else f"an axis of {words.product(loop.counts)}"

    for loop in (each for each in loops if each.step > 1):
        widths = rivals[loop.width] if loop.width else ()
        others = [axis(x) for x in loops if x is not loop and x.width in widths]
        instead = f", or {' or '.join(others)} if that is short" if others else ""
        yield f"{axis(loop)} runs in {loop.step} lanes{instead}"


def threaded(layout: Layout, words: Wording, launches: list[Launch]) -> Iterator[str]:
    for launch in launches:
        yield f"{launch.title(words)}: {_sharing(launch)}"
    for each in layout.placed:
        if not each.is_in_kernel and each.node.op == Op.SOLVE:
            yield f"{words.value(each.node)}: as NumPy's LAPACK decides"
        elif not each.is_in_kernel and each.node.op == Op.EINSUM and _is_product(each.node):
            yield f"{words.value(each.node)}: as NumPy's BLAS decides, if it is used"


def _sharing(launch: Launch) -> str:
    statements = list(walk.statements_in(launch.forms.single.body))
    if any(isinstance(each, Trace) for each in statements):
        return "one thread, to print in order"
    batch = "threads share the instances of a batch"
    if not any(isinstance(each, Parts) for each in statements):
        return f"{batch}; one instance has one thread" if launch.is_batched else "one thread"
    work = "the work of each large step" if launch.loop else "the entries of one instance"
    return f"{batch}, and {work}" if launch.is_batched else f"threads share {work}"


def _is_product(einsum: Node) -> bool:
    return (
        sum(x.rank > 0 for x in einsum.args) > 1 and len(set("".join(einsum.attr[0]))) > einsum.rank
    )
