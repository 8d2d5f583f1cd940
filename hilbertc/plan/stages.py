"""Cutting a doorway into stages, each of which is one kernel.

A kernel does all of its stage for each instance of a batch. So work is put in one stage only if it
depends on the same arguments, or is too small to matter: a table that a million episodes share is
then made once. A stage also ends where the host needs one of its values, and each outermost loop
has a stage to itself.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import EFFECTS, Op
from hilbertc.ir.primitives import PRIMITIVES
from hilbertc.plan.host import (
    constant_volume,
    follows_a_product,
    is_for_a_library,
    is_scalar_arithmetic,
)
from hilbertc.plan.inputs import OWNERS, live_inputs, owner_inputs
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.schedule import schedule
from hilbertc.plan.steps import Block, Branch, Compute, Repeat, Stage, Step, defined, nested

# So many operations cost less, even for each instance, than a kernel of their own would.
_LIGHT_WORK = 400
_ENTRIES_COPIED_AT_ONCE = 8
_GIVEN = frozenset({Op.PARAM, Op.SIZE})


def staged(function: Function, policy: KernelPolicy) -> Block:
    """Return the host's steps: stages, branches with stages in their arms, and its own work."""
    return _Cutter(function, policy).block(schedule(function.roots, policy), function.results, ())


@dataclass(eq=False)
class _Work:
    """Steps that stay together, the values that they store, and the stored ones that they read."""

    steps: Block
    stores: set[Node]
    reads: dict[Node, None]
    varies: frozenset[str]
    is_light: bool = False
    is_on_host: bool = False
    has_loop: bool = field(init=False)
    has_effect: bool = field(init=False)

    def __post_init__(self) -> None:
        self.has_loop = any(node.op == Op.LOOP for node in self.stores)
        self.has_effect = any(node.op in EFFECTS for node in self.stores)


