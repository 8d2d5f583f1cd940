"""The `%%hilbert` cell magic of IPython and Jupyter."""

import argparse
import os
import shlex
from functools import partial
from typing import Any, NoReturn

from IPython.core.error import UsageError

from hilbertc import loads
from hilbertc.diagnostics import CompileError, diagnostics_of, render
from hilbertc.flags import add_flags, keywords_of
from hilbertc.loading.importing import is_model
from hilbertc.options import read_options

_UNNAMED = "Cell"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def register(shell: Any) -> None:
    magic = partial(_run_cell, shell)
    magic.__doc__ = _parser().format_help()
    shell.register_magic_function(magic, "cell", "hilbert")


def _parser() -> _Parser:
    parser = _Parser(
        "%%hilbert",
        description="Compile the cell as Hilbert, and define its doorways in the notebook.",
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("name", nargs="?", help="define just this name, as the whole module")
    add_flags(parser)
    return parser


def _words(line: str) -> list[str]:
    """Split as a shell does, but keep backslashes. Outside Windows, one still escapes a space."""
    words = shlex.shlex(line if os.name == "nt" else line.replace("\\ ", "\0"), posix=True)
    words.whitespace_split, words.escape = True, ""
    return [word.replace("\0", " ") for word in words]


def _run_cell(shell: Any, line: str, cell: str) -> None:
    try:
        given = _parser().parse_args(_words(line))
        keywords = keywords_of(given)
        read_options(**keywords)
    except ValueError as failure:
        raise UsageError(str(failure)) from None
    if given.name is not None and not given.name.isidentifier():
        raise UsageError(f"the module needs a Python name, not {given.name!r}")
    try:
        # The first line stands for the magic's own, so that errors count lines as the editor does.
        module = loads(f"\n{cell}", given.name or _UNNAMED, **keywords)
    except CompileError as failure:
        shown = [
            render(each, shell.colors.lower() != "nocolor") for each in diagnostics_of(failure)
        ]
        vars(failure)["_render_traceback_"] = lambda: ["\n\n".join(shown)]
        raise
    if given.name:
        shell.push({given.name: module})
    else:
        names = {name: getattr(module, name) for name in module.__all__}
        if not is_model(names.get(_UNNAMED)):  # the class of the cell's doorways adds nothing
            names.pop(_UNNAMED, None)
        shell.push(names)
