"""Unknown ranks, how they depend on one another, and the rules that settle them.

The solver refuses nothing. It picks each parameter's rank, and the expander, which then knows
every rank, reports what does not fit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum

MOST_AXES = 24


class Rule(Enum):
    """How a rank follows from others."""

    OPEN = "a parameter's, to be found"
    FIXED = "is `offset`"
    LARGEST = "the largest of `parts`, plus `offset`"
    INDEXED = "the first part's, less one for each other part, plus the largest of those"
    JOINED = "the sum of `parts`"


@dataclass(eq=False, slots=True)
class Rank:
    """The rank of one value. It lies in `low … high`, and `low` is what it is taken to be."""

    rule: Rule
    parts: list[Rank] = field(default_factory=list)
    offset: int = 0
    is_scan: bool = False  # a `positions` or `cumulate`, which scalars are compared with
    is_test: bool = False  # a comparison with one of those
    is_carried: bool = False
    low: int = 0
    high: int = MOST_AXES
    users: list[Rank] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    """A parameter's rank, and how far a call may depart from it."""

    rank: int
    broadcasts: bool = False  # guessed from what it meets, so shorter arguments broadcast
    least: bool = False  # only bounded from below, so extra axes might not be a batch


class RankGraph:
    """The ranks of one doorway's values, with what is demanded of them."""

    def __init__(self) -> None:
        self._ranks: list[Rank] = []
        self._demands: list[tuple[Rank, int]] = []
        self._indices: list[Rank] = []
        self._leading: list[Rank] = []
        self._entries: list[tuple[Rank, Rank]] = []
        self._layers: list[tuple[Rank, Rank, Rank]] = []

    def new(self, rule: Rule, parts: Iterable[Rank] = (), offset: int = 0) -> Rank:
        rank = Rank(rule, offset=offset, low=offset if rule is Rule.FIXED else 0)
        self._ranks.append(rank)
        if parts:
            self.extend(rank, parts)
        if rule is Rule.INDEXED:
            self._indices += rank.parts[1:]
        return rank

    def extend(self, rank: Rank, parts: Iterable[Rank]) -> None:
        for part in parts:
            rank.parts.append(part)
            part.users.append(rank)
        if any(part.low for part in rank.parts) or rank.offset:
            self._raise_low(rank)

    def exactly(self, rank: Rank, axes: int) -> None:
        self._demands.append((rank, axes))
        rank.high = min(rank.high, axes)

    def at_least(self, rank: Rank, axes: int, leading: bool = False) -> None:
        """Demand some axes; `leading` if they are counted from the first."""
        self._demands.append((rank, axes))
        if leading:
            self._leading.append(rank)

    def stores(self, entry: Rank, room: Rank) -> None:
        """Note a value that is put inside a tensor, in a place that has the rank of `room`.

        No guess may give it more axes. A guessed parameter is padded with axes of length 1, which
        are dropped from the front of a result, but would stay for good in the middle of one.
        """
        self._entries.append((entry, room))

    def layer(self, weight: Rank, bias: Rank, total: Rank) -> None:
        """Note `total ≔ x @ weight + bias`, whose weight is a matrix unless shown not to be."""
        self._layers.append((weight, bias, total))

    def is_scalar(self, rank: Rank) -> bool:
        """Return whether a rank is 0 so far, and follows from no parameter that is still open."""
        sources = self._reach([rank], lambda each: each.parts)
        return not rank.low and not any(x.rule is Rule.OPEN and x.low < x.high for x in sources)

    def is_settled(self, parameter: Rank) -> bool:
        """Return whether an open rank has been demanded exactly, or is part of a scalar."""
        if parameter.high < MOST_AXES:
            return True
        wholes = self._reach([parameter], lambda x: [y for y in x.users if _entrywise_parts(y)])
        return any(not each.high for each in wholes)

    def solve(self, parameters: list[Rank]) -> list[Reading]:
        """Settle the open ranks: by demands, then by defaults, then by what each one meets."""
        self._meet_demands(guess=False)
        compared = [part for rank in self._ranks if rank.is_test for part in rank.parts]
        for rank in self._indices + [part for part in compared if part.is_carried]:
            rank.high = min(rank.high, rank.low)
        self._meet_demands(guess=False)
        self._guess_layers()
        demanded = {each: each.low for each in parameters if each.low or not each.high}
        self._meet_demands(guess=True)
        leading = self._reach(self._leading, lambda rank: rank.parts)
        free = {each for each in parameters if each not in demanded}
        for rank in self._leading:  # a new first axis would change what `rows` and `x[i]` mean
            if rank.low and any(each in free for each in self._reach([rank], _entrywise_parts)):
                rank.high = min(rank.high, rank.low)
        self._lower_highs()
        unpadded = {each: each.high for each in demanded if each in leading}
        for entry, room in self._entries:
            entry.high = min(entry.high, max(entry.low, room.low))
        self._lower_highs()
        readings = []
        for each in parameters:
            high = unpadded.get(each, each.high)
            axes = max(each.low, min(self._met(each), high))
            if each not in demanded:
                readings.append(Reading(axes, broadcasts=axes > 0))
            elif each in leading:  # padding would change what `rows` and `x[i]` mean
                readings.append(Reading(axes, least=axes < high))
            else:
                readings.append(Reading(axes, broadcasts=axes > demanded[each]))
        return readings

    def _guess_layers(self) -> None:
        for weight, bias, total in self._layers:
            # A target with the axes of the product shows that each x gives one number.
            axes = total.parts[0].low
            wholes = self._reach([total], lambda x: [y for y in x.users if _entrywise_parts(y)])
            met = [part for each in wholes for part in each.parts if part not in wholes]
            has_target = any(0 < x.low == axes for x in met if x not in total.parts)
            if total.high > axes and bias.high and not has_target:
                self._demand(weight, 2, guess=False)
                self._meet_demands(guess=False)

    def _meet_demands(self, guess: bool) -> None:
        progress = True
        while progress:
            self._lower_highs()
            progress = False
            for rank, axes in self._demands:
                progress |= self._demand(rank, axes, guess)
                # The first iteration meets a demand too, whatever rank the next values have. A
                # lower bound leaves a first value free to broadcast, unless it has axes already.
                first, wanted = _in_first_iteration(rank, axes)
                if first is not rank and (first.low or rank.high == axes):
                    progress |= self._demand(first, wanted, guess)

    def _demand(self, start: Rank, axes: int, guess: bool) -> bool:
        """Raise the parameters that could give `start` its axes: one, or all if guessing."""
        found: dict[Rank, int] = {}
        seen, work = set(), [(start, axes)]
        while work:
            rank, wanted = work.pop()
            if rank in seen or not rank.low < wanted <= rank.high:
                continue
            seen.add(rank)
            if rank.rule is Rule.OPEN:
                found[rank] = wanted
            elif rank.rule is Rule.LARGEST:
                work += [(part, wanted - rank.offset) for part in rank.parts]
            elif rank.rule is Rule.INDEXED:
                table, *indices = rank.parts
                short = wanted - _follows(rank, clamp=False)
                if table.rule is not Rule.FIXED and table.low + short <= table.high:
                    work.append((table, table.low + short))
                else:
                    work += [(index, max(i.low for i in indices) + short) for index in indices]
        if not found or (len(found) > 1 and not guess):
            return False
        for rank, wanted in found.items():
            rank.low = wanted
            self._raise_low(*rank.users)
        return True

    def _raise_low(self, *changed: Rank) -> None:
        work = list(changed)
        while work:
            rank = work.pop()
            if rank.parts and (low := min(_follows(rank), MOST_AXES)) > rank.low:
                rank.low = low
                work += rank.users

    def _lower_highs(self) -> None:
        work = [rank for rank in self._ranks if rank.high < MOST_AXES]
        while work:
            rank = work.pop()
            limits = [rank.high - rank.offset] * len(rank.parts)
            if rank.rule is Rule.INDEXED:
                table, *indices = rank.parts
                room = rank.high + len(indices)
                limits = [room - max(i.low for i in indices)]
                limits += [room - max(table.low, len(indices))] * len(indices)
            for part, limit in zip(rank.parts, limits, strict=True):
                if max(limit, 0) < part.high:
                    part.high = max(limit, 0)
                    work.append(part)

    def _met(self, parameter: Rank) -> int:
        """Return the largest rank that a parameter meets entry by entry."""

        def entrywise_users(rank: Rank) -> list[Rank]:
            return [user for user in rank.users if _entrywise_parts(user) and not user.is_test]

        return max(rank.low for rank in self._reach([parameter], entrywise_users))

    @staticmethod
    def _reach(starts: list[Rank], step: Callable[[Rank], list[Rank]]) -> set[Rank]:
        seen, work = set(starts), list(starts)
        while work:
            fresh = [each for each in step(work.pop()) if each not in seen]
            seen.update(fresh)
            work += fresh
        return seen


def _in_first_iteration(rank: Rank, axes: int) -> tuple[Rank, int]:
    """Return the one value that a rank follows from before any loop iterations, and its axes."""
    while rank.rule is Rule.LARGEST and rank.parts and (rank.is_carried or len(rank.parts) == 1):
        rank, axes = rank.parts[0], axes - rank.offset
    return rank, axes


def _entrywise_parts(rank: Rank) -> list[Rank]:
    return rank.parts if rank.rule is Rule.LARGEST and not rank.offset else []


def _follows(rank: Rank, clamp: bool = True) -> int:
    lows = [part.low for part in rank.parts]
    if rank.rule is Rule.INDEXED:
        rest = lows[0] - len(lows[1:])
        return (max(rest, 0) if clamp else rest) + max(lows[1:])
    return sum(lows) if rank.rule is Rule.JOINED else max(lows) + rank.offset
