"""Rewrites tests/golden/ from examples/Episodes.hb. Run `make golden`, then read the diff."""

import sys
from pathlib import Path

from hilbertc.cli import main

TESTS = Path(__file__).resolve().parent
SOURCE = TESTS.parent / "examples" / "Episodes.hb"
GOLDEN = {
    TESTS / "golden" / "episodes_numpy.py": [],
    TESTS / "golden" / "episodes_numba.py": ["--target", "numba"],
    TESTS / "golden" / "episodes_pinned.py": ["--shape", "tr=4x4"],
}

if __name__ == "__main__":
    sys.exit(max(main([str(SOURCE), "-o", str(path), *flags]) for path, flags in GOLDEN.items()))
