"""Which of two queues one server should serve, for the least cost a step in the long run."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from plotting import blank, compiled, save

ROOM = 100
COLOURS = ["lightsteelblue", "darkorange"]


def main() -> None:
    gain, bias, serves, _ = compiled("Queues.hb").solved(ROOM)
    print(f"The best service costs {-gain:.5f} a step.")

    figure = blank(9.6, 4)
    left, right = (figure.add_subplot(1, 2, at) for at in (1, 2))
    near = np.arange(min(ROOM, 21))
    serves, bias = serves[np.ix_(near, near)], bias[np.ix_(near, near)]
    left.imshow(serves.T, origin="lower", cmap=ListedColormap(COLOURS), interpolation="nearest")
    left.set(title="The queue to serve")
    keys = [
        Patch(color=x, label=name) for x, name in zip(COLOURS, ("first", "second"), strict=True)
    ]
    left.legend(handles=keys, loc="center")
    right.clabel(right.contour(near, near, -bias.T, 10))
    right.set(title="Extra cost of starting here, against starting empty")
    for axes in (left, right):
        axes.set(xlabel="first queue", ylabel="second queue", xticks=near[::5], yticks=near[::5])
    save(figure, "queues")


if __name__ == "__main__":
    main()
