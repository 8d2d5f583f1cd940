"""Matching a call's arguments, given by position or by name, to the parameters of what it calls."""

from collections.abc import Callable, Mapping, Sequence

from hilbertc.check.program import Builtin, Default, Definition, Field
from hilbertc.diagnostics import CompileError, Label, counted, error, nearest
from hilbertc.syntax import tree

Callee = Builtin | Definition | Field | tree.Lambda
Refuse = Callable[..., CompileError]  # takes what `diagnostics.error` does


def parameter_names(callee: Callee) -> Sequence[str]:
    """Return the name of each parameter. A function's pattern has none."""
    if isinstance(callee, tree.Lambda):
        return [each.name if isinstance(each, tree.Name) else "" for each in callee.parameters]
    return callee.parameters


def defaults_of(callee: Callee) -> Mapping[int, Default | tree.Lambda | float]:
    """Return the default of each parameter that has one, by position."""
    if isinstance(callee, tree.Lambda):
        return {len(each.parameters): each for each in callee.defaults}
    if isinstance(callee, Builtin):
        return dict(enumerate(callee.defaults, len(callee.parameters) - len(callee.defaults)))
    return callee.defaults if isinstance(callee, Definition) else {}


def is_by_position(callee: Callee, keys: Sequence[tree.Key]) -> bool:
    """Return whether a call just lists its arguments, so that only their number can be wrong."""
    return not keys and not defaults_of(callee)


def arrangement(
    callee: Callee,
    given: int,
    keys: Sequence[tree.Key],
    use: tree.Expression,
    refuse: Refuse = error,
) -> list[int | None]:
    """Return which argument each parameter takes, or None where it takes its default.

    The last of the `given` arguments are named by `keys`.
    """
    names, unnamed = parameter_names(callee), given - len(keys)
    title = "this function" if isinstance(callee, tree.Lambda) else f"`{callee.name}`"
    listed = f"its parameters are {', '.join(x or '…' for x in names)}"
    listed = listed if names else "it has no parameters"
    if unnamed > len(names):
        takes = f"{title} takes at most {counted(len(names), 'argument')}"
        raise refuse("H201", f"{takes}, but {given} were given", use.span, hint=listed)
    order: list[int | None] = [at if at < unnamed else None for at in range(len(names))]
    for at, key in enumerate(keys, unnamed):
        if key.name not in names:
            hint = nearest(key.name, names) or listed
            raise refuse("H201", f"{title} has no parameter `{key.name}`", key.span, hint=hint)
        if (first := order[place := names.index(key.name)]) is not None:
            how = "by position" if first < unnamed else "by name"
            hint = f"it is already given {how}; {listed}"
            raise refuse("H201", f"`{key.name}` of {title} is given twice", key.span, hint=hint)
        order[place] = at
    defaults = defaults_of(callee)
    if missing := [at for at, found in enumerate(order) if found is None and at not in defaults]:
        name = f"`{names[missing[0]]}`" if names[missing[0]] else f"argument {missing[0] + 1}"
        origin = (
            [Label(callee.span, "it is defined here")] if isinstance(callee, tree.Lambda) else []
        )
        raise refuse("H201", f"{title} is not given {name}", use.span, *origin, hint=listed)
    return order
