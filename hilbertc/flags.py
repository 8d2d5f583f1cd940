"""The flags that the command line and the cell magic share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from hilbertc.options import NAN_CHOICES
from hilbertc.target import TARGETS

_NAN_HELP = "raise stops where a NaN is first made, unless it is then dropped"


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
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
    add("--nan", choices=NAN_CHOICES, default="propagate", help=_NAN_HELP)
    add_folders(parser)


def add_folders(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-I", action="append", default=[], type=Path, metavar="DIR", help="look here for modules"
    )


def keywords_of(given: Namespace) -> dict[str, Any]:
    """Return the flags as `load` and `read_options` take them."""
    return {
        "target": given.target,
        "unroll": given.unroll,
        "shape": given.shape,
        "optimise": given.level > 0,
        "checked": given.checked,
        "nan": given.nan,
        "include": given.I,
    }
