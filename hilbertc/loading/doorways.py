"""The cache of compiled doorways, so that an edit compiles again only those that it changes.

A doorway is named by its outline, which leaves out comments and the numbers of its lines. Its
docstring is given the comment later. Its messages hold places such as `Shop.hb:12`, so an entry
says which lines it stood on, and those numbers are changed when it is used.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache as remembered
from pathlib import PureWindowsPath
from typing import Any

from hilbertc.check.outline import Outline, Outliner
from hilbertc.check.program import Definition, Program
from hilbertc.emit.emitted import Emitted
from hilbertc.ir.names import Name, others_of
from hilbertc.loading import cache
from hilbertc.options import Options
from hilbertc.pipeline import Emit, Reuse, compile_anew
from hilbertc.targets.names import Namer

MOST_DOORWAYS = 10_000
_PLAIN_NAME = re.compile(r"[\w .+-]+\.hb")  # which no message escapes, and no code looks like


class _Doorways:
    """Finds the doorways of one compilation, and holds those that were `compiled` anew."""

    def __init__(self, options: Options) -> None:
        self._options = replace(options, include=())  # the outline has what an `open` found
        self._outliner = remembered(Outliner)
        self.compiled: dict[str, dict[str, Any]] = {}

    def emitted(self, emit: Emit, program: Program, doorway: Definition, names: Namer) -> Emitted:
        """Return what `emit` would, and take the same names from those of the module."""
        outline = self._outliner(program).outline(doorway)
        files = [PureWindowsPath(source.path).name for source, _ in outline.lines]
        places = [f"{file}:{line}" for file, (_, line) in zip(files, outline.lines, strict=True)]
        fixed = files if _can_move(outline) else places
        key = cache.key_for("doorway", self._options, outline.parts, fixed) + ".doorway"
        if (entry := cache.read(key)) and _gives_again(names.copy(), entry["names"]):
            _gives_again(names, entry["names"])
            moves = {a: b for a, b in zip(entry["places"], places, strict=True) if a != b}
            return _moved(Emitted(**entry["emitted"]), moves)
        own, noting = replace(program, warnings={}), _NotingNamer(names)
        try:
            emitted = emit(own, doorway, noting)
        finally:
            program.warnings.update(own.warnings)
        # What is warned of is compiled each time. A slip may belong to this doorway too.
        if not own.warnings and not program.slips and not emitted.constructor:
            self.compiled[key] = {
                "emitted": asdict(emitted),
                "names": noting.given,
                "places": places,
            }
        return emitted


@contextmanager
def cached_doorways(options: Options) -> Iterator[Reuse]:
    """Yield what looks doorways up, and afterwards keep those that were compiled.

    They are kept even if another was refused, but not if the compiler's own files have changed.
    """
    if not cache.is_current():
        yield compile_anew
        return
    doorways = _Doorways(options)
    try:
        yield doorways.emitted
    finally:
        if doorways.compiled and cache.is_current():
            cache.write(doorways.compiled, MOST_DOORWAYS)


# A hint, its other names, whether it keeps its case, and the answer.
_Request = tuple[str, tuple[str, ...], bool, str]


class _NotingNamer(Namer):
    """Hands out the names of another, and notes each request with its answer."""

    def __init__(self, inner: Namer) -> None:
        super().__init__()
        self._inner = inner
        self.given: list[_Request] = []

    def fresh(self, hint: str, keep_case: bool = False) -> str:
        name = self._inner.fresh(hint, keep_case)
        self.given.append((hint, others_of(hint), keep_case, name))
        return name


def _gives_again(names: Namer, given: list[_Request]) -> bool:
    return all(
        names.fresh(Name(hint, others=others), keep_case) == name
        for hint, others, keep_case, name in given
    )


def _can_move(outline: Outline) -> bool:
    """Return whether all that reads as a place in a doorway's code is one, in a known file."""
    files = [PureWindowsPath(source.path).name for source in {x for x, _ in outline.lines}]
    text = "\n".join([*outline.parts, *(f"{file}:" for file in files)])
    return all(_PLAIN_NAME.fullmatch(file) and text.count(f"{file}:") == 1 for file in files)


def _moved(emitted: Emitted, moves: dict[str, str]) -> Emitted:
    if not moves:
        return emitted
    files = dict.fromkeys(re.escape(place.rpartition(":")[0]) for place in moves)
    place = re.compile(f"(?:{'|'.join(files)}):[0-9]+")

    def renumbered(texts: list[str]) -> list[str]:
        return [place.sub(lambda found: moves.get(found[0], found[0]), text) for text in texts]

    return replace(
        emitted, kernels=renumbered(emitted.kernels), functions=renumbered(emitted.functions)
    )
