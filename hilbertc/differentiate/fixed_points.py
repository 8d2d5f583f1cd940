"""The implicit function theorem.

Where x = f(x), a derivative of x solves a linear equation of the same form, t = b + J t, in which J
is the derivative of f or its transpose. That is solved by iteration too, which converges as f did.
Its loop is itself marked as a fixed point, so no derivative of any order keeps a tape.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.supply import Supply, active, counted_loop, extended, result
from hilbertc.differentiate.terms import greatest, masked
from hilbertc.ir import build
from hilbertc.ir.build import TRUE, apply, const
from hilbertc.ir.nodes import MOST_FIXED_POINT_ITERATIONS, Kind, Loop, Node
from hilbertc.ir.operations import Op

# A derivative is sought as closely as the point was found, within these limits.
_FINEST, _COARSEST = 1e-14, 1e-8


@dataclass(frozen=True)
class Equation:
    """`images` are f at the `unknowns`, which hold what the `loop` found."""

    loop: Loop
    unknowns: list[Node]
    images: list[Node]
    found: list[Node]  # all the loop's results

    def activity(self) -> Activity:
        """Return how the images change with the unknowns alone."""
        activity = Activity(self.images, self.unknowns)
        # A loop inside f shares its variables with its original, which seems to change these.
        activity.hold(self.found)
        return activity


def equation_of(supply: Supply, node: Node, positions: Sequence[int]) -> Equation:
    """Return the equation for some of the values that a fixed point's loop carries."""
    loop = Loop.of(node)
    found = [result(node, variable) for variable in loop.variables]
    mapping = dict(zip(loop.variables, found, strict=True))
    for variable in (loop.variables[at] for at in positions):
        mark = apply(Op.MARK, TRUE, mapping[variable], attr=("unknown", -supply.number()))
        mapping[variable] = supply.named(mark, "{}", variable)
    unknowns = [mapping[loop.variables[at]] for at in positions]
    mapping |= {active(loop.id): loop.live, loop.counter: build.ZERO}
    # The loop has stopped there, but any loop inside f must run once more.
    mapping |= dict.fromkeys(build.conjuncts(loop.go), TRUE)
    images = supply.replaced([loop.nexts[at] for at in positions], mapping)
    return Equation(loop, unknowns, images, found)


def solved(
    supply: Supply,
    equation: Equation,
    constants: Sequence[Node],
    linear_part: Callable[[Sequence[Node]], list[Node]],
    form: str,
) -> list[Node]:
    """Return the t for which t = `constants` + `linear_part`(t), or NaN if it does not settle."""
    origin = equation.loop
    loop = counted_loop(
        supply.loop_id(origin.id), origin.name, origin.live, const(MOST_FIXED_POINT_ITERATIONS)
    )
    guesses = [supply.named(supply.variable(loop.id, x.shape), form, x) for x in equation.unknowns]
    better = [apply(Op.ADD, *pair) for pair in zip(constants, linear_part(guesses), strict=True)]
    tolerance = _tolerance(equation)
    moves = [
        apply(Op.LT, apply(Op.MUL, tolerance, _size(new)), _size(apply(Op.SUB, new, old)))
        for old, new in zip(guesses, better, strict=True)
    ]
    moving = supply.variable(loop.id, (), Kind.MASK)
    state = [*zip(guesses, constants, better, strict=True)]
    state.append((moving, TRUE, reduce(lambda a, b: apply(Op.OR, a, b), moves)))
    node = build.loop(extended(replace(loop, go=moving, is_fixed_point=True), state))
    failed = build.both([origin.live, result(node, moving)])
    spoiler = apply(Op.SELECT, failed, const(math.nan), build.ONE)
    return [apply(Op.MUL, result(node, guess), spoiler) for guess in guesses]


def _size(x: Node) -> Node:
    """Return the greatest finite magnitude among some entries."""
    magnitude = apply(Op.ABS, x)
    return greatest(masked(apply(Op.LT, magnitude, const(math.inf)), magnitude))


def _tolerance(equation: Equation) -> Node:
    pairs = zip(equation.images, equation.unknowns, strict=True)
    residuals = [_size(apply(Op.SUB, image, unknown)) for image, unknown in pairs]
    worst = reduce(lambda a, b: apply(Op.MAX, a, b), residuals, const(_FINEST))
    return apply(Op.MIN, worst, const(_COARSEST))
