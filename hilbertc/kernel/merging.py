"""Doing once what both arms of a branch do: `if c then f(a) else f(b)` is `f(if c then a else b)`.

Lanes that disagree run both arms, so a golden-section search would call its function twice a step.
This is branch fusion: the arms are aligned, and statements of one form become one.
"""

from collections.abc import Collection, Hashable
from difflib import SequenceMatcher

from hilbertc.ir.nodes import Kind
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.costs import typical_cost
from hilbertc.kernel.expressions import Constant, Expression, Variable
from hilbertc.kernel.statements import BreakIf, Code, Declare, Fail, For, If, Let, Statement

_WORTH_MERGING = 16  # cycles
_Pairs = dict[Variable, Variable]


def merged(branch: If, outer: Collection[object]) -> Code:
    """Return code for a branch, or none if its arms share little. `outer` is defined before it."""
    then, otherwise = branch.then, branch.otherwise
    if min(typical_cost(then), typical_cost(otherwise)) < _WORTH_MERGING:
        return ()
    if any(isinstance(each, Declare) for each in then + otherwise):
        return ()
    results = walk.writes(then) & walk.writes(otherwise)
    pairs: _Pairs = {}
    matcher = SequenceMatcher(None, [*map(_form, then)], [*map(_form, otherwise)], autojunk=False)
    matches = [
        (i + k, j + k)
        for i, j, count in matcher.get_matching_blocks()
        if typical_cost(then[i : i + count]) >= _WORTH_MERGING
        for k in range(count)
        if _pair_up(then[i + k], otherwise[j + k], pairs, {*outer, *results})
    ]
    if typical_cost(tuple(then[i] for i, _ in matches)) < _WORTH_MERGING:
        return ()
    taken, otherwise = Variable("taken", Kind.MASK), walk.renamed(otherwise, pairs)
    code: list[Statement] = [Let(taken, branch.condition)]
    defined, done = set(outer), (0, 0)
    for i, j in (*matches, (len(then), len(otherwise))):
        own = then[done[0] : i], otherwise[done[1] : j]
        wanted = results | walk.reads(then[i:] + otherwise[j:])
        fresh = [x for x in walk.assigned(own[0] + own[1]) if x in wanted - defined]
        code += [Let(each, Constant(0, each.kind)) for each in fresh]
        code += [If(taken, *own)] if any(own) else []
        code += [_either(taken, then[i], otherwise[j])] if i < len(then) else []
        defined, done = {*defined, *fresh, *walk.writes(then[i : i + 1])}, (i + 1, j + 1)
    return tuple(code)


def _form(statement: Statement) -> Hashable:
    """Return what is left of a statement without its variables and constants."""
    own: Hashable
    match statement:
        case Let() | If() | BreakIf():
            own = type(statement).__name__
        case For():
            own = statement.start, statement.stop, statement.order, statement.unrolling
        case Fail():
            own = statement.check.attr
        case _:
            return id(statement)
    blocks = tuple(tuple(map(_form, block)) for block in walk.blocks_of(statement))
    return own, tuple(map(_without_leaves, walk.expressions_of(statement))), blocks


def _without_leaves(value: Expression) -> Expression:
    if isinstance(value, Variable | Constant):
        return Constant(0, value.kind)
    return ex.with_operands(value, _without_leaves)


def _pair_up(one: Statement, other: Statement, pairs: _Pairs, shared: set[object]) -> bool:
    """Note which variable of one statement serves for each of the other's, if each can."""
    found = dict(pairs)
    for a, b in zip(walk.statements_in((one,)), walk.statements_in((other,)), strict=True):
        if isinstance(a, Let | For) and isinstance(b, Let | For):
            if a.variable is not b.variable and not shared.isdisjoint((a.variable, b.variable)):
                return False
            if found.setdefault(b.variable, a.variable) is not a.variable:
                return False
    if len(set(found.values())) < len(found):
        return False
    pairs.update(found)
    return True


def _either(taken: Variable, one: Statement, other: Statement) -> Statement:
    """Return a statement that is the first of two alike where a mask holds, and else the second."""
    leaves = iter(_leaves(other))

    def value(own: Expression) -> Expression:
        if not isinstance(own, Variable | Constant):
            return ex.with_operands(own, value)
        theirs = next(leaves)
        is_same = own == theirs and repr(own) == repr(theirs)  # 0 is not −0
        return own if is_same else ex.choice(taken, own, theirs)

    return walk.with_all_values((one,), value)[0]


def _leaves(statement: Statement) -> list[Expression]:
    found: list[Expression] = []

    def note(value: Expression) -> Expression:
        found.extend([value] if isinstance(value, Variable | Constant) else [])
        return ex.with_operands(value, note)

    walk.with_all_values((statement,), note)
    return found
