"""Resolving names, and finding how definitions call themselves."""

import graphlib
from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hilbertc import trampoline
from hilbertc.check import models, slips
from hilbertc.check.arguments import check_arguments
from hilbertc.check.hints import suggestion
from hilbertc.check.program import (
    Builtin,
    Definition,
    Field,
    Module,
    Program,
    Recursion,
    Role,
    Site,
)
from hilbertc.check.scopes import out_of_scope
from hilbertc.check.shadowing import stale_derivatives
from hilbertc.diagnostics import MOST_ERRORS, CompileError, Diagnostic, Label, diagnostics_of, error
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

# Words that mean something only elsewhere, or in another language.
_OUT_OF_PLACE = {
    "gaussian": "it exists only after a weight's `from`; elsewhere, draw from a seed",
    "break": "stop a loop with a test, as in `loop x ≔ 0 for t < n while x < 3 do …`",
    "continue": "give the carried values as they are, as in `if c then x else …`",
    "end": "the last row is `x[rows(x) − 1]`",
    **dict.fromkeys(
        ["np", "numpy", "jnp", "math", "torch"],
        "Hilbert has no modules; call functions by bare name, as in `exp(x)` and `sum(x)`",
    ),
    "Σ": "write `sum(e for i < n)`",
    "Π": "write `product(e for i < n)`",
}


def resolve(main: Module, builtins: Mapping[str, Builtin], errors: list[CompileError]) -> Program:
    """Check every definition in reach but the prelude's, and add all that is wrong to `errors`."""
    resolver = _Resolver(builtins, errors)
    for module in (each for each in (main, *main.opened) if not each.is_prelude):
        for definition in module.definitions.values():
            resolver.definition(definition)
        for model in module.models.values():
            for definition in (model.constructor, *model.starts, *model.definitions.values()):
                resolver.definition(definition)
    faulty, calls = resolver.faulty, resolver.calls
    try:
        for definition in graphlib.TopologicalSorter(calls).static_order():
            if not faulty.isdisjoint(calls.get(definition, ())):
                faulty.add(definition)
    except graphlib.CycleError as failure:
        errors.append(_mutual_recursion(failure.args[1][::-1], calls))
        faulty.update(calls)
    program = Program(
        main,
        resolver.targets,
        resolver.binders,
        resolver.differentiated,
        resolver.recursion,
        resolver.reaches_self,
        resolver.late,
        frozenset(faulty),
        slips=dict.fromkeys(resolver.slips),
    )
    sound = (each for each in resolver.derivatives if each[1] not in faulty)
    program.slips.update(dict.fromkeys(stale_derivatives(program, sound)))
    updates = (update for update, home in resolver.updates if home not in faulty)
    program.warnings.update(dict.fromkeys(slips.lost_updates(updates, program.binders)))
    return replace(program, readings=models.inferred_ranks(program))


