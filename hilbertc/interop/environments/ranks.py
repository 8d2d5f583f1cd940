"""Making a doorway read its arguments with the ranks that they have in one environment.

The compiler may infer that an action is a vector, where each environment's is one number. The
actions of a whole batch would then be taken for one such vector, with no error if the lengths
happened to fit. So the program is compiled again, with one environment's shapes pinned.
"""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hilbertc.diagnostics import CompileError
from hilbertc.interop.environments.nests import arrays_in
from hilbertc.interop.environments.recompiling import can_recompile, module_names, recompiled
from hilbertc.interop.interface import Parameter, interface_of, tensors_taken

_Shape = tuple[int, ...]


class _RankError(ValueError):
    """A rank is wrong or only guessed. `shapes` are one environment's, as `--shape` names them."""

    shapes: dict[str, _Shape]


def with_known_ranks(
    doorway: "partial[Any]", arguments: tuple[Any, ...], batch: _Shape
) -> "partial[Any]":
    """Return a doorway that finds just the `batch` axes in its arguments."""
    if "_Call" not in module_names(doorway):  # a function of Python's own, around a doorway
        return doorway
    try:
        _check_ranks(doorway, arguments, batch)
    except _RankError as doubt:
        if not can_recompile(doorway):
            raise
        try:
            doorway = recompiled(doorway, doubt.shapes)
        except CompileError as refusal:
            raise doubt from refusal
        _check_ranks(doorway, arguments, batch)
    return doorway


def _check_ranks(doorway: "partial[Any]", arguments: tuple[Any, ...], batch: _Shape) -> None:
    """Raise `_RankError` if the doorway might take an argument's own axes for others."""
    given = _shapes_by_id(doorway.keywords)
    # A keyword's first axis may be the batch's if it is as long, or of length 1.
    shapes = {x: own for x, own in given.items() if own and not (batch and own[0] in (1, *batch))}
    shapes |= {id(x): np.shape(x)[len(batch) :] for x in arrays_in(arguments, "").values()}

    def check(function: Callable[..., Any], *values: Any) -> None:
        interface = interface_of(function)
        ids = dict(zip(interface.parameters, map(id, values), strict=True))
        known = {x: shapes[ids[x]] for x in ids if ids[x] in shapes}
        for parameter, key in ids.items():
            if key in shapes and _is_in_doubt(parameter, shapes[key], batch):
                doubt = _RankError(_doubt(interface.name, parameter, shapes[key]))
                doubt.shapes = {f"{interface.name}.{x.name}": own for x, own in known.items()}
                raise doubt
            if len(given.get(key, ())) > len(batch) + parameter.rank:
                raise ValueError(
                    f"to_gymnasium: `{parameter.name}` has shape {given[key]}, so its first axis"
                    f" could be its own or the environments'; annotate it in `{interface.name}`"
                )

    tensors_taken(doorway, arguments, check)


def _shapes_by_id(keywords: dict[str, Any]) -> dict[int, _Shape]:
    """Return the shape of each keyword, and of each array inside one."""
    shapes = {}
    for each in (*keywords.values(), *arrays_in(keywords, "").values()):
        with contextlib.suppress(ValueError):  # it is no array, which the doorway will report
            shapes[id(each)] = np.shape(each)
    return shapes


def _is_in_doubt(parameter: Parameter, shape: _Shape, batch: _Shape) -> bool:
    if batch and parameter.is_guessed:
        return True
    return len(shape) > parameter.rank or (len(shape) < parameter.rank and not parameter.broadcasts)


def _doubt(doorway: str, parameter: Parameter, shape: _Shape) -> str:
    annotation = f"Tensor[{', '.join(map(str, shape))}]" if shape else "Scalar"
    return (
        f"to_gymnasium: `{doorway}` {'guesses' if parameter.is_guessed else 'takes'}"
        f" `{parameter.name}` to have rank {parameter.rank}, and each environment's has"
        f" shape {shape}; annotate it as `{annotation}`"
    )
