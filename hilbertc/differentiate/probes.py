"""A disturbance of a fixed point, which must die away if the point is to have a derivative.

Where f keeps a disturbance, nearby points are fixed too, and the implicit function theorem says
nothing. The chances of ending in each state of an absorbing chain are such a point, and so are the
distances of Bellman and Ford's method. They got their derivative in an early iteration. Reverse
mode's series then fails to converge, but forward mode's may be all zeros, so it sends a probe first.

The probe leaves alone what f may keep without harm: an entry that has stayed at its start, as the
value of an absorbing state does, and the total of a distribution.
"""

from collections.abc import Sequence

from hilbertc.differentiate.fixed_points import Equation, size_of
from hilbertc.differentiate.terms import masked, summed
from hilbertc.ir import build
from hilbertc.ir.build import ONE, apply, const
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

# An entry has stayed at its start if it is within so many of the last steps from it.
_FEW_STEPS = const(4)
_TINY = const(1e-300)


def probes_of(equation: Equation, start_tangents: Sequence[Node]) -> list[Node]:
    """Return a disturbance of each unknown, of about size 1. The start's own change is part of it."""
    near = apply(Op.MUL, _FEW_STEPS, equation.residual())
    unit = apply(Op.MAX, size_of(start_tangents), _TINY)
    probes = []
    for at, (start, unknown) in enumerate(zip(equation.starts, equation.unknowns, strict=True)):
        has_moved = apply(Op.LT, near, apply(Op.ABS, apply(Op.SUB, unknown, start)))
        noise = _centred(_scrambled(at, unknown.shape), has_moved)
        probes.append(apply(Op.ADD, noise, apply(Op.DIV, start_tangents[at], unit)))
    return probes


def _centred(noise: Node, chosen: Node) -> Node:
    """Return the chosen entries, less their mean if there are several."""
    count = summed(build.number(chosen), ())
    mean = apply(Op.DIV, summed(masked(chosen, noise), ()), count)
    return masked(chosen, apply(Op.SUB, noise, masked(apply(Op.LT, ONE, count), mean)))


def _scrambled(seed: int, shape: Sequence[Node]) -> Node:
    """Return a tensor in which no entry is like another, or like a mean of others."""
    state = build.broadcast(const(seed + 1), shape)
    for axis, size in enumerate(shape):
        state = apply(Op.MIX, state, build.broadcast(apply(Op.IOTA, size), shape, [axis]))
    if not shape:
        return const(1 / (seed + 1.5))
    return apply(Op.DIV, build.number(apply(Op.TOP, state)), const(2.0**53))
