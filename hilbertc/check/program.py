"""A checked program: definitions whose names all resolve."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from hilbertc import nesting
from hilbertc.check.rank_graph import Reading
from hilbertc.diagnostics import Diagnostic, Source, Span
from hilbertc.memoising import cached_property
from hilbertc.syntax import tree


class Recursion(Enum):
    """How a definition calls itself."""

    NONE = "not at all"
    TAIL = "only in tail position, so it becomes a loop"
    NESTED = "outside tail position, so it is expanded to a depth known when compiling"


@dataclass(frozen=True, eq=False)
class Builtin:
    """A name that the language defines: one row of the table in `expand/builtins.py`."""

    name: str
    parameters: tuple[str, ...]
    help: str
    ranks: Callable[..., Any]  # one of `check/rank_rules.py`
    expand: Callable[..., Any]  # from an `expand.use.Use` to its value
    variadic: bool = False
    text: int | None = None  # the position of its quoted argument
    is_entrywise: bool = False  # so its bare name is a function
    reduce: Callable[..., Any] | None = None  # how it combines the terms of `(e for i < n)`
    gives_indices: bool = False  # over several indices, it gives a value for each
    names_variable: bool = False  # its last argument is a name to differentiate by
    only_checked: bool = False  # without `--checked`, it is just its second argument
    defaults: tuple[float, ...] = ()  # those of its last parameters


class Role(Enum):
    """What a field of a model is."""

    SIZE = "a parameter of the constructor that gives the length of an axis"
    ARGUMENT = "any other parameter of the constructor"
    WEIGHT = "a weight"
    NOISE = "`gaussian`, in the first value of the weight that has this name"


@dataclass(frozen=True, eq=False)
class Field:
    """A value that every definition of a model can read."""

    name: str
    role: Role
    type: tree.Type | None
    span: Span

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("seed",) if self.role is Role.NOISE else ()


@dataclass(frozen=True, eq=False)
class Model:
    """One `model`. `starts` holds a block for each weight, which gives it its first value.

    `constructor` is a definition with the model's parameters and defaults, and no work of its own.
    """

    syntax: tree.Model
    constructor: Definition = field(repr=False)
    fields: dict[str, Field] = field(default_factory=dict, repr=False)
    definitions: dict[str, Definition] = field(default_factory=dict, repr=False)
    starts: list[Definition] = field(default_factory=list, repr=False)

    @property
    def name(self) -> str:
        return self.syntax.name.name

    @property
    def members(self) -> list[Definition]:
        """The definitions that are compiled as methods."""
        return [*self.starts, *(x for x in self.definitions.values() if x.name[0] != "_")]

    def qualified(self, name: str) -> str:
        return f"{self.name}.{name}"


@dataclass(frozen=True, eq=False)
class Definition:
    """All the clauses of one `def` or `fn`, which may belong to a model.

    One that is made from a default is the `default_of` another's parameter, at some position.
    """

    name: str
    clauses: tuple[tree.Clause, ...]
    module: Module = field(repr=False)
    model: Model | None = field(default=None, repr=False)
    default_of: tuple[Definition, int] | None = field(default=None, repr=False)
    defaults: dict[int, Default] = field(default_factory=dict, repr=False)

    @property
    def title(self) -> str:
        return self.model.qualified(self.name) if self.model else self.name

    @property
    def assigns(self) -> list[Field]:
        """The weights that it assigns, if it is a block."""
        return [self.model.fields[x.name] for x in self.clauses[0].assigns] if self.model else []

    @property
    def assigned_paths(self) -> list[str]:
        """The name of each tensor in the weights that it assigns, such as `q` or `net.w`."""
        nests = (nesting.paths(tree.nest_of_type(each.type), each.name) for each in self.assigns)
        return nesting.leaves(tuple(nests))

    @property
    def constructs(self) -> Model | None:
        """The model whose constructor it is, if any."""
        model = self.module.models.get(self.name)
        return model if model and model.constructor is self else None

    @property
    def is_start(self) -> bool:
        return self.model is not None and self in self.model.starts

    def parts(self) -> Iterator[tree.Expression]:
        """Yield every expression in the bodies of its clauses."""
        return (each for clause in self.clauses for each in tree.descendants(clause.body))

    @property
    def span(self) -> Span:
        return self.clauses[0].name.span

    @property
    def is_doorway(self) -> bool:
        return self.clauses[0].is_doorway

    @property
    def comment(self) -> str:
        return "\n".join(clause.comment for clause in self.clauses if clause.comment)

    @property
    def result_title(self) -> str:
        """What a message calls its result."""
        if self.default_of:
            return f"the default of `{self.default_of[0].parameters[self.default_of[1]]}`"
        return f"the result of `{self.name}`"

    def type_of(self, position: int) -> tree.Type | None:
        """Return the first annotation that any clause gives a parameter."""
        stated = (getattr(each.parameters[position], "type", None) for each in self.clauses)
        return next(filter(None, stated), None)

    @cached_property
    def values(self) -> dict[tree.Name, tuple[tree.Expression, ...]]:
        """What each name that a `let`, a `for` or a loop binds in it is computed from."""
        found: dict[tree.Name, tuple[tree.Expression, ...]] = {}
        for each in self.parts():
            if isinstance(each, tree.Let):
                found |= dict.fromkeys(tree.bound_names(each.binder), (each.value,))
            elif isinstance(each, tree.Loop):
                found |= {x: (y, each.body) for x, y in zip(each.carried, each.firsts, strict=True)}
            for range_ in tree.ranges_of(each):
                found |= dict.fromkeys(tree.bound_names(range_.binder), range_.parts)
        return found

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """Each parameter's name, from the last clause that gives it one."""
        columns = zip(*(clause.parameters for clause in reversed(self.clauses)), strict=False)
        return tuple(
            next((each.name for each in column if isinstance(each, tree.Parameter)), f"x{at + 1}")
            for at, column in enumerate(columns)
        )


