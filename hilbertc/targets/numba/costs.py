"""Rough operation counts for kernels. They decide threading and how often Ctrl-C is looked for."""

from collections import Counter
from collections.abc import Callable

from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes, picked_shape, widest
from hilbertc.plan.steps import Block, Branch, Repeat
from hilbertc.targets.code import tight

# Σ coefficient · Π sizes
Cost = Counter[tuple[Node, ...]]
UNKNOWN_TURNS = 64
_PER_ENTRY = 4


def block_cost(block: Block, is_known: Callable[[Node], bool] | None = None) -> Cost:
    """Return a block's cost. Inner loops count only given a test of which counts are known."""
    cost: Cost = Counter({(): 1})
    for step in block:
        if isinstance(step, Branch):
            cost += block_cost(step.arms[0], is_known) | block_cost(step.arms[1], is_known)
        elif isinstance(step, Repeat):
            loop = Loop.of(step.node)
            cost += Counter(x.shape for x in loop.variables if x not in step.donors)
            if is_known:
                cost += loop_cost(step, is_known)
        elif step.node.op != Op.RESULT:
            cost[_iterations(step.node, step.donor is not None)] += _PER_ENTRY
    return cost


def loop_cost(step: Repeat, is_known: Callable[[Node], bool]) -> Cost:
    loop, turn = Loop.of(step.node), block_cost(step.test + step.body, is_known)
    if loop.is_counted and is_known(loop.count):
        return Counter({(loop.count, *sizes): times for sizes, times in turn.items()})
    return Counter({sizes: times * UNKNOWN_TURNS for sizes, times in turn.items()})


def _iterations(node: Node, in_place: bool) -> tuple[Node, ...]:
    if node.op == Op.EINSUM:
        return tuple(letter_sizes(node.args, node.attr[0]).values())
    if node.op == Op.SOLVE:
        return node.args[0].shape + node.shape[:1]
    if node.op == Op.SCATTER and in_place:
        return picked_shape(node, node.attr[0], node.args[3:])
    if node.op == Op.SEARCH:
        prepared = node.args[0].op == Op.SAMPLER and not node.args[0].loops
        return () if prepared else node.args[0].shape[-1:]
    if node.op in (Op.MOST, Op.LEAST, Op.ARGMAX, Op.COUNT, Op.CHECK):
        return widest(node.args)
    return node.shape


def spell_cost(cost: Cost, size: Callable[[Node], str]) -> str:
    terms = [" * ".join([str(n), *(tight(size(x), 7) for x in sizes)]) for sizes, n in cost.items()]
    return " + ".join(terms)
