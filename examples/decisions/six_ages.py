"""How much to order of a good that keeps for six days: 1.8 million states, solved on a GPU."""

import numpy as np
from perishable import demand
from plotting import blank, compiled, save

AGES, LEVELS = 6, 11


def main() -> None:
    shop = compiled("Perishable.hb", target="cuda")
    values, orders, bound = shop.solved(demand(), LEVELS ** np.arange(AGES), LEVELS, 1e-4)
    print(f"{values.size:,} states, each within {bound:.0e}. With no stock, order {orders[0]}.")

    # The last digit of a state counts the units that expire tonight.
    stock = np.indices((LEVELS,) * AGES, np.int8).reshape(AGES, -1)
    total, oldest = stock.sum(0), stock[-1]
    figure = blank(6.4, 4)
    axes = figure.add_subplot()
    for expiring in range(0, LEVELS, 3):
        totals = range(expiring, min(expiring + 2 * LEVELS, total[oldest == expiring].max() + 1))
        means = [orders[(total == each) & (oldest == expiring)].mean() for each in totals]
        axes.plot(totals, means, marker=".", label=str(expiring))
    axes.set(xlabel="units in stock", ylabel="units to order, on average over their ages")
    axes.legend(title="units that expire tonight")
    save(figure, "six_ages")


if __name__ == "__main__":
    main()
