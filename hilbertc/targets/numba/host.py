"""The Python around kernels: array statements, which launch a kernel for each region."""

from collections.abc import Mapping

from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.plan.array_policy import ArrayPolicy
from hilbertc.plan.hosting import always_hosted, array_work, shareable_work
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.schedule import schedule
from hilbertc.plan.steps import Each, Repeat
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.code import call
from hilbertc.targets.names import Namer
from hilbertc.targets.numba.launch import Kernels, spelt_cost
from hilbertc.targets.numpy.array import ArrayLowering


def host_policy(function: Function) -> ArrayPolicy:
    return ArrayPolicy(function, KernelPolicy(function), always_hosted(function.roots))


class HostLowering(ArrayLowering):
    """Writes the body of a doorway, and collects its kernels."""

    def __init__(
        self,
        function: Function,
        plans: dict[int, Unrolling],
        namer: Namer,
        call: str,
        kernel_names: Namer,
    ) -> None:
        super().__init__(function, {}, namer, call, host_policy(function))
        self._kernels = Kernels(function, plans, kernel_names, self.kernels)

    def each(self, step: Each) -> None:
        for node, name in self._kernels.launch(self, step).items():
            self.terms.names[node] = name
            if self.shape_of(self.frame_of(*step.nodes)) != self.batch(node):
                self.lines.assign(
                    [(name, call("_narrowed", name, self.batch(node), str(node.rank)))]
                )

    def repeat(self, step: Repeat) -> dict[int, str]:
        loop = Loop.of(step.node)
        if loop.id in self.policy.hosted:
            return super().repeat(step)
        work = shareable_work(loop)
        if not work:
            return self._launched(step)
        costs = map(self._known_cost, (work, array_work(loop)))
        test = call("_has_large_iterations", self.batch(step.node), *costs)
        with self.lines.apart() as launch, self.scope():
            results = self._launched(step)
        with self.lines.under(f"if {test}"), self.scope():
            hosted = self._hosted(step.node)
            self.lines.assign([(name, hosted[slot]) for slot, name in results.items()])
        with self.lines.under("else"):
            self.lines.add(*launch)
        return results

    def _known_cost(self, work: Mapping[tuple[Node, ...], int]) -> str:
        known = {counts: n for counts, n in work.items() if all(map(self.is_at_hand, counts))}
        return spelt_cost(known, self.terms)

    def is_at_hand(self, count: Node) -> bool:
        if count in self.terms.names or count.constant is not None:
            return True
        return count.linear is not None and all(map(self.is_at_hand, count.args))

    def _launched(self, step: Repeat) -> dict[int, str]:
        return {x.attr.slot: name for x, name in self._kernels.launch(self, step).items()}

    def _hosted(self, node: Node) -> dict[int, str]:
        """Write a loop in Python, though it was planned as a kernel."""
        outer = self.policy
        self.policy = ArrayPolicy(self.function, outer.inner, outer.hosted | {Loop.of(node).id})
        self.block(schedule([node], self.policy, known=set(self.terms.names)))
        self.policy = outer
        return self.results[node]
