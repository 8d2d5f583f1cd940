"""The docstrings of generated functions."""

import textwrap
from collections.abc import Callable, Iterable

from hilbertc.check.program import Definition
from hilbertc.emit.naming import python_path
from hilbertc.ir.nodes import Batching, Function, Node, Parameter
from hilbertc.ir.signature import shape_text
from hilbertc.nesting import leaves, paths, records
from hilbertc.syntax.indenting import indented
from hilbertc.targets.rendering import as_text

_WIDTH = 80
_STAND_IN = "<summary>"


def wrapped(lines: Iterable[str], margin: str = "") -> list[str]:
    """Return the lines of a docstring, for text whose items may hold several."""
    wrapper = textwrap.TextWrapper(_WIDTH, margin, margin * 2, break_long_words=False)
    return [part for x in lines for line in x.split("\n") for part in wrapper.wrap(line) or [""]]


def results_described(function: Function, shape: Callable[[Node], str] = shape_text) -> list[str]:
    """Return the dtype and shape of each result, after its field's name if there are records."""
    dtypes = function.dtypes
    names = (python_path(x).lstrip(".") + ": " for x in leaves(paths(dtypes, "")))
    triples = zip(names, leaves(dtypes), function.results, strict=True)
    return [f"{name * bool(records(dtypes))}{dtype} {shape(node)}" for name, dtype, node in triples]


def with_summary(function: str, source: Definition) -> str:
    """Begin the docstring of a doorway's function. This comes after the cache of doorways."""
    summary = as_text(textwrap.indent("\n".join(_summary(source)), "    ").strip())
    return function.replace(f'\n    """{_STAND_IN}', f'\n    """{summary}', 1)


def _summary(source: Definition) -> list[str]:
    if source.assigns:
        plain = f"Assign {', '.join(f'`{each.name}`' for each in source.assigns)}."
    else:
        plain = f"Evaluate {'' if source.model else 'the doorway '}`{source.name}`."
    return wrapped([source.comment or plain])


def doorway_docstring(source: Definition, function: Function) -> list[str]:
    """Return the lines of a docstring, which `with_summary` completes."""

    def described(parameter: Parameter) -> str:
        notes = [", or fewer axes"] if parameter.broadcasts else []
        if parameter.batching in (Batching.NONE, Batching.AMBIGUOUS) and not source.assigns:
            notes += [", no batch axes"]
        return f"    {python_path(parameter.name)}: {shape_text(parameter.node)}{''.join(notes)}"

    if source.is_start:
        return [f"Give `{source.name}` its first value."]
    own = [described(x) for x in function.own_parameters]
    if source.assigns:
        heading, returns = "Args:", []
    else:
        heading = "Args (axes before these are batch axes):"
        returns = ["", "Returns:", *(f"    {each}" for each in results_described(function))]
    return [
        *(_summary(source) if source.default_of else [_STAND_IN]),
        *(["", heading, *own] if own else []),
        *returns,
        *[
            "",
            "Hilbert:",
            *(f"    {x}" for each in source.clauses for x in indented(each, _WIDTH - 4)),
        ],
    ]
