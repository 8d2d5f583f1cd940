"""Records, tuples and defaults at a doorway.

A doorway that has any is emitted as a private function of tensors alone. A wrapper around that
fills in defaults, takes nests apart, and builds the records of the result.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from hilbertc import nesting
from hilbertc.emit.docstrings import doorway_docstring
from hilbertc.emit.doorway import PROBE, Doorway, emit_doorway, result_annotation
from hilbertc.emit.emitted import Emitted
from hilbertc.emit.linking import PUBLIC
from hilbertc.emit.naming import Namer, capitalised, method_name, python_path, snake_case
from hilbertc.ir.names import Name
from hilbertc.ir.nodes import Argument, Function
from hilbertc.target import Target
from hilbertc.targets import rendering
from hilbertc.targets.code import Lines, call, literal, tuple_of

FLAT = "_flat_"  # begins the name of the private function


def _add(emitted: Emitted, doorway: Doorway, target: Target, names: Namer) -> None:
    *kernels, text = emit_doorway(doorway, target, names)
    emitted.kernels += kernels
    emitted.functions.insert(0, text)


def emit_entry(doorway: Doorway, target: Target, names: Namer) -> Emitted:
    """Return all that a doorway needs. `names` hands out those of kernels and types."""
    function, source = doorway.general or doorway.function, doorway.source
    if source.constructs:  # its class has the rest
        return emit_defaults(doorway, capitalised(source.name), target, names)
    name = method_name(source) if source.model else snake_case(source.name)
    emitted = emit_defaults(doorway, name, target, names)
    if doorway.probe:
        doorway = replace(doorway, probe=(probe := replace(doorway.probe, name=PROBE + name)))
        _add(emitted, probe, target, names)
    has_records = bool(nesting.records(function.dtypes))
    if not has_records and all(x.paths == x.name and not x.default for x in function.arguments):
        _add(emitted, doorway, target, names)
        return emitted
    inner = _flattened(doorway, FLAT + name) if has_records else replace(doorway, name=FLAT + name)
    _add(emitted, inner, target, names)
    namer = Namer(own_names(function))
    receiver = namer.fresh("self") if source.model else ""
    owner = f"{receiver}." if receiver else ""
    body = Lines()
    take_apart(body, source.title, function.arguments, lambda at: owner + default_name(name, at))
    flat = call(owner + FLAT + name, *tensor_names(function.arguments))
    if has_records:
        results = namer.fresh("results")
        parts = (f"{results}[{at}]" for at in range(len(function.results)))
        body.add(f"{results} = {flat}")
        body.add(f"return {display(nesting.nested_like(function.dtypes, parts))}")
    else:
        body.add(flat if source.assigns else f"return {flat}")
    text = rendering.render(
        "wrapper",
        name=name,
        receiver=receiver,
        parameters=signature(function.arguments),
        returns="None" if source.assigns else _returns(function, source.title, names, emitted),
        docstring=doorway_docstring(source, function),
        body=body.lines,
    )
    emitted.functions.insert(0, text)
    return emitted


def emit_defaults(doorway: Doorway, owner: str, target: Target, names: Namer) -> Emitted:
    """Return the functions that compute defaults for the Python function or class `owner`."""
    emitted = Emitted()
    for at, default in doorway.defaults.items():
        helper = _flattened(default, default_name(owner, at))
        _add(emitted, replace(helper, is_default=True), target, names)
    return emitted


def default_name(owner: str, position: int) -> str:
    return f"_default_{position}_{owner}"


def own_names(function: Function) -> list[str]:
    """Return the Python names of a doorway's parameters, and of the tensors in them."""
    names = (x for each in function.arguments for x in (each.name, *nesting.leaves(each.paths)))
    return list(dict.fromkeys(map(snake_case, names)))


def tensor_names(arguments: Sequence[Argument]) -> list[str]:
    """Return the variable for each tensor in some arguments, once they are taken apart."""
    return [PUBLIC + snake_case(path) for each in arguments for path in nesting.leaves(each.paths)]


def display(nest: Any) -> str:
    """Return the Python expression for a nest of expressions."""

    def of_record(fields: dict[str, str]) -> str:
        return "{" + ", ".join(f'"{snake_case(x)}": {y}' for x, y in fields.items()) + "}"

    return str(nesting.folded(nest, tuple_of, of_record))


