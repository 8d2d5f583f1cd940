"""Characters that PDFs, word processors and input methods put in place of Hilbert's."""

import re

DASHES = "‐‑‒–﹣－"
LONG_DASHES = "—―"

_MEANT = {
    "−": DASHES,
    "·": "⋅∙×∗•",
    "/": "∕⁄÷",
    "^": "ˆ",
    "'": "′’",
    ":": "∶",
    "≤": "⩽≦",
    "≥": "⩾≧",
    "↦": "⟼",
    "∧": "⋀",
    "∨": "⋁",
}
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(ord("！"), ord("～") + 1) if chr(code) != "＂"}
_IN_CODE: dict[int, int] = _FULL_WIDTH | {
    ord(each): ord(meant) for meant, found in _MEANT.items() for each in found
}
_IN_PROSE = str.maketrans("“”„‘’⋅∙⩽⩾\t", '"""\'\'··≤≥ ')
_IN_SUBSCRIPTS = str.maketrans({"→": "->", "⟶": "->", **dict.fromkeys("−—" + DASHES, "-")})

# A dash that opens a line, or is doubled, may once have been the `--` of a comment.
_PIECES = re.compile(
    rf"""(?P<kept> --[^\n]* | "[^"\n]*" | ^[ \t]*[{DASHES}] | [{DASHES}]{{2}} )
       | (?P<quoted> [“”„＂"] [^“”＂"\n]* [“”＂"] )
       | [^\x00-\x7f]""",
    re.MULTILINE | re.VERBOSE,
)


def as_code(text: str) -> str:
    """Replace look-alikes outside comments and quotes, one for one, so that places stay put."""

    def meant(found: re.Match[str]) -> str:
        if found["quoted"]:
            return f'"{found[0][1:-1]}"'
        return found["kept"] or found[0].translate(_IN_CODE)

    return _PIECES.sub(meant, text)


def without_comment(line: str) -> str:
    comments = (x.start() for x in _PIECES.finditer(line) if x[0].startswith("--"))
    return line[: next(comments, None)].rstrip()


def as_prose(comment: str) -> str:
    return comment.translate(_IN_PROSE)


def as_subscripts(text: str) -> str:
    return text.translate(_IN_SUBSCRIPTS)
