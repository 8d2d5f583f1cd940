"""The docstrings of generated functions."""

import textwrap
from collections.abc import Callable, Iterable

from hilbertc.check.program import Definition
from hilbertc.emit.naming import python_path
from hilbertc.ir.nodes import Batching, Function, Node, Parameter
from hilbertc.ir.signature import shape_text
from hilbertc.nesting import leaves, paths, records
from hilbertc.syntax.printer import show_clause

_WIDTH = 80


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


def doorway_docstring(source: Definition, function: Function) -> list[str]:
    def described(parameter: Parameter) -> str:
        notes = [", or fewer axes"] if parameter.broadcasts else []
        if parameter.batching in (Batching.NONE, Batching.AMBIGUOUS) and not source.assigns:
            notes += [", no batch axes"]
        return f"    {python_path(parameter.name)}: {shape_text(parameter.node)}{''.join(notes)}"

    if source.is_start:
        return [f"Give `{source.name}` its first value."]
    own = [described(x) for x in function.own_parameters]
    if source.assigns:
        weights = ", ".join(f"`{x.name}`" for x in source.assigns)
        summary, heading, returns = f"Assign {weights}.", "Args:", []
    else:
        summary = f"Evaluate {'' if source.model else 'the doorway '}`{source.name}`."
        heading = "Args (axes before these are batch axes):"
        returns = ["", "Returns:", *(f"    {each}" for each in results_described(function))]
    return [
        *wrapped([source.comment or summary]),
        *(["", heading, *own] if own else []),
        *returns,
        *["", "Hilbert:", *wrapped(map(show_clause, source.clauses), "    ")],
    ]
