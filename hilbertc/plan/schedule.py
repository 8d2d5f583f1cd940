"""Putting nodes in order: which get a statement, which a branch, and which overwrite an operand.

A node stands in the outermost block that can compute it, so nothing invariant is left in a loop.
Both lowerings share this, and differ only in their `Policy`.
"""

import heapq
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.plan import branches

LEAVES = frozenset({Op.CONST, Op.SIZE, Op.PARAM, Op.COUNTER, Op.CARRIED, Op.ACTIVE})
_DEEPEST_BRANCH = 12


@dataclass
class Compute:
    """Evaluate a node, into the storage of `donor` if it has one."""

    node: Node
    donor: Node | None = None


@dataclass
class Branch:
    """Evaluate selects with one scalar condition. Each arm runs only if it is taken."""

    selects: list[Node]
    arms: tuple["Block", "Block"]
    donors: dict[Node, Node] = field(default_factory=dict)


@dataclass
class Repeat:
    """Run a loop. `donors` are the first values that it may overwrite."""

    node: Node
    test: "Block"
    body: "Block"
    donors: set[Node] = field(default_factory=set)


Step = Compute | Branch | Repeat
Block = list[Step]


class Policy(Protocol):
    def inputs(self, node: Node) -> list[Node]:
        """What must be known to spell a node: `live_inputs`, unless it has a short cut."""

    def is_free(self, node: Node) -> bool:
        """Whether a node is spelt out wherever it is used, and never stored."""

    def is_stored(self, node: Node, users: Sequence[Node], depth: int) -> bool:
        """Whether a node needs a statement, given that its expression is `depth` deep."""

    def is_branch(self, select: Node) -> bool:
        """Whether a select with a scalar condition is worth an `if`."""

    def donors(self, node: Node, is_inline: Callable[[Node], bool]) -> Sequence[Node]:
        """The operands that a node could overwrite, were they owned and no longer needed."""

    def owns(self, node: Node) -> bool:
        """Whether the storage of a stored node, or of a carried one, is its alone."""

    def takes_one_arm(self) -> bool:
        """Whether a branch runs exactly one arm, which may then overwrite what both read."""

    def turn_policy(self, loop: Node) -> "Policy":
        """The policy for the inside of a loop."""


def live_inputs(node: Node) -> list[Node]:
    """Return a node's arguments, with the condition on a check or a loop taken apart."""
    if node.op in LEAVES:
        return []
    if node.op == Op.LOOP:
        loop = Loop.of(node)
        return [*build.conjuncts(loop.live), loop.count, *loop.firsts, *loop.turn]
    return (
        [*build.conjuncts(node.args[0]), *node.args[1:]] if node.op == Op.CHECK else list(node.args)
    )


def invariants(node: Node, policy: Policy, with_start: bool = False) -> list[Node]:
    """Return what a loop's turn, and its start if asked, read that is computed before the loop."""
    loop = Loop.of(node)

    def is_inside(each: Node) -> bool:
        return max(each.loops, default=-1) >= loop.id or each.op == Op.CHECK or policy.is_free(each)

    def inputs(each: Node) -> list[Node]:
        return [*live_inputs(each), *each.shape] if is_inside(each) else list(each.shape)

    reached = walk.ordered(
        [*(live_inputs(node) if with_start else loop.turn), *loop.variables], inputs
    )
    return [each for each in reached if not is_inside(each)]


def schedule(
    roots: Sequence[Node],
    policy: Policy,
    known: Collection[Node] = (),
    owned: Collection[Node] = (),
    depth: int = 0,
) -> Block:
    """Return steps that compute the roots, checks in their order, from what is already `known`."""
    return _Scheduler(roots, policy, known, owned, depth).block()


