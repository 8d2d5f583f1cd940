"""Fusing a chain of array operations outside any loop into one kernel.

NumPy would make a pass over memory for each step of `sum(exp(a · x + b) · w)`. Written with
indices it is one pass, on every core. But a kernel takes a second to compile and microseconds to
launch, so both forms are kept, and the size of the tensors chooses between them at run time.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes
from hilbertc.optimise.rules import rebuilt, with_kind
from hilbertc.plan.products import product_of
from hilbertc.plan.streams import streamed
from hilbertc.plan.unstored import REDUCTIONS, Unstored
from hilbertc.plan.volumes import volume

_FEWEST_STEPS = 3
_MOST_STEPS = 200
_LARGE = 2**16  # entries


def fuse_chains(function: Function) -> Function | None:
    """Return the function with a fused form of each chain, if it has any."""
    chains = _chains(function)
    if not chains:
        return None
    plain: dict[Node, Node] = {}

    def change(node: Node, args: list[Node]) -> Node:
        plain[node] = new = rebuilt(node, args)
        if node not in chains or new.op != node.op:
            return new
        entries = Unstored()
        inner = [plain[x] for x in chains[node] if plain[x].op == x.op]
        entries.tensors.update(inner)
        entries.tensors.update(y for x in (new, *inner) for y in x.args if y.op == Op.BROADCAST)
        fused = with_kind(entries.tensor(new, 0), new)
        return apply(Op.SELECT, _is_large(chains[node][0]), fused, new)

    return walk.updated(function, walk.transformed(function.roots, change))


def _chains(function: Function) -> dict[Node, list[Node]]:
    """Return the last step of each chain that is worth fusing, with the tensors before it."""
    users, in_kernels = walk.users(function.roots), streamed(function)
    last: dict[Node, Node] = {}  # of the chain that each step is in
    chains: dict[Node, list[Node]] = defaultdict(list)
    for node in reversed(walk.ordered(function.roots)):
        if node.loops or node.indices or node in in_kernels or not _is_step(node):
            continue
        end = _chain_for(node, users[node], last)
        if end and len(chains[end]) < _MOST_STEPS:
            last[node] = end
            chains[end].append(node)
        elif node.op != Op.BROADCAST:
            last[node] = node
    return {
        end: inner
        for end, inner in chains.items()
        if sum(map(_is_a_pass, (end, *inner))) >= _FEWEST_STEPS
        and _is_large(inner[0]) is not build.FALSE
    }


def _is_a_pass(step: Node) -> bool:
    """A mask is an eighth the size of numbers, and costs NumPy little."""
    return step.op != Op.BROADCAST and step.kind is not Kind.MASK


def _is_step(node: Node) -> bool:
    if node.op in REDUCTIONS:
        return not product_of(node)
    if node.op == Op.SELECT and not node.args[0].rank:  # a branch, of which one arm runs
        return False
    return bool(node.rank) and (node.op in ENTRYWISE or node.op == Op.BROADCAST)


def _chain_for(node: Node, users: Sequence[Node], last: Mapping[Node, Node]) -> Node | None:
    """Return the last step of the chain that alone reads a tensor, each entry about once."""
    ends = {last.get(user) for user in users}
    if node.op in REDUCTIONS or len(ends) > 1:
        return None
    return ends.pop() if all(_rank_of_work(user) == node.rank for user in users) else None


def _rank_of_work(step: Node) -> int:
    if step.op == Op.EINSUM:
        return len(letter_sizes(step.args, step.attr[0]))
    return step.args[0].rank if step.op in REDUCTIONS else step.rank


def _is_large(tensor: Node) -> Node:
    return apply(Op.LE, build.const(_LARGE), volume(tensor.shape))
