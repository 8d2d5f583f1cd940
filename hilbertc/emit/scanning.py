"""Reading generated Python with patterns, which is ten times as quick as walking its tree."""

import ast
import keyword
import re

_STRING = "|".join(
    [
        r'"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""',
        r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"',
        r"'[^'\\\n]*(?:\\.[^'\\\n]*)*'",
    ]
)
_QUOTED = re.compile(rf"#[^\n]*|{_STRING}", re.DOTALL)
_DEFINED = re.compile(r"\n *+(?:(?:def|class) \w+|import .*|from \S+ import .*)")
# What follows a dot is an attribute, and what touches a lone `=` is the keyword of an argument.
_WORD = re.compile(r"\.?[\w\x80-\U0010ffff]+(?:=(?!=))?")
# Decorators, and a signature up to the docstring, which every generated function has.
_FUNCTION_HEAD = re.compile(r'(?:@.*\n)*def .*(?:\n.*)*?(?<=:)(?=\n    """)')
_KEYWORDS = frozenset(keyword.kwlist)
_MARGIN = re.compile(r"^[^\s)\]}]", re.MULTILINE)


def names_in(source: str) -> set[str]:
    """Return the variables in some code. Parameters count, even if they are never read."""
    names: set[str] = set()

    def left_out(found: re.Match[str]) -> str:
        if found[0][0] != "#" and source.endswith(("f", "fr"), 0, found.start()):
            names.update(exact_names_in(f"f{found[0]}"))
        return "'"

    code = _DEFINED.sub("\n", "\n" + _QUOTED.sub(left_out, source))
    words = set(_WORD.findall(" ".join(set(code.split()))))
    return names | {word for word in words if word.isidentifier()} - _KEYWORDS


def exact_names_in(source: str) -> set[str]:
    """Return the same without unread parameters, from the tree."""
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def without_prefix(source: str, prefix: str) -> str:
    """Take a prefix off each variable that has it. Quoted text stays as it is."""
    if prefix not in source:
        return source
    pattern = rf"({_QUOTED.pattern})|(?<![\w.]){prefix}(?!\w*:)"  # a parameter is no variable
    return re.sub(pattern, lambda found: found[1] or "", source, flags=re.DOTALL)


def without_bodies(source: str) -> str:
    """Return a definition with nothing in its body, if it is a function, and else as it is."""
    head = _FUNCTION_HEAD.match(source)
    return f"{head[0]} pass" if head else source


def statements_in(source: str) -> list[str]:
    """Split a file that black has formatted at its top level. Comments go with what follows."""
    code = _QUOTED.sub(lambda found: found[0][0] * len(found[0]), source)
    starts, is_led = [], False
    for found in _MARGIN.finditer(code):
        if not is_led:
            starts.append(found.start())
        is_led = found[0] in "#@"
    ends = [*starts[1:], len(source)]
    return [source[start:end].rstrip("\n") + "\n" for start, end in zip(starts, ends, strict=False)]
