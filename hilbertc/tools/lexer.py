"""Syntax highlighting for Pygments, which finds this lexer by its entry point."""

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from hilbertc.expand.builtins import BUILTINS

_NAME = r"[^\W\d²³][^\W²³]*"
_END = r"(?![^\W²³])"


class HilbertLexer(RegexLexer):
    name = "Hilbert"
    aliases = ["hilbert"]
    filenames = ["*.hb"]
    mimetypes = ["text/x-hilbert"]

    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r"--.*", Comment.Single),
            (r'"[^"\n]*"', String),
            (
                rf"(open)([ \t]+)({_NAME}(?:\.{_NAME})*)",
                bygroups(Keyword.Namespace, Whitespace, Name.Namespace),
            ),
            (rf"(def|fn)(\s+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Function)),
            (rf"(model)(\s+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Class)),
            (words(("open", "def", "fn", "model", "weight"), suffix=_END), Keyword.Declaration),
            (words(("let", "in", "if", "then", "else", "from"), suffix=_END), Keyword),
            (words(("and", "or", "not"), suffix=_END), Operator.Word),
            (words(("Scalar", "Tensor", "Index", "Mask", "Learner"), suffix=_END), Keyword.Type),
            (words(BUILTINS, suffix=_END), Name.Builtin),
            (rf"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+−]?[0-9]+)?|inf{_END}", Number),
            (_NAME, Name),
            (r":=|=>|[=!<>]=|[-−+*·/^²³=≠<≤>≥≔↦∧∨¬]", Operator),
            (r"[][(){},:.]", Punctuation),
        ]
    }
