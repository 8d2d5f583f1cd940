"""The implicit function theorem.

Where x = f(x), a derivative of x solves a linear equation of the same form, t = b + J t, in which J
is the derivative of f or its transpose. Its solution is the Neumann series b + J b + J² b + …,
which converges as f did. The series ends when every entry has converged by its own measure, however
large the others are. Rounding cannot keep its terms from shrinking, as it can the moves of t.

The loop is itself marked as a fixed point, so no derivative of any order keeps a tape.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from hilbertc.differentiate.activity import Activity
from hilbertc.differentiate.supply import Addition, Supply, active, counted_loop, extended, result
from hilbertc.differentiate.terms import masked, summed
from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, apply, const
from hilbertc.ir.nodes import MOST_FIXED_POINT_ITERATIONS, Kind, Loop, Node
from hilbertc.ir.operations import Op

# A derivative is sought as closely as the point was found, within these limits.
_FINEST, _COARSEST = 1e-14, 1e-8
# A term ends a series if it is only this share of the sum, or if it is about to underflow.
_ROUNDING, _TINY = 1e-15, 1e-300
# A larger entry is sought as closely as one of this size, since its large part may cancel later.
_LARGE = 1e3
# A series whose terms have grown by this factor is given up, before they overflow.
_MOST_GROWTH = 1e150
# A probe has died at the first of these sizes. It never will if it moves by this share of itself.
_DEAD, _STUCK = 1e-5, 1e-9


@dataclass(frozen=True)
class Equation:
    """`images` are f at the `unknowns`, which hold what the `loop` found."""

    loop: Loop
    starts: list[Node]
    unknowns: list[Node]
    images: list[Node]
    earlier: list[Node]  # the loop's results, and those of the loops that it reads

    def activity(self) -> Activity:
        """Return how the images change with the unknowns alone."""
        activity = Activity(self.images, self.unknowns)
        # A loop inside f shares its variables with its original, which seems to change the results
        # of any loop that ran before: this one, and each fixed point that this one is inside.
        activity.hold(self.earlier)
        return activity

    def residual(self) -> Node:
        """Return the most that f still moves an entry."""
        pairs = zip(self.images, self.unknowns, strict=True)
        return size_of([apply(Op.SUB, image, unknown) for image, unknown in pairs])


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
    earlier = [x for x in walk.ordered(found) if x.op == Op.RESULT and x.loops <= node.loops]
    return Equation(loop, [loop.firsts[at] for at in positions], unknowns, images, earlier)


def solved(
    supply: Supply,
    equation: Equation,
    constants: Sequence[Node],
    linear_part: Callable[[Sequence[Node]], list[Node]],
    form: str,
    probes: Sequence[Node] = (),
) -> list[Node]:
    """Return the t for which t = `constants` + `linear_part`(t), or NaN if the search fails.

    It fails too if the `probes` do not die away. They go first, through the same loop, so that the
    code of `linear_part` is there only once.
    """
    origin = equation.loop
    loop = counted_loop(
        supply.loop_id(origin.id), origin.name, origin.live, const(MOST_FIXED_POINT_ITERATIONS)
    )
    sums, terms = (
        [supply.named(supply.variable(loop.id, x.shape), each, x) for x in equation.unknowns]
        for each in (form, f"{form}_term")
    )
    moving, largest = supply.variable(loop.id, (), Kind.MASK), supply.variable(loop.id, ())
    supply.failure_slots.add(moving.attr.slot)
    images = linear_part(terms)
    share = _negligible_share(equation, loop.counter)
    moves = [_moves(*pair, share) for pair in zip(sums, images, strict=True)]
    first_terms, next_terms, size = constants, images, size_of(images)
    next_sums = [apply(Op.ADD, *pair) for pair in zip(sums, images, strict=True)]
    state: list[Addition] = []
    if probes:
        probing = supply.variable(loop.id, (), Kind.MASK)
        begins, lives = (apply(Op.LT, const(_DEAD), x) for x in (size_of(probes), size))
        state.append((probing, begins, apply(Op.AND, probing, lives)))
        first_terms = _chosen(begins, probes, constants)
        next_terms = _chosen(apply(Op.AND, probing, apply(Op.NOT, lives)), constants, images)
        next_sums, moves = _chosen(probing, sums, next_sums), [probing, *moves]
        change = size_of([apply(Op.SUB, *pair) for pair in zip(images, terms, strict=True)])
        is_stuck = build.both([lives, apply(Op.LE, change, apply(Op.MUL, const(_STUCK), size))])
        size = apply(Op.SELECT, probing, apply(Op.SELECT, is_stuck, build.FOREVER, size), size)
    if supply.has_higher_orders:
        at_sums = supply.replaced(images, dict(zip(terms, sums, strict=True)))
        triples = zip(next_sums, constants, at_sums, strict=True)
        next_sums = [apply(Op.FROZEN, x, apply(Op.ADD, b, product)) for x, b, product in triples]
    state += [
        *zip(sums, constants, next_sums, strict=True),
        *zip(terms, first_terms, next_terms, strict=True),
        (moving, origin.live, reduce(lambda a, b: apply(Op.OR, a, b), moves)),
        (largest, build.ZERO, size),
    ]
    limit = apply(Op.MUL, const(_MOST_GROWTH), size_of([*constants, *probes]))
    go = build.both([moving, apply(Op.LE, largest, limit), apply(Op.LT, largest, build.FOREVER)])
    node = build.loop(extended(replace(loop, go=go, is_fixed_point=True), state))
    spoiler = apply(Op.SELECT, result(node, moving), const(math.nan), build.ONE)
    return [apply(Op.MUL, result(node, x), spoiler) for x in sums]


def _chosen(condition: Node, these: Sequence[Node], those: Sequence[Node]) -> list[Node]:
    return [apply(Op.SELECT, condition, *pair) for pair in zip(these, those, strict=True)]


def _moves(total: Node, term: Node, share: Node) -> Node:
    """Return whether a term matters to any entry of a sum. Nothing matters to inf or NaN."""
    magnitude = apply(Op.ABS, total)
    wanted = apply(Op.MUL, share, apply(Op.MIN, magnitude, const(_LARGE)))
    rounding = apply(Op.MUL, const(_ROUNDING), magnitude)
    bound = apply(Op.MAX, apply(Op.MAX, wanted, rounding), const(_TINY))
    matters = apply(Op.NOT, apply(Op.LE, apply(Op.ABS, term), bound))
    return build.mask(summed(build.both([matters, apply(Op.LT, magnitude, build.FOREVER)]), ()))


def size_of(tensors: Sequence[Node]) -> Node:
    """Return the greatest finite magnitude among all the entries, or 0."""
    magnitudes = [apply(Op.ABS, x) for x in tensors]
    finite = (masked(apply(Op.LT, x, build.FOREVER), x) for x in magnitudes)
    sizes = [build.extreme(Op.MOST, x) for x in finite]
    return reduce(lambda a, b: apply(Op.MAX, a, b), sizes, build.ZERO)


def _negligible_share(equation: Equation, counter: Node) -> Node:
    """Return the share of an entry below which a term of its series ends it.

    The longer a series has lasted, the more slowly its terms shrink and the more is still to come.
    """
    tolerance = apply(Op.MIN, apply(Op.MAX, equation.residual(), const(_FINEST)), const(_COARSEST))
    still_to_come = apply(Op.ADD, build.ONE, apply(Op.DIV, counter, const(16)))
    return apply(Op.DIV, tolerance, still_to_come)
