"""Teach a small network exclusive or, beside the same descent in plain NumPy."""

from pathlib import Path

import numpy as np

import hilbertc

X = np.array([[0.0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]])  # the last column is the bias
Y = np.array([[0.0], [1], [1], [0]])
RATE, STEPS = 0.2, 1_000


def main() -> None:
    network = hilbertc.load(Path(__file__).with_name("Xor.hb")).Network(3, 8, seed=0)
    w1, w2, before = network.W1, network.W2, network.Loss(X, Y)
    for _ in range(STEPS):
        network.Train(X, Y, RATE)
        hidden = np.maximum(X @ w1, 0)
        errors = (hidden @ w2 - Y) / len(X)
        w1, w2 = w1 - RATE * X.T @ (errors @ w2.T * (hidden > 0)), w2 - RATE * hidden.T @ errors

    print(f"The loss fell from {before:.3f} to {network.Loss(X, Y):.3f}.")
    print("Predictions:", *(f"{abs(y):.2f}" for y in network.Predict(X)[:, 0]))
    np.testing.assert_allclose(network.W1, w1, atol=1e-10)
    np.testing.assert_allclose(network.W2, w2, atol=1e-10)
    print("NumPy agrees.")


if __name__ == "__main__":
    main()
