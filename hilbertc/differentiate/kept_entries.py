"""Finding an entry of a fixed point that f merely keeps, as `if x > v then x else v` keeps v.

Any nearby value of such an entry would be a fixed point too, so the implicit function theorem says
nothing of it. Its series is all zeros, and converges at once. That is right for an entry that has
stayed at its start, as the value of an absorbing state does. But one that an earlier iteration has
moved, such as a distance in Bellman and Ford's method, got its derivative in that iteration.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from hilbertc.differentiate.terms import summed
from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

_CHOICES = frozenset({Op.SELECT, Op.MIN, Op.MAX, Op.MOST, Op.LEAST, Op.REDUCE})
_REARRANGEMENTS = frozenset({Op.GATHER, Op.SCATTER, Op.BUILD, Op.STACK, Op.BROADCAST, Op.MARK})
_UNSCALED = _CHOICES | _REARRANGEMENTS | {Op.ADD, Op.SUB, Op.NEG, Op.LOOP, Op.RESULT}


def any_kept_after_moving(
    starts: Sequence[Node],
    unknowns: Sequence[Node],
    images: Sequence[Node],
    linear_part: Callable[[Sequence[Node]], list[Node]],
) -> Node:
    """Return whether f′ hands back some entry of a random tangent, which is not at its start."""
    if not _may_keep(unknowns, images):
        return FALSE
    probes = [_scrambled(at, each.shape) for at, each in enumerate(unknowns)]
    found = []
    for start, unknown, probe, image in zip(
        starts, unknowns, probes, linear_part(probes), strict=True
    ):
        is_lost = build.both([apply(Op.EQ, image, probe), apply(Op.NE, unknown, start)])
        found.append(build.mask(summed(is_lost, ())))
    return reduce(lambda a, b: apply(Op.OR, a, b), found)


def _may_keep(unknowns: Sequence[Node], images: Sequence[Node]) -> bool:
    """Return whether an unknown reaches an image through a choice, with no factor on the way."""
    passing, chosen = set(unknowns), set[Node]()
    for node in walk.ordered(images, lambda x: x.args if x.op in _UNSCALED else ()):
        if node.op in _UNSCALED and not passing.isdisjoint(node.args):
            passing.add(node)
        if node in passing and (
            node.op in (*_CHOICES, Op.LOOP) or not chosen.isdisjoint(node.args)
        ):
            chosen.add(node)
    return not chosen.isdisjoint(images)


def _scrambled(seed: int, shape: Sequence[Node]) -> Node:
    """Return a tensor in which no entry is like another, or like a mean of others."""
    state = build.broadcast(build.const(seed + 1), shape)
    for axis, size in enumerate(shape):
        state = apply(Op.MIX, state, build.broadcast(apply(Op.IOTA, size), shape, [axis]))
    return build.number(apply(Op.TOP, state)) if shape else build.const(1 / (seed + 3.5))
