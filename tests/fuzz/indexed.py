"""Random uses of index notation: comprehensions, reductions, updates, draws and sorting."""

from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from fuzz import reference
from fuzz.blocks import Blocks
from fuzz.expressions import ADD, MIN, MOD, SIZES, SUBTRACT, TIMES
from fuzz.reference import Raises
from fuzz.terms import (
    Term,
    applied,
    binary,
    chosen,
    compared,
    constant,
    enclosed,
    indexed,
    stacked,
    tupled,
    unpacked,
    variable,
)

DEEPEST = 3
REDUCTIONS = {
    "sum": reference.total,
    "product": reference.product,
    "most": reference.most,
    "least": reference.least,
    "argmax": reference.argmax,
    "argmin": reference.argmin,
}
_LIKELIER = ["sum", "sum", "sum", "most", *REDUCTIONS]


@dataclass(frozen=True)
class Range:
    """What follows a `for`. `run` lists what it binds each time. An index suits axes of `size`."""

    text: str
    run: object
    variables: list
    size: object


class Indexed(Blocks):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._ranges = []
        self.has_tables = False  # whether this is a program of `reading_tables`
        self._formulas = []  # each with the names that were in scope
        self._has_sizes = self.percent and self._sizes_are_shared
        self.captured += ["N", "M"] if self._has_sizes else []

    def value(self, shape, depth):
        if depth <= 0 or not self.chance(2 * self.percent):
            return super().value(shape, depth)
        forms = [self._draw, self._over_last_axis]
        forms += [self._updated_copy, self._updated_copy, self._sorted] if shape else []
        if self.repeats < DEEPEST:
            forms += [self._reduction] * (2 if shape else 6)
            forms += [self.comprehension] * 6 if shape else []
        return self.pick(forms)(shape, depth - 1)

    def mask(self, shape, depth):
        if shape and depth > 0 and self.repeats < DEEPEST and self.chance(self.percent // 2):
            return self.comprehension(shape, depth - 1, self.mask)
        return super().mask(shape, depth)

    def whole(self, shape, depth):
        if depth > 0 and self.repeats < DEEPEST and self.chance(self.percent // 2):
            make = self.comprehension if shape else self._reduction
            return make(shape, depth - 1, self.whole)
        return super().whole(shape, depth)

    def known(self, shape, role="value"):
        """Within a `for`, most often read an entry at its indices."""
        if not self._ranges or len(shape) > 2 or not self.chance(65):
            return super().known(shape, role)
        ranges = [self._ranges[-1], self.pick(self._ranges)][: self.pick([1, 1, 2, 2])]
        ranges = ranges[: 3 - len(shape)][:: self.pick([1, -1])]
        ranges = [self.pick(self._ranges)] if self.chance(25) else ranges
        table = super().known((*(each.size for each in ranges), *shape), role)
        indices = [each.variables[0] for each in ranges]
        if self.chance(20):
            shift = self.pick([self.small(), self.pick(self._ranges).variables[0]])
            indices[-1] = binary(self.pick([ADD, SUBTRACT]), indices[-1], shift)
        return indexed(table, indices, shape)

    def rows(self, size):
        if not (self._has_sizes and size in SIZES and self.chance(70)):
            return super().rows(size)
        if not isinstance(size, str):
            return constant(size)
        if not any(size in x.shape and x.role != "short" for x in self.parameters):
            self.parameter((size,))
        return Term(size.replace("L", "(N + 1)"), lambda env: np.float64(env[size]))

    def over(self, size):
        """Return a range of the given length."""
        if self.has_tables or self.chance(75):
            return self.below(self.rows(size), size)
        rests = [self.pick([(), (), (self.size(),)]) for _ in range(self.pick([1, 1, 2]))]
        tables = [self.value((size, *rest), self.pick([0, 0, 1])) for rest in rests]
        names = [variable(self.name("v"), x.shape[1:], x.is_mask) for x in tables]

        def run(env):
            values = [x.run(env) for x in tables]
            rows = zip(*values, strict=True) if values[1:] else values[0]
            return [unpacked(names, row) for row in rows]

        return Range(f"{tupled(names).text} in {tupled(tables).text}", run, names, None)

    def below(self, bound, size):
        name = variable(f"j{self.repeats}", (), role="whole")  # by depth, so that terms can recur

        def run(env):
            return [{name.text: i} for i in reference.range_of(bound.run(env))]

        return Range(f"{name.text} < {bound.text}", run, [name], size)

    def any_range(self):
        """Return a range whose length may differ from one entry, turn or instance to the next."""
        if self.chance(80 if self.has_tables else 55):
            return self.over(self.size())
        outer = [each.variables[0] for each in self._ranges]
        match 0 if self.has_tables else self.random.randrange(5):
            case 0 if outer:
                more = [x for x in self.scope if x.role == "shift"] or [constant(0), constant(1)]
                bound = binary(ADD, self.pick(outer), self.pick(more))
            case 1 | 2:
                bound = self.known((), "count") if outer else self.parameter((), "count")
                bound = binary(MIN, bound, constant(6)) if self.scope else bound
            case 3:
                bound = binary(MOD, self.whole((), 1), constant(self.pick([3, 4])))
            case _:
                bound = self._count()
        return self.below(bound, self.size())

    @contextmanager
    def within(self, each):
        outer, self.repeats = self._ranges, self.repeats + 1
        self._ranges = outer if each.size is None else [*outer, each]
        with self.seeing(each.variables):
            yield
        self._ranges, self.repeats = outer, self.repeats - 1

    def _entry(self, shape, depth, make):
        if not make and self.chance(95 if self.has_tables else 30):
            return self._formula(shape, self.pick([1, 1, 2]))
        if make or not self.chance(25):
            return (make or self.value)(shape, depth + self.chance(50))
        return enclosed(self.block(1, depth, lambda: self.value(shape, depth)))

    def _formula(self, shape, depth):
        """Return sums and products of entries, as a textbook has, and as BLAS can compute."""
        if self.has_tables and self._ranges:
            return self._recurring(self._piecewise, shape, depth)
        return self._arithmetic(shape, depth)

    def _arithmetic(self, shape, depth):
        if not depth:
            return self.mask(shape, 0) if self.chance(15) else self.known(shape)
        if self.repeats < DEEPEST and self.chance(35):
            return self._reduction(shape, 0, lambda own, _: self._formula(own, depth))
        form = self.pick([TIMES, TIMES, TIMES, ADD, SUBTRACT])
        pair = [self._formula(shape, depth - 1), self._formula(self.narrower(shape), depth - 1)]
        return binary(form, *pair[:: self.pick([1, -1])], shape)

    def _recurring(self, make, shape, depth):
        """Now and then, give a term of an earlier `for` that had the same names in scope."""
        names = {make, shape, *self.captured, *((x.text, x.shape, x.is_mask) for x in self.scope)}
        old = [term for term, around in self._formulas if around <= names]
        if old and self.chance(35):
            return self.pick(old)
        self._formulas.append((term := make(shape, depth), names))
        return term

    def _piecewise(self, shape, depth):
        """Return a formula that may have branches, masks, updates and loops."""
        less, is_inner = max(depth - 1, 0), len(self._ranges) > 1
        match self.random.randrange(14):
            case 0 | 1 if shape:
                return self.updated(self._formula(shape, less), 0)
            case 2 | 3 if len(shape) < 2:
                name, rows = self.pick(["sum", "sum", "most"]), self._formula((*shape, "N"), less)
                return applied(name + "({})", REDUCTIONS[name], [rows], shape)
            case 4:
                form = self.pick(list(self.unary))
                return applied(form, self.unary[form], [self._formula(shape, less)], shape)
            case 5 if depth and self._loops < 2:
                return self.looping(shape, 1)
            case 6 if depth and shape and self.repeats < DEEPEST:
                return self._table_of(shape)
            case 7 | 8 | 9 if depth and is_inner:  # one part can be hoisted
                inner, self._ranges = self._ranges, self._ranges[:1]
                part, self._ranges = self._over_last_axis((), 0), inner
                return binary(ADD, part, self._formula(shape, less), shape)
            case 10 | 11 | 12 if depth:
                return self._conditional(shape, less)
        return self._arithmetic(shape, depth)

    def _conditional(self, shape, depth):
        """Return a branch or a sum of masked terms, which reads a table if there is one."""
        term, other = self._formula(shape, depth), self.known(shape)
        tests = [self._recurring(self._index_test, (), 0) for _ in range(2)]
        if has_masks := self.chance(35):
            terms = (binary(TIMES, *x, shape) for x in zip(tests, [term, other], strict=True))
            term = binary(ADD, *terms, shape)
        for table in (x for x in self.scope if x.role == "table"):
            at = [self.pick(self._ranges + self._ranges[-1:] * 4).variables[0] for _ in table.shape]
            term = binary(TIMES, term, indexed(table, at, ()), shape)
        return term if has_masks else chosen(tests[0], term, other, shape)

    def _index_test(self, *_):
        """Return a mask of one index, or a test of whether an entry belongs to an index's bin."""
        outer, last = (self._ranges[at].variables[0] for at in (self.pick([0, 0, 0, 0, -1]), -1))
        if outer is last or self.chance(40):
            return indexed(self.parameter(("N",), "mask"), [outer], ())
        label = indexed(self.parameter(("N",), "index"), [last], ()) if self.chance(80) else last
        return compared(self.pick("====<"), label, outer)

    def _table_of(self, shape):
        """Return a comprehension. Most have a running sum, so that no reader can inline them."""
        made = self.comprehension(shape, 1)
        summed = applied("cumulate({})", reference.cumulate, [made], shape)
        return summed if made.is_mask or self.chance(70) else made

    def reading_tables(self):
        """Return a `for` that reads what others of the same lengths and depths have made.

        They share their indices in the compiler, which must not apply to one what holds in another.
        """
        self.has_tables, self.is_square, self.percent = True, True, self.pick([0, 0, 8])
        shape = ("N",) * self.pick([1, 2, 2, 2])

        def entry(own, depth):
            if len(self._ranges) < len(shape) and self.chance(80):
                return self._reduction(own, depth, entry)
            return self._conditional(own, self.pick([0, 0, 1, 2]))

        def reader():
            return self.comprehension(shape[: self.pick([1, 2])], 1, entry)

        if self.chance(15):
            shift = variable(self.name("v"), (), role="shift")
            made = self._reduction((), 0, self._index_test, "argmax")
            return self._let([shift], made, self.reading_tables)
        table = variable(self.name("v"), shape, role="table")
        return self._let([table], self._table_of(shape), reader)

    def _nest(self, makers, finish):
        """Return some ranges, each inside the last, and what `finish` makes inside them all."""
        if not makers:
            return [], finish()
        with self.within(first := makers[0]()):
            rest, body = self._nest(makers[1:], finish)
        return [first, *rest], body

    def comprehension(self, shape, depth, make=None):
        cut = self.pick([1, *[len(shape)] * (5 if self.has_tables else 1)])
        makers = [lambda size=size: self.over(size) for size in shape[:cut]]
        ranges, body = self._nest(makers, lambda: self._entry(shape[cut:], depth, make))

        def run(env, level=0):
            if level == cut:
                return body.run(env)
            rows = each_entry(ranges[level], lambda inner: run(inner, level + 1), env)
            return stacked(rows, replace(body, shape=shape[level + 1 :]), env)

        return Term(f"[{_generator(body, ranges)}]", run, shape, body.is_mask)

    def _reduction(self, shape, depth, make=None, name=None):
        name = name or self.pick(_LIKELIER)
        makers = [self.any_range] * (1 if name.startswith("arg") else self.pick([1, 1, 1, 2]))
        ranges, body = self._nest(makers, lambda: self._entry(shape, depth, make))

        def terms(env, level=0):
            if level == len(ranges):
                return [body.run(env)]
            return sum(each_entry(ranges[level], lambda inner: terms(inner, level + 1), env), [])

        def run(env):
            result, each = (
                REDUCTIONS[name](np.moveaxis(stacked(terms(env), body, env), 0, -1)),
                ranges[0],
            )
            if name.startswith("arg") and each.size is not None:  # the index's own value
                return result + each.run(env)[0][each.variables[0].text]
            return result

        return Term(f"{name}({_generator(body, ranges)})", run, shape)

    def _over_last_axis(self, shape, depth):
        if len(shape) > 2:
            return self.value(shape, depth)
        name, operand = self.pick(_LIKELIER), self.value((*shape, self.size()), depth)
        return applied(name + "({})", REDUCTIONS[name], [operand], shape)

    def _sorted(self, shape, depth):
        if self.chance(50):
            return applied("argsort({})", reference.argsort, [self.value(shape, depth)], shape)
        operand = self.value(shape, depth)
        return applied("sorted({})", lambda x: np.sort(reference.number(x)), [operand], shape)

    def _draw(self, shape, depth):
        def argument(own):
            whole = self.index(own, min(depth, 1))
            return applied("abs({})", reference.UNARY["abs({})"], [whole], own)

        arguments = [argument(self.narrower(shape)) for _ in range(self.pick([0, 1, 1, 2]))]
        arguments.insert(self.random.randrange(len(arguments) + 1), argument(shape))
        holes = ", ".join(["{}"] * len(arguments))
        seed = applied(f"subseed({holes})", reference.subseed, arguments, shape)
        if self.chance(30):
            return binary(MOD, seed, constant(self.pick([3, 4])), shape)
        if self.chance(25):
            holes, arguments = "{}, {}", [seed, argument(())]
        draw = applied(
            f"uniform({holes})", lambda *x: reference.subseed(*x) / 2**53, arguments, shape
        )
        scaled = binary(TIMES, constant(4), draw, shape)
        return draw if self.chance(15) else applied("floor({})", np.floor, [scaled], shape)

    def updated(self, table, depth):
        if not (table.shape and self.chance(70 if self.has_tables else 3 * self.percent)):
            return super().updated(table, depth)
        name = variable(self.name("v"), table.shape, table.is_mask)
        changed = replace(name, is_mask=False)

        def rest():
            return self._assigned(changed, depth, lambda: changed) if self.chance(30) else changed

        if table.text.isalnum() and not (table.is_mask or self.in_definition):
            changed = table
            return enclosed(self._assigned(table, depth, rest))
        return enclosed(self._let([name], table, lambda: self._assigned(name, depth, rest)))

    def _updated_copy(self, shape, depth):
        return self.updated(self.value(shape, depth), depth)

    def _assigned(self, table, depth, rest):
        """Return `let table[…] ≔ … in …`, for a variable."""
        axes = self.random.randrange(len(table.shape)) + 1
        has_many = self.chance(0 if self.has_tables else 35)
        picked = self.shape()[: 3 - len(table.shape) + axes] if has_many else ()
        shapes = [picked, *(self.narrower(picked) for _ in range(axes - 1))][:: self.pick([1, -1])]
        indices = [self.index(each, min(depth, 1)) for each in shapes]
        shape, adds = picked + table.shape[axes:], self.chance(50)
        value = self.value(self.narrower(shape), depth)
        if self.chance(25):  # it reads what it changes
            others = [self.index(each, 0) for each in shapes]
            value = binary(ADD, indexed(table, others, shape), value, shape)
        outer = self.scope
        self.scope = [replace(x, is_mask=False) if x.text == table.text else x for x in outer]
        body, self.scope = rest(), outer

        def run(env):
            operands = [x.run(env) for x in (table, value, *indices)]
            return body.run(env | {table.text: reference.update(env["misses"], adds, *operands)})

        place = indexed(table, indices, shape).text
        text = f"let {place} {'+=' if adds else '≔'} {value.text} in\n  {body.text}"
        return Term(text, run, body.shape, body.is_mask)

    def block(self, count, depth, finish):
        if not (count and self.chance(2 * self.percent)):
            return super().block(count, depth, finish)

        def rest():
            return self.block(count - 1, depth, finish)

        tables = [x for x in self.scope + self.parameters if x.shape and not x.is_mask]
        tables = [x for x in tables if x.role != "short"]
        # A definition hands on its free names, so they must keep their meaning.
        if tables and not self.in_definition and self.chance(50):
            table = self.pick(tables)
            old = variable(self.name("v"), table.shape)
            if self.chance(50):
                return self._assigned(table, depth - 1, rest)
            return self._let([old], table, lambda: self._assigned(table, depth - 1, rest))
        if self.repeats >= DEEPEST:
            return super().block(count, depth, finish)
        return self._several(depth - 1, rest)

    def _several(self, depth, rest):
        """Take apart the tensors that a comprehension of tuples gives."""
        size, items = self.size(), []

        def finish():
            items.extend(self.value(self.shape()[:1], depth) for _ in range(2))
            return tupled(items)

        with self.within(each := self.over(size)):
            body = enclosed(self.block(self.pick([0, 1, 1]), depth + 1, finish))

        def run(env):
            rows = each_entry(each, body.run, env)
            return tuple(stacked([row[at] for row in rows], x, env) for at, x in enumerate(items))

        names = [variable(self.name("v"), (size, *x.shape), x.is_mask) for x in items]
        return self._let(names, Term(f"[{_generator(body, [each])}]", run), rest)


def _generator(body, ranges):
    return f"{body.text} for {', '.join(each.text for each in ranges)}"


def each_entry(each, run, env):
    """Run every entry of a range. Entries are independent, so any one's error may come first."""
    results, failures = [], []
    for names in each.run(env):
        reference.spend(env)
        try:
            results.append(run(env | names))
        except Raises as failure:
            failures.append(failure.args)
    if failures:
        raise Raises(*sum(failures, ()) if all(failures) else ())
    return results