def _flattened(doorway: Doorway, name: str) -> Doorway:
    """Return a doorway that gives its results in one flat tuple."""

    def flat(function: Function) -> Function:
        return replace(function, dtypes=tuple(nesting.leaves(function.dtypes)))

    general = flat(doorway.general) if doorway.general else None
    return replace(doorway, function=flat(doorway.function), general=general, name=name)


def signature(arguments: Sequence[Argument], sizes: Sequence[str] = ()) -> list[str]:
    """Return each parameter as Python declares it. Those named in `sizes` take an `int`."""
    declared, is_optional = [], False
    for each in arguments:
        kind = "int" if each.name in sizes else "ArrayLike"
        if not isinstance(each.paths, str):
            kind = "tuple[Any, ...]" if isinstance(each.paths, tuple) else "_Record"
        is_optional |= each.default is not None  # Python wants a default for all that follow one
        if number := _literal_default(each):
            kind += f" = {number}"
        elif is_optional:
            kind += " | None = None"
        declared.append(f"{snake_case(each.name)}: {kind}")
    return declared


def take_apart(
    body: Lines, title: str, arguments: Sequence[Argument], helper: Callable[[int], str]
) -> None:
    """Add the lines that give each of the `tensor_names` its value.

    `helper` names the function that computes the default at a position, where one must.
    """
    default = Namer(x.removeprefix(PUBLIC) for x in tensor_names(arguments))
    for each in arguments:
        default.fresh(each.name)
    variable, is_optional = default.fresh("default"), False
    for at, each in enumerate(arguments):
        name, is_optional = snake_case(each.name), is_optional or each.default is not None
        values = ["None"] * len(nesting.leaves(each.paths))
        computing = []
        if each.default:
            values = [_default_value(each, variable, x) for x in range(len(values))]
            if not each.default.is_constant:
                read = tensor_names([arguments[x] for x in each.reads])
                computing = [f"{variable} = {call(helper(at), *read)}"]
        if isinstance(each.paths, str) and computing:
            with body.under(f"if {PUBLIC}{name} is None"):
                body.add(*computing, f"{PUBLIC}{name} = {values[0]}")
        elif not isinstance(each.paths, str) or (is_optional and not each.default):
            form = display(nesting.nested_like(each.paths, iter(values)))
            given = f'"{title}"', f'"{name}"', PUBLIC + name, form
            whole = {python_path(path): is_ordered for path, is_ordered in each.flattened}
            is_open, flattened = "True" if each.is_open else None, repr(whole) if whole else None
            taking = call("_taken_apart", *given, is_open=is_open, flattened=flattened)
            body.add(*computing, f"[{', '.join(tensor_names([each]))}] = {taking}")


def _default_value(argument: Argument, variable: str, at: int) -> str:
    """Return one tensor of a default, whose helper's results are in `variable`."""
    assert argument.default
    node = argument.default.results[at]
    if node.constant is not None and not node.rank:
        return literal(node)
    if argument.reads and not node.varies:  # as a length does, it suits every instance
        return call("_one_instance", f"{variable}[{at}]", str(node.rank))
    return f"{variable}[{at}]"


def _literal_default(argument: Argument) -> str:
    default = argument.default
    is_literal = default and default.is_constant and isinstance(argument.paths, str)
    return literal(default.results[0]) if default and is_literal else ""


def _returns(function: Function, title: str, names: Namer, emitted: Emitted) -> str:
    """Return the annotation of a result, and add a `TypedDict` for each record in it."""
    known: dict[str, str] = {}

    def of_record(fields: dict[str, str]) -> str:
        keys = display(nesting.Record(tuple(fields), tuple(fields.values())))
        if keys not in known:
            listed = capitalised(title) + "".join(map(capitalised, fields))
            hint = Name(f"{capitalised(title)}Result", others=[listed])
            name = known[keys] = "_" + names.fresh(hint, keep_case=True)
            emitted.types.append(f'{name} = TypedDict("{name}", {keys})\n')
        return known[keys]

    annotations = map(result_annotation, function.results, nesting.leaves(function.dtypes))
    nest = nesting.nested_like(function.dtypes, annotations)
    return str(nesting.folded(nest, lambda items: f"tuple[{', '.join(items)}]", of_record))
