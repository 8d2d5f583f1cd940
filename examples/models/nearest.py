"""Tell three noisy spirals apart by nearest neighbours, trying several k in one batched call."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import hilbertc

CLASSES = np.arange(3)


def spirals(count: int, seed: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return points in the plane, and the arm that each lies on."""
    rng = np.random.default_rng(seed)
    arms, radius = rng.choice(CLASSES, count), rng.uniform(0.1, 1, count)
    angle = 2 * np.pi * (radius + arms / len(CLASSES))
    exact = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return exact + rng.normal(0, 0.08, exact.shape), arms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=("numpy", "numba"), default="numpy")
    knn = hilbertc.load(Path(__file__).with_name("Nearest.hb"), target=parser.parse_args().target)

    (x, labels), (z, truth) = spirals(600, seed=0), spirals(300, seed=1)
    ks = [1, 5, 15, 75, 300]
    scores = knn.accuracy(z, truth, x, labels, CLASSES, ks)
    for k, score in zip(ks, scores, strict=True):
        print(f"k = {k:3}: {score:.1%} of unseen points are right.")

    best = ks[scores.argmax()]
    order = ((z[:, None] - x) ** 2).sum(-1).argsort(kind="stable")
    expected = [np.bincount(labels[ids]).argmax() for ids in order[:, :best]]
    np.testing.assert_array_equal(knn.predicted(z, x, labels, CLASSES, best), expected)
    print("NumPy agrees.")


if __name__ == "__main__":
    main()
