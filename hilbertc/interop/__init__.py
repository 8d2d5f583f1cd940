"""Bridges between other libraries and compiled modules. Importing this loads no compiler."""

from hilbertc.interop.blockwise import blockwise
from hilbertc.interop.draws import uniform_draws
from hilbertc.interop.environments import to_gymnasium
from hilbertc.interop.gymnasium import from_gymnasium
from hilbertc.interop.matrices import from_matrices, from_quantecon
from hilbertc.interop.tables import from_table
from hilbertc.interop.world import World

__all__ = [
    "World",
    "blockwise",
    "from_gymnasium",
    "from_matrices",
    "from_quantecon",
    "from_table",
    "to_gymnasium",
    "uniform_draws",
]
