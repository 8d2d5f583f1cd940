"""The interest rate at which households save just the capital that firms want."""

import numpy as np
from plotting import blank, compiled, save

WEALTH, LABOUR = np.linspace(1e-10, 20, 200), np.array([0.1, 1.0])
MOVES = np.array([[0.9, 0.1], [0.1, 0.9]])
RATES = np.linspace(0.005, 0.04, 15)


def main() -> None:
    economy = compiled("Aiyagari.hb")
    rate = economy.equilibrium(WEALTH, LABOUR, MOVES)
    print(f"The market clears at r = {rate:.3%}, with capital of {economy.demand(rate):.2f}.")

    figure = blank(7, 3.8)
    axes = figure.add_subplot()
    supplied = [economy.supply(WEALTH, LABOUR, MOVES, each) for each in RATES]
    axes.plot(supplied, 100 * RATES, label="saved by households")
    axes.plot(economy.demand(RATES), 100 * RATES, label="wanted by firms")
    axes.plot(economy.demand(rate), 100 * rate, "ko", label=f"equilibrium, at {rate:.3%}")
    axes.set(title="Aiyagari's economy", xlabel="capital", ylabel="interest rate, %")
    axes.legend()
    save(figure, "aiyagari")


if __name__ == "__main__":
    main()
