"""The `%%hilbert` cell magic of IPython and Jupyter."""

import argparse
import os
import shlex
from functools import partial
from typing import Any, NoReturn

from IPython.core.error import UsageError

from hilbertc import loads
from hilbertc.diagnostics import CompileError, diagnostics_of, render
from hilbertc.loading.importing import is_model
from hilbertc.options import NAN_CHOICES, NAN_HELP, read_options
from hilbertc.target import TARGETS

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
    add = parser.add_argument
    add("name", nargs="?", help="define just this name, as the whole module")
    add(
        "--target",
        choices=TARGETS,
        default="numpy",
        help="numba runs it as machine code, and cuda on a GPU",
    )
    add(
        "--unroll",
        metavar="N|full",
        help="straight-line iterations for each trip of a counted loop",
    )
    add("--shape", action="append", default=[], metavar="NAME=AxB", help="pin a parameter's shape")
    add("-O", dest="level", type=int, choices=(0, 1), default=1, help="-O0 translates literally")
    add("--checked", action="store_true", help="also raise on a bad draw, expect or stuck loop")
    add("--nan", choices=NAN_CHOICES, default="propagate", help=NAN_HELP)
    add("-I", action="append", default=[], metavar="DIR", help="look here for modules")
    return parser


def _words(line: str) -> list[str]:
    """Split as a shell does, but keep backslashes. Outside Windows, one still escapes a space."""
    words = shlex.shlex(line if os.name == "nt" else line.replace("\\ ", "\0"), posix=True)
    words.whitespace_split, words.escape = True, ""
    return [word.replace("\0", " ") for word in words]


def _run_cell(shell: Any, line: str, cell: str) -> None:
    try:
        given = _parser().parse_args(_words(line))
        keywords = {
            "target": given.target,
            "unroll": given.unroll,
            "shape": given.shape,
            "optimise": given.level > 0,
            "checked": given.checked,
            "nan": given.nan,
            "include": given.I,
        }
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
