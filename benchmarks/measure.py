"""Timing and reporting, shared by the suites."""

import importlib.metadata
import math
import os
import platform
import re
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "benchmarks" / "programs"

# Where a suite saves a plot: benchmarks/ under --write.
pictures = ROOT / "build"

Row = Sequence[str]
Function = Callable[..., Any]


def assert_same(actual: Any, expected: Any, name: str, rtol: float = 0.0) -> None:
    """Compare arrays or nests of them, bit for bit unless `rtol` is given."""
    if isinstance(expected, dict):
        actual, expected = tuple(actual[key] for key in expected), tuple(expected.values())
    if isinstance(expected, tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, name, rtol)
    elif np.shape(actual) != np.shape(expected):
        raise AssertionError(f"{name} gives shape {np.shape(actual)}, not {np.shape(expected)}")
    elif not np.array_equal(actual, expected):
        np.testing.assert_allclose(actual, expected, rtol, rtol, err_msg=f"{name} disagrees")


def race(
    functions: Mapping[str, Function],
    *args: Any,
    rtol: float = 0.0,
    rounds: int = 7,
    unchecked: Iterable[str] = (),
) -> dict[str, float]:
    """Check that the functions agree on `args`, then return each one's best seconds a call."""
    first, *others = (name for name in functions if name not in unchecked)
    expected = functions[first](*args)
    for name in others:
        assert_same(functions[name](*args), expected, name, rtol)
    del expected
    return best_seconds(functions, *args, rounds=rounds)


def _wait_for_idle_threads() -> None:
    """Let the last contender's threads go to sleep. Those of BLAS spin for about 0.1 s."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


def best_seconds(
    functions: Mapping[str, Function], *args: Any, rounds: int = 7
) -> dict[str, float]:
    """Time the functions in turn, so that a noisy machine slows them alike.

    A quick function is called for about 20 ms a round. One that has used 4 s sits out the others.
    """
    best, spent = dict.fromkeys(functions, math.inf), dict.fromkeys(functions, 0.0)
    for turn in range(rounds):
        for name, function in functions.items():
            if turn >= 2 and spent[name] > 4:
                continue
            calls = max(1, int(0.02 / best[name]))
            _wait_for_idle_threads()
            began = time.perf_counter()
            for _ in range(calls):
                function(*args)
            seconds = time.perf_counter() - began
            best[name], spent[name] = min(best[name], seconds / calls), spent[name] + seconds
    return best


def peak_bytes(function: Function, *args: Any) -> int:
    """Return the most that a call holds at once, its result included and its arguments not."""
    function(*args)
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def python(*words: str | Path, cwd: str | Path | None = None) -> str:
    """Run a fresh Python process and return what it prints."""
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def figure(value: float) -> str:
    """Round to three significant digits, or to a whole number from 100 up."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, scale = next((each for each in units if seconds >= each[1]), units[-1])
    return f"{figure(seconds / scale)} {unit}"


def size(count: float) -> str:
    return f"{figure(count / 1e6)} MB" if count >= 1e6 else f"{figure(count / 1e3)} kB"


def faster(case: str, peer: str, ours: float, theirs: float, at_least: float | None = None) -> Row:
    """Return a row that says how many times faster we are. Times are in seconds."""
    ratio = theirs / ours
    goal = ("", "") if at_least is None else (f"≥ {at_least:g}", verdict(ratio >= at_least))
    return case, duration(ours), peer, duration(theirs), f"{figure(ratio)}× the speed", *goal


def within(
    case: str,
    peer: str,
    ours: float,
    theirs: float,
    at_most: float | None = None,
    unit: Callable[[float], str] = duration,
) -> Row:
    """Return a row that says how many times the peer's cost ours is."""
    ratio = ours / theirs
    goal = ("", "") if at_most is None else (f"≤ {at_most:g}", verdict(ratio <= at_most))
    return case, unit(ours), peer, unit(theirs), f"{figure(ratio)}× the cost", *goal


def under(case: str, ours: float, limit: float) -> Row:
    """Return a row for a time that has a limit and no peer."""
    return case, duration(ours), "", "", "", f"< {duration(limit)}", verdict(ours < limit)


def verdict(met: bool) -> str:
    return "met" if met else "**MISSED**"


def table(
    rows: Iterable[Row],
    header: Row = ("case", "ours", "against", "theirs", "ratio", "target", "verdict"),
) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def fill(page: Path, name: str, text: str) -> None:
    """Put text between `<!-- bench:NAME -->` and `<!-- /bench -->` in a page."""
    between = f"(?s)(?<=<!-- bench:{name} -->).*?(?=<!-- /bench -->)"
    filled = re.sub(between, lambda _: f"\n{text}\n", page.read_text(encoding="utf-8"))
    page.write_text(filled, encoding="utf-8")


def machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = found[1]
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count()
    versions = [f"Python {platform.python_version()}"]
    for name in ("NumPy", "llvmlite", "Numba", "JAX"):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{name} {importlib.metadata.version(name)}")
    return f"{processor}, {cores} cores, {platform.system()}; {', '.join(versions)}."
