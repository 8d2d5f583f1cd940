"""Random expressions, joined by `let`, tuples, branches and tail calls."""

import re
from dataclasses import replace

import numpy as np

from fuzz import reference
from fuzz.expressions import ADD, MIN, MOD, SUBTRACT, Expressions
from fuzz.reference import Raises, Unspecified
from fuzz.terms import (
    Term,
    applied,
    binary,
    bound,
    compared,
    constant,
    contracted,
    enclosed,
    fitted,
    indexed,
    tupled,
    variable,
)

_MOST_TURNS = 60
_FLIPPED = dict(zip("=≠<≤>≥", "=≠>≥<≤", strict=True))


class _Again(tuple):
    """The arguments of a tail call."""


class Blocks(Expressions):
    """`percent` is how often a subclass makes one of its own forms."""

    def __init__(self, random, doorway, notation):
        super().__init__(random)
        self.definitions = []
        self._doorway, self._loops = doorway, 0
        self._sizes_are_shared = not self.chance(30)
        self.percent = self.pick([8, 15, 15, 25]) if notation else 0
        self.repeats = 0  # how many `for`s are around, in which no length may vary
        self.in_definition = 0
        self.captured = []  # what a definition must be passed, besides variables

    def declared(self, parameter):
        """Annotate a parameter. A size with a name of its own is for the compiler to solve."""
        is_shared = parameter.role != "short" and (self._sizes_are_shared or self.chance(30))
        sizes = [
            str(x).replace("L", "N + 1") if is_shared else self.name("S") for x in parameter.shape
        ]
        element = "Mask" if parameter.is_mask else "Tensor" if sizes else "Scalar"
        return f"{parameter.text}: {element}" + f"[{', '.join(sizes)}]" * bool(sizes)

    def block(self, count, depth, finish):
        """Return `count` bindings, and then what `finish` makes while they are in scope."""
        if not count:
            return finish()

        def rest():
            return self.block(count - 1, depth, finish)

        form = self.random.randrange(10)
        if form >= 8 and self._loops < 2 + (form == 9 and self.chance(20)):
            return self.loop(min(depth, 2) - bool(self._loops), rest)
        if form == 7:
            return self._branch(depth, rest)
        if form == 6:
            role, value = "whole", self.whole(self.pick([(), (), (self.size(),)]), depth)
        elif form >= 4 and self.scope:
            role, value = "value", self.updated(self.pick(self.scope[::-1]), depth - 1)
        elif form == 3 and self.is_square:
            role, value = "value", self.mixed(self.shape(), 2)
        else:
            role, value = "value", self.value(self.shape(), depth)
        return self._let([variable(self.name("v"), value.shape, value.is_mask, role)], value, rest)

    def _let(self, variables, value, rest):
        with self.seeing(variables):
            return bound(variables, value, rest())

    def nested(self, shape, depth):
        if not (self._loops or self.repeats) and self.chance(50):
            return self._with_new_size(shape, depth)
        return enclosed(self.block(1, depth, lambda: self.value(shape, depth)))

    def _with_new_size(self, shape, depth):
        """Return an expression inside which the data, or arithmetic on sizes, decide a length."""
        size = self.name("D")
        if self.chance(50):
            operand = self.mask((self.size(),), depth)
            ids = applied("nonzero({})", lambda x: reference.number(np.flatnonzero(x)), [operand])
        else:
            ids = applied("range({})", reference.range_of, [self._count()])
        name = variable(self.name("v"), (size,), role="whole")
        with self.seeing([name]):
            body = self.value(shape, depth + 1)
        sized = replace(body, run=lambda env: body.run(env | {size: len(env[name.text])}))
        return enclosed(bound([name], ids, sized))

    def _like(self, like, depth):
        """Return a next value for a variable: most often an update of it."""
        if like.is_mask and like.shape and self.chance(40):
            return self.toggled(like, depth)
        if like.is_mask:
            make = self.one_hot if len(like.shape) == 1 and self.chance(70) else self.mask
            return make(like.shape, depth)
        if not like.shape and self.chance(25):
            with self.seeing([replace(like, role="whole")]):
                return self.search((), self.pick([0, 1]))
        if like.role == "whole" and self.chance(80):
            with self.seeing([like]):
                term = self.whole(like.shape, 2)
            return binary(ADD, term, constant(0), like.shape) if term.is_mask else term
        if self.chance(50 if self.is_square else 10):
            term = self.mixed(like.shape, 2)
            return binary(ADD, term, constant(0), like.shape) if term.is_mask else term
        form = self.random.randrange(8)
        if form < 4:
            changed = self.updated(like, depth - 1)
            return self.updated(changed, depth - 1) if form == 3 else changed
        return self.number(like.shape, 0 if form < 6 else depth)

    def _branch(self, depth, rest):
        """Take apart a tuple that an `if` chooses."""
        likes = [self.known(self.shape()) for _ in range(2)]
        likes = [replace(x, run=lambda env, x=x: fitted(x.run(env), x, env)) for x in likes]
        condition = self.condition(1)
        a, b = (
            self.block(
                self.pick([0, 0, 1]),
                depth - 1,
                lambda: tupled([self._like(x, depth) for x in likes]),
            )
            for _ in range(2)
        )
        variables = [variable(self.name("v"), x.shape, x.is_mask) for x in likes]
        return self._let(variables, enclosed(either(condition, a, b)), rest)

    def _count(self):
        """Return a small scalar, which now and then is no count at all."""
        counters = [x for x in self.scope if x.text[0] == "k"]
        match self.random.randrange(7):
            case 0:
                return constant(self.pick([2, 0, 1, 3, 5]))
            case 1:
                return self.rows(self.size())
            case 2:
                return binary(self.pick([ADD, SUBTRACT]), self.rows(self.size()), constant(1))
            case 3:
                return binary(self.pick([MIN, MOD]), self.whole((), 2), constant(4))
            case 4 if counters:
                return self.pick(counters)
        return self.parameter((), "count")

    def _steering(self, counter):
        """Return a counter's first value, step and test, and whether that test ends the loop."""
        step = self.pick([-1, 1, -1, 1, -1, 1, 2, -2, 0.5])
        low = self.pick([constant(0), constant(0), self.small(), self._count])
        ends = [low() if callable(low) else low, self._count()]
        first, last = ends if step > 0 else ends[::-1]
        sign = self.pick(["≥", "=", "<", "≠", ">", "≤"])
        stops = sign in "≥=>"
        sign = sign if step > 0 else _FLIPPED[sign]
        flipped = self.chance(25)
        test = compared(_FLIPPED[sign], last, counter) if flipped else compared(sign, counter, last)
        return first, step, test, stops

    def _test(self):
        """Return a loop's condition, which often measures the latest tensor, as a solver's does."""
        if not (shape := self.scope[-1].shape) or self.chance(30):
            return self.condition(1)
        if self.chance(30):
            read = self.random.randrange(len(shape)) + 1
            entries = indexed(
                self.scope[-1], [self.index((), 0) for _ in range(read)], shape[read:]
            )
            total = contracted([entries], ["abcd"[: len(shape) - read]], "", ())
            return compared(self.pick("<>"), total, self.small())
        gap = binary(SUBTRACT, self.scope[-1], self.mixed(shape, self.pick([0, 1])), shape)
        name = variable(self.name("v"), shape)
        size = applied("abs({})", np.abs, [name], shape)
        size = binary(ADD, size, name, shape) if self.chance(50) else size
        for rank in reversed(range(len(shape))):
            size = applied("most({})", reference.most, [size], shape[:rank])
        return enclosed(bound([name], gap, compared(self.pick("<>"), size, self.small())))

    def _first(self, shape, role):
        if role == "whole":
            return self.whole(shape, 0)
        if len(shape) == 1 and self.chance(25):
            return self.one_hot(shape, 0)
        return self.value(shape, self.pick([0, 0, 1]))

    def loop(self, depth, rest):
        """Bind the results of a new tail-recursive definition."""
        name = self.name(f"{self._doorway}Loop")
        counter = variable(self.name("k"), (), role="whole")
        has_clause = self.chance(45)
        if has_clause:
            first, step, test, stops = self._count(), -1, compared("=", counter, constant(0)), True
        else:
            first, step, test, stops = self._steering(counter)
        shapes = [self.shape() for _ in range(self.pick([1, 2, 2, 3]))]
        shapes = [shapes[0] if self.chance(50) else shape for shape in shapes]
        roles = ["whole" if not shape and self.chance(50) else "value" for shape in shapes]
        firsts = list(map(self._first, shapes, roles))
        state = [
            variable(self.name("v"), x.shape, x.is_mask, role)
            for x, role in zip(firsts, roles, strict=True)
        ]
        # An accumulator may start as a scalar, if its next value has the whole shape.
        grown = self.parameter(shapes[0]) if not state[0].is_mask and self.chance(10) else None
        firsts[0] = self.small() if grown else firsts[0]
        results = [*state, *[counter] * self.chance(25)]
        moved = binary(ADD if step > 0 else SUBTRACT, counter, constant(abs(step)))
        exits, known = [], len(self.scope) + 1 + len(state)

        def again():
            nexts = [self._like(x, depth) for x in state]
            for at, x in enumerate(state):
                made = [
                    y for y in self.scope[known:] if (y.shape, y.is_mask) == (x.shape, x.is_mask)
                ]
                nexts[at] = self.pick(made) if made and self.chance(40) else nexts[at]
            nexts[0] = binary(ADD, nexts[0], grown, shapes[0]) if grown else nexts[0]
            text = f"{name}({', '.join(x.text for x in [moved, *nexts])}<{name}>)"
            return Term(text, lambda env: _Again(x.run(env) for x in [moved, *nexts]))

        def leave():
            exits.append(tupled([self._like(x, 1) if self.chance(12) else x for x in results]))
            return exits[-1]

        def turn(forks):
            def finish():
                if not forks or not self.chance(40):
                    return again()
                arms = [turn(forks - 1), leave() if self.chance(60) else turn(0)]
                return either(self._test(), *arms[:: self.pick([1, -1])])

            if forks and self.chance(25):  # a next value is made before the turn is decided
                like = self.pick(state)
                made = variable(self.name("v"), like.shape, like.is_mask)
                return self._let([made], self._like(like, depth), finish)
            return self.block(self.pick([0, 0, 1, 1, 2][: 3 + forks]), depth, finish)

        self._loops += 1
        self.in_definition += 1
        with self.seeing([counter, *state]):
            with self.seeing([]):
                self.scope = [x for x in self.scope if x is not counter or not has_clause]
                base = leave()
            onward = turn(2)
        self._loops -= 1
        self.in_definition -= 1
        body = either(test, *((base, onward) if stops else (onward, base)))
        words = set(re.findall(r"\w+'*", body.text))
        outer = dict.fromkeys([*(x.text for x in self.scope + self.parameters), *self.captured])
        free = "".join(f", {each}" for each in outer if each in words)
        head = ", ".join(x.text for x in state) + free
        if has_clause:
            ended = re.sub(rf"\b{counter.text}\b", "0", base.text)
            text = f"def {name}(0, {head}) ≔ {ended}\n"
            text += f"def {name}({counter.text}, {head}) ≔\n  {onward.text}"
        else:
            text = f"def {name}({counter.text}, {head}) ≔\n  {body.text}"
        self.definitions.append(text.replace(f"<{name}>", free))

        def run(env):
            values = [x.run(env) for x in [first, *firsts]]
            tries = (values[0] + step * turn for turn in range(_MOST_TURNS))
            if not any(test.run(env | {counter.text: k}) == stops for k in tries):
                is_far = np.isfinite(values[0]) and abs(values[0]) > _MOST_TURNS // 4
                raise Unspecified if exits[1:] or step == 0.5 or is_far else Raises
            while True:
                reference.spend(env)
                pairs = zip([counter, *state], values, strict=True)
                values = body.run(env | {x.text: fitted(value, x, env) for x, value in pairs})
                if not isinstance(values, _Again):
                    return values

        call = Term(f"{name}({', '.join(x.text for x in [first, *firsts])}{free})", run)
        return self._let(
            [variable(self.name("v"), x.shape, x.is_mask) for x in results], call, rest
        )


def either(condition, a, b):
    def run(env):
        return (a if reference.mask(condition.run(env)) else b).run(env)

    return Term(f"if {condition.text}\n  then {a.text}\n  else {b.text}", run)
