"""Rewrites the modules in tests/golden/. Run `make golden`, then read the diff."""

import re
import sys
from pathlib import Path

import black
from fuzz.running import without_runtime

from hilbertc import pipeline
from hilbertc.options import Options
from hilbertc.syntax.source import read_source

FOLDER = Path(__file__).resolve().parent / "golden"
SOURCE = FOLDER.parent.parent / "examples" / "Episodes.hb"
# The folder has a program of each shape.
GOLDEN = {
    FOLDER / f"{source.stem.lower()}_{target}.py": (source, Options(target, unroll=1))
    for source in sorted(FOLDER.glob("*.hb"))
    for target in ["numpy", "numba"]
} | {
    FOLDER / "episodes_numpy.py": (SOURCE, Options()),
    FOLDER / "episodes_pinned.py": (SOURCE, Options(shapes=(("tr", (4, 4)),))),
    FOLDER / "episodes_numba.py": (SOURCE, Options("numba", unroll=1)),
}
# black's style holds for a year. The `test` extra installs this one.
HAS_GOLDEN_STYLE = black.__version__.startswith("26.")
_IMPORTS = re.compile(
    r"^(?:import \S+(?: as \S+)?|from \S+ import (?:\([^)]*\)|.*))\n+", re.MULTILINE
)


def excerpt(source, options):
    """Return what is written for a program alone. The helpers and imports are the runtime's."""
    text = pipeline.compile_module(read_source(source), source.stem, source.parent, options)
    return _IMPORTS.sub("", without_runtime(text)).rstrip() + "\n"


if __name__ == "__main__":
    if not HAS_GOLDEN_STYLE:
        sys.exit(f"the golden files are in the style of black 26, not {black.__version__}")
    for path, arguments in GOLDEN.items():
        path.write_text(excerpt(*arguments), encoding="utf-8")
