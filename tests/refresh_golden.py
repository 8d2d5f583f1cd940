"""Rewrites the modules in tests/golden/. Run `make golden`, then read the diff."""

import ast
import sys
from pathlib import Path

import black

from hilbertc import pipeline
from hilbertc.cli import main
from hilbertc.options import Options
from hilbertc.syntax.source import read_source

TESTS = Path(__file__).resolve().parent
SOURCE = TESTS.parent / "examples" / "Episodes.hb"
GOLDEN = {
    TESTS / "golden" / "episodes_numpy.py": [],
    TESTS / "golden" / "episodes_pinned.py": ["--shape", "tr=4x4"],
}
# For these programs, one of each shape, only what was written for them is kept.
EXCERPTS = {
    source.with_name(f"{source.stem.lower()}_{target}.py"): (source, target)
    for source in sorted((TESTS / "golden").glob("*.hb"))
    for target in ["numpy", "numba"]
} | {TESTS / "golden" / "episodes_numba.py": (SOURCE, "numba")}
# black's style holds for a year. The `test` extra installs this one.
HAS_GOLDEN_STYLE = black.__version__.startswith("26.")


def excerpt(source, target):
    """Return a program's module without its head, and without the helpers that all may hold."""
    options = Options(target=target, unroll=1)
    text = pipeline.compile_module(read_source(source), source.stem, source.parent, options)
    runtime = (TESTS.parent / "templates" / "runtime").rglob("*.py")
    helpers = {
        getattr(x, "name", "") for path in runtime for x in ast.parse(path.read_bytes()).body
    }
    # The one `if` gives the kernels their launchers.
    body = ast.parse(text).body
    own = [x for x in body if getattr(x, "name", "") not in helpers or isinstance(x, ast.If)]
    lines = text.splitlines(keepends=True)
    starts = [min(y.lineno for y in (x, *getattr(x, "decorator_list", ()))) - 1 for x in own]
    return "\n\n".join("".join(lines[at : x.end_lineno]) for at, x in zip(starts, own, strict=True))


if __name__ == "__main__":
    if not HAS_GOLDEN_STYLE:
        sys.exit(f"the golden files are in the style of black 26, not {black.__version__}")
    for path, arguments in EXCERPTS.items():
        path.write_text(excerpt(*arguments), encoding="utf-8")
    sys.exit(max(main([str(SOURCE), "-o", str(path), *flags]) for path, flags in GOLDEN.items()))
