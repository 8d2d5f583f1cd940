"""Resolving names, counting arguments, and finding how definitions call themselves."""

import difflib
import graphlib
from collections import ChainMap, Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from hilbertc import trampoline
from hilbertc.check import models, modules
from hilbertc.check.program import (
    BUILTINS,
    Builtin,
    Definition,
    Field,
    Module,
    Program,
    Recursion,
    Role,
)
from hilbertc.check.subscripts import subscripts_of
from hilbertc.diagnostics import MOST_ERRORS, CompileError, Label, counted, error
from hilbertc.syntax import tree
from hilbertc.syntax.parser import parse
from hilbertc.trampoline import Steps

# What to write for a name from Python or NumPy.
_INSTEAD_OF = {
    "sum": '`einsum("i->", x)`',
    "matmul": '`einsum("ij,jk->ik", a, b)`',
    "len": "`rows(x)`",
    "log": "`ln(x)`",
    "pow": "`x^n`",
    "pi": "`π`",
    "e": "`exp(1)`",
    "cumsum": "`cumulate(x)`",
    "arange": "`range(n)`",
    "where": "`if c then a else b`",
    "maximum": "`max(a, b)`",
    "minimum": "`min(a, b)`",
    "argmin": "`argmax(−x)`",
    "ceil": "`−floor(−x)`",
    "nan": "`0 / 0`",
    "True": "`1`",
    "False": "`0`",
}


def resolve(main: Module, errors: list[CompileError]) -> Program:
    """Check every definition in reach, and add all that is wrong to `errors`."""
    resolver = _Resolver(errors)
    for module in (main, *main.opened):
        for definition in module.definitions.values():
            resolver.definition(definition)
        for model in module.models.values():
            for definition in (*model.starts, *model.definitions.values()):
                resolver.definition(definition)
    faulty, calls = resolver.faulty, resolver.calls
    try:
        for definition in graphlib.TopologicalSorter(calls).static_order():
            if not faulty.isdisjoint(calls[definition]):
                faulty.add(definition)
    except graphlib.CycleError as failure:
        errors.append(_mutual_recursion(failure.args[1][::-1], calls))
        faulty.update(calls)
    reaches_self = frozenset(resolver.reaches_self)
    program = Program(main, resolver.targets, resolver.recursion, reaches_self, frozenset(faulty))
    return replace(program, readings=models.inferred_ranks(program))


