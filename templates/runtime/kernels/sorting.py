"""Sorting inside kernels, by a merge sort from the bottom up."""

import math

from ..calls import _Value
from .outlining import _called
from .walker import _independent_range


@_called
def _sort_positions(order: _Value, spare: _Value, x: _Value) -> None:
    """Write where x has its least entry, its next and so on: stably, and NaN last."""
    n, width = len(x), 1
    for i in _independent_range(n):
        order[i] = i
    while width < n:
        for pair in _independent_range((n + 2 * width - 1) // (2 * width)):
            low = 2 * width * pair
            middle, high = min(low + width, n), min(low + 2 * width, n)
            left, right = low, middle
            for i in range(low, high):
                takes_right = left == middle
                if left < middle and right < high:
                    a, b = x[order[left]], x[order[right]]
                    takes_right = b < a or (math.isnan(a) and not math.isnan(b))
                if takes_right:
                    spare[i], right = order[right], right + 1
                else:
                    spare[i], left = order[left], left + 1
        for i in _independent_range(n):
            order[i] = spare[i]
        width *= 2
