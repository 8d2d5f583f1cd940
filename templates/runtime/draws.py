"""Random bits for the array lowering: SplitMix64, its 64 bits held as an int64."""

import numpy as np

from .calls import _Value

_GOLDEN_GAMMA = 0x9E3779B97F4A7C15

# Each round of the finaliser, as a shift and then a factor.
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def _bits(x: _Value) -> _Value:
    """Read an array or a number as unsigned. Python's integers are quickest for one."""
    if isinstance(x, np.ndarray) and x.ndim:
        return x.view(np.uint64)
    return int(x) % 2**64


def _mix(state: _Value, x: _Value) -> _Value:
    """Return the state that follows from stirring in integer x."""
    state, step = _bits(state), _bits(x + 1) * _GOLDEN_GAMMA
    z = state + (step % 2**64 if type(step) is int else step)
    if type(z) is int:
        z %= 2**64
        for shift, factor in _ROUNDS:
            z = (z ^ z >> shift) * factor % 2**64
        return ((z ^ z >> 31) + 2**63) % 2**64 - 2**63
    shifted = np.empty_like(z)
    for shift, factor in _ROUNDS:
        z ^= np.right_shift(z, shift, out=shifted)
        z *= factor
    z ^= np.right_shift(z, 31, out=shifted)
    return z.view(np.int64)


def _top(state: _Value) -> _Value:
    """Return a state's top 53 bits."""
    top = _bits(state) >> 11
    return top if type(top) is int else top.view(np.int64)
