"""The docstrings of generated functions."""

import textwrap
from collections.abc import Iterable

from hilbertc.check.program import Definition
from hilbertc.emit.naming import snake_case
from hilbertc.ir.nodes import Batching, Function, Parameter
from hilbertc.ir.signature import shape_text
from hilbertc.nesting import leaves
from hilbertc.syntax.printer import show_clause

_WIDTH = 80


def wrapped(lines: Iterable[str], margin: str = "") -> list[str]:
    """Return the lines of a docstring, for text whose items may hold several."""
    wrapper = textwrap.TextWrapper(_WIDTH, margin, margin * 2, break_long_words=False)
    return [part for x in lines for line in x.split("\n") for part in wrapper.wrap(line) or [""]]


def doorway_docstring(source: Definition, function: Function) -> list[str]:
    def described(parameter: Parameter) -> str:
        notes = [", or fewer axes"] if parameter.broadcasts else []
        if parameter.batching in (Batching.NONE, Batching.AMBIGUOUS) and not source.assigns:
            notes += [", no batch axes"]
        return f"    {snake_case(parameter.name)}: {shape_text(parameter.node)}{''.join(notes)}"

    if source.is_start:
        return [f"Give `{source.name}` its first value."]
    own = [described(x) for x in function.parameters if x.name in source.parameters]
    if source.assigns:
        weights = ", ".join(f"`{x.name}`" for x in source.assigns)
        summary, heading, returns = f"Assign {weights}.", "Args:", []
    else:
        results = zip(function.results, leaves(function.dtypes), strict=True)
        summary = f"Evaluate {'' if source.model else 'the doorway '}`{source.name}`."
        heading = "Args (axes before these are batch axes):"
        returns = ["", "Returns:", *(f"    {dtype} {shape_text(node)}" for node, dtype in results)]
    return [
        *wrapped([source.comment or summary]),
        *(["", heading, *own] if own else []),
        *returns,
        *["", "Hilbert:", *wrapped(map(show_clause, source.clauses), "    ")],
    ]
