"""Syntax highlighting for Pygments, which finds this lexer by its entry point."""

from collections.abc import Iterator
from typing import Any

from pygments import token as styles
from pygments.lexer import Lexer

_STYLES = {
    "COMMENT": styles.Comment.Single,
    "TEXT": styles.String,
    "NUMBER": styles.Number,
    "OPERATOR": styles.Operator,
    "PUNCTUATION": styles.Punctuation,
    "DECLARER": styles.Keyword.Declaration,
    "KEYWORD": styles.Keyword,
    "WORD_OPERATOR": styles.Operator.Word,
    "TYPE": styles.Keyword.Type,
    "NAME": styles.Name,
    "FIELD": styles.Name.Attribute,
    "MODULE": styles.Name.Namespace,
    "FUNCTION": styles.Name.Function,
    "MODEL": styles.Name.Class,
    "WEIGHT": styles.Name,
    "UNKNOWN": styles.Error,
}


class HilbertLexer(Lexer):
    name = "Hilbert"
    aliases = ["hilbert"]
    filenames = ["*.hb"]
    mimetypes = ["text/x-hilbert"]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        # Pygments imports this module to look up any lexer, so the compiler waits until here.
        from hilbertc.expand.builtins import BUILTINS
        from hilbertc.tools.tokens import Kind, tokens_of

        done = 0
        for token in tokens_of(text):
            if done < token.start:
                yield done, styles.Whitespace, text[done : token.start]
            style = _STYLES[token.kind.name]
            if token.kind is Kind.NAME and token.text in BUILTINS:
                style = styles.Name.Builtin
            elif token.text == "open":
                style = styles.Keyword.Namespace
            yield token.start, style, text[token.start : token.end]
            done = token.end
        if done < len(text):
            yield done, styles.Whitespace, text[done:]
