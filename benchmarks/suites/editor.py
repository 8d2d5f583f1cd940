"""The language server.

Each request follows a keystroke in the largest file of the prelude, so it pays for
reading the new text. The time is the client's, through pipes, and the worst of several.
"""

import asyncio
import re
import sys
import time
from collections.abc import Awaitable, Callable

from lsprotocol import types
from measure import ROOT, table, under
from pygls.lsp.client import LanguageClient

LIMIT = 0.3
KEYSTROKES = 7


async def worst_times() -> dict[str, float]:
    path = max(ROOT.glob("prelude/*.hb"), key=lambda each: each.stat().st_size)
    uri, lines = path.as_uri(), path.read_text(encoding="utf-8").split("\n")
    heads = [at for at, line in enumerate(lines) if re.match("def [a-z]", line)]
    document = types.TextDocumentIdentifier(uri)
    client = LanguageClient("benchmark", "0")
    published: asyncio.Queue[object] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda x: published.put_nowait(x))
    await client.start_io(sys.executable, "-m", "hilbertc", "lsp", cwd=ROOT)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    began = time.perf_counter()
    item = types.TextDocumentItem(uri, "hilbert", 0, "\n".join(lines))
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await published.get()
    worst = {f"errors, on opening {path.name}": time.perf_counter() - began}
    requests: dict[str, Callable[[types.Position], Awaitable[object]]] = {
        "errors": lambda _: published.get(),
        "hover": lambda at: client.text_document_hover_async(types.HoverParams(document, at)),
        "definition": lambda at: client.text_document_definition_async(
            types.DefinitionParams(document, at)
        ),
        "completion": lambda at: client.text_document_completion_async(
            types.CompletionParams(document, at)
        ),
        "outline": lambda _: client.text_document_document_symbol_async(
            types.DocumentSymbolParams(document)
        ),
        "semantic tokens": lambda _: client.text_document_semantic_tokens_full_async(
            types.SemanticTokensParams(document)
        ),
    }
    version = 0
    for name, request in requests.items():
        for keystroke in range(KEYSTROKES):
            line, version = heads[keystroke * len(heads) // KEYSTROKES], version + 1
            lines[line] += " "
            which = types.VersionedTextDocumentIdentifier(uri=uri, version=version)
            change = types.TextDocumentContentChangeWholeDocument("\n".join(lines))
            began = time.perf_counter()
            client.text_document_did_change(types.DidChangeTextDocumentParams(which, [change]))
            assert await request(types.Position(line, len("def x")))
            worst[name] = max(worst.get(name, 0), time.perf_counter() - began)
            await asyncio.sleep(LIMIT)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()  # type: ignore[no-untyped-call]
    return worst


def run() -> str:
    rows = [under(name, seconds, LIMIT) for name, seconds in asyncio.run(worst_times()).items()]
    return table([(*row[:2], *row[-2:]) for row in rows], ("answer", "time", "target", "verdict"))
