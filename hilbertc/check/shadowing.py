"""Finding a derivative by a name that was bound after its expression was computed.

In `let loss ≔ w² in loop w ≔ w … do ∂ loss / ∂ w`, the loss reads the outer `w`, so its derivative
by the carried one is 0. The text alone decides this. An expression reads the names in it, and all
that their values read.
"""

from collections.abc import Iterable, Iterator, Sequence, Set

from hilbertc.check.calls import parameter_names
from hilbertc.check.program import Builtin, Definition, Field, Program, Site
from hilbertc.diagnostics import Diagnostic, Label, slip
from hilbertc.syntax import tree

Meaning = Site | Definition | Field
Argument = tuple[tree.Expression, Definition]  # and where its call stands


def stale_derivatives(
    program: Program, derivatives: Iterable[tuple[tree.Call, Definition]]
) -> Iterator[Diagnostic]:
    """Yield a slip for each derivative that reads only what came before its variable."""
    for call, home in derivatives:
        value, variable = call.arguments[0], tree.root_of(call.arguments[-1])
        assert isinstance(variable, tree.Name)
        name, site = variable.name, _meaning(program, variable)
        held = _carried_around(site, home)
        if site in _read_by(program, value, home, held):
            continue
        read = list(_read_by(program, value, home, held))
        # A local function may be given what was computed from the variable. A definition cannot.
        local, outside = _arguments_for(program, read, home)
        read += [x for each in local for x in _read_by(program, *each, held)]
        if site in read:
            continue
        read += [x for each in outside for x in _read_by(program, *each, held)]
        hint = (
            f"compute it after this `{name}` is bound, or make it a function,\n"
            f"as in `let f({name}) ≔ … in ∂ f({name}) / ∂ {name}`"
        )
        if other := next((each for each in read if each.name == name), None):
            title = f"this expression reads another `{name}`, so its derivative by this one is 0"
            labels = Label(other.span, f"it reads this `{name}`"), Label(site.span, "not this one")
            yield slip("H710", title, call.span, *labels, hint=hint)
        elif isinstance(value, tree.Name) and _comes_first(program, value, site, read, home):
            title = f"`{value.name}` is computed before `{name}` is bound, so this is always 0"
            yield slip("H710", title, call.span, Label(site.span, "it is bound here"), hint=hint)


def _carried_around(site: Meaning, home: Definition) -> set[tree.Name]:
    """Return what the loops around a binding carry, which cannot have been computed from it."""
    loops = (x for x in home.parts() if isinstance(x, tree.Loop) and isinstance(site, tree.Name))
    around = (x for x in loops if x.span.start <= site.span.start < x.span.end)
    return {name for loop in around for name in loop.carried}


def _comes_first(
    program: Program, value: tree.Name, site: Meaning, read: list[Meaning], home: Definition
) -> bool:
    """Return whether a name was computed from x, and the variable is a later part or copy of x.

    So it is for two parameters of a helper. `let y ≔ x` is left alone, since that is how to ask for
    a partial derivative.
    """
    own = program.binders.get(value)
    if isinstance(own, tree.Parameter) and isinstance(site, tree.Parameter):
        return not home.is_doorway
    if not isinstance(own, tree.Name) or not isinstance(site, tree.Name):
        return False
    if own not in home.values or site not in home.values:
        return False
    source = home.values[site][0]
    is_let = any(isinstance(x, tree.Let) and x.binder is site for x in home.parts())
    if (is_let and isinstance(source, tree.Name)) or home.values[own][0].span.end > site.span.start:
        return False
    whole = tree.whole_of(source)
    return isinstance(whole, tree.Name) and program.binders.get(whole) in read


def _meaning(program: Program, name: tree.Name) -> Meaning:
    found = program.binders.get(name) or program.targets[name]
    assert not isinstance(found, Builtin)
    return found


def _read_by(
    program: Program, start: tree.Expression, home: Definition, held: Set[tree.Name]
) -> Iterator[Meaning]:
    """Yield what an expression reads, the nearest first. A `held` name reads only its first value.

    The parameters of a function that it calls are left out, since it reads the arguments instead.
    """
    work = [(start, home)]
    seen: set[object] = set()
    own: set[tree.Name] = set()
    for expression, definition in work:
        if expression in seen:
            continue
        seen.add(expression)
        ignored, defaulted = _loose_ends(program, expression, definition)
        work += [(each, definition) for each in tree.children(expression) if each not in ignored]
        yield from defaulted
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
            values = definition.values.get(found, ())
            work += [(each, definition) for each in (values[:1] if found in held else values)]
        if definition is home or isinstance(found, Definition | Field):
            yield found


def _loose_ends(
    program: Program, call: tree.Expression, home: Definition
) -> tuple[list[tree.Expression], Sequence[Site]]:
    """Return the arguments that a callee never reads, and the parameters that take a default."""
    if not isinstance(call, tree.Call):
        return [], []
    site = program.binders.get(call.callee)
    callee = (
        home.values.get(site, [None])[0]
        if isinstance(site, tree.Name)
        else program.targets.get(call.callee)
    )
    if isinstance(callee, Definition) and len(callee.clauses) == 1:
        function: tree.Clause | tree.Lambda = callee.clauses[0]
    elif isinstance(callee, tree.Lambda):
        function = callee
    else:
        return [], []
    names, unnamed = parameter_names(callee), len(call.arguments) - len(call.keys)
    given = dict(
        zip([*names[:unnamed], *(x.name for x in call.keys)], call.arguments, strict=False)
    )
    plain = [x for x in function.parameters if isinstance(x, tree.Name | tree.Parameter)]
    plain = [x for x in plain if not getattr(x, "pattern", None)]
    defaulted = [each for each in plain if each.name not in given]
    used = tree.names_used(function.body)
    unread = [given[x.name] for x in plain if x.name in given and x.name not in used]
    # A default may read any of the arguments.
    return [] if defaulted else unread, defaulted


def _arguments_for(
    program: Program, read: list[Meaning], home: Definition
) -> tuple[list[Argument], list[Argument]]:
    """Return what any call gives for the parameters among some names.

    Those of local functions come first, and then those of the definition itself.
    """
    positions: dict[object, set[int]] = {}
    for clause in home.clauses:
        found = (at for at, each in enumerate(clause.parameters) if each in read)
        positions.setdefault(home, set()).update(found)
    for name, values in home.values.items():
        if isinstance(function := values[0], tree.Lambda):
            patterns = enumerate(map(tree.bound_names, function.parameters))
            positions[name] = {at for at, names in patterns if any(x in read for x in names)}
    local: list[Argument] = []
    outside: list[Argument] = []
    for caller in program.recursion if any(positions.values()) else ():
        for call in (x for x in caller.parts() if isinstance(x, tree.Call)):
            callee = program.binders.get(call.callee) or program.targets.get(call.callee)
            given = call.arguments[: len(call.arguments) - len(call.keys)]
            wanted = ((x, caller) for at, x in enumerate(given) if at in positions.get(callee, ()))
            (outside if callee is home else local).extend(wanted)
    return local, outside
