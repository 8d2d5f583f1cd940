"""Is a patient policy better than a hasty one? Playing both on the same draws tells sooner."""

import gymnasium
import numpy as np
from plotting import blank, compiled, save

from hilbertc.interop import from_gymnasium

EPISODES, TURNS = 4000, 500
DISCOUNTS = [0.99, 0.9]


def main() -> None:
    comparison, world = compiled("Comparison.hb"), from_gymnasium(gymnasium.make("FrozenLake-v1"))
    policies = comparison.policy_for(*world, DISCOUNTS)
    exact = np.subtract(*comparison.expected(*world, policies))
    draws, other_draws = np.random.default_rng(0).random((2, EPISODES, TURNS, 2))
    # Batch axes [2, 1] against [EPISODES] play each policy on every set of draws.
    patient, hasty = comparison.played(*world, policies[:, None], draws)
    apart = comparison.played(*world, policies[1], other_draws)

    figure, counts = blank(7, 3.8), np.arange(1, EPISODES + 1)
    axes = figure.add_subplot()
    for name, gaps in (("different", patient - apart), ("the same", patient - hasty)):
        mean = gaps.cumsum() / counts
        error = 1.96 * np.sqrt(((gaps**2).cumsum() / counts - mean**2) / np.maximum(counts - 1, 1))
        print(f"On {name} draws, patience gains {mean[-1]:.3f} ± {error[-1]:.3f}.")
        axes.plot(counts, mean, linewidth=1, label=f"{name} draws")
        axes.fill_between(counts, mean - error, mean + error, alpha=0.25)
    print(f"The exact gain is {exact:.3f}.")
    axes.axhline(exact, color="black", linestyle="--", linewidth=1, label="exact")
    axes.set(title="Gain from patience on FrozenLake, with 95% confidence intervals")
    axes.set(
        xlabel="episodes", ylabel="chance of the goal", xlim=(50, EPISODES), ylim=(-0.05, 0.15)
    )
    axes.legend()
    save(figure, "comparison")


if __name__ == "__main__":
    main()
