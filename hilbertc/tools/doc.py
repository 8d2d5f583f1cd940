"""`hilbertc doc`: a module's signatures, shapes and comments, for a terminal or as Markdown."""

import itertools
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from hilbertc import pipeline
from hilbertc.check.hints import prelude_homes, public_names, suggestion
from hilbertc.check.modules import load_modules
from hilbertc.check.names import resolve
from hilbertc.check.prelude import prelude_names, read_prelude
from hilbertc.check.program import Builtin, Definition, Model, Module
from hilbertc.diagnostics import CompileError, Source, Span, diagnostics_of, error
from hilbertc.emit.docstrings import results_described
from hilbertc.emit.naming import capitalised, python_path, snake_case
from hilbertc.expand.builtins import BUILTINS, GAUSSIAN
from hilbertc.ir.signature import shape_text
from hilbertc.options import Options
from hilbertc.syntax.printer import show_head, show_model_head, show_weight
from hilbertc.syntax.source import read_source

_WIDTH = 100
_BUILTINS = BUILTINS | {GAUSSIAN.name: GAUSSIAN}


def describe(topic: str | None, include: Sequence[Path] = ()) -> str:
    """Return what is known of a module, a file, a name or `Module.name`; or else list them all."""
    if topic is None or topic == "Prelude":
        return "\n".join(map(_overview, _prelude()))
    folders = [Path(), *include]
    if module := _module_called(topic, folders):
        parts = [module.name, introduction(module), *map(_entry, _public(module))]
        parts += [_model(x) for name, x in module.models.items() if name[0] != "_"]
        return "\n\n".join(filter(None, parts)) + "\n"
    home, _, name = topic.rpartition(".")
    module = _module_called(home, folders) if home else None
    if home and not module:
        raise _unknown("H204", f"module `{topic}`", name, [])
    known = [x for each in ([module] if module else _defining(name)) for x in _public(each)]
    parts = [
        f"{x.module.name}\n\n{_entry(x)}" for x in known if name in (x.name, snake_case(x.name))
    ]
    if module and name in module.models:
        parts.append(_model(module.models[name]))
    if topic in _BUILTINS:
        parts.append(_builtin(_BUILTINS[topic]))
    if not parts:
        names = [x.name for x in known] if module else prelude_homes()
        raise _unknown("H202", f"name `{topic}`", name, [*names, *_BUILTINS])
    return "\n\n".join(parts) + "\n"


def prelude_markdown() -> str:
    """Return a table of the prelude's modules, and then a section for each."""
    modules = _prelude()
    rows = [f"| [{x.name}](#{x.name.replace('.', '').lower()}) | {_summary(x)} |" for x in modules]
    parts = [_escaped_prose("\n".join(["| module | what it is for |", "| --- | --- |", *rows]))]
    for module in modules:
        parts += [f"## {module.name}", markdown(introduction(module))]
        if opened := [each for each in module.opened if not each.is_internal]:
            names = ", ".join(each.name.removeprefix("Prelude.") for each in opened)
            parts.append(f"Opening it also opens {names}.")
        for each in _public(module):
            parts += [f"### {each.name}", f"```text\n{signature(each)}\n```"]
            parts.append(markdown(each.comment))
    return "\n\n".join(filter(None, parts)) + "\n"


def _prelude() -> list[Module]:
    return [_read(read_prelude(name), name, []) for name in prelude_names()]


def _defining(name: str) -> list[Module]:
    """Parse only the prelude's modules that have a name, as Hilbert or Python spells it."""
    return [
        _read(read_prelude(module), module, [])
        for module in prelude_names()
        if any(name in (each, snake_case(each)) for each in public_names(module))
    ]


def _module_called(name: str, folders: list[Path]) -> Module | None:
    """Find a module as `open` would, or by its path, or in the prelude by its last name."""
    relative = name.replace(".", "/") + ".hb"
    paths = [Path(name)] if name.endswith(".hb") else []
    paths += [each / relative for each in folders if os.path.isfile(each / relative)]
    if paths and not name.startswith("Prelude."):
        return _read(
            read_source(paths[0]),
            paths[0].stem if name.endswith(".hb") else name,
            [paths[0].parent, *folders],
        )
    name = f"Prelude.{name.removeprefix('Prelude.')}"
    return _read(read_prelude(name), name, []) if name in prelude_names() else None


def _read(source: Source, name: str, folders: list[Path]) -> Module:
    errors: list[CompileError] = []
    with pipeline.within_means(Span(source, 0, 0)):
        module = load_modules(source, name, folders, errors)
        resolve(module, BUILTINS, errors)
    if errors:
        raise CompileError(*diagnostics_of(*errors))
    return module


