"""Entering and leaving a doorway."""

import contextvars
import itertools
import math
import numbers
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .labels import _with_labels
from .progress import _LATEST, _with_progress
from .shapes import _no_shapes

# An array or a scalar, with its own axes last and any batch axes before them.
_Value = Any
# Where the first instance of a call stands, in the batch that it is a part of.
_ORIGIN = contextvars.ContextVar[tuple[int, ...]]("origin", default=())

# The usual arguments, which a short call cannot afford to look into.
_NUMBERS = frozenset({float, int, np.float64, np.int64})

_FLOAT64 = np.dtype(np.float64)

_INT64 = np.dtype(np.int64)


def _is_masked(value: object) -> bool:
    """Return whether an array, or one inside nested lists, has an entry masked out."""
    if isinstance(value, np.ndarray):
        return type(value) is not np.ndarray and bool(np.ma.is_masked(value))
    if not isinstance(value, Sequence) or isinstance(value, str | memoryview):
        return False
    is_plain = set(map(type, value)) <= {bool, float, int, np.float64, np.ndarray}
    return not is_plain and any(map(_is_masked, value))


def _is_real(value: object) -> bool:
    """Return whether a value is a real number. NumPy counts a duration as one."""
    return isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64)


def _as_numbers(value: ArrayLike) -> NDArray[Any]:
    """Return a plain array, of numbers if it can be, and never with a mask dropped."""
    is_polars = hasattr(value, "get_columns")  # it would make numbers of times
    if is_polars and any(each.is_temporal() for each in getattr(value, "dtypes", ())):
        raise TypeError("it has a column of times")
    if type(value) not in (np.ndarray, float, int) and "numpy.ma" in sys.modules:
        if hasattr(value, "__array__"):
            value = np.asanyarray(value)
        if _is_masked(value):
            raise ValueError("it has masked entries; fill them, as `.filled(0)` does")
    array = np.asarray(value)
    if array.dtype.kind not in "biufmM" and all(map(_is_real, array.flat)):
        are_flags = all(isinstance(each, bool | np.bool_) for each in array.flat)
        return array.astype(np.bool_ if are_flags and array.size else np.float64)
    return array


def _has_gaps(flags: NDArray[Any]) -> bool:
    """Return whether flags hold NaN, None or pandas' NA."""
    if flags.dtype.kind == "f":
        return bool(flags.size and np.isnan(flags.min()))
    return flags.dtype.kind == "O" and any(
        x is None or type(x).__name__ == "NAType" or (_is_real(x) and math.isnan(x))
        for x in flags.flat
    )


def _owner(x: _Value) -> _Value:
    """Return the array whose memory a view shares, and anything else as it is."""
    while isinstance(x, np.ndarray) and isinstance(x.base, np.ndarray):
        x = x.base
    return x


