"""The shapes that names take, found by expanding the doorways that reach them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from hilbertc import nesting, pipeline
from hilbertc.check.program import Definition, Program, Site
from hilbertc.diagnostics import CompileError
from hilbertc.expand.doorway import expand
from hilbertc.expand.values import Tensor, Value
from hilbertc.ir.signature import shape_text
from hilbertc.syntax import tree

# For each site, and for the result under a definition's first name, every shape that it was seen
# with. A helper is expanded at each call, so there may be several. Under (key, name) are
# those of each field of the record that the key is read from.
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
            for place, part in _parts(site, value):
                seen = shapes.setdefault(place, [])
                if len(seen) <= MOST_SHAPES and (text := _text(part, axes)) not in seen:
                    seen.append(text)
    return shapes


def _parts(site: Site, value: Value) -> Iterator[tuple[object, Value]]:
    if not isinstance(site, tree.Key):
        yield site, value
    elif isinstance(value, nesting.Record):
        yield from (((site, name), part) for name, part in value.items())
        yield from ((site, part) for name, part in value.items() if name == site.name)


def _annotated_axes(root: Definition) -> dict[str, str]:
    """Return the name of each axis that has one. Until it is solved, an axis is `q.0`."""
    axes: dict[str, str] = {}
    for at, name in enumerate(root.parameters):
        types = tree.nest_of_type(root.type_of(at))
        pairs = zip(nesting.leaves(nesting.paths(types, name)), nesting.leaves(types), strict=True)
        for path, type_ in pairs if types else ():
            named = ((axis, x.name) for axis, x in enumerate(type_.sizes) if not x.offset)
            axes |= {f"{path}.{axis}": size for axis, size in named if size}
    return axes


def _text(value: Value, axes: dict[str, str]) -> str:
    if isinstance(value, Tensor):
        named = re.sub(
            r"[\w.']+(?:\[\d+][\w.']*)*\.\d+",
            lambda x: axes.get(x[0], x[0]),
            shape_text(value.node),
        )
        return re.sub(r"(?<=[ \[])([\w']+)(?: or \1)+(?=[],])", r"\1", named)  # `A or A`
    if nesting.parts(value) is not None:
        return nesting.shown(value, lambda each: _text(each, axes))
    return "function"