def _public(module: Module) -> list[Definition]:
    return [each for name, each in module.definitions.items() if not name.startswith("_")]


def introduction(module: Module) -> str:
    """Return the comment that opens a file, unless it belongs to a definition."""
    lines = module.source.text.strip().split("\n")
    comment = list(itertools.takewhile(lambda line: line.startswith("--"), lines))
    if re.match(r"\s*(def|fn|model)\b", "".join(lines[len(comment) :][:1])):
        return ""
    return "\n".join(line[2:].removeprefix(" ").rstrip() for line in comment).strip()


def _summary(module: Module) -> str:
    paragraph = introduction(module).partition("\n\n")[0].replace("\n", " ")
    return paragraph.partition(". ")[0].removesuffix(".")


def _overview(module: Module) -> str:
    names = _wrapped(", ".join(each.name for each in _public(module)), "    ", "    ")
    return f"{_wrapped(f'{module.name}: {_summary(module)}', '', '  ')}\n{names}\n"


def _entry(definition: Definition) -> str:
    is_exported = definition.is_doorway or definition.model
    parts = [definition.comment, _shapes(definition) if is_exported else ""]
    body = textwrap.indent("\n\n".join(filter(None, parts)), "    ")
    return f"{signature(definition)}\n{body}".rstrip()


def _model(model: Model) -> str:
    syntax = model.syntax
    given = ", ".join(snake_case(each.name) for each in syntax.parameters)
    parts = [syntax.comment, f"In Python, {capitalised(model.name)}({given})"]
    for each in syntax.weights:
        if not each.name.name.startswith("_"):
            about = f"{each.comment}\n\nIn Python, .{capitalised(each.name.name)}".strip()
            parts.append(f"{show_weight(each)}\n{textwrap.indent(about, '    ')}")
    parts += [_entry(each) for each in model.members if not each.is_start]
    body = textwrap.indent("\n\n".join(filter(None, parts)), "    ")
    return f"{show_model_head(syntax)}\n{body}"


def signature(definition: Definition) -> str:
    """Return the head of each clause, broken only between parameters."""
    heads = (re.sub(r"(?<!,) |(?<=,) (?=[^][]*])", "\0", show_head(x)) for x in definition.clauses)
    margin = " " * len(f"def {definition.name}(")
    return "\n".join(_wrapped(each, "", margin) for each in heads).replace("\0", " ")


def _shapes(doorway: Definition) -> str:
    """Return a doorway as Python sees it, with the shapes that its annotations leave out."""
    program = resolve(doorway.module, BUILTINS, [])
    with pipeline.within_means(doorway.span):
        function = pipeline.lower(program, doorway, Options(optimise=False))
    shapes = {python_path(each.name): shape_text(each.node) for each in function.own_parameters}
    name = f".{capitalised(doorway.name)}" if doorway.model else snake_case(doorway.name)
    lines = [f"In Python, {name}({', '.join(map(snake_case, doorway.parameters))})"]
    lines += [f"{name}: {shape}" for name, shape in shapes.items()]
    assigns = [f"assigns {each.name}" for each in doorway.assigns]
    lines += assigns or [f"returns {each}" for each in results_described(function)]
    return "\n  ".join(lines)


def builtin_head(builtin: Builtin) -> str:
    parameters = ", ".join([*builtin.parameters, *["…"] * builtin.variadic])
    return f"{builtin.name}({parameters})" if parameters else builtin.name


def _builtin(builtin: Builtin) -> str:
    about = f"{builtin.help} A builtin, which needs no `open`."
    return f"{builtin_head(builtin)}\n{_wrapped(about, '    ', '    ')}"


def _unknown(code: str, what: str, name: str, names: list[str]) -> CompileError:
    stems = [each.removeprefix("Prelude.") for each in prelude_names()]
    hint = suggestion(name, [*names, *stems]) or "`hilbertc doc` lists the prelude"
    return error(code, f"unknown {what}", hint=hint)


def _wrapped(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False
    )


def markdown(comment: str) -> str:
    """Join each paragraph's lines, lest one that begins with a sign be read as a list."""
    return "\n\n".join(
        (
            f"```text\n{each}\n```"
            if re.search("^ ", each, re.M)
            else _escaped_prose(each.replace("\n", " "))
        )
        for each in comment.split("\n\n")
    )


def _escaped_prose(text: str) -> str:
    """Escape what Markdown would misread, but keep `code` and *emphasis*."""
    kept = r"(`[^`]*`|(?<!\S)\*[a-z]+\*(?!\w))"
    return re.sub(kept + r"|([*_<]|(?<=])\((?!#))", lambda x: x[1] or f"\\{x[2]}", text)
