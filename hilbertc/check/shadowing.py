"""Finding a derivative by a name that was bound again after its expression was computed.

In `let loss ≔ w² in loop w ≔ w … do ∂ loss / ∂ w`, the loss reads the outer `w`, so its derivative
by the carried one is 0. The text alone decides this. An expression reads the names in it, and all
that their values read.
"""

from collections.abc import Iterable, Iterator

from hilbertc.check.program import Builtin, Definition, Field, Program, Site
from hilbertc.diagnostics import Diagnostic, Label, slip
from hilbertc.syntax import tree

Meaning = Site | Definition | Field


def stale_derivatives(
    program: Program, derivatives: Iterable[tuple[tree.Call, Definition]]
) -> Iterator[Diagnostic]:
    """Yield a slip for each derivative that reads only another binding of its variable's name."""
    for call, home in derivatives:
        value, variable = call.arguments[0], tree.root_of(call.arguments[-1])
        assert isinstance(variable, tree.Name)
        name, site = variable.name, _meaning(program, variable)
        if any(each is site for each in _read_by(program, value, home)):
            continue
        read = list(_read_by(program, value, home))
        for argument, caller in _arguments_for(program, read, home):
            read += _read_by(program, argument, caller)
        if other := next((each for each in read if each.name == name), None):
            title = f"this expression reads another `{name}`, so its derivative by this one is 0"
            labels = Label(other.span, f"it reads this `{name}`"), Label(site.span, "not this one")
            hint = (
                f"compute it after this `{name}` is bound, or make it a function,\n"
                f"as in `let f({name}) ≔ … in ∂ f({name}) / ∂ {name}`"
            )
            yield slip("H710", title, call.span, *labels, hint=hint)


def _meaning(program: Program, name: tree.Name) -> Meaning:
    found = program.binders.get(name) or program.targets[name]
    assert not isinstance(found, Builtin)
    return found


def _read_by(program: Program, start: tree.Expression, home: Definition) -> Iterator[Meaning]:
    """Yield what an expression reads, the nearest first.

    The parameters of a function that it calls are left out, since it reads the arguments instead.
    """
    work = [(start, home)]
    seen: set[object] = set()
    own: set[tree.Name] = set()
    for expression, definition in work:
        if expression in seen:
            continue
        seen.add(expression)
        work += [(each, definition) for each in tree.children(expression)]
        if isinstance(expression, tree.Lambda):
            own.update(tree.bound_names(expression.parameters))
        name = expression.callee if isinstance(expression, tree.Call) else expression
        if not isinstance(name, tree.Name):
            continue
        found = program.binders.get(name) or program.targets.get(name)
        if found is None or isinstance(found, Builtin) or found in seen or found in own:
            continue
        seen.add(found)
        if isinstance(found, Definition):
            work += [(clause.body, found) for clause in found.clauses]
        elif isinstance(found, tree.Name):
            work += [(each, definition) for each in definition.values.get(found, ())]
        if definition is home or isinstance(found, Definition | Field):
            yield found


def _arguments_for(
    program: Program, read: list[Meaning], home: Definition
) -> list[tuple[tree.Expression, Definition]]:
    """Return what any call gives for the parameters among some names, and where each call is."""
    positions: dict[object, set[int]] = {}
    for clause in home.clauses:
        found = (at for at, each in enumerate(clause.parameters) if each in read)
        positions.setdefault(home, set()).update(found)
    for name, values in home.values.items():
        if isinstance(function := values[0], tree.Lambda):
            patterns = enumerate(map(tree.bound_names, function.parameters))
            positions[name] = {at for at, names in patterns if any(x in read for x in names)}
    if not any(positions.values()):
        return []
    return [
        (call.arguments[at], caller)
        for caller in program.recursion
        for clause in caller.clauses
        for call in tree.descendants(clause.body)
        if isinstance(call, tree.Call)
        for at in positions.get(
            program.binders.get(call.callee) or program.targets.get(call.callee), ()
        )
        if at < len(call.arguments) - len(call.keys)
    ]
