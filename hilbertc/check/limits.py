"""The limit on tuples, which rank inference and the expander share."""

from typing import TypeVar

from hilbertc.diagnostics import error
from hilbertc.syntax import tree

MOST_PARTS = 1_000

T = TypeVar("T")


def bounded(parts: T, made_by: tree.Expression) -> T:
    """Return a new tuple, or refuse it: tuples that share parts can double at every call."""
    work: list[object] = [parts]
    for each in work:
        work += each if isinstance(each, tuple) else ()
        if len(work) > MOST_PARTS + 1:
            title = f"this tuple has more than {MOST_PARTS:,} parts, counting those inside others"
            raise error("H501", title, made_by.span, hint="hold the values in one tensor instead")
    return parts
