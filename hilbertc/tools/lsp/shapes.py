"""The shapes that names take, found by expanding the doorways that reach them."""

from collections.abc import Iterable

from hilbertc import pipeline
from hilbertc.check.program import Definition, Program, Site
from hilbertc.diagnostics import CompileError
from hilbertc.expand.doorway import expand
from hilbertc.expand.values import Tensor, Value
from hilbertc.ir.signature import shape_text

# For each site, and for the result under a definition's first name, every shape that it was seen
# with. A helper is expanded at each call, so there may be several.
Shapes = dict[object, list[str]]
MOST_SHAPES = 3


def shapes_from(program: Program, roots: Iterable[Definition]) -> Shapes:
    """Expand definitions as doorways. One that has an error adds nothing."""
    shapes: Shapes = {}
    for root in roots:
        if root in program.faulty:
            continue
        bindings: list[tuple[Site, Value]] = []
        try:
            with pipeline.within_means(root.span):
                expand(program, root, {}, False, bindings)
        except CompileError:
            continue
        for site, value in bindings:
            seen = shapes.setdefault(site, [])
            if len(seen) <= MOST_SHAPES and (text := _text(value)) not in seen:
                seen.append(text)
    return shapes


def _text(value: Value) -> str:
    if isinstance(value, Tensor):
        return shape_text(value.node)
    return f"({', '.join(map(_text, value))})" if isinstance(value, tuple) else "a function"
