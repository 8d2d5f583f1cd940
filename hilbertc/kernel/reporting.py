"""Making the polls of a kernel's outermost loops say how far those have got, for a progress bar."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hilbertc.ir.nodes import LARGEST_COUNT
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import ZERO, Constant, Variable
from hilbertc.kernel.statements import Code, For, Poll, Report, Statement


class Bound(NamedTuple):
    """A solver's bound and its limit, and a text with `{}` for each."""

    value: Variable
    limit: Variable | Constant
    form: str


def reported(bounds: Mapping[Variable, Bound]) -> list[Variable]:
    """Return the variables that reports will read, and that no pass may remove."""
    return [x for each in bounds.values() for x in each[:2] if isinstance(x, Variable)]


def with_reports(code: Code, bounds: Mapping[Variable, Bound]) -> Code:
    """Return code whose outermost polls report. `bounds` are by the counter of their loop."""

    def changed(statement: Statement) -> Statement:
        match statement:
            case For(counter, stop, (Poll() as poll, *body)):
                bound = bounds.get(counter)
                is_endless = isinstance(stop, Constant) and stop.value >= LARGEST_COUNT
                total = stop if stop and not is_endless else ZERO
                values = (counter, total, *(bound[:2] if bound else ()))
                report = Report(values, bound.form if bound else "", walk.has(Poll, tuple(body)))
                return replace(statement, body=(replace(poll, report=report), *body))
        return walk.with_blocks(statement, lambda block: tuple(map(changed, block)))

    return tuple(map(changed, code))
