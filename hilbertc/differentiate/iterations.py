"""How long a loop's tape must be.

Where only running a loop can tell, it is run once to count. If it lies in another loop, that one
keeps the greatest count, since no size may change from iteration to iteration.
"""

from collections.abc import Mapping

from hilbertc.differentiate.supply import Supply, extended, result
from hilbertc.differentiate.upper_bounds import from_zero, upper_bound
from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.nodes import Loop, Node
from hilbertc.ir.operations import Op

Sizes = Mapping[int, Node]  # of tapes, by the id of their loop
# A loop that may stop early is given a tape for all its iterations only if they are this few.
_MODEST_COUNT = 4096


def iterations_of(supply: Supply, loop: Loop) -> Node:
    """Return how many iterations a loop makes if it is live."""
    if loop.go is TRUE and loop.is_counted:
        return from_zero(loop.count)
    iterations = supply.variable(loop.id, ())
    supply.names[iterations] = "iterations"
    counting = extended(loop, [(iterations, ZERO, apply(Op.ADD, iterations, ONE))])
    return apply(Op.NATURAL, result(build.loop(counting), iterations))


def tape_size(loop: Loop, iterations: Node) -> Node | None:
    if loop.is_counted and (loop.count.high <= _MODEST_COUNT or loop.count.op == Op.SIZE):
        return upper_bound(loop.count)
    return upper_bound(iterations)


def inner_sizes(supply: Supply, loop: Loop) -> Sizes:
    """Return sizes for the loops in a loop's iteration that have none of their own."""
    sizes = {
        inner: upper_bound(iterations)
        for inner, iterations in _most_iterations(supply, loop).items()
    }
    return {inner: size for inner, size in sizes.items() if size}


def _most_iterations(supply: Supply, loop: Loop) -> dict[int, Node]:
    around, counts = build.loop(loop), dict[int, Node]()
    for node in walk.ordered(loop.nexts, lambda x: x.args if loop.id in x.loops else ()):
        is_here = node.loops - around.loops == {loop.id} and node.indices <= around.indices
        if node.op == Op.LOOP and is_here and not (inner := Loop.of(node)).is_fixed_point:
            counts |= _most_iterations(supply, inner)
            if not tape_size(inner, iterations := iterations_of(supply, inner)):
                counts[inner.id] = iterations
    most = {inner: supply.variable(loop.id, ()) for inner in counts}
    state = [(x, ZERO, apply(Op.MAX, x, counts[inner])) for inner, x in most.items()]
    counting = build.loop(extended(loop, state))
    return {inner: apply(Op.NATURAL, result(counting, x)) for inner, x in most.items()}
