"""Dyna-Q in a maze: the more it plans between steps, the fewer episodes it needs."""

import numpy as np
from numpy.typing import NDArray
from plotting import blank, compiled, save

MAZE = [
    ".......#G",
    "..#....#.",
    "S.#....#.",
    "..#......",
    ".....#...",
    ".........",
]
PLANS, EPISODES, RUNS = [0, 5, 50], 50, 30


def maze(picture: list[str]) -> tuple[NDArray[np.int64], int, int]:
    """Return where each of four moves leads from each cell, and the start and the goal."""
    cells, height, width = "".join(picture), len(picture), len(picture[0])
    moves = np.empty((len(cells), 4), np.int64)
    for s in range(len(cells)):
        for a, (down, right) in enumerate([(-1, 0), (0, 1), (1, 0), (0, -1)]):
            row, column = s // width + down, s % width + right
            is_free = 0 <= row < height and 0 <= column < width and picture[row][column] != "#"
            moves[s, a] = row * width + column if is_free else s
    return moves, cells.index("S"), cells.index("G")


def main() -> None:
    in_maze = compiled("Dyna.hb").in_maze
    figure = blank(7, 3.8)
    axes = figure.add_subplot()
    for plans in PLANS:
        _, lengths = in_maze(*maze(MAZE), plans, EPISODES, np.arange(RUNS))
        mean = lengths.mean(0)
        print(f"With {plans} plans a step, the fifth episode takes {mean[4]:.0f} steps.")
        axes.plot(np.arange(2, EPISODES + 1), mean[1:], label=f"{plans} plans a step")
    axes.set(title=f"Dyna-Q in a maze, averaged over {RUNS} seeds")
    axes.set(xlabel="episode", ylabel="steps to the goal")
    axes.legend()
    save(figure, "dyna")


if __name__ == "__main__":
    main()
