"""Errors and warnings as data, and the one function that renders them."""

from __future__ import annotations

import difflib
import sys
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

MOST_ERRORS = 20
_WIDEST_EXCERPT = 160
_RED, _YELLOW, _BLUE, _BOLD = "1;31", "1;33", "1;34", "1"


@dataclass(frozen=True, eq=False)
class Source:
    """The text of one Hilbert file, under the name that messages give it."""

    path: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Span:
    """The characters `start` up to `end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def through(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)


@dataclass(frozen=True)
class Label:
    """A place, and what it has to do with the error."""

    span: Span
    note: str = ""


@dataclass(frozen=True)
class Diagnostic:
    """One error or warning. The first label is the place that the user should look at first."""

    code: str
    title: str
    labels: tuple[Label, ...] = ()
    hint: str = ""
    is_warning: bool = False


class CompileError(Exception):
    """A Hilbert program was refused. `str(error)` is what the command line prints."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self._diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(render, self._diagnostics))


def error(code: str, title: str, *places: Span | Label, hint: str = "") -> CompileError:
    """Return an error with one diagnostic, ready to raise."""
    return CompileError(Diagnostic(code, title, _labels(places), hint))


def slip(code: str, title: str, *places: Span | Label, hint: str = "") -> Diagnostic:
    """Return an error in a program that still has a meaning, so that checking can go on."""
    return Diagnostic(code, title, _labels(places), hint)


def warning(code: str, title: str, *places: Span | Label, hint: str = "") -> Diagnostic:
    return Diagnostic(code, title, _labels(places), hint, is_warning=True)


def _labels(places: tuple[Span | Label, ...]) -> tuple[Label, ...]:
    return tuple(Label(place) if isinstance(place, Span) else place for place in places)


def diagnostics_of(*errors: CompileError) -> tuple[Diagnostic, ...]:
    """Return what the errors report, in order and without repeats."""
    return tuple(dict.fromkeys(found for each in errors for found in each._diagnostics))


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return `1 axis` or `2 axes`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a hint at the known name that is most like a wrong one, or nothing if none is."""
    names = list(known)
    near = [x for x in names if x.lower() == name.lower()] or difflib.get_close_matches(name, names)
    return f"did you mean `{near[0]}`?" if near else ""


def render(diagnostic: Diagnostic, colour: bool = False) -> str:
    """Return the diagnostic as text: title, each place with a caret, then the hint."""

    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colour else text

    severity, tone = ("warning", _YELLOW) if diagnostic.is_warning else ("error", _RED)
    margin = " " * (1 + max((len(str(each.span.line)) for each in diagnostic.labels), default=1))
    title = paint(f": {_printable(diagnostic.title)}", _BOLD)
    lines, bar = [paint(f"{severity}[{diagnostic.code}]", tone) + title], paint("|", _BLUE)
    for label in diagnostic.labels:
        span = label.span
        before, marked, after = _excerpt(span)
        carets = paint(f"{'^' * max(1, _width(marked))} {label.note}".rstrip(), tone)
        place = f"{_printable(span.source.path)}:{span.line}:{span.column}"
        lines += [
            f"{margin}{paint('-->', _BLUE)} {place}",
            f"{margin} {bar}",
            f"{span.line:>{len(margin)}} {bar} {before}{marked}{after}".rstrip(),
            f"{margin} {bar} {' ' * _width(before)}{carets}",
        ]
    if diagnostic.hint:
        hint = f"\n{margin}         ".join(map(_printable, diagnostic.hint.split("\n")))
        lines.append(f"{margin} {paint('= help:', _BOLD)} {hint}")
    return "\n".join(lines)


def _excerpt(span: Span) -> tuple[str, str, str]:
    """Split the span's first line around the span, cutting long lines short."""
    text, most = span.source.text, _WIDEST_EXCERPT
    stop = text.find("\n", span.start)
    stop = len(text) if stop < 0 else stop
    end = min(span.end, stop)
    before, after = text[span.start - span.column + 1 : span.start], text[end:stop]
    marked = text[span.start : end]
    if len(marked) > most:
        marked, after = marked[:most], "…"
    before = before if len(before) <= most else "…" + before[-most // 2 :]
    after = after if len(after) <= most else after[: most // 2] + "…"
    return _printable(before), _printable(marked), _printable(after)


def _printable(text: str) -> str:
    """Return text as standard error will show it, so that carets can be lined up with it."""
    encoding = getattr(sys.stderr, "encoding", None) or "utf-8"
    text = "".join(c if c.isprintable() else " " for c in text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)
