"""Finding what a binder inside a loop would work out afresh in each iteration.

Hoisting cannot take such a value out of the loop, as it reads the binder's index. So each chunk
keeps it from the first iteration on: see `templates/runtime/memo.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hilbertc.ir import walk
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import EFFECTS, Op
from hilbertc.plan.steps import Block, Step, defined, nested

# These must run in each iteration, or give a value that may be changed in place.
_NEVER_KEPT = EFFECTS | {Op.SCATTER, Op.SAMPLER}


@dataclass
class Memo:
    """The `_Memo` of a loop. It gets a name once some index has a use for it."""

    loop: Node
    hint: str
    name: str = ""
    uses: int = 0

    def is_steady(self, node: Node) -> bool:
        return node.loops <= self.loop.loops

    def divide(self, block: Block) -> tuple[Block, Block]:
        """Return the steps that need run only in the first iteration, and the rest."""
        once: Block = []
        always: Block = []
        fresh: set[Node] = set()
        for step in block:
            if self._runs_once(step, fresh):
                once.append(step)
            else:
                always.append(step)
                fresh.update(defined(step))
        return once, always

    def _runs_once(self, step: Step, fresh: set[Node]) -> bool:
        nodes = [node for each in nested([step]) for node in defined(each)]
        if any(node.op in _NEVER_KEPT for node in nodes):
            return False
        if not all(map(self.is_steady, defined(step))):
            return False
        return fresh.isdisjoint(walk.ordered(nodes, lambda x: x.args if x.indices else ()))


def longest_lived(memos: Sequence[Memo], nodes: Sequence[Node]) -> Memo:
    """Of the memos of nested loops, return the outermost that can keep all that the last can."""
    steady = [node for node in nodes if node.indices and memos[-1].is_steady(node)]
    return next(memo for memo in memos if all(map(memo.is_steady, steady)))
