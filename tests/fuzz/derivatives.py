"""Random derivatives, whose reference is finite differences.

A program that has them is *smooth*: its arguments are in general position, its functions have no
poles, and its results are compared to within rounding. Each derivative is contracted with a
direction, so that five evaluations check all its entries.
"""

import numpy as np

from fuzz import reference
from fuzz.expressions import ADD, MAX, MIN, SIZES, SUBTRACT, TIMES
from fuzz.records import Records
from fuzz.reference import Raises, Unspecified, number
from fuzz.terms import Term, applied, binary, enclosed, indexed, tupled, variable

_STEP = 2.0**-11
_UNARY = {
    **{form: reference.UNARY[form] for form in ["(−{})", "abs({})", "({})²", "floor({} / 3)"]},
    "sin({})": lambda x: np.sin(number(x)),
    "cos({})": lambda x: np.cos(number(x)),
    "tanh({})": lambda x: np.tanh(number(x)),
    "exp(sin({}))": lambda x: np.exp(np.sin(number(x))),
    "ln(2 + sin({}))": lambda x: np.log(2 + np.sin(number(x))),
    "sqrt(1 + ({})²)": lambda x: np.sqrt(1 + number(x) ** 2),
    # What is not taken must not spoil the derivative, though it is NaN.
    "(y ↦ if y > 0.3 then sqrt(y) else y)({})": lambda x: np.where(
        x > 0.3, np.sqrt(np.abs(number(x))), x
    ),
    "(y ↦ (y > 0.3) · ln(y))({})": lambda x: np.log(np.where(x > 0.3, number(x), 1)),
}
_BINARY = {
    **{form: reference.BINARY[form] for form in [ADD, SUBTRACT, TIMES, MIN, MAX]},
    "({} / (1 + ({})²))": lambda a, b: number(a) / (1 + number(b) ** 2),
    "((2 + sin({}))^cos({}))": lambda a, b: (2 + np.sin(number(a))) ** np.cos(number(b)),
}


