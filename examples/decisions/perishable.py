"""How much to order of a good that keeps for two days (De Moor and others, 2022, experiment 2)."""

import numpy as np
from numpy.typing import NDArray
from plotting import blank, compiled, save

LEVELS = 11


def demand(most: int = 100) -> NDArray[np.float64]:
    """Return the chances of a gamma variable of shape 4, rounded, with its tail added at `most`."""
    x = np.maximum(np.arange(most + 1) - 0.5, 0)
    above = np.exp(-x) * (1 + x + x**2 / 2 + x**3 / 6)
    return np.asarray(np.diff(-above, append=0), np.float64)


def main() -> None:
    orders = compiled("Perishable.hb").solved(demand(), [1, LEVELS], LEVELS, 1e-6)[1]
    orders = orders.reshape(LEVELS, LEVELS)
    print(f"With no old stock and 0, 3, 5 or 8 fresh units, order {orders[[0, 3, 5, 8], 0]}.")

    figure = blank(4.8, 4.4)
    axes = figure.add_subplot()
    axes.imshow(orders, origin="lower", cmap="Blues", vmax=1.5 * orders.max())
    for (fresh, old), order in np.ndenumerate(orders):
        axes.text(old, fresh, str(order), ha="center", va="center")
    axes.set(title="Units to order", xlabel="units that expire tonight", ylabel="fresh units")
    save(figure, "perishable")


if __name__ == "__main__":
    main()
