"""Reporting a slip: a program that has a meaning, but hardly ever the one that was meant."""

from hilbertc.diagnostics import Label, Span, slip
from hilbertc.expand.context import Context


def report(context: Context, code: str, title: str, span: Span, *more: Label, hint: str) -> None:
    labels = (*context.place(span).labels(), *more)
    context.program.slips[slip(code, title, *labels, hint=hint)] = None
