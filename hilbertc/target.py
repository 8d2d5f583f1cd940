"""The targets, and all in which the stages before `emit` tell them apart."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """`has_kernels` if its loops are machine code, and not NumPy's calls. They run on a GPU if it
    `has_card`.

    Unless the options say otherwise, a counted loop is unrolled to so many `iterations`.
    A comprehension of at most `array_operations` is written with those instead.
    """

    name: str
    has_kernels: bool
    has_card: bool = False
    iterations: int = 1
    array_operations: int = 0


# NumPy makes a pass for each operation anyway, and for so few, cutting into chunks gains nothing.
NUMPY = Target("numpy", has_kernels=False, iterations=4, array_operations=4)
NUMBA = Target("numba", has_kernels=True)
CUDA = Target("cuda", has_kernels=True, has_card=True)
TARGETS = {each.name: each for each in (NUMPY, NUMBA, CUDA)}
