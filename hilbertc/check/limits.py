"""The limits on how far a doorway may expand, which rank inference and the expander share."""

from typing import TypeVar

from hilbertc.check.program import Definition
from hilbertc.diagnostics import CompileError, error
from hilbertc.syntax import tree

MOST_STEPS = 100_000
MOST_PARTS = 1_000

T = TypeVar("T")


def too_large(definition: Definition) -> CompileError:
    return error(
        "H502",
        f"`{definition.name}` expands to more than {MOST_STEPS:,} operations",
        definition.span,
        hint="every call is expanded where it stands; say what repeats with `loop` or `for`",
    )


def bounded(parts: T, made_by: tree.Expression) -> T:
    """Return a new tuple, or refuse it: tuples that share parts can double at every call."""
    work: list[object] = [parts]
    for each in work:
        work += each if isinstance(each, tuple) else ()
        if len(work) > MOST_PARTS + 1:
            title = f"this tuple has more than {MOST_PARTS:,} parts, counting those inside others"
            raise error("H501", title, made_by.span, hint="hold the values in one tensor instead")
    return parts
