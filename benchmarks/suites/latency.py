"""Compiling, starting and small calls."""

import signal
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial

import numpy as np
from measure import EXAMPLES, assert_same, best_seconds, duration, python, table, under

import hilbertc

SOURCE = EXAMPLES / "Episodes.hb"

# Two states. Action 0 stays and action 1 moves; staying in state 1 pays 1.
WORLD = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [[0, 0], [1, 0]], [[0, 1], [1, 0]]
ARGUMENTS = (*WORLD, [[0.5, 0.5]] * 3, [[0] * 4] * 4)
EPISODE = [[0, 1, 0, 1], [1, 0, 1, 1], [1, 0, 1, 1], [1, 0, 0, 0]]
FIRST_RESULT = f"import episodes; assert episodes.episode_of{ARGUMENTS}.tolist() == {EPISODE}"

ENDLESS = """
def circled(goal, x) ≔ if x = goal then x else circled(goal, mod(x + 1, 7))
fn sought(goal) ↦ circled(goal, 0)
"""


def ctrl_c(target: str) -> float:
    """Return the seconds from SIGINT to `KeyboardInterrupt`, in a batch of endless loops."""
    sought = hilbertc.loads(ENDLESS, target=target).sought
    assert sought(1) == 1
    sent = []

    def press() -> None:
        sent.append(time.perf_counter())
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, press).start()
    with suppress(KeyboardInterrupt):
        sought(np.full(100, -1))
    return time.perf_counter() - sent[0]


def run() -> str:
    rows = []
    for target in ("numpy", "numba"):
        with tempfile.TemporaryDirectory() as folder:
            compile_it = partial(python, "-m", "hilbertc", SOURCE, "--target", target, "-o", folder)
            start_it = partial(python, "-c", FIRST_RESULT, cwd=folder)
            compiling = best_seconds({"": compile_it}, rounds=3)[""]
            first = best_seconds({"": start_it}, rounds=1)[""]
            second = best_seconds({"": start_it}, rounds=3)[""]
        episode_of = hilbertc.load(SOURCE, target=target).episode_of
        arrays = [np.array(each, float) for each in ARGUMENTS]
        assert_same(episode_of(*arrays), EPISODE, target)
        call = best_seconds({"": episode_of}, *arrays)[""]
        for case, seconds, limit in [
            ("`hilbertc Episodes.hb`", compiling, 2),
            ("first process, start to first result", first, None),
            ("second process, start to first result", second, 1.5),
            ("a three-turn episode", call, 100e-6 if target == "numba" else None),
            ("Ctrl-C stops a call", ctrl_c(target), 1),
        ]:
            label = f"{case}, {target}"
            goal = under(label, seconds, limit)[-2:] if limit else ("", "")
            rows.append((label, duration(seconds), *goal))
    return table(rows, ("case", "time", "target", "verdict"))
