"""Turning nodes into steps: which get a statement, which a branch, and which overwrite an operand.

A node stands in the outermost block that can compute it, so nothing invariant is left in a loop or
a binder. A node that only one arm of an `if` needs goes into that arm. A node that the policy does
not store is inlined in its reader, which therefore reads all that it reads: that is how a
step knows that it is the last reader of a value, and may overwrite it. Both targets share this,
and differ only in their `Policy`.
"""

from collections.abc import Collection, Sequence

from hilbertc.ir import walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import BINDERS, EFFECTS, Op
from hilbertc.plan import branches
from hilbertc.plan.checked_rows import REDUCTIONS
from hilbertc.plan.host import constant_volume
from hilbertc.plan.inputs import LEAVES, OWNERS, invariants, live_inputs, owner_inputs
from hilbertc.plan.ordering import Wish, in_order
from hilbertc.plan.steps import Block, Branch, Compute, Each, Policy, Repeat, Step, defined

_DEEPEST_BRANCH = 12
_FEW_ENTRIES = 64


def schedule(
    roots: Sequence[Node],
    policy: Policy,
    known: Collection[Node] = (),
    owned: Collection[Node] = (),
    depth: int = 0,
) -> Block:
    """Return steps that compute the roots, checks in their order, from what is already `known`."""
    return _Scheduler(roots, policy, known, owned, depth, roots).block()


def schedule_body(binders: Sequence[Node], policy: Policy, depth: int = 0) -> Block:
    """Return the steps that binders with one index take for each of its values."""
    known = {each for node in binders for each in invariants(node, policy)}
    effects_first = sorted(binders, key=lambda node: node.op != Op.EVERY)
    pairs = [(each, node) for node in effects_first for each in Binder.of(node).body]
    roots, readers = zip(*pairs, strict=True)
    return _Scheduler(roots, policy, known, (), depth, readers).block()


