"""A document's outline. It is read from tokens, so a half-written declaration stays in it."""

from collections.abc import Iterator, Sequence

from lsprotocol.types import DocumentSymbol, Location, SymbolInformation, SymbolKind

from hilbertc.check.program import Definition
from hilbertc.tools.lsp import hover
from hilbertc.tools.lsp.meanings import Meanings
from hilbertc.tools.lsp.pieces import Piece
from hilbertc.tools.tokens import Kind, Token

_KINDS = {
    Kind.FUNCTION: SymbolKind.Function,
    Kind.MODEL: SymbolKind.Class,
    Kind.WEIGHT: SymbolKind.Field,
}


def outline(meanings: Meanings) -> list[DocumentSymbol]:
    symbols: list[DocumentSymbol] = []
    for start, piece in meanings.analysis.pieces:
        code = [each for each in piece.tokens if each.kind is not Kind.COMMENT]
        for tokens in _declarations(code):
            symbol = _symbol(meanings, start, piece, tokens)
            if symbol.kind is SymbolKind.Class:
                members: list[DocumentSymbol] = []
                inside = tokens[2:-1] if tokens[-1].text == "}" else tokens[2:]
                for member in _declarations(inside, in_model=True):
                    _add(members, _symbol(meanings, start, piece, member))
                symbol.children = members
            _add(symbols, symbol)
    return symbols


def flattened(
    symbols: Sequence[DocumentSymbol], uri: str, container: str | None = None
) -> Iterator[SymbolInformation]:
    """Yield an outline for an editor that takes no nested symbols."""
    for each in symbols:
        where = Location(uri, each.range)
        yield SymbolInformation(where, each.name, each.kind, container_name=container)
        yield from flattened(each.children or (), uri, each.name)


def _declarations(code: list[Token], in_model: bool = False) -> Iterator[list[Token]]:
    """Yield the tokens of each named declaration, but not of those within its braces."""
    groups: list[list[Token]] = [[]]
    depth = 0
    for token in code:
        if token.kind is Kind.DECLARER and (in_model or depth <= 0):
            groups.append([])
        groups[-1].append(token)
        depth += {"{": 1, "}": -1}.get(token.text, 0)
    yield from (each for each in groups[1:] if len(each) > 1 and each[1].kind in _KINDS)


def _symbol(meanings: Meanings, start: int, piece: Piece, tokens: list[Token]) -> DocumentSymbol:
    text, name = meanings.analysis.file.text, tokens[1]
    meaning = None if piece.parsed[1] else meanings.of(piece, name)
    kind = _KINDS[name.kind]
    if isinstance(meaning, Definition) and meaning.model:
        kind = SymbolKind.Method
    elif isinstance(meaning, Definition) and not (meaning.parameters or meaning.is_doorway):
        kind = SymbolKind.Constant
    return DocumentSymbol(
        name=name.text,
        kind=kind,
        range=text.range(start + tokens[0].start, start + tokens[-1].end),
        selection_range=text.range(start + name.start, start + name.end),
        detail=" ".join(hover.head(meaning).split()) if meaning else None,
    )


def _add(symbols: list[DocumentSymbol], symbol: DocumentSymbol) -> None:
    """Clauses of one definition that stand together are one entry."""
    if symbols and symbols[-1].name == symbol.name and symbol.children is None:
        symbols[-1].range.end = symbol.range.end
    else:
        symbols.append(symbol)
