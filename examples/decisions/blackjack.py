"""When to hit in Blackjack, and what each hand is worth, from playing it many times."""

import numpy as np
from plotting import blank, compiled, save

ROUNDS, GAMES = 3, 50_000
TOTALS, CARDS = range(12, 22), ["A", *map(str, range(2, 11))]


def main() -> None:
    hits, values = compiled("Blackjack.hb").learned(ROUNDS, GAMES, 0)
    figure = blank(8, 3.8)
    panels = figure.subplots(1, 2)
    for soft, (axes, name) in enumerate(zip(panels, ("Hard", "Soft"), strict=True)):
        sticks_from = TOTALS[0] + hits[soft].sum(0)
        print(f"{name} hands stick from", *sticks_from.astype(int), "against A to 10.")
        image = axes.imshow(values[soft], origin="lower", cmap="RdBu", vmin=-1, vmax=1)
        for row, column in np.argwhere(hits[soft]):
            axes.text(column, row, "H", ha="center", va="center")
        axes.set_xticks(range(10), CARDS)
        axes.set_yticks(range(10), map(str, TOTALS))
        axes.set(title=f"{name} hands: H is a hit", xlabel="dealer's card", ylabel="player's total")
    figure.colorbar(image, ax=panels, label="value")
    save(figure, "blackjack")


if __name__ == "__main__":
    main()
