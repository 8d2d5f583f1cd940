"""The limits on tuples and records, which rank inference and the expander share."""

from typing import TypeVar

from hilbertc.diagnostics import error
from hilbertc.nesting import DEEPEST, MOST_PARTS, Record, is_too_large
from hilbertc.syntax import tree

T = TypeVar("T")


def bounded(nest: T, made_by: tree.Expression) -> T:
    """Return a new tuple or record, or refuse it."""
    if not is_too_large(nest):
        return nest
    title = f"this tuple has more than {MOST_PARTS:,} parts, counting those inside others"
    if isinstance(nest, Record):
        title = f"this record has more than {MOST_PARTS:,} parts in all"
        title += f", or is nested more than {DEEPEST} deep"
    raise error("H501", title, made_by.span, hint="hold the values in one tensor instead")
