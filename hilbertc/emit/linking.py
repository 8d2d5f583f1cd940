"""Completing a module: the run-time helpers that it uses, and its imports.

Helpers are ordinary Python in `templates/runtime`. A user may call a doorway `max` or a parameter
`np`, so a global that such a name would hide is given another name here. Helpers cannot use
`super()`, which works only under that name.
"""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from hilbertc import resources
from hilbertc.emit.scanning import (
    exact_names_in,
    names_in,
    statements_in,
    without_bodies,
    without_prefix,
)
from hilbertc.target import Target

# Put before a name that is the user's own, so that it is never taken for a global of ours.
PUBLIC = "_public_name_"
_RUNTIME = ["shapes", "labels", "progress", "calls", "records", "arithmetic", "indexing"]
_RUNTIME += ["contraction", "sampling"]
_RUNTIME += ["updating", "draws", "chunks", "ragged", "joining", "memo", "tracing"]
_KERNELS = "values functions machine memory source vectors walker records frames crews powers"
_KERNELS += " sines scalars short_axes statements outlining products matrices sorting"
_KERNELS += " arguments entry watching launch guides"
_RUNTIME += ["pool", *(f"kernels/{stem}" for stem in _KERNELS.split())]
_RUNTIME += ["models", "nans"]
# Each helper for a card replaces any other of its name.
_CARD = "card ptx threads lanes statements totals teams entry plans launch kernels doorways"
_LEAD = r"\A(?:[#@\s)].*\n)*"  # comments and decorators
_HEAD = re.compile(rf"{_LEAD}(?:(?:def|class) (?P<defined>\w+)|(?P<assigned>\w+)(?: =|:) )")
_IMPORT = re.compile(rf"{_LEAD}(?:import|from) ")


@dataclass(frozen=True)
class _Import:
    module: str
    name: str | None
    bound: str


@dataclass(frozen=True)
class Piece:
    """A top-level definition, with the user's names that it binds inside itself."""

    source: str
    own: Collection[str] = ()
    is_helper: bool = False


@dataclass(frozen=True)
class Linked:
    """Groups of import lines, and then every definition in order."""

    imports: list[list[str]]
    pieces: list[Piece]
    was_renamed: bool


def link(
    exports: list[Piece], kernels: list[Piece], public: Collection[str], target: Target
) -> Linked:
    """Link a module that exports the names in `public`.

    It opens with its exports. Helpers follow them, except those that one needs in order to be
    defined, such as a base class. Kernels come last, as their decorator is a helper.
    """
    imports, helpers = _runtime(target.has_card)
    closure = partial(_closure, helpers)
    pieces = [*exports, *kernels]
    known = {*imports, *helpers, *dir(builtins)}
    names = [_names(piece, known) for piece in pieces]
    used = closure(set().union(*names), _helper_names)
    ours = used & known
    hidden = ours.intersection(public)
    shadowed = [found & ours & set(piece.own) for found, piece in zip(names, pieces, strict=True)]
    taken = used.union(public, *(piece.own for piece in pieces))
    aliases = _aliases(hidden.union(*shadowed), taken)
    wanted = [(x, x.bound) for x in imports.values() if x.bound in used - hidden]
    wanted += [
        (imports.get(name, _Import("builtins", name, name)), alias)
        for name, alias in aliases.items()
        if name not in helpers
    ]
    pending = dict.fromkeys(name for name in helpers if name in used)

    def take_helpers(needed: Collection[str]) -> Iterator[Piece]:
        for name in [name for name in pending if name in needed]:
            del pending[name]
            yield Piece(_renamed(helpers[name], {x: aliases[x] for x in hidden}), is_helper=True)
            if name in aliases:
                yield Piece(f"{aliases[name]} = {name}\n", is_helper=True)

    # A helper that an export will hide must first be given its other name.
    linked = list(take_helpers(closure(hidden, _helper_names)))
    for at, (piece, found, own) in enumerate(zip(pieces, names, shadowed, strict=True)):
        is_kernel = at >= len(exports)
        needed = used if is_kernel else closure(_evaluated(piece.source), _evaluated)
        renamed = _renamed(piece.source, {x: aliases[x] for x in found & hidden | own})
        linked += [*take_helpers(needed), Piece(without_prefix(renamed, PUBLIC))]
    return Linked(_import_lines(wanted), [*linked, *take_helpers(used)], bool(hidden))


