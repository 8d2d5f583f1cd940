"""The protocol: keeping up with the editor's documents, and answering its requests.

Parsing and resolving are quick, and happen as a request needs them. Expanding a doorway can take
seconds, so it is left to a second thread, and no answer waits long for that.
"""

import asyncio
import gc
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from hilbertc import __version__
from hilbertc.check.prelude import prelude_names, read_prelude
from hilbertc.check.program import Definition, Site
from hilbertc.diagnostics import Diagnostic, diagnostics_of
from hilbertc.tools.lsp import capabilities, colours, completion, fields, hover, outline, problems
from hilbertc.tools.lsp.analysis import Analysis, Document
from hilbertc.tools.lsp.meanings import Meaning, Meanings, declaration
from hilbertc.tools.lsp.pieces import joined, pieces_of
from hilbertc.tools.lsp.shapes import Shapes, shapes_from

T = TypeVar("T")

_PATIENCE = 0.2  # seconds that an answer waits for the second thread
_PAUSE = 0.02  # seconds after a change, in which more may come


class _Version:
    """One state of a document and of what it opens, with the slow work begun on it."""

    def __init__(self, analysis: Analysis, expander: ThreadPoolExecutor) -> None:
        self.analysis, self._expander = analysis, expander
        self._work: list[asyncio.Future[Any]] = []
        self._shapes: dict[Definition | None, asyncio.Future[Shapes]] = {}
        self.problems = self.begin(partial(problems.all_problems, analysis))
        self.published_as: int | None = None

    @cached_property
    def meanings(self) -> Meanings:
        return Meanings(self.analysis)

    def shapes(self, root: Definition | None) -> asyncio.Future[Shapes]:
        """Expand one definition by itself, or else every doorway."""
        if root not in self._shapes:
            program = self.analysis.program
            roots = [root] if root else program.exported
            self._shapes[root] = self.begin(partial(shapes_from, program, roots))
        return self._shapes[root]

    def abandon(self) -> None:
        for each in self._work:
            each.cancel()

    def begin(self, work: Callable[[], T]) -> asyncio.Future[T]:
        future = asyncio.wrap_future(self._expander.submit(work))
        self._work.append(future)
        return future


class _Server:
    def __init__(self, include: Sequence[Path]) -> None:
        # Whole texts, since pygls applies a partial change by its own idea of lines.
        self.protocol = LanguageServer("hilbertc", __version__, types.TextDocumentSyncKind.Full)
        self.expander = ThreadPoolExecutor(1)
        self.was_shut_down = False
        self._include = include
        self._versions: dict[str, _Version] = {}
        self._publishing: asyncio.Task[None] | None = None
        self._prelude = [pieces_of(read_prelude(name).text) for name in prelude_names()]
        for pieces in self._prelude:
            joined(pieces)

    def on_initialized(self, _: types.InitializedParams) -> None:
        """Ask to be told when a module changes on the disk, since a document may open it."""
        if watchers := capabilities.file_watchers(self.protocol.client_capabilities, self._include):
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            watching = types.Registration(
                "modules", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options
            )
            self.protocol.client_register_capability(types.RegistrationParams([watching]))

    def on_change(self, _: object) -> None:
        """Any document may open the one that changed, so all are looked at again."""
        if self._publishing:
            self._publishing.cancel()
        self._publishing = asyncio.create_task(self._publish_all())

    def on_close(self, request: types.DidCloseTextDocumentParams) -> None:
        uri = request.text_document.uri
        if version := self._versions.pop(uri, None):
            version.abandon()
        self.protocol.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        self.on_change(request)

    def on_shutdown(self, _: None) -> None:
        self.was_shut_down = True
        if self._publishing:
            self._publishing.cancel()

    async def on_hover(self, request: types.HoverParams) -> types.Hover | None:
        deadline = time.process_time() + _PATIENCE
        version = self._version(request.text_document.uri)
        text = version.analysis.file.text
        if not (found := version.meanings.at(text.offset(request.position))):
            return None
        start, end, meaning = found
        markup = capabilities.hover_markup(self.protocol.client_capabilities)
        shapes = await _shapes_of(version, meaning, deadline, markup)
        shown = hover.hover_text(version.meanings, meaning, shapes, markup)
        return types.Hover(types.MarkupContent(markup.kind, shown), text.range(start, end))

    def on_definition(self, request: types.DefinitionParams) -> types.Location | None:
        version = self._version(request.text_document.uri)
        found = version.meanings.at(version.analysis.file.text.offset(request.position))
        span = declaration(found[2]) if found else None
        return version.analysis.location(span) if span else None

    async def on_completion(self, request: types.CompletionParams) -> types.CompletionList:
        version = self._version(request.text_document.uri)
        offset = version.analysis.file.text.offset(request.position)
        if fields.follows_a_dot(version.analysis, offset):
            deadline = time.process_time() + _PATIENCE
            work = version.begin(partial(fields.of_record, version.analysis, offset))
            known = work.result() if await _is_ready(work, deadline) else {}
            return types.CompletionList(True, fields.completions(version.analysis, offset, known))
        was_triggered = bool(request.context and request.context.trigger_character)
        markup = capabilities.completion_markup(self.protocol.client_capabilities)
        items = completion.completions(version.meanings, offset, was_triggered, markup)
        return types.CompletionList(is_incomplete=True, items=items)

    def on_outline(
        self, request: types.DocumentSymbolParams
    ) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        uri = request.text_document.uri
        symbols = outline.outline(self._version(uri).meanings)
        if capabilities.takes_nested_symbols(self.protocol.client_capabilities):
            return symbols
        return list(outline.flattened(symbols, uri))

    def on_colours(self, request: types.SemanticTokensParams) -> types.SemanticTokens:
        return colours.semantic_tokens(self._version(request.text_document.uri).meanings)

    def _version(self, uri: str) -> _Version:
        """Return a document's analysis as of now. One that is not open counts as empty."""
        workspace = self.protocol.workspace
        documents = [_document(x.uri, x.source) for x in workspace.text_documents.values()]
        others = {os.path.realpath(each.path): each for each in documents if each.path}
        document = next((each for each in documents if each.uri == uri), _document(uri, ""))
        last = self._versions.get(uri)
        if last and last.analysis.is_current(document, others):
            return last
        analysis = Analysis(
            document, others, self._include, workspace.position_codec.client_num_units
        )
        self._versions[uri] = _Version(analysis, self.expander)
        if last:
            last.abandon()
        if last and last.analysis.document == document:  # a file has changed on the disk
            self.on_change(None)
        return self._versions[uri]

    async def _publish_all(self) -> None:
        await asyncio.sleep(_PAUSE)
        # The document that was last edited is the one that the user is looking at.
        documents = sorted(
            self.protocol.workspace.text_documents.values(),
            key=lambda x: x.uri in self._versions
            and self._versions[x.uri].analysis.document.raw == x.source,
        )
        for document in documents:
            deadline = time.process_time() + _PATIENCE
            version = self._version(document.uri)
            if version.published_as == document.version:
                continue
            if not await _is_ready(version.problems, deadline) and version.analysis.errors:
                self._publish(version, document.version, diagnostics_of(*version.analysis.errors))
            self._publish(version, document.version, await asyncio.shield(version.problems))
            version.published_as = document.version

    def _publish(self, version: _Version, number: int | None, found: Sequence[Diagnostic]) -> None:
        uri, shown = version.analysis.document.uri, problems.placed(version.analysis, found)
        notice = types.PublishDiagnosticsParams(uri=uri, diagnostics=shown, version=number)
        self.protocol.text_document_publish_diagnostics(notice)


