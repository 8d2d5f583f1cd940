"""Finding CuPy and a card, and copying arrays between the card and the host."""

import contextvars
import functools
import importlib
from typing import Any

import numpy as np

from ..arithmetic import _all, _any
from ..calls import _Value
from ..kernels.arguments import _without_repeats

_OLDEST_CARD = 75

_NO_DEVICE = 100  # CUDA's code for it

# The copies that the present call has made, each with its original, by that one's id.
_COPIES = contextvars.ContextVar[dict[int, tuple[Any, Any]]]("copies")


@functools.cache
def _cupy() -> Any:
    """Return CuPy, or say what is missing."""
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as failure:
        raise ImportError(
            f"the cuda target needs CuPy, which cannot be imported ({failure}): run"
            ' pip install ".[cuda]" in a clone of hilbertc, or see https://cupy.dev',
            name="cupy",
        ) from None
    runtime, instead = cupy.cuda.runtime, "or compile with --target numba for the CPU"
    try:
        runtime.getDeviceCount()
    except runtime.CUDARuntimeError as failure:
        missing = (
            "card, and the driver finds none: check nvidia-smi and CUDA_VISIBLE_DEVICES"
            if failure.status == _NO_DEVICE
            else f"driver that suits this CuPy, and has none ({failure}): install one"
            " from https://www.nvidia.com/drivers"
        )
        raise RuntimeError(
            f"the cuda target needs an NVIDIA {missing}, {instead}"
        ) from None
    capability = int(cupy.cuda.Device().compute_capability)
    if capability < _OLDEST_CARD:
        raise RuntimeError(
            f"the cuda target needs a card of compute capability {_OLDEST_CARD / 10} or"
            f" later, and this has {capability / 10}: use a newer one, {instead}"
        )
    return cupy


def _is_on_card(x: _Value) -> bool:
    return isinstance(x, _cupy().ndarray)


def _once(x: _Value, make: Any) -> _Value:
    copies = _COPIES.get()
    if id(x) not in copies:
        copies[id(x)] = x, make(x)
    return copies[id(x)][1]


def _on_host(x: _Value) -> _Value:
    """Return a value on the host, copied from the card if it is there."""
    if not _is_on_card(x):
        return x
    return _once(x, lambda x: x.get() if x.ndim else x.get()[()])


def _on_card(x: _Value) -> _Value:
    """Return a value on the card. An axis that is only broadcast is sent just once."""

    def send(x: _Value) -> _Value:
        x = np.asarray(x)
        once = _without_repeats(x, 0)
        native = np.asarray(once, x.dtype.newbyteorder("="), order="C")
        sent = _cupy().asarray(native)
        return sent if sent.shape == x.shape else _cupy().broadcast_to(sent, x.shape)

    return x if _is_on_card(x) else _once(x, send)


def _lift(x: _Value, axes: int) -> _Value:
    """Give each instance's scalar some axes of length 1."""
    return x.reshape(x.shape + (1,) * axes) if np.ndim(x) else x


def _choose(condition: _Value, a: _Value, b: _Value, rank: int) -> _Value:
    """Return, for each instance, the whole of `a` or the whole of `b`."""
    if _all(condition) or not _any(condition):
        return a if _all(condition) else b
    given = _lift(condition, rank), a, b
    if _is_on_card(a) or _is_on_card(b):
        return _cupy().where(*map(_on_card, given))
    return np.where(*given)
