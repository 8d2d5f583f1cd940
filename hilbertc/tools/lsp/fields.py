"""Completing the name of a field, after a dot."""

import re

from lsprotocol.types import CompletionItem, CompletionItemKind

from hilbertc.syntax import tree
from hilbertc.tools.lsp.analysis import Analysis
from hilbertc.tools.lsp.meanings import Meanings
from hilbertc.tools.lsp.shapes import shapes_from
from hilbertc.tools.tokens import LETTER, Kind

_STAND_IN = "_field_being_typed"


def _word(analysis: Analysis, offset: int) -> tuple[int, int]:
    """Return the ends of the word at an offset, which may be empty."""
    text, start, end = analysis.file.text.source.text, offset, offset
    while start and re.match(LETTER, text[start - 1]):
        start -= 1
    while re.match(LETTER, text[end : end + 1]):
        end += 1
    return start, end


def follows_a_dot(analysis: Analysis, offset: int) -> bool:
    """Return whether a field's name belongs at an offset. A number or a module has dots too."""
    start, piece = analysis.piece_at(offset)
    token = piece.token_at(_word(analysis, offset)[0] - start - 1)
    return token is not None and token.kind is Kind.PUNCTUATION and token.text == "."


def of_record(analysis: Analysis, offset: int) -> dict[str, str]:
    """Return the shapes of each field of the record before the dot, if it can be expanded.

    A dot alone does not parse, so this reads the text with a stand-in for the field's name.
    """
    text, (start, end) = analysis.file.text.source.text, _word(analysis, offset)
    meanings = Meanings(analysis.with_text(text[:start] + _STAND_IN + text[end:]))
    key, program = (meanings.at(start + 1) or (0, 0, None))[2], meanings.analysis.program
    if not isinstance(key, tree.Key) or not (owner := meanings.owner(key)):
        return {}
    for roots in (program.exported, [owner]):
        places = shapes_from(program, roots).items()
        found = {x[1]: y for x, y in places if isinstance(x, tuple) and x[0] is key}
        if found:
            return {name: "; ".join(shapes) for name, shapes in found.items() if name != _STAND_IN}
    return {}


def completions(analysis: Analysis, offset: int, known: dict[str, str]) -> list[CompletionItem]:
    """Return the fields that are known, or else every other one that the file names."""
    names = dict.fromkeys(known)
    for start, piece in () if known else analysis.pieces:
        for node in piece.nodes:
            if isinstance(node, tree.Record | tree.RecordType):
                names |= dict.fromkeys(key.name for key in node.keys)
        read = (x for x in piece.tokens if x.kind is Kind.FIELD)
        names |= dict.fromkeys(x.text for x in read if not x.start <= offset - start <= x.end)
    kind = CompletionItemKind.Field
    return [CompletionItem(name, kind=kind, detail=known.get(name)) for name in names]
