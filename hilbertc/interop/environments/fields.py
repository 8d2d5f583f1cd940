"""Making `step` take a state or an action with all the fields that it has.

A record with no annotation has just the fields that the program reads, and one that is only passed
on is taken for a tensor. Where that loses something, the program is compiled again, with the
annotation that the state or the action calls for.
"""

import contextlib
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hilbertc.diagnostics import CompileError, Source
from hilbertc.interop.environments.nests import arrays_in
from hilbertc.interop.environments.recompiling import can_recompile, recompiled, sources_of
from hilbertc.interop.interface import interface_of, last_function, tensors_taken
from hilbertc.syntax import tree
from hilbertc.targets.names import snake_case

_CLOSING_BRACKETS = re.compile(r"(?:(?:[\s,]|--.*\n)*[)}])*")


def with_all_fields(
    step: "partial[Any]", arguments: tuple[Any, ...], batch: tuple[int, ...]
) -> "partial[Any]":
    """Return a `step` that takes its state whole, and its action too if Hilbert can describe it."""
    if not can_recompile(step):
        return step
    taken: set[int] = set()
    with contextlib.suppress(TypeError):  # it would take neither as it is
        taken = set(map(id, tensors_taken(step, arguments)))
    state, action = (
        x if isinstance(x, dict | tuple) and not taken >= _ids(x) else None for x in arguments[:2]
    )
    if action is not None and _has_python_names(action):
        with contextlib.suppress(CompileError):
            return _annotated(step, (state, action), len(batch))
    if state is None:
        return step
    try:
        return _annotated(step, (state, None), len(batch))
    except CompileError as refusal:
        fields = ", ".join(arrays_in(state, "state"))
        raise ValueError(f"to_gymnasium: `step` cannot take {fields}:\n{refusal}") from None


def _ids(nest: Any) -> set[int]:
    return set(map(id, arrays_in(nest, "").values()))


def _has_python_names(nest: Any) -> bool:
    keys = re.findall(r"\.([^.\[]*)", "".join(arrays_in(nest, "")))
    return all(snake_case(key) == key for key in keys)


def _annotated(step: "partial[Any]", nests: tuple[Any, Any], batch_axes: int) -> "partial[Any]":
    """Compile `step` with a type for each of its first two parameters that has a nest here."""
    from hilbertc.syntax.parser import parse

    sources = sources_of(step)
    files = {path: parse(Source(path, text)).clauses for path, text in sources.items()}
    keys = {snake_case(x): x for clauses in files.values() for x in _keys_written(clauses)}
    read = [x.name for x in interface_of(last_function(step.func)).parameters]
    file, text = next(iter(sources.items()))
    parameters = [x for x in files[file] if x.name.name == "step"][-1].parameters
    for parameter, nest in reversed([*zip(parameters, nests, strict=False)]):
        if nest is not None and isinstance(parameter, tree.Parameter) and not parameter.type:
            own = (path for path in read if re.split(r"[.\[]", path)[0] == parameter.name)
            names = keys | {snake_case(x): x for path in own for x in re.split(r"[.\[]", path)[1:]}
            brackets = _CLOSING_BRACKETS.match(text, parameter.span.end)
            end = brackets.end() if brackets else parameter.span.end
            text = f"{text[:end]}: {_type_of(nest, batch_axes, names)}{text[end:]}"
    return step if text == sources[file] else recompiled(step, changed={file: text})


def _keys_written(clauses: tuple[tree.Clause, ...]) -> Iterator[str]:
    for each in (x for clause in clauses for x in tree.descendants(clause.body)):
        if isinstance(each, tree.Record | tree.Access):
            yield from (
                x.name for x in (each.keys if isinstance(each, tree.Record) else [each.key])
            )


def _type_of(nest: Any, batch_axes: int, names: dict[str, str]) -> str:
    """Return the type of one environment's part of a nest. `names` are Hilbert's, by Python's."""
    inner = partial(_type_of, batch_axes=batch_axes, names=names)
    if isinstance(nest, dict):
        return "{" + ", ".join(f"{names.get(x, x)}: {inner(nest[x])}" for x in nest) + "}"
    if isinstance(nest, tuple):
        return f"({', '.join(map(inner, nest))})"
    shape = np.shape(nest)[batch_axes:]
    return f"Tensor[{', '.join(map(str, shape))}]" if shape else "Scalar"
