"""Bridges from other libraries to compiled modules. Importing this loads no compiler."""

from hilbertc.interop.blockwise import blockwise
from hilbertc.interop.draws import uniform_draws

__all__ = ["blockwise", "uniform_draws"]
