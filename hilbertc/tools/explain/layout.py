"""Where a target evaluates each node, read from the schedule that it compiles."""

from collections.abc import Sequence
from dataclasses import dataclass

from hilbertc.ir import walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nests import Nest
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operations import BINDERS, EFFECTS, Op
from hilbertc.plan.array_policy import ArrayPolicy
from hilbertc.plan.inputs import LEAVES, OWNERS, owner_inputs
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.schedule import schedule, schedule_body
from hilbertc.plan.stages import staged
from hilbertc.plan.steps import Block, Branch, Compute, Each, Policy, Repeat, Stage, Step, defined
from hilbertc.target import Target


@dataclass(frozen=True)
class Placed:
    """One evaluation of a node. Without a `step`, it is inlined in its reader."""

    node: Node
    nest: Nest
    step: Step | None
    stage: Stage | None

    @property
    def is_in_kernel(self) -> bool:
        return self.stage is not None

    @property
    def is_made(self) -> bool:
        """Whether all the entries of a tensor are worked out. NumPy does that for every operand."""
        if not self.node.rank or self.node.op in (Op.RESULT, Op.SAMPLER):
            return False
        if self.is_in_kernel:
            return self.step is not None
        return self.node.op != Op.BROADCAST

    @property
    def donor(self) -> Node | None:
        """The operand whose storage it takes."""
        if isinstance(self.step, Branch):
            return self.step.donors.get(self.node)
        return self.step.donor if isinstance(self.step, Compute) else None


class Layout:
    """Every evaluation that a function makes on a target, with outer ones first."""

    def __init__(self, function: Function, target: Target) -> None:
        self.function, self.has_kernels = function, target.has_kernels
        self.users = walk.users(function.roots)
        self.placed: list[Placed] = []
        self.stages: list[Stage] = []
        self._stage: Stage | None = None
        self.policy: Policy
        if self.has_kernels:
            self.policy = policy = KernelPolicy(function, target)
            block = staged(function, policy)
        else:
            self.policy = ArrayPolicy(function)
            block = schedule(function.roots, self.policy)
        self._block(block, function.roots, (), set())

    def _block(self, block: Block, roots: Sequence[Node], nest: Nest, outside: set[Node]) -> None:
        known = outside | {node for step in block for node in defined(step)}
        for step in block:
            if isinstance(step, Stage):
                self.stages.append(step)
                self._stage = step
                self._block(step.steps, (), nest, known)
                self._stage = None
                continue
            nodes = defined(step)
            read = nodes[0].args[:1] if isinstance(step, Branch) else self._inputs(nodes)
            self._unstored(read, nest, known)
            self.placed += [Placed(node, nest, step, self._stage) for node in nodes]
            self._inside(step, nest, known)
        self._unstored(roots, nest, known)

    def _unstored(self, roots: Sequence[Node], nest: Nest, known: set[Node]) -> None:
        def is_unstored(node: Node) -> bool:
            return node not in known and node.op not in LEAVES | EFFECTS

        reached = walk.ordered(roots, lambda x: self._inputs([x]) if is_unstored(x) else ())
        for node in filter(is_unstored, reached):
            self.placed.append(Placed(node, nest, None, self._stage))
            if node.op in BINDERS:
                self._inside(Each([node], schedule_body([node], self.policy)), nest, known)

    def _inside(self, step: Step, nest: Nest, known: set[Node]) -> None:
        if isinstance(step, Branch):
            for at, arm in enumerate(step.arms, 1):
                self._block(arm, [x.args[at] for x in step.selects], nest, known)
        if not isinstance(step, Repeat | Each):
            return
        owners = defined(step)
        known = known | {x for x in self._inputs(owners) if not self.policy.is_free(x)}
        if isinstance(step, Repeat):
            loop = Loop.of(step.node)
            self._block(step.test + step.body, loop.iteration, (*nest, loop.counter), known)
        else:
            bodies = [x for node in owners for x in Binder.of(node).body]
            self._block(step.body, bodies, (*nest, step.index), known)

    def _inputs(self, nodes: Sequence[Node]) -> list[Node]:
        policy = self.policy
        return [
            each
            for node in nodes
            for each in (owner_inputs(node, policy) if node.op in OWNERS else policy.inputs(node))
        ]
