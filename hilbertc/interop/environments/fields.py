"""Making `step` take a state or an action with all the fields that it has.

A record with no annotation has just the fields that the program reads, and one that is only passed
on is taken for a tensor. Where that loses something, the program is compiled again, with the
annotation that the state or the action calls for.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hilbertc.diagnostics import CompileError, Source
from hilbertc.interop.environments.nests import arrays_in
from hilbertc.interop.environments.recompiling import can_recompile, recompiled, sources_of
from hilbertc.interop.interface import inner_functions, intercepted, interface_of

_CLOSING_BRACKETS = re.compile(r"(\s*,?\s*[)}])*")


class _Taken(Exception):
    """Stops a doorway that has taken its arguments apart, and holds their tensors."""


def with_all_fields(
    step: "partial[Any]", arguments: tuple[Any, ...], batch: tuple[int, ...]
) -> "partial[Any]":
    """Return a `step` that takes its state, action and seed whole, if one can be compiled."""
    if not can_recompile(step) or _takes_whole(step, arguments):
        return step
    from hilbertc.emit.naming import snake_case
    from hilbertc.syntax.parser import parse

    paths = (x.name for each in inner_functions(step.func) for x in interface_of(each).parameters)
    names = {snake_case(name): name for path in paths for name in re.split(r"[.\[]", path)}
    file, text = next(iter(sources_of(step).items()))
    clauses = [x for x in parse(Source(file, text)).clauses if x.name.name == "step"]
    for parameter, nest in reversed([*zip(clauses[-1].parameters, arguments, strict=False)]):
        if isinstance(nest, dict | tuple) and not getattr(parameter, "type", None):
            end = parameter.span.end
            end += len(found[0]) if (found := _CLOSING_BRACKETS.match(text, end)) else 0
            text = f"{text[:end]}: {_annotation(nest, len(batch), names)}{text[end:]}"
    try:
        return recompiled(step, changed={file: text})
    except CompileError:  # the call will say what does not fit
        return step


def _takes_whole(step: "partial[Any]", arguments: tuple[Any, ...]) -> bool:
    def stop(function: Callable[..., Any], *values: Any) -> Any:
        if any(each is arguments[-1] for each in values):
            raise _Taken(*values)
        return function(*values)  # a default, which the doorway needs first

    try:
        intercepted(step.func, lambda function: partial(stop, function))(
            *arguments, **step.keywords
        )
    except _Taken as taken:
        return set(map(id, taken.args)).issuperset(map(id, arrays_in(arguments, "").values()))
    except TypeError:
        return False
    return True


def _annotation(nest: Any, batch_axes: int, names: dict[str, str]) -> str:
    """Return the type of one environment's part of a nest. `names` are Hilbert's, by Python's."""
    inner = partial(_annotation, batch_axes=batch_axes, names=names)
    if isinstance(nest, dict):
        return "{" + ", ".join(f"{names.get(x, x)}: {inner(nest[x])}" for x in nest) + "}"
    if isinstance(nest, tuple):
        return f"({', '.join(map(inner, nest))})"
    shape = np.shape(nest)[batch_axes:]
    return f"Tensor[{', '.join(map(str, shape))}]" if shape else "Scalar"
