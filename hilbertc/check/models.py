"""Checking a model's declaration, and finding its fields and their ranks."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

from hilbertc import nesting
from hilbertc.check.defaults import add_defaults
from hilbertc.check.forms import form_of, joined
from hilbertc.check.inference import argument_ranks, default_ranks
from hilbertc.check.program import Definition, Field, Model, Module, Program, Role
from hilbertc.check.rank_graph import MOST_AXES, Reading
from hilbertc.diagnostics import CompileError, Label, Span, error, nearest
from hilbertc.syntax import tree


def mistakes(model: tree.Model, module: Module) -> Iterator[CompileError]:
    """Yield what is wrong with a model, leaving aside its expressions."""
    name = model.name.name
    if name in module.models:
        yield from _repeats([module.models[name].syntax.name, model.name], "is defined twice")
    methods = {each.name.name: each.name for each in model.clauses}
    members = [*(each.name for each in model.weights), *methods.values()]
    yield from _repeats([*model.parameters, *members], f"is defined twice in `{name}`")
    known = [x.name for x in model.parameters] + _size_names(x.type for x in model.parameters)
    for type_ in nesting.leaves(tuple(tree.nest_of_type(each.type) for each in model.weights)):
        if (rank := len(type_.sizes)) > MOST_AXES:
            yield error("H501", f"a tensor may have {MOST_AXES} axes, not {rank}", type_.span)
        for size in type_.sizes:
            if size.name and size.name not in known:
                hint = nearest(size.name, known) or "write a number, or add it to the parameters"
                title = f"the size `{size.name}` is no parameter of `{name}`"
                yield error("H202", title, size.span, hint=hint)
    sizes = _sizes(model)
    for each in model.parameters:
        if each.name in sizes and each.type and getattr(each.type, "sizes", True):
            title = f"`{each.name}` is used as a size, so it cannot have axes"
            yield error("H301", title, each.span, hint="give the size another name")
    weights = [each.name.name for each in model.weights]
    for clause in model.clauses:
        yield from _repeats(clause.assigns, "is assigned twice in one block")
        for target in clause.assigns:
            if target.name not in weights:
                hint = nearest(target.name, weights) or "name a step with `let`, or with a `def`"
                title = f"`{target.name}` is no weight of `{name}`, so it cannot be assigned"
                yield error("H212", title, target.span, hint=hint)


def declared(
    syntax: tree.Model, grouped: dict[str, tuple[tree.Clause, ...]], module: Module
) -> Model:
    """Return a model that has no `mistakes`, given its clauses by name."""
    nothing = tree.Number(syntax.name.span, 0)
    head = tree.Clause(syntax.name, False, syntax.parameters, None, nothing, "")
    model, sizes = Model(syntax, Definition(syntax.name.name, (head,), module)), _sizes(syntax)
    add_defaults(model.constructor)
    for each in syntax.parameters:
        role = Role.SIZE if each.name in sizes else Role.ARGUMENT
        model.fields[each.name] = Field(each.name, role, each.type, each.span)
    for weight in syntax.weights:
        name, body = weight.name, tree.Tuple(weight.first.span, (weight.first,))
        model.fields[name.name] = Field(name.name, Role.WEIGHT, weight.type, name.span)
        start = tree.Clause(name, False, (), None, body, weight.comment, (name,))
        model.starts.append(Definition(name.name, (start,), module, model))
    for defined, clauses in grouped.items():
        model.definitions[defined] = Definition(defined, clauses, module, model)
        add_defaults(model.definitions[defined])
    return model


def inferred_ranks(program: Program) -> dict[Field, Any]:
    """Give each unannotated parameter of a constructor one form and rank for its whole model.

    Those are its default's, if it has one. Otherwise it has the fields that any member reads, and
    the largest rank that any use demands. Failing that it is a scalar, unless it serves only to
    start weights of one rank, when it may have as many axes as they do.
    """
    found: dict[Field, Any] = {}
    for model in (each for each in program.models if each.constructor not in program.faulty):
        sound = (each for each in model.members if each not in program.faulty)
        uses = [(member, argument_ranks(program, member)) for member in sound]
        earlier: list[Any] = []
        for at, field in enumerate(model.fields[name] for name in model.constructor.parameters):
            if field.type or field.role is Role.SIZE:
                earlier.append(program.reading(field))
                continue
            if at in model.constructor.defaults:
                found[field] = default_ranks(program, model.constructor, at, earlier)
            else:
                found[field] = _agreed([(x, read[field]) for x, read in uses if field in read])
            earlier.append(found[field])
    return found


def _agreed(uses: list[tuple[Definition, Any]]) -> Any:
    """Return one nest of readings, from that of each member that reads a parameter."""
    votes: dict[str, list[Reading]] = {}
    for member, nest in uses:
        pairs = zip(nesting.leaves(nesting.paths(nest, "")), nesting.leaves(nest), strict=True)
        for path, reading in pairs:
            is_guess = reading.broadcasts and not member.is_start
            votes.setdefault(path, []).append(Reading(0) if is_guess else reading)

    def elected(path: str) -> Reading:
        if len(set(found := votes.get(path, []))) == 1:
            return found[0]
        return Reading(max((x.rank for x in found if not x.broadcasts), default=0))

    form = reduce(joined, (form_of(nest) for _, nest in uses), None)
    return nesting.mapped(nesting.paths(form, ""), str, elected)


def _sizes(model: tree.Model) -> list[str]:
    """Return the names that a model's annotations use as sizes."""
    types: list[tree.Type | None] = [x.type for x in model.parameters]
    names = _size_names([*types, *(x.type for x in model.weights)])
    for clause in model.clauses:
        own = {x.name: x.type for x in clause.parameters if isinstance(x, tree.Parameter)}
        names += [x for x in _size_names([*own.values(), clause.result]) if x not in own]
    return names


def _size_names(types: Iterable[tree.Type | None]) -> list[str]:
    return [size.name for each in types for size in tree.named_sizes(each) if size.name]


def _repeats(names: Iterable[tree.Name | tree.Parameter], fault: str) -> Iterator[CompileError]:
    seen: dict[str, Span] = {}
    for each in names:
        if (first := seen.setdefault(each.name, each.span)) is not each.span:
            other = Label(first, "the other is here")
            yield error("H206", f"`{each.name}` {fault}", each.span, other, hint="keep one of them")
