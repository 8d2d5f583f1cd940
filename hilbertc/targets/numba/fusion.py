"""Finding the sums that a kernel need not store, such as the one in `most(r + einsum(…))`."""

from collections.abc import Collection, Mapping, Sequence

from hilbertc.ir import build
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.plan.steps import Block, Compute
from hilbertc.targets.numba.scalar_terms import is_matrix_product, max_plus_operands

Users = Mapping[Node, Sequence[Node]]


def fused_sums(block: Block, users: Users) -> set[Node]:
    """Return the einsums whose entries are each read once, by an extreme in the very next step.

    No step comes between, so nothing that such a sum reads can have been overwritten.
    """
    computed = {step.node for step in block if isinstance(step, Compute)}
    return {
        step.node
        for step, after in zip(block, block[1:], strict=False)
        if isinstance(step, Compute) and isinstance(after, Compute)
        if step.node.op == Op.EINSUM and step.node.rank and not is_matrix_product(step.node)
        if after.node.op in (Op.MOST, Op.LEAST, Op.ARGMAX)
        if _feeds_only(step.node, after.node, users, computed)
    }


def _feeds_only(node: Node, extreme: Node, users: Users, computed: Collection[Node]) -> bool:
    (x,) = extreme.args
    while node is not x:
        user, *others = users[node]
        is_transpose = (
            user.op == Op.BROADCAST and user.args[0] is node and not build.stretches(user)
        )
        is_in_step = user.op in ENTRYWISE and user.shape == node.shape
        if others or user in computed or user is node or user.rank != node.rank:
            return False
        if not (is_transpose or is_in_step):
            return False
        node = user
    one_pass = (Op.LEAST,) if extreme.op == Op.LEAST else (Op.MOST, Op.ARGMAX)
    return not max_plus_operands(x) and all(
        each.op in one_pass and each in computed for each in users[x]
    )
