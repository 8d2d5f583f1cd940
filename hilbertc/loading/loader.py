"""`load` and `loads`: the module for a program, from the cache or else from the compiler.

The compiler is imported only on a miss, as that takes longer than all the rest of a load.
"""

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from hilbertc.diagnostics import CompileError, Diagnostic, Source, render
from hilbertc.loading import cache
from hilbertc.loading.importing import import_text
from hilbertc.options import Options


def load_file(path: Path, options: Options) -> ModuleType:
    def read() -> Source:
        from hilbertc.syntax.source import read_source

        return read_source(path)

    found = cache.fingerprint(path)  # None for a pipe, which can be read only once
    request = ("file", str(path), found) if found else None
    return _load(request, read, {str(path): found}, path.stem, path.parent, options)


def load_text(text: str, name: str, options: Options) -> ModuleType:
    def read() -> Source:
        from hilbertc.syntax.source import make_source

        return make_source(text, f"{name}.hb")

    return _load(("text", name, text), read, {}, name, Path(), options)


def load_sources(sources: Mapping[str, str], options: Options) -> ModuleType:
    """Load the first of some files' texts, which may open the others by their relative paths."""
    from tempfile import TemporaryDirectory

    (file, text), *opened = sources.items()

    def read() -> Source:
        return Source(file, text)

    with TemporaryDirectory() as folder:
        for path, content in opened:
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(content, encoding="utf-8")
        request = "sources", *sources, *sources.values()
        return _load(request, read, {}, Path(file).stem, Path(folder), options)


def _load(
    request: tuple[str, ...] | None,
    read: Callable[[], Source],
    places: cache.Places,
    name: str,
    folder: Path,
    options: Options,
) -> ModuleType:
    key = cache.key_for(request, options) if request and cache.is_current() else None
    entry = cache.fetch(key) if key else None
    if entry is None:
        from hilbertc.emit.naming import snake_case
        from hilbertc.loading.doorways import cached_doorways
        from hilbertc.pipeline import compile_module

        source = read()
        opened = _places_opened(source, [folder, *options.include])
        found: list[Diagnostic] = []
        with cached_doorways(options) as reuse:
            text = compile_module(source, name, folder, options, False, found.append, reuse)
        entry = cache.Entry(snake_case(name), text, places | (opened or {}), [*map(render, found)])
        # Files were fingerprinted before they were compiled, and may have been saved since.
        if key and opened is not None and entry.is_fresh() and cache.is_current():
            cache.keep(key, entry)
    for message in entry.warnings:
        warnings.warn(message, stacklevel=4)  # at the call of `load` or `loads`
    return import_text(entry.stem, entry.text, extra=options.target)


def _places_opened(source: Source, folders: list[Path]) -> cache.Places | None:
    """Fingerprint each file that a source opens, and each empty place that is tried before it."""
    from hilbertc.syntax.parser import parse
    from hilbertc.syntax.source import read_source

    places: cache.Places = {}
    sources = [source]
    with suppress(CompileError, RecursionError, MemoryError):  # compiling will report it
        while sources:
            for opening in parse(sources.pop()).opens:
                for folder in folders * (opening.path[0] != "Prelude"):
                    place = os.path.join(folder, *opening.path) + ".hb"
                    if place not in places:
                        places[place] = cache.fingerprint(place)
                        sources += [read_source(Path(place))] if places[place] else []
                    if places[place]:
                        break
        return places
    return None
