"""Reading matrices and vectors by their labels, as DataFrames, Series and mappings have them."""

import itertools
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from hilbertc.interop.foreign import headings_of, is_pandas
from hilbertc.interop.lookalikes import meanings

# The names along one axis, or None if it has none.
Labels = list[Any] | None


def labels_of(x: Any) -> list[Labels]:
    """Return the labels of each axis. Of a list's items, the first to have some gives them."""
    if (frame := _frame_labels(x)) is not None:
        return [None if _is_default(x, axis) else each for axis, each in enumerate(frame)]
    own, items = _items(x)
    if items is None:
        return [None] * getattr(x, "ndim", 0)
    axes = itertools.zip_longest(*map(labels_of, items if _is_nested(items) else []))
    return [None if _is_default(x, 0) else own, *(next(filter(None, each), None) for each in axes)]


def arranged(x: Any, axes: list[Labels], source: str) -> Any:
    """Return x without labels, and with each axis that had some in the order given for it."""
    if (frame := _frame_labels(x)) is not None and len(axes) >= 2:
        return _arranged_frame(x, frame, axes, source)
    own, items = _items(x)
    if items is None or not axes:
        return x
    keys = own or range(len(items))
    if own is None and len(axes) == 2 and axes[0] is not axes[1]:
        inner = [*labels_of(x), None][1]
        if inner and set(inner) == set(axes[0] or ()) != set(range(len(inner))):
            raise ValueError(
                f"{source} lists a vector for each state, but each is labelled by the states; if"
                " there is one for each action, pass it and `p` as mappings by action"
            )
    if _is_nested(items):
        pairs = zip(keys, items, strict=True)
        items = [arranged(each, axes[1:], f"{source}[{key!r}]") for key, each in pairs]
    order = _order(own, axes[0], _is_default(x, 0), source)
    return items if order is None else [items[at] for at in order]


def _arranged_frame(x: Any, frame: list[Labels], axes: list[Labels], source: str) -> Any:
    rows, columns = (
        _order(frame[axis], axes[axis], _is_default(x, axis), f"{source}'s {what}")
        for axis, what in enumerate(("index", "header"))
    )
    if axes[0] is axes[1] and (rows is None) != (columns is None):
        if (order := rows or columns or []) != sorted(order):
            raise ValueError(
                f"{source} names the states on one axis only, and not in the order {axes[0]!r};"
                " name them on both"
            )
    elif rows is None and axes[0] and set(frame[1] or ()) == set(axes[0]):
        raise ValueError(
            f"{source} has the states in its header, not its index; transpose it, or index it"
        )
    values = np.asarray(x)
    values = values if rows is None else values[rows]
    return values if columns is None else values[:, columns]


def _order(own: Labels, wanted: Labels, is_default: bool, source: str) -> list[int] | None:
    """Return where each wanted name is among the labels, or None to go by position.

    A file's header holds text where its index holds numbers, so labels that are not the names
    themselves may stand for them. Labels that the library made up count only if they fit.
    """
    if own is None or wanted is None:
        return None
    if len(set(own)) < len(own):
        repeated = next(each for at, each in enumerate(own) if each in own[:at])
        raise ValueError(f"{source} has the label {repeated!r} twice")
    found, sought = own, wanted
    if set(own) != set(wanted):
        meant = meanings([*own, *wanted])
        found, sought = meant[: len(own)], meant[len(own) :]
    position = {name: at for at, name in enumerate(found)}
    if len(own) == len(wanted) == len(position) and position.keys() == set(sought):
        return [position[name] for name in sought]
    if is_default:
        return None
    known = set(sought)
    extra = [x for x, meaning in zip(own, found, strict=True) if meaning not in known]
    missing = [x for x, meaning in zip(wanted, sought, strict=True) if meaning not in position]
    fault = f"has the label {extra[0]!r}" if extra else f"lacks {(missing or wanted)[0]!r}"
    raise ValueError(
        f"{source} {fault}, but should have each of {reprlib.repr(wanted)} once; `reindex` it, or"
        " pass `.to_numpy()` to read it by position"
    )


def _frame_labels(x: Any) -> list[Labels] | None:
    if is_pandas(x) and x.ndim == 2:
        return [x.index.tolist(), x.columns.tolist()]
    return None if (headings := headings_of(x)) is None else [None, list(headings)]


def _is_default(x: Any, axis: int) -> bool:
    """Say whether an axis has only the labels that its library gives to one that has none."""
    if is_pandas(x):
        index = x.axes[axis]
        return index.name is None and (
            getattr(index, "start", None),
            getattr(index, "step", None),
        ) == (0, 1)
    headings = headings_of(x)
    return headings is not None and headings == [f"column_{at}" for at in range(len(headings))]


def _items(x: Any) -> tuple[Labels, Any]:
    """Return the labels and items of what may hold labelled things, or else two Nones."""
    if isinstance(x, Mapping) and not hasattr(x, "tocoo"):
        return list(x), list(x.values())
    if is_pandas(x):
        return x.index.tolist(), x.tolist()
    is_boxed = isinstance(x, np.ndarray) and x.dtype == object and x.ndim > 0
    is_listed = isinstance(x, list | tuple) or (is_boxed and not np.ma.isMaskedArray(x))
    return None, x if is_listed else None


def _is_nested(items: Any) -> bool:
    return len(items) > 0 and np.iterable(items[0]) and not isinstance(items[0], str)
