"""Which column of a table plays each role."""

import difflib
import itertools
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from hilbertc.interop.columns import amounts, flags
from hilbertc.interop.foreign import cells_of

Headed = tuple[Hashable, Any]

# The default for a role that no heading plays unless it is named.
UNSAID = ...

_OPTIONAL = ("reward", "ends", "cost")
# Words by which a heading may mean each role.
_REWARDS = ("reward", "r", "pay", "payoff", "profit", "utility", "return", "revenue", "gain")
_COSTS = ("cost", "loss", "penalty", "expense", "fee")
_SURE_ENDINGS = ("ends", "done", "terminal", "terminated")
_ENDINGS = (
    *_SURE_ENDINGS,
    "end",
    "ended",
    "ending",
    "term",
    "final",
    "finished",
    "complete",
    "over",
    "termination",
    "absorbing",
    "absorbed",
    "dead",
    "death",
    "died",
    "goal",
    "exit",
    "stop",
    "last",
    "d",
)
# Replay buffers often keep the opposite flag, which is 0 where an episode ends.
_CONTINUINGS = ("mask", "continue", "continuing", "cont", "alive", "discount", "gamma", "ongoing")
_NEGATION = re.compile("(?:is)?(?:not|non|no|un)(.+)")
# Words for columns of numbers that only number or count the rows.
_BOOKKEEPING = {"id", "index", "idx", "unnamed", "row", "line", "n", "count", "outcome"}


def chosen_columns(columns: list[Headed], wanted: dict[str, Hashable]) -> dict[str, Headed]:
    """Return the heading and column of each role that has one.

    A role that is wanted under its own name may be absent, if no unused column could be meant. So
    may one that is `UNSAID`.
    """
    found = {role: _column(columns, role, heading) for role, heading in wanted.items()}
    chosen = {role: each for role, each in found.items() if each}
    if "cost" in chosen and chosen["cost"] is chosen.get("reward"):
        del chosen["reward"]
    unused = [x for x in columns if not any(x is each for each in chosen.values())]
    if wanted["reward"] is not None and chosen.keys().isdisjoint({"reward", "cost"}):
        _refuse_unused_rewards(unused)
    if wanted["cost"] is UNSAID and "reward" in chosen:
        _refuse_unused_costs(unused)
    if wanted["ends"] is not None and "ends" not in chosen:
        _refuse_unused_endings(unused)
    return chosen


def _plain(heading: Hashable) -> str:
    return " ".join(str(heading).split()).casefold()


def _column(columns: list[Headed], role: str, wanted: Hashable) -> Headed | None:
    if (wanted is None or wanted is UNSAID) and role in _OPTIONAL:
        return None
    found = [each for each in columns if _plain(each[0]) == _plain(wanted)]
    found = [each for each in found if each[0] == wanted] or found
    if len(found) > 1:
        raise ValueError(
            f"from_table: {len(found)} columns are called {wanted!r}; drop all but one"
        )
    if found and not _is_column(found[0][1]):
        raise TypeError(f"from_table: column {found[0][0]!r} must have a cell for each row")
    if not found and not (wanted == role and role in ("reward", "ends")):
        advice = f"say which to use with {role}=…"
        if len(columns) == 1:
            advice = "the file may have another separator, or lines above its header"
        raise ValueError(
            f"from_table: there is no column {wanted!r} among {[x for x, _ in columns]}; {advice}"
        )
    return found[0] if found else None


def _is_column(cells: Any) -> bool:
    return np.iterable(cells) and not isinstance(cells, str | set | frozenset)


def _refuse_unused_rewards(unused: list[Headed]) -> None:
    """Rewards go by too many names to list, so any column of numbers may hold them."""
    named = [heading for heading, _ in unused if _means(heading, _REWARDS + _COSTS)]
    others = (x for x, cells in unused if not _is_bookkeeping(x) and _holds_amounts(x, cells))
    for heading in named or others:
        paid = "" if _means(heading, _COSTS) else f"reward={heading!r} if it is earned, "
        raise ValueError(
            f"from_table: there is no column 'reward', and {heading!r} is unused; pass {paid}"
            f"cost={heading!r} if it is lost, or reward=None if nothing is paid"
        )


def _refuse_unused_costs(unused: list[Headed]) -> None:
    """The reward may be net of such a column already, so neither reading is safe."""
    for heading, cells in unused:
        if _means(heading, _COSTS) and _holds_amounts(heading, cells):
            raise ValueError(
                f"from_table: {heading!r} is unused; pass cost={heading!r} to take it from the"
                " reward, or cost=None if the reward already allows for it"
            )


def _refuse_unused_endings(unused: list[Headed]) -> None:
    for heading, cells in unused:
        if _holds_continuings(heading, cells):
            raise ValueError(
                f"from_table: there is no column 'ends', and {heading!r} is unused; if it is 0 at"
                " the end of an episode, add a column 'ends' that is its opposite, or else pass"
                " ends=None"
            )
        if _denies_ending(heading):
            continue
        is_named = difflib.get_close_matches(_plain(heading), _SURE_ENDINGS, 1, 0.8)
        if is_named or _holds_endings(heading, cells):
            raise ValueError(
                f"from_table: there is no column 'ends', and {heading!r} is unused; pass"
                f" ends={heading!r} if it marks the end of an episode, or else ends=None"
            )


def _words(heading: Hashable) -> list[str]:
    """Split a heading such as isDone or `cost ($)`."""
    return [each.lower() for each in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(heading))]


def _means(heading: Hashable, words: tuple[str, ...]) -> bool:
    """Return whether a word of a heading is nearly one of some others, or ends in a long one."""
    tails = tuple(word + plural for word in words if len(word) > 3 for plural in ("", "s"))
    return any(
        each.endswith(tails) or difflib.get_close_matches(each, words, 1, 0.8)
        for each in _words(heading)
    )


def _denies_ending(heading: Hashable) -> bool:
    denial = _NEGATION.fullmatch("".join(_words(heading)))
    return denial is not None and _means(denial[1], _ENDINGS)


def _is_bookkeeping(heading: Hashable) -> bool:
    return heading == "" or not _BOOKKEEPING.isdisjoint(_words(heading))


def _holds_amounts(heading: Hashable, cells: Any) -> bool:
    if not _is_column(cells) or _holds_endings(heading, cells):
        return False
    values, is_blank = amounts(cells_of(cells))
    return not np.isnan(values[~is_blank]).any() and bool(values[~is_blank].any())


def _holds_continuings(heading: Hashable, cells: Any) -> bool:
    if not _is_column(cells) or not (_means(heading, _CONTINUINGS) or _denies_ending(heading)):
        return False
    readings = (read(cells_of(cells)) for read in (flags, amounts))
    columns = (values[~is_blank] for values, is_blank in readings)
    # Under a heading that only nearly fits, such as `count`, the numbers must fit too.
    is_exact = not set(_words(heading)).isdisjoint(_CONTINUINGS)
    return any(
        x.any() and not x.all() and (is_exact or ((x >= 0) & (x <= 1)).all()) for x in columns
    )


def _holds_endings(heading: Hashable, cells: Any) -> bool:
    """Say whether a column has some true flags: in words, or as 1 under a heading that fits."""
    if not _is_column(cells):
        return False
    cells = cells_of(cells)
    values, is_blank = flags(cells)
    if not np.isin(values[~is_blank], (0, 1)).all() or not (values == 1).any():
        return False
    first = next(itertools.islice(cells, int((values == 1).argmax()), None))
    return _means(heading, _ENDINGS) or str(first).strip().lower() in ("true", "yes")
