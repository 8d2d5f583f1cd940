"""Work and saving over a life, by backward induction, and a panel of people who follow the plan."""

import numpy as np
from plotting import blank, compiled, save

WEALTH, EXPERIENCE, YEARS, PEOPLE = np.linspace(0, 6, 200) ** 2, 20, 40, 5000
EFFORTS = [1.0, 1.5]


def main() -> None:
    life = compiled("LifeCycle.hb")
    shocks = life.shocks()
    figure, titles = blank(9.6, 3.2), {"works": "Share at work", "c": "Mean consumption"}
    titles["wealth"] = "Mean wealth"
    panels = dict(zip(titles, figure.subplots(1, 3), strict=True))
    for effort in EFFORTS:
        plan = life.solved(WEALTH, *shocks, EXPERIENCE, YEARS, θ={"χ": effort})
        years = life.lived(WEALTH, *shocks, plan, np.arange(PEOPLE), θ={"χ": effort})
        print(f"If work costs {effort}, people work in {years['works'].mean():.0%} of their years.")
        for field, axes in panels.items():
            axes.plot(years[field].mean(0), label=f"work costs {effort}")
            axes.set(title=titles[field], xlabel="year")
    panels["works"].legend()
    save(figure, "life_cycle")


if __name__ == "__main__":
    main()
