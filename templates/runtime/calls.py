"""Entering and leaving a doorway."""

import contextvars
import functools
import itertools
import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# An array or a scalar, with its own axes last and any batch axes before them.
_Value = Any
# Where an instance that runs alone stands in its batch.
_ALONE = contextvars.ContextVar[tuple[int, ...]]("alone", default=())


@functools.cache
def _axes(shape: str) -> tuple[tuple[str, int], ...]:
    """Read "T + 1, 4" as a name, which may be empty, and an offset for each axis."""
    axes = []
    for size in filter(None, shape.split(", ")):
        name, _, offset = size.partition(" ")
        fixed = name.isdigit()
        axes.append(
            ("", int(name)) if fixed else (name, int(offset.replace(" ", "") or 0))
        )
    return tuple(axes)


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
    if type(value) not in (np.ndarray, float, int) and "numpy.ma" in sys.modules:
        if hasattr(value, "__array__"):
            value = np.asanyarray(value)
        if _is_masked(value):
            raise ValueError("it has masked entries; fill them, as `.filled(0)` does")
    array = np.asarray(value)
    if array.dtype.kind not in "biufmM" and all(map(_is_real, array.flat)):
        return array.astype(np.float64)
    return array


def _has_gaps(flags: NDArray[Any]) -> bool:
    """Return whether flags hold NaN, None or pandas' NA."""
    if flags.dtype.kind == "f":
        return bool(flags.size and np.isnan(flags.min()))
    return flags.dtype.kind == "O" and any(
        x is None or type(x).__name__ == "NAType" or (_is_real(x) and x != x)
        for x in flags.flat
    )


def _owner(x: _Value) -> _Value:
    """Return the array whose memory a view shares, and anything else as it is."""
    while isinstance(x, np.ndarray) and isinstance(x.base, np.ndarray):
        x = x.base
    return x


