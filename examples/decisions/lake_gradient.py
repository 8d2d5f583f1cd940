"""Exact policy gradient on the slippery FrozenLake: no sampling, only `∂ value / ∂ θ`."""

from typing import Any

import gymnasium
import numpy as np
from plotting import blank, compiled, save

from hilbertc.interop import from_gymnasium

STEPS = 600
OPTIMUM = 0.542025932


def lake() -> tuple[Any, Any, Any]:
    """Return p[S, A, S], r[S, A] and the start. The holes and the goal absorb, unpaid."""
    world = from_gymnasium(gymnasium.make("FrozenLake-v1"))
    p = np.einsum("sak,sakt->sat", world.chance, np.eye(len(world.states))[world.successor])
    return p, (world.chance * world.reward).sum(-1), world.start


def main() -> None:
    policy, values = compiled("LakeGradient.hb").climbed(*lake(), STEPS)
    print(f"The value rises from {values[0]:.3f} to {values[-1]:.3f}, of {OPTIMUM:.3f}.")

    figure = blank(9, 3.8)
    curve, grid = figure.subplots(1, 2, width_ratios=(3, 2))
    curve.plot(values, label="softmax policy")
    curve.axhline(OPTIMUM, color="black", linestyle="--", linewidth=1, label="optimal")
    curve.set(title="Exact policy gradient on FrozenLake")
    curve.set(xlabel="steps of Adam", ylabel="value of the start")
    curve.legend(loc="center right")
    cells = np.array(list("SFFFFHFHFFFHHFFG"))
    grid.imshow((cells == "H").reshape(4, 4), cmap="Blues", vmin=-0.2, vmax=1.6)
    for state, cell in enumerate(cells):
        mark = {"H": "hole", "G": "goal"}.get(cell, "←↓→↑"[policy[state].argmax()])
        grid.text(state % 4, state // 4, mark, ha="center", va="center", fontsize=15)
    grid.set(title="The likeliest action", xticks=[], yticks=[])
    save(figure, "lake_gradient")


if __name__ == "__main__":
    main()
