"""Random programs that make NaNs and drop many, each with a plain evaluator that follows them.

A number is a float with the set of NaNs that went into it, and a vector is a list of three. Each
line that can make a NaN has one `sqrt`, so a NaN is named by its line, entry and iterations.
"""

import itertools
import math
import re
from typing import NamedTuple

N = 3


class Nan(NamedTuple):
    time: int
    line: int
    positions: tuple  # from the innermost
    operand: float


class Number(NamedTuple):
    value: float
    nans: frozenset = frozenset()


def computed(function, *operands):
    values = [each.value for each in operands]
    value = math.nan if any(map(math.isnan, values)) else function(*values)
    return Number(value, frozenset().union(*(each.nans for each in operands)))


def decided(number, by):
    return Number(number.value, number.nans | by.nans)


def total(numbers):
    return computed(lambda *x: float(sum(x)), *numbers)


def root(env, line, x, *entry):
    """Return floor(sqrt(x)), which is exact."""
    if x.value < 0:
        return Number(
            math.nan, x.nans | {Nan(next(env["clock"]), line, (*entry, *env["at"]), x.value)}
        )
    return computed(lambda x: float(math.isqrt(int(x))), x)


def position(s):
    """Return mod(s, 3), or 0 if that is NaN."""
    return Number(0) if math.isnan(s.value) else Number(int(s.value % N), s.nans)


def read(v, s):
    return decided(v[position(s).value], position(s))


def written(v, s, new):
    return [decided(new, position(s)) if i == position(s).value else x for i, x in enumerate(v)]


def chosen(test, a, b):
    return decided(a if test.value > 0 else b, test)


def less(x, k):
    return computed(lambda x: x - k, x)


_AT = "(if {s} = {s} then mod({s}, 3) else 0)"
# A text, and its meaning given the `sqrt` of its line, scalars s and t, and vectors v and w.
SCALARS = {
    "floor(sqrt({s} − 2))": lambda sqrt, s, t, v, w: sqrt(less(s, 2)),
    "floor(sqrt(3 − {s}))": lambda sqrt, s, t, v, w: sqrt(computed(lambda x: 3 - x, s)),
    "mod({s} + {t} + 1, 7)": lambda sqrt, s, t, v, w: computed(lambda x, y: (x + y + 1) % 7, s, t),
    "mod(sum({v}), 7)": lambda sqrt, s, t, v, w: computed(lambda x: x % 7, total(v)),
    "most({v})": lambda sqrt, s, t, v, w: computed(max, *v),
    "{v}[1]": lambda sqrt, s, t, v, w: v[1],
    f"{{v}}[{_AT}]": lambda sqrt, s, t, v, w: read(v, s),
    f"sum({{v}}[: {_AT}])": lambda sqrt, s, t, v, w: decided(
        total(v[: position(s).value]), position(s)
    ),
    "if {s} = {s} then {s} else {t}": lambda sqrt, s, t, v, w: t if math.isnan(s.value) else s,
    "if most([{s}, −{line}]) > 0 then {t} else {v}[0] + 1": lambda sqrt, s, t, v, w: chosen(
        s, t, less(v[0], -1)
    ),
    "(x > 2) @ {v}": lambda sqrt, s, t, v, w: total(v[1:2]),
    "sum({v}[i] for i < 3 if x[i] < 3)": lambda sqrt, s, t, v, w: total(v[::2]),
}
VECTORS = {
    "floor(sqrt({v} − 1))": lambda sqrt, s, t, v, w: [sqrt(less(x, 1), i) for i, x in enumerate(v)],
    "[floor(sqrt({v}[i] − {s})) for i < 3]": lambda sqrt, s, t, v, w: [
        sqrt(computed(lambda x, y: x - y, x, s), i) for i, x in enumerate(v)
    ],
    "mod({v} + {w}, 5)": lambda sqrt, s, t, v, w: [
        computed(lambda x, y: (x + y) % 5, *pair) for pair in zip(v, w, strict=True)
    ],
    "[{s}, {t}, 4]": lambda sqrt, s, t, v, w: [s, t, Number(4)],
    "{v}[[2, 0, 0]]": lambda sqrt, s, t, v, w: [v[2], v[0], v[0]],
    "cumulate({v})": lambda sqrt, s, t, v, w: [total(v[: i + 1]) for i in range(N)],
    "sorted({v})": lambda sqrt, s, t, v, w: sorted(
        v, key=lambda x: math.inf if math.isnan(x.value) else x.value
    ),
    "if x > 2 then {v} else {w}": lambda sqrt, s, t, v, w: [w[0], v[1], w[2]],
    "if most([{s}, −{line}]) > 0 then {v} else {w} + 1": lambda sqrt, s, t, v, w: [
        chosen(s, x, less(y, -1)) for x, y in zip(v, w, strict=True)
    ],
    f"(let u ≔ {{v}} in let u[{_AT}] ≔ {{t}} in u)": lambda sqrt, s, t, v, w: written(v, s, t),
    f"(let u ≔ {{v}} in let u[{_AT}] += {{t}} in u)": lambda sqrt, s, t, v, w: written(
        v, s, total([read(v, s), t])
    ),
    "(let u ≔ {v} in let u[[1, 1, 0]] += {w} in u)": lambda sqrt, s, t, v, w: [
        total([v[0], w[2]]),
        total([v[1], w[0], w[1]]),
        v[2],
    ],
}


