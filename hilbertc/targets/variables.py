"""The local variables of one generated function, which are named once it is written.

Until then a token stands for each. The names are then given as registers are in a linear scan: a
variable takes the first of its names that no live variable has. So `x = f(x)` needs no `x2`.

In a kernel a name must also tell the walker which variable is meant, as each has its own type. See
`_told_apart` in `templates/runtime/kernels/source.py`, whose rule `_is_told_apart` follows.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hilbertc.targets.names import choices_for
from hilbertc.targets.rendering import CLOSING, OPENING

# `repr` and `as_text` keep these characters out of what users wrote.
_BEFORE, _AFTER = "\ue001", "\ue002"
_TOKEN = re.compile(f"{_BEFORE}(\\d+){_AFTER}")
_COPY = re.compile(f" *{_TOKEN.pattern} = {_TOKEN.pattern}")


@dataclass(eq=False)
class _Block:
    """The lines from a header at `start` to `end`. The `else` of an `if` ends at `reach`."""

    start: int
    indent: int
    repeats: bool = False
    end: int = 0
    reach: int = 0


@dataclass(eq=False)
class _Variable:
    """`home` lists the blocks that hold all its mentions, and `opening` those around its first."""

    hint: str
    name: str = ""
    is_scratch: bool = False
    first: int = -1
    last: int = -1
    opening: tuple[_Block, ...] = ()
    home: tuple[_Block, ...] = ()
    lasts_through: set[_Block] = field(default_factory=set)
    readers: list["_Variable"] = field(default_factory=list)  # local functions, which read it late

    @property
    def end(self) -> float:
        """Return when it is last needed. The end of a loop comes after the loop's last line."""
        loops = (block.end + 0.5 for block in self.lasts_through)
        return max([self.last, *loops, *(each.end for each in self.readers)])


class Variables:
    """None of them takes a name that is `reserved`."""

    def __init__(self, reserved: Iterable[str], in_kernel: bool = False) -> None:
        self._reserved, self._in_kernel = set(reserved), in_kernel
        self._all: list[_Variable] = []

    def __len__(self) -> int:
        return len(self._all)

    def new(self, hint: str, is_scratch: bool = False) -> str:
        """Return the token of a new variable."""
        self._all.append(_Variable(hint, is_scratch=is_scratch))
        return _token(len(self._all) - 1)

    def given(self, name: str) -> str:
        """Return the token of a parameter. Its name is free again after its last use."""
        self._reserved.discard(name)
        self._all.append(_Variable(name, name))
        return _token(len(self._all) - 1)

    def mentioned(self, lines: Sequence[str], among: range) -> list[str]:
        """Return the tokens in some lines, of the variables that were made at certain times."""
        numbers = {int(each) for line in lines for each in _TOKEN.findall(line)}
        return [_token(each) for each in sorted(numbers) if each in among]

    def named(self, lines: Sequence[str]) -> list[str]:
        """Return a function's body with a name in place of each token."""
        regions = self._scan(lines)
        holders = {each.name: each for each in self._all if each.name}
        waiting = (each for each in self._all if not each.name and each.opening)
        for new in sorted(waiting, key=lambda each: each.first):
            namesake = holders.get(next(choices_for(new.hint)))
            is_inner = bool(namesake and len(namesake.home) < len(new.home))
            for name in choices_for(new.hint, is_inner=is_inner):
                old = holders.get(name)
                if name in self._reserved or (old and not self._is_dead(old, new, lines)):
                    continue
                if not (old and self._in_kernel) or _is_told_apart(old, new, regions):
                    new.name, holders[name] = name, new
                    break
        return [
            _TOKEN.sub(lambda token: self._all[int(token[1])].name, line)
            for line in lines
            if not (copy := _COPY.fullmatch(line))
            or self._all[int(copy[1])].name != self._all[int(copy[2])].name
        ]

    def _is_dead(self, old: _Variable, new: _Variable, lines: Sequence[str]) -> bool:
        """Return whether a variable is no longer needed once another has been assigned."""
        if old.end != new.first or old.first == new.first:
            return old.end < new.first
        line = lines[new.first]
        if _COPY.fullmatch(line):  # it would be left out, which a kernel or an empty block forbids
            before = lines[max(new.opening[-1].start + 1, 0) : new.first]
            is_alone = new.opening[1:] and all(x.lstrip().startswith("#") for x in before)
            return not self._in_kernel and not is_alone
        return not line.endswith(":")

    def _scan(self, lines: Sequence[str]) -> list[_Block]:
        """Note where each variable is mentioned. Return the iterations that will be repeated."""
        blocks: tuple[_Block, ...] = (_Block(-2, -1, end=len(lines), reach=len(lines)),)
        regions: list[_Block] = []
        region = function = None
        arms: dict[_Block, _Block] = {}  # the first arm of each `else`
        for at, line in enumerate(lines):
            if not (text := line.lstrip()):
                continue
            closed, indent = blocks[-1], len(line) - len(text)
            while indent <= blocks[-1].indent:
                closed, blocks = blocks[-1], blocks[:-1]
            if function and function.home[-1] is blocks[-1]:
                function = None
            if text.startswith(OPENING):
                regions.append(region := _Block(at, indent, repeats=True))
            elif text.endswith(":") and not text.startswith("#"):
                blocks += (_Block(at, indent, repeats=text.startswith("for ")),)
                arms |= {blocks[-1]: closed} if text == "else:" else {}
            for block in (*blocks[1:], region) if region else blocks[1:]:
                block.end = block.reach = at
            for token in _TOKEN.findall(text):
                variable = self._all[int(token)]
                _note(variable, at, blocks, region)
                if function and variable.first < function.first:
                    variable.readers.append(function)
            if text.startswith("def "):
                function = self._all[int(_TOKEN.findall(text)[0])]
                function.home = blocks[:-1]
            region = None if text == CLOSING else region
        for otherwise, then in arms.items():
            then.reach = otherwise.end
        return regions


def _token(number: int) -> str:
    return f"{_BEFORE}{number}{_AFTER}"


def _note(variable: _Variable, at: int, blocks: tuple[_Block, ...], region: _Block | None) -> None:
    """Note a mention. What a loop reads from outside is needed until that loop ends."""
    if not variable.opening:
        variable.opening = variable.home = blocks
        variable.first = -1 if variable.name else at
    while variable.home != blocks[: len(variable.home)]:
        variable.home = variable.home[:-1]
    variable.last = at
    for block in (*blocks, region) if region else blocks:
        if block.repeats and block.start >= variable.first:
            variable.lasts_through.add(block)


def _is_told_apart(old: _Variable, new: _Variable, regions: Sequence[_Block]) -> bool:
    """Return whether the walker will see a new variable, where a dead one had the same name."""
    if old.opening == old.home == new.home == new.opening:
        return not old.is_scratch and not new.is_scratch
    # A variable that both arms assign begins at their `if`, and an iteration follows itself.
    begins = new.first if new.opening == new.home else new.opening[len(new.home)].start
    around = (x.start for x in regions if new.home[-1].start < x.start <= begins <= x.end)
    return old.home[-1].reach < min([begins, *around])
