"""Random uses of `loop` and `scan`."""

from contextlib import nullcontext

import numpy as np

from fuzz import reference
from fuzz.expressions import ADD
from fuzz.searches import Searches
from fuzz.terms import (
    Term,
    binary,
    compared,
    constant,
    enclosed,
    fitted,
    stacked,
    tupled,
    variable,
)


class InPlace(Searches):
    def value(self, shape, depth):
        if depth <= 0 or self._loops > 1 or not self.chance(self.percent // 2):
            return super().value(shape, depth)
        return self.looping(shape, depth)

    def looping(self, shape, depth):
        term, (last, *_) = self._loop(depth - 1, [shape], is_scan=False, has_one=True)
        return Term(enclosed(term).text, term.run, shape, last.is_mask)

    def loop(self, depth, rest):
        if not (self.percent and self.chance(75)):
            return super().loop(depth, rest)
        shapes = [self.shape() for _ in range(self.pick([1, 2, 2, 3]))]
        shapes = [shapes[0] if self.chance(50) else shape for shape in shapes]
        term, results = self._loop(depth, shapes, is_scan=self.chance(35))
        return self._let(results, enclosed(term), rest)

    def _loop(self, depth, shapes, is_scan, has_one=False):
        """Return a loop that carries values of these shapes, and variables for its results."""
        size, records = self.size(), []
        has_for = is_scan or has_one or self.chance(75)
        each = (self.over(size) if is_scan else self.any_range()) if has_for else None
        roles = ["whole" if not shape and self.chance(50) else "value" for shape in shapes]
        firsts = list(map(self._first, shapes, roles))
        state = [
            variable(self.name("v"), x.shape, x.is_mask, role)
            for x, role in zip(firsts, roles, strict=True)
        ]
        counters = [] if each else [variable(self.name("k"), (), role="whole")]
        limit = None if each else self._count()

        def finish():
            nexts = [self._next(x, known, depth) for x in state]
            nexts += [binary(ADD, x, constant(1)) for x in counters]
            for _ in range(self.pick([1, 1, 2]) if is_scan else 0):
                old = [x for x in self.scope[known - len(state) :] if len(x.shape) < 3]
                is_old = old and self.chance(60)
                records.append(self.pick(old) if is_old else self.value(self.shape()[:2], depth))
            return tupled(nexts + records)

        self._loops += 1
        with self.within(each) if each else nullcontext(), self.seeing(counters + state):
            test = self._test() if self.chance(40) else None
            if limit:
                short = compared("<", counters[0], limit)
                test = self._joined("∧", short, test) if test else short
            known = len(self.scope)
            body = self.block(self.pick([0, 0, 1, 1, 2]), depth, finish)
        self._loops -= 1
        carried, firsts = state + counters, firsts + [constant(0) for _ in counters]
        results = [variable(self.name("v"), x.shape, x.is_mask) for x in carried]
        results += [variable(self.name("v"), (size, *x.shape), x.is_mask) for x in records]
        return self._joined_loop(carried, firsts, each, test, body, records), results

    def carrying(self, variables, make_body):
        """Return a loop whose carried names start as, and hide, some variables."""
        each = self.any_range()
        self._loops += 1
        with self.within(each):
            test = self.condition(1) if self.chance(25) else None
            body = make_body()
        self._loops -= 1
        return self._joined_loop(variables, variables, each, test, body, [])

    def _joined_loop(self, carried, firsts, each, test, body, records):
        def run(env):
            values, rows = [x.run(env) for x in firsts], []
            turns = each.run(env) if each else iter(dict, None)
            for names in turns:
                reference.spend(env)
                inner = env | {x.text: y for x, y in zip(carried, values, strict=True)} | names
                if test and not reference.mask(test.run(inner)):
                    break
                given = body.run(inner)
                given = given if len(carried + records) > 1 else [given]
                values = [fitted(y, x, env) for x, y in zip(carried, given, strict=False)]
                rows.append(given[len(carried) :])
            for at, x in enumerate(records):
                blank = [np.zeros(())] * (len(turns) - len(rows))
                values.append(stacked([row[at] for row in rows] + blank, x, env))
            return tuple(values) if values[1:] else values[0]

        head = ", ".join(f"{x.text} ≔ {y.text}" for x, y in zip(carried, firsts, strict=True))
        head += f" for {each.text}" if each else ""
        head += f" while {test.text}" if test else ""
        return Term(f"{'scan' if records else 'loop'} {head} do\n  {body.text}", run)

    def _next(self, like, known, depth):
        """Return a next value. It may be another carried one, so that buffers change places."""
        if self.has_tables and not like.is_mask and like.role != "whole":
            return binary(ADD, like, self._formula(like.shape, 2), like.shape)
        alike = [x for x in self.scope if (x.shape, x.is_mask) == (like.shape, like.is_mask)]
        made = [x for x in self.scope[known:] if x in alike]
        if made and self.chance(40):
            return self.pick(made)
        others = [x for x in alike[-3:] if x.text != like.text]
        return self.pick(others) if others and self.chance(20) else self._like(like, depth)
