"""Removing the variables and the copies that the lowering made needlessly."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from hilbertc.kernel import totals, walk
from hilbertc.kernel.expressions import Across, Buffer, Constant, Variable
from hilbertc.kernel.statements import BreakIf, Code, Declare, Fill, For, If, Let, Statement


def tidied(code: Code, kept: Collection[object]) -> Code:
    """Return code that does the same to all that is `kept`, and to every buffer."""
    code = without_unread(code, kept)
    mentions = Counter(_mentions(code))
    # What is kept is mentioned once more after the code, and what it is given once more before.
    assigned = walk.writes(code)
    given = [each for each in mentions if each not in assigned]
    mentions.update([*given, *(each for each in kept if isinstance(each, Variable))])
    return _without_copies(_coalesced(code, mentions), kept)


def without_unread(code: Code, kept: Collection[object]) -> Code:
    """Return code that assigns no variable in vain."""
    while unread := set(walk.assigned(code)).difference(walk.reads(code), kept):
        code = _without(code, unread)
    return code


def for_reading(code: Code) -> Code:
    """Return the same work, without second names for a value or first values that nothing sees."""
    times = walk.assigned(code)
    same: dict[Variable, Variable] = {}
    for each in walk.all_of(Let, code):
        x, value = each.variable, each.value
        if not isinstance(value, Variable) or times[x] != 1:
            continue
        if times[value] == 1 or (not times[value] and value.has_lanes):
            same[x] = same.get(value, value)
    return _without_first_values(walk.renamed(_without(code, set(same)), same) if same else code)


def _without_first_values(code: Code) -> Code:
    result: list[Statement] = []
    for statement in code:
        if isinstance(statement, Let) and any(
            isinstance(x, Across) for x in walk.own_parts(statement)
        ):
            statement = _as_first_value(statement, result)
        elif isinstance(statement, If) and statement.otherwise:
            while result and _is_replaced(result[-1], statement):
                result.pop()
        result.append(walk.with_blocks(statement, _without_first_values))
    return tuple(result)


def _as_first_value(gathering: Let, before: list[Statement]) -> Let:
    """Let the lanes of a total give its first value, and take the neutral one out of `before`."""
    x, value = gathering.variable, gathering.value
    across = next(each for each in walk.own_parts(gathering) if isinstance(each, Across))
    is_joined = value == totals.joined(across.how, x, across)
    for at, each in reversed([*enumerate(before)]):
        if isinstance(each, BreakIf) or x in walk.touched((each,)):
            start = Let(x, totals.neutral(across.how, x.kind)) if is_joined else None
            is_unread = (
                isinstance(each, Let) and each.variable is x and x not in walk.reads_of(value)
            )
            if each == start or is_unread:
                del before[at]
                return Let(x, across) if is_joined else gathering
            break
    return gathering


def _is_replaced(first: Statement, branch: If) -> bool:
    """Return whether each arm of a branch assigns a constant's variable before any use of it."""
    if not (isinstance(first, Let) and isinstance(first.value, Constant)):
        return False
    arms = walk.blocks_of(branch)
    is_assigned = all(
        any(isinstance(x, Let) and x.variable is first.variable for x in arm) for arm in arms
    )
    return is_assigned and first.variable not in walk.reads((branch,))


def _without(code: Code, unread: set[Variable]) -> Code:
    kept = []
    for each in code:
        if isinstance(each, For) and any(x.variable in unread for x in each.totals):
            each = replace(each, totals=tuple(x for x in each.totals if x.variable not in unread))
        if not (isinstance(each, Let) and each.variable in unread):
            kept.append(walk.with_blocks(each, lambda block: _without(block, unread)))
    return tuple(kept)


def _without_copies(code: Code, kept: Collection[object]) -> Code:
    """Where a block fills scratch and ends its use by copying it to x, fill x instead."""
    declared_at = {x.buffer: at for at, x in enumerate(code) if isinstance(x, Declare)}
    copied = {x.source for x in code if isinstance(x, Fill)}.intersection(declared_at)
    last_use = {x: at for at, each in enumerate(code) if copied for x in walk.touched((each,))}
    result: dict[int, Statement] = {}  # by position in `code`
    for at, statement in enumerate(code):
        match statement:
            case Fill(target, Buffer() as source) if source in copied and source not in kept:
                start = declared_at[source]
                if start in result and last_use[source] == at:
                    since = {i: result[i] for i in range(start + 1, at) if i in result}
                    if _may_fill_early(target, source, between := tuple(since.values())):
                        del result[start]
                        result |= zip(since, walk.renamed(between, {source: target}), strict=True)
                        continue
        result[at] = walk.with_blocks(statement, lambda block: _without_copies(block, kept))
    return tuple(result.values())


def _may_fill_early(target: Buffer, source: Buffer, since: Code) -> bool:
    """Return whether some code has no use for the target, and leaves the source where it is."""
    return (
        target.sizes == source.sizes
        and source not in walk.swapped(since)
        and target not in {*walk.touched(since), *walk.declared(since)}
        and not any(isinstance(each, BreakIf) for each in since)
    )


def _mentions(code: Code) -> list[Variable]:
    assigned = [x.variable for x in walk.statements_in(code) if isinstance(x, Let | For)]
    return assigned + [part for part in walk.parts_in(code) if isinstance(part, Variable)]


def _coalesced(code: Code, mentions: Counter[Variable]) -> Code:
    """Where a block works out `t` and ends its use with `x = t`, work it out in x instead.

    That is safe if nothing has touched x, or left the loop, since t was first assigned.
    """
    seen: Counter[Variable] = Counter()
    first: dict[Variable, int] = {}
    last: dict[Variable, int] = {}
    renaming: dict[Variable, Variable] = {}
    kept, last_exit = [], -1
    for at, statement in enumerate(code):
        touched = _mentions((statement,))
        seen.update(touched)
        match statement:
            case Let(x, Variable() as t) if t in first and seen[t] == mentions[t]:
                is_one_step = mentions[t] == 2 and isinstance(code[first[t]], Let)
                is_clear = last.get(x, -1) < first[t] + is_one_step and last_exit < first[t]
                if is_clear and x.kind is t.kind:
                    renaming = {old: x if new is t else new for old, new in renaming.items()}
                    renaming[t], last[x] = x, at
                    first.setdefault(x, first[t])
                    continue
            case BreakIf():
                last_exit = at
        for variable in touched:
            first.setdefault(variable, at)
            last[variable] = at
        kept.append(walk.with_blocks(statement, lambda block: _coalesced(block, mentions)))
    return walk.renamed(tuple(kept), renaming) if renaming else tuple(kept)
