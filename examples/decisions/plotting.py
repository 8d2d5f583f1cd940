"""What these examples share: compile for the target on the command line, and save a picture."""

import argparse
from pathlib import Path
from types import ModuleType

from matplotlib.figure import Figure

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


def save(figure: Figure, name: str) -> None:
    path = _options().out / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
    print(f"Drew {path}")
