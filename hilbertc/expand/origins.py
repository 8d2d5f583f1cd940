"""Which definition generated code credits with a value."""

import re
from collections.abc import Iterable

from hilbertc.check.program import Definition, Program, Recursion
from hilbertc.ir.names import Origin
from hilbertc.memoising import kept_on_its_argument

_LONGEST_SUMMARY = 100


def origin_within(program: Program, calls: Iterable[Definition]) -> Origin | None:
    """Return the origin of what is made inside some calls, of which the innermost comes first.

    A definition of the prelude's that is one plain formula counts as part of its caller.
    """
    found = through = None
    for each in calls:
        if not each.module.is_prelude:
            found = found or each
            break
        through = each
        if not found and (each.values or program.recursion_of(each) is not Recursion.NONE):
            found = each
    if not (found and found.module.is_prelude):
        # The cache of doorways leaves out users' comments, so no summary may come from one.
        return Origin(found.name) if found else None
    return Origin(found.name, through.name if through and through != found else "", _summary(found))


@kept_on_its_argument
def _summary(definition: Definition) -> str:
    """Return the first sentence of a definition's comment, unless that is long."""
    first: str = re.split(r"(?<=\.) (?=[A-Z`])", " ".join(definition.comment.split()))[0]
    return first if len(first) <= _LONGEST_SUMMARY else ""
