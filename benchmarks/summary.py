"""The manual's table and plot of ratios, made from the full tables so that they cannot differ."""

import re
from typing import NamedTuple

from matplotlib.figure import Figure
from measure import ROOT, fill, table
from one_core import MEAN


class Line(NamedTuple):
    """`case` and `against` are patterns for the rows of the `suites` that it sums up."""

    work: str
    peer: str
    suites: str
    case: str
    against: str
    is_headline: bool = False  # whether the README shows it


_HAND = "Numba by hand"
_PEERS = f"{_HAND}|JAX|NumPy|SciPy|quantecon"
LINES = [
    Line(
        "Simulating many episodes", _HAND, "jobs rollouts_numba", "Monte|Restock|.*Episodes", _HAND
    ),
    Line("Many learners, from seeds", _HAND, "jobs", "Thompson", _HAND),
    Line(
        "One long run of a learner or filter",
        _HAND,
        "jobs loops",
        r"(?!Sav|Per|Res|Tho|Mon|Spa)",
        _HAND,
    ),
    Line("Bellman backups from formulas", _HAND, "jobs", "Savings|Perishable", _HAND),
    Line("Value iteration on lists of outcomes", _HAND, "jobs", "Sparse", _HAND),
    Line("Other sums and maxima", _HAND, "map_reduce", "", "a threaded loop"),
    Line(
        "Solving sparse worlds", "quantecon", "worlds", "`optimum`, (?!dense).*numba", "modified.*"
    ),
    Line("Solving dense worlds", "quantecon", "worlds", "`optimum`, dense.*numba", "modified.*"),
    Line("Gradients through a loop", "an adjoint by hand", "derivatives", "", "the adjoint.*"),
    Line("Gradients through a loop", "JAX", "derivatives", "Choices|Hidden", "JAX"),
    Line("A dense network's gradient", "JAX", "derivatives", "network.*numba", "JAX"),
    Line(
        "Whole research jobs, one core",
        "Numba, JAX and others",
        "research",
        r".*\.hb",
        _PEERS,
        True,
    ),
    Line("Their geometric mean", "the same", "research", MEAN, "the peers", True),
    Line("Textbook jobs, one core", _HAND, "textbook", "", _HAND),
    Line("The geometric mean of the textbook jobs", _HAND, "textbook", MEAN, "the peers"),
    Line(
        "The first answer, compiling included", _HAND, "first_answers", r"the \d+ jobs", _HAND, True
    ),
]


def speeds(line: Line, page: str) -> list[float]:
    """Return how many times the peer's speed ours is, in each of a line's rows."""
    found = []
    for suite in line.suites.split():
        text = page.partition(f"<!-- bench:{suite} -->")[2].partition("<!-- /bench -->")[0]
        rows = re.findall(r"(?m)^\| (.*?) \| .*? \| (.*?) \| .*? \| ([\d.,]+)× the (\w+)", text)
        for case, against, figure, kind in rows:
            if re.match(line.case, case) and re.fullmatch(line.against, against):
                ratio = float(figure.replace(",", ""))
                found.append(ratio if kind == "speed" else 1 / ratio)
    return found


def spread(ratios: list[float]) -> str:
    ends = (f"{x:.0f}" if x >= 10 else f"{x:.1f}" for x in (min(ratios), max(ratios)))
    return " to ".join(dict.fromkeys(ends)) + "×"


def plot(found: dict[Line, list[float]]) -> None:
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for at, ratios in enumerate(found.values()):
        axes.plot([min(ratios), max(ratios)], [at, at], color="0.8", linewidth=6, zorder=1)
        axes.scatter(ratios, [at] * len(ratios), s=22, color="C0")
    axes.set_yticks(range(len(found)), [f"{line.work}, against {line.peer}" for line in found])
    axes.axvline(1, color="0.2", linewidth=1)
    axes.set(xscale="log", xlabel="times the peer's speed; each dot is one benchmark")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.invert_yaxis()
    axes.grid(axis="x", which="both", alpha=0.2)
    figure.savefig(ROOT / "docs" / "speed.png", dpi=110)


def write(page: str) -> None:
    found = {line: ratios for line in LINES if (ratios := speeds(line, page))}
    rows = {line: (line.work, line.peer, spread(ratios)) for line, ratios in found.items()}
    header = "work", "against", "our speed"
    fill(ROOT / "docs" / "performance.md", "summary", table(rows.values(), header))
    headlines = [row for line, row in rows.items() if line.is_headline]
    fill(ROOT / "README.md", "headline", table(headlines, header))
    plot(found)