class _Scheduler:
    def __init__(
        self,
        roots: Sequence[Node],
        policy: Policy,
        known: Collection[Node],
        owned: Collection[Node],
        depth: int,
    ) -> None:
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
        self._steps: dict[Node, Step] = {}
        self._here: set[Node] = set()  # what is needed whichever way the branches go

    def _inputs(self, node: Node) -> list[Node]:
        if node in self._known:
            return []
        if node not in self._cache:
            self._cache[node] = self._policy.inputs(node)
            if node.op == Op.LOOP:
                loop, policy = Loop.of(node), self._policy.turn_policy(node)
                # A kernel spells out its own start, and its launcher prepares its samplers.
                is_kernel = policy is not self._policy
                read = invariants(node, policy, with_start=is_kernel)
                whole = [*build.conjuncts(loop.live), loop.count, *read, *loop.firsts]
                tables = [x.args[0] if x.op == Op.SAMPLER else x for x in read]
                self._cache[node] = tables if is_kernel else whole
        return self._cache[node]

    def block(self) -> Block:
        def is_branch(select: Node) -> bool:
            return self._depth < _DEEPEST_BRANCH and self._policy.is_branch(select)

        moved = self._moved
        here, groups = branches.divide(self._roots, self._nodes, self._inputs, is_branch, moved)
        self._here = set(here)
        for selects in groups:
            if any(arms := self._arms(selects)):
                self._steps |= dict.fromkeys(selects, Branch(selects, arms))
        depths: dict[Node, int] = {}
        for node in here:
            if node.op == Op.LOOP:
                self._steps[node] = self._repeat(node)
            elif node not in self._steps:
                depth = 1 + max((depths.get(each, 0) for each in node.args), default=0)
                if self._is_stored(node, depth):
                    self._steps[node] = Compute(node)
                else:
                    depths[node] = depth
        block = self._in_order([node for node in here if node in self._steps])
        for step in block:
            if isinstance(step, Branch) and step.donors:
                lent = [x for select, x in step.donors.items() if x in self._lent(step, select)]
                step.arms = self._arms(step.selects, lent) if lent else step.arms
        return block

    def _arms(self, selects: list[Node], owned: Collection[Node] = ()) -> tuple[Block, Block]:
        known = {*self._known, *self._here}
        then, otherwise = (
            schedule(roots, self._policy, known, owned, self._depth + 1)
            for roots in (branches.arm_roots(selects, arm, self._moved) for arm in (1, 2))
        )
        return then, otherwise

    def _lent(self, step: Branch, select: Node) -> list[Node]:
        """Return the owned values that a select's arms could change in place, and leave it in."""
        if not select.rank or not self._policy.takes_one_arm():
            return []
        inputs = [each for x in step.selects for each in self._inputs(x)]
        reached = walk.ordered(inputs, lambda x: () if x in self._here else self._spelt(x))
        # An arm takes what it knows for stored, so nothing spelt out there may read the value.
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

    def _is_stored(self, node: Node, depth: int) -> bool:
        users = self._users.get(node, []) + [node] * self._roots.count(node)
        if node.op in (Op.CHECK, Op.RESULT, Op.SCATTER):
            return True
        return not self._policy.is_free(node) and self._policy.is_stored(node, users, depth)

    def _repeat(self, node: Node) -> Repeat:
        loop, policy = Loop.of(node), self._policy.turn_policy(node)
        known = set(invariants(node, policy))
        early, late = [*loop.early_effects, loop.go], [*loop.effects, *loop.nexts]
        tested = set(walk.ordered(early, lambda each: () if each in known else live_inputs(each)))
        # What the rest of the turn reads from the test must outlive it, so it is a root there too.
        read = walk.ordered(late, lambda x: () if x in tested or x in known else live_inputs(x))
        kept = [x for x in read if x in tested and x.rank and x not in known and x.op not in LEAVES]
        test = schedule([*early, *kept], policy, known, (), self._depth + 1)
        known |= {each for step in test for each in defined(step)}
        owned = [variable for variable in loop.variables if policy.owns(variable)]
        body = schedule(late, policy, known, owned, self._depth + 1)
        return Repeat(node, test, body)

    def _reads(self, nodes: Sequence[Node]) -> list[Node]:
        """Return the stored values that the nodes' own expressions read."""

        def inputs(node: Node) -> list[Node]:
            return [] if node in self._steps else self._spelt(node)

        return [each for each in walk.ordered(nodes, inputs) if not inputs(each)]

    def _spelt(self, node: Node) -> list[Node]:
        # A known value is stored, or is free, or reads nothing that this block owns.
        if node in self._known:
            return [] if node.op == Op.LOOP or not self._policy.is_free(node) else list(node.args)
        return self._inputs(node)

    def _in_order(self, nodes: list[Node]) -> Block:
        """Order steps as their nodes are, except that one that could overwrite a value waits."""
        steps = list({id(self._steps[node]): self._steps[node] for node in nodes}.values())
        place = {node: at for at, step in enumerate(steps) for node in defined(step)}
        reads = [self._reads([x for n in defined(s) for x in self._inputs(n)]) for s in steps]
        results = [each for each in self._results if each.op not in (Op.CHECK, Op.LOOP)]
        readers: dict[Node, set[int]] = {each: {-1} for each in self._reads(results)}
        needs = [{place[each] for each in read if each in place} for read in reads]
        effects = [
            place[x] for x in self._roots if x in place and (x not in results or x in self._moved)
        ]
        for before, after in zip(effects, effects[1:], strict=False):
            if before < after:
                needs[after].add(before)
        needed_by: list[list[int]] = [[] for _ in steps]
        for at, read in enumerate(reads):
            for each in read:
                readers.setdefault(each, set()).add(at)
            for need in needs[at]:
                needed_by[need].append(at)
        self._owned.update(node for node in place if self._policy.owns(node))
        wanted = [self._wanted(step) for step in steps]
        ready = [at for at, need in enumerate(needs) if not need]
        waiting: list[int] = []
        block = []
        while ready or waiting:
            at = heapq.heappop(ready) if ready else waiting.pop(0)
            patient = bool(ready) or (bool(waiting) and at > waiting[0])
            if patient and any(readers[each] - {at, -1} for _, each in wanted[at]):
                waiting.append(at)
                continue
            _give(steps[at], [pair for pair in wanted[at] if readers[pair[1]] == {at}])
            block.append(steps[at])
            for each in reads[at]:
                readers[each].discard(at)
            for later in needed_by[at]:
                needs[later].discard(at)
                waiting += [] if needs[later] else [later]
            while waiting:
                heapq.heappush(ready, waiting.pop())
        return block

    def _wanted(self, step: Step) -> list[tuple[Node, Node]]:
        """Return each node of a step with each owned value whose storage it could take."""
        if isinstance(step, Repeat):
            loop, policy = Loop.of(step.node), self._policy.turn_policy(step.node)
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
            return node not in self._steps and bool(self._spelt(node))

        def is_spare(donor: Node, node: Node) -> bool:
            """Selects of one branch are written in turn, so none may read what another took."""
            others = [x for x in defined(step) if x.rank and x is not node]
            arms = [arm for other in others for arm in other.args[1:]]
            return donor in node.args[1:] and donor not in self._reads(arms)

        wanted = [
            (node, donor)
            for node in defined(step)
            for donor in self._policy.donors(node, is_inline)
            if donor in self._owned and (isinstance(step, Compute) or is_spare(donor, node))
        ]
        if isinstance(step, Branch):  # the last pair for a select wins
            wanted[:0] = [(x, donor) for x in step.selects for donor in self._lent(step, x)]
        return wanted


def _give(step: Step, donors: list[tuple[Node, Node]]) -> None:
    if isinstance(step, Repeat):
        step.donors = {donor for _, donor in donors}
    elif isinstance(step, Branch):
        step.donors = dict(donors)
    elif donors:
        step.donor = donors[0][1]


def defined(step: Step) -> list[Node]:
    return step.selects if isinstance(step, Branch) else [step.node]


def nested(block: Block) -> list[Step]:
    """Return every step of a block, at any depth."""
    steps: list[Step] = []
    for step in block:
        inside = (
            ()
            if isinstance(step, Compute)
            else step.arms if isinstance(step, Branch) else (step.test, step.body)
        )
        steps += [step, *(each for inner in inside for each in nested(inner))]
    return steps
