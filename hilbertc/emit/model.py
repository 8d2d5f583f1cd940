"""The Python class for one model."""

from collections.abc import Mapping, Sequence
from functools import partial

from hilbertc import nesting
from hilbertc.check.program import Field, Model, Program, Role
from hilbertc.emit import wrappers
from hilbertc.emit.docstrings import wrapped
from hilbertc.emit.linking import PUBLIC
from hilbertc.emit.naming import Namer, capitalised, method_name
from hilbertc.ir.nodes import Function
from hilbertc.syntax import tree
from hilbertc.syntax.printer import show_model_head, show_type, show_weight
from hilbertc.target import Target
from hilbertc.targets import rendering
from hilbertc.targets.code import Lines


def emit_model(
    program: Program,
    model: Model,
    constructor: Function,
    methods: Sequence[str],
    doorways: Mapping[str, str],
    target: Target,
) -> str:
    """Return a class, given its methods' sources and the functions that are its static methods."""
    syntax, fields, name = model.syntax, model.fields, capitalised(model.name)
    given, arguments = [fields[each.name] for each in syntax.parameters], constructor.arguments
    source = [show_model_head(syntax), *(f"  {show_weight(each)}" for each in syntax.weights)]
    taking = Lines()
    wrappers.take_apart(taking, name, arguments, partial(wrappers.default_name, name))
    return rendering.render(
        "model",
        name=name,
        base="_CardModel" if target.has_card else "_Model",
        public=PUBLIC,
        docstring=[
            *wrapped([syntax.comment or f"The model `{model.name}`."]),
            *["", "Hilbert:", *wrapped(source, "    ")],
        ],
        shapes=_shapes(program, given),
        weight_shapes=_shapes(program, [fields[each.name] for each in model.starts]),
        weights={
            capitalised(each.name.name): _attribute(each)
            for each in syntax.weights
            if not each.name.name.startswith("_")
        },
        doorways=doorways,
        receiver=Namer(wrappers.own_names(constructor)).fresh("self"),
        parameters=wrappers.signature(arguments, [x.name for x in given if x.role is Role.SIZE]),
        taking=taking.lines,
        tensors=wrappers.tensor_names(arguments),
        starts=map(method_name, model.starts),
        methods=methods,
    )


def _attribute(weight: tree.Weight) -> str:
    """Return the descriptor through which Python reads and assigns a weight."""
    name, type_ = weight.name.name, weight.type
    doc = repr(weight.comment or f"The weight `{name}`, a {show_type(type_)}.")
    if isinstance(type_, tree.TensorType):
        read = "NDArray[np.float64]" if type_.sizes else "np.float64"
        return f'_Weight[{read}]("{name}", {doc})'
    paths = nesting.mapped(nesting.paths(tree.nest_of_type(type_), name), str, lambda x: f'"{x}"')
    read = "tuple[Any, ...]" if isinstance(type_, tree.TupleType) else "dict[str, Any]"
    return f'_NestWeight[{read}]("{name}", {wrappers.display(paths)}, {doc})'


def _shapes(program: Program, fields: Sequence[Field]) -> dict[str, str | None]:
    """Print the shape of each tensor in some fields, as `_Model` reads it."""
    shapes: dict[str, str | None] = {}
    for field in fields:
        nest = tree.nest_of_type(field.type) or program.reading(field)
        paths = nesting.leaves(nesting.paths(nest, field.name))
        for path, each in zip(paths, nesting.leaves(nest), strict=True):
            if field.role is Role.SIZE:
                shapes[path] = None
            elif isinstance(each, tree.TensorType):
                shapes[path] = show_type(each).partition("[")[2].removesuffix("]").replace("−", "-")
            else:
                axes = ", ".join(f"{path}.{axis}" for axis in range(each.rank))
                shapes[path] = f"…{axes}" if each.broadcasts else axes
    return shapes
