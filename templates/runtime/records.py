"""Taking apart the records and tuples that a doorway is given."""

import dataclasses
import difflib
import unicodedata
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import numpy as np


class _Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


# What a record may be given as. The tuple is a named one.
_Record = Mapping[str, Any] | _Dataclass | tuple[Any, ...]


def _fields_of(value: Any) -> dict[Any, Any] | None:
    """Return the fields of a mapping, a dataclass or a named tuple."""
    if isinstance(value, Mapping):
        # Python normalises the names in code, and so a record's, but not the text of keys.
        return {unicodedata.normalize("NFKC", str(x)): value[x] for x in value}
    names = getattr(value, "_fields", ())
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value)]
    is_instance = names and not isinstance(value, type)
    return {name: getattr(value, name) for name in names} if is_instance else None


_TENSORS = frozenset({np.ndarray, np.float64, float, int, bool, list})


def _flat_record(value: Any, form: dict[str, Any]) -> list[Any] | None:
    """Return the fields of the usual record, a sound dict of tensors, and quickly."""
    if value is None or type(value) is dict:
        fields = form | value if value else form
        arrays = [*fields.values()]
        if len(fields) == len(form) and _TENSORS.issuperset(map(type, arrays)):
            is_flat = {dict, tuple}.isdisjoint(map(type, form.values()))
            return arrays if is_flat else None
    return None


def _refuse_other_order(
    doorway: str, name: str, given: list[str], read: list[str], is_ordered: bool
) -> None:
    """Raise if a flattened record would lose fields, or have them in another order."""
    if (given != read) if is_ordered else (set(given) != set(read)):
        raise TypeError(
            f"{doorway}: `{name}` is given with the fields {', '.join(given)}, but as a"
            f" vector it would hold {', '.join(read)}, as the program first reads them;"
            f" annotate it, as in `{{{given[0]}: Scalar, …}}`"
        )


def _taken_apart(
    doorway: str,
    name: str,
    value: Any,
    form: Any,
    is_open: bool = False,
    flattened: Mapping[str, bool] | None = None,
) -> list[Any]:
    """Return the arrays in an argument that nests as `form` does.

    The form holds a default for each, or None. If it `is_open`, other fields are ignored,
    except in the records that are `flattened`. That says whether the order of each matters.
    """
    if type(form) is dict and not flattened and (arrays := _flat_record(value, form)):
        return arrays
    if not isinstance(form, dict | tuple):
        if value is None and form is None:
            raise TypeError(f"{doorway}: `{name}` is missing")
        if type(value) not in _TENSORS and isinstance(value, Mapping):
            raise TypeError(
                f"{doorway}: `{name}` must be an array of real numbers, as the program"
                " reads no field of it; if it is a record, annotate it as one"
            )
        return [form if value is None else value]
    if isinstance(form, tuple):
        value = (None,) * len(form) if value is None else value
        if not isinstance(value, tuple) or len(value) != len(form):
            found = type(value).__name__
            found = f"one of {len(value)}" if isinstance(value, tuple) else found
            raise TypeError(
                f"{doorway}: `{name}` must be a tuple of {len(form)}, not {found}"
            )
        parts = [(f"{name}[{at}]", value[at], each) for at, each in enumerate(form)]
    else:
        given = {} if value is None else _fields_of(value)
        if given is None:
            raise TypeError(
                f"{doorway}: `{name}` is a record with the fields {', '.join(form)}, so"
                " it must be a mapping, a dataclass or a named tuple, not"
                f" {type(value).__name__}"
            )
        others = [key for key in given if key not in form]
        absent = [key for key in form if key not in given]
        if others and not is_open:
            near = difflib.get_close_matches(others[0], absent or form, 1)
            hint = f"did you mean `{near[0]}`?" if near else f"it has {', '.join(form)}"
            raise TypeError(f"{doorway}: `{name}` has no field `{others[0]}`; {hint}")
        for key in absent:
            if form[key] is None and (
                near := difflib.get_close_matches(key, others, 1)
            ):
                raise TypeError(
                    f"{doorway}: `{name}.{key}` is missing; is `{near[0]}` meant to be it?"
                )
        if flattened and name in flattened and not absent:
            _refuse_other_order(doorway, name, [*given], [*form], flattened[name])
        parts = [(f"{name}.{key}", given.get(key), each) for key, each in form.items()]
    return [
        x for part in parts for x in _taken_apart(doorway, *part, is_open, flattened)
    ]


def _one_instance(value: Any, rank: int) -> Any:
    """Return a default that is the same for a whole batch, without its batch axes."""
    return value[(0,) * (value.ndim - rank)]
