"""The values and best moves of the 5 × 5 gridworld (Sutton and Barto, example 3.5)."""

import numpy as np
from numpy.typing import NDArray
from plotting import blank, compiled, save

SIDE, GAMMA = 5, 0.9
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
JUMPS = {1: (21, 10), 3: (13, 5)}


def tables() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Hitting a wall costs 1, and any move from a state in JUMPS jumps and pays."""
    p, r = np.zeros((SIDE**2, 4, SIDE**2)), np.zeros((SIDE**2, 4))
    for s, a in np.ndindex(r.shape):
        row, column = s // SIDE + MOVES[a][0], s % SIDE + MOVES[a][1]
        move = (row * SIDE + column, 0) if 0 <= row < SIDE and 0 <= column < SIDE else (s, -1)
        successor, r[s, a] = JUMPS.get(s, move)
        p[s, a, successor] = 1
    return p, r


def main() -> None:
    gridworld = compiled("Gridworld.hb")
    wandering = gridworld.wandering(*tables(), GAMMA)
    optimal, best = gridworld.solved(*tables(), GAMMA)
    print(f"State 1 is worth {wandering[1]:.4f} moving at random, and {optimal[1]:.4f} at best.")

    figure = blank(9.6, 3.5)
    left, middle, right = (figure.add_subplot(1, 3, at) for at in (1, 2, 3))
    for axes, v, title in (
        (left, wandering, "Values of moving at random"),
        (middle, optimal, "Optimal values"),
        (right, optimal, "Best moves"),
    ):
        axes.imshow(v.reshape(SIDE, SIDE), cmap="YlGn", vmin=-2, vmax=40)
        axes.set(title=title, xticks=[], yticks=[])
    for s in range(SIDE**2):
        y, x = divmod(s, SIDE)
        left.text(x, y, f"{wandering[s]:.1f}", ha="center", va="center")
        middle.text(x, y, f"{optimal[s]:.1f}", ha="center", va="center")
        for down, across in np.array(MOVES)[best[s]]:
            right.arrow(x, y, 0.24 * across, 0.24 * down, head_width=0.1, color="black")
    save(figure, "gridworld")


if __name__ == "__main__":
    main()
