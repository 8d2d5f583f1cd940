"""The Python function for one doorway: its signature, docstring, entry checks and body."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from hilbertc.emit import rendering
from hilbertc.emit.array import ArrayLowering, plan_steps
from hilbertc.emit.array_terms import ArrayTerms
from hilbertc.emit.code import Lines
from hilbertc.emit.kernel import Kernels
from hilbertc.emit.linking import PUBLIC
from hilbertc.emit.naming import Namer, parameter_locals, snake_case
from hilbertc.expand.unroll import Unrolling
from hilbertc.ir import walk
from hilbertc.ir.nodes import Batching, Dtypes, Function, Kind, Node, Parameter
from hilbertc.ir.signature import absent_axes, leaves, shape_text, size_text

_WIDTH = 80
_SCALAR_TYPES = {"float64": "np.float64", "int64": "np.int64", "bool": "np.bool_"}


@dataclass(frozen=True)
class Doorway:
    """A function that is ready to emit, with what its docstring says of its source.

    If it holds only where sizes are as `assumed`, the `general` one serves all other calls.
    """

    function: Function
    plans: dict[int, Unrolling]
    comment: str
    definition: tuple[str, ...]
    general: Function | None = None
    assumed: dict[Node, Node] = field(default_factory=dict)


def emit_doorway(doorway: Doorway, target: str, kernel_names: Namer) -> list[str]:
    """Return the source of a doorway's kernels, if it has any, and then its own."""
    function = doorway.general or doorway.function
    local = parameter_locals([x.name for x in function.parameters])
    namer = Namer([*local.values(), *(snake_case(x.name) for x in function.parameters)])
    call = namer.fresh("call")
    shapes = [size for each in function.parameters for size in each.node.shape]
    sizes = {x: namer.fresh(x.attr, keep_case=True) for x in walk.ordered(shapes) if x.op == "size"}
    versions = [(doorway.function, doorway.plans), *[(function, {})] * bool(doorway.general)]
    unconverted = set.intersection(*(_only_gathered(version) for version, _ in versions))
    sources, body, read = [], Lines(), set()
    for version, plans in versions:
        kernels = Kernels(version, plans, kernel_names)
        launch = kernels.launch if target == "numba" else None
        lowering = ArrayLowering(version, plans, namer, call, launch)
        terms = lowering.terms
        terms.names.update({x.node: local[x.name] for x in version.parameters} | sizes)
        terms.unconverted = {x.node for x in version.parameters if x.name in unconverted}
        lowering.block(plan_steps(version, target))
        lowering.lines.add(f"return {_returned(function, version, terms, call)}")
        if version is function:
            body.add(*lowering.lines.lines)
        else:
            tests = [f"{sizes[size]} == {terms.term(x)}" for size, x in doorway.assumed.items()]
            body.add("# The usual case: no axis is stretched, so a one-hot is an index.")
            with body.under(f"if {' and '.join(tests)}"):
                body.add(*lowering.lines.lines)
        sources += kernels.sources
        read |= {x.attr[0] for x in walk.ordered(version.roots) if x.op == "param"}
    used = set(re.findall(r"(?<![\w.\"'])\w+", "\n".join(body.lines)))
    dtypes = leaves(function.dtypes)
    name = snake_case(function.name)
    source = rendering.render(
        "doorway",
        name=name,
        source_name=function.name,
        public=PUBLIC,
        call=call,
        parameters=[
            {
                "name": snake_case(x.name),
                "source_name": x.name,
                "local": local[x.name] if x.name in read else "",
                "shape": ", ".join(map(size_text, x.node.shape)),
                "options": _options(x, x.name in unconverted),
            }
            for x in function.parameters
        ],
        looped=any(x.batching is Batching.LOOPED for x in function.parameters),
        sizes={name: size.attr for size, name in sizes.items() if name in used},
        body=body.lines,
        returns=_nested(function.dtypes, map(_annotation, function.results, dtypes), "tuple[{}]"),
        docstring=_docstring(doorway, function),
    )
    return [*sources, source]


def _returned(function: Function, version: Function, terms: ArrayTerms, call: str) -> str:
    results = (
        f"{call}.result({terms.term(x)}, {x.rank}, {_SCALAR_TYPES[dtype]}{_absent(function, like)})"
        for x, like, dtype in zip(
            version.results, function.results, leaves(function.dtypes), strict=True
        )
    )
    return _nested(function.dtypes, results, "({})")


def _only_gathered(function: Function) -> set[str]:
    """Return the parameters that are only indexed outside loops, or read as flags.

    They need no converting.
    """
    whole = set(function.results)
    for node in walk.ordered(function.roots):
        is_flag = node.op == "ne" and node.args[1].constant == 0
        whole.update(node.args[(is_flag or node.op == "gather") and not node.loops :])
    return {each.name for each in function.parameters if each.node not in whole}


def _options(parameter: Parameter, unconverted: bool) -> str:
    options = ["dtype=None"] if unconverted else []
    options = options or ["dtype=np.bool_"] * (parameter.node.kind is Kind.MASK)
    if parameter.batching is not Batching.FREE:
        options.append(f'batch="{parameter.batching.name.lower()}"')
    return "".join(f", {each}" for each in options + ["broadcasts=True"] * parameter.broadcasts)


def _absent(function: Function, result: Node) -> str:
    axes = [[size.attr for size in sizes] for sizes in absent_axes(function, result)]
    return f", optional={axes!r}" * bool(axes)


def _nested(dtypes: Dtypes, items: Iterator[str], form: str) -> str:
    if isinstance(dtypes, str):
        return next(items)
    return form.format(", ".join(_nested(each, items, form) for each in dtypes))


def _annotation(result: Node, dtype: str) -> str:
    array = f"NDArray[{_SCALAR_TYPES[dtype]}]"
    return array if result.rank else f"{_SCALAR_TYPES[dtype]} | {array}"


def _docstring(doorway: Doorway, function: Function) -> list[str]:
    def described(parameter: Parameter) -> str:
        notes = [", or fewer axes"] * parameter.broadcasts
        notes += [", no batch axes"] * (parameter.batching in (Batching.NONE, Batching.AMBIGUOUS))
        return f"    {snake_case(parameter.name)}: {shape_text(parameter.node)}{''.join(notes)}"

    def wrapped(lines: list[str] | tuple[str, ...], margin: str = "") -> list[str]:
        wrapper = textwrap.TextWrapper(_WIDTH, margin, margin * 2, break_long_words=False)
        return [part for line in lines for part in wrapper.wrap(line) or [""]]

    results = zip(function.results, leaves(function.dtypes), strict=True)
    parameters = [
        "",
        "Args (axes before these are batch axes):",
        *map(described, function.parameters),
    ]
    return [
        *wrapped((doorway.comment or f"Evaluate the doorway `{function.name}`.").split("\n")),
        *(parameters if function.parameters else []),
        *["", "Returns:", *(f"    {dtype} {shape_text(node)}" for node, dtype in results)],
        *["", "Hilbert:", *wrapped(doorway.definition, "    ")],
    ]
