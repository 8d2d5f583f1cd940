"""Checking a model's declaration, and finding its fields and their ranks."""

from collections.abc import Iterable, Iterator

from hilbertc.check.defaults import add_defaults
from hilbertc.check.inference import argument_ranks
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
    for weight in model.weights:
        if (rank := len(weight.type.sizes)) > MOST_AXES:
            yield error("H501", f"a tensor may have {MOST_AXES} axes, not {rank}", weight.type.span)
        for size in weight.type.sizes:
            if size.name and size.name not in known:
                hint = nearest(size.name, known) or "write a number, or add it to the parameters"
                title = f"the size `{size.name}` is no parameter of `{name}`"
                yield error("H202", title, size.span, hint=hint)
    sizes = _sizes(model)
    for each in model.parameters:
        if each.name in sizes and isinstance(each.type, tree.TensorType) and each.type.sizes:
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
    model, sizes = Model(syntax), _sizes(syntax)
    for each in syntax.parameters:
        assert not isinstance(each.type, tree.TupleType | tree.RecordType)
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


def inferred_ranks(program: Program) -> dict[Field, Reading]:
    """Give each unannotated parameter of a constructor one rank for its whole model.

    That is the largest that any use demands. Failing that it is a scalar, unless it serves only
    to start weights of one rank, when it may have as many axes as they do.
    """
    uses: dict[Field, list[Reading]] = {}
    for member in program.exported:
        if member.model and member not in program.faulty:
            for field, reading in argument_ranks(program, member).items():
                is_guess = reading.broadcasts and not member.is_start
                uses.setdefault(field, []).append(Reading(0) if is_guess else reading)
    return {
        field: (
            found[0]
            if len(set(found)) == 1
            else Reading(max((x.rank for x in found if not x.broadcasts), default=0))
        )
        for field, found in uses.items()
    }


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
