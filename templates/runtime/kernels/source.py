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
    """Count the places that assign each name, and those that `return`.

    A name that a `for` loop assigns ends with it, unless the code outside assigns it
    too. So of loops that stand side by side, only the one with the most places counts.
    """
    found: Counter[str] = Counter()
    in_a_loop: Counter[str] = Counter()
    work = list(statements)
    while work:
        match work.pop():
            case ast.Assign(value=ast.Call(ast.Name("_lanes_for"))):
                pass  # these are constants, even where an unrolled loop repeats them
            case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)):
                found[name] += 1
            case ast.Assign([ast.Tuple(targets)]):
                found.update(x.id for x in targets if isinstance(x, ast.Name))
            case ast.Return():
                found["return"] += 1
            case ast.If(_, then, otherwise):
                work += then + otherwise
            case ast.For(body=body):
                in_a_loop |= _assignments(body)
            case ast.While(body=body) | ast.With(body=body):
                work += body
    return found + in_a_loop


class _Source:
    """A function that Python never runs. A walker turns it into LLVM instead."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self._module = function, _lines_of(function)
        self._parsed: tuple[list[str], Any] | None = None

    def _parse(self) -> tuple[list[str], Any]:
        if not self._parsed:
            lines, start = self._module, self.function.__code__.co_firstlineno - 1
            while not lines[start].startswith("def "):
                start += 1
            later = range(start + 1, len(lines))
            ends = (at for at in later if lines[at][0] not in _WITHIN_A_FUNCTION)
            own = lines[start : next(ends, len(lines))]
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
        code = re.sub(r"""(["'])(?:\\.|(?!\1).)*\1|#.*""", "", text)
        return list(dict.fromkeys(re.findall(r"[^\s!-/:-@\[\]^|~]+", code)))
