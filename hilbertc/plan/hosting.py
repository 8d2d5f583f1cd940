"""Deciding which loops of the Numba target stay in Python, with kernels inside them.

A kernel runs one instance on one thread, and must be compiled whole before it starts. So a loop
whose iterations are large is better left in Python: each comprehension in it then has every core,
and only the parts that are reached get compiled.
"""

from collections import Counter
from collections.abc import Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.ir.primitives import PRIMITIVES
from hilbertc.ir.scopes import outside_inputs
from hilbertc.plan.products import product_of

_RAGGED_TERMS = 3  # a guess at a count that differs from entry to entry
_ARRAY_OPERATIONS = frozenset({*ENTRYWISE, Op.EINSUM, Op.GATHER})


def always_hosted(roots: Sequence[Node]) -> frozenset[int]:
    """Return the loops that run a few large iterations, until some test holds."""
    loops = [node for node in walk.ordered(roots) if node.op == Op.LOOP and not node.indices]
    hosted: set[int] = set()
    for node in reversed(loops):  # outer loops come first
        loop = Loop.of(node)
        if loop.go is not build.TRUE and node.loops <= hosted and _does_much(loop):
            hosted.add(loop.id)
    return frozenset(hosted)


def _does_much(loop: Loop) -> bool:
    """Return whether an iteration solves a linear system, or runs several loops over tables."""
    iteration = _iteration_of(loop)
    inner = [Loop.of(each) for each in iteration if each.op == Op.LOOP and not each.indices]
    sweeps = [each for each in inner if each.go is not build.TRUE and shareable_work(each)]
    return len(sweeps) > 1 or any(each.op == Op.SOLVE for each in iteration)


def shareable_work(loop: Loop) -> Counter[tuple[Node, ...]]:
    """Return the operations in an iteration that threads could share, as Σ factor · Π counts."""
    work: Counter[tuple[Node, ...]] = Counter()
    for node in _iteration_of(loop):
        if node.op in BINDERS and not node.indices and not Binder.of(node).count.loops:
            work += _work_of(Binder.of(node))
    return Counter({counts: n for counts, n in work.items() if any(map(_may_be_large, counts))})


def array_work(loop: Loop) -> Counter[tuple[Node, ...]]:
    """Return the operations of an iteration that would each be a pass of NumPy."""
    return Counter(
        PRIMITIVES[node.op].cost(node)
        for node in _iteration_of(loop)
        if max(node.loops) == loop.id and not node.indices
        if node.op in _ARRAY_OPERATIONS and not product_of(node)
    )


def _may_be_large(count: Node) -> bool:
    return count.constant is None or count.constant > 1000


def _iteration_of(loop: Loop) -> list[Node]:
    def is_inside(node: Node) -> bool:
        return max(node.loops, default=-1) >= loop.id

    return list(
        filter(is_inside, walk.ordered(loop.iteration, lambda x: x.args if is_inside(x) else ()))
    )


def _work_of(binder: Binder) -> Counter[tuple[Node, ...]]:
    def inputs(node: Node) -> Sequence[Node]:
        if binder.level not in node.indices:
            return ()
        return outside_inputs(node) if node.op in BINDERS else node.args

    each: Counter[tuple[Node, ...]] = Counter()
    for node in walk.ordered(binder.body, inputs):
        if node.op in BINDERS and binder.level in node.indices:
            each += _work_of(Binder.of(node))
        elif binder.level in node.indices:
            each[PRIMITIVES[node.op].cost(node)] += 1
    if binder.count.indices or binder.count.loops:
        return Counter({counts: n * _RAGGED_TERMS for counts, n in each.items()})
    return Counter({(binder.count, *counts): n for counts, n in each.items()})
