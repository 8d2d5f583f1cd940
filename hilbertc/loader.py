"""Compiling a program and importing the result."""

import hashlib
import linecache
import os
import sys
import threading
from pathlib import Path
from types import ModuleType

from hilbertc.diagnostics import Source
from hilbertc.emit.naming import snake_case
from hilbertc.options import Options
from hilbertc.output import write_atomically
from hilbertc.pipeline import compile_module
from hilbertc.syntax.source import make_source, read_source

_importing = threading.RLock()


def load_file(path: Path, options: Options) -> ModuleType:
    return _load(read_source(path), path.stem, path.parent, options)


def load_text(text: str, name: str, options: Options) -> ModuleType:
    return _load(make_source(text, f"{name}.hb"), name, Path(), options)


def _load(source: Source, name: str, folder: Path, options: Options) -> ModuleType:
    text = compile_module(source, name, folder, options, tidy=False)
    # The digest keeps modules apart, and keeps them from hiding one that is installed.
    unique = f"{snake_case(name)[:64]}_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    with _importing:
        if unique not in sys.modules:
            _run(unique, text, _stored(unique, text) if options.target == "numba" else None)
        return sys.modules[unique]


def _run(name: str, text: str, path: Path | None) -> None:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = file = str(path or f"{name}.py")
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    try:
        exec(compile(text, file, "exec"), module.__dict__)
    except BaseException as failure:
        del sys.modules[name]
        if isinstance(failure, ModuleNotFoundError) and failure.name == "numba":
            advice = (
                'the numba target needs Numba: run pip install ".[numba]" in a clone of hilbertc'
            )
            raise ModuleNotFoundError(advice, name="numba") from None
        raise


def _stored(name: str, text: str) -> Path | None:
    """Put a module in the cache folder, since Numba keeps machine code only for real files."""
    try:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hilbertc"
        path = Path(os.environ.get("HILBERT_CACHE") or home).absolute() / f"{name}.py"
        if not path.is_file() or path.read_bytes() != text.encode():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text.encode())
    except (OSError, RuntimeError):
        return None
    return path
