"""The stages in order: syntax, check, expand, differentiate, optimise, unroll, emit."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TypeVar

from hilbertc.check.modules import load_modules
from hilbertc.check.names import resolve
from hilbertc.check.program import Definition, Program
from hilbertc.diagnostics import (
    MOST_ERRORS,
    CompileError,
    Diagnostic,
    Source,
    Span,
    diagnostics_of,
    error,
)
from hilbertc.differentiate.compared import flat_derivatives
from hilbertc.differentiate.driver import (
    differentiate,
    erased,
    has_derivative,
    has_indexed_variable,
)
from hilbertc.emit.doorway import Doorway
from hilbertc.emit.emitted import Emitted
from hilbertc.emit.module import emit_exported, emit_module
from hilbertc.expand.builtins import BUILTINS
from hilbertc.expand.doorway import expand
from hilbertc.ir.batching import with_batching_for
from hilbertc.ir.nodes import Function
from hilbertc.ir.signature import guessed_sizes
from hilbertc.ir.validate import validate
from hilbertc.optimise.driver import Report, optimise
from hilbertc.optimise.equal_sizes import (
    EqualSizes,
    equal_size_results,
    equal_sizes,
    with_scalars,
)
from hilbertc.options import Options
from hilbertc.plan.progress import with_watched_bounds
from hilbertc.plan.storage import decide_storage, with_matrix_products
from hilbertc.plan.unroll import known_counts, unroll
from hilbertc.targets.names import Namer
from hilbertc.targets.numpy.commits import commits_of

T = TypeVar("T")
Emit = Callable[[Program, Definition, Namer], Emitted]
Reuse = Callable[[Emit, Program, Definition, Namer], Emitted]


def compile_anew(emit: Emit, program: Program, doorway: Definition, names: Namer) -> Emitted:
    return emit(program, doorway, names)


def compile_module(
    source: Source,
    name: str,
    folder: Path | None,
    options: Options,
    tidy: bool = True,
    warn: Callable[[Diagnostic], object] = lambda _: None,
    reuse: Reuse = compile_anew,
) -> str:
    """Return the Python module for a source that is called `name` and lies in `folder`.

    Each doorway is compiled through `reuse`, which a cache can use to skip that.
    """

    def emit(program: Program, doorway: Definition, names: Namer) -> Emitted:
        return emit_exported(plan(program, doorway, options), options, names)

    program, names = check(source, name, folder, options), Namer()
    emitted = for_each_doorway(program, lambda each: reuse(emit, program, each, names))
    doorways = dict(zip(program.exported, emitted, strict=True))
    for each in warnings_of(program):
        warn(each)
    with within_means(Span(source, 0, 0)):
        return emit_module(program, PurePath(source.path).name, doorways, options, tidy)


def findings(
    program: Program, errors: list[CompileError], options: Options
) -> tuple[Diagnostic, ...]:
    """Return the errors so far and those of expanding a program, and then its warnings."""
    found = diagnostics_of(*errors, *_shape_errors(program, options, errors))
    found = (*slips_of(program), *found)
    return (*_from_the_top(list(dict.fromkeys(found)), program.main.source), *warnings_of(program))


def slips_of(program: Program) -> list[Diagnostic]:
    """Return the slips that have been found so far: the first for each place."""
    places = {each.labels[0].span: each for each in reversed(program.slips)}
    return _from_the_top(list(places.values())[::-1], program.main.source)


def warnings_of(program: Program) -> list[Diagnostic]:
    """Return what a program has been warned of so far: one warning of a kind for each place."""
    places = {(each.code, each.labels[0].span): each for each in reversed(program.warnings)}
    return _from_the_top(list(places.values())[::-1], program.main.source)


def check(source: Source, name: str, folder: Path | None, options: Options) -> Program:
    folders = [*([folder] if folder else []), *options.include]
    errors: list[CompileError] = []
    with within_means(Span(source, 0, 0)):
        program = resolve(load_modules(source, name, folders, errors), BUILTINS, errors)
    if errors or slips_of(program):
        raise CompileError(*findings(program, errors, options))
    if not program.doorways and not program.models:
        defined = [each.span for each in program.main.definitions.values()]
        hint = "Python sees only a `model`, or a `fn` such as `fn twice(x) ↦ 2 · x`"
        raise error(
            "H211", "the file has no doorway", *defined[-1:] or [Span(source, 0, 0)], hint=hint
        )
    known = [f"{each.name}.{name}" for each in program.exported for name in each.parameters]
    for pinned, _ in options.shapes:
        is_part = _owner_of_part(pinned) in known
        if not is_part and not any(pinned in (each, each.partition(".")[2]) for each in known):
            title = f"--shape names `{pinned}`, which is no parameter of a doorway in {source.path}"
            raise error("H602", title, hint=f"there are {', '.join(known) or 'none'}")
    return program


def lower(
    program: Program, doorway: Definition, options: Options, report: Report | None = None
) -> Function:
    """Return a doorway's IR, optimised unless the options say otherwise."""
    options = replace(options, nan="propagate")
    return _differentiated(_expanded(program, doorway, options, report), options, report)


