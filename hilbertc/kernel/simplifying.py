"""Dropping the tests whose answers are known where they stand.

Every effect has a condition of its own, and every read a guard. Within the arm of an `if`, or after
a check that would have ended the kernel, many of those are known to hold.
"""

from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Apply, Constant, Expression, Guarded, Variable
from hilbertc.kernel.statements import BreakIf, Code, Fail, For, If, Let, Statement

# Each mask that is known to equal a constant, or an older variable.
_Facts = dict[Expression, Expression]
_MOST_FACTS = 64


def simplified(code: Code) -> Code:
    return _block(code, {})


def _block(code: Code, facts: _Facts) -> Code:
    result: list[Statement] = []
    for statement in code:
        if isinstance(statement, For):
            _forget(facts, statement)
        statement = walk.with_values(statement, lambda value: _folded(value, facts))
        match statement:
            case If(Constant(holds), then, otherwise):
                result += _block(then if holds else otherwise, facts)
                continue
            case If(condition, then, otherwise):
                then = _block(then, facts | _implied(condition, True))
                otherwise = _block(otherwise, facts | _implied(condition, False))
                if not (then or otherwise):
                    continue
                statement = If(condition, then, otherwise)
            case _:
                statement = walk.with_blocks(statement, lambda block: _block(block, dict(facts)))
        result.append(statement)
        _learn(facts, statement)
    return tuple(result)


def _learn(facts: _Facts, statement: Statement) -> None:
    """Bring the facts up to date with a statement that has run."""
    match statement:
        case If(condition, (Fail(),), ()) | BreakIf(condition):
            facts.update(_implied(condition, False))
        case Let(variable, Variable() | Constant() as value) if variable.kind is Kind.MASK:
            _forget(facts, statement)
            facts[variable] = value
        case _:
            _forget(facts, statement)
    for oldest in list(facts)[:-_MOST_FACTS]:
        del facts[oldest]


def _forget(facts: _Facts, statement: Statement) -> None:
    if written := facts and walk.writes((statement,)):
        for mask, value in list(facts.items()):
            if value in written or not written.isdisjoint(walk.reads_of(mask)):
                del facts[mask]


def _implied(mask: Expression, holds: bool) -> _Facts:
    """Return what follows from a mask's holding, or not."""
    if isinstance(mask, Apply) and mask.op == Op.NOT:
        return _implied(mask.operands[0], not holds)
    facts: _Facts = {mask: ex.TRUE if holds else ex.FALSE}
    if isinstance(mask, Apply) and mask.op == (Op.AND if holds else Op.OR):
        for operand in mask.operands:
            facts |= _implied(operand, holds)
    return facts


def _folded(value: Expression, facts: _Facts) -> Expression:
    value = ex.with_operands(value, lambda operand: _folded(operand, facts))
    match value:
        case Guarded(Constant(holds), then, otherwise) | Apply(
            Op.SELECT, (Constant(holds), then, otherwise)
        ):
            return then if holds else otherwise
        case Apply(Op.NOT, (Constant(holds),)):
            return ex.FALSE if holds else ex.TRUE
        case Apply(Op.AND | Op.OR, (Constant() as known, other) | (other, Constant() as known)):
            return other if bool(known.value) == (value.op == Op.AND) else known
    return facts.get(value, value) if value.kind is Kind.MASK else value