class _Call:
    """One call of a doorway: checks its arguments, and shapes its results."""

    _labels: Sequence[Any] = ()  # of the pandas arguments so far

    def __init__(self, doorway: str, unbatched_because: str | None = None) -> None:
        _LATEST.call = doorway, time.monotonic()
        self.batch: tuple[int, ...] = ()
        self._doorway, self._shapes = doorway, _no_shapes(doorway, unbatched_because)
        self._given: list[NDArray[Any]] = []
        self._returned: list[NDArray[Any]] = []

    @property
    def is_looped(self) -> bool:
        return self._shapes.is_looped and 0 not in self.batch

    def take(
        self,
        name: str,
        value: ArrayLike,
        shape: str,
        dtype: type[Any] | None = np.float64,
        batch: str = "free",
        broadcasts: bool = False,
        indexes: str = "",
        keeps: tuple[type[Any], ...] = (),
        is_mask: bool = False,
    ) -> _Value:
        """Return an argument as an array whose last axes have the given shape.

        It is converted to `dtype`, unless it has one of those that it `keeps`. If it
        is used as an index, `indexes` is the size of that axis.
        """
        array: Any = np.asarray(value) if type(value) in _NUMBERS else value
        given = array.dtype if type(array) is np.ndarray else None
        is_mask, selects = is_mask or dtype is np.bool_, ""
        if (given is not _FLOAT64 and given is not _INT64) or is_mask:
            array = self._numbers(name, value, is_mask)
            given = array.dtype
            selects = indexes if given.kind == "b" else ""
            if hasattr(value, "axes") and hasattr(value, "iloc"):
                self._labels = _with_labels(
                    self._doorway, self._labels, name, value, shape, broadcasts
                )
        self._given.append(array)
        argument = name, array.shape, shape, batch, broadcasts, selects
        shapes = self._shapes.known.get(argument) or self._shapes.following(*argument)
        self._shapes, self.batch = shapes, shapes.batch
        if (own := shapes.stand_in) is not None:
            array = np.zeros(own) if len(own) < array.ndim else array.reshape(own)
        is_ready = dtype is None or (given is _FLOAT64 and dtype is np.float64)
        if not is_ready and given not in keeps:
            array = array.astype(dtype, copy=False)
        return array if array.ndim else array[()]

    def begin(self, *names: str) -> list[int]:
        """Finish checking the arguments, and return the named sizes."""
        known = self._shapes.known
        if (sizes := known.get(names)) is None:
            sizes = known[names] = self._shapes.sizes(names)
        return sizes

    def batch_of(self, *names: str) -> tuple[int, ...]:
        """Return the batch shape of some of the arguments."""
        known, key = self._shapes.known, ("batch of", names)
        if (batch := known.get(key)) is None:
            shapes = (self._shapes.arguments[name][1] for name in names)
            batch = known[key] = np.broadcast_shapes(*shapes)
        return batch

    def overall(self, x: _Value) -> float:
        """Return the sum of a scalar over all instances."""
        if not isinstance(x, np.ndarray):
            return float(x) * math.prod(self.batch)
        return float(x.sum(dtype=np.float64)) * (
            math.prod(self.batch) // max(x.size, 1)
        )

    def argument_bytes(self) -> int:
        """Return the size of the arguments, as numbers of 8 bytes."""
        return sum(8 * given.size for given in self._given)

    def result(
        self, value: _Value, rank: int, dtype: Any, optional: Sequence[list[str]] = ()
    ) -> Any:
        """Return a value for every instance, in an array that nothing else shares."""
        array = np.asarray(value, dtype)
        shape = self.batch + array.shape[-rank:] if rank else self.batch
        if not shape:
            return array[()]
        if array.shape != shape or not array.flags.carray or self._borrows(array):
            shared, array = array, np.empty(shape, dtype)
            array[...] = shared
        return self._without_padding(array, rank, optional) if optional else array

    def _without_padding(self, array: Any, rank: int, optional: Any) -> Any:
        """Drop each axis that came only from padding, as it was never there."""
        for axis, sizes in enumerate(optional):
            if sizes and self._shapes.padded.issuperset(sizes):
                array = array.squeeze(axis - rank)
        return array if array.ndim else array[()]

    def one_by_one(self, doorway: Callable[..., Any]) -> Any:
        """Run each instance alone, as their inner values may differ in length."""
        arrays = self._for_every_instance()

        def alone(at: tuple[int, ...]) -> Any:
            _ORIGIN.set(at)
            return doorway(*(x[at] for x in arrays))

        run = contextvars.copy_context().run
        counts = _with_progress(range(math.prod(self.batch)), unit=" instances")
        instances = zip(counts, np.ndindex(self.batch), strict=True)
        results = [run(alone, at) for _, at in instances]
        return _joined(results, lambda x: np.reshape(x, self.batch + x[0].shape))

    def _for_every_instance(self) -> list[NDArray[Any]]:
        """Return views of the arguments that have the whole batch's axes."""
        shapes = (x[len(leading) :] for x, leading in self._shapes.arguments.values())
        pairs = zip(self._given, shapes, strict=True)
        return [np.broadcast_to(given, self.batch + own) for given, own in pairs]

    def _borrows(self, array: NDArray[Any]) -> bool:
        """Return whether an argument, a result or a far larger array has its memory."""
        owner, others = array, self._given
        if array.base is not None:
            owner, others = _owner(array), [*map(_owner, others)]
        for other in others + self._returned:
            if other is owner:
                return True
        self._returned.append(owner)
        return owner is not array and owner.nbytes > 2 * array.nbytes

    def _numbers(self, name: str, value: ArrayLike, is_mask: bool) -> NDArray[Any]:
        kinds = "biu" if is_mask else "biuf"
        if type(value) is np.ndarray and value.dtype.kind in kinds:
            return value
        try:
            array = _as_numbers(value)
        except (ValueError, TypeError, RuntimeError, OverflowError) as failure:
            kind = ValueError if isinstance(failure, ValueError) else TypeError
            raise kind(
                f"{self._doorway}: `{name}` must be an array of real numbers,"
                f" but this {type(value).__name__} cannot be read as one: {failure}"
            ) from None
        if is_mask and _has_gaps(array):
            raise ValueError(
                f"{self._doorway}: `{name}` is a mask, but holds NaN or a missing value,"
                " which is neither true nor false"
            )
        if array.dtype.kind in "biuf":
            return array
        hint = ""
        if array.dtype.kind in "mM":
            hint = '; divide durations by a unit, such as np.timedelta64(1, "s")'
        elif array.size and hasattr(array.flat[0], "tocoo"):
            hint = (
                "; read a model's sparse matrices with hilbertc.interop.from_matrices,"
                " or make this one dense with .toarray()"
            )
        elif isinstance(value, Mapping):
            hint = "; if it is a record, annotate it as one, as in `{w: Tensor[N]}`"
        raise TypeError(
            f"{self._doorway}: `{name}` must be an array of real numbers,"
            f" not {type(value).__name__} of dtype {array.dtype}{hint}"
        )


