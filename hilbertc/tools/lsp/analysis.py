"""One document, parsed and resolved along with all that it opens. Nothing here expands a call."""

import os
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types

from hilbertc import pipeline, resources
from hilbertc.check.modules import load_modules
from hilbertc.check.names import resolve
from hilbertc.check.program import Module, Program
from hilbertc.diagnostics import CompileError, Source, Span, error
from hilbertc.expand.builtins import BUILTINS
from hilbertc.syntax import tree
from hilbertc.syntax.source import make_source, read_source
from hilbertc.tools.lsp.pieces import Piece, joined, pieces_of
from hilbertc.tools.lsp.text import Text


@dataclass(frozen=True)
class Document:
    """What the editor has open. One that was never given a file's name has no `path`."""

    uri: str
    path: Path | None
    raw: str


@dataclass(frozen=True, eq=False)
class File:
    uri: str
    text: Text


class Analysis:
    """`others` holds the editor's documents by their real paths. They count, saved or not."""

    def __init__(
        self,
        document: Document,
        others: Mapping[str, Document],
        include: Sequence[Path],
        units: Callable[[str], int],
    ) -> None:
        self.document, self._others, self._units = document, others, units
        self._include = include
        self.errors: list[CompileError] = []
        self._files: dict[Source, File] = {}
        self._places: dict[Source, tuple[File, int]] = {}
        self._looked_for: dict[Path, object] = {}
        self.file = self._read(Document(document.uri, document.path, ""))
        try:
            self.file = self._read(document)
        except CompileError as failure:
            self.errors.append(failure)
        self.pieces = pieces_of(self.file.text.source.text)
        self.folders = [*([document.path.parent] if document.path else []), *include]
        self.program = self._resolved()

    def with_text(self, raw: str) -> "Analysis":
        """Return the analysis that the document would have after an edit."""
        return Analysis(replace(self.document, raw=raw), self._others, self._include, self._units)

    def is_current(self, document: Document, others: Mapping[str, Document]) -> bool:
        return document == self.document and all(
            _state(path, others) == state for path, state in self._looked_for.items()
        )

    def piece_at(self, offset: int) -> tuple[int, Piece]:
        return self.pieces[bisect_right(self.pieces, offset, key=lambda each: each[0]) - 1]

    def file_of(self, source: Source) -> File:
        """Return the file that a source is, or is a piece of."""
        if source in self._places:
            return self._places[source][0]
        if source not in self._files:
            is_prelude = source.path.startswith("Prelude/")
            prelude = resources.folder("prelude")
            path = prelude / source.path.removeprefix("Prelude/") if is_prelude else source.path
            text = Text(source.text, source.path, self._units)
            self._files[source] = File(Path(os.path.abspath(path)).as_uri(), text)
        return self._files[source]

    def location(self, span: Span) -> types.Location:
        file = self.file_of(span.source)
        start = self._places[span.source][1] if span.source in self._places else 0
        return types.Location(file.uri, file.text.range(start + span.start, start + span.end))

    def _resolved(self) -> Program:
        source, path = self.file.text.source, self.document.path
        try:
            with pipeline.within_means(Span(source, 0, 0)):
                file = self._parse(source)[0]
                if path and not file.models and not any(x.is_doorway for x in file.clauses):
                    # A library's modules are named from the folder of whatever opens it.
                    self.folders += path.parent.parents
                name = path.stem if path else "Untitled"
                main = load_modules(
                    source, name, self.folders, self.errors, self._find, self._parse
                )
                return resolve(main, BUILTINS, self.errors)
        except Exception as failure:
            self.errors.append(as_compile_error(failure))
            return resolve(Module("", source, False, (), {}), BUILTINS, [])

    def _read(self, document: Document) -> File:
        name = str(document.path or document.uri)
        make_source(document.raw, name)  # refuses what the compiler would not read
        text = Text(document.raw, name, self._units)
        self._files[text.source] = File(document.uri, text)
        return self._files[text.source]

    def _find(self, path: Path) -> Source | None:
        state = self._looked_for[path] = _state(path, self._others)
        if isinstance(state, Document):
            return self._read(state).text.source
        return read_source(path) if state else None

    def _parse(self, source: Source) -> tuple[tree.File, list[CompileError]]:
        file = self.file_of(source)
        pieces = self.pieces if file is self.file else pieces_of(source.text, self._places)
        self._places |= {piece.source: (file, start) for start, piece in pieces}
        return joined(pieces)


def as_compile_error(failure: Exception) -> CompileError:
    """Whatever goes wrong, the server says so beside the text and carries on."""
    if isinstance(failure, CompileError):
        return failure
    hint = "this is a bug in hilbertc, not in your program; please report it with the file"
    return error("H900", f"internal fault in hilbertc: {failure!r:.200}", hint=hint)


def _state(path: Path, documents: Mapping[str, Document]) -> object:
    """Return what changes whenever a module's text does, or None if there is no such module."""
    if document := documents.get(os.path.realpath(path)):
        return document
    if not os.path.isfile(path):
        return None
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns
