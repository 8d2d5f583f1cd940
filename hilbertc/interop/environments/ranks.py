"""Checking that a doorway will read the axis of environments as a batch axis.

The compiler may infer that an action is a vector, where each environment's is one number. The
actions of a whole batch would then be taken for one such vector, with no error if the lengths
happened to fit.
"""

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from hilbertc.interop.environments.nests import arrays_in
from hilbertc.interop.interface import intercepted, interface_of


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
    for parameter, value in zip(interface.parameters, arguments, strict=True):
        if any(value is each for each in batched) and value.ndim - 1 != parameter.rank:
            lengths = ", ".join(map(str, value.shape[1:]))
            annotation = f"Tensor[{lengths}]" if lengths else "Scalar"
            raise ValueError(
                f"to_gymnasium: `{interface.name}` takes `{parameter.name}` to have rank"
                f" {parameter.rank}, but each environment's has shape {value.shape[1:]};"
                f" annotate it as `{annotation}`"
            )
    if any(value is batched[-1] for value in arguments):
        raise _Checked
    return function(*arguments)  # a default, which the doorway needs first
