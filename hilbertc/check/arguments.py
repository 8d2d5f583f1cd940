"""Whether a call gives what it names the right arguments, as far as the text alone can tell."""

from collections.abc import Sequence

from hilbertc.check.calls import arrangement, is_by_position
from hilbertc.check.program import Builtin, Definition, Field, Site
from hilbertc.check.subscripts import subscripts_of
from hilbertc.diagnostics import counted, error
from hilbertc.syntax import tree

_OVER_AN_AXIS = {"max": "most", "min": "least"}
_LONGEST_QUOTE = 30
_NO_FUNCTIONS = tree.Number | tree.Operation | tree.Literal | tree.Index | tree.Comprehension


def check_arguments(
    use: tree.Name | tree.Call, target: Definition | Builtin | Field | Site
) -> None:
    """Refuse a use of a name that does not fit. Calls of local names are left to the expander."""
    if isinstance(target, Site) or _is_about_a_function(use, target):
        return
    if not is_by_position(target, tree.keys_of(use)):
        _check_names(use, target)
        if not isinstance(target, Builtin) or target.defaults:
            return
    if isinstance(target, Builtin) and target.name in ("zeros", "ones"):
        _refuse_a_shape(use, target.name)
    _check_count(use, target)
    if isinstance(target, Builtin) and target.text is not None and isinstance(use, tree.Call):
        _check_text(use, target, use.arguments[target.text])


def miscount(name: str, wanted: int, given: int, variadic: bool = False) -> str:
    """Say that a function has the wrong number of arguments, or nothing if it has not."""
    if given == wanted or (given > wanted and variadic):
        return ""
    takes = ("at least " if variadic else "") + counted(wanted, "argument")
    return f"{name} takes {takes}, but {given} {'was' if given == 1 else 'were'} given"


def filled_instead(name: str, lengths: Sequence[tree.Expression]) -> str:
    """Say how to make what NumPy's `zeros` or `ones` would make of some lengths."""
    taken = {used for each in lengths for used in tree.names_used(each)}
    indices = (letter for letter in "ijklmn" if letter not in taken)
    ranges = ", ".join(f"{i} < {n.span.text}" for i, n in zip(indices, lengths, strict=False))
    return f"to give the lengths, write `[{1 if name == 'ones' else 0} for {ranges}]`"


def shaped_instead(vector: tree.Expression, lengths: Sequence[tree.Expression]) -> str:
    """Say how to make what NumPy's `reshape` would make of some lengths."""
    listed = ", ".join(each.span.text for each in (vector, *lengths))
    return f"to give the lengths, write `shaped({listed})`"


def called_value(call: tree.Call) -> tuple[str, str]:
    """Return the title and the hint for a value that is called, as in `β(v + 1)` or `x(i)`."""
    name, given = call.callee.name, ", ".join(each.span.text for each in call.arguments)
    given = given if len(given) <= _LONGEST_QUOTE and "\n" not in given else "…"
    fixes = [f"to multiply, write `{name} · ({given})`"] * (len(call.arguments) == 1)
    fixes += [f"to index, write `{name}[{given}]`"] * bool(call.arguments)
    hint = "; ".join(fixes) or "use its bare name"
    return (
        f"`{name}` is a value here, not a function",
        f"{hint};\nif it hides a function, rename it",
    )


def _is_about_a_function(use: tree.Name | tree.Call, target: Definition | Builtin | Field) -> bool:
    """Return whether a use names a function, or calls a constant that may hold one."""
    if not isinstance(target, Definition):
        return isinstance(use, tree.Name) and isinstance(target, Builtin) and target.is_entrywise
    if target.parameters:
        return isinstance(use, tree.Name)
    return not isinstance(target.clauses[0].body, _NO_FUNCTIONS)


def _refuse_a_shape(use: tree.Name | tree.Call, name: str) -> None:
    lengths = tree.children(use)
    if len(lengths) > 1:
        title = f"`{name}` takes one tensor, whose shape it copies"
        raise error("H201", title, use.span, hint=filled_instead(name, lengths))


def _check_names(use: tree.Name | tree.Call, target: Definition | Builtin | Field) -> None:
    order = arrangement(target, len(tree.children(use)), tree.keys_of(use), use)
    is_rigid = isinstance(target, Builtin) and (target.variadic or target.names_variable)
    if is_rigid and order != list(range(len(order))):
        title = f"`{target.name}` takes its arguments in order, named or not"
        raise error("H201", title, use.span, hint=f"that is {', '.join(target.parameters)}")


def _check_count(use: tree.Name | tree.Call, target: Definition | Builtin | Field) -> None:
    name = use.name if isinstance(use, tree.Name) else use.callee.name
    given, variadic = len(tree.children(use)), isinstance(target, Builtin) and target.variadic
    if not (title := miscount(f"`{name}`", len(target.parameters), given, variadic)):
        return
    if not target.parameters and isinstance(use, tree.Call):
        title, hint = called_value(use)
        raise error("H203", title, use.callee.span, hint=hint)
    listed = ", ".join(target.parameters)
    hint = f"its parameters are {listed}{', …' if variadic else ''}"
    if isinstance(target, Builtin) and name in _OVER_AN_AXIS and given == 1:
        hint = f"over an axis, write `{_OVER_AN_AXIS[name]}(x)`"
        hint = f"write `{_OVER_AN_AXIS[name]}(… for …)`" if tree.terms_of(use) else hint
    elif isinstance(target, Builtin) and target.reduce and given == 2:
        hint = f"it works on the last axis; for another, write `{name}(x[i] for i < n)`"
    elif isinstance(target, Builtin) and name == "range" and given > 1:
        hint = "it counts from 0; from a up to b, write `for a ≤ i < b`, or `a + range(b − a)`"
    elif isinstance(target, Builtin) and name == "reshaped" and given > 2:
        hint = shaped_instead(tree.children(use)[0], tree.children(use)[1:])
    elif isinstance(use, tree.Name) and isinstance(target, Builtin) and target.text is None:
        hint += f"; as a function to hand on, write `({listed}) ↦ {name}({listed})`"
    raise error("H201", title, use.span, hint=hint)


def _check_text(call: tree.Call, builtin: Builtin, text: tree.Expression) -> None:
    if not isinstance(text, tree.Text):
        title = f"`{builtin.name}` takes its {builtin.parameters[builtin.text or 0]}"
        hint = f"write the text itself as argument {(builtin.text or 0) + 1}, not a name for it"
        raise error("H208", f"{title} in double quotes", text.span, hint=hint)
    values = len(call.arguments) - len(builtin.parameters)
    if builtin.name == "einsum":
        subscripts_of(call)
    elif (slots := text.value.count("{}")) != values:
        title = f"the message has {slots} `{{}}` to fill, and {counted(values, 'value')}"
        hint = "after the message, give one value for each `{}`"
        raise error("H208", title, text.span, hint=hint)
