"""What runs in the lanes of vector registers, and what is shared among threads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hilbertc.ir import walk as graph
from hilbertc.ir.nodes import Batching, Node
from hilbertc.ir.operations import Op
from hilbertc.kernel import choosing, walk
from hilbertc.kernel.regions import Region
from hilbertc.kernel.statements import Call, For, Order, Parts, Routine, Trace
from hilbertc.plan.inputs import OWNERS
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.steps import Each, Repeat, Stage, defined
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.numba.passes import Forms, for_the_cpu
from hilbertc.tools.explain.layout import Layout
from hilbertc.tools.explain.wording import Wording, listed

_LIBRARIES = {Routine.MULTIPLY: "BLAS", Routine.SOLVE: "LAPACK"}


@dataclass(frozen=True)
class Launch:
    """A stage's kernels, with the loop or the last value that it is known by."""

    owner: Node | None
    stage: Stage
    region: Region
    forms: Forms

    def title(self, words: Wording) -> str:
        if not self.owner:
            return "the checks"
        return words.owner(self.owner) if self.owner.op in OWNERS else words.value(self.owner)


def launches_of(layout: Layout, plans: Mapping[int, Unrolling]) -> list[Launch]:
    launches, function = [], layout.function
    batched = {x.name for x in function.parameters if x.batching is Batching.FREE}
    for stage in layout.stages:
        assert isinstance(layout.policy, KernelPolicy)
        region, nodes = Region(function, stage, plans, layout.policy), defined(stage)
        forms = for_the_cpu(region, is_batched=any(x.varies & batched for x in nodes))
        owners = [x for x in nodes if x.op == Op.LOOP] or stage.results[-1:]
        launches.append(Launch(next(iter(owners), None), stage, region, forms))
    return launches


def vectorised(layout: Layout, words: Wording, launches: list[Launch]) -> Iterator[str]:
    for launch in launches:
        found = [*_instances_vectorised(launch), *_axes_vectorised(layout, words, launch)]
        calls = (x for x in walk.statements_in(launch.region.body) if isinstance(x, Call))
        found += [f"calls {_LIBRARIES[x.routine]}" for x in calls if x.routine in _LIBRARIES]
        text = "; ".join(dict.fromkeys(found)) or "nothing in lanes"
        yield f"{launch.title(words)}: {text}"
    hosted = [x for x in layout.placed if not x.is_in_kernel]
    for each in hosted:
        if isinstance(each.step, Each):
            yield f"{words.index(each.step.index)}: chunks of bounded size, as one more array axis"
        elif isinstance(each.step, Repeat):
            yield f"{words.owner(each.node)}: one step at a time in Python, for the whole batch"
    if not layout.has_kernels:
        yield "every array operation: NumPy, for the whole batch"
    elif any(each.is_made for each in hosted):
        yield "array operations outside those: NumPy, for the whole batch"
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
    for loop in walk.statements_in(launch.forms.single.body):
        if isinstance(loop, For) and loop.order is Order.VECTORISED:
            index = indices.get((loop.variable.hint, loop.counts[0]))
            axis = words.index(index) if index else f"an axis of {words.product(loop.counts)}"
            yield f"{axis} runs in {loop.step} lanes"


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
    shared = ["the instances of a batch"] * any(x.varies for x in defined(launch.stage))
    if any(isinstance(each, Parts) for each in statements):
        has_steps = launch.owner and launch.owner.op == Op.LOOP
        shared.append("the entries of each large step" if has_steps else "its entries")
    return f"threads share {', and '.join(shared)}" if shared else "one thread"


def _is_product(einsum: Node) -> bool:
    return (
        sum(x.rank > 0 for x in einsum.args) > 1 and len(set("".join(einsum.attr[0]))) > einsum.rank
    )
