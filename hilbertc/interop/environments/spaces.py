"""Converting between Gymnasium's spaces and the nests of arrays that doorways take and give."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

_Bounds = tuple[Any, Any]


class ArrayForm:
    """A space whose elements are arrays, with some batch axes in front."""

    def __init__(self, space: Any, batch: tuple[int, ...], name: str) -> None:
        self._space, self._name = space, name
        self._shape, self._dtype = batch + space.shape, np.dtype(space.dtype)
        self._bounds = _bounds(space)
        self._is_number = isinstance(space, spaces.Discrete) and not batch

    def observation(self, value: Any) -> Any:
        """Return a doorway's result in the space's dtype."""
        if getattr(value, "shape", None) != self._shape:
            raise self._misshapen(value)
        if self._dtype.kind == "f" or value.dtype in (self._dtype, np.bool_):
            result = np.asarray(value, self._dtype)
        else:
            with np.errstate(invalid="ignore"):
                result = np.asarray(value).astype(self._dtype)
            self._require(
                result == value, value, f"the dtype {self._dtype} of its space cannot hold"
            )
        return result[()] if self._is_number else result

    def action(self, value: Any) -> NDArray[np.float64]:
        """Return a copy for a doorway. A `Box` allows any number, as Gymnasium's own do."""
        given = np.asarray(value)
        if given.dtype.kind not in "biuf" or given.shape != self._shape:
            raise self._misshapen(value)
        if self._bounds and not self._is_plainly_within(given, *self._bounds):
            low, high = self._bounds
            is_member = (given >= low) & (given <= high) & (given == np.round(given))
            self._require(is_member, given, f"is not in {self._space}")
        return given.astype(np.float64)

    @staticmethod
    def _is_plainly_within(x: NDArray[Any], low: Any, high: Any) -> bool:
        """Check the usual case, integers between two numbers, at a quarter of the cost."""
        if x.dtype.kind == "f" or not isinstance(low, int):
            return False
        return bool(x.item(x.argmin()) >= low and x.item(x.argmax()) <= high)

    def _require(self, holds: Any, value: Any, fault: str) -> None:
        if not holds.all():
            at = np.argwhere(np.logical_not(holds))[0].tolist()
            place = f" at {at}" if at else ""
            raise ValueError(f"`{self._name}` is {value[tuple(at)]}{place}, which {fault}")

    def _misshapen(self, value: Any) -> ValueError:
        is_numbers = not isinstance(value, tuple) and np.asarray(value).dtype.kind in "biuf"
        found = f"has shape {np.shape(value)}" if is_numbers else f"is a {type(value).__name__}"
        return ValueError(
            f"`{self._name}` must be numbers of shape {self._shape}, for the space {self._space},"
            f" but {found}"
        )


class TupleForm:
    """A `Tuple` space, which is a tuple in Hilbert."""

    def __init__(self, parts: Sequence[Space[Any]], batch: tuple[int, ...], name: str) -> None:
        self._name = name
        self._parts = [form_of(x, batch, f"{name}[{at}]") for at, x in enumerate(parts)]

    def observation(self, value: Any) -> tuple[Any, ...]:
        return tuple(part.observation(x) for part, x in self._paired(value, (tuple,)))

    def action(self, value: Any) -> tuple[Any, ...]:
        return tuple(part.action(x) for part, x in self._paired(value, (tuple, list)))

    def _paired(self, value: Any, kinds: tuple[type[Any], ...]) -> list[tuple["Form", Any]]:
        if not isinstance(value, kinds) or len(value) != len(self._parts):
            raise ValueError(
                f"`{self._name}` must be a tuple of {len(self._parts)}, as its space is"
            )
        return list(zip(self._parts, value, strict=True))


class RecordForm:
    """A `Dict` space, which is a record in Hilbert."""

    def __init__(self, space: spaces.Dict, batch: tuple[int, ...], name: str) -> None:
        self._name = name
        self._parts = {key: form_of(x, batch, f"{name}.{key}") for key, x in space.spaces.items()}

    def observation(self, value: Any) -> dict[str, Any]:
        self._check(value)
        return {key: part.observation(value[key]) for key, part in self._parts.items()}

    def action(self, value: Any) -> dict[str, Any]:
        self._check(value)
        return {key: part.action(value[key]) for key, part in self._parts.items()}

    def _check(self, value: Any) -> None:
        if not isinstance(value, Mapping) or value.keys() != self._parts.keys():
            found = f"has {list(value)}" if isinstance(value, Mapping) else "is no record"
            raise ValueError(
                f"`{self._name}` must have the fields {list(self._parts)}, as its space does, but"
                f" {found}"
            )


Form = ArrayForm | TupleForm | RecordForm


def form_of(space: Space[Any], batch: tuple[int, ...], name: str) -> Form:
    if isinstance(space, spaces.Dict):
        return RecordForm(space, batch, name)
    if isinstance(space, spaces.Tuple):
        return TupleForm(space.spaces, batch, name)
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
        return ArrayForm(space, batch, name)
    raise TypeError(
        f"to_gymnasium: the space of `{name}` must be a Box, Discrete, MultiBinary or"
        f" MultiDiscrete, or a Dict or Tuple of those, not {space!r}"
    )


def _bounds(space: Space[Any]) -> _Bounds | None:
    """Return the least and the greatest entries of a discrete space."""
    if isinstance(space, spaces.Discrete):
        return int(space.start), int(space.start) + int(space.n) - 1
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + (space.nvec - 1)
    return (0, 1) if isinstance(space, spaces.MultiBinary) else None
