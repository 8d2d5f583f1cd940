"""Saving against bad years, and the spread of wealth that results."""

import numpy as np
from plotting import blank, compiled, save

WEALTH, INCOME, INTEREST = np.linspace(0, 12, 121), np.array([0.1, 1.0]), 0.02
MOVES = np.array([[0.9, 0.1], [0.1, 0.9]])


def main() -> None:
    chosen, shares = compiled("Savings.hb").solved(WEALTH, INCOME, MOVES, INTEREST)
    print(f"Mean wealth is {WEALTH @ shares.sum(-1):.4f}, and {shares[0].sum():.1%} have none.")

    figure, labels = blank(9.6, 3.5), ["low income", "high income"]
    left, right = (figure.add_subplot(1, 2, at) for at in (1, 2))
    left.plot(WEALTH, chosen - WEALTH[:, None], label=labels)
    left.axhline(0, color="grey", linewidth=0.5)
    left.set(title="Saved in a year", xlabel="wealth")
    right.plot(WEALTH, shares.cumsum(0), label=labels)
    right.set(title="Share of households with this much or less", xlabel="wealth")
    right.legend()
    save(figure, "savings")


if __name__ == "__main__":
    main()
