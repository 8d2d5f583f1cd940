"""When to turn customers away from a queue, for the most reward a step in the long run."""

import numpy as np
from plotting import blank, compiled, save

ROOM, FEE = 30, 60


def main() -> None:
    solved, arrivals = compiled("Admission.hb").solved, np.linspace(0.3, 0.7, 17)
    gain, limit = solved(ROOM, 0.45, FEE)
    print(f"Admit while fewer than {limit} wait, and earn {gain:.6f} a step.")
    gains, limits = np.transpose([solved(ROOM, each, FEE) for each in arrivals])

    figure = blank(9.6, 3.5)
    left, right = (figure.add_subplot(1, 2, at) for at in (1, 2))
    left.plot(arrivals, gains)
    left.set(title="Reward a step", xlabel="chance that a step is an arrival")
    right.step(arrivals, limits, where="mid")
    right.set(title="Longest queue allowed", xlabel="chance that a step is an arrival")
    save(figure, "admission")


if __name__ == "__main__":
    main()
