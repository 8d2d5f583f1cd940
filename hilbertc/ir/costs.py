"""What an operation on one entry costs. The optimiser, the planner and the kernels all read it."""

from dataclasses import dataclass

# The lanes of the register that `Cost.in_a_register` is for.
REGISTER = 8
CYCLES_AN_ADDITION = 0.5
# Each is the work of a whole class of operations, in units of a read or an addition.
DIVISION = 4
TRANSCENDENTAL = 20


@dataclass(frozen=True)
class Cost:
    """`additions` is for one number. `vector_cycles` is for a register, if it has a vector form.

    An operation `needs_lanes` if LLVM cannot vectorise it unless it is written in lanes. It
    `branches` if its form for one number does, which keeps LLVM from vectorising the loop.
    """

    additions: int
    vector_cycles: int | None = None
    needs_lanes: bool = False
    branches: bool = False

    @property
    def cycles(self) -> float:
        return CYCLES_AN_ADDITION * self.additions

    @property
    def in_a_register(self) -> float:
        return REGISTER * self.cycles if self.vector_cycles is None else self.vector_cycles

    @property
    def work(self) -> int:
        """Return a coarse figure that holds on any target."""
        return TRANSCENDENTAL if self.additions >= 30 else DIVISION if self.additions >= 7 else 1


CHEAP = Cost(1, 1)
