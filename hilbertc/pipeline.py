"""The stages in order: syntax, check, expand, optimise, unroll, emit."""

from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import TypeVar

from hilbertc.check.modules import load_modules
from hilbertc.check.names import resolve
from hilbertc.check.program import Definition, Program
from hilbertc.diagnostics import CompileError, Source, Span, diagnostics_of, error
from hilbertc.emit.doorway import Doorway
from hilbertc.emit.module import emit_module
from hilbertc.expand.doorway import expand
from hilbertc.expand.unroll import known_counts, unroll
from hilbertc.ir.nodes import Function
from hilbertc.ir.validate import validate
from hilbertc.optimise.driver import Report, optimise
from hilbertc.options import Options
from hilbertc.syntax.printer import show_clause

T = TypeVar("T")


def compile_module(
    source: Source, name: str, folder: Path | None, options: Options, tidy: bool = True
) -> str:
    """Return the Python module for a source that is called `name` and lies in `folder`."""
    program = check(source, name, folder, options)
    doorways = for_each_doorway(program, lambda each: plan(program, each, options))
    return emit_module(name, PurePath(source.path).name, doorways, options, tidy)


def check(source: Source, name: str, folder: Path | None, options: Options) -> Program:
    folders = [*([folder] if folder else []), *options.include]
    program = resolve(load_modules(source, name, folders))
    if not program.doorways:
        defined = [each.span for each in program.main.definitions.values()]
        hint = "only a `fn` is exported to Python, as in `fn twice(x) ↦ 2 · x`"
        raise error(
            "H211", "the file has no doorway", *defined[-1:] or [Span(source, 0, 0)], hint=hint
        )
    known = [f"{each.name}.{name}" for each in program.doorways for name in each.parameters]
    for pinned, _ in options.shapes:
        if not any(pinned in (each, each.partition(".")[2]) for each in known):
            title = f"--shape names `{pinned}`, which is no parameter of a doorway in {source.path}"
            raise error("H602", title, hint=f"there are {', '.join(known) or 'none'}")
    return program


def lower(
    program: Program, doorway: Definition, options: Options, report: Report | None = None
) -> Function:
    """Return a doorway's IR, optimised unless the options say otherwise."""
    function = expand(program, doorway, _pinned(doorway, options), options.checked)
    validate(function, "expansion")
    if options.optimise:
        function = optimise(function, report)
        validate(function, "optimisation")
    return function


def plan(
    program: Program, doorway: Definition, options: Options, report: Report | None = None
) -> Doorway:
    function = lower(program, doorway, options, report)
    pinned = known_counts(function) if _pinned(doorway, options) else set()
    if pinned:
        pinned -= _known_unpinned(program, doorway, options)
    definition = tuple(map(show_clause, doorway.clauses))
    return Doorway(function, unroll(function, options, pinned), doorway.comment, definition)


def for_each_doorway(program: Program, stage: Callable[[Definition], T]) -> list[T]:
    """Run a stage on every doorway, and report all their errors together."""
    results, errors = [], []
    for doorway in program.doorways:
        try:
            results.append(stage(doorway))
        except CompileError as failure:
            errors.append(failure)
            if _meets_limit(errors):
                break
    if errors:
        raise CompileError(*diagnostics_of(*errors))
    return results


def _meets_limit(errors: Iterable[CompileError]) -> bool:
    return any(each.code.startswith("H5") for each in diagnostics_of(*errors))


def _pinned(doorway: Definition, options: Options) -> dict[str, tuple[int, ...]]:
    shapes = dict(options.shapes)
    found = {
        name: shapes.get(f"{doorway.name}.{name}", shapes.get(name)) for name in doorway.parameters
    }
    return {name: shape for name, shape in found.items() if shape is not None}


def _known_unpinned(program: Program, doorway: Definition, options: Options) -> set[Span]:
    try:
        return known_counts(expand(program, doorway, {}, options.checked))
    except CompileError:
        return set()
