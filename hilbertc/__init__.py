"""hilbertc compiles Hilbert, a small tensor language, into standalone Python modules."""

import os
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from hilbertc import collecting as _collecting
from hilbertc import options as _options
from hilbertc.diagnostics import CompileError
from hilbertc.loading import lock as _lock

__all__ = ["CompileError", "load", "loads"]
__version__ = "0.1.0"

_Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def load(
    path: str | os.PathLike[str],
    *,
    target: str = "numpy",
    unroll: int | str | None = None,
    shape: _options.Shapes = (),
    optimise: bool = True,
    checked: bool = False,
    nan: str = "propagate",
    include: _Folders = (),
) -> ModuleType:
    """Compile a `.hb` file and return the imported module.

    The keywords are the command line's options: `shape={"tr": (201, 4)}` is `--shape tr=201x4`,
    `optimise=False` is `-O0`, and `include` is `-I`. With `nan="raise"`, a call stops where a NaN
    is first made, unless that is then dropped. Raises `CompileError` for a bad program.
    The result is kept in a cache on disk, so only a change to the program compiles it again.
    """
    options = _options.read_options(target, unroll, shape, optimise, checked, include, nan)
    with _lock.exclusively(), _collecting.seldom_collecting():
        from hilbertc.loading.loader import load_file

        return load_file(Path(path), options)


def loads(
    text: str,
    name: str = "Hilbert",
    *,
    target: str = "numpy",
    unroll: int | str | None = None,
    shape: _options.Shapes = (),
    optimise: bool = True,
    checked: bool = False,
    nan: str = "propagate",
    include: _Folders = (),
) -> ModuleType:
    """Compile Hilbert text, as if from the file `name`.hb here, and return the imported module."""
    if not isinstance(text, str):
        raise TypeError(f"`loads` takes a str, not {type(text).__name__}; `load` takes a path")
    options = _options.read_options(target, unroll, shape, optimise, checked, include, nan)
    with _lock.exclusively(), _collecting.seldom_collecting():
        from hilbertc.loading.loader import load_text

        return load_text(text, name, options)


def load_ipython_extension(shell: object) -> None:
    """Add the `%%hilbert` cell magic. IPython calls this for `%load_ext hilbertc`."""
    from hilbertc.tools.magic import register

    register(shell)
