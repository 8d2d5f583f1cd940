"""Deciding what is stored, what is recomputed and what is a matrix product, before any hoisting."""

from collections.abc import Callable, Iterable, Iterator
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
from hilbertc.plan.groups import sort_by_group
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
_MATRIX_PRODUCTS: _Pass = "sum as matrix product", sums_as_einsums


def decide_storage(function: Function, target: Target, report: Report | None = None) -> Function:
    """Return an equal function that follows the cost model."""
    report = report or Report()
    function = _after(_first_passes(target), function, report)
    if target.array_operations and (restated := restate(function, target.array_operations)):
        function = simplify(restated, report)
    for name, change in _last_passes(target):
        if changed := change(function):
            report.fired[name] += 1
            function = changed
    return function


def _first_passes(target: Target) -> Iterator[_Pass]:
    yield "expansion fused", fuse_expansions
    yield "terms sorted by group", sort_by_group
    yield _MATRIX_PRODUCTS
    yield "masked product tried plainly", try_plain_products
    yield "term shared between passes", share_terms
    yield "hoisted work kept under its condition", guard_hoisted
    yield "term stored in a table", tabulate
    yield _MATRIX_PRODUCTS  # a factor may now be a table
    yield "count by bisection", partial(bisect_counts, searches_too=target.has_kernels)
    if target.has_kernels:
        yield "literal worked out item by item", work_out_items


def _last_passes(target: Target) -> Iterator[_Pass]:
    """Yield the passes whose work simplifying could undo."""
    rows_once = partial(check_rows_once, loops_are_slow=not target.has_kernels)
    yield "rows of a table checked at once", rows_once
    yield "cheap part of a check tested first", with_steady_parts_first
    yield "check made in the first iteration only", check_first_iterations
    if target.has_kernels:
        yield "added term stored in a table", tabulate_added_terms
        yield "matrix stored by columns", store_columns
        yield "count kept under its condition", guard_counts


def with_matrix_products(function: Function, report: Report | None = None) -> Function:
    """Return an equal function with only what a derivative must follow decided."""
    passes = (
        _MATRIX_PRODUCTS,
        ("products of rows joined", join_rows),
        ("table cut to the rows that are read", keep_picked_rows),
    )
    return _after(passes, function, report or Report())


def _after(passes: Iterable[_Pass], function: Function, report: Report) -> Function:
    """Run some passes, and simplify what each has changed."""
    for name, change in passes:
        if changed := change(function):
            report.fired[name] += 1
            function = simplify(changed, report)
            if restated := restate(function):
                function = simplify(restated, report)
    return function