class _Call:
    """One call of a doorway: checks its arguments, and shapes its results."""

    def __init__(self, doorway: str) -> None:
        self.batch: tuple[int, ...] = ()
        self.is_looped = False
        self._doorway = doorway
        self._arguments: dict[str, tuple[NDArray[Any], tuple[int, ...]]] = {}
        self._sizes: dict[str, tuple[int, str]] = {}
        self._padded: set[str] = set()
        self._guessed: list[str] = []
        self._shapes: dict[str, tuple[str, bool]] = {}
        self._owners: dict[int, NDArray[Any]] = {}

    def take(
        self,
        name: str,
        value: ArrayLike,
        shape: str,
        dtype: type[Any] | None = np.float64,
        batch: str = "free",
        broadcasts: bool = False,
        keeps: tuple[type[Any], ...] = (),
        is_mask: bool = False,
    ) -> _Value:
        """Return an argument as an array whose last axes have the given shape.

        It is converted to `dtype`, unless it has one of those that it `keeps`.
        """
        given = array = self._numbers(name, value, is_mask or dtype is np.bool_)
        self._borrows(given)
        axes = _axes(shape)
        extra = array.ndim - len(axes)
        if broadcasts and extra <= 0:
            self._guessed += [name] if array.ndim else []
            self._padded.update(size for size, _ in axes[:-extra])
            array, extra = array.reshape((1,) * -extra + array.shape), 0
        if extra < 0:
            why = "; its rank was guessed, so annotate it if it has fewer axes"
            raise self._refusal(name, given, shape, why * (batch == "ambiguous"))
        for (size, offset), length in zip(axes, array.shape[extra:], strict=True):
            known = self._sizes.get(size)
            if known is None:
                known = self._sizes[size] = (max(length - offset, 0), name)
            if length != (known[0] if size else 0) + offset:
                why = f", where {size} = {known[0]} from `{known[1]}`" if size else ""
                why += self._other_order(name, array.shape[extra:], axes)
                raise self._refusal(name, given, shape, why)
        leading = array.shape[:extra]
        self._arguments[name] = (given, leading)
        self._shapes[name] = (shape, broadcasts)
        if leading:
            self._add_batch(name, given, shape, batch)
            if batch == "looped":
                self.is_looped = 0 not in self.batch
                array = np.zeros(array.shape[extra:])
        if dtype is not None and array.dtype != dtype and array.dtype not in keeps:
            array = array.astype(dtype)
        return array if array.ndim else array[()]

    def begin(self, *names: str) -> list[int]:
        """Finish checking the arguments, and return the named sizes."""
        if self._guessed and self.batch:
            name = self._guessed[0]
            given = self._arguments[name][0]
            axes = ", ".join("ABCDEFGHIJKLMNOPQRSTUVWX"[: given.ndim])
            raise ValueError(
                f"{self._doorway}: `{name}` has shape {given.shape} while others have"
                " batch axes, so its axes could be its own or the batch's; annotate"
                f" it, as `{name}: Scalar` or `{name}: Tensor[{axes}]`"
            )
        if self.batch and self.batch[-1] > 1:
            self._refuse_columns()
        self.is_looped &= 0 not in self.batch
        return [self._sizes[name][0] for name in names]

    def batch_of(self, *names: str) -> tuple[int, ...]:
        """Return the batch shape of some of the arguments."""
        shapes = [self._arguments[name][1] for name in names]
        return np.broadcast_shapes(*shapes) if self.batch else ()

    def overall(self, x: _Value) -> float:
        """Return the sum of a scalar over all instances."""
        if not self.batch:
            return float(x)
        return float(np.sum(np.broadcast_to(x, self.batch), dtype=np.float64))

    def argument_bytes(self) -> int:
        """Return the size of the arguments, as numbers of 8 bytes."""
        return sum(8 * given.size for given, _ in self._arguments.values())

    def result(
        self, value: _Value, rank: int, dtype: Any, optional: Sequence[list[str]] = ()
    ) -> Any:
        """Return a value for every instance, in an array that nothing else shares."""
        array = np.asarray(value, dtype)
        own = array.shape[array.ndim - rank :]
        shape = self.batch + own
        if not shape:
            return array[()]
        if array.shape != shape or not array.flags.carray or self._borrows(array):
            array = np.broadcast_to(array, shape).copy()
        for axis, sizes in enumerate(optional):
            # An axis that came only from padding was never there.
            if sizes and self._padded.issuperset(sizes):
                array = array.squeeze(axis - rank)
        return array if array.ndim else array[()]

    def one_by_one(self, doorway: Callable[..., Any]) -> Any:
        """Run each instance alone, as their inner values may differ in length."""

        def joined(results: Sequence[Any]) -> Any:
            if isinstance(results[0], tuple):
                return tuple(joined(parts) for parts in zip(*results, strict=True))
            return np.reshape(results, self.batch + results[0].shape)

        arrays = [
            np.broadcast_to(given, self.batch + given.shape[len(leading) :])
            for given, leading in self._arguments.values()
        ]

        def alone(at: tuple[int, ...]) -> Any:
            _ALONE.set(at)
            return doorway(*(x[at] for x in arrays))

        run = contextvars.copy_context().run
        return joined([run(alone, at) for at in np.ndindex(self.batch)])

    def _borrows(self, array: NDArray[Any]) -> bool:
        """Return whether an argument, a result or a far larger array has its memory."""
        owner = _owner(array)
        is_known = id(owner) in self._owners
        self._owners[id(owner)] = owner
        return is_known or owner.nbytes > 2 * array.nbytes

    def _numbers(self, name: str, value: ArrayLike, is_mask: bool) -> NDArray[Any]:
        if type(value) is np.ndarray and value.dtype.kind in "biuf" and not is_mask:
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
        raise TypeError(
            f"{self._doorway}: `{name}` must be an array of real numbers,"
            f" not {type(value).__name__} of dtype {array.dtype}{hint}"
        )

    def _add_batch(
        self, name: str, given: NDArray[Any], shape: str, batch: str
    ) -> None:
        leading = self._arguments[name][1]
        if batch == "none":
            why = "; it takes no batch axes, as the data decide the shape of a result"
            raise self._refusal(name, given, shape, why)
        if batch == "ambiguous":
            why = (
                "; its rank was guessed, so the other axes could be its own or a batch:"
                f" annotate it, as `{name}: Tensor[{shape}]` or with more axes"
            )
            raise self._refusal(name, given, shape, why)
        if given.ndim > 32:
            raise self._refusal(
                name, given, shape, "; NumPy broadcasts at most 32 axes"
            )
        try:
            if leading != self.batch:
                self.batch = np.broadcast_shapes(self.batch, leading)
        except ValueError:
            raise ValueError(
                f"{self._doorway}: `{name}` has shape {given.shape}, so batch axes"
                f" {leading}, but ones that broadcast with {self.batch} are expected"
            ) from None

    def _refuse_columns(self) -> None:
        """Raise where records shaped […, T, 1] would be read as T records of one step.

        A column is a vector of any length that was given length 1, behind a longer
        batch axis. It is taken as meant if an argument that is no column has that batch
        axis, or the same size, or a length to which the column may be broadcast.
        """
        columns = [
            name
            for name, (given, leading) in self._arguments.items()
            if leading
            and given.shape[len(leading) - 1 :] == (self.batch[-1], 1)
            and self._shapes[name][0][:1].isidentifier()
        ]
        if not columns:
            return
        sizes, is_any_longer = set(), False
        for name, (given, leading) in self._arguments.items():
            if name not in columns:
                if leading[-1:] == self.batch[-1:]:
                    return
                sizes |= {size for size, _ in _axes(self._shapes[name][0])}
                is_any_longer |= max(given.shape[len(leading) :], default=1) > 1
        for name in columns:
            (shape, may_be_one), given = self._shapes[name], self._arguments[name][0]
            if _axes(shape)[0][0] not in sizes and not (may_be_one and is_any_longer):
                raise ValueError(
                    f"{self._doorway}: `{name}` has shape {given.shape}, so its last"
                    f" axis, of length 1, would be read as [{shape}], and axis"
                    f" {given.ndim - 2}, of length {self.batch[-1]}, as a batch. If that"
                    f" axis holds the steps of one record, pass `{name}[..., 0]`; if it"
                    f" is a batch, `{name}[..., None, :]` says so"
                )

    def _other_order(
        self, name: str, own: tuple[int, ...], axes: tuple[tuple[str, int], ...]
    ) -> str:
        """Return a hint if an argument would fit with its axes in another order."""
        for order in itertools.permutations(own) if len(own) <= 5 else ():
            sizes = {
                size: n for size, (n, giver) in self._sizes.items() if giver != name
            }
            sizes[""] = 0
            if all(
                sizes.setdefault(size, max(length - offset, 0)) + offset == length
                for (size, offset), length in zip(axes, order, strict=True)
            ):
                return f"; check the order of its axes, as {order} would fit"
        return ""

    def _refusal(
        self, name: str, given: NDArray[Any], shape: str, why: str
    ) -> Exception:
        wanted = f"[{shape}]" if shape else "a scalar"
        return ValueError(
            f"{self._doorway}: `{name}` has shape {given.shape},"
            f" but {wanted} is expected{why}"
        )


