"""The text of kernels and of their helpers, from which machine code is made."""

import ast
import linecache
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

# The linker writes here a digest of the module, by which its text is known again.
_EDITION = "unlinked"

# A line that starts with anything else begins the module's next statement.
_WITHIN_A_FUNCTION = " \t\n#)"

# A text, a comment, or a word with the `.` or the `=` that makes it no variable.
_WORD = re.compile(
    r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|#.*|\.?[^\s!-/:-@\[\]^|~]+(?:=(?!=))?)"""
)

_SOURCE_LINES: dict[str, list[str]] = {}


def _lines_of(function: Callable[..., Any]) -> list[str]:
    """Read a module's text as it is imported, since its file may change afterwards."""
    file = function.__code__.co_filename
    if file not in _SOURCE_LINES:
        if os.path.isfile(file):  # it may have changed, and kept its size and date
            linecache.cache.pop(file, None)
        lines = linecache.getlines(file, function.__globals__)
        is_linked = function.__globals__ is globals()
        if not lines or is_linked and _EDITION not in "".join(lines):
            raise ImportError(
                f"kernels are built from their text, but {file} is missing or is not"
                " what Python has run: delete any __pycache__ beside it, and import"
                " the .py file again"
            )
        _SOURCE_LINES[file] = lines
    return _SOURCE_LINES[file]


def _assignments(statements: Sequence[ast.stmt]) -> Counter[str]:
    """Count the places that assign each name, and those that `return`."""
    found: Counter[str] = Counter()
    work = list(statements)
    while work:
        match work.pop():
            case ast.Return():
                found["return"] += 1
            case ast.If(_, then, otherwise):
                work += then + otherwise
            case ast.For(body=body) | ast.While(body=body) | ast.With(body=body):
                work += body
            case statement:
                found.update(_targets(statement))
    return found


def _targets(statement: ast.stmt) -> list[str]:
    """Return the names that a statement assigns. An `if` must do so in both its arms."""
    match statement:
        case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)):
            return [name]
        case ast.Assign([ast.Tuple(targets)]):
            return [x.id for x in targets if isinstance(x, ast.Name)]
        case ast.If(_, then, [_, *_] as otherwise):
            others = {name for each in otherwise for name in _targets(each)}
            return [name for each in then for name in _targets(each) if name in others]
    return []


def _told_apart(lines: list[str], block: Sequence[Any], outer: dict[str, str]) -> None:
    """Rewrite a kernel's lines, so that no two variables have the same name.

    A variable belongs to the block that first assigns it. If that block itself assigns
    the name again, a new variable begins, which may have another type. Scratch is the
    exception, since an unrolled loop repeats it.
    """
    names = dict(outer)

    def renamed(text: str) -> str:
        parts = _WORD.split(text)
        return "".join(map(names.get, parts, parts))

    for each in block:
        inner, start = getattr(each, "body", []), each.lineno - 1
        stop = inner[0].lineno - 1 if inner else each.end_lineno
        head, tail = "", "".join(lines[start:stop])
        new = [name for name in _targets(each) if name not in outer]
        if isinstance(each, ast.Assign):
            head, sign, tail = tail.partition(" = ")
            tail = sign + tail
        is_swap = isinstance(getattr(each, "value", None), ast.Tuple)
        is_anew = head and not is_swap and "_scratch(" not in tail
        tail = renamed(tail)  # it reads the old variables
        names |= {x: f"{x}·{start}" for x in new if is_anew or x not in names}
        lines[start:stop] = (renamed(head) + tail).splitlines(keepends=True)
        for arm in filter(None, (inner, getattr(each, "orelse", []))):
            _told_apart(lines, arm, names)


class _Source:
    """A function that Python never runs. A walker turns it into LLVM instead."""

    def __init__(self, function: Callable[..., Any], is_kernel: bool = False) -> None:
        self.function, self._module = function, _lines_of(function)
        self._is_kernel = is_kernel
        self._parsed: tuple[list[str], Any] | None = None

    def _parse(self) -> tuple[list[str], Any]:
        if not self._parsed:
            lines, start = self._module, self.function.__code__.co_firstlineno - 1
            while not lines[start].startswith("def "):
                start += 1
            later = range(start + 1, len(lines))
            ends = (at for at in later if lines[at][0] not in _WITHIN_A_FUNCTION)
            own = lines[start : next(ends, len(lines))]
            if self._is_kernel:
                tree: Any = ast.parse("".join(own)).body[0]
                _told_apart(own, tree.body, {x.arg: x.arg for x in tree.args.args})
            self._parsed = own, ast.parse("".join(own)).body[0]
        return self._parsed

    @property
    def tree(self) -> Any:
        return self._parse()[1]

    def words_in(self, statements: Sequence[ast.stmt]) -> list[str]:
        """Return every name that some statements mention, among other words, in order."""
        text = "".join(
            self._parse()[0][statements[0].lineno - 1 : statements[-1].end_lineno]
        )
        return list(dict.fromkeys(_WORD.findall(text)))
