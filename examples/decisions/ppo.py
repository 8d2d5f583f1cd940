"""PPO on CartPole. A vector of seeds trains one agent for each, in one call."""

import numpy as np
from plotting import blank, compiled, save

RUNS, UPDATES, WINDOW = 32, 100, 10
STEPS = 512


def main() -> None:
    ended = compiled("Ppo.hb").trained(UPDATES, np.arange(RUNS))["ended"]
    recent = np.lib.stride_tricks.sliding_window_view(ended, WINDOW, axis=1)
    lengths = STEPS / recent.mean(-1)
    low, median, high = np.quantile(lengths, [0.25, 0.5, 0.75], axis=0)
    print(f"An episode takes {median[0]:.0f} steps at first, and {median[-1]:.0f} at last.")

    figure, steps = blank(7, 3.8), STEPS * np.arange(WINDOW, UPDATES + 1)
    axes = figure.add_subplot()
    axes.fill_between(steps, low, high, alpha=0.25, label="the middle half")
    axes.plot(steps, median, linewidth=2, label=f"median of {RUNS} runs")
    axes.set(title="PPO on CartPole", xlabel="steps of experience")
    axes.set(ylabel=f"steps for each ending, in {WINDOW} updates")
    axes.legend(loc="lower right")
    save(figure, "ppo")


if __name__ == "__main__":
    main()
