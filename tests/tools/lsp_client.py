"""An editor for tests: pygls' client, talking to `hilbertc lsp` over pipes."""

import asyncio
import re
import sys
from itertools import count

from harness import ROOT
from lsprotocol import types
from pygls.lsp.client import LanguageClient

# Only a hang takes this many seconds.
PATIENCE = 120
CURSOR = "‸"
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_MARKDOWN = [types.MarkupKind.Markdown, types.MarkupKind.PlainText]
MODERN = {
    "workspace": types.WorkspaceClientCapabilities(
        did_change_watched_files=types.DidChangeWatchedFilesClientCapabilities(True, True)
    ),
    "text_document": types.TextDocumentClientCapabilities(
        hover=types.HoverClientCapabilities(content_format=_MARKDOWN),
        completion=types.CompletionClientCapabilities(
            completion_item=types.ClientCompletionItemOptions(documentation_format=_MARKDOWN)
        ),
        document_symbol=types.DocumentSymbolClientCapabilities(
            hierarchical_document_symbol_support=True
        ),
    ),
}


def lines_of(text):
    return re.split(r"\r\n|\r|\n", text)


class Editor:
    """A `CURSOR` in a text that it is given marks the place that later requests ask about."""

    def __init__(self, *words, encoding="utf-16", capabilities=MODERN):
        self._codec, self._width = _CODECS[encoding]
        self._loop, self._client = asyncio.new_event_loop(), LanguageClient("tests", "0")
        self._versions, self._published = count(1), asyncio.Queue()
        self.texts, self.complaints, self.registered = {}, [], []
        self._client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda notice: self._published.put_nowait(notice)
        )
        self._client.feature(types.WINDOW_SHOW_MESSAGE)(lambda x: self.complaints.append(x))
        self._client.feature(types.CLIENT_REGISTER_CAPABILITY)(
            lambda x: self.registered.extend(x.registrations)
        )
        command = [sys.executable, "-m", "hilbertc", "lsp", *map(str, words)]
        self._run(self._client.start_io(*command, cwd=ROOT))
        general = types.GeneralClientCapabilities(position_encodings=[encoding])
        given = types.InitializeParams(types.ClientCapabilities(general=general, **capabilities))
        self.capabilities = self._run(self._client.initialize_async(given)).capabilities
        self._client.initialized(types.InitializedParams())

    def quit(self):
        """Return the server's exit status, and what it wrote to standard error."""
        self._run(self._client.shutdown_async(None))
        self._client.exit(None)
        process = self._client._server
        errors = self._run(process.stderr.read())
        self._run(self._client.stop())
        self._loop.close()
        return process.returncode, errors.decode()

    def type(self, uri, text):
        """Open a document, or replace its text."""
        before = lines_of(text.partition(CURSOR)[0])
        self._cursor = types.Position(len(before) - 1, len(self._bytes(before[-1])) // self._width)
        self.uri, self._version, text = uri, next(self._versions), text.replace(CURSOR, "")
        if uri in self.texts:
            which = types.VersionedTextDocumentIdentifier(uri=uri, version=self._version)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self._client.text_document_did_change(
                types.DidChangeTextDocumentParams(which, [change])
            )
        else:
            item = types.TextDocumentItem(uri, "hilbert", self._version, text)
            self._client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text

    def close(self, uri):
        del self.texts[uri]
        which = types.TextDocumentIdentifier(uri)
        self._client.text_document_did_close(types.DidCloseTextDocumentParams(which))

    def save(self):
        self._client.text_document_did_save(types.DidSaveTextDocumentParams(self._document))

    def notice_change(self, path):
        change = types.FileEvent(path.as_uri(), types.FileChangeType.Changed)
        self._client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([change]))

    def problems(self, uri=None):
        """Wait for the problems of the text last typed, or for another document's next ones."""
        while True:
            notice = self._run(self._published.get())
            if notice.uri == uri or (not uri and notice.version == self._version):
                return list(notice.diagnostics)

    def hover(self, position=None):
        given = types.HoverParams(self._document, position or self._cursor)
        return self._run(self._client.text_document_hover_async(given))

    def definition(self, position=None):
        given = types.DefinitionParams(self._document, position or self._cursor)
        return self._run(self._client.text_document_definition_async(given))

    def completions(self, position=None, trigger=None):
        kinds = types.CompletionTriggerKind
        context = types.CompletionContext(
            kinds.TriggerCharacter if trigger else kinds.Invoked, trigger
        )
        given = types.CompletionParams(self._document, position or self._cursor, context)
        return list(self._run(self._client.text_document_completion_async(given)).items)

    def outline(self):
        given = types.DocumentSymbolParams(self._document)
        return self._run(self._client.text_document_document_symbol_async(given))

    def colours(self):
        """Return each semantic token's text, with its type and modifiers."""
        given = types.SemanticTokensParams(self._document)
        data = self._run(self._client.text_document_semantic_tokens_full_async(given)).data
        legend = self.capabilities.semantic_tokens_provider.legend
        lines = [self._bytes(line) for line in lines_of(self.texts[self.uri])]
        found, line, column = [], 0, 0
        for at in range(0, len(data), 5):
            down, ahead, length, sort, bits = data[at : at + 5]
            line, column = line + down, ahead + (0 if down else column)
            word = lines[line][column * self._width : (column + length) * self._width]
            assert 0 < len(word) == length * self._width
            marks = [x for bit, x in enumerate(legend.token_modifiers) if bits >> bit & 1]
            found.append((self._text(word), " ".join([legend.token_types[sort], *marks])))
        return found

    def marked(self, where, text=None):
        """Return the line of a range, with `«` and `»` around it."""
        assert where.start.line == where.end.line
        line = self._bytes(lines_of(text or self.texts[self.uri])[where.start.line])
        start, end = (x.character * self._width for x in (where.start, where.end))
        return "{}«{}»{}".format(*map(self._text, (line[:start], line[start:end], line[end:])))

    @property
    def _document(self):
        return types.TextDocumentIdentifier(self.uri)

    def _bytes(self, text):
        return text.encode(self._codec, "surrogatepass")

    def _text(self, data):
        return data.decode(self._codec, "surrogatepass")

    def _run(self, work):
        return self._loop.run_until_complete(asyncio.wait_for(work, PATIENCE))
