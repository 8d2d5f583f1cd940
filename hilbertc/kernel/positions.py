"""Working out positions from the numbers that a kernel is given, in their own type.

Every value means a real, so an index that is read from a table is made a real, tested for having
no fraction, and made an integer again. Here those steps are applied to the entry as given instead.
They mean the same for a real, and for an integer the target makes nothing of them. So it is with a
scalar that a loop's positions come from, as in `x[room − k]`: a launcher may give it as an integer.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from hilbertc.ir import build
from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Apply, AsReal, Constant, Expression, Guarded, Load, Variable
from hilbertc.kernel.statements import Code, For, Let, Statement

# No integer in a table is greater, and a sum that may be can wrap round.
_ANY_ENTRY = 2**63


class _Bare(NamedTuple):
    """An equal value, which is an integer of at most some `reach` if its `sources` are integers."""

    value: Expression
    reach: float
    sources: frozenset[Expression] = frozenset()


def scalars_of_positions(code: Code) -> set[Variable]:
    """Return the reals that some code is given, and from which its loops work out positions."""
    given = walk.reads(code) - walk.writes(code)
    scalars = {x for x in given if isinstance(x, Variable) and x.kind is Kind.REAL}
    parts = walk.parts_in(walk.all_of(For, code)) if scalars else ()
    positions = {x.operands[0] for x in parts if isinstance(x, Apply) and x.op == Op.TRUNC}
    if positions <= scalars:
        return set()
    trial = _Rewriter(code, scalars)
    trial.block(code)
    found = filter(None, map(trial.bare, positions - scalars))
    return scalars & {x for bare in found for x in bare.sources}


def with_given_positions(code: Code, scalars: Collection[Variable]) -> Code:
    """Return code that may be given those scalars as integers, up to the largest count."""
    if not scalars and not any(each.buffer.is_as_given for each in walk.accesses(code)):
        return code
    return _Rewriter(code, scalars).block(code)


class _Rewriter:
    def __init__(self, code: Code, scalars: Collection[Variable]) -> None:
        self._lets, self._scalars = walk.assigned(code), scalars
        self._twins: dict[Variable, _Bare] = {}

    def block(self, code: Code) -> Code:
        result: list[Statement] = []
        for statement in code:
            changed = walk.with_values(statement, self._changed)
            match statement:
                case Let(variable, value) if self._lets[variable] == 1 and (
                    given := self._given(value)
                ):
                    twin = Variable(variable.hint, given.value.kind)
                    self._twins[variable] = given._replace(value=twin)
                    is_same = given.reach <= EXACT or not isinstance(value, Apply)
                    real = Let(variable, AsReal(twin)) if is_same else changed
                    result += Let(twin, given.value), real
                case _:
                    result.append(walk.with_blocks(changed, self.block))
        return tuple(result)

    def bare(self, value: Expression) -> _Bare | None:
        match value:
            case Variable() if value in self._scalars:
                return _Bare(value, LARGEST_COUNT, frozenset([value]))
            case Variable():
                return self._twins.get(value)
            case AsReal(Load(buffer) as load) if buffer.is_as_given:
                return _Bare(self._changed(load), _ANY_ENTRY, frozenset([load]))
            case Guarded(ok, AsReal(Load(buffer) as load), Constant(0)) if buffer.is_as_given:
                read = self._changed(Guarded(ok, load, ex.ZERO))
                return _Bare(read, _ANY_ENTRY, frozenset([load]))
            case AsReal(operand, is_small) if operand.kind is Kind.INTEGER:
                return _Bare(self._changed(operand), 2**51 if is_small else EXACT)
            case Constant(number, Kind.REAL) if _is_small_integer(number):
                return _Bare(Constant(number, Kind.INTEGER), abs(int(number)))
            case Apply(Op.ADD | Op.SUB | Op.MIN | Op.MAX, (x, y), Kind.REAL):
                a, b = self.bare(x), self.bare(y)
                return a and b and _joined(value.op, a, b)
        return None

    def _given(self, value: Expression, most: float = math.inf) -> _Bare | None:
        bare = self.bare(value)
        return bare if bare and bare.sources and bare.reach <= most else None

    def _changed(self, value: Expression) -> Expression:
        match value:
            case Variable() if value in self._scalars:
                return AsReal(value)
            case Apply(Op.TRUNC | Op.NATURAL, (x,)) if given := self._given(x):
                return Apply(value.op, (given.value,), value.kind)
            case Apply(Op.EQ, (Apply(Op.FLOOR, (x,)), y)) if x == y and (given := self._given(x)):
                return ex.test(Op.EQ, Apply(Op.FLOOR, (given.value,), Kind.INTEGER), given.value)
            case Apply(Op.EQ | Op.NE | Op.LT | Op.LE, (a, b)) if Kind.INTEGER in (a.kind, b.kind):
                most = math.inf if value.op in (Op.EQ, Op.NE) else _ANY_ENTRY
                pairs = ((self._given(x, most), x) for x in (a, b))
                sides = (given.value if given else self._changed(x) for given, x in pairs)
                return ex.test(value.op, *sides)
        return ex.with_operands(value, self._changed)


def _is_small_integer(number: float) -> bool:
    return abs(number) <= LARGEST_COUNT and build.const(number).kind is Kind.INTEGER


def _joined(op: Op, a: _Bare, b: _Bare) -> _Bare | None:
    """A sum may round or wrap round only where it is no position. An extreme would hide that."""
    operands, sources = (a.value, b.value), a.sources | b.sources
    if op in (Op.ADD, Op.SUB):
        total = _Bare(Apply(op, operands, Kind.INTEGER), a.reach + b.reach, sources)
        return total if min(a.reach, b.reach) <= EXACT else None
    is_exact = all(x.reach <= EXACT or x.reach == _ANY_ENTRY for x in (a, b))
    # As a real, it is printed in the form that passes on a NaN.
    extreme = _Bare(Apply(op, operands, Kind.REAL), max(a.reach, b.reach), sources)
    return extreme if is_exact else None