def serve(include: Sequence[Path]) -> int:
    """Talk to an editor on standard input and output, and return the exit status."""
    gc.set_threshold(200_000)  # trees are many small objects, and stay alive
    server = _Server([Path(os.path.abspath(each)) for each in include])
    gc.freeze()
    triggers = types.CompletionOptions(trigger_characters=completion.TRIGGERS)
    features: list[tuple[str, Callable[..., object], object]] = [
        (types.INITIALIZED, server.on_initialized, None),
        (types.TEXT_DOCUMENT_DID_OPEN, server.on_change, None),
        (types.TEXT_DOCUMENT_DID_CHANGE, server.on_change, None),
        (types.TEXT_DOCUMENT_DID_SAVE, server.on_change, None),
        (types.WORKSPACE_DID_CHANGE_WATCHED_FILES, server.on_change, None),
        (types.TEXT_DOCUMENT_DID_CLOSE, server.on_close, None),
        (types.SHUTDOWN, server.on_shutdown, None),
        (types.TEXT_DOCUMENT_HOVER, server.on_hover, None),
        (types.TEXT_DOCUMENT_DEFINITION, server.on_definition, None),
        (types.TEXT_DOCUMENT_COMPLETION, server.on_completion, triggers),
        (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, server.on_outline, None),
        (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, server.on_colours, colours.LEGEND),
    ]
    for method, handler, options in features:
        # pygls sets attributes on a handler, which a bound method cannot have.
        server.protocol.feature(method, options)(partial(handler))
    try:
        server.protocol.start_io()
    finally:
        server.expander.shutdown(wait=False, cancel_futures=True)
    return 0 if server.was_shut_down else 1


def _document(uri: str, raw: str) -> Document:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Document(uri, Path(path) if path else None, raw)


async def _shapes_of(
    version: _Version, meaning: Meaning, deadline: float, markup: capabilities.Markup
) -> str:
    """Describe shapes as the file's doorways give them, or else as a definition alone would."""
    owner = version.meanings.owner(meaning) if isinstance(meaning, Site) else meaning
    if not isinstance(owner, Definition):
        return ""
    for root in (None, owner):
        if not await _is_ready(shapes := version.shapes(root), deadline):
            return "Its shapes are still being worked out."
        if shapes.exception():
            continue
        if text := hover.shapes_text(meaning, shapes.result(), markup):
            return text
    return ""


async def _is_ready(work: asyncio.Future[Any], deadline: float) -> bool:
    """Wait until a moment of the processor's time, so that a busy machine loses no detail."""
    while not work.done() and time.process_time() < deadline:
        await asyncio.wait([work], timeout=0.01)
    return work.done() and not work.cancelled()
