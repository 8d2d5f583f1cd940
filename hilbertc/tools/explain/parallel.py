"""What runs in lanes in vector registers, and what is shared among threads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hilbertc.ir import walk as graph
from hilbertc.ir.nodes import Batching, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.kernel import choosing, walk
from hilbertc.kernel.regions import Region, lower_region
from hilbertc.kernel.statements import Call, For, Order, Routine, Trace
from hilbertc.plan.hosting import shareable_work
from hilbertc.plan.steps import Each, Repeat, defined
from hilbertc.plan.unroll import Unrolling
from hilbertc.tools.explain.layout import Layout, Placed
from hilbertc.tools.explain.wording import Wording, listed

_LIBRARIES = {Routine.MULTIPLY: "BLAS", Routine.SOLVE: "LAPACK"}


@dataclass(frozen=True)
class Launch:
    """A region's kernels, with the last of the nodes that they evaluate."""

    owner: Placed
    region: Region


def launches_of(layout: Layout, plans: Mapping[int, Unrolling]) -> list[Launch]:
    launches = []
    for each in (x for x in layout.placed if x.is_launched):
        assert isinstance(each.step, Repeat | Each)
        if each.node is defined(each.step)[-1]:
            wanted = {x.attr for x in layout.users[each.node] if x.op == Op.RESULT}
            policy = each.policy.iteration_policy(each.node)
            region = lower_region(layout.function, each.step, wanted, plans, policy)
            launches.append(Launch(each, region))
    return launches


def vectorised(layout: Layout, words: Wording, launches: list[Launch]) -> Iterator[str]:
    for launch in launches:
        found = [*_instances_vectorised(launch.region), *_axes_vectorised(layout, words, launch)]
        calls = (x for x in walk.statements_in(launch.region.plain) if isinstance(x, Call))
        found += [f"calls {_LIBRARIES[x.routine]}" for x in calls if x.routine in _LIBRARIES]
        text = "; ".join(dict.fromkeys(found)) or "nothing in lanes"
        yield f"{words.owner(launch.owner.node)}: {text}"
    hosted = [x for x in layout.placed if not x.is_in_kernel and not x.is_launched]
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


def _instances_vectorised(region: Region) -> Iterator[str]:
    if not region.vectorised:
        return
    width, swept = region.vectorised.width, choosing.swept_buffers(region.plain)
    conditions = [f"there are at least {width // 2}"]
    if shared := [f"`{x.hint}`" for x in region.single.inputs.values() if x in swept]:
        conditions.append(f"they share {listed(shared)}")
    if any(x.constant is None for y in walk.declared(region.vectorised.body) for x in y.sizes):
        conditions.append("their own tensors are small")
    yield f"{width} instances in lanes, if {listed(conditions)}"


def _axes_vectorised(layout: Layout, words: Wording, launch: Launch) -> Iterator[str]:

    def operands(node: Node) -> Sequence[Node]:
        return node.args if node is launch.owner.node or node.indices or node.loops else ()

    names, inside = layout.function.names, graph.ordered([launch.owner.node], operands)
    own = (x for x in inside if x.op == Op.INDEX and x in names)
    indices = {(f"first_{names[x]}", x.args[0]): x for x in own}
    for loop in walk.statements_in(launch.region.single.body):
        if isinstance(loop, For) and loop.order is Order.VECTORISED:
            index = indices.get((loop.variable.hint, loop.counts[0]))
            axis = words.index(index) if index else f"an axis of {words.product(loop.counts)}"
            yield f"{axis} runs in {loop.step} lanes"


def threaded(layout: Layout, words: Wording, launches: list[Launch]) -> Iterator[str]:
    for launch in launches:
        yield f"{words.owner(launch.owner.node)}: {_sharing(launch)}"
    for each in layout.placed:
        if not each.is_in_kernel and each.node.op == Op.SOLVE:
            yield f"{words.value(each.node)}: as NumPy's LAPACK decides"
        elif not each.is_in_kernel and each.node.op == Op.EINSUM and _is_product(each.node):
            yield f"{words.value(each.node)}: as NumPy's BLAS decides, if it is used"


def _sharing(launch: Launch) -> str:
    kernel, node = launch.region.single, launch.owner.node
    if any(isinstance(each, Trace) for each in walk.statements_in(kernel.body)):
        return "one thread, to print in order"
    if kernel.parts:
        return "threads share its entries"
    alone = "one instance has one thread"
    if shareable_work(Loop.of(node)):
        alone = "for a few with large steps, they share each step's comprehensions instead"
    return f"threads share the instances of a batch; {alone}" if node.varies else "one thread"


def _is_product(einsum: Node) -> bool:
    return (
        sum(x.rank > 0 for x in einsum.args) > 1 and len(set("".join(einsum.attr[0]))) > einsum.rank
    )
