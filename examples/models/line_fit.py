"""Fit a line to noisy points, then refit it to resamples of them in one batched call."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import hilbertc


def points(count: int = 200) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return points scattered about y = 3 + t / 2."""
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 10, count)
    return t, 3 + t / 2 + rng.normal(0, 0.4, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=("numpy", "numba"), default="numpy")
    fit = hilbertc.load(Path(__file__).with_name("LineFit.hb"), target=parser.parse_args().target)

    t, y = points()
    intercept, slope, explained = fit.line(t, y)
    print(f"y = {intercept:.3f} + {slope:.3f} t explains {explained:.1%} of the variance.")

    resamples = np.random.default_rng(1).integers(len(t), size=(2_000, len(t)))
    _, slopes, _ = fit.line(t[resamples], y[resamples])
    low, high = np.quantile(slopes, [0.025, 0.975])
    print(f"95% of {len(slopes):,} resamples have a slope from {low:.3f} to {high:.3f}.")

    np.testing.assert_allclose([slope, intercept], np.polyfit(t, y, 1), rtol=1e-10)
    print("NumPy agrees.")


if __name__ == "__main__":
    main()
