"""Semantic tokens: each token's sort, with names told apart by what they stand for."""

from lsprotocol import types

from hilbertc.check.program import Builtin, Definition, Field, Model, Module, Role
from hilbertc.syntax import tree
from hilbertc.tools.lsp.meanings import Meaning, Meanings, declaration
from hilbertc.tools.lsp.pieces import Piece
from hilbertc.tools.tokens import Kind, Token

_SORTS = {
    Kind.COMMENT: "comment",
    Kind.TEXT: "string",
    Kind.NUMBER: "number",
    Kind.OPERATOR: "operator",
    Kind.DECLARER: "keyword",
    Kind.KEYWORD: "keyword",
    Kind.WORD_OPERATOR: "keyword",
    Kind.TYPE: "type",
    Kind.NAME: "variable",
    Kind.FIELD: "property",
    Kind.MODULE: "namespace",
    Kind.FUNCTION: "function",
    Kind.MODEL: "class",
    Kind.WEIGHT: "property",
}
_TYPES = [*dict.fromkeys(_SORTS.values()), "method", "parameter", "typeParameter"]
_DECLARATION, _LIBRARY = 1, 2
LEGEND = types.SemanticTokensLegend(_TYPES, ["declaration", "defaultLibrary"])


def semantic_tokens(meanings: Meanings) -> types.SemanticTokens:
    text = meanings.analysis.file.text
    data: list[int] = []
    last_line = last_column = 0
    for start, piece in meanings.analysis.pieces:
        functions = _local_functions(piece)
        for token in piece.tokens:
            if token.kind not in _SORTS:
                continue
            sort, modifiers = _SORTS[token.kind], 0
            if token.kind is not Kind.OPERATOR and (meaning := meanings.of(piece, token)):
                sort = "function" if meaning in functions else _sort_of(meaning)
                modifiers = _modifiers(piece, token, meaning)
            line, column = text.place(start + token.start)
            length = text.place(start + token.end)[1] - column
            # Each is placed by its distance from the last.
            ahead = column - last_column if line == last_line else column
            data += [line - last_line, ahead, length, _TYPES.index(sort), modifiers]
            last_line, last_column = line, column
    return types.SemanticTokens(data)


def _local_functions(piece: Piece) -> set[object]:
    lets = (each for each in piece.nodes if isinstance(each, tree.Let))
    return {each.binder for each in lets if isinstance(each.value, tree.Lambda)}


def _sort_of(meaning: Meaning) -> str:
    match meaning:
        case Definition(model=Model()):
            return "method"
        case Definition() | Builtin() | Field(role=Role.NOISE):
            is_doorway = isinstance(meaning, Definition) and meaning.is_doorway
            return "function" if meaning.parameters or is_doorway else "variable"
        case Field(role=Role.WEIGHT) | tree.Key():
            return "property"
        case Field() | tree.Parameter():
            return "parameter"
        case Model():
            return "class"
        case Module():
            return "namespace"
        case tree.Size():
            return "typeParameter"
    return "variable"


def _modifiers(piece: Piece, token: Token, meaning: Meaning) -> int:
    if isinstance(meaning, Builtin) or (
        isinstance(meaning, Definition) and meaning.module.is_prelude
    ):
        return _LIBRARY
    span = declaration(meaning)
    is_here = span and span.source is piece.source and span.start == token.start
    return _DECLARATION if is_here or token.kind is Kind.FUNCTION else 0
