"""A disturbance of a fixed point, which must die away if the point is to have a derivative.

Where f keeps a disturbance, nearby points are fixed too, and the implicit function theorem says
nothing. The chances of ending in each state of an absorbing chain are such a point, and so are the
distances of Bellman and Ford's method. They got their derivative in an early iteration. Reverse
mode's series then fails to converge. Forward mode's may be all zeros, so it sends a probe first.

The probe leaves alone what f may keep without harm: an entry that has stayed at its start, as the
value of an absorbing state does, and the total of a distribution. A distribution may also lie in
several fields of a record, or be one of several in a table. Those show by totals that have stayed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hilbertc.differentiate.fixed_points import Equation, size_of
from hilbertc.differentiate.terms import added, masked, summed
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, apply, const
from hilbertc.ir.nodes import EXACT, Node
from hilbertc.ir.operations import Op

# An entry has stayed at its start if it is within so many of the last steps from it.
_FEW_STEPS = const(4)
# A total has stayed if it has moved by at most this share of what its entries have.
_ROUNDED = const(1e-9)
_TINY = const(1e-300)


class _Part(NamedTuple):
    """One unknown's noise, which is 0 outside the entries that have `moved`, and their `shift`."""

    noise: Node
    moved: Node
    shift: Node


def probes_of(equation: Equation, start_tangents: Sequence[Node]) -> list[Node]:
    """Return a disturbance of each unknown, of about size 1, which includes the start's change."""
    near = apply(Op.MUL, _FEW_STEPS, equation.residual())
    parts = []
    for at, (start, unknown) in enumerate(zip(equation.starts, equation.unknowns, strict=True)):
        shift = apply(Op.SUB, unknown, start)
        moved = apply(Op.LT, near, apply(Op.ABS, shift))
        part = _Part(masked(moved, _scrambled(at, unknown.shape)), moved, shift)
        for axis in range(unknown.rank) if unknown.rank > 1 else ():
            (part,) = _centred([part], [axis], _have_stayed([part], [axis]))
        parts += _centred([part], [], TRUE)
    if parts[1:]:
        parts = _centred(parts, [], _have_stayed(parts, []))
    unit = apply(Op.MAX, size_of(start_tangents), _TINY)
    pairs = zip(parts, start_tangents, strict=True)
    return [apply(Op.ADD, part.noise, apply(Op.DIV, tangent, unit)) for part, tangent in pairs]


def _have_stayed(parts: Sequence[_Part], kept: Sequence[int]) -> Node:
    """Return whether no total has moved. There is one for each position on the `kept` axes."""
    totals = added([summed(each.shift, kept) for each in parts])
    moves = added([summed(apply(Op.ABS, each.shift), ()) for each in parts])
    return apply(Op.LT, summed(apply(Op.ABS, totals), ()), apply(Op.MUL, _ROUNDED, moves))


def _centred(parts: Sequence[_Part], kept: Sequence[int], wanted: Node) -> list[_Part]:
    """Make each such total of the noise 0, if that is `wanted` and it has several terms."""
    count = added([summed(build.number(each.moved), kept) for each in parts])
    mean = apply(Op.DIV, added([summed(each.noise, kept) for each in parts]), count)
    mean = masked(apply(Op.AND, wanted, apply(Op.LT, ONE, count)), mean)

    def less_mean(part: _Part) -> _Part:
        spread = build.broadcast(mean, part.noise.shape, kept)
        return part._replace(noise=masked(part.moved, apply(Op.SUB, part.noise, spread)))

    return [*map(less_mean, parts)]


def _scrambled(seed: int, shape: Sequence[Node]) -> Node:
    """Return a tensor in which no entry is like another, or like a mean of others."""
    state = build.broadcast(const(seed + 1), shape)
    for axis in range(len(shape)):
        state = apply(Op.MIX, state, build.coordinates(shape, axis))
    if not shape:
        return const(1 / (seed + 1.5))
    return apply(Op.DIV, build.number(apply(Op.TOP, state)), const(EXACT))
