"""The shapes that names take, found by expanding the doorways that reach them."""

import re
from collections.abc import Iterable
from contextlib import suppress

from hilbertc import pipeline
from hilbertc.check.program import Definition, Program, Site
from hilbertc.diagnostics import CompileError
from hilbertc.expand.doorway import expand
from hilbertc.expand.values import Tensor, Value
from hilbertc.ir.signature import shape_text
from hilbertc.syntax import tree

# For each site, and for the result under a definition's first name, every shape that it was seen
# with. A helper is expanded at each call, so there may be several.
Shapes = dict[object, list[str]]
MOST_SHAPES = 3


def shapes_from(program: Program, roots: Iterable[Definition]) -> Shapes:
    """Expand definitions as doorways. One with an error of shape adds what came before it."""
    shapes: Shapes = {}
    for root in roots:
        if root in program.faulty:
            continue
        bindings: list[tuple[Site, Value]] = []
        with suppress(CompileError), pipeline.within_means(root.span):
            expand(program, root, {}, False, bindings)
        axes = _annotated_axes(root)
        for site, value in bindings:
            seen = shapes.setdefault(site, [])
            if len(seen) <= MOST_SHAPES and (text := _text(value, axes)) not in seen:
                seen.append(text)
    return shapes


def _annotated_axes(root: Definition) -> dict[str, str]:
    """Return the name of each axis that has one. Until it is solved, an axis is `q.0`."""
    return {
        f"{each.name}.{axis}": size.name
        for each in root.clauses[-1].parameters
        if isinstance(each, tree.Parameter) and isinstance(each.type, tree.TensorType)
        for axis, size in enumerate(each.type.sizes)
        if size.name and not size.offset
    }


def _text(value: Value, axes: dict[str, str]) -> str:
    if isinstance(value, Tensor):
        named = re.sub(r"\w+\.\d+", lambda x: axes.get(x[0], x[0]), shape_text(value.node))
        return re.sub(r"(?<=[ \[])(\w+)(?: or \1)+(?=[],])", r"\1", named)  # `A or A`
    if isinstance(value, tuple):
        return f"({', '.join(_text(each, axes) for each in value)})"
    return "function"
