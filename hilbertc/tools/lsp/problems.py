"""The compiler's errors and warnings, placed in the editor's document."""

from collections.abc import Iterable
from pathlib import PurePath

from lsprotocol import types

from hilbertc import pipeline
from hilbertc.diagnostics import Diagnostic, Label, diagnostics_of
from hilbertc.options import Options
from hilbertc.tools.lsp.analysis import Analysis, as_compile_error


def all_problems(analysis: Analysis) -> tuple[Diagnostic, ...]:
    """Return errors and warnings, those of shapes included. This may take seconds."""
    try:
        return pipeline.findings(analysis.program, analysis.errors, Options())
    except Exception as failure:
        return diagnostics_of(*analysis.errors, as_compile_error(failure))


def placed(analysis: Analysis, problems: Iterable[Diagnostic]) -> list[types.Diagnostic]:
    return [_placed(analysis, each) for each in problems]


def _placed(analysis: Analysis, problem: Diagnostic) -> types.Diagnostic:
    own = (x for x in problem.labels if analysis.file_of(x.span.source) is analysis.file)
    title = problem.title
    if main := next(own, None):
        where = analysis.location(main.span).range
        title += f" ({main.note})" if main.note else ""
    elif problem.labels:
        where, title = _opening(analysis, problem.labels[0]), _with_place(analysis, problem)
    else:
        where = analysis.file.text.range(0, 0)
    related = [
        types.DiagnosticRelatedInformation(analysis.location(x.span), x.note or problem.title)
        for x in problem.labels
        if x is not main
    ]
    severity = types.DiagnosticSeverity
    return types.Diagnostic(
        range=where,
        message=f"{title}\nhelp: {problem.hint}" if problem.hint else title,
        severity=severity.Warning if problem.is_warning else severity.Error,
        code=problem.code,
        source="hilbertc",
        related_information=related or None,
    )


def _with_place(analysis: Analysis, problem: Diagnostic) -> str:
    span = problem.labels[0].span
    name = PurePath(analysis.file_of(span.source).text.source.path).name
    return f"{name}:{analysis.location(span).range.start.line + 1}: {problem.title}"


def _opening(analysis: Analysis, label: Label) -> types.Range:
    """Return the `open` that leads to another file's problem."""
    file, opened = analysis.file_of(label.span.source), analysis.program.main.opened
    leading = {
        module.name
        for module in opened
        if any(analysis.file_of(each.source) is file for each in (module, *module.opened))
    }
    openings = [x for _, piece in analysis.pieces for x in piece.parsed[0].opens]
    openings.sort(key=lambda each: ".".join(each.path) not in leading)
    return analysis.location(openings[0].span).range if openings else analysis.file.text.range(0, 0)
