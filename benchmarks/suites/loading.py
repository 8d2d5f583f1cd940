"""Loading from the cache."""

import os
import tempfile
from functools import partial

from measure import EXAMPLES, Row, duration, python, table, under

# The clock starts once NumPy is imported, and stops before the first call.
LOAD = """
import sys, time, numpy
began = time.perf_counter()
import hilbertc
episodes = hilbertc.load(sys.argv[1], target=sys.argv[2])
seconds = time.perf_counter() - began
assert episodes.sampled_index([0.2, 0.5, 0.3], 0.6) == 1
print(seconds)
"""


def run() -> str:
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HILBERT_CACHE"] = folder
        for target in ("numpy", "numba"):
            load = partial(python, "-c", LOAD, EXAMPLES / "Episodes.hb", target)
            cold, warm = float(load()), min(float(load()) for _ in range(7))
            label = f"warm `load`, {target}"
            rows.append((f"first `load`, {target}", duration(cold), "", ""))
            rows.append((label, duration(warm), *under(label, warm, 0.3)[-2:]))
    return table(rows, ("case", "time above importing NumPy", "target", "verdict"))
