"""A definition as indented lines, which show how its `let`s, loops and branches nest."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, islice

from hilbertc.syntax import tree
from hilbertc.syntax.printer import show_clause, show_expression

_STEP = 2
# The words before which a long line is best broken, other things being equal.
_JOINTS = ("for ", "while ", "if ", "then ", "else ", "let ", "+ ", "− ")

# How many steps a part is indented by, the part, and the text that follows it.
_Part = tuple[int, "tree.Expression | str", str]


def indented(clause: tree.Clause, width: int) -> list[str]:
    """Return the lines of a clause. Only one that cannot be broken is wider than `width`."""
    whole = show_clause(clause)
    pending: list[_Part] = [(0, line, "") for line in reversed(whole.split("\n"))]
    if not clause.assigns and len(whole) > width:
        head = show_clause(replace(clause, body=_gap(clause.body)))
        pending = [(1, clause.body, ""), (0, head.rstrip(), "")]
    lines: list[str] = []
    while pending:
        depth, part, ending = pending.pop()
        margin = " " * min(_STEP * depth, width // 2)
        if isinstance(part, str):
            lines += _broken(margin + part + ending, width)
        else:
            *parts, last = _parts(part, width - len(margin + ending))
            parts.append((last[0], last[1], last[2] + ending))
            pending += ((depth + more, each, end) for more, each, end in reversed(parts))
    return lines


def _gap(expression: tree.Expression) -> tree.Name:
    """Return what prints as nothing, to stand for a part that goes on lines of its own."""
    return tree.Name(expression.span, "")


def _fits(expression: tree.Expression, room: int) -> bool:
    """Counting parts comes first, so that a deep nest is not printed again at every level."""
    is_large = any(islice(tree.descendants(expression), max(room, 0), None))
    return not is_large and len(show_expression(expression).rstrip()) <= room


def _parts(expression: tree.Expression, room: int) -> Iterator[_Part]:
    if isinstance(expression, tree.Let):
        yield from _binding(replace(expression, body=_gap(expression)), room)
        yield 0, expression.body, ""
    elif _fits(expression, room):
        yield 0, show_expression(expression), ""
    elif isinstance(expression, tree.Loop | tree.Lambda):
        yield 0, show_expression(replace(expression, body=_gap(expression))).rstrip(), ""
        yield 1, expression.body, ""
    elif isinstance(expression, tree.If):
        keyword = "if"
        while isinstance(expression, tree.If):
            yield 0, f"{keyword} {show_expression(expression.condition)} then", ""
            yield 1, expression.then, ""
            keyword, expression = "else if", expression.otherwise
        yield 0, "else", ""
        yield 1, expression, ""
    else:
        yield 0, show_expression(expression), ""


def _binding(let: tree.Let, room: int) -> Iterator[_Part]:
    """Yield the parts of a `let` that has a gap for its body."""
    value = let.value
    if _fits(let, room) or not isinstance(value, tree.Let | tree.Loop | tree.If | tree.Lambda):
        yield 0, show_expression(let).rstrip(), ""
        return
    inner = value.body if isinstance(value, tree.Lambda) else value
    hollow = replace(value, body=_gap(value)) if isinstance(value, tree.Lambda) else _gap(value)
    yield 0, show_expression(replace(let, value=hollow)).removesuffix(" in ").rstrip(), ""
    yield 1, inner, " in"


def _broken(line: str, width: int) -> Iterator[str]:
    """Yield a line in pieces, broken where the fewest brackets are open, and never in a text."""
    start = len(line) - len(line.lstrip())
    margin, continued = line[:start], " " * (start + 2 * _STEP)
    code = re.sub('"[^"]*"', lambda found: "_" * len(found[0]), line)
    depths = [*accumulate((x in "([{") - (x in ")]}") for x in code)]

    def awkwardness(at: int) -> tuple[int, ...]:
        return depths[at], not code.startswith(_JOINTS, at + 1), code[at - 1] != ",", -at

    while (end := start + width - len(margin)) < len(line):
        spaces = [at for at in range((2 * start + end) // 3, end + 1) if code[at] == " "]
        if (cut := min(spaces, key=awkwardness, default=code.find(" ", end))) < 0:
            break
        yield margin + line[start:cut]
        margin, start = continued, cut + 1
    yield margin + line[start:]
