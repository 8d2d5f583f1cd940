"""Refusing a declaration that could never be expanded, before the slow work of parsing it."""

import re

from hilbertc.diagnostics import CompileError, Source, Span, error

MOST_STEPS = 100_000

_HEAD = re.compile(r"^[ \t]*(?:def|fn|weight)[ \t]+(\w+)", re.MULTILINE)
_NO_STEPS = re.compile(r'--[^\n]*|"[^"\n]*"|\blet\b[\w\s(),]*|\b(?:in|then|else|do|while)\b')
_STEP = re.compile(r"[\w.]+(?:(?<=[0-9.][eE])[-+−][0-9]+)?|[-−+*·/^<≤≥≠∧∨¬\[]|[=>]+")


def too_large(name: str, span: Span) -> CompileError:
    return error(
        "H502",
        f"`{name}` expands to more than {MOST_STEPS:,} operations",
        span,
        hint="every call is expanded where it stands; say what repeats with `loop` or `for`,\n"
        "and pass a large table as an argument",
    )


def oversized(source: Source, code: str) -> CompileError | None:
    """Return an error if a declaration has more names, numbers and operators than the limit."""
    heads = list(_HEAD.finditer(code))
    for head, end in zip(heads, [*(each.start() for each in heads[1:]), len(code)], strict=False):
        if end - head.end() > MOST_STEPS:
            body = _NO_STEPS.sub(" ", code[head.end() : end])
            if len(_STEP.findall(body)) > MOST_STEPS:
                return too_large(head[1], Span(source, *head.span(1)))
    return None
