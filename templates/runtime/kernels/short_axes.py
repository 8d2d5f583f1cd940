"""Choosing the axis of a nest that takes the lanes, once its sizes are roughly known."""

from typing import Any

from .values import _number

# Lanes that are partly empty must look so much quicker than none.
_LEAST_GAIN = 1.2


def _lanes_for(most: Any, *axes: Any, has_sum: Any = None, if_short: Any = ()) -> Any:
    """Return a width for each axis of a nest. All are 1, but that of the best for lanes.

    An axis is its size, and the gain from lanes if it is long. Only some builds know a
    short size exactly, so that has no say where it could change the rounding of a sum.
    No axis gets lanes unless all the sizes `if_short` are.
    """
    options = []
    for size, gain in axes:
        if size.bound > 8:
            worth = gain.constant * (0.8 if size.bound <= 32 else 1)
            options.append((max(worth, _LEAST_GAIN), most.constant))
        else:
            length = 5 if has_sum is not None else size.constant or 5
            width = min(1 << (length - 1).bit_length(), most.constant)
            options.append((gain.constant * length / 8 * (length > 1), width))
    worth, width = best = max(options, key=lambda option: option[0])
    worth *= all(size.bound <= 8 for size in if_short)
    widths = tuple(
        _number(width if x is best and worth >= _LEAST_GAIN else 1) for x in options
    )
    return widths if axes[1:] else widths[0]