def _expanded(
    program: Program, doorway: Definition, options: Options, report: Report | None
) -> Function:
    known = len(slips_of(program))
    function = _reviewed(program, doorway, options)
    if len(slips := slips_of(program)) > known:
        raise CompileError(*slips)
    validate(function, "expansion")
    return _optimised(function if has_derivative(function) else erased(function), options, report)


def _reviewed(program: Program, doorway: Definition, options: Options) -> Function:
    """Expand a doorway, and add to the program's slips and warnings."""
    pinned, refuses_nans = _pinned(doorway, options), options.nan == "raise"
    function = expand(program, doorway, pinned, options.checked, None, refuses_nans)
    program.warnings.update(dict.fromkeys(flat_derivatives(function)))
    return function


def _optimised(function: Function, options: Options, report: Report | None) -> Function:
    if options.optimise:
        function = optimise(function, report)
        validate(function, "optimisation")
    return function


def _differentiated(function: Function, options: Options, report: Report | None) -> Function:
    """Derivatives follow the optimised program, and so keep its updates and its BLAS."""
    if not has_derivative(function):  # though there may have been one that nothing needed
        plain = erased(function)
        return function if plain is function else _optimised(plain, options, report)
    if options.optimise and not has_indexed_variable(function):
        function = with_matrix_products(function, report)
    function = differentiate(function, has_quick_loops=options.back_end.has_kernels)
    validate(function, "differentiation")
    return _optimised(function, options, report)


def plan(
    program: Program, doorway: Definition, options: Options, report: Report | None = None
) -> Doorway:
    """Return a doorway that is ready to emit, with those of its defaults that must be computed."""
    asked, options = options, replace(options, nan="propagate")
    planned = _planned(program, doorway, options, report)
    if asked.nan == "raise" and not doorway.constructs:
        planned = replace(planned, probe=_planned(program, doorway, asked, None))
    defaults = {
        at: _planned(program, doorway.defaults[at].definition, options, None)
        for at, each in enumerate(planned.function.arguments)
        if each.default and not each.default.is_constant
    }
    return replace(planned, defaults=defaults)


def _planned(
    program: Program, doorway: Definition, options: Options, report: Report | None
) -> Doorway:
    expanded = _expanded(program, doorway, options, report)
    function = _differentiated(expanded, options, report)
    pinned: set[Span] = set()
    if _pinned(doorway, options):  # which can also hide a slip, by making two sizes one number
        pinned = known_counts(function) - _known_unpinned(program, doorway, options)
    if options.nan == "raise":  # a probe assigns no weight
        doorway = replace(doorway, clauses=(replace(doorway.clauses[0], assigns=()),))
    if not options.optimise:
        function = with_watched_bounds(function)
        return Doorway(function, unroll(function, options, pinned), doorway)
    usual = _usual_case(expanded, doorway, options)
    function = decide_storage(function, options.back_end, None if usual else report)
    function = with_watched_bounds(function)
    validate(function, "planning")
    if not usual:
        return Doorway(function, unroll(function, options, pinned), doorway)
    quick = _differentiated(optimise(usual.function, report), options, report)
    quick = with_watched_bounds(decide_storage(quick, options.back_end, report))
    validate(quick, "equating sizes")
    function = with_batching_for(function, quick)
    return Doorway(quick, unroll(quick, options, pinned), doorway, function, usual.assumed)


