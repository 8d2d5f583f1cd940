"""Deciding what is stored, what is recomputed and what is a matrix product, before any hoisting."""

from collections.abc import Callable, Sequence
from functools import partial

from hilbertc.ir.nodes import Function
from hilbertc.optimise.driver import Report, simplify
from hilbertc.optimise.restating import restate
from hilbertc.plan.bisection import bisect_counts
from hilbertc.plan.checked_rows import check_rows_once
from hilbertc.plan.columns import store_columns
from hilbertc.plan.expansions import fuse_expansions
from hilbertc.plan.first_checks import check_first_iterations
from hilbertc.plan.fission import tabulate_added_terms
from hilbertc.plan.guards import guard_counts, guard_hoisted
from hilbertc.plan.literals import work_out_items
from hilbertc.plan.masked import try_plain_products
from hilbertc.plan.picked_rows import keep_picked_rows
from hilbertc.plan.rows import join_rows
from hilbertc.plan.sharing import share_terms
from hilbertc.plan.steady_checks import with_steady_parts_first
from hilbertc.plan.sums import sums_as_einsums
from hilbertc.plan.tables import tabulate
from hilbertc.target import Target

_Pass = tuple[str, Callable[[Function], Function | None]]
_PASSES = (
    ("expansion fused", fuse_expansions),
    ("sum as matrix product", sums_as_einsums),
    ("masked product tried plainly", try_plain_products),
    ("term shared between passes", share_terms),
    ("hoisted work kept under its condition", guard_hoisted),
    ("term stored in a table", tabulate),
    ("sum as matrix product", sums_as_einsums),  # a factor may now be a table
)


def decide_storage(function: Function, target: Target, report: Report | None = None) -> Function:
    """Return an equal function that follows the cost model."""
    report = report or Report()
    bisect = partial(bisect_counts, searches_too=target.has_kernels)
    function = _after([*_PASSES, ("count by bisection", bisect)], function, report)
    if target.has_kernels:
        function = _after([("literal worked out item by item", work_out_items)], function, report)
    if target.array_operations and (restated := restate(function, target.array_operations)):
        function = simplify(restated, report)
    # These come last, as simplifying could undo them.
    if tabulated := check_rows_once(function, loops_are_slow=not target.has_kernels):
        report.fired["rows of a table checked at once"] += 1
        function = tabulated
    if reordered := with_steady_parts_first(function):
        report.fired["cheap part of a check tested first"] += 1
        function = reordered
    if shortened := check_first_iterations(function):
        report.fired["check made in the first iteration only"] += 1
        function = shortened
    if target.has_kernels and (split := tabulate_added_terms(function)):
        report.fired["added term stored in a table"] += 1
        function = split
    if target.has_kernels and (copied := store_columns(function)):
        report.fired["matrix stored by columns"] += 1
        function = copied
    if target.has_kernels and (guarded := guard_counts(function)):
        report.fired["count kept under its condition"] += 1
        function = guarded
    return function


def with_matrix_products(function: Function, report: Report | None = None) -> Function:
    """Return an equal function with only what a derivative must follow decided."""
    passes = (
        _PASSES[-1],
        ("products of rows joined", join_rows),
        ("table cut to the rows that are read", keep_picked_rows),
    )
    return _after(passes, function, report or Report())


def _after(passes: Sequence[_Pass], function: Function, report: Report) -> Function:
    for name, change in passes:
        if changed := change(function):
            report.fired[name] += 1
            function = simplify(changed, report)
            if restated := restate(function):
                function = simplify(restated, report)
    return function