# The place in a message that says which instance of a batch failed.
_INSTANCE = object()


def _is_text(part: Any) -> bool:
    return isinstance(part, str) or part is _INSTANCE


def _failure(
    parts: Sequence[Any], batch: tuple[int, ...] = (), at: Sequence[Any] = ()
) -> ValueError:
    """Join text and numbers into an error. Whole numbers have no decimal point."""
    position = [*_ALONE.get()] or ([0] * len(batch) + [int(i) for i in at])[len(at) :]
    instance = f", in instance {position} of the batch" if position else ""

    def shown(part: Any) -> str:
        if _is_text(part):
            return instance if part is _INSTANCE else str(part)
        return repr(float(part) + 0.0).removesuffix(".0")

    return ValueError("".join(map(shown, parts)))


def _require(
    holds: _Value,
    *parts: Any,
    where: _Value = True,
    batch: tuple[int, ...] = (),
    within: Any = None,
    rank: int = 0,
) -> None:
    """Raise, with the values among `parts` taken at the first position that fails."""
    if holds is True or holds is np.True_ or np.all(holds):
        return
    values = [part for part in parts if not _is_text(part)]
    fails, *values = np.broadcast_arrays(np.logical_not(holds) & where, *values)
    if not fails.any():
        return
    if within:
        cell, instance = within.first(fails, rank)
    else:
        cell = np.unravel_index(fails.argmax(), fails.shape)
        instance = cell[: fails.ndim - rank]
    found = iter([each[cell] for each in values])
    shown = [x if _is_text(x) else next(found) for x in parts]
    raise _failure(shown, batch, instance)