def _aliases(names: set[str], taken: set[str]) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for name in sorted(names):
        alias = f"_global_{name.lstrip('_')}"
        while alias in taken or alias in aliases.values():
            alias += "_"
        aliases[name] = alias
    return aliases


def _closure(
    helpers: dict[str, str], names: set[str], names_in: Callable[[str], set[str]]
) -> set[str]:
    """Return some names, and all that they lead to through the sources of helpers."""
    found, work = set(), list(names)
    while work:
        if (name := work.pop()) not in found:
            found.add(name)
            work += names_in(helpers[name]) if name in helpers else ()
    return found


def _evaluated(source: str) -> set[str]:
    """Return the names that running a definition reads: all but those in functions' bodies."""
    found, work = set(), list[ast.AST](ast.parse(without_bodies(source)).body)
    while work:
        node = work.pop()
        if isinstance(node, ast.Name):
            found.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            work += [*node.decorator_list, node.args, *filter(None, [node.returns])]
        else:
            work += ast.iter_child_nodes(node)
    return found


def runtime_files(has_card: bool) -> list[Path]:
    """Return the runtime's files, in an order in which their definitions can be run."""
    stems = list(_RUNTIME)
    if has_card:  # these are read again, as a card has decorators of its own for them
        stems += [f"gpu/{stem}" for stem in _CARD.split()]
        stems += ["kernels/matrices", "kernels/sorting", "kernels/guides", "gpu/matrices"]
    return [resources.folder("templates") / "runtime" / f"{stem}.py" for stem in stems]


@cache
def _runtime(has_card: bool) -> tuple[dict[str, _Import], dict[str, str]]:
    """Return the helpers' imports and sources, by the names that they bind."""
    imports = {"itertools": _Import("itertools", None, "itertools")}
    imports |= {name: _Import("typing", name, name) for name in ("TYPE_CHECKING", "TypedDict")}
    helpers: dict[str, str] = {}
    for path in runtime_files(has_card):
        for source in statements_in(path.read_text("utf-8")):
            if found := _HEAD.search(source):
                helpers.pop(name := found["defined"] or found["assigned"], None)
                helpers[name] = source
            elif _IMPORT.search(source):
                imports |= _imports_in(source)
    return imports, helpers


def _imports_in(source: str) -> dict[str, _Import]:
    match ast.parse(source).body[0]:
        case ast.Import(names=names):
            found = [_Import(x.name, None, x.asname or x.name) for x in names]
        case ast.ImportFrom(level=0, module=str(module), names=names):
            found = [_Import(module, x.name, x.asname or x.name) for x in names]
        case _:
            found = []
    return {each.bound: each for each in found}


def _names(piece: Piece, known: set[str]) -> set[str]:
    """Return the variables in a piece. A parameter with a global's name may not be one of them."""
    return (names_in if known.isdisjoint(piece.own) else exact_names_in)(piece.source)


_helper_names = cache(names_in)


def _renamed(source: str, names: dict[str, str]) -> str:
    if not names:
        return source
    lines = source.encode().split(b"\n")
    found = [x for x in ast.walk(ast.parse(source)) if isinstance(x, ast.Name) and x.id in names]
    for node in sorted(found, key=lambda x: -x.col_offset):
        line = lines[node.lineno - 1]
        before, after = line[: node.col_offset], line[node.end_col_offset :]
        lines[node.lineno - 1] = before + names[node.id].encode() + after
    return b"\n".join(lines).decode()


def _import_lines(wanted: Iterable[tuple[_Import, str]]) -> list[list[str]]:
    """Return the standard library's imports and then the rest, sorted as isort sorts them."""
    statements: dict[tuple[bool, bool, str, str], list[str]] = {}
    for each, bound in wanted:
        own = each.name or each.module
        outside = each.module.partition(".")[0] not in sys.stdlib_module_names
        alone = "" if own == bound else bound
        clauses = statements.setdefault((outside, bool(each.name), each.module, alone), [])
        clauses.append(f"{own} as {bound}" if alone else own)
    groups: dict[bool, list[str]] = {}
    for (outside, is_from, module, _), clauses in sorted(statements.items()):
        clauses.sort(key=lambda name: (not name.isupper(), not name[0].isupper(), name.lower()))
        line = f"import {', '.join(clauses)}"
        groups.setdefault(outside, []).append(f"from {module} {line}" if is_from else line)
    return list(groups.values())
