"""Q-learning against SARSA on the cliff (Sutton and Barto, example 6.6), in one batched call."""

import gymnasium
import numpy as np
from numpy.typing import NDArray
from plotting import blank, compiled, save

from hilbertc.interop import from_gymnasium

RUNS, STEPS, EPISODES, START = 100, 10_000, 250, 36


def episode_totals(rewards: NDArray[np.float64], done: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return [runs, episodes]: the total reward of each of the first episodes."""
    finished = min(EPISODES, done.sum(-1).min())
    paid = [run.cumsum()[ends][:finished] for run, ends in zip(rewards, done, strict=True)]
    return np.diff(paid, prepend=0)


def main() -> None:
    world = from_gymnasium(gymnasium.make("CliffWalking-v1"))
    draws = np.random.default_rng(0).random((RUNS, STEPS, 2))
    results = compiled("Cliff.hb").learned(*world, np.zeros((48, 4)), draws, START)

    figure = blank(7, 3.8)
    axes = figure.add_subplot()
    for name, (_, rewards, done) in zip(("Q-learning", "SARSA"), results, strict=True):
        mean = episode_totals(rewards, done).mean(0)
        print(f"{name} earns {mean[-100:].mean():.0f} an episode, once it has learnt.")
        axes.plot(np.arange(1, len(mean) + 1), mean, linewidth=1, label=name)
    axes.set(title=f"Reward while learning, mean of {RUNS} runs", ylim=(-120, 0))
    axes.set(xlabel="episode", ylabel="total reward")
    axes.legend(loc="lower right")
    save(figure, "cliff")


if __name__ == "__main__":
    main()
