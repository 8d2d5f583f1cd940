"""Checking that a doorway will read the axis of environments as a batch axis.

The compiler may infer that an action is a vector, where each environment's is one number. The
actions of a whole batch would then be taken for one such vector, with no error if the lengths
happened to fit. So the shapes of one environment's arguments are reported, to be pinned.
"""

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from hilbertc.interop.environments.nests import arrays_in
from hilbertc.interop.interface import intercepted, interface_of


class RankError(ValueError):
    """A rank is wrong or only guessed. `shapes` are one environment's, as `--shape` names them."""

    shapes: dict[str, tuple[int, ...]]


class _Checked(Exception):
    """Stops a doorway before it computes its result."""


def check_ranks(doorway: "partial[Any]", arguments: tuple[Any, ...]) -> None:
    """Raise unless each array in the arguments has one batch axis. The last one is the seed."""
    if "_Call" not in inspect.unwrap(doorway.func).__globals__:  # Python's own, around a doorway
        return
    batched = list(arrays_in(arguments, "").values())
    checking = intercepted(doorway.func, lambda function: partial(_checked, function, batched))
    with contextlib.suppress(_Checked):
        checking(*arguments, **doorway.keywords)


def _checked(function: Callable[..., Any], batched: list[Any], *arguments: Any) -> Any:
    interface = interface_of(function)
    pairs = zip(interface.parameters, arguments, strict=True)
    shapes = {x: value.shape[1:] for x, value in pairs if any(value is each for each in batched)}
    for parameter, shape in shapes.items():
        is_guess = parameter.broadcasts or parameter.batch == "ambiguous"
        if is_guess or len(shape) != parameter.rank:
            lengths = ", ".join(map(str, shape))
            annotation = f"Tensor[{lengths}]" if lengths else "Scalar"
            failure = RankError(
                f"to_gymnasium: `{interface.name}` {'guesses' if is_guess else 'takes'}"
                f" `{parameter.name}` to have rank {parameter.rank}, and each environment's has"
                f" shape {shape}; annotate it as `{annotation}`"
            )
            failure.shapes = {f"{interface.name}.{x.name}": each for x, each in shapes.items()}
            raise failure
    if any(value is batched[-1] for value in arguments):
        raise _Checked
    return function(*arguments)  # a default, which the doorway needs first