@dataclass(frozen=True)
class Default:
    """A parameter's default, as a definition of the earlier parameters that it `reads`."""

    definition: Definition
    reads: tuple[int, ...]


# Modules whose names begin so hold the private helpers that several of the prelude's files share.
INTERNAL = "Prelude.Internal."


@dataclass(frozen=True, eq=False)
class Module:
    """One file, with the modules that it opens, directly or not.

    `unread` holds the names of declarations that were refused, and `open` if an opening was.
    `borrowed` holds the internal modules that it opens directly, whose helpers it may use.
    """

    name: str
    source: Source
    is_prelude: bool
    opened: tuple[Module, ...] = field(repr=False)
    definitions: Mapping[str, Definition] = field(repr=False)
    unread: set[str] = field(default_factory=set, repr=False)
    models: dict[str, Model] = field(default_factory=dict, repr=False)
    borrowed: tuple[Module, ...] = field(default=(), repr=False)

    @property
    def is_internal(self) -> bool:
        return self.name.startswith(INTERNAL)


# Where a local name gets its value: a `let`, a loop, a `for`, a parameter or an annotation.
# For an editor, the name of a field is a site too, whose value is the record that it is read from.
Site = tree.Name | tree.Parameter | tree.Size | tree.Key


@dataclass(frozen=True, eq=False)
class Program:
    """The main module, and what is known of every definition in reach.

    Each use of a name is in `binders` if it is local, and otherwise in `targets`. `differentiated`
    holds the sites that some derivative names. `reaches_self` holds each expression that contains
    the name of the definition that it stands in. `faulty` holds each definition that has an error
    or calls one that has. `readings` holds the rank of each constructor's parameter that is read
    and has no annotation. `slips` and `warnings` grow, in order, as doorways are expanded.

    A definition of the prelude is resolved only when `recursion_of` is first asked about it, which
    every call does before it follows the body. Until then its names are in none of these.
    """

    main: Module
    targets: dict[tree.Name, Definition | Builtin | Field]
    binders: dict[tree.Name, Site]
    differentiated: Set[Site | Field]
    recursion: dict[Definition, Recursion]
    reaches_self: Set[tree.Expression]
    resolve: Callable[[Definition], None]
    faulty: frozenset[Definition] = frozenset()
    readings: dict[Field, Any] = field(default_factory=dict)
    slips: dict[Diagnostic, None] = field(default_factory=dict)
    warnings: dict[Diagnostic, None] = field(default_factory=dict)

    @property
    def doorways(self) -> list[Definition]:
        defined = self.main.definitions.values()
        return [each for each in defined if each.is_doorway and not each.name.startswith("_")]

    @property
    def models(self) -> list[Model]:
        return [each for each in self.main.models.values() if not each.name.startswith("_")]

    @property
    def exported(self) -> list[Definition]:
        """All that becomes a Python function or method."""
        members = (each for model in self.models for each in (model.constructor, *model.members))
        return [*self.doorways, *members]

    def recursion_of(self, definition: Definition) -> Recursion:
        if definition not in self.recursion:
            self.resolve(definition)
        return self.recursion[definition]

    def reduced_by(self, call: tree.Expression) -> tree.Comprehension | None:
        """Return the terms of a call such as `sum(e for i < n)`, unless they are just a tensor."""
        target = self.targets.get(call.callee) if isinstance(call, tree.Call) else None
        return tree.terms_of(call) if isinstance(target, Builtin) and target.reduce else None

    def reading(self, of: Field) -> Any:
        """Return a nest with a `Reading` for each tensor of a field."""
        if not of.type:
            return self.readings.get(of, Reading(0))
        stated = tree.nest_of_type(of.type)
        return nesting.mapped(stated, tree.TensorType, lambda each: Reading(len(each.sizes)))
