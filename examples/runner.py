"""What every runner does: compile for the target on its command line, and check the result."""

import argparse
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import hilbertc


def compiled(file: str) -> ModuleType:
    parser = argparse.ArgumentParser(description=f"Run {file}, and check it against plain Python.")
    parser.add_argument("--target", choices=("numpy", "numba"), default="numpy")
    return hilbertc.load(Path(__file__).with_name(file), target=parser.parse_args().target)


def check(results: tuple[Any, ...], expected: tuple[Any, ...], rtol: float = 0.0) -> None:
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=rtol)
    print("A plain Python loop agrees", "to rounding." if rtol else "bit for bit.")
