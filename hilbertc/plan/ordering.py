"""Ordering the steps of one block, so that as many as possible overwrite an operand.

An update is cheap only if it may take its operand's storage, which it can once every other reader
of that operand has run. So a step that would like to overwrite a value waits while any other step
is ready. If all are waiting, one that would not have to copy goes first, or else one that would
copy a row rather than a table. Binders that share an index are first joined into one step, unless
one needs the other.
"""

import heapq
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.plan.steps import Block, Branch, Compute, Each, Repeat, Step, defined

# A node that a step evaluates, and an owned value whose storage it could take.
Wish = tuple[Node, Node]
_AFTER_THE_BLOCK = -1
_MOST_PARTNERS = 4


@dataclass
class _Task:
    step: Step
    reads: set[Node]
    needs: set[int]  # the tasks that must come before it


def in_order(
    steps: Sequence[Step],
    reads: Sequence[Collection[Node]],
    effects: Sequence[Node],
    kept: Collection[Node],
    wishes: Callable[[Step], list[Wish]],
) -> Block:
    """Order steps that are given in one valid order, each with the stored values that it reads.

    `effects` keep their order, and the values in `kept` are still read after the block.
    """
    place = {node: at for at, step in enumerate(steps) for node in defined(step)}
    tasks = {
        at: _Task(step, set(read), {place[each] for each in read if each in place})
        for at, (step, read) in enumerate(zip(steps, reads, strict=True))
    }
    chain = [place[effect] for effect in effects if effect in place]
    for before, after in zip(chain, chain[1:], strict=False):
        if before < after:
            tasks[after].needs.add(before)
    _join_binders(tasks)
    return _patiently(tasks, kept, wishes)


def _join_binders(tasks: dict[int, _Task]) -> None:
    """Join each binder to the earlier one that shares most of its work, or else to the latest."""
    earlier: dict[Node, list[int]] = {}
    for at, task in list(tasks.items()):
        if not isinstance(step := task.step, Each):
            continue
        others = earlier.setdefault(step.index, [])
        # Two effects are never joined, as they would interleave: the later needs the earlier.
        free = [x for x in others[-_MOST_PARTNERS:] if not _is_needed(x, at, tasks)]
        if not free:
            others.append(at)
            continue
        first = _sharing_most(step, free, tasks)
        if _is_needed(at, first, tasks):
            continue
        joined = tasks[first]
        assert isinstance(joined.step, Each)
        joined.step.nodes += step.nodes
        joined.reads |= task.reads
        joined.needs |= task.needs
        del tasks[at]
        for other in tasks.values():
            if at in other.needs:
                other.needs = other.needs - {at} | {first}


def _sharing_most(step: Each, others: list[int], tasks: dict[int, _Task]) -> int:
    def work(each: Step) -> set[Node]:
        return {x for node in defined(each) for x in Binder.of(node).dependants()}

    if len(others) == 1:
        return others[0]
    own = work(step)
    return max(reversed(others), key=lambda at: len(own & work(tasks[at].step)))


def _is_needed(wanted: int, by: int, tasks: dict[int, _Task]) -> bool:
    seen, work = {by}, [by]
    while work and wanted not in seen:
        fresh = tasks[work.pop()].needs - seen
        seen |= fresh
        work += fresh
    return wanted in seen


def _patiently(
    tasks: dict[int, _Task], kept: Collection[Node], wishes: Callable[[Step], list[Wish]]
) -> Block:
    readers: dict[Node, set[int]] = {each: {_AFTER_THE_BLOCK} for each in kept}
    needed_by: dict[int, list[int]] = {at: [] for at in tasks}
    for at, task in tasks.items():
        for each in task.reads:
            readers.setdefault(each, set()).add(at)
        for need in task.needs:
            needed_by[need].append(at)
    wished = {at: wishes(task.step) for at, task in tasks.items()}
    ready = [at for at, task in tasks.items() if not task.needs]
    waiting: list[int] = []
    block = []
    while ready or waiting:
        if ready:
            at = heapq.heappop(ready)
            if any(readers[donor] - {at, _AFTER_THE_BLOCK} for _, donor in wished[at]):
                waiting.append(at)
                continue
        else:
            at = min(waiting, key=lambda x: (_axes_copied(tasks[x].step, wished[x]), x))
            waiting.remove(at)
        _grant(tasks[at].step, [wish for wish in wished[at] if readers[wish[1]] == {at}])
        block.append(tasks[at].step)
        for each in tasks[at].reads:
            readers[each].discard(at)
        for later in needed_by[at]:
            tasks[later].needs.discard(at)
            if not tasks[later].needs:
                waiting.append(later)
        while waiting:
            heapq.heappush(ready, waiting.pop())
    assert len(block) == len(tasks), "some steps wait for one another"
    return block


def _axes_copied(step: Step, wishes: list[Wish]) -> int:
    """Return the rank of what a step copies if it gets no storage, or 0 if it writes elsewhere."""
    would_copy = not isinstance(step, Compute) or step.node.op == Op.SCATTER
    return max(donor.rank for _, donor in wishes) if would_copy else 0


def _grant(step: Step, wishes: list[Wish]) -> None:
    if isinstance(step, Repeat):
        step.donors = {donor for _, donor in wishes}
    elif isinstance(step, Branch):
        step.donors = dict(wishes)
    elif isinstance(step, Compute) and wishes:
        step.donor = wishes[0][1]