class _Resolver:
    def __init__(self, builtins: Mapping[str, Builtin], errors: list[CompileError]) -> None:
        self.builtins, self.errors = builtins, errors
        self.slips: list[Diagnostic] = []
        self.derivatives: list[tuple[tree.Call, Definition]] = []
        self.updates: list[tuple[tree.Let, Definition]] = []
        self.faulty: set[Definition] = set()
        self.targets: dict[tree.Name, Definition | Builtin | Field] = {}
        self.binders: dict[tree.Name, Site] = {}
        self.differentiated: set[Site | Field] = set()
        self.recursion: dict[Definition, Recursion] = {}
        self.reaches_self: set[tree.Expression] = set()
        self.calls: dict[Definition, dict[Definition, tree.Name]] = {}
        self._locals: dict[str, list[Site]] = {}  # each name's bindings, the innermost last

    def late(self, definition: Definition) -> None:
        """Resolve a definition of the prelude, which has just been called."""
        self.errors = []
        self.definition(definition)
        if self.errors:
            raise CompileError(*diagnostics_of(*self.errors))

    def definition(self, definition: Definition) -> None:
        defaults = [each.definition for each in definition.defaults.values()]
        for each in defaults:
            self.definition(each)
        self._current, before = definition, len(self.errors)
        self.recursion[definition] = Recursion.NONE
        self.calls[definition] = {each: each.clauses[0].name for each in defaults}
        self._keywords: set[int] = set()  # where each argument `name = e` begins
        self._sizes, self._given_sizes = _sizes_of(definition), _sizes_of(definition, False)
        for name, size in self._given_sizes.items():
            if (other := self._own_definition(name)) and not other.parameters:
                self.slips.append(slips.size_and_definition(size, other))
        for clause in definition.clauses:
            self._locals = {x.name: [x] for each in clause.parameters for x in tree.sites_of(each)}
            trampoline.run(self._visit(clause.body, tail=True))
            self.slips += slips.comparisons_as_assignments(clause.body)
        if (
            len(self.errors) > min(before, MOST_ERRORS - 1)
            or definition.name in definition.module.unread
        ):
            self.faulty.add(definition)

    def _visit(self, expression: tree.Expression, tail: bool = False) -> Steps[None]:
        inside = tree.children(expression)
        match expression:
            case tree.Let(binder=binder, value=value, body=body):
                if isinstance(value, tree.Update | tree.Replacement):
                    self.updates.append((expression, self._current))
                yield self._visit(value)
                self._open(binder)
                yield self._visit(body, tail)
                self._close(binder)
            case tree.Lambda(parameters=parameters, body=body):
                for default in expression.defaults:
                    yield self._visit(default)
                self.slips += slips.comparisons_as_assignments(body)
                self._open(parameters)
                yield self._visit(body)
                self._close(parameters)
            case tree.Comprehension(ranges=ranges):
                self._refuse_repeats(tuple(each.binder for each in ranges))
                for each in ranges:
                    for part in each.parts:
                        yield self._visit(part)
                    self._open(each.binder)
                for part in filter(None, (expression.condition, expression.body)):
                    yield self._visit(part)
                self._close(tuple(each.binder for each in ranges))
            case tree.Loop(range=range_, carried=carried):
                for part in (*expression.firsts, *(range_.parts if range_ else ())):
                    yield self._visit(part)
                self.slips += slips.comparisons_as_assignments(
                    expression.body, carried, expression.condition
                )
                bound = (*carried, range_.binder) if range_ else carried
                self._open(bound)
                for part in filter(None, (expression.condition, expression.body)):
                    yield self._visit(part)
                self._close(bound)
            case tree.If():
                for part in inside:
                    yield self._visit(part, tail and part is not expression.condition)
            case tree.Text():
                title = "text can only be the subscripts of `einsum`, or a message"
                self.errors.append(
                    error("H208", title, expression.span, hint="a comment starts with `--`")
                )
            case tree.Name() | tree.Call():
                for argument in self._use(expression, tail):
                    yield self._visit(argument)
                if isinstance(expression, tree.Call):
                    self._note_variable(expression)
                    self._note_iterated(expression)
            case _:
                if isinstance(expression, tree.Index | tree.Update):
                    self.slips += slips.impossible_indices(expression)
                for part in inside:
                    yield self._visit(part)
        if any(part in self.reaches_self for part in inside):
            self.reaches_self.add(expression)

    def _open(self, binder: tree.Binder) -> None:
        self._refuse_repeats(binder)
        for name in tree.bound_names(binder):
            self._locals.setdefault(name.name, []).append(name)

    def _close(self, binder: tree.Binder) -> None:
        for name in tree.bound_names(binder):
            self._locals[name.name].pop()
            if not self._locals[name.name]:
                del self._locals[name.name]

    def _refuse_repeats(self, binder: tree.Binder) -> None:
        names = tree.bound_names(binder)
        times = Counter(name.name for name in names)
        if repeats := [x for x in names if times[x.name] > 1 and x.name != "_"]:
            title = f"`{repeats[-1].name}` is bound twice"
            self.errors.append(error("H206", title, repeats[-1].span, hint="rename one"))

    def _use(self, use: tree.Name | tree.Call, tail: bool) -> Sequence[tree.Expression]:
        """Resolve a name or a call, and return the arguments that are still to be checked."""
        name, arguments = use if isinstance(use, tree.Name) else use.callee, tree.children(use)
        unquoted = [each for each in arguments if not isinstance(each, tree.Text)]
        if len(self.errors) >= MOST_ERRORS:
            return []
        is_near = name.name in self._locals or name.name in self._members()
        if not is_near and self._is_unread(name.name):
            self.faulty.add(self._current)
            return unquoted
        try:
            target = self._find(name, use is not name)
            if isinstance(target, Site):
                self.binders[name] = target
            else:
                self.targets[name] = target
            self._note_keywords(use, target)
            check_arguments(use, target)
        except CompileError as failure:
            self.faulty.add(self._current)
            # The `rate` of `step(w, rate = 1)` need not be known, and has been reported already.
            self.errors += [failure] * (name.span.start not in self._keywords)
            return unquoted
        if target is self._current:
            self.reaches_self.update((use, name))
            # Where a function is handed on, or is what a call returns, it is called later.
            tail = tail and (use is not name if target.parameters else not arguments)
            if not tail or self.recursion[target] is Recursion.NONE:
                self.recursion[target] = Recursion.TAIL if tail else Recursion.NESTED
        elif isinstance(target, Definition):
            self.calls[self._current].setdefault(target, name)
        text = target.text if isinstance(target, Builtin) else None
        return [argument for at, argument in enumerate(arguments) if at != text]

    def _note_keywords(
        self, use: tree.Name | tree.Call, target: Definition | Builtin | Field | Site
    ) -> None:
        if not isinstance(use, tree.Call) or not any(map(slips.as_keyword, use.arguments)):
            return
        callee = (
            self._current.values.get(target, [None])[0] if isinstance(target, tree.Name) else target
        )
        if isinstance(callee, Definition | Builtin | Field | tree.Lambda):
            found = list(slips.comparisons_as_arguments(use, callee))
            self.slips += found
            self._keywords.update(each.labels[0].span.start for each in found)

    def _note_iterated(self, call: tree.Call) -> None:
        """The function of a `fixedPoint` gives next values, as the body of a loop does."""
        builtin = self.targets.get(call.callee)
        if isinstance(builtin, Builtin) and builtin.name == "fixedPoint":
            for each in (x for x in call.arguments if isinstance(x, tree.Lambda)):
                carried = tree.bound_names(each.parameters)
                self.slips += slips.comparisons_as_assignments(each.body, carried)

    def _note_variable(self, call: tree.Call) -> None:
        """Note the binding that a derivative names, once its arguments are resolved."""
        builtin = self.targets.get(call.callee)
        if not isinstance(builtin, Builtin) or not builtin.names_variable or not call.arguments:
            return
        variable = tree.root_of(call.arguments[-1])
        if isinstance(variable, tree.Name):
            site = self.binders.get(variable) or self.targets.get(variable)
            if isinstance(site, tree.Name | tree.Parameter | Field):
                self.differentiated.add(site)
                self.derivatives.append((call, self._current))
                return
            if site is None:  # it is unknown, which has been reported
                return
        title = "a derivative is taken by the name of a parameter, a `let` or a carried value"
        hint = "bind it first, as in `let x ≔ … in ∂ e / ∂ x`, and compute e from that name"
        self.errors.append(error("H213", title, variable.span, hint=hint))

    def _members(self) -> Mapping[str, Definition | Field]:
        """Return the names that a model adds to its file's."""
        model = self._current.model
        return ChainMap[str, Any](model.fields, model.definitions) if model else {}

    def _own_definition(self, name: str) -> Definition | None:
        """Return the definition of a name that is in reach here, if it is not the prelude's."""
        module, member = self._current.module, self._members().get(name)
        if member:
            return member if isinstance(member, Definition) else None
        modules = (module,) if name.startswith("_") else (module, *module.opened)
        found = (each.definitions.get(name) for each in modules if not each.is_prelude)
        return next(filter(None, found), None)

    def _is_unread(self, name: str) -> bool:
        """Tell whether a name may belong to a declaration that has been refused already."""
        module = self._current.module
        for each in (module, *module.opened):
            if name in each.unread or ("open" in each.unread and name not in module.definitions):
                return True
        return False

    def _find(self, use: tree.Name, is_called: bool) -> Definition | Builtin | Field | Site:
        name, module = use.name, self._current.module
        member = self._members().get(name)
        if name in self._locals:
            return self._locals[name][-1]
        if name == tree.PARTIAL:
            return self.builtins["derivative"]
        if name in self._given_sizes and not is_called and not isinstance(member, Field):
            if other := self._own_definition(name):
                self.slips.append(slips.size_and_definition(self._given_sizes[name], other))
            return self._given_sizes[name]
        if isinstance(member, Definition) and member.assigns:
            title = f"`{name}` assigns weights, so only Python can call it"
            raise error("H212", title, use.span, hint="move what is shared into a `def … ≔`")
        if member:
            return member
        if name in module.definitions:
            return module.definitions[name]
        for lender in module.borrowed:
            if name in lender.definitions:
                return lender.definitions[name]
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
        builtin = self.builtins.get(name)
        if builtin and (is_called or not builtin.parameters or name not in self._sizes):
            return builtin
        if name in self._sizes:
            return self._sizes[name]
        if name == "gaussian" and self._current.is_start:
            (weight,) = self._current.assigns
            return Field(weight.name, Role.NOISE, weight.type, use.span)
        if failure := out_of_scope(use, self._current):
            raise failure
        raise error("H202", f"unknown name `{name}`", use.span, hint=self._suggestion(name))

    def _suggestion(self, name: str) -> str:
        if name in _OUT_OF_PLACE:
            return _OUT_OF_PLACE[name]
        if name.endswith("'") and name[:-1] in self._locals:
            return f'a prime is part of a name; to transpose, write `einsum("ij->ji", {name[:-1]})`'
        module = self._current.module
        opened = (known for each in module.opened for known in each.definitions if known[0] != "_")
        near = [*self._locals, *self._sizes, *self._members(), *module.definitions]
        public = (known for known in self.builtins if known[0] != "_")
        found = suggestion(name, [*near, *opened, *public])
        return found or "make it a parameter, or define it with `def`"


def _sizes_of(definition: Definition, with_result: bool = True) -> dict[str, tree.Size]:
    """Return the sizes that a definition's annotations name, or those of its model's parameters."""
    parameters = [each for clause in definition.clauses for each in clause.parameters]
    parameters += definition.model.syntax.parameters if definition.model else ()
    types = [each.type for each in parameters if isinstance(each, tree.Parameter)]
    types += [clause.result for clause in definition.clauses if with_result]
    sizes = [size for each in types for size in tree.named_sizes(each)]
    return {size.name: size for size in reversed(sizes) if size.name}


def _mutual_recursion(
    circle: list[Definition], calls: dict[Definition, dict[Definition, tree.Name]]
) -> CompileError:
    return error(
        "H401",
        "definitions call each other: " + " → ".join(f"`{each.name}`" for each in circle),
        *(calls[a][b].span for a, b in zip(circle[:3], circle[1:], strict=False)),
        hint="merge them into one `def`, with a parameter that says whose turn it is",
    )
