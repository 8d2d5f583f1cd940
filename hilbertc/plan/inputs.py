"""What each node needs to have been computed before it."""

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import BINDERS, EFFECTS, Op
from hilbertc.ir.scopes import body_of, is_bound_in, start_of
from hilbertc.memoising import kept_on_its_argument
from hilbertc.plan.steps import Policy

LEAVES = frozenset({Op.CONST, Op.SIZE, Op.PARAM, Op.COUNTER, Op.CARRIED, Op.ACTIVE, Op.INDEX})
OWNERS = BINDERS | {Op.LOOP}


def live_inputs(node: Node) -> list[Node]:
    """Return a node's operands, with the condition on an effect taken apart."""
    if node.op in LEAVES:
        return []
    live, *rest = (*start_of(node), *body_of(node)) if node.op in OWNERS else node.args
    return [*build.conjuncts(live), *rest] if node.op in EFFECTS | BINDERS else [live, *rest]


def invariants(owner: Node, policy: Policy, with_start: bool = False) -> list[Node]:
    """Return what the inside of a loop or a binder reads that is computed before it.

    `with_start` adds what its count, its condition and its first values read. The sizes of every
    tensor that is met are among the results.
    """
    found = _invariants_so_far(policy)
    if (owner, with_start) not in found:
        found[owner, with_start] = _invariants(owner, policy, with_start)
    return list(found[owner, with_start])


@kept_on_its_argument
def _invariants_so_far(_: Policy) -> dict[tuple[Node, bool], list[Node]]:
    return {}


def _invariants(owner: Node, policy: Policy, with_start: bool) -> list[Node]:
    def is_inside(node: Node) -> bool:
        is_listed = node.op in EFFECTS and node.op != Op.LOOP
        return is_listed or is_bound_in(node, owner) or policy.is_free(node)

    def inputs(node: Node) -> list[Node]:
        if not is_inside(node):
            return list(node.shape)
        if node.op in OWNERS:
            return [*invariants(node, policy, with_start=True), *node.shape]
        return [*live_inputs(node), *node.shape]

    roots = live_inputs(owner) if with_start else body_of(owner)
    variables = Loop.of(owner).variables if owner.op == Op.LOOP else ()
    return [node for node in walk.ordered([*roots, *variables], inputs) if not is_inside(node)]


def owner_inputs(owner: Node, policy: Policy) -> list[Node]:
    """Return what must be computed before a loop or a binder."""
    live, count, *firsts = start_of(owner)
    return [*build.conjuncts(live), count, *invariants(owner, policy), *firsts]
