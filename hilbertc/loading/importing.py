"""Running generated text as a module that debuggers can read and `pickle` can carry."""

import copyreg
import importlib
import linecache
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from hilbertc.extras import needing
from hilbertc.importing import _blank_model, _imported_name
from hilbertc.loading import cache, lock


class PortableName(str):
    """The name of a module that has no file, which carries the module's text into a pickle.

    Functions and classes are pickled as their `__module__` and their own name. Unpickling this
    one first imports the text, so another process finds them with no file and no cache.
    """

    stem: str
    text: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _imported_name, (self.stem, self.text)


def import_text(stem: str, text: str, extra: str = "numba") -> ModuleType:
    """Return the module that a text defines, which is run once in each process.

    If it has kernels and llvmlite is missing, the error says to install the `extra`.
    """
    # The digest keeps modules apart, and keeps them from hiding one that is installed.
    name = f"{stem[:48]}_{cache.digest(text.encode())[:16]}"
    if not _is_whole(name):
        with lock.exclusively():
            if not _is_whole(name):
                portable = PortableName(name)
                portable.stem, portable.text = stem, text
                _make_portable(_run(name, text, extra), portable)
    return sys.modules[name]


def _is_whole(name: str) -> bool:
    """Say whether a module has run to its end. One that `fork` interrupted never will."""
    return hasattr(sys.modules.get(name), "_portable")


def is_model(value: object) -> bool:
    return isinstance(value, type) and hasattr(value, "_weights")


class _PortableModule(ModuleType):
    __slots__ = ("_portable",)
    _portable: PortableName

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self._portable,)


def _make_portable(module: _PortableModule, name: PortableName) -> None:
    for public in map(vars(module).__getitem__, module.__all__):
        methods = [each for each in vars(public).values() if isinstance(each, FunctionType)]
        line = vars(public).get("__firstlineno__")
        for each in [public, *methods]:
            each.__module__ = name
        if line:  # `inspect` needs it from Python 3.13, where a class that is moved forgets it
            public.__firstlineno__ = line
        if is_model(public):
            # Below protocol 4, which `torch.save` uses, a class's module is pickled as plain text.
            copyreg.pickle(
                public, lambda x: (_blank_model, (module, type(x).__name__), x.__getstate__())
            )
    module._portable = name


def _run(name: str, text: str, extra: str) -> _PortableModule:
    module = sys.modules[name] = _PortableModule(name)
    module.__file__ = file = f"{name}.py"
    # With a loader, the text can be read again after `linecache.clearcache`.
    vars(module)["__loader__"] = _TextLoader(text)
    linecache.cache[file] = (len(text), None, [f"{line}\n" for line in text.split("\n")[:-1]], file)
    try:
        with needing(extra, "a module with kernels", "llvmlite", "numba"):
            exec(compile(text, file, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


class _TextLoader:
    def __init__(self, text: str) -> None:
        self._text = text

    def get_source(self, _name: str) -> str:
        return self._text

    @property
    def machine_code_folder(self) -> Path | None:
        return cache.machine_code_folder()