class Program:
    """`f(x, a)`, where only the middle entry of x may be above 2. No `sqrt` repeats another."""

    def __init__(self, rng):
        self._rng, self._lines = rng, ["fn f(x: Tensor[3], a: Scalar) ↦"]
        self._run, scalars, vectors = self._block(["a"], ["x"], 0)
        self._result = rng.choice([scalars[-1], vectors[-1]])
        self.text = "\n  ".join([*self._lines, self._result])

    def __call__(self, x, a):
        """Return the result's numbers."""
        env = {"x": [*map(Number, x)], "a": Number(a), "at": (), "clock": itertools.count()}
        result = self._run(env)[self._result]
        return result if isinstance(result, list) else [result]

    def _recent(self, names):
        return self._rng.choice(names[-3:] if self._rng.random() < 0.7 else names)

    def _block(self, scalars, vectors, depth):
        scalars, vectors, steps = [*scalars], [*vectors], []
        for _ in range(self._rng.randint(2, 7 - 2 * depth)):
            is_loop = depth < 2 and self._rng.random() < 0.2
            steps.append((self._loop if is_loop else self._let)(scalars, vectors, depth))

        def run(env):
            for step in steps:
                env = env | step(env)
            return env

        return run, scalars, vectors

    def _let(self, scalars, vectors, _):
        line, is_scalar = len(self._lines) + 1, self._rng.random() < 0.5
        forms = SCALARS if is_scalar else VECTORS
        form = self._rng.choice([*forms, *list(forms)[:2]])
        names = {key: self._recent(scalars if key in "st" else vectors) for key in "stvw"}
        text = form.format(**names, line=line).replace("sqrt(", f"sqrt({line}e-9 + ")
        self._lines.append(f"let n{line} ≔ {text} in")
        (scalars if is_scalar else vectors).append(f"n{line}")

        def step(env):
            def sqrt(x, *entry):
                return root(env, line, x, *entry)

            return {f"n{line}": forms[form](sqrt, *(env[each] for each in names.values()))}

        return step

    def _loop(self, scalars, vectors, depth):
        line, has_test = len(self._lines) + 1, self._rng.random() < 0.4
        s, v, t = (f"{letter}{line}" for letter in "svt")
        firsts = self._recent(scalars), self._recent(vectors)
        test = f" while most([{s}, −{line}]) < 5" if has_test else ""
        head = f"loop {s} ≔ {firsts[0]}, {v} ≔ {firsts[1]} for {t} < 3{test} do"
        self._lines.append(f"let ({s}, {v}) ≔ ({head}")
        body, *inner = self._block([*scalars, t, s], [*vectors, v], depth + 1)
        nexts = [self._recent(each) for each in inner]
        # Both must change, or how long the loop runs would decide nothing.
        self._lines.append(f"({nexts[0]} + 1, {nexts[1]} + 1)) in")
        scalars.append(s)
        vectors.append(v)

        def step(env):
            state, tests = [env[each] for each in firsts], Number(0)
            for iteration in range(3):
                tests = decided(tests, state[0]) if has_test else tests
                if has_test and not state[0].value < 5:
                    break
                own = {
                    s: state[0],
                    v: state[1],
                    t: Number(iteration),
                    "at": (iteration, *env["at"]),
                }
                ended = body(env | own)
                state = less(ended[nexts[0]], -1), [less(x, -1) for x in ended[nexts[1]]]
            return {s: decided(state[0], tests), v: [decided(x, tests) for x in state[1]]}

        return step


def named(message):
    """Return the NaN that an error names, without its time."""
    operand, place = re.search(r"from (\S+) \(Fuzz.hb:(.*)", message).groups()
    line, *positions = map(int, re.findall(r"\d+(?![\d`])", place))
    return Nan(0, line, tuple(positions), round(float(operand)))
