"""The seeds that an environment hands to `reset` and `step`.

Gymnasium's seed gives each environment two counters, one for its episodes and one for its steps.
Hilbert hashes a seed before it draws, so consecutive seeds give independent draws. It is enough
that no two counters ever meet.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BITS = 51
# 2⁵¹ divided by the golden ratio. The multiples of this lie as far apart as any can: those of a
# million consecutive seeds are over 10⁹ apart.
_STRIDE = 0x4F1BBCDCBFA53


def first_seeds(seeds: Sequence[int]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the seed of the first episode, and of the first step, for each of Gymnasium's."""
    steps = np.array([int(seed) * _STRIDE % 2**_BITS for seed in seeds], np.float64)
    return steps + 2 ** (_BITS + 1), steps


def random_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**_BITS))
