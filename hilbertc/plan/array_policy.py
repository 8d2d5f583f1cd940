"""How steps are shaped for NumPy, which runs a whole batch through each statement."""

from collections.abc import Callable, Sequence

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operands import Select
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.ir.scopes import is_bound_in
from hilbertc.plan.in_place import changed_in_place, tables_under
from hilbertc.plan.inputs import OWNERS, live_inputs
from hilbertc.plan.windows import window_of

_DEEPEST_TERM = 3
_PLAIN_NUMBERS = frozenset({Op.CONST, Op.SIZE, Op.COUNTER, Op.INDEX})


class ArrayPolicy:
    """Stores each binder, and what is named, shared or deep."""

    def __init__(self, function: Function) -> None:
        self._names, self._binders = function.names, _binders_under(function.roots)
        self._owned = changed_in_place(function.roots)
        # A fixed point's loop estimates its error in only a few of its iterations.
        loops = (Loop.of(x) for x in walk.ordered(function.roots) if x.op == Op.LOOP)
        self._seldom = {x for each in loops if each.is_fixed_point for x in each.nexts}

    def inputs(self, node: Node) -> list[Node]:
        return list(window_of(node) or live_inputs(node))

    def is_free(self, node: Node) -> bool:
        if node.linear is None or not all(arg.op in _PLAIN_NUMBERS for arg in node.args):
            return node.op == Op.CONST
        # A shifted index is left for its reader to print, which may then take a slice.
        return len(node.linear[0]) == 1 or bool(node.indices)

    def is_stored(self, node: Node, users: Sequence[Node], depth: int) -> bool:
        if node.op in BINDERS:
            return True
        if node.op == Op.BROADCAST and all(user.op in ENTRYWISE for user in users):
            return depth > 2 * _DEEPEST_TERM
        if node.op == Op.NE and depth == 1 and all(map(_is_masked_product, users)):
            return any(map(self.owns, node.args))
        # A part of a named value may be a little deeper, as that value has a statement anyway.
        is_part = users[0] is not node and users[0] in self._names and users[0].op in ENTRYWISE
        deepest = _DEEPEST_TERM + is_part
        if len(users) > 1 or depth > deepest or any(map(self.owns, (node, *node.args))):
            return True
        if users[0] is node:
            return _is_masked_product(node)  # so that it runs only if its arm is taken
        is_named = node in self._names and depth > 1
        is_hoisted = users[0].op in OWNERS and not _is_body_of(users[0], node)
        return is_named or is_hoisted or node.op == Op.SAMPLER or _is_worth_keeping(node, users[0])

    def is_branch(self, select: Node) -> bool:
        condition, *arms = Select.of(select)
        if select in self._seldom or (select.rank and all(arm.rank for arm in arms)):
            return True
        operands = [x for arm in arms if arm.op != Op.GATHER for x in arm.args]
        return any(x.rank for x in operands) or bool(
            self._binders[select] - self._binders[condition]
        )

    def donors(self, node: Node, is_inline: Callable[[Node], bool]) -> Sequence[Node]:
        return [x for x in tables_under(node) if x.kind is node.kind] if self.owns(node) else ()

    def owns(self, node: Node) -> bool:
        return node.op == Op.SCATTER or node in self._owned


def _is_masked_product(node: Node) -> bool:
    """Such a product cannot use BLAS, and so is slow beside the making of its mask."""
    return node.op == Op.EINSUM and len(node.args) > 2


def _binders_under(roots: Sequence[Node]) -> dict[Node, frozenset[Node]]:
    """Return, for each node, the nearest binders and loops that it reads, and are not hoisted."""
    found: dict[Node, frozenset[Node]] = {}
    for node in walk.ordered(roots):
        inside = (x for x in node.args if _depth(x) == _depth(node))
        below = frozenset[Node]().union(*(found[x] for x in inside))
        found[node] = frozenset([node]) if node.op in OWNERS else below
    return found


def _depth(node: Node) -> tuple[int, int]:
    return max(node.loops, default=-1), max(node.indices, default=-1)


def _is_body_of(owner: Node, node: Node) -> bool:
    return owner.op in BINDERS and node in Binder.of(owner).body and is_bound_in(node, owner)


def _is_worth_keeping(node: Node, user: Node) -> bool:
    """Return whether a value in a binder stays the same through a loop, and its user does not."""
    is_shift = node.linear is not None and any(arg.op == Op.INDEX for arg in node.args)
    return bool(node.indices) and not user.loops <= node.loops and not is_shift