class _Cutter:
    def __init__(self, function: Function, policy: KernelPolicy) -> None:
        nodes = walk.ordered(function.roots)
        self._policy, self._results = policy, function.results
        self._batched, self._sizes = function.batched, policy.sizes
        totals = [node for node in nodes if node.op == Op.OVERALL]
        towards_sizes = walk.ordered(
            [*self._sizes, *(node.args[0] for node in totals)],
            lambda x: x.args * is_scalar_arithmetic(x),
        )
        self._on_host = {*filter(is_scalar_arithmetic, towards_sizes), *totals}
        self._ends: dict[Node, list[Node]] = {}
        for node in nodes:
            if node.op == Op.RESULT:
                self._ends.setdefault(node.args[0], []).append(node)

    def block(self, block: Block, roots: Sequence[Node], known: Collection[Node]) -> Block:
        """Cut a block, after which the host reads some roots. It has what is `known` already."""
        stored, works = set(known), []
        for step in self._loosened(block):
            for part in (*self._lengths_before(step, stored), step):
                works.append(self._work_of(part, stored))
                stored |= works[-1].stores
        wanted = self._reads(roots, stored)
        # A doorway's results get the whole batch's axes anyway.
        returned = set(roots) if roots is self._results else set()
        while True:
            groups = self._grouped(works)
            if not (spread := [*_spread_over_the_batch(groups, set(wanted) - returned)]):
                break
            for each in spread:
                each.is_light = False
        return [*self._steps(groups, wanted, returned, set(known))]

    def _is_called(self, node: Node) -> bool:
        return is_for_a_library(node, self._policy.target)

    def _lengths_before(self, step: Step, stored: Collection[Node]) -> list[Step]:
        """Work out the lengths of a branch's values first, as later kernels must be told them."""
        selects = step.selects if isinstance(step, Branch) else ()
        lengths = dict.fromkeys(x for each in selects for x in each.shape if x in self._sizes)
        missing = (x for x in lengths if x not in stored and x.op not in _GIVEN)
        return [Compute(x) for x in missing if not self._policy.is_free(x)]

    def _loosened(self, block: Block) -> Block:
        """Drop loops' results, which go with their loops, and free what the host must work out."""
        steps: Block = []
        for step in block:
            if not isinstance(step, Compute):
                steps.append(step)
            elif step.node.op != Op.RESULT:
                operands = self._loosened(step.operands)
                nodes = [node for each in nested(operands) for node in defined(each)]
                if any(x.op == Op.LOOP or x in self._sizes or self._is_called(x) for x in nodes):
                    steps, operands = steps + operands, []
                steps.append(replace(step, operands=operands))
        return steps

    def _steps(
        self,
        groups: list[list[_Work]],
        wanted: Collection[Node],
        returned: Collection[Node],
        known: set[Node],
    ) -> Iterator[Step]:
        inner = set[Node]().union(*_read_later(groups, ()))
        for group, later in zip(groups, _read_later(groups, wanted), strict=True):
            stores = [x for work in group for step in work.steps for x in defined(step)]
            if not group[0].is_on_host:
                reads = dict.fromkeys(x for work in group for x in work.reads)
                given = [x for x in reads if x in known or x.op in _GIVEN]
                yield Stage(
                    [step for work in group for step in work.steps],
                    [x for x in given if x.op not in EFFECTS],
                    [x for x in stores if x in later and x.op not in EFFECTS],
                    frozenset(x for x in stores if x in returned and x not in inner),
                )
            elif isinstance(step := group[0].steps[0], Branch):
                then, otherwise = (
                    self.block(arm, [x.args[at] for x in step.selects], known)
                    for at, arm in enumerate(step.arms, 1)
                )
                yield Branch(step.selects, (then, otherwise))
            else:
                yield Compute(stores[0])
            known.update(stores)

    def _inputs(self, node: Node) -> list[Node]:
        own = owner_inputs(node, self._policy) if node.op in OWNERS else live_inputs(node)
        return [*own, *node.shape]

    def _reached(self, roots: Sequence[Node], stored: Collection[Node]) -> list[Node]:
        def inputs(node: Node) -> Sequence[Node]:
            return node.shape if node in stored else self._inputs(node)

        return walk.ordered(roots, inputs)

    def _reads(self, roots: Sequence[Node], stored: Collection[Node]) -> dict[Node, None]:
        reached = self._reached(roots, stored)
        return dict.fromkeys(x for x in reached if x in stored or x.op in _GIVEN)

    def _work_of(self, step: Step, stored: set[Node]) -> _Work:
        nodes, inner = list(defined(step)), list[_Work]()
        if isinstance(step, Branch):
            step = replace(step, arms=tuple(map(self._loosened, step.arms)))  # type: ignore[arg-type]
            for arm in step.arms:
                known = set(stored)
                for each in arm:
                    inner.append(self._work_of(each, known))
                    known |= inner[-1].stores
        ends = self._ends.get(nodes[0], []) if isinstance(step, Repeat) else []
        reads = self._reads(nodes, stored) | {x: None for work in inner for x in work.reads}
        varies = frozenset(self._batched.intersection(x for node in nodes for x in node.varies))
        work = _Work(
            [step, *map(Compute, ends)],
            {*nodes, *ends},
            {x: None for x in reads if x in stored or x.op in _GIVEN},
            varies.union(*(each.varies for each in inner)),
        )
        work.has_effect |= any(each.has_effect for each in inner)
        cost = math.inf if work.has_loop else _cost(nodes, stored)
        work.is_light = cost <= _LIGHT_WORK and all(each.is_light for each in inner)
        work.is_on_host = any(
            each.is_on_host
            or each.has_loop
            or not self._sizes.isdisjoint(each.stores)
            or not (each.is_light or each.varies == work.varies)
            for each in inner
        ) or any(self._is_for_the_host(node, work) for node in nodes)
        # The host can pass on a table that a kernel would have to copy.
        kept = step.donors if isinstance(step, Branch) else {}
        tables = (x for x in nodes if _chooses_a_table(x) and not follows_a_product(kept.get(x, x)))
        arms = (arm for x in tables for arm in x.args[1:] if arm.rank)
        if not work.is_light and any(arm in stored or arm.op == Op.PARAM for arm in arms):
            work.is_on_host = True
        return work

    def _is_for_the_host(self, node: Node, work: _Work) -> bool:
        """Arithmetic on sizes is for the host too, as are the checks that they agree."""
        if node in self._on_host or self._is_called(node):
            return True
        is_scalar = is_scalar_arithmetic(node) or node.op == Op.CHECK
        step = work.steps[0]
        if not is_scalar or work.varies or not isinstance(step, Compute) or step.operands:
            return False
        is_at_hand = all(x.op in _GIVEN or x in self._on_host for x in work.reads)
        if is_at_hand and not any(x.rank for x in (*work.reads, *node.args)):
            self._on_host.add(node)
        return node in self._on_host

    def _grouped(self, works: list[_Work]) -> list[list[_Work]]:
        """Return the stages, and alone between them each step of the host's."""
        groups: list[list[_Work]] = []
        stage: list[_Work] = []
        stores: set[Node] = set()
        for work in works:
            needed = stores.intersection(work.reads)
            if work.is_on_host:  # it goes before the open stage if it can
                ends = needed or (work.has_effect and any(each.has_effect for each in stage))
            else:
                ends = not self._sizes.isdisjoint(needed) or not _may_join(stage, work)
            if ends and stage:
                groups.append(stage)
                stage, stores = [], set()
            if work.is_on_host:
                groups.append([work])
            else:
                stage.append(work)
                stores |= work.stores
        return [*groups, stage] if stage else groups


