"""What these examples share: compile for the target on the command line, and save a picture."""

import argparse
from pathlib import Path
from types import ModuleType

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

import hilbertc


def _options(target: str = "numpy") -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run an example, and draw its result.")
    parser.add_argument("--target", choices=("numpy", "numba", "cuda"), default=target)
    parser.add_argument("--out", type=Path, default=Path("build"), help="the picture's folder")
    return parser.parse_args()


def compiled(file: str, target: str = "numpy") -> ModuleType:
    """Compile a file, for this target unless the command line names another."""
    return hilbertc.load(Path(__file__).with_name(file), target=_options(target).target)


def blank(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def learning_curves(axes: Axes, runs: NDArray[np.float64], limit: float, label: str) -> None:
    """Draw each run faintly, their median boldly, and a dashed line at what they can reach."""
    axes.plot(runs.T, color="C0", alpha=0.25, linewidth=1)
    axes.plot(np.median(runs, 0), color="C0", linewidth=2, label=f"median of {len(runs)} runs")
    axes.axhline(limit, color="black", linestyle="--", linewidth=1, label=label)


def save(figure: Figure, name: str) -> None:
    path = _options().out / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
    print(f"Drew {path}")