def _joined(parts: Sequence[Any], join: Callable[[Any], Any]) -> Any:
    """Join the results for the parts of a batch, each of which may be a tuple."""
    if isinstance(parts[0], tuple):
        return tuple(_joined(each, join) for each in zip(*parts, strict=True))
    return join(parts)


def _in_whole_batch(at: Sequence[Any]) -> list[int]:
    """Return where an instance stands in the batch that the user has passed."""
    pairs = itertools.zip_longest(_ORIGIN.get(), at, fillvalue=0)
    return [int(first + i) for first, i in pairs]


def _failure(
    message: str,
    values: Iterable[Any],
    batch: tuple[int, ...] = (),
    at: Sequence[Any] = (),
) -> ValueError:
    """Fill in a message. Integers have no decimal point."""
    position = _in_whole_batch([*[0] * len(batch), *at][len(at) :])
    instance = f", in instance {position} of the batch" if position else ""
    shown = (repr(float(x) + 0.0).removesuffix(".0") for x in values)
    return ValueError(message.format(*shown, instance=instance))


def _require(
    holds: _Value,
    message: str,
    *values: _Value,
    where: _Value = True,
    batch: tuple[int, ...] = (),
    within: Any = None,
    rank: int = 0,
) -> None:
    """Raise, with the values taken at the first position that fails."""
    if holds is True or holds is np.True_ or np.count_nonzero(holds) == np.size(holds):
        return
    fails, *shown = np.broadcast_arrays(np.logical_not(holds) & where, *values)
    if not fails.any():
        return
    if within:
        cell, instance = within.first(fails, rank)
    else:
        cell = np.unravel_index(fails.argmax(), fails.shape)
        instance = cell[: fails.ndim - rank]
    raise _failure(message, (each[cell] for each in shown), batch, instance)
