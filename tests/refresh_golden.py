"""Rewrites tests/golden/ from examples/Episodes.hb. Run `make golden`, then read the diff."""

import sys
from pathlib import Path

import black

from hilbertc.cli import main

TESTS = Path(__file__).resolve().parent
SOURCE = TESTS.parent / "examples" / "Episodes.hb"
GOLDEN = {
    TESTS / "golden" / "episodes_numpy.py": [],
    TESTS / "golden" / "episodes_numba.py": ["--target", "numba"],
    TESTS / "golden" / "episodes_pinned.py": ["--shape", "tr=4x4"],
}
# black's style holds for a year. The `test` extra installs this one.
HAS_GOLDEN_STYLE = black.__version__.startswith("26.")

if __name__ == "__main__":
    if not HAS_GOLDEN_STYLE:
        sys.exit(f"the golden files are in the style of black 26, not {black.__version__}")
    sys.exit(max(main([str(SOURCE), "-o", str(path), *flags]) for path, flags in GOLDEN.items()))
