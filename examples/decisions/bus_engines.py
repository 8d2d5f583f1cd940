"""Rust's bus engines, fitted by maximum likelihood with a gradient through the fixed point."""

from pathlib import Path

import numpy as np
from plotting import blank, compiled, save
from scipy.optimize import minimize

POOLED = 6  # bins to a point of the picture


def main() -> None:
    buses = compiled("BusEngines.hb")
    counts = np.loadtxt(Path(__file__).with_name("bus_engines.txt"))
    fit = minimize(buses.surprise, [8.0, 2.0], args=(counts,), jac=True)
    replacement, upkeep = fit.x
    print(f"RC = {replacement:.3f} and θ = {upkeep:.3f}, with log-likelihood {-fit.fun:.3f}.")

    miles = 5 * np.arange(len(counts))
    kept, replaced = counts.reshape(-1, POOLED, 2).sum(1).T
    seen = kept + replaced > 0
    middles = miles.reshape(-1, POOLED).mean(1)
    figure = blank(7, 3.8)
    axes = figure.add_subplot()
    axes.plot(miles, np.exp(buses.ln_chances(fit.x, len(counts))[:, 1]), label="fitted")
    axes.plot(middles[seen], replaced[seen] / (kept + replaced)[seen], "o", label="observed")
    axes.set(title="When bus engines are replaced")
    axes.set(xlabel="thousands of miles", ylabel="chance of replacement in a month")
    axes.legend(loc="upper left")
    save(figure, "bus_engines")


if __name__ == "__main__":
    main()