def _spread_over_the_batch(groups: list[list[_Work]], wanted: Collection[Node]) -> Iterator[_Work]:
    """Yield the light work whose tensors would be kept for each instance, though equal."""
    for group, later in zip(groups, _read_later(groups, wanted), strict=True):
        varies = frozenset[str]().union(*(work.varies for work in group))
        for work in group:
            if work.varies != varies and any(x.rank for x in work.stores & later):
                yield work


def _chooses_a_table(node: Node) -> bool:
    return node.op == Op.SELECT and bool(node.rank) and not node.args[0].rank


def _read_later(groups: list[list[_Work]], wanted: Collection[Node]) -> list[set[Node]]:
    """Return, for each group, its values that are read after it."""
    later, found = set(wanted), []
    for group in reversed(groups):
        found.append({x for work in group for x in work.stores if x in later})
        later.update(x for work in group for x in work.reads)
    return found[::-1]


def _may_join(stage: list[_Work], work: _Work) -> bool:
    together = [*stage, work]
    if not (heavy := [each for each in together if not each.is_light]):
        return True
    if any(each.has_loop for each in heavy):
        # In lanes, each instance would have its own copy of a table that they all share.
        tables = (each for each in together if any(node.rank for node in each.stores))
        if heavy[1:] or any(each.varies != heavy[0].varies for each in tables):
            return False
    varies = frozenset[str]().union(*(each.varies for each in together))
    return all(each.varies == varies for each in heavy)


def _cost(roots: Sequence[Node], stored: Collection[Node]) -> float:
    """Return about how many operations some nodes take, or `inf` if that is not a constant."""
    reached = walk.ordered(roots, lambda x: () if x in stored else x.args)
    nodes = [x for x in reached if x not in stored and x.args and x.op != Op.PARAM]
    if any(node.op == Op.LOOP for node in nodes):
        return math.inf
    counts: dict[int, float] = {}
    for index in (x for x in nodes if x.op == Op.INDEX):
        counts[index.attr] = max(counts.get(index.attr, 1), constant_volume(index.args))
    total = 0.0
    for node in nodes:
        steps = constant_volume(PRIMITIVES[node.op].cost(node))
        steps += constant_volume(node.shape) / _ENTRIES_COPIED_AT_ONCE
        total += steps * math.prod(counts[each] for each in node.indices)
    return total
