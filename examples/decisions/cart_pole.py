"""REINFORCE with a small network and Adam on CartPole. A vector of seeds gives one run each."""

import numpy as np
from plotting import blank, compiled, learning_curves, save

RUNS, UPDATES, LONGEST = 5, 60, 200


def main() -> None:
    lengths = compiled("CartPole.hb").learned(UPDATES, np.arange(RUNS))
    median = np.median(lengths, 0)
    print(f"The pole stays up for {median[0]:.0f} steps at first, and {median[-1]:.0f} at last.")

    figure = blank(7, 3.8)
    axes = figure.add_subplot()
    learning_curves(axes, lengths, LONGEST, "time limit")
    axes.set(title="REINFORCE on CartPole")
    axes.set(xlabel="updates, of 16 episodes each", ylabel="mean length of an episode")
    axes.legend(loc="lower right")
    save(figure, "cart_pole")


if __name__ == "__main__":
    main()
