"""Time a first answer, from `import hilbertc` to the results. Each needs a new process.

The file that is named holds a pickled list of calls, and is left with the seconds and results.
"""

import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy  # noqa: F401 (the clock starts with NumPy imported)


def main(file: Path) -> None:
    calls = pickle.loads(file.read_bytes())
    began = time.perf_counter()
    import hilbertc

    modules: dict[Path, Any] = {}
    results = []
    for program, doorway, arguments in calls:
        if program not in modules:
            modules[program] = hilbertc.load(program, target="numba")
        results.append(getattr(modules[program], doorway)(*arguments))
    file.write_bytes(pickle.dumps((time.perf_counter() - began, results)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
