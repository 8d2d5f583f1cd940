"""The Python class for one model."""

from collections.abc import Mapping, Sequence

from hilbertc.check.program import Field, Model, Program, Role
from hilbertc.emit.docstrings import wrapped
from hilbertc.emit.linking import PUBLIC
from hilbertc.emit.naming import Namer, capitalised, method_name, snake_case
from hilbertc.syntax.printer import show_model_head, show_type, show_weight
from hilbertc.targets import rendering


def emit_model(
    program: Program, model: Model, methods: Sequence[str], doorways: Mapping[str, str]
) -> str:
    """Return a class, given its methods' sources and the functions that are its static methods."""
    syntax, fields = model.syntax, model.fields
    given = [fields[each.name] for each in syntax.parameters]
    parameters = {snake_case(x.name): "int" if x.role is Role.SIZE else "ArrayLike" for x in given}
    weight_shapes = {x.name: _shape(program, fields[x.name]) for x in model.starts}
    source = [show_model_head(syntax), *(f"  {show_weight(each)}" for each in syntax.weights)]
    return rendering.render(
        "model",
        name=capitalised(model.name),
        public=PUBLIC,
        docstring=[
            *wrapped([syntax.comment or f"The model `{model.name}`."]),
            *["", "Hilbert:", *wrapped(source, "    ")],
        ],
        shapes={x.name: _shape(program, x) for x in given},
        weight_shapes=weight_shapes,
        weights=[
            {
                "name": capitalised(x.name.name),
                "source_name": x.name.name,
                "type": "NDArray[np.float64]" if weight_shapes[x.name.name] else "np.float64",
                "doc": repr(x.comment or f"The weight `{x.name.name}`, a {show_type(x.type)}."),
            }
            for x in syntax.weights
            if not x.name.name.startswith("_")
        ],
        doorways=doorways,
        receiver=Namer(parameters).fresh("self"),
        parameters=parameters,
        starts=map(method_name, model.starts),
        methods=methods,
    )


def _shape(program: Program, field: Field) -> str | None:
    """Print a shape as `_Model` reads it."""
    if field.role is Role.SIZE:
        return None
    if field.type:
        return show_type(field.type).partition("[")[2].removesuffix("]").replace("−", "-")
    reading = program.reading(field)
    axes = ", ".join(f"{field.name}.{axis}" for axis in range(reading.rank))
    return f"…{axes}" if reading.broadcasts else axes
