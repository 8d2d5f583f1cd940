"""Taking positions straight from a table that is read as it was given.

Every value means a real, so an index that is read from a table is made a real, tested for having
no fraction, and made an integer again. Here those steps are applied to the entry as given instead.
They mean the same for a real, and for an integer the target makes nothing of them.
"""

from hilbertc.ir.nodes import LARGEST_COUNT, Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Apply, AsReal, Constant, Expression, Guarded, Load, Variable
from hilbertc.kernel.statements import Code, Let, Statement


def with_given_positions(code: Code) -> Code:
    if not any(each.buffer.is_as_given for each in walk.accesses(code)):
        return code
    return _Rewriter(code).block(code)


class _Rewriter:
    def __init__(self, code: Code) -> None:
        self._lets = walk.assigned(code)
        self._twins: dict[Variable, Variable] = {}

    def block(self, code: Code) -> Code:
        result: list[Statement] = []
        for statement in code:
            statement = walk.with_values(statement, self._changed)
            match statement:
                case Let(variable, value) if self._lets[variable] == 1 and (
                    given := self._as_given(value)
                ):
                    twin = self._twins[variable] = Variable(variable.hint, Kind.INTEGER)
                    is_read = not isinstance(value, Apply)
                    result += Let(twin, given), Let(variable, AsReal(twin) if is_read else value)
                case _:
                    result.append(walk.with_blocks(statement, self.block))
        return tuple(result)

    def _as_given(self, value: Expression) -> Expression | None:
        """Return an equal value that is an integer if the table's entries are."""
        match value:
            case Variable():
                return self._twins.get(value)
            case AsReal(Load(buffer) as load) if buffer.is_as_given:
                return load
            case Guarded(ok, AsReal(Load(buffer) as load), Constant(0)) if buffer.is_as_given:
                return Guarded(ok, load, ex.ZERO)
            case Apply(Op.ADD | Op.SUB, (a, b)):
                pairs = (self._as_given(a), _as_integer(b)), (_as_integer(a), self._as_given(b))
                for x, y in pairs:
                    if x and y:
                        return Apply(value.op, (x, y), Kind.INTEGER)
        return None

    def _changed(self, value: Expression) -> Expression:
        value = ex.with_operands(value, self._changed)
        match value:
            case Apply(Op.TRUNC | Op.NATURAL, (x,)) if given := self._as_given(x):
                return Apply(value.op, (given,), value.kind)
            case Apply(Op.EQ, (Apply(Op.FLOOR, (x,)), y)) if x == y and (
                given := self._as_given(x)
            ):
                return ex.test(Op.EQ, Apply(Op.FLOOR, (given,), Kind.INTEGER), given)
            case Apply(Op.EQ | Op.NE | Op.LT | Op.LE, (a, b)) if Kind.INTEGER in (a.kind, b.kind):
                return ex.test(value.op, self._as_given(a) or a, self._as_given(b) or b)
        return value


def _as_integer(value: Expression) -> Expression | None:
    match value:
        case AsReal(Load(buffer)) if buffer.is_as_given:
            return None
        case AsReal(operand) if operand.kind is Kind.INTEGER:
            return operand
        case Constant(number) if abs(number) <= LARGEST_COUNT and number % 1 == 0:
            return Constant(number, Kind.INTEGER)
    return None
