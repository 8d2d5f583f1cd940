"""Find the best of ten noisy arms, one pull at a time."""

from pathlib import Path

import numpy as np

import hilbertc

ARMS, EPS, PULLS = 10, 0.1, 2_000


def main() -> None:
    player = hilbertc.load(Path(__file__).with_name("Bandit.hb")).Bandit(ARMS, EPS)
    rng = np.random.default_rng(0)
    means = rng.normal(size=ARMS)
    arms, rewards = [], []
    for u, noise in zip(rng.random(PULLS), rng.normal(size=PULLS), strict=True):
        arms.append(player.Choice(u))
        rewards.append(means[arms[-1]] + noise)
        player.Train(arms[-1:], rewards[-1:])

    best = means.argmax()
    print(f"Arm {best} is the best, and got {player.Pulls[best] / PULLS:.0%} of the pulls.")
    print(f"It pays {means[best]:.2f} on average, and is valued at {player.Values()[best]:.2f}.")

    np.testing.assert_allclose(player.Values(), np.bincount(arms, rewards) / np.bincount(arms))
    print("NumPy agrees.")


if __name__ == "__main__":
    main()
