"""Finding the files that a program opens, and grouping clauses into definitions."""

import difflib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from hilbertc.check import models
from hilbertc.check.defaults import add_defaults
from hilbertc.check.prelude import (
    Definitions,
    all_prelude_names,
    openings_of,
    prelude_names,
    read_prelude,
)
from hilbertc.check.program import Definition, Module
from hilbertc.diagnostics import CompileError, Label, Source, counted, error
from hilbertc.syntax import tree
from hilbertc.syntax.parser import parse_leniently
from hilbertc.syntax.source import read_source

_DEEPEST_OPENING = 100
MOST_CLAUSES = 500
Find = Callable[[Path], Source | None]
Parse = Callable[[Source], tuple[tree.File, list[CompileError]]]


def read_if_present(path: Path) -> Source | None:
    return read_source(path) if os.path.isfile(path) else None


def load_modules(
    source: Source,
    name: str,
    folders: Sequence[Path],
    errors: list[CompileError],
    find: Find = read_if_present,
    parse: Parse = parse_leniently,
) -> Module:
    """Parse a source and all that it opens, which is looked for in `folders`, in order.

    What cannot be read is left out, and reported in `errors`. An editor passes a `find` that knows
    its unsaved files, and a `parse` that remembers.
    """
    return _Loader(folders, errors, find, parse).module(name, source, is_prelude=False)


class _Loader:
    def __init__(
        self, folders: Sequence[Path], errors: list[CompileError], find: Find, parse: Parse
    ) -> None:
        self._folders, self._errors, self._find, self._parse = folders, errors, find, parse
        self._loaded: dict[str, Module] = {}
        self._opening: list[str] = []

    def module(self, name: str, source: Source, is_prelude: bool) -> Module:
        file, errors = (
            (tree.File(openings_of(source), ()), []) if is_prelude else self._parse(source)
        )
        self._errors += errors
        direct, unread = [], set(file.unread)
        self._opening.append(name)
        for opening in file.opens:
            try:
                direct.append(self._open(opening))
            except CompileError as failure:
                self._errors.append(failure)
                unread.add("open")
        self._opening.pop()
        opened = dict.fromkeys(each for module in direct for each in (module, *module.opened))
        borrowed = tuple(each for each in reversed(direct) if each.is_internal)

        def define(defined: str, clauses: tuple[tree.Clause, ...]) -> Definition:
            definition = Definition(defined, clauses, module)
            add_defaults(definition)
            return definition

        own: dict[str, Definition] = {}
        definitions = Definitions(source, define) if is_prelude else own
        module = Module(name, source, is_prelude, tuple(opened), definitions, unread, {}, borrowed)
        own |= {x: define(x, clauses) for x, clauses in self._grouped(file.clauses, unread).items()}
        for model in file.models:
            before = len(self._errors)
            grouped = self._grouped(model.clauses, set())
            self._errors += models.mistakes(model, module)
            if len(self._errors) == before:
                module.models[model.name.name] = models.declared(model, grouped, module)
        return module

    def _grouped(
        self, clauses: Sequence[tree.Clause], unread: set[str]
    ) -> dict[str, tuple[tree.Clause, ...]]:
        grouped: dict[str, list[tree.Clause]] = {}
        for clause in clauses:
            earlier = grouped.setdefault(clause.name.name, [])
            try:
                _check_clause(clause, earlier)
                earlier.append(clause)
            except CompileError as failure:
                self._errors.append(failure)
                unread.add(clause.name.name)
        return {name: tuple(found) for name, found in grouped.items() if found}

    def _open(self, opening: tree.Open) -> Module:
        name = ".".join(opening.path)
        if name in self._opening:
            circle = " → ".join([*self._opening[self._opening.index(name) :], name])
            hint = "move what they share into a module of its own"
            raise error("H205", f"modules open each other: {circle}", opening.span, hint=hint)
        if len(self._opening) > _DEEPEST_OPENING:
            title = f"modules open one another more than {_DEEPEST_OPENING} deep"
            raise error("H501", title, opening.span, hint="open them from one file instead")
        if name not in self._loaded:
            is_prelude = opening.path[0] == "Prelude"
            source = self._prelude(opening) if is_prelude else self._file(opening)
            self._loaded[name] = self.module(name, source, is_prelude)
        return self._loaded[name]

    def _prelude(self, opening: tree.Open) -> Source:
        name = ".".join(opening.path)
        if name not in all_prelude_names():
            raise _unknown(opening, f"the prelude has {', '.join(prelude_names())}")
        return read_prelude(name)

    def _file(self, opening: tree.Open) -> Source:
        relative = Path(*opening.path[:-1], opening.path[-1] + ".hb")
        for folder in self._folders:
            if source := self._find(folder / relative):
                return source
        places = ", ".join(str(folder / relative) for folder in self._folders)
        raise _unknown(opening, f"looked for {places or relative}; -I DIR adds a folder")


def _unknown(opening: tree.Open, hint: str) -> CompileError:
    name = ".".join(opening.path)
    stems = {known.removeprefix("Prelude."): known for known in prelude_names()}
    if near := difflib.get_close_matches(opening.path[-1], stems, 1, 0.75):
        hint = f"did you mean `{stems[near[0]]}`?"
    return error("H204", f"unknown module `{name}`", opening.span, hint=hint)


def _check_clause(clause: tree.Clause, earlier: list[tree.Clause]) -> None:
    """Refuse a clause that repeats a parameter, or does not fit or follow the earlier ones."""
    name, seen = clause.name.name, set()
    for parameter in (site for each in clause.parameters for site in tree.sites_of(each)):
        if parameter.name != "_":
            if parameter.name in seen:
                title = f"`{name}` has two parameters named `{parameter.name}`"
                raise error("H206", title, parameter.span, hint="rename one of them")
            seen.add(parameter.name)
    if len(earlier) >= MOST_CLAUSES:
        hint = "put the values in a literal and index it, as in `[1, 4, 9][i]`"
        title = f"`{name}` has more than {MOST_CLAUSES} clauses"
        raise error("H501", title, earlier[-1].name.span, hint=hint)
    for other in earlier:
        first = Label(other.name.span, "first defined here")
        if len(other.parameters) != len(clause.parameters):
            sizes = [counted(len(each.parameters), "parameter") for each in (other, clause)]
            title = f"`{name}` is defined twice, with {sizes[0]} and with {sizes[1]}"
            raise error("H206", title, clause.name.span, first, hint="rename one of them")
        for a, b in zip(other.parameters, clause.parameters, strict=True):
            if getattr(a, "default", None) and getattr(b, "default", None):
                title = f"two clauses of `{name}` give one parameter a default"
                other_default = Label(a.span, "the other is here")
                raise error("H206", title, b.span, other_default, hint="one serves every clause")
        if other.assigns or clause.assigns:
            hint = "rename one; a block has one clause, so choose inside it with `if`"
            raise error("H206", f"`{name}` is defined twice", clause.name.span, first, hint=hint)
        if other.is_doorway != clause.is_doorway or _covers(other, clause):
            hint = "rename one; clauses of one `def` are tried in order, so numbers come first"
            raise error("H206", f"`{name}` is defined twice", clause.name.span, first, hint=hint)


def _covers(earlier: tree.Clause, later: tree.Clause) -> bool:
    return all(
        isinstance(a, tree.Parameter) or (isinstance(b, tree.Number) and a.value == b.value)
        for a, b in zip(earlier.parameters, later.parameters, strict=True)
    )
