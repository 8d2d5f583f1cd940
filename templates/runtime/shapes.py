"""Checking the shapes of a doorway's arguments, once for all calls that have them."""

import copy
import functools
import itertools
from typing import Any

import numpy as np

_Shape = tuple[int, ...]

# A doorway forgets what it has checked after so many different shapes.
_MOST_SHAPES = 1000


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


class _Shapes:
    """What follows from the shapes of a call's arguments so far.

    It never changes, and it remembers what `following` one more argument has led to.
    """

    def __init__(self, doorway: str, unbatched_because: str | None) -> None:
        self.batch: _Shape = ()
        self.is_looped = False
        # Each argument's shape as it was given, and its batch axes.
        self.arguments: dict[str, tuple[_Shape, _Shape]] = {}
        self.padded: set[str] = set()
        # The shape to give the last argument, if it lacks axes or stands for one instance.
        self.stand_in: _Shape | None = None
        self.known: dict[Any, Any] = {}
        self._doorway, self._unbatched_because = doorway, unbatched_because
        self._sizes: dict[str, tuple[int, str]] = {}
        self._guessed: list[str] = []
        self._selections: list[tuple[str, int, str]] = []
        self._wanted: dict[str, tuple[str, bool]] = {}
        self._first, self._followers = self, 0

    def following(self, *argument: Any) -> "_Shapes":
        """Check one more argument, as `_add` takes it."""
        new = copy.copy(self)
        new.arguments, new.padded = dict(self.arguments), set(self.padded)
        new._sizes, new._wanted = dict(self._sizes), dict(self._wanted)
        new.known, new.stand_in = {}, None
        new._add(*argument)
        self._first._followers += 1
        if self._first._followers % _MOST_SHAPES == 0:
            self._first.known.clear()
        self.known[argument] = new
        return new

    def _add(
        self,
        name: str,
        given: _Shape,
        shape: str,
        batch: str,
        broadcasts: bool,
        selects: str,
    ) -> None:
        """For flags that are used as an index, `selects` is the size of that axis."""
        if selects and given:
            self._selections = [*self._selections, (name, given[0], selects)]
        axes, full = _axes(shape), given
        extra = len(given) - len(axes)
        if broadcasts and extra <= 0:
            self._guessed = [*self._guessed, name] if given else self._guessed
            self.padded.update(size for size, _ in axes[:-extra])
            full, extra = (1,) * -extra + given, 0
            self.stand_in = full
        if extra < 0:
            why = "; its rank was guessed, so annotate it if it has fewer axes"
            raise self._refusal(name, given, shape, why * (batch == "ambiguous"))
        for (size, offset), length in zip(axes, full[extra:], strict=True):
            known = self._sizes.setdefault(size, (max(length - offset, 0), name))
            if length != (known[0] if size else 0) + offset:
                why = f", where {size} = {known[0]} from `{known[1]}`" if size else ""
                why += self._other_order(name, full[extra:], axes)
                raise self._refusal(name, given, shape, why)
        self.arguments[name] = given, full[:extra]
        self._wanted[name] = shape, broadcasts
        if extra:
            self._add_batch(name, given, shape, batch)
            if batch == "looped":
                self.is_looped, self.stand_in = True, full[extra:]

    def sizes(self, names: tuple[str, ...]) -> list[int]:
        """Make the checks that need every argument, and return the named sizes."""
        if self._guessed and self.batch:
            name = self._guessed[0]
            given = self.arguments[name][0]
            axes = ", ".join("ABCDEFGHIJKLMNOPQRSTUVWX"[: len(given)])
            raise ValueError(
                f"{self._doorway}: `{name}` has shape {given} while others have"
                " batch axes, so its axes could be its own or the batch's; annotate"
                f" it, as `{name}: Scalar` or `{name}: Tensor[{axes}]`"
            )
        for name, length, size in self._selections:
            ((axis, offset),) = _axes(size)
            fits = axis == "?" or length == self._sizes.get(axis, [0])[0] + offset
            if fits and length > 2:
                raise ValueError(
                    f"{self._doorway}: `{name}` is a mask, but as an index it reads"
                    " positions 0 and 1, and selects nothing; to select, pass"
                    f" `np.flatnonzero({name})`, and to read those two, integers"
                )
        if self.batch and self.batch[-1] > 1:
            self._refuse_columns()
        return [self._sizes[name][0] for name in names]

    def _add_batch(self, name: str, given: _Shape, shape: str, batch: str) -> None:
        leading = self.arguments[name][1]
        if self._unbatched_because is not None:
            raise self._refusal(name, given, shape, self._unbatched_because)
        if batch == "none":
            why = "; it takes no batch axes, as the data decide the shape of a result"
            raise self._refusal(name, given, shape, why)
        if batch == "ambiguous":
            annotation = f"Tensor[{shape}]"
            whole, *fields = name.replace("[", ".[").split(".")
            for field in reversed(fields):
                if field.startswith("["):  # a part of a tuple
                    annotation = f"({'..., ' * int(field[1:-1])}{annotation}, ...)"
                else:
                    annotation = f"{{{field}: {annotation}, ...}}"
            why = (
                "; its rank was guessed, so the other axes could be its own or a batch:"
                f" annotate it, as `{whole}: {annotation}` or with more axes"
            )
            raise self._refusal(name, given, shape, why)
        if len(given) > 32:
            raise self._refusal(
                name, given, shape, "; NumPy broadcasts at most 32 axes"
            )
        try:
            if leading != self.batch:
                self.batch = np.broadcast_shapes(self.batch, leading)
        except ValueError:
            raise ValueError(
                f"{self._doorway}: `{name}` has shape {given}, so batch axes"
                f" {leading}, but ones that broadcast with {self.batch} are expected"
            ) from None

    def _refuse_columns(self) -> None:
        """Raise where records shaped […, T, 1] would be read as T records of one step.

        A column is a vector of any length that was given length 1, behind a longer
        batch axis. It is taken as meant if an argument that is no column has that batch
        axis, or the same size, or a length to which the column may be broadcast. That
        length must not be the batch's, as it is for targets [N, 1] beside predictions [N].
        """
        columns = [
            name
            for name, (given, leading) in self.arguments.items()
            if leading
            and given[len(leading) - 1 :] == (self.batch[-1], 1)
            and self._wanted[name][0][:1].isidentifier()
        ]
        if not columns:
            return
        sizes, lengths = set[str](), set[int]()
        for name, (given, leading) in self.arguments.items():
            if name not in columns:
                if leading[-1:] == self.batch[-1:]:
                    return
                sizes |= {size for size, _ in _axes(self._wanted[name][0])}
                lengths.update(given[len(leading) :])
        is_any_longer = max(lengths, default=1) > 1 and self.batch[-1] not in lengths
        for name in columns:
            (shape, may_be_one), given = self._wanted[name], self.arguments[name][0]
            if _axes(shape)[0][0] not in sizes and not (may_be_one and is_any_longer):
                raise ValueError(
                    f"{self._doorway}: `{name}` has shape {given}, so its last"
                    f" axis, of length 1, would be read as [{shape}], and axis"
                    f" {len(given) - 2}, of length {self.batch[-1]}, as a batch. If that"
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

    def _refusal(self, name: str, given: _Shape, shape: str, why: str) -> Exception:
        wanted = f"[{shape}]" if shape else "a scalar"
        return ValueError(
            f"{self._doorway}: `{name}` has shape {given},"
            f" but {wanted} is expected{why}"
        )


_no_shapes = functools.cache(_Shapes)
