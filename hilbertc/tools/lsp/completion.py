"""What could be typed at the cursor: names, modules, keywords, and symbols from their ASCII."""

import re
from collections.abc import Iterator

from lsprotocol import types
from lsprotocol.types import CompletionItem, CompletionItemKind

from hilbertc.check.hints import prelude_homes, spelled_out
from hilbertc.check.prelude import prelude_names
from hilbertc.check.program import Builtin, Definition, Field
from hilbertc.syntax import tree
from hilbertc.syntax.keywords import FOLLOW_A_VALUE, OPEN_A_LOOP
from hilbertc.syntax.mistakes import RESERVED, TYPES
from hilbertc.tools.lsp import hover
from hilbertc.tools.lsp.analysis import Analysis
from hilbertc.tools.lsp.capabilities import Markup
from hilbertc.tools.lsp.meanings import Meaning, Meanings
from hilbertc.tools.tokens import LETTER, Kind

TRIGGERS = ["=", ">", "\\", "."]

_SYMBOLS = {
    **{ascii_: shown for shown, *others in tree.OPERATORS.values() for ascii_ in others},
    ":=": "≔",
    "=>": "↦",
    "^2": "²",
    "^3": "³",
    "partial": "∂",
    **{spelled_out(letter): letter for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"},
}
_WORDS = sorted({*RESERVED, *OPEN_A_LOOP, *FOLLOW_A_VALUE, "inf"})
_LONGEST_NAME = 200


def completions(
    meanings: Meanings, offset: int, was_triggered: bool, markup: Markup
) -> list[CompletionItem]:
    """Return all that fits at an offset. The editor narrows it down by what has been typed."""
    analysis = meanings.analysis
    text = analysis.file.text
    before = text.source.text[max(offset - _LONGEST_NAME, 0) : offset].rpartition("\n")[2]

    def replacing(typed: str) -> types.Range:
        return text.range(offset - len(typed), offset)

    start, piece = analysis.piece_at(offset)
    token = piece.token_at(offset - start - 1)
    is_prose = token and token.kind in (Kind.COMMENT, Kind.TEXT) and offset - start <= token.end
    if escaped := re.search(r"\\\w*$", before):
        return [_symbol(f"\\{x}", y, replacing(escaped[0])) for x, y in _SYMBOLS.items()]
    if is_prose:
        return []
    if opening := re.fullmatch(r"\s*open\s+([\w.]*)", before):
        return list(_modules(analysis, opening[1], replacing(opening[1])))
    word = re.findall(rf"{LETTER}*$", before)[0]
    for sign, symbol in _SYMBOLS.items():
        if not sign.isalpha() and before.endswith(sign) and len(word) < 2:
            # A name could come next, but Neovim would put it in the sign's place too.
            return [_symbol(sign, symbol, replacing(sign))]
    if was_triggered or word[:1].isdigit():
        return []
    symbols = [
        _symbol(x, y, replacing(word)) for x, y in _SYMBOLS.items() if x.isalpha() or not word
    ]
    return [*_names(meanings, offset, word, markup), *symbols]


def _names(meanings: Meanings, offset: int, word: str, markup: Markup) -> Iterator[CompletionItem]:
    """Yield names from the nearest to the farthest."""
    start, piece = meanings.analysis.piece_at(offset)
    near = meanings.locals(piece, offset - start)
    seen = {*near, *meanings.globals, "_"}
    if piece.parsed[1]:  # a half-written declaration has no scopes, so any of its names may do
        for token in piece.tokens:
            is_typed = token.start <= offset - start <= token.end
            is_name = token.kind in (Kind.NAME, Kind.WEIGHT, Kind.FUNCTION)
            if is_name and not is_typed and token.text not in seen:
                seen.add(token.text)
                kind = CompletionItemKind.Variable
                yield CompletionItem(token.text, kind=kind, sort_text=f"0{token.text}")
    for name, meaning in (meanings.globals | near).items():
        if name != "_":
            yield _named(meanings, name, meaning, f"{0 if name in near else 1}{name}", markup)
    for each in _WORDS:
        yield CompletionItem(each, kind=CompletionItemKind.Keyword, sort_text=f"2{each}")
    for each in (*TYPES, "Learner"):
        yield CompletionItem(each, kind=CompletionItemKind.Struct, sort_text=f"2{each}")
    if word and (edit_at := _place_for_open(meanings.analysis, offset)):
        for name, module in prelude_homes().items():
            if name not in seen and name.lower().startswith(word[0].lower()):
                yield CompletionItem(
                    name,
                    kind=CompletionItemKind.Function,
                    detail=f"adds `open {module}`",
                    sort_text=f"4{name}",
                    additional_text_edits=[types.TextEdit(edit_at, f"open {module}\n")],
                )


def _named(
    meanings: Meanings, name: str, meaning: Meaning, order: str, markup: Markup
) -> CompletionItem:
    kind = CompletionItemKind.Variable
    if isinstance(meaning, Definition | Builtin):
        kind = CompletionItemKind.Function if meaning.parameters else CompletionItemKind.Constant
    elif isinstance(meaning, Field):
        kind = CompletionItemKind.Field
    about = hover.about(meanings, meaning, markup)
    # The oldest editors take plain text only as a string.
    is_plain = markup.kind == types.MarkupKind.PlainText
    documentation = about if is_plain else types.MarkupContent(markup.kind, about)
    return CompletionItem(
        name,
        kind=kind,
        detail=" ".join(hover.head(meaning).split()),
        documentation=documentation if about else None,
        sort_text=order,
    )


def _place_for_open(analysis: Analysis, offset: int) -> types.Range | None:
    """Return the start of the first `open`, or else of the first declaration and its comment."""
    for start, piece in analysis.pieces:
        first = next((x for x in piece.tokens if x.kind is not Kind.COMMENT), None)
        if first and start + first.end < offset:
            at = start + first.start if first.text == "open" else start
            return analysis.file.text.range(at, at)
    return None


def _symbol(typed: str, symbol: str, where: types.Range) -> CompletionItem:
    return CompletionItem(
        symbol,
        kind=CompletionItemKind.Operator,
        detail=typed,
        filter_text=typed,
        sort_text=f"3{typed}",
        text_edit=types.TextEdit(where, symbol),
    )


def _modules(analysis: Analysis, typed: str, where: types.Range) -> Iterator[CompletionItem]:
    """Yield the prelude's modules, and the files in the folder that has been typed so far."""
    parts = [each for each in typed.split(".")[:-1] if each]
    paths = [x for folder in analysis.folders for x in folder.joinpath(*parts).glob("*.hb")]
    stems = {x.stem for x in paths if x.stem.isidentifier() and x != analysis.document.path}
    for name in [*prelude_names(), *(".".join([*parts, stem]) for stem in sorted(stems))]:
        edit = types.TextEdit(where, name)
        yield CompletionItem(name, kind=CompletionItemKind.Module, text_edit=edit)
