"""Deciding what is stored, what is recomputed and what goes to BLAS, before anything is hoisted."""

from hilbertc.ir.nodes import Function
from hilbertc.optimise.driver import Report, simplify
from hilbertc.optimise.restating import restate
from hilbertc.plan.expansions import fuse_expansions
from hilbertc.plan.guards import guard_hoisted
from hilbertc.plan.sharing import share_terms
from hilbertc.plan.sums import sums_as_einsums
from hilbertc.plan.tables import tabulate

_PASSES = (
    ("expansion fused", fuse_expansions),
    ("sum as matrix product", sums_as_einsums),
    ("term shared between passes", share_terms),
    ("hoisted work kept under its condition", guard_hoisted),
    ("term stored in a table", tabulate),
    ("sum as matrix product", sums_as_einsums),  # a factor may now be a table
)


def decide_storage(function: Function, report: Report | None = None) -> Function:
    """Return an equal function that follows the cost model."""
    report = report or Report()
    for name, change in _PASSES:
        if changed := change(function):
            report.fired[name] += 1
            function = simplify(changed, report)
            if restated := restate(function):
                function = simplify(restated, report)
    return function
