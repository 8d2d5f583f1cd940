"""Completing a module: the run-time helpers that it uses, and its imports.

Helpers are ordinary Python in `templates/runtime`. A user may call a doorway `max` or a parameter
`np`, so a global that such a name would hide is given another name here.
"""

import ast
import builtins
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from hilbertc import resources

# Put before a name that is the user's own, so that it is never taken for a global of ours.
PUBLIC = "_public_name_"
_RUNTIME = ["calls", "arithmetic", "indexing", "contraction", "sampling"]
_RUNTIME += ["updating", "draws", "chunks", "ragged", "joining", "tracing"]
_RUNTIME += ["pool", "threads", "jit", "scalars", "lanes", "vectors", "vector_memory", "running"]
_RUNTIME += ["matrices", "sorting", "guides", "reporting", "launch"]
_RUNTIME += ["models"]


@dataclass(frozen=True)
class _Import:
    module: str
    name: str | None
    bound: str


@dataclass(frozen=True)
class Linked:
    """Groups of import lines, the helpers' sources in order, and the pieces that use them."""

    imports: list[list[str]]
    helpers: list[str]
    pieces: list[str]
    was_renamed: bool


def link(pieces: list[tuple[str, Collection[str]]], public: Collection[str]) -> Linked:
    """Link top-level definitions, each with its parameters, in a module that exports `public`."""
    imports, helpers = _runtime()
    used: set[str] = set()
    names = [_names(source) for source, _ in pieces]
    work = [name for found in names for name in found]
    while work:
        if (name := work.pop()) not in used:
            used.add(name)
            work += _helper_names(helpers[name]) if name in helpers else ()
    ours = used & {*imports, *helpers, *dir(builtins)}
    hidden = ours.intersection(public)
    shadowed = [found & ours & set(own) for found, (_, own) in zip(names, pieces, strict=True)]
    aliases: dict[str, str] = {}
    taken = used.union(public, *(own for _, own in pieces))
    for name in sorted(hidden.union(*shadowed)):
        aliases[name] = f"_global_{name.lstrip('_')}"
        while aliases[name] in taken:
            aliases[name] += "_"
        taken.add(aliases[name])
    wanted = [(x, x.bound) for x in imports.values() if x.bound in used - hidden]
    sources = list(dict.fromkeys(source for name, source in helpers.items() if name in used))
    sources = [_renamed(source, {name: aliases[name] for name in hidden}) for source in sources]
    for name, alias in aliases.items():
        if name in helpers:
            sources.append(f"{alias} = {name}\n")
        else:
            wanted.append((imports.get(name, _Import("builtins", name, name)), alias))
    linked = [
        _renamed(source, {x: aliases[x] for x in found & hidden | own} | _unmarked(found))
        for (source, _), found, own in zip(pieces, names, shadowed, strict=True)
    ]
    return Linked(_import_lines(wanted), sources, linked, bool(hidden))


def _unmarked(names: set[str]) -> dict[str, str]:
    return {name: name.removeprefix(PUBLIC) for name in names if name.startswith(PUBLIC)}


@cache
def _runtime() -> tuple[dict[str, _Import], dict[str, str]]:
    """Return the helpers' imports and sources, by the names that they bind."""
    imports = {"itertools": _Import("itertools", None, "itertools")}
    imports["TYPE_CHECKING"] = _Import("typing", "TYPE_CHECKING", "TYPE_CHECKING")
    helpers: dict[str, str] = {}
    for stem in _RUNTIME:
        text = (resources.folder("templates") / "runtime" / f"{stem}.py").read_text("utf-8")
        lines, done = text.splitlines(keepends=True), 0
        for statement in ast.parse(text).body:
            source, done = "".join(lines[done : statement.end_lineno]), statement.end_lineno or 0
            match statement:
                case ast.Import(names=names) | ast.ImportFrom(level=0, names=names):
                    for alias in names:
                        bound, module = alias.asname or alias.name, getattr(statement, "module", "")
                        imports[bound] = _Import(
                            module or alias.name, module and alias.name or None, bound
                        )
                case (
                    ast.FunctionDef(name=name)
                    | ast.ClassDef(name=name)
                    | ast.Assign(targets=[ast.Name(id=name)])
                    | ast.AnnAssign(target=ast.Name(id=name))
                ):
                    helpers[name] = source.lstrip("\n")
    return imports, helpers


def _names(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


_helper_names = cache(_names)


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
        line = f"from {module} " * is_from + f"import {', '.join(clauses)}"
        groups.setdefault(outside, []).append(line)
    return list(groups.values())
