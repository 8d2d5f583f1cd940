"""Mountain Car with tile coding, at three step sizes."""

import numpy as np
from plotting import blank, compiled, save

RATES, EPISODES, RUNS = [0.1, 0.2, 0.5], 200, 20


def main() -> None:
    car = compiled("MountainCar.hb")
    # Batch axes [3, 1] against [RUNS] try each rate with every seed.
    weights, lengths = car.learned(np.c_[RATES], EPISODES, np.arange(RUNS))
    figure = blank(9, 3.8)
    curves, valley = figure.subplots(1, 2)
    for rate, mean in zip(RATES, lengths.mean(1), strict=True):
        print(f"At rate {rate}, the last ten episodes take {mean[-10:].mean():.0f} steps each.")
        curves.semilogy(np.arange(1, EPISODES + 1), mean, label=f"rate {rate}")
    curves.set(title=f"Steps to the goal, averaged over {RUNS} seeds", xlabel="episode")
    curves.legend()

    positions, speeds = np.linspace(-1.2, 0.5, 100), np.linspace(-0.07, 0.07, 100)
    to_go = car.steps_to_go(weights[-1, 0], positions, speeds)
    figure.colorbar(valley.pcolormesh(positions, speeds, to_go.T))
    valley.set(title="Steps that one learner expects to need", xlabel="position", ylabel="speed")
    save(figure, "mountain_car")


if __name__ == "__main__":
    main()
