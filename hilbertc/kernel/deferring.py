"""Marking the large arms of branches, so that each is built only if it is taken.

A solver holds careful methods that most calls never reach, and they would take most of the time
that its first call waits for LLVM.
"""

from collections.abc import Iterable
from dataclasses import replace

from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Constant, Variable
from hilbertc.kernel.statements import Code, Deferred, For, If, Kernel, Let, Order, Statement

# An arm of fewer statements is built sooner than it could be put off.
_LARGE_ARM = 80


def with_deferred_arms(kernel: Kernel) -> Kernel:
    given = (each for each in kernel.inputs.values() if isinstance(each, Variable))
    return replace(kernel, body=_Deferrer(given).block(kernel.body)[0])


class _Deferrer:
    def __init__(self, given: Iterable[Variable]) -> None:
        self._assigned = set(given)

    def block(self, code: Code) -> tuple[Code, int]:
        """Return changed code, and how many of its statements are built along with it."""
        result: list[Statement] = []
        size = 0
        for statement in code:
            if isinstance(statement, If):
                changed, own = self._branch(statement)
            elif isinstance(statement, For) and statement.order is Order.ITERATIONS:
                body, own = self.block(statement.body)
                changed = (replace(statement, body=body),)
            else:
                changed, own = (statement,), walk.length((statement,))
                self._assigned.update([statement.variable] if isinstance(statement, Let) else ())
            result += changed
            size += own
        return tuple(result), size

    def _branch(self, branch: If) -> tuple[Code, int]:
        before, arms, size = set(self._assigned), [], 1
        for arm in walk.blocks_of(branch):
            code, own = self.block(arm)
            is_deferred = own >= _LARGE_ARM and _keeps_its_memory(code)
            arms.append((Deferred(code),) if is_deferred else code)
            size += 1 if is_deferred else own
        changed = If(branch.condition, *arms)
        if not any(isinstance(each, Deferred) for arm in arms for each in arm[:1]):
            return (changed,), size
        # The type of what an arm gives must be known before the arm is built.
        otherwise = walk.writes(branch.otherwise) - before
        results = (x for x in walk.assigned(branch.then) if x in otherwise)
        return (*(Let(x, Constant(0, x.kind)) for x in results), changed), size


def _keeps_its_memory(arm: Code) -> bool:
    """Return whether an arm gives none of its scratch, which ends with it, to an outer buffer."""
    return walk.swapped(arm).issubset(walk.declared(arm))
