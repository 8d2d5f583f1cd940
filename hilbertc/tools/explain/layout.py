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
from hilbertc.plan.schedule import schedule, schedule_body
from hilbertc.plan.steps import Block, Branch, Compute, Each, Policy, Repeat, Step, defined
from hilbertc.targets.numba.host import host_policy


@dataclass(frozen=True)
class Placed:
    """One evaluation of a node. Without a `step`, it is spelt out inside its reader."""

    node: Node
    nest: Nest
    step: Step | None
    policy: Policy

    @property
    def is_in_kernel(self) -> bool:
        return not isinstance(self.policy, ArrayPolicy)

    @property
    def is_made(self) -> bool:
        """Whether all the entries of a tensor are worked out. NumPy does that for every operand."""
        if not self.node.rank or self.node.op in (Op.RESULT, Op.SAMPLER):
            return False
        if self.is_in_kernel:
            return self.step is not None
        return self.node.op != Op.BROADCAST

    @property
    def is_launched(self) -> bool:
        """Whether this loop or binder is the outermost of a kernel."""
        return self.node.op in OWNERS and self.policy.iteration_policy(self.node) is not self.policy

    @property
    def donor(self) -> Node | None:
        """The operand whose storage it takes."""
        if isinstance(self.step, Branch):
            return self.step.donors.get(self.node)
        return self.step.donor if isinstance(self.step, Compute) else None


class Layout:
    """Every evaluation that a function makes on a target, with outer ones first."""

    def __init__(self, function: Function, target: str) -> None:
        self.function, self.has_kernels = function, target == "numba"
        self.users = walk.users(function.roots)
        self.placed: list[Placed] = []
        policy = host_policy(function) if self.has_kernels else ArrayPolicy(function)
        self._block(schedule(function.roots, policy), function.roots, (), policy, set())

    def _block(
        self, block: Block, roots: Sequence[Node], nest: Nest, policy: Policy, outside: set[Node]
    ) -> None:
        known = outside | {node for step in block for node in defined(step)}
        for step in block:
            nodes = defined(step)
            read = nodes[0].args[:1] if isinstance(step, Branch) else _inputs(nodes, policy)
            self._spelt(read, nest, policy, known)
            self.placed += [Placed(node, nest, step, policy) for node in nodes]
            self._inside(step, nest, policy, known)
        self._spelt(roots, nest, policy, known)

    def _spelt(self, roots: Sequence[Node], nest: Nest, policy: Policy, known: set[Node]) -> None:
        def is_spelt(node: Node) -> bool:
            return node not in known and node.op not in LEAVES | EFFECTS

        reached = walk.ordered(roots, lambda x: _inputs([x], policy) if is_spelt(x) else ())
        for node in filter(is_spelt, reached):
            self.placed.append(Placed(node, nest, None, policy))
            if node.op in BINDERS:
                self._inside(Each([node], schedule_body([node], policy)), nest, policy, known)

    def _inside(self, step: Step, nest: Nest, policy: Policy, known: set[Node]) -> None:
        if isinstance(step, Branch):
            for at, arm in enumerate(step.arms, 1):
                self._block(arm, [x.args[at] for x in step.selects], nest, policy, known)
        if not isinstance(step, Repeat | Each):
            return
        owners = defined(step)
        inner = policy.iteration_policy(owners[0])
        known = known | {x for x in _inputs(owners, policy) if not inner.is_free(x)}
        if isinstance(step, Repeat):
            loop = Loop.of(step.node)
            self._block(step.test + step.body, loop.iteration, (*nest, loop.counter), inner, known)
        else:
            bodies = [x for node in owners for x in Binder.of(node).body]
            self._block(step.body, bodies, (*nest, step.index), inner, known)


def _inputs(nodes: Sequence[Node], policy: Policy) -> list[Node]:
    return [
        each
        for node in nodes
        for each in (owner_inputs(node, policy) if node.op in OWNERS else policy.inputs(node))
    ]
