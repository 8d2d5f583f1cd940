"""Keeping every size the same for all the instances that run together."""

from dataclasses import replace

from hilbertc.ir import walk
from hilbertc.ir.nodes import Batching, Function, Node


def can_be_a_size(count: Node, unbatched: frozenset[str]) -> bool:
    """Return whether a count is the same for every iteration and every instance of a batch."""
    return count.varies <= unbatched and not count.loops


def with_batching_for(function: Function, version: Function) -> Function:
    """Run one by one the instances of a parameter that decides a size, as of a version's tape."""
    nodes = walk.ordered(version.roots)
    deciding = {name for node in nodes for size in node.shape for name in size.varies}
    parameters = tuple(
        (
            replace(x, batching=Batching.LOOPED)
            if x.batching is Batching.FREE and x.name in deciding
            else x
        )
        for x in function.parameters
    )
    return replace(function, parameters=parameters)
