"""Text that is nearly Hilbert, which must give a module or a `CompileError`."""

import re

from fuzz.programs import generate
from hilbertc import CompileError, pipeline
from hilbertc.options import TARGETS, Options
from hilbertc.syntax.source import make_source

WORDS = [
    *[
        "open",
        "def",
        "fn",
        "model",
        "weight",
        "from",
        "let",
        "in",
        "if",
        "then",
        "else",
        "and",
        "or",
        "not",
        "Prelude.Trajectories",
    ],
    *[
        "≔",
        "↦",
        ":=",
        "=>",
        "=",
        "≠",
        "<",
        "≥",
        "+",
        "−",
        "·",
        "/",
        "^",
        "²",
        "¬",
        "∧",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        ",",
        ":",
        ".",
        "--",
        "#",
        "**",
        "∂",
        "–",
        "'",
        "\\",
        "π",
    ],
    *[
        "0",
        "1",
        "2",
        "0.5",
        "1e308",
        "1e999",
        "inf",
        "99999999999999999999",
        "()",
        "[]",
        "(x,y)",
        "[1,2]",
        "x",
        "y",
        "f",
        "_",
        "N",
        "np",
    ],
    *[
        "Scalar",
        "Index",
        "Mask",
        "Tensor",
        "Tensor[N]",
        "Tensor[0]",
        "Mask[N−2,N]",
        "(Scalar,Index)",
    ],
    *[
        "einsum",
        "cumulate",
        "rows",
        "positions",
        "ones",
        "marked",
        "most",
        "argmax",
        "range",
        "nonzero",
        "solveLinear",
    ],
    *[
        "require",
        "expect",
        "min",
        "drawnFrom",
        "rollout",
        "gaussian",
        '"',
        '""',
        '"{}"',
        '"i->"',
        '"ii->i"',
        '"->"',
    ],
    *["\n", "\n  ", "\t", "\r", "\0", "\ufeff", "\u200b", "\u2028", "\ud800"],
]
_TOKEN = re.compile(r'"[^"]*"|\w+|\s+|.')


def mutant(random):
    """Return a generated program with a few slips. Most still parse, and so reach the checker."""
    tokens = _TOKEN.findall(generate(random).text)
    for _ in range(1 + random.randrange(3)):
        at = random.randrange(len(tokens))
        match random.randrange(10):
            case 0:
                tokens[at] = ""
            case 1:
                tokens.insert(at, WORDS[random.randrange(len(WORDS))])
            case 2:
                tokens[at] = WORDS[random.randrange(len(WORDS))]
            case 3 | 4:
                text = re.sub(r": (Scalar|Mask|Tensor)(\[.*?\])?", "", "".join(tokens))
                tokens = _TOKEN.findall(text)
            case _:
                names = [n for n, x in enumerate(tokens) if re.fullmatch(r"[xvk]?\d+", x)]
                if names:
                    at, other = (names[random.randrange(len(names))] for _ in range(2))
                    forms = ["{}", "{}", "{}", "({0}, {0})", "[{}]", "{}[0]", "range({})", "f({})"]
                    tokens[at] = forms[random.randrange(len(forms))].format(tokens[other])
    return "".join(tokens)


def compiles(text):
    """Return whether text gives a module. Anything but that or a diagnostic is raised."""
    options = Options(target=list(TARGETS)[len(text) % 2], checked=len(text) % 3 == 0)
    try:
        source = make_source(text, "Fuzz.hb")
        module = pipeline.compile_module(source, "Fuzz", None, options, tidy=False)
    except CompileError as failure:
        assert re.search(r"error\[H\d{3}\]", str(failure))
        return False
    compile(module, "fuzz.py", "exec")
    return True
