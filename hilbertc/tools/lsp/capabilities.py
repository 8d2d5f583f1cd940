"""What an editor has said that it can do. The protocol makes each of these optional."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from hilbertc.tools import doc


@dataclass(frozen=True)
class Markup:
    """Writes the parts of a hover as Markdown, or as plain text."""

    kind: types.MarkupKind

    def block(self, text: str, language: str = "text") -> str:
        return f"```{language}\n{text}\n```" if self._is_markdown else text

    def code(self, text: str) -> str:
        return f"`{text}`" if self._is_markdown else text

    def comment(self, text: str) -> str:
        return doc.markdown(text) if self._is_markdown else text

    @property
    def _is_markdown(self) -> bool:
        return self.kind == types.MarkupKind.Markdown


def hover_markup(client: types.ClientCapabilities) -> Markup:
    hover = client.text_document and client.text_document.hover
    return _preferred(hover.content_format if hover else None)


def completion_markup(client: types.ClientCapabilities) -> Markup:
    completion = client.text_document and client.text_document.completion
    item = completion.completion_item if completion else None
    return _preferred(item.documentation_format if item else None)


def takes_nested_symbols(client: types.ClientCapabilities) -> bool:
    symbols = client.text_document and client.text_document.document_symbol
    return bool(symbols and symbols.hierarchical_document_symbol_support)


def file_watchers(
    client: types.ClientCapabilities, include: Sequence[Path]
) -> list[types.FileSystemWatcher]:
    """Return the files to ask the editor to watch: modules in its workspace, and in `include`."""
    watching = client.workspace and client.workspace.did_change_watched_files
    if not (watching and watching.dynamic_registration):
        return []
    modules = "**/*.hb"
    # Only a relative pattern can name a folder outside the workspace.
    folders = include if watching.relative_pattern_support else []
    outside = [types.RelativePattern(each.as_uri(), modules) for each in folders]
    return [types.FileSystemWatcher(modules), *map(types.FileSystemWatcher, outside)]


def _preferred(kinds: Sequence[types.MarkupKind] | None) -> Markup:
    return Markup(kinds[0] if kinds else types.MarkupKind.PlainText)