class _Resolver:
    def __init__(self, errors: list[CompileError]) -> None:
        self.errors = errors
        self.faulty: set[Definition] = set()
        self.targets: dict[tree.Name, Definition | Builtin | Field] = {}
        self.recursion: dict[Definition, Recursion] = {}
        self.reaches_self: set[tree.Expression] = set()
        self.calls: dict[Definition, dict[Definition, tree.Name]] = {}
        self._locals: Counter[str] = Counter()

    def definition(self, definition: Definition) -> None:
        self._current, before = definition, len(self.errors)
        self.recursion[definition], self.calls[definition] = Recursion.NONE, {}
        for clause in definition.clauses:
            named = (each for each in clause.parameters if isinstance(each, tree.Parameter))
            self._locals = Counter(parameter.name for parameter in named)
            trampoline.run(self._visit(clause.body, tail=True))
        if (
            len(self.errors) > min(before, MOST_ERRORS - 1)
            or definition.name in definition.module.unread
        ):
            self.faulty.add(definition)

    def _visit(self, expression: tree.Expression, tail: bool = False) -> Steps[None]:
        inside = tree.children(expression)
        match expression:
            case tree.Let(binder=binder, value=value, body=body):
                yield self._visit(value)
                bound = Counter(name.name for name in tree.bound_names(binder))
                for name in tree.bound_names(binder)[::-1]:
                    if bound[name.name] > 1 and name.name != "_":
                        self.errors.append(
                            error(
                                "H206",
                                f"`{name.name}` is bound twice",
                                name.span,
                                hint="rename one",
                            )
                        )
                        break
                self._locals.update(bound)
                yield self._visit(body, tail)
                self._locals.subtract(bound)
            case tree.If():
                for part in inside:
                    yield self._visit(part, tail and part is not expression.condition)
            case tree.Text():
                title = "text can only be the subscripts of `einsum` or the message of a check"
                self.errors.append(
                    error("H208", title, expression.span, hint="a comment starts with `--`")
                )
            case tree.Name() | tree.Call():
                for argument in self._use(expression, tail):
                    yield self._visit(argument)
            case _:
                for part in inside:
                    yield self._visit(part)
        if any(part in self.reaches_self for part in inside):
            self.reaches_self.add(expression)

    def _use(self, use: tree.Name | tree.Call, tail: bool) -> list[tree.Expression]:
        """Resolve a name or a call, and return the arguments that are still to be checked."""
        name, arguments = use if isinstance(use, tree.Name) else use.callee, tree.children(use)
        if len(self.errors) >= MOST_ERRORS or (use is name and self._locals[name.name]):
            return []
        if name.name not in self._members() and self._is_unread(name.name):
            self.faulty.add(self._current)
            return [each for each in arguments if not isinstance(each, tree.Text)]
        try:
            target = self.targets[name] = self._find(name, use is not name)
            _check_arguments(use, target)
        except CompileError as failure:
            self.errors.append(failure)
            return [each for each in arguments if not isinstance(each, tree.Text)]
        if target is self._current:
            self.reaches_self.add(use)
            if not tail or self.recursion[target] is Recursion.NONE:
                self.recursion[target] = Recursion.TAIL if tail else Recursion.NESTED
        elif isinstance(target, Definition):
            self.calls[self._current].setdefault(target, name)
        text = target.text if isinstance(target, Builtin) else None
        return [argument for at, argument in enumerate(arguments) if at != text]

    def _members(self) -> Mapping[str, Definition | Field]:
        """Return the names that a model adds to its file's."""
        model = self._current.model
        return ChainMap[str, Any](model.fields, model.definitions) if model else {}

    def _is_unread(self, name: str) -> bool:
        """Tell whether a name may belong to a declaration that has been refused already."""
        module = self._current.module
        for each in (module, *module.opened):
            if name in each.unread or ("open" in each.unread and name not in module.definitions):
                return True
        return False

    def _find(self, use: tree.Name, is_called: bool) -> Definition | Builtin | Field:
        name, module = use.name, self._current.module
        member = self._members().get(name)
        if self._locals[name] or (is_called and isinstance(member, Field)):
            hint = f"index it with `{name}[…]`, or rename it if it hides a function"
            raise error("H203", f"`{name}` is a value here, not a function", use.span, hint=hint)
        if isinstance(member, Definition) and member.assigns:
            title = f"`{name}` assigns weights, so only Python can call it"
            raise error("H212", title, use.span, hint="move what is shared into a `def … ≔`")
        if member:
            return member
        if name in module.definitions:
            return module.definitions[name]
        if name in module.borrowed:
            return module.borrowed[name]
        found = [each.definitions[name] for each in module.opened if name in each.definitions]
        if found and name.startswith("_"):
            title = f"`{name}` is private to {found[0].module.name}"
            raise error("H202", title, use.span, hint="a leading `_` keeps a name to its file")
        found = [each for each in found if not each.module.is_prelude] or found
        if len(found) > 1:
            title = f"`{name}` is defined by both {found[0].module.name} and {found[1].module.name}"
            places = (Label(each.span, "defined here") for each in found)
            raise error("H207", title, use.span, *places, hint="rename one, or define your own")
        if found:
            return found[0]
        if name in BUILTINS:
            return BUILTINS[name]
        if name == "gaussian" and self._current.is_start:
            (weight,) = self._current.assigns
            return Field(weight.name, Role.NOISE, weight.type, use.span)
        raise error("H202", f"unknown name `{name}`", use.span, hint=self._suggestion(name))

    def _suggestion(self, name: str) -> str:
        if name in _prelude_homes():
            return f"add `open {_prelude_homes()[name]}`"
        if name == "gaussian":
            return "it exists only after a weight's `from`; elsewhere, take draws as a parameter"
        if name in _INSTEAD_OF:
            return f"write {_INSTEAD_OF[name]}"
        module = self._current.module
        opened = (known for each in module.opened for known in each.definitions if known[0] != "_")
        near = difflib.get_close_matches(
            name, [*+self._locals, *self._members(), *module.definitions, *opened, *BUILTINS], 1
        )
        return (
            f"did you mean `{near[0]}`?" if near else "make it a parameter, or define it with `def`"
        )


@cache
def _prelude_homes() -> dict[str, str]:
    return {
        clause.name.name: module
        for module in modules.prelude_names()
        for clause in parse(modules.read_prelude(module)).clauses
        if not clause.name.name.startswith("_")
    }


def _check_arguments(use: tree.Name | tree.Call, target: Definition | Builtin | Field) -> None:
    arguments, wanted = tree.children(use), len(target.parameters)
    variadic = isinstance(target, Builtin) and target.variadic
    if len(arguments) < wanted or (len(arguments) > wanted and not variadic):
        takes = "at least " * variadic + counted(wanted, "argument")
        given = f"{len(arguments)} {'was' if len(arguments) == 1 else 'were'} given"
        listed = ", ".join(target.parameters + ("…",) * variadic)
        hint = f"its parameters are {listed}" if wanted else "use its bare name"
        if isinstance(target, Builtin) and target.name in ("min", "max") and len(arguments) == 1:
            hint = f"over an axis, write `{'most' if target.name == 'max' else 'least'}(x)`"
        name = use.name if isinstance(use, tree.Name) else use.callee.name
        raise error("H201", f"`{name}` takes {takes}, but {given}", use.span, hint=hint)
    if not isinstance(target, Builtin) or target.text is None or isinstance(use, tree.Name):
        return
    text = arguments[target.text]
    if not isinstance(text, tree.Text):
        title = f"`{target.name}` takes its {target.parameters[target.text]} in double quotes"
        raise error("H208", title, text.span, hint="write the text here, not a name for it")
    if target.name == "einsum":
        subscripts_of(use)
    elif (slots := text.value.count("{}")) != len(arguments) - wanted:
        values = counted(len(arguments) - wanted, "value")
        raise error(
            "H208",
            f"the message has {slots} `{{}}` to fill, and {values}",
            text.span,
            hint="after the message, give one value for each `{}`",
        )


def _mutual_recursion(
    circle: list[Definition], calls: dict[Definition, dict[Definition, tree.Name]]
) -> CompileError:
    return error(
        "H401",
        "definitions call each other: " + " → ".join(f"`{each.name}`" for each in circle),
        *(calls[a][b].span for a, b in zip(circle[:3], circle[1:], strict=False)),
        hint="merge them into one `def`, with a parameter that says whose turn it is",
    )
