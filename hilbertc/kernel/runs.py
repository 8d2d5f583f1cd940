"""Recognising lanes that hold consecutive numbers, so that their entries can be read in one piece.

`s + k` is sure to be such a run if s is. `max(s − d, 0)` and `mod(s + k, n)` are runs in most
blocks, which one test at run time confirms.
"""

from collections.abc import Collection

from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import (
    Apply,
    AsReal,
    Expression,
    Lanes,
    Variable,
    usually_has_lanes,
)
from hilbertc.kernel.statements import Code, Let

_EITHER_WAY = frozenset({Op.ADD, Op.MIN, Op.MAX})
_OF_THE_FIRST = frozenset({Op.SUB, Op.MOD, Op.TRUNC, Op.FLOOR})


def is_usually_run(value: Expression, runs: Collection[Variable]) -> bool:
    """`runs` are the variables that are known to be."""
    if isinstance(value, AsReal):
        return is_usually_run(value.operand, runs)
    if not isinstance(value, Apply):
        return isinstance(value, Lanes) or (isinstance(value, Variable) and value in runs)
    if value.op == Op.SELECT:
        arms = [each for each in value.operands[1:] if usually_has_lanes(each)]
        return bool(arms) and all(is_usually_run(each, runs) for each in arms)
    moving = [each for each in value.operands if usually_has_lanes(each)]
    is_shift = value.op in _EITHER_WAY or (
        value.op in _OF_THE_FIRST and usually_has_lanes(value.operands[0])
    )
    return is_shift and len(moving) == 1 and is_usually_run(moving[0], runs)


def names_a_run(at: tuple[Expression, ...], runs: Collection[Variable]) -> bool:
    """Return whether the lanes at some positions usually name consecutive entries."""
    return bool(at) and is_usually_run(at[-1], runs) and not any(map(usually_has_lanes, at[:-1]))


def usual_runs(code: Code) -> set[Variable]:
    runs: set[Variable] = set()
    for each in walk.all_of(Let, code):
        if is_usually_run(each.value, runs):
            runs.add(each.variable)
    return runs
