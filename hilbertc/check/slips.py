"""The slips that the text alone shows: an impossible index, a misread `=`, a lost update."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from hilbertc.check.program import Builtin, Definition, Field, Site
from hilbertc.diagnostics import Diagnostic, Label, slip, warning
from hilbertc.syntax import tree

# The builtins' other parameters take masks as a matter of course, as in `sum(x = 0)`.
_NEVER_A_COMPARISON = frozenset({"tol", "seed", "like", "n", "f"})
_TAKE_NO_MASKS = frozenset({"solveLinear", "solveUnchecked"})
_JOIN_MASKS = frozenset({"min", "max"})


def impossible_indices(indexing: tree.Index | tree.Update) -> Iterator[Diagnostic]:
    """Yield a slip for each negative or fractional literal among some indices."""
    table = getattr(indexing.table, "name", "x")
    for axis, index in enumerate(indexing.indices):
        for number in _listed(index):
            value = _written_value(number)
            if value is None or (value >= 0 and value.is_integer()):
                continue
            hint = "positions are 0, 1, 2, …; `floor` rounds a number down to one"
            if value.is_integer():
                length = f"rows({table}[{', '.join('0' * axis)}])" if axis else f"rows({table})"
                hint = f"to count from the end, write `{length} − {-value:.0f}`"
            title = f"no axis has a position {number.span.text}"
            yield slip("H703", title, number.span, hint=hint)


def comparisons_as_assignments(
    body: tree.Expression,
    carried: Sequence[tree.Name] = (),
    condition: tree.Expression | None = None,
) -> Iterator[Diagnostic]:
    """Yield a slip wherever a body gives `x[i] = x[i] + …`, or `x = …` for a `carried` x.

    `x = x + …` is one too, if it is all that the body gives.
    A flag of a loop's `condition` may be `s = s + t`, which asks whether t is lost in rounding.
    """
    flags, last = {*_flags_of(condition)}, _last(body)
    for value, own in _values_given(body, [each.name for each in carried]):
        first = _leftmost(value) if as_keyword(value) else value
        if (name := _seemingly_assigned(first)) is None:
            continue
        place, new = tree.children(first)
        may_update = (carried or place is not name or value is last) and own not in flags
        if name.name == own or (may_update and _adds_to(place, new)):
            yield _misread_assignment(name, value)


def seeming_update(value: tree.Operation) -> Diagnostic | None:
    """Return the slip that a comparison such as `x = 2 · x` would be as the next value of x."""
    name = _seemingly_assigned(value)
    if name is None or name.name not in tree.names_used(value.operands[1]):
        return None
    return _misread_assignment(name, value)


def _misread_assignment(name: tree.Name, value: tree.Expression) -> Diagnostic:
    title = f"this compares, so the next `{name.name}` would be ones and zeros"
    hint = "give just the next value, or update an entry with `let x[i] ≔ v in x`;\n"
    return slip("H705", title, value.span, hint=hint + "`==` says that it is meant")


def _last(body: tree.Expression) -> tree.Expression:
    while isinstance(body, tree.Let):
        body = body.body
    return body


def _values_given(
    body: tree.Expression, carried: Sequence[str]
) -> Iterator[tuple[tree.Expression, str]]:
    """Yield each value that a body ends in, with the carried name whose next value it is, or ""."""
    work = [(body, carried)]
    for end, names in work:
        if isinstance(end, tree.Let | tree.If):
            work += ((each, names) for each in tree.children(end)[1:])
        elif isinstance(end, tree.Tuple):
            work += ((each, names[at : at + 1]) for at, each in enumerate(end.items))
        elif isinstance(end, tree.Record):
            work += ((each, ()) for each in tree.children(end))
        elif isinstance(end, tree.Comprehension):
            work.append((end.body, ()))
        else:
            yield end, names[0] if names else ""


def comparisons_as_arguments(
    call: tree.Call | tree.Apply, callee: Definition | Builtin | Field | tree.Lambda
) -> Iterator[Diagnostic]:
    """Yield a slip for each argument `name = e`, if the callee has a parameter of that name."""
    parameters: Collection[str]
    if isinstance(callee, tree.Lambda):
        parameters = [each.name for each in tree.bound_names(callee.parameters)]
    elif isinstance(callee, Builtin) and _takes_masks(callee):
        parameters = _NEVER_A_COMPARISON.intersection(callee.parameters)
    else:
        parameters = callee.parameters
    called = f"`{call.callee.name}`" if isinstance(call, tree.Call) else "the function"
    for argument in call.arguments[: len(call.arguments) - len(call.keys)]:
        if (name := as_keyword(argument)) and name.name in parameters:
            yield misread_keyword(argument, called, f"write `{name.name} ≔ …`")
        elif name and not isinstance(callee, Builtin) and _passes_on(call, argument):
            yield misread_keyword(argument, called, f"leave out `{name.name} =`")


def _passes_on(call: tree.Call | tree.Apply, argument: tree.Expression) -> bool:
    """`γ = γ` is how Python passes a γ on, whatever the callee turns out to call it.

    It is a test for NaN if it comes first, or if another argument reads the name.
    """
    name, value = (each.span.text for each in tree.children(argument))
    others = (each for each in call.arguments if each is not argument)
    is_test = argument is call.arguments[0] or any(name in tree.names_used(x) for x in others)
    return value == name and not is_test


def misread_keyword(argument: tree.Expression, called: str, fix: str) -> Diagnostic:
    """Return the slip for an argument `name = e`, given how to pass the e."""
    title = f"`=` compares, so {called} would be given a 1 or a 0 here"
    name = argument.span.text.partition("=")[0].strip()
    hint = f"to pass `{name}`, {fix}; to compare, add parentheses"
    return slip("H711", title, argument.span, hint=hint)


def _takes_masks(builtin: Builtin) -> bool:
    is_arithmetic = builtin.is_entrywise and builtin.name not in _JOIN_MASKS
    return not is_arithmetic and builtin.name not in _TAKE_NO_MASKS


def as_keyword(argument: tree.Expression) -> tree.Name | None:
    """Return the name that begins an argument which Python would read as `name=value`."""
    first = _leftmost(argument)
    name, *rest = tree.children(first) or (first,)
    if not isinstance(name, tree.Name) or _seemingly_assigned(first) is not name:
        return None
    # `s = 0 ∨ s = 4` is a condition, but `done = done ∨ late` is not.
    is_whole = first is argument or tree.names_used(rest[0]) == [name.name]
    return name if is_whole and name.span.start == argument.span.start else None


def lost_updates(
    updates: Iterable[tree.Let], binders: Mapping[tree.Name, Site]
) -> Iterator[Diagnostic]:
    """Yield a warning for each update that nothing reads, as when a loop does not carry it."""
    read = set(binders.values())
    for each in (x for x in updates if x.binder not in read):
        name = tree.bound_names(each.binder)[0].name
        title = f"nothing reads `{name}` after this update, so it is lost"
        hint = (
            f"an update lasts only as far as its `let`; in a loop, carry `{name}` and give it back"
        )
        yield warning("H716", title, each.value.span, hint=hint)


def size_and_definition(size: tree.Size, definition: Definition) -> Diagnostic:
    title = f"`{size.name}` is both a size and a definition"
    defined = Label(definition.span, "it is defined here")
    hint = "rename one; a size takes its value from the argument, and only a number fixes it"
    return slip("H709", title, size.span, defined, hint=hint)


def _leftmost(condition: tree.Expression) -> tree.Expression:
    """Return the `a` of `a ∨ b ∧ c`, and anything else as it is."""
    while isinstance(condition, tree.Operation) and condition.operator in ("and", "or"):
        condition = condition.operands[0]
    return condition


def _seemingly_assigned(value: tree.Expression) -> tree.Name | None:
    """Return the x of `x = …`, `x[i] = …` or `x.field = …`."""
    if not isinstance(value, tree.Operation) or value.operator != "eq":
        return None
    left, right = value.operands
    sign = left.span.source.text[left.span.end : right.span.start]
    whole = tree.whole_of(left)
    return whole if isinstance(whole, tree.Name) and "==" not in sign else None


def _flags_of(condition: tree.Expression | None) -> Iterator[str]:
    """Yield the names that a condition reads as true or false."""
    parts = [condition]
    for part in parts:
        if isinstance(part, tree.Name):
            yield part.name
        elif isinstance(part, tree.Operation) and part.operator in ("not", "and", "or"):
            parts += part.operands


def _adds_to(place: tree.Expression, new: tree.Expression) -> bool:
    """Return whether an expression is a sum or a difference that reads some place."""
    is_sum = isinstance(new, tree.Operation) and new.operator in ("add", "sub")
    return is_sum and any(each.span.text == place.span.text for each in tree.descendants(new))


def _listed(index: tree.Expression) -> Iterator[tree.Expression]:
    """Yield an index or, if it is a literal tensor or a slice, each of its entries or bounds."""
    work = [index]
    while work:
        if isinstance(each := work.pop(), tree.Literal | tree.Slice):
            work += reversed(tree.children(each))
        else:
            yield each


def _written_value(index: tree.Expression) -> float | None:
    """Return the value of a number such as `-1`, `0.5` or `1 / 2`."""
    if isinstance(index, tree.Operation) and index.operator == "div":
        above, below = map(tree.literal_value, index.operands)
        return above / below if above is not None and below else None
    return tree.literal_value(index)
