"""Unrolling."""

import tempfile
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType

import measure
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from measure import EXAMPLES, Function, best_seconds, duration, python, race, size, table
from peers.rollouts import numpy_by_hand, workload

TURNS = (1, 10, 100, 1000)
EPISODES = 100
COLUMNS = ("file size", "compile", "import", "run")


@dataclass
class Cost:
    file_bytes: float
    compiling: float
    importing: float
    running: float = 0.0


def build(path: Path, *flags: str) -> tuple[Function, Cost]:
    """Compile Episodes.hb from the command line, and import it with no bytecode cached."""

    def imported() -> ModuleType:
        module = ModuleType(path.stem)
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
        return module

    compiled = partial(python, "-m", "hilbertc", EXAMPLES / "Episodes.hb", "-o", path, *flags)
    best = best_seconds({"compile": compiled, "import": imported}, rounds=3)
    return imported().episode_of, Cost(path.stat().st_size, best["compile"], best["import"])


def costs(folder: Path) -> dict[str, list[Cost]]:
    """Return each way's costs at each T. The default and the loop are one module for every T."""
    ways = {
        "default": build(folder / "default.py"),
        "loop": build(folder / "loop.py", "--unroll", "1"),
    }
    found: dict[str, list[Cost]] = {"full": [], "default": [], "loop": []}
    for turns in TURNS:
        ways["full"] = build(folder / f"full_{turns}.py", "--shape", f"tr={turns + 1}x4")
        functions = {"peer": numpy_by_hand} | {way: call for way, (call, _) in ways.items()}
        best = race(functions, *workload("lake", EPISODES, turns))
        for way, (_, cost) in ways.items():
            found[way].append(replace(cost, running=best[way]))
    return found


def plot(found: dict[str, list[Cost]]) -> None:
    figure = Figure(figsize=(11, 3), layout="constrained")
    titles = ("file size (kB)", "compile (s)", "import (ms)", f"run, {EPISODES} episodes (ms)")
    scales = (1e-3, 1, 1e3, 1e3)
    for column, axes in enumerate(figure.subplots(1, 4)):
        for (way, series), style in zip(found.items(), ("o-", "s--", "^:"), strict=True):
            values = [astuple(cost)[column] * scales[column] for cost in series]
            axes.loglog(TURNS, values, style, label=way, fillstyle="none")
        axes.set(title=titles[column], xlabel="turns, T")
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, high / 10), high * 1.2)  # a decade at least, so noise looks small
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    measure.pictures.mkdir(exist_ok=True)
    figure.savefig(measure.pictures / "unrolling.png", dpi=110)


def run() -> str:
    with tempfile.TemporaryDirectory() as folder:
        found = costs(Path(folder))
    plot(found)
    rows = [
        (way, f"{turns:,}", size(cost.file_bytes), *map(duration, astuple(cost)[1:]))
        for way, series in found.items()
        for turns, cost in zip(TURNS, series, strict=True)
    ]
    return table(rows, ("way", "T", *COLUMNS))
