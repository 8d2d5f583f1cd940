"""The least wage worth taking (McCall's model, with the figures of QuantEcon's lectures)."""

import math

import numpy as np
from numpy.typing import NDArray
from plotting import blank, compiled, save

WAGES, BENEFIT = np.linspace(10, 60, 51), 25


def offers(n: int = 50, a: int = 200, b: int = 100) -> NDArray[np.float64]:
    """Return the beta-binomial chances of 0 to n."""
    ways = [math.comb(a + k - 1, k) * math.comb(b + n - k - 1, n - k) for k in range(n + 1)]
    return np.array([each / sum(ways) for each in ways])


def main() -> None:
    solved, benefits = compiled("JobSearch.hb").solved, np.linspace(0, 45, 19)
    v, least = solved(WAGES, offers(), BENEFIT)
    print(f"The reservation wage is {least:.7f}.")

    figure = blank(9.6, 3.5)
    left, right = (figure.add_subplot(1, 2, at) for at in (1, 2))
    left.plot(WAGES, v)
    left.axvline(least, color="C1", linestyle="--")
    left.set(title="Worth of holding an offer", xlabel="wage offered")
    right.plot(benefits, solved(WAGES, offers(), benefits)[1])
    right.plot(BENEFIT, least, "o")
    right.set(title="Reservation wage", xlabel="benefit")
    save(figure, "job_search")


if __name__ == "__main__":
    main()
