"""What models share: their state, its stored form, and how a block changes it."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .calls import _Call, _is_masked, _Value
from .records import _Record, _taken_apart
from .shapes import _axes
from .updating import _add_at, _cells

# The version of a pickle's layout. Every later version must still read the earlier ones.
_PICKLE_FORMAT = 1

_Read = TypeVar("_Read")


class _Block(_Call):
    """One call of a block. Changes wait for `commit`, so that a failure makes none."""

    def __init__(self, doorway: str, state: dict[str, _Value]) -> None:
        why = (
            "; a block takes no batch axes (annotate a parameter to give it more axes)"
        )
        _Call.__init__(self, doorway, why)
        self._state = state
        self._replaced: dict[str, _Value] = {}
        self._updates: list[tuple[Any, ...]] = []

    def replace(self, name: str, value: _Value) -> None:
        """Have a weight become a value of its shape."""
        rank = self._state[name].ndim
        self._replaced[name] = np.asarray(self.result(value, rank, np.float64))

    def update(
        self,
        name: str,
        change: Callable[..., None],
        index: tuple[Any, ...],
        value: _Value,
        **options: Any,
    ) -> None:
        """Have some entries changed in place. The value may be a view of a weight."""
        self._updates.append(
            (change, self._state[name], index, np.array(value), options)
        )

    def commit(self) -> None:
        for change, weight, index, value, options in self._updates:
            change(weight, index, value, **options)
        self._state.update(self._replaced)


def _add_totals(
    table: _Value,
    index: tuple[Any, ...],
    value: _Value,
    where: _Value = True,
    depth: int = 0,
    scales: Sequence[tuple[Any, _Value]] = (),
) -> None:
    """Total the values for each cell, scale the totals, and add them in place."""

    def scaled(totals: _Value) -> _Value:
        for operation, number in scales:
            totals = operation(totals, number.item())
        return totals

    if scaled(0.0) != 0:  # as inf · 0 is NaN, every cell changes
        totals = np.zeros(table.shape)
        _add_at(totals, index, value, where, depth)
        table += scaled(totals)
    elif all(np.size(each) == 1 for each in index):
        _add_at(table, index, scaled(value), where, depth)
    elif np.any(where):
        table, cells, value = _cells(table, index, value, where, depth)
        indices = cells if isinstance(cells, tuple) else (cells,)
        lead, rest = table.shape[: len(indices)], table.shape[len(indices) :]
        rows = np.ravel_multi_index(indices, lead)
        distinct, slots = np.unique(rows, return_inverse=True)
        totals = np.zeros(distinct.shape + rest)
        np.add.at(
            totals, slots.reshape(rows.shape), np.broadcast_to(value, rows.shape + rest)
        )
        table[np.unravel_index(distinct, lead)] += scaled(totals)


class _Model:
    """Holds a model's weights and its constructor's arguments, by their Hilbert names."""

    __slots__ = ("__weakref__", "_arguments", "_state")
    # The shape of each. A parameter that is a size has none, and "…" allows fewer axes.
    _parameters: ClassVar[dict[str, str | None]]
    _weights: ClassVar[dict[str, str]]

    def _construct(self, *given: Any) -> None:
        """Check and keep the constructor's arguments, and make each weight zeros."""
        title = type(self).__name__
        call = _Call(title, " (annotate a parameter to give it more axes)")
        self._arguments: dict[str, Any] = {}
        self._state: dict[str, _Value] = {}
        for (name, shape), value in zip(self._parameters.items(), given, strict=True):
            if shape is None:
                size = self._arguments[name] = _size(title, name, value)
                self._state[name] = call.take(name, np.broadcast_to(0.0, size), name)
            else:
                call.take(name, value, shape.lstrip("…"), broadcasts="…" in shape)
                kept = self._state[name] = np.asarray(value, np.float64).copy()
                self._arguments[name] = kept if kept.ndim else float(kept)
        for name, shape in self._weights.items():
            sizes = [(call.begin(x)[0] if x else 0) + more for x, more in _axes(shape)]
            if min(sizes, default=0) < 0:
                raise ValueError(
                    f"{title}: `{name}` is [{shape}], so would have shape {tuple(sizes)}"
                )
            self._state[name] = np.zeros(sizes)

    def _assign(self, values: dict[str, ArrayLike]) -> None:
        """Replace some weights, or none if any value does not fit."""
        call, checked = _Call(type(self).__name__, ""), {}
        for name, value in values.items():
            shape = ", ".join(map(str, self._state[name].shape))
            checked[name] = np.array(call.take(name, value, shape), order="C")
        self._state.update(checked)

    def __getstate__(self) -> dict[str, Any]:
        state = {
            "format": _PICKLE_FORMAT,
            "arguments": dict(self._arguments),
            "weights": {name: self._state[name] for name in self._weights},
        }
        added = getattr(self, "__dict__", None)  # by a subclass
        return state | {"attributes": added} if added else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        title = type(self).__name__
        if state.get("format") != _PICKLE_FORMAT:
            raise ValueError(
                f"{title}: the pickle has format {state.get('format')}, but this module"
                f" reads format {_PICKLE_FORMAT}; compile it with a newer hilbertc"
            )
        for part, names in (
            ("arguments", self._parameters),
            ("weights", self._weights),
        ):
            if set(state[part]) != set(names):
                raise ValueError(
                    f"{title}: the pickle has the {part} {list(state[part])},"
                    f" but the model now has {list(names)}"
                )
        self._construct(*(state["arguments"][name] for name in self._parameters))
        self._assign(state["weights"])
        if "attributes" in state:
            vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        shown = (
            (f"{name}=" if "." in name or "[" in name else "")
            + (f"<array of shape {x.shape}>" if np.ndim(x) else repr(x))
            for name, x in self._arguments.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def _size(model: str, name: str, value: Any) -> int:
    """Return a constructor's argument as the length of an axis."""
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    why = f"{model}: `{name}` is a size, so a whole number from 0 up, not {value!r}"
    is_time = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "mM"
    if is_time or _is_masked(value) or not isinstance(number, numbers.Real):
        raise TypeError(why)
    if number < 0 or not number < 2**48 or number % 1:
        raise ValueError(why)
    return int(float(number))


class _Weight(Generic[_Read]):
    """The attribute for a weight. Reading and assigning both copy."""

    def __init__(self, name: str, doc: str) -> None:
        self._name, self.__doc__ = name, doc

    def __get__(self, model: _Model | None, owner: object = None) -> _Read:
        if model is None:  # as `help` reads it from the class
            return cast(_Read, self)
        weight = model._state[self._name]
        return cast(_Read, weight.copy() if weight.ndim else weight[()])

    def __set__(self, model: _Model, value: ArrayLike) -> None:
        model._assign({self._name: value})


class _NestWeight(Generic[_Read]):
    """The same for a record or a tuple. `form` holds the name of each tensor in it."""

    def __init__(self, name: str, form: Any, doc: str) -> None:
        self._name, self._form, self.__doc__ = name, form, doc

    def __get__(self, model: _Model | None, owner: object = None) -> _Read:
        if model is None:
            return cast(_Read, self)
        return cast(
            _Read, self._filled(self._form, lambda x: model._state[x].copy()[()])
        )

    def __set__(self, model: _Model, value: _Record) -> None:
        names: list[str] = []
        blank = self._filled(self._form, names.append)
        tensors = _taken_apart(type(model).__name__, self._name, value, blank)
        model._assign(dict(zip(names, tensors, strict=True)))

    def _filled(self, form: Any, leaf: Callable[[str], Any]) -> Any:
        if isinstance(form, dict):
            return {key: self._filled(each, leaf) for key, each in form.items()}
        if isinstance(form, tuple):
            return tuple(self._filled(each, leaf) for each in form)
        return leaf(form)


def _gaussian(seed: _Value, number: int, shape: tuple[int, ...]) -> _Value:
    """Return standard normal draws, from a stream of its own for each weight."""
    return np.random.default_rng([int(seed), number]).standard_normal(shape)[()]
