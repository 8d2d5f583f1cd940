"""Bridges from other libraries to compiled modules. Importing this loads no compiler."""

from hilbertc.interop.blockwise import blockwise
from hilbertc.interop.draws import uniform_draws
from hilbertc.interop.gymnasium import World, from_gymnasium

__all__ = ["World", "blockwise", "from_gymnasium", "uniform_draws"]
