"""Random uses of the short forms: lower bounds, filters, slices, `@`, `shaped` and primes."""

import numpy as np

from fuzz import reference
from fuzz.expressions import ADD, MIN, MOD
from fuzz.indexed import DEEPEST, REDUCTIONS, Indexed, Range, each_entry
from fuzz.reference import Raises
from fuzz.terms import Term, applied, binary, constant, contracted, stacked, variable


class Searches(Indexed):
    def value(self, shape, depth):
        if depth <= 0 or len(shape) > 2 or not self.chance(self.percent):
            return super().value(shape, depth)
        forms = [self._column, self._matrix_product, self._ragged, self._ragged]
        forms += [self._search] * 3 * (self.repeats < DEEPEST - 1)
        forms += [self._window, self._written, self._shaped] if shape else []
        return self.pick(forms)(shape, depth - 1)

    def over(self, size):
        if self.has_tables or not self.chance(15):
            return super().over(size)
        start = self.pick([self.small, lambda: self.rows(self.size())])()
        return self._between(start, binary(ADD, start, self.rows(size)), size)

    def any_range(self):
        if self.has_tables or not self.chance(20):
            return super().any_range()
        start, stop = (binary(MOD, self.whole((), 1), constant(n)) for n in (3, 5))
        return self._between(binary(ADD, start, self.small()), stop, self.size())

    def _between(self, start, stop, size):
        name = variable(self.name("i") + "'" * self.pick([0, 1, 2]), (), role="whole")

        def run(env):
            low, high = float(start.run(env)), float(stop.run(env))
            reference.count(abs(low))
            return [{name.text: low + i} for i in reference.range_of(np.maximum(high - low, 0))]

        return Range(f"{start.text} ≤ {name.text} < {stop.text}", run, [name], size)

    def _search(self, shape, depth):
        """Return a reduction with a filter or, of an `argmax` over two indices, one part."""
        name, count = self.pick([*REDUCTIONS, "argmax", "argmin"]), self.pick([1, 2])

        def finish():
            condition = self.condition(1) if self.chance(70) else None
            return condition, self._entry(shape, depth, None)

        ranges, (condition, body) = self._nest([self.any_range] * count, finish)
        part = self.random.randrange(count)

        def terms(env, found=()):
            if len(found) == count:
                is_kept = not condition or reference.mask(condition.run(env))
                return [(found[part], body.run(env))] if is_kept else []
            each = ranges[len(found)]
            positions = iter(range(2**53))

            def inner(names):
                position = next(positions)
                own = position if each.size is None else names[each.variables[0].text]
                return terms(names, (*found, own))

            return sum(each_entry(each, inner, env), [])

        def run(env):
            kept = terms(env)
            result = REDUCTIONS[name](np.moveaxis(stacked([x for _, x in kept], body, env), 0, -1))
            if not name.startswith("arg"):
                return result
            return reference.number([at for at, _ in kept])[np.asarray(result, int)]

        text = f"{name}({body.text} for {', '.join(each.text for each in ranges)}"
        text += f" if {condition.text})" if condition else ")"
        if name.startswith("arg") and count > 1:
            text = f"(let {['(z, _)', '(_, z)'][part]} ≔ {text} in z)"
        return Term(text, run, shape)

    def _bounds(self, size):
        """Return the bounds of a slice, which most often fit."""
        stop = binary(MIN, binary(MOD, self.whole((), 1), constant(4)), self.rows(size))
        start = binary(MIN, binary(MOD, self.whole((), 1), constant(3)), stop)
        return [self.whole((), 1) if self.chance(5) else each for each in (start, stop)]

    def _ragged(self, shape, depth):
        """Return a reduction of arithmetic on slices whose length may change."""
        size, name = self.size(), self.pick(list(REDUCTIONS))
        form = self.pick([ADD, MIN])
        tables = [self.value((*shape, size), depth), self.value((size,), 0)]

        def meaning(x, y, start, stop):
            cut = _checked(start, stop, len(y))
            return REDUCTIONS[name](reference.BINARY[form](x[..., cut], y[cut]))

        whole = f"{name}({form.format('u[' + ':, ' * len(shape) + 'a:b]', 'w[a:b]')})"
        text = f"(let (u, w, a, b) ≔ ({{}}, {{}}, {{}}, {{}}) in {whole})"
        return applied(text, meaning, [*tables, *self._bounds(size)], shape)

    def _column(self, shape, depth):
        table = self.value((*shape, self.size()), depth)
        index = self.index((), min(depth, 1))

        def run(env):
            x = np.moveaxis(table.run(env), -1, 0)
            return reference.index(env["misses"], x, index.run(env))

        return Term(f"{table.text}[{':, ' * len(shape)}{index.text}]", run, shape, table.is_mask)

    def _window(self, shape, depth):
        """Return a slice of a fixed length, from a table that is one row longer."""
        if shape[0] not in ("N", 1, 2):
            return self.value(shape, depth)
        table = self.value(({"N": "L", 1: 2, 2: 3}[shape[0]], *shape[1:]), depth)
        start = binary(MOD, self.whole((), 1), constant(self.pick([2, 2, 2, 3])))

        def meaning(x, start, length):
            start = start if start == start else 2
            return x[_checked(start, start + length, len(x))]

        # A bound that is the constant NaN would not compile.
        text = "(let (u, a) ≔ ({}, {}) in let a ≔ if a = a then a else 2 in u[a : a + {}])"
        return applied(text, meaning, [table, start, self.rows(shape[0])], shape, table.is_mask)

    def _written(self, shape, depth):
        sign, last = self.pick(["≔", "+="]), ":, " * (len(shape) - 1)
        tables = [self.value(shape, depth), self.value(shape[-1:], depth)]

        def meaning(x, y, start, stop):
            x, cut = reference.number(x).copy(), _checked(start, stop, len(y))
            x[..., cut] = y[cut] + (x[..., cut] if sign == "+=" else 0)
            return x

        text = (
            f"(let (u, w, a, b) ≔ ({{}}, {{}}, {{}}, {{}}) in let u[{last}a:b] {sign} w[a:b] in u)"
        )
        return applied(text, meaning, [*tables, *self._bounds(shape[-1])], shape)

    def _matrix_product(self, shape, depth):
        cut, inner, letters = self.random.randrange(len(shape) + 1), self.size(), "ab"[: len(shape)]
        cut = max(cut, len(shape) - 1)
        pair = [self.value((*shape[:cut], inner), depth), self.value((inner, *shape[cut:]), depth)]
        whole = contracted(pair, [letters[:cut] + "k", "k" + letters[cut:]], letters, shape)
        return Term("({} @ {})".format(*(each.text for each in pair)), whole.run, shape)

    def _shaped(self, shape, depth):
        table, lengths = self.value(shape[::-1], depth), [self.rows(size) for size in shape]
        text = f"shaped(flattened({{}}){', {}' * len(shape)})"

        def meaning(x, *given):
            return x.reshape([int(each) for each in given])

        return applied(text, meaning, [table, *lengths], shape, table.is_mask)


def _checked(start, stop, size):
    if not (0 <= start <= stop <= size and start % 1 == stop % 1 == 0):
        raise Raises
    return slice(int(start), int(stop))
