"""Long programs that change a few tables over and over, under conditions of their own.

Each condition, count and index tends to be a parameter that nothing else reads. A call gives each
parameter only some of the batch axes, so a table and what steers its updates seldom have the same.
"""

from fuzz.blocks import either
from fuzz.derivatives import Derivatives
from fuzz.expressions import ADD, MOD, SUBTRACT
from fuzz.terms import binary, compared, constant, enclosed, tupled, variable


class Long(Derivatives):
    is_long = False

    def long(self):
        self.is_long = self.is_square = True
        shapes = [self.pick([("N",), ("N",), ("N", "N")]) for _ in range(self.pick([1, 2, 2, 3]))]
        tables = [variable(self.name("v"), shape) for shape in shapes]
        firsts = tupled([self._table(shape) for shape in shapes])
        count = self.pick([3, 5, 8])
        return self._let(tables, firsts, lambda: self._steps(tables, count, 2))

    def _table(self, shape):
        """Return a first value, which may have no batch axes at all."""
        if len(shape) == 1 and self.chance(30):
            return binary(ADD, self.positions("N"), constant(0.5), shape)
        return self.parameter(shape)

    def _own(self, role):
        known = [x for x in self.parameters if (x.shape, x.role) == ((), role)]
        if len(known) > 2 or (known and self.chance(40)):
            return self.pick(known)
        self.parameters.append(variable(self.name("x"), (), role=role))
        return self.parameters[-1]

    def index(self, shape, depth):
        if not self.is_long or shape or self.chance(15):
            return super().index(shape, depth)
        given = self._own("index") if self.chance(50) else self.whole((), 0)
        return binary(MOD, given, self.rows("N")) if self.chance(70) else constant(0)

    def condition(self, depth):
        if not self.is_long or self.chance(25):
            return super().condition(depth)
        return compared(self.pick("<>"), self._own("value"), constant(self.pick([0.5, 1, 1.5])))

    def _steps(self, tables, count, depth):
        """Return `count` statements that bind the tables' names again, and then the tables."""
        if not count:
            return tupled(self._shuffled(tables))

        def rest():
            return self._steps(tables, count - 1, depth)

        table, form = self.pick(tables), self.random.randrange(10)
        some = [x for x in tables if x is table or self.chance(50)]
        if form < 3 and depth:
            arms = (self._steps(some, self.pick([0, 1, 1, 2]), depth - 1) for _ in range(2))
            return self._let(some, enclosed(either(self.condition(1), *arms)), rest)
        if form == 3 and depth and self._loops < 2:
            return self._let(some, enclosed(self._repeated(some, depth)), rest)
        if form == 4:
            other = self.pick([x for x in self.scope if x.shape == table.shape and not x.is_mask])
            changed = binary(self.pick([ADD, SUBTRACT]), table, other, table.shape)
            return self._let([table], changed, rest)
        if form == 5:  # a second name for a table, which later updates must leave alone
            return self._let([variable(self.name("v"), table.shape)], table, rest)
        return self._assigned(table, self.pick([0, 0, 1]), rest)

    def _shuffled(self, tables):
        """Now and then, give another table of the same shape in place of one."""
        alike = [[y for y in self.scope if y.shape == x.shape and not y.is_mask] for x in tables]
        return [self.pick(y) if self.chance(15) else x for x, y in zip(tables, alike, strict=True)]

    def _repeated(self, tables, depth):
        def body():
            return self._steps(tables, self.pick([1, 2, 3]), depth - 1)

        return self.carrying(tables, body)
