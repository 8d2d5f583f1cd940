"""The regret of Thompson sampling levels off, while that of ε-greedy play keeps growing."""

import numpy as np
from plotting import blank, compiled, save

ODDS, PULLS, RUNS = np.linspace(0.1, 0.8, 10), 2000, 1000


def main() -> None:
    players = compiled("Thompson.hb")
    figure, pulls = blank(7, 3.8), np.arange(1, PULLS + 1)
    axes = figure.add_subplot()
    for name, play in (("ε-greedy", players.epsilon_greedy), ("Thompson", players.thompson)):
        regrets = play(ODDS, PULLS, np.arange(RUNS))  # one run for each seed
        print(f"{name} has a mean regret of {regrets[:, -1].mean():.1f} after {PULLS:,} pulls.")
        axes.plot(pulls, regrets.mean(0), label=name)
        axes.fill_between(pulls, *np.quantile(regrets, [0.1, 0.9], axis=0), alpha=0.25)
    axes.set(title=f"Regret on ten coins: the mean and the middle 80% of {RUNS:,} seeds")
    axes.set(xlabel="pulls", ylabel="total regret")
    axes.legend(loc="upper left")
    save(figure, "thompson")


if __name__ == "__main__":
    main()