class Derivatives(Records):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._is_smooth = False
        self._by = []  # what the derivatives around are taken by

    def be_smooth(self):
        self._is_smooth, self.unary, self.binary = True, _UNARY, _BINARY
        self.constants = [1, 2, -1, 0.5, 0]

    def differentiated(self, depth, with_loop):
        """Return the body of a doorway: some derivatives of one value, by its parameters."""
        by = [self.parameter(self.shape()[:2]) for _ in range(self.pick([1, 1, 2]))]
        by = list(dict.fromkeys(by))
        shape = self.shape()[:1] if self.chance(25) else ()
        return self._derivative(by, shape, depth, with_loop, is_bound=True)

    def value(self, shape, depth):
        if not self._is_smooth or depth <= 0:
            return super().value(shape, depth)
        if len(self._by) < 2 and len(shape) < 2 and self.chance(10):
            return self._by_new_name(shape, depth - 1)
        if self.chance(2):
            return self.pick([self._fixed_point, self._any_fixed_point])(shape, depth - 1)
        if self.chance(25):
            return self.pick([self._unary, self._binary])(shape, depth - 1)
        return super().value(shape, depth)

    def known(self, shape, role="value"):
        """Let much depend on what a derivative is taken by."""
        term = super().known(shape, role)
        if role != "value" or term.is_mask or not (self._by and self.chance(45)):
            return term
        x = self.pick(self.pick(self._by))
        while x.shape != shape[len(shape) - len(x.shape) :] or len(x.shape) > len(shape):
            x = indexed(x, [self.whole((), 0)], x.shape[1:])
        return binary(self.pick([TIMES, TIMES, ADD]), term, x, shape)

    def _by_new_name(self, shape, depth):
        own = self.pick([(), (), (self.size(),)])
        names = [variable(self.name("v"), own) for _ in range(self.pick([1, 1, 1, 2]))]
        values = [binary(ADD, self.value(own, depth), self.parameter(own), own) for _ in names]
        inner = self._let(
            names, tupled(values), lambda: self._derivative(names, shape, depth + 1, False)
        )
        return enclosed(inner)

    def _derivative(self, by, shape, depth, with_loop, is_bound=False):
        """Return the sum of a new value's derivatives by some names, each in some direction."""
        directions = [self._direction(x.shape) for x in by]
        name = self.name("v")

        def finish():
            term = self.number(shape, depth)
            for each in self.scope[known:][-3:]:  # let all that was bound matter
                weights = self._direction(each.shape)
                letters = "abcdef"[: len(each.shape)]
                total = applied(
                    f'einsum("{letters},{letters}->", {{}}, {{}})',
                    lambda x, w: np.sum(x * w),
                    [each, weights],
                )
                term = binary(ADD, term, total, shape)
            return term

        def looped():
            return self.loop(min(depth, 2), finish)

        self._by.append(by)
        with self.seeing([x for x in by if is_bound]):
            known = len(self.scope)
            if len(self._by) == 1 and self.chance(20):
                value = self._derivative(by, shape, depth, with_loop)
            else:
                value = self.block(self.pick([0, 1, 1]), depth, looped if with_loop else finish)
        self._by.pop()

        def along(x, direction):
            own, others = "xy"[: len(x.shape)], "ab"[: len(shape)]
            subscripts = f"{others}{own},{own}->{others}"
            return f'einsum("{subscripts}", ∂ {name} / ∂ {x.text}, {direction.text})'

        def run(env):
            moves = {x.text: each.run(env) for x, each in zip(by, directions, strict=True)}
            return _slope(value, env, moves)

        text = " + ".join(map(along, by, directions))
        return Term(f"(let {name} ≔ {enclosed(value).text} in\n  {text})", run, shape)

    def _direction(self, shape):
        """Return a parameter that nothing is differentiated by."""
        if any(size not in SIZES for size in shape):
            return self.parameter(shape)
        return self.parameter(shape, "direction")

    def _fixed_point(self, shape, depth):
        shift = self.number(shape, depth)
        name = self.name("v")

        def settled(shift):
            y = np.zeros_like(shift)
            for _ in range(30):
                y = np.sin(y + shift) / 3
            return y

        text = f"(let {name} ≔ {{}} in fixedPoint(y ↦ sin(y + {name}) / 3, {name}, 1e-14))"
        return applied(text, settled, [shift], shape)

    def _any_fixed_point(self, shape, depth):
        """Return the fixed point of a random function, scaled down until it should contract."""
        shift = binary(ADD, self.number(shape, 0), self.parameter(shape), shape)
        point = variable(self.name("v"), shape)
        self._by.append([point])
        self.repeats += 1  # no length may depend on the point
        with self.seeing([point]):
            body = enclosed(self.block(1, depth + 1, lambda: self.number(shape, depth + 1)))
        self.repeats -= 1
        self._by.pop()

        def run(env):
            start = y = number(shift.run(env))
            for _ in range(12):
                reference.spend(env)
                y, last = start + np.sin(number(body.run(env | {point.text: y}))) / 200, y
                if np.all(np.abs(y - last) <= 1e-14):
                    return y
            raise Unspecified

        image = f"{shift.text} + sin({body.text}) / 200"
        return Term(f"fixedPoint({point.text} ↦ {image}, {shift.text}, 1e-13)", run, shape)


def _slope(value, env, moves):
    """Return how fast a value changes as some names move, unless there is a kink nearby."""

    def at(steps):
        reference.spend(env)
        moved = {name: env[name] + steps * _STEP * move for name, move in moves.items()}
        return number(value.run(env | moved))

    middle = at(0)
    try:
        (ahead, behind), (far_ahead, far_behind) = ((at(n), at(-n)) for n in (1, 2))
    except Raises:
        raise Unspecified from None
    near, far = (ahead - behind) / (2 * _STEP), (far_ahead - far_behind) / (4 * _STEP)
    bend = (4 * (ahead + behind) - (far_ahead + far_behind) - 6 * middle) / _STEP
    room = 1 + np.abs(near)
    is_even = (np.abs(near - far) < 1e-4 * room) & (np.abs(bend) < 1e-6 * room)
    if not np.all(is_even & (np.abs(middle) < 1e4)):
        raise Unspecified
    slope = (4 * near - far) / 3
    # What is plainly a round number is made one, as it may be compared or rounded down.
    plain = np.rint(slope * 64) / 64
    return np.where(np.abs(slope - plain) < 1e-9, plain, slope)
