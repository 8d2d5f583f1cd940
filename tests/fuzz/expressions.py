"""Random expressions of a wanted shape, leaning towards what the optimiser rewrites."""

from contextlib import contextmanager
from functools import reduce

import numpy as np

from fuzz import reference
from fuzz.reference import BINARY, COMPARISONS, LOGIC, UNARY
from fuzz.terms import (
    Term,
    apart,
    applied,
    binary,
    chosen,
    compared,
    constant,
    contracted,
    indexed,
    variable,
)

# The size `L` is always N + 1.
SIZES = ["N", "N", "N", "M", "M", "L", 2, 1, 3]
ADD, SUBTRACT, TIMES, MIN, MAX, MOD, *_ = BINARY
_CONSTANTS = [1, 0, 2, -1, 0.5, 3, 1, 0, 2, -0.0, -2.5, np.inf, np.nan]


class Expressions:
    """Each method returns a term of exactly the shape asked for, about `depth` deep at most."""

    def __init__(self, random):
        self.random = random
        self.parameters = []
        self.scope = []
        self.unary, self.binary, self.constants = UNARY, BINARY, _CONSTANTS
        self._names = 0
        # With a single size any tensor can stand for any other, so storage is shared most.
        self.is_square = self.chance(45)

    def pick(self, choices):
        return choices[self.random.randrange(len(choices))]

    def chance(self, percent):
        return self.random.randrange(100) >= 100 - percent

    def name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    @contextmanager
    def seeing(self, variables):
        outer, self.scope = self.scope, [*self.scope, *variables]
        yield
        self.scope = outer

    def size(self):
        if self.is_square:
            return "N"
        seen = [size for each in self.scope for size in each.shape]
        return self.pick(seen if seen and self.chance(70) else SIZES)

    def shape(self):
        return tuple(self.size() for _ in range(self.pick([0, 1, 1, 2, 0, 1, 2, 2, 3])))

    def narrower(self, shape):
        """Return a shape that broadcasts to this one."""
        shape = shape[self.pick([0, 0, len(shape), len(shape), 1]) :]
        return tuple(1 if self.chance(5) else size for size in shape)

    def parameter(self, shape, role="value"):
        """Return an argument, old or new. Lengths that data decide come from other variables."""
        if any(size not in SIZES for size in shape):
            letters = "abcdef"[: len(shape)]
            outer = contracted([self.positions(size) for size in shape], letters, letters, shape)
            return compared(">", outer, constant(0), shape) if role == "mask" else outer
        known = [x for x in self.parameters if x.shape == shape and x.role == role]
        if known and role != "short" and self.chance(65):
            return self.pick(known)
        self.parameters.append(variable(self.name("x"), shape, role == "mask", role))
        return self.parameters[-1]

    def known(self, shape, role="value"):
        """Return a variable, the later the likelier."""
        found = [x for x in self.scope[::-1] if x.shape == shape]
        found = [x for x in found if x.is_mask] if role == "mask" else found
        if found and self.chance(80):
            return self.pick(found[:2] + found)
        return self.parameter(shape, role)

    def with_rows(self, size):
        found = [x for x in self.scope + self.parameters if x.shape[:1] == (size,)]
        found = [x for x in found if x.role != "short"]
        return self.pick(found) if found else self.parameter((size,))

    def rows(self, size):
        return applied("rows({})", lambda x: np.float64(len(x)), [self.with_rows(size)])

    def positions(self, size):
        return applied("positions({})", reference.positions, [self.with_rows(size)], (size,))

    def value(self, shape, depth):
        if depth <= 0:
            is_literal = not shape and self.chance(30)
            return constant(self.pick(self.constants)) if is_literal else self.known(shape)
        forms = [self.value, self._binary, self._binary, self._unary, self.choice, self.gather]
        forms += [self.gather, self._einsum, self._einsum, self._along_rows, self.whole, self.mask]
        forms += [self._rare, self.nested, self._idiom, self.mixed]
        forms += [self._update] * 4 if shape else [self.search, self.gather]
        return self.pick(forms)(shape, depth - 1)

    def number(self, shape, depth):
        term = self.value(shape, depth)
        return binary(ADD, term, constant(0), shape) if term.is_mask else term

    def nested(self, shape, depth):
        """Return an expression with variables of its own."""
        raise NotImplementedError

    def _pair(self, make, shape, depth):
        pair = [make(shape, depth), make(self.narrower(shape), depth - self.pick([0, 1]))]
        return pair[::-1] if self.chance(50) else pair

    def _binary(self, shape, depth):
        form = self.pick([ADD, SUBTRACT, TIMES, TIMES, *self.binary])
        pair = self._pair(self.value, shape, depth)
        is_mask = form == TIMES and all(each.is_mask for each in pair)
        return applied(form, self.binary[form], pair, shape, is_mask)

    def _unary(self, shape, depth):
        form = self.pick(list(self.unary))
        return applied(form, self.unary[form], [self.value(shape, depth)], shape)

    def condition(self, depth):
        return self.pick([self.mask, self.mask, self.mask, self.value])((), depth)

    def choice(self, shape, depth, make=None):
        spread = self.narrower(shape) if self.chance(40) else ()
        condition = self.mask(spread, depth) if spread else self.condition(min(depth, 1))
        return chosen(condition, *self._pair(make or self.value, shape, depth), shape)

    def gather(self, shape, depth, make=None):
        cut = self.pick([0, 0, min(1, len(shape)), len(shape)])
        axes = tuple(self.size() for _ in range(1 + (len(shape) - cut < 2 and self.chance(40))))
        fits = [x for x in self.scope if x.shape[len(axes) :] == shape[cut:]]
        if (fits := [x for x in fits if len(x.shape) >= len(axes)]) and self.chance(70):
            axes = self.pick(fits).shape[: len(axes)]
        table = (make or self.value)(axes + shape[cut:], depth - self.pick([0, 1]))
        shapes = [shape[:cut], self.narrower(shape[:cut])][: len(axes)]
        indices = [self.index(each, depth) for each in shapes[:: self.pick([1, -1])]]
        return indexed(table, indices, shape)

    def index(self, shape, depth):
        if len(shape) == 1 and self.chance(25):
            pair = [self.positions(shape[0]), self.whole((), min(depth, 1))]
            return binary(self.pick([ADD, SUBTRACT]), *pair[:: self.pick([1, 1, -1])], shape)
        if self.chance(30):
            return self.known(shape, "index")
        return self.value(shape, depth - 1) if self.chance(10) else self.whole(shape, min(depth, 2))

    def whole(self, shape, depth):
        """Return a value that the compiler can prove whole, and may prove in range."""
        form = self.random.randrange(12) if depth > 0 else 0
        if form < 3:
            found = [x for x in self.scope if x.shape == shape and x.role == "whole"]
            if found and self.chance(65):
                return self.pick(found)
            if not shape:
                return self.rows(self.size()) if self.chance(35) else self.small()
            if len(shape) == 1:
                return self.positions(shape[0])
        if form < 5 and len(shape) < 3:
            rows = (*shape, self.size())
            if form == 4 and self.chance(70):
                operand = self.pick([self.value, self.value, self.one_hot])(rows, depth - 1)
                return applied("argmax({})", reference.argmax, [operand], shape)
            letters = "abc"[: len(rows)]
            return contracted([self.mask(rows, depth - 1)], [letters], letters[:-1], shape)
        if form < 5:
            return self.mask(shape, depth - 1)
        if form == 5:
            return self.pick([self.choice, self.gather])(shape, depth - 1, self.whole)
        if form == 6:
            form = self.pick(list(UNARY)[:5])
            return applied(form, UNARY[form], [self.whole(shape, depth - 1)], shape)
        form = self.pick([ADD, SUBTRACT, SUBTRACT, MIN, MIN, MAX, MOD, TIMES])
        return binary(form, *self._pair(self.whole, shape, depth - 1), shape)

    def small(self):
        return constant(self.pick([0, 1, 1, 2, 0, 3, -1]))

    def mask(self, shape, depth):
        form = self.random.randrange(13) if depth > 0 else self.pick([0, 1, 2, 4])
        if form == 0:
            return self.known(shape, "mask")
        if form < 4 or (form == 4 and not shape):
            make = self.whole if form == 2 else self.value
            return compared(
                self.pick(list(COMPARISONS)), *self._pair(make, shape, depth - 1), shape
            )
        if form < 7 and shape:
            return self.one_hot(shape, depth - 1)
        if form < 9:
            form = self.pick(list(LOGIC))
            return applied(form, LOGIC[form], self._pair(self.mask, shape, depth - 1), shape, True)
        if form == 9:
            return binary(TIMES, *self._pair(self.mask, shape, depth - 1), shape)
        if form == 10:
            operand = self.pick([self.mask, self.value])(shape, depth - 1)
            return applied("(¬{})", lambda x: x == 0, [operand], shape, True)
        return self.pick([self.choice, self.gather])(shape, depth - 1, self.mask)

    def one_hot(self, shape, depth):
        """Return a mask that picks a cell, a row or a column, or one entry of each row."""
        if len(shape) == 1:
            found = [x for x in self.scope if x.shape == shape and x.is_mask]
            if found and self.chance(50):
                return self.pick(found)
            if depth > 0 and self.chance(10):
                arms = [self.one_hot(shape, depth - 1) for _ in range(2)]
                return chosen(self.condition(0), *arms, shape)
            pair = [self.positions(shape[0]), self.index((), depth)]
            if self.chance(10):
                shift = self.pick([self.whole, self.index])((), 0)
                pair[0] = binary(self.pick([ADD, SUBTRACT]), pair[0], shift, shape)
                pair[1] = constant(0) if self.chance(30) else pair[1]
            return compared("=", *pair[:: self.pick([1, -1])], shape)
        if len(shape) == 2 and self.chance(35):
            return self._marked(shape, depth)
        letters = "abcdef"[: len(shape)]
        factors = [
            self.pick([self.one_hot] * 6 + [self._all, self.mask])((size,), depth) for size in shape
        ]
        return contracted(factors, letters, letters, shape)

    def _all(self, shape, _):
        return compared("≥", self.positions(shape[0]), constant(0), shape)

    def _marked(self, shape, depth):
        ids = self.value(shape[1:], 0) if self.chance(10) else self.positions(shape[1])
        operands = [ids, self.index(shape[:1], depth)]
        return applied("marked({}, {})", lambda k, v: v[:, None] == k, operands, shape, True)

    def _einsum(self, shape, depth):
        sizes = [*shape, *(self.size() for _ in range(self.pick([1, 1, 2, 0])))][:4]
        sizes += shape[len(sizes) :]
        letters = "abcdef"[: len(sizes)]
        inputs = [
            "".join(self.pick(letters) for _ in range(self.pick([1, 2, 1, 2, 3, 0])) if letters)
            for _ in range(self.pick([1, 2, 2, 3, 3, 4]))
        ]
        inputs = [own if self.chance(8) else "".join(dict.fromkeys(own)) for own in inputs]
        if missing := "".join(c for c in letters[: len(shape)] if c not in "".join(inputs)):
            inputs.append(missing)
        operands = []
        for own in inputs:
            makers = [self.value, self.value, self.mask, *[self.one_hot] * 2 * (0 < len(own) < 3)]
            own_shape = tuple(sizes[letters.index(each)] for each in own)
            operands.append(self.pick(makers)(own_shape, depth - (len(inputs) > 2)))
        return contracted(operands, inputs, letters[: len(shape)], shape)

    def _along_rows(self, shape, depth):
        if len(shape) > 2 or (shape and self.chance(40)):
            return applied("cumulate({})", reference.cumulate, [self.value(shape, depth)], shape)
        name = self.pick(["most", "least"])
        operand = self.value((*shape, self.size()), depth)
        return applied(name + "({})", getattr(reference, name), [operand], shape)

    def search(self, _, depth):
        row = (self.size(),)

        def weights(shape, depth):
            return self.parameter(shape, "weights") if self.chance(70) else self.value(shape, depth)

        def summed(shape, depth, make=weights):
            return applied("cumulate({})", reference.cumulate, [make(shape, depth)], shape)

        form = self.random.randrange(4)
        if form < 2:
            sums = summed(row, depth, [weights, lambda *x: self.gather(*x, weights)][form])
        elif form == 2:
            sums = self.gather(row, depth, summed)
        else:
            other = self.size()
            axes = self.pick(["ab", "ba"])
            table = weights((other, *row)[:: 1 if axes == "ab" else -1], depth)
            picked = contracted([table, self.one_hot((other,), depth)], [axes, "a"], "b", row)
            sums = applied("cumulate({})", reference.cumulate, [picked], row)
        draw = self.gather((), 0, weights) if self.chance(50) else weights((), depth)
        return contracted([compared(self.pick("≤≤<"), sums, draw, row)], ["a"], "", ())

    def _update(self, shape, depth):
        return self.updated(self.value(shape, depth), depth)

    def updated(self, table, depth):
        """Return a table with a few entries changed, in one of the ways that people write it."""
        shape = table.shape
        if not shape:
            return binary(self.pick([ADD, SUBTRACT, MAX]), table, self.value((), depth))
        with self.seeing([table] if table.text.isalnum() else []):
            hot = self.one_hot(shape[-1:] if self.chance(15) else shape, depth)
            new = self.value(self.narrower(shape) if self.chance(35) else (), depth)
        form = self.random.randrange(13)
        if form == 10:
            hot = self._joined("∨", hot, self.one_hot(hot.shape, 0))
        if form < 2 or form == 10:
            return chosen(hot, new, table, shape)
        if form == 11:
            return chosen(self._all_but(shape[-1]), table, new, shape)
        if form == 12:
            arms = [self.updated(table, depth - 1), self.mixed(shape, 1)]
            return chosen(self.condition(1), *arms[:: self.pick([1, -1])], shape)
        if form == 2:
            rest = applied("(1 − {})", UNARY["(1 − {})"], [hot], hot.shape)
            table = binary(TIMES, table, rest, shape)
        if form == 3 and table.text.isalnum():
            other = self.updated(table, depth - 1) if self.chance(30) else table
            arms = [self.updated(self.updated(table, depth - 1), depth - 1), other]
            return chosen(self.condition(1), *arms[:: self.pick([1, -1])], shape)
        changes = [hot if form == 4 else binary(TIMES, new, hot, shape)]
        if form in (5, 8):
            scaled = apart(changes[0]) if form == 5 else changes[0]
            changes = [binary(TIMES, self.value((), 0), scaled, shape)]
        if form == 6:
            changes.append(binary(TIMES, self.value((), 0), self.one_hot(shape, 0), shape))
        if form == 7:
            along, letters = self.size(), "abcdef"[: len(shape)]
            hots = [self._marked((along, size), depth) for size in shape]
            inputs = ["n", *(f"n{each}" for each in letters)]
            if self.chance(25):
                changes = [contracted(hots, inputs[1:], letters, shape)]
            else:
                changes = [contracted([self.value((along,), depth), *hots], inputs, letters, shape)]
                table = applied("{}", reference.summand, [table], shape, table.is_mask)
        change = reduce(lambda a, b: binary(ADD, a, b, shape), changes)
        pair = [change, table] if self.chance(15) else [table, change]
        return binary(self.pick([ADD, ADD, SUBTRACT]), *pair, shape)

    def toggled(self, members, depth):
        """Return a mask with a few cells set or cleared."""
        shape = members.shape
        match self.random.randrange(5):
            case 0:
                return self._joined("∧", members, self._all_but(shape[-1]))
            case 1:
                return chosen(self.one_hot(shape, depth), self.mask((), 1), members, shape)
            case 2:
                return chosen(self.condition(1), self.toggled(members, depth), members, shape)
        return self._joined("∨", members, self.one_hot(shape, depth))

    def _joined(self, sign, a, b):
        form = f"({{}} {sign} {{}})"
        return applied(form, LOGIC[form], [a, b], a.shape, True)

    def _all_but(self, size):
        return compared("≠", self.positions(size), self.index((), 0), (size,))

    def _idiom(self, shape, depth):
        """Return one of the exact patterns that some rewrite looks for."""

        def unary(form, x):
            return applied(form, UNARY[form], [x], x.shape)

        match self.random.randrange(9):
            case 0:
                return unary("(−{})", unary("(−{})", self.value(shape, depth)))
            case 1:
                shift = self.whole((), 1)
                forms = [ADD, SUBTRACT][:: self.pick([1, -1])]
                shifted = binary(forms[0], self.whole(shape, depth), shift, shape)
                return binary(forms[1], shifted, shift, shape)
            case 2 if shape:
                ones = unary("ones({})", self.value(shape, 0))
                return applied("cumulate({})", reference.cumulate, [ones], shape)
            case 3:
                items = self._rare((self.pick([2, 3]), *shape), depth)
                return indexed(items, [self.small()], shape)
            case 4:
                return binary(TIMES, self.value(shape, depth), constant(self.pick([0, 1])), shape)
            case 5 if len(shape) < 2:
                return self.gather(shape, depth, self.gather)
            case 6 if len(shape) < 2:
                return self.gather(shape, depth, self.pick([self._product, self._along_rows]))
            case 7:
                return chosen(self.mask(shape, depth), constant(1), constant(0), shape)
        return compared("≠", self.mask(shape, depth), constant(0), shape)

    def mixed(self, shape, depth):
        """Return variables swapped, turned, shuffled or combined, with little else."""
        form = self.random.randrange(13) if depth > 0 else 0
        if form < 2:
            return self.known(shape)
        if form == 2 and shape:
            letters = "abcdef"[: len(shape)]
            return contracted([self.mixed(shape[::-1], depth - 1)], [letters[::-1]], letters, shape)
        if form == 3 and shape:
            return indexed(self.mixed(shape, depth - 1), [self.index(shape[:1], 1)], shape)
        if form == 4 and len(shape) < 2:
            return indexed(self.mixed((self.size(), *shape), depth - 1), [self.index((), 0)], shape)
        if form == 5:
            return self.choice(shape, depth - 1, self.mixed)
        if form == 6:
            return self.updated(self.known(shape), 0)
        if form in (7, 8) and len(shape) < 3:
            return self._product(shape, depth - 1)
        if form == 9 and len(shape) < 3:
            return self._along_rows(shape, 0)
        return binary(self.pick([ADD, SUBTRACT]), *self._pair(self.mixed, shape, depth - 1), shape)

    def _product(self, shape, depth):
        """Return a product of matrices or vectors, either of which may be transposed."""
        output = "abcdef"[: len(shape)]
        sizes = dict(zip(output, shape, strict=True)) | {"k": self.size()}
        inputs = [(own + "k")[:: self.pick([1, -1])] for own in (output[:1], output[1:])]
        operands = [self.mixed(tuple(map(sizes.get, own)), depth) for own in inputs]
        return contracted(operands, inputs, output, shape)

    def _rare(self, shape, depth):
        if shape[:1] in ((1,), (2,), (3,)):
            items = [self.value(shape[1:], depth - 1) for _ in range(shape[0])]
            form = f"[{', '.join(['{}'] * shape[0])}]"
            return applied(form, lambda *x: reference.number(x), items, shape)
        if shape and all(size in SIZES for size in shape) and self.chance(40):
            pair = [self.value(shape, depth), self.parameter(shape, "short")]
            return binary(self.pick([ADD, TIMES, MIN]), *pair[:: self.pick([1, -1])], shape)
        return self.required(self.value(shape, depth))

    def required(self, value):
        label, tested = self.name("check "), self.value(self.pick([(), (), self.shape()]), 1)
        holds = compared("≠", tested, constant(self.pick([3, 2, -1])), tested.shape)
        holds = self.mask(tested.shape, 1) if self.chance(15) else holds

        def run(env):
            return reference.require(label, holds.run(env), value.run(env), tested.run(env))

        text = f'require({holds.text}, {value.text}, "{label} {{}}", {tested.text})'
        return Term(text, run, value.shape, value.is_mask)
