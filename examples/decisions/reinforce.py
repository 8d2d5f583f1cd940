"""REINFORCE on a lake that is not slippery, judged by the exact value of each policy on the way."""

import gymnasium
import numpy as np
from plotting import blank, compiled, learning_curves, save

from hilbertc.interop import from_gymnasium

RUNS, UPDATES, STEPS = 20, 80, 100
# The goal is six moves away, and only the last one pays.
OPTIMUM = 0.95**5


def main() -> None:
    reinforce = compiled("Reinforce.hb")
    world = from_gymnasium(gymnasium.make("FrozenLake-v1", is_slippery=False))
    draws = np.random.default_rng(0).random((RUNS, UPDATES, STEPS, 2))
    values = reinforce.worth(*world, reinforce.learned(*world, np.zeros((16, 4)), draws))
    median = np.median(values, 0)
    print(f"The median value rises from {median[0]:.2f} to {median[-1]:.2f}, of {OPTIMUM:.2f}.")

    figure = blank(7, 3.8)
    axes = figure.add_subplot()
    learning_curves(axes, values, OPTIMUM, "optimal")
    axes.set(title="REINFORCE on FrozenLake, not slippery")
    axes.set(xlabel=f"updates, of {STEPS} steps each", ylabel="value of the start")
    axes.legend(loc="center right")
    save(figure, "reinforce")


if __name__ == "__main__":
    main()
