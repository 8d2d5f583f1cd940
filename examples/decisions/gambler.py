"""The gambler's best stakes (Sutton and Barto, example 4.3)."""

import numpy as np
from numpy.typing import NDArray
from plotting import blank, compiled, save

GOAL, HEADS = 100, 0.4


def tables() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """An action is a stake, and a reward of -inf forbids one. Reaching the goal pays 1."""
    r = np.full((GOAL + 1, GOAL // 2 + 1), -np.inf)
    p = np.zeros((*r.shape, GOAL + 1))
    for capital in range(1, GOAL):
        for stake in range(1, min(capital, GOAL - capital) + 1):
            p[capital, stake, [capital + stake, capital - stake]] = HEADS, 1 - HEADS
            r[capital, stake] = HEADS * (capital + stake == GOAL)
    for end in (0, GOAL):
        p[end, 0, end], r[end, 0] = 1, 0
    return p, r


def main() -> None:
    v, stakes, best = compiled("Gambler.hb").solved(*tables())
    print(f"From 51 the chance is {v[51]:.6f}. At 64 the stakes {np.flatnonzero(best[64])} tie.")

    figure, capitals = blank(9.6, 3.5), np.arange(1, GOAL)
    left, right = (figure.add_subplot(1, 2, at) for at in (1, 2))
    left.plot(capitals, v[capitals])
    left.set(title="Chance of reaching 100", xlabel="capital")
    right.bar(capitals, stakes[capitals], width=1, label="chosen: the lowest")
    right.plot(*np.nonzero(best), ".", color="C1", markersize=4, label="equally good")
    right.set(title="Best stakes", xlabel="capital")
    right.legend()
    save(figure, "gambler")


if __name__ == "__main__":
    main()