def _usual_case(function: Function, doorway: Definition, options: Options) -> EqualSizes | None:
    """Return a second version, if broadcasting hides a one-hot, an update in place or a scalar."""

    def in_place(version: Function) -> int:
        return sum(each.updates is not None for each in commits_of(version, doorway))

    usual = equal_sizes(function, options.back_end.has_kernels)
    # A derivative by one number is worked out in another way than one by a tensor.
    if not usual and not function.variable_sizes.isdisjoint(guessed_sizes(function)):
        usual = with_scalars(function)
    if usual or not doorway.assigns:
        return usual
    usual = equal_size_results(function)
    return usual if usual and in_place(optimise(usual.function)) > in_place(function) else None


def for_each_doorway(program: Program, stage: Callable[[Definition], T]) -> list[T]:
    """Run a stage on every doorway and method, and report all their errors together."""
    results, errors = [], []
    for doorway in program.exported:
        try:
            with within_means(doorway.span):
                results.append(stage(doorway))
        except CompileError as failure:
            errors.append(_with_method_hint(failure, doorway))
            if _is_enough(errors):
                break
    if errors or slips_of(program):
        found = diagnostics_of(
            CompileError(*slips_of(program)), *errors
        )  # which may follow from them
        raise CompileError(*found, *warnings_of(program))
    return results


def _with_method_hint(failure: CompileError, doorway: Definition) -> CompileError:
    """A model's helper may work wherever it is called, and yet not as a method by itself."""
    if not doorway.model or doorway.assigns or doorway.is_start:
        return failure
    note = f"`{doorway.name}` is compiled as a method; if it is only a helper, start it with `_`"
    return CompileError(
        *(
            replace(x, hint=f"{x.hint}\n{note}".strip()) if x.code in ("H304", "H402") else x
            for x in diagnostics_of(failure)
        )
    )


@contextmanager
def within_means(span: Span) -> Iterator[None]:
    """Report a program that exhausts Python's stack or the machine's memory as past a limit."""
    try:
        yield
    except RecursionError:
        hint = "flatten nested tuples, and split the rest into several doorways"
        raise error("H501", "this is nested too deeply to compile", span, hint=hint) from None
    except MemoryError:
        hint = "split the file, or unroll less with --unroll 1"
        raise error("H506", "hilbertc ran out of memory", span, hint=hint) from None


def _shape_errors(
    program: Program, options: Options, errors: list[CompileError]
) -> list[CompileError]:
    """Return what is wrong with the doorways that the errors so far do not touch."""

    def attempt(doorway: Definition) -> None:
        if doorway not in program.faulty:
            _reviewed(program, doorway, options)

    try:
        if not _is_enough(errors):
            for_each_doorway(program, attempt)
    except CompileError as failure:
        return [CompileError(*(x for x in diagnostics_of(failure) if not x.is_warning))]
    return []


def _from_the_top(found: Sequence[Diagnostic], main: Source) -> list[Diagnostic]:
    """Order what is reported: those of opened files first, then the main file's from the top."""

    def place(diagnostic: Diagnostic) -> int:
        return next((x.span.start for x in diagnostic.labels[:1] if x.span.source is main), -1)

    return sorted(found[:MOST_ERRORS], key=place)


def _is_enough(errors: list[CompileError]) -> bool:
    """Meeting a limit takes time, so it is met only once."""
    found = diagnostics_of(*errors)
    return len(found) >= MOST_ERRORS or any(each.code.startswith("H5") for each in found)


def _pinned(doorway: Definition, options: Options) -> dict[str, tuple[int, ...]]:
    shapes, doorway = dict(options.shapes), doorway.default_of[0] if doorway.default_of else doorway
    found = {
        name: shapes.get(f"{doorway.name}.{name}", shapes.get(name)) for name in doorway.parameters
    }
    owners = {f"{doorway.name}.{name}" for name in doorway.parameters}
    found |= {x.partition(".")[2]: shapes[x] for x in shapes if _owner_of_part(x) in owners}
    return {name: shape for name, shape in found.items() if shape is not None}


def _owner_of_part(pinned: str) -> str:
    """Return `step.state` for a part of that parameter, such as `step.state.ball[0]`."""
    found = re.match(r"([^.\[]+\.[^.\[]+)[.\[]", pinned)
    return found[1] if found else ""


def _known_unpinned(program: Program, doorway: Definition, options: Options) -> set[Span]:
    try:
        return known_counts(expand(program, doorway, {}, options.checked))
    except CompileError:
        return set()