class _Scheduler:
    def __init__(
        self,
        roots: Sequence[Node],
        policy: Policy,
        known: Collection[Node],
        owned: Collection[Node],
        depth: int,
        readers: Sequence[Node],
    ) -> None:
        """Each root has a reader: the binder whose body it is, or else itself."""
        self._results, self._policy, self._known, self._depth = roots, policy, known, depth
        self._owned = set(owned)
        self._cache: dict[Node, list[Node]] = {}
        self._roots, self._moved = list(roots), branches.ArmEffects()
        if depth < _DEEPEST_BRANCH:
            self._roots, self._moved = branches.move_effects(roots, self._inputs)
        for select, (then, otherwise) in self._moved.items():
            self._cache[select] = [select.args[0], *then, *otherwise, *select.args[1:]]
        reached = walk.ordered(self._roots, self._inputs)
        self._nodes = [x for x in reached if x not in known and x.op not in LEAVES]
        self._users: dict[Node, list[Node]] = {}
        for node in self._nodes:
            for each in self._inputs(node):
                self._users.setdefault(each, []).append(node)
        for root, reader in zip(roots, readers, strict=True):
            self._users.setdefault(root, []).append(reader)
        self._steps: dict[Node, Step] = {}
        self._here: set[Node] = set()  # what is needed whichever way the branches go

    def _inputs(self, node: Node) -> list[Node]:
        if node in self._known:
            return []
        if node not in self._cache:
            is_owner = node.op in OWNERS
            self._cache[node] = (
                owner_inputs(node, self._policy) if is_owner else self._policy.inputs(node)
            )
        return self._cache[node]

    def block(self) -> Block:
        def is_branch(select: Node) -> bool:
            return self._depth < _DEEPEST_BRANCH and self._policy.is_branch(select)

        moved = self._moved
        here, groups = branches.divide(self._roots, self._nodes, self._inputs, is_branch, moved)
        if riders := branches.riders(self._nodes, here, self._inputs):
            roots = [*self._roots, *riders]
            here, groups = branches.divide(roots, self._nodes, self._inputs, is_branch, moved)
        self._here = set(here)
        for selects in groups:
            ends = (x for select in selects for x in select.args[1:] if x not in self._here)
            reduces = any(x.op in REDUCTIONS and x not in self._known for x in ends)
            if any(arms := self._arms(selects)) or reduces or any(map(self._may_stay, selects)):
                self._steps |= dict.fromkeys(selects, Branch(selects, arms))
        depths: dict[Node, int] = {}
        for node in here:
            if node.op == Op.LOOP:
                self._steps[node] = self._repeat(node)
            elif node not in self._steps:
                operands = self._inputs(node) if node.op in BINDERS else node.args
                depth = 1 + max((depths.get(each, 0) for each in operands), default=0)
                if self._is_stored(node, depth):
                    self._steps[node] = Each([node], []) if node.op in BINDERS else Compute(node)
                else:
                    depths[node] = depth
        block = self._in_order([node for node in here if node in self._steps])
        for step in block:
            if isinstance(step, Each):
                step.body = schedule_body(step.nodes, self._policy, self._depth + 1)
            elif isinstance(step, Compute) and branches.waits_for_its_condition(step.node):
                step.operands = self._operands(step.node)
            elif isinstance(step, Branch) and step.donors:
                lent = [x for select, x in step.donors.items() if x in self._lent(step, select)]
                step.arms = self._arms(step.selects, lent) if lent else step.arms
        return block

    def _may_stay(self, select: Node) -> bool:
        """Return whether one arm of a select leaves a large tensor as it is, and so is no work."""
        is_large = constant_volume(select.shape) > _FEW_ENTRIES and select in self._results
        return is_large and any(
            x in self._owned and x.shape == select.shape for x in select.args[1:]
        )

    def _read_by_copies(self, selects: Sequence[Node]) -> list[Node]:
        """Return the stored values that are read as a branch ends, to give its selects theirs."""
        values = [arm for select in selects for arm in select.args[1:]]
        return self._reads([x for x in values if not self._is_made_in_its_arm(x)])

    def _is_made_in_its_arm(self, value: Node) -> bool:
        if value in self._here or value in self._known or value.op in LEAVES:
            return False
        return value.op not in (Op.SELECT, Op.RESULT) and self._is_stored(value, 1, [value])

    def _arms(self, selects: list[Node], owned: Collection[Node] = ()) -> tuple[Block, Block]:
        known = {*self._known, *self._here}
        then, otherwise = (
            schedule(roots, self._policy, known, owned, self._depth + 1)
            for roots in (branches.arm_roots(selects, arm, self._moved) for arm in (1, 2))
        )
        return then, otherwise

    def _operands(self, check: Node) -> Block:
        roots, known = check.args[1:], {*self._known, *self._here}
        readers = [check] * len(roots)
        return _Scheduler(roots, self._policy, known, (), self._depth + 1, readers).block()

    def _lent(self, step: Branch, select: Node) -> list[Node]:
        """Return the owned values that a select's arms could change in place, and leave it in.

        Each instance takes one arm, and an arm's updates touch only those that take it.
        """
        if not select.rank:
            return []
        inputs = [each for x in step.selects for each in self._inputs(x)]
        reached = walk.ordered(inputs, lambda x: () if x in self._here else self._inlined_inputs(x))
        # An arm takes what it knows for stored, so nothing inlined there may read the value.
        barred = [x for x in reached if x in self._here and x not in self._steps]
        barred += [x for x in select.args[1:] if x.op == Op.BROADCAST]
        barred += [
            x for other in step.selects if other.rank and other is not select for x in other.args
        ]
        unsafe = set(self._reads(barred))
        return [
            each
            for each in self._reads(select.args[1:])
            if each in self._owned and each not in unsafe
            if each.shape == select.shape and each.kind is select.kind
        ]

    def _is_stored(self, node: Node, depth: int, users: Sequence[Node] = ()) -> bool:
        users = users or self._users.get(node, [node])
        if node.op in EFFECTS or node.op in (Op.RESULT, Op.SCATTER):
            return True
        return not self._policy.is_free(node) and self._policy.is_stored(node, users, depth)

    def _repeat(self, node: Node) -> Repeat:
        loop, policy = Loop.of(node), self._policy
        known = set(invariants(node, policy))
        early, late = [*loop.early_effects, loop.go], [*loop.effects, *loop.nexts]

        def inputs(each: Node) -> list[Node]:
            if each in known:
                return []
            return owner_inputs(each, policy) if each.op in OWNERS else live_inputs(each)

        tested = set(walk.ordered(early, inputs))
        # What the rest of the iteration reads from the test must outlive it, so it is a root there
        # too.
        read = walk.ordered(late, lambda x: () if x in tested else inputs(x))
        shared = (x for x in read if x in tested and (x.rank or x in loop.nexts))
        kept = [x for x in shared if x not in known and x.op not in LEAVES]
        test = schedule([*early, *kept], policy, known, (), self._depth + 1)
        known |= {each for step in test for each in defined(step)}
        owned = [variable for variable in loop.variables if policy.owns(variable)]
        body = schedule(late, policy, known, owned, self._depth + 1)
        return Repeat(node, test, body)

    def _reads(self, nodes: Sequence[Node]) -> list[Node]:
        """Return the stored values that the nodes' own expressions read."""

        def inputs(node: Node) -> list[Node]:
            return [] if node in self._steps else self._inlined_inputs(node)

        return [each for each in walk.ordered(nodes, inputs) if not inputs(each)]

    def _inlined_inputs(self, node: Node) -> list[Node]:
        # A known value is stored, or is free, or reads nothing that this block owns.
        if node in self._known:
            return [] if node.op == Op.LOOP or not self._policy.is_free(node) else list(node.args)
        return self._inputs(node)

    def _in_order(self, nodes: list[Node]) -> Block:
        steps = list({id(self._steps[node]): self._steps[node] for node in nodes}.values())
        reads = [self._reads([x for n in defined(s) for x in self._inputs(n)]) for s in steps]
        results = dict.fromkeys(each for each in self._results if each.op not in EFFECTS)
        effects = [x for x in self._roots if x not in results or x in self._moved]
        self._owned.update(node for node in nodes if self._policy.owns(node))
        return in_order(steps, reads, effects, self._reads(list(results)), self._wanted)

    def _wanted(self, step: Step) -> list[Wish]:
        """Return each node of a step with each owned value whose storage it could take."""
        if isinstance(step, Each):
            return []
        if isinstance(step, Repeat):
            loop, policy = Loop.of(step.node), self._policy
            others = self._reads(invariants(step.node, policy))
            return [
                (step.node, first)
                for at, (variable, first) in enumerate(
                    zip(loop.variables, loop.firsts, strict=True)
                )
                if first in self._owned
                and policy.owns(variable)
                and first.kind is variable.kind
                and first not in others + self._reads(loop.firsts[:at] + loop.firsts[at + 1 :])
            ]

        def is_inline(node: Node) -> bool:
            return node not in self._steps and bool(self._inlined_inputs(node))

        def is_spare(donor: Node, node: Node) -> bool:
            """Selects of one branch are written in turn, so none may read what another took."""
            others = [x for x in defined(step) if x.rank and x is not node]
            return donor in node.args[1:] and donor not in self._read_by_copies(others)

        wanted = [
            (node, donor)
            for node in defined(step)
            for donor in self._policy.donors(node, is_inline)
            if donor in self._owned and (isinstance(step, Compute) or is_spare(donor, node))
        ]
        if isinstance(step, Branch):  # the last pair for a select wins
            wanted[:0] = [(x, donor) for x in step.selects for donor in self._lent(step, x)]
        return wanted
