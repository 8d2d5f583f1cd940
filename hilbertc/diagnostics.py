"""Errors as data, and the one function that renders them."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field

_WIDEST_EXCERPT = 160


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
    """One error. The first label is the place that the user should look at first."""

    code: str
    title: str
    labels: tuple[Label, ...] = ()
    hint: str = ""


class CompileError(Exception):
    """A Hilbert program was refused. `str(error)` is what the command line prints."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self._diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(render, self._diagnostics))


def error(code: str, title: str, *places: Span | Label, hint: str = "") -> CompileError:
    """Return an error with one diagnostic, ready to raise."""
    labels = tuple(Label(place) if isinstance(place, Span) else place for place in places)
    return CompileError(Diagnostic(code, title, labels, hint))


def diagnostics_of(*errors: CompileError) -> tuple[Diagnostic, ...]:
    """Return what the errors report, in order and without repeats."""
    return tuple(dict.fromkeys(found for each in errors for found in each._diagnostics))


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return `1 axis` or `2 axes`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def render(diagnostic: Diagnostic) -> str:
    """Return the diagnostic as text: title, each place with a caret, then the hint."""
    margin = " " * (1 + max((len(str(each.span.line)) for each in diagnostic.labels), default=1))
    lines = [f"error[{diagnostic.code}]: {diagnostic.title}"]
    for label in diagnostic.labels:
        span = label.span
        before, marked, after = _excerpt(span)
        carets = " " * _width(before) + "^" * max(1, _width(marked))
        lines += [
            f"{margin}--> {span.source.path}:{span.line}:{span.column}",
            f"{margin} |",
            f"{span.line:>{len(margin)}} | {before}{marked}{after}".rstrip(),
            f"{margin} | {carets} {label.note}".rstrip(),
        ]
    if diagnostic.hint:
        lines.append(f"{margin} = help: " + diagnostic.hint.replace("\n", f"\n{margin}         "))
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
    return "".join(c if c.isprintable() else " " for c in text)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)
