"""The Python function for one doorway: its signature, docstring, entry checks and body."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hilbertc.check.program import Definition
from hilbertc.emit.linking import PUBLIC
from hilbertc.emit.naming import Namer, method_name, parameter_locals, snake_case
from hilbertc.ir import walk
from hilbertc.ir.nodes import Batching, Dtypes, Function, Kind, Node, Parameter
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import absent_axes, leaves, shape_text, size_text
from hilbertc.plan.unroll import Unrolling
from hilbertc.syntax import tree
from hilbertc.syntax.printer import show_clause
from hilbertc.targets import rendering
from hilbertc.targets.code import Lines
from hilbertc.targets.numba.kernel import Kernels
from hilbertc.targets.numpy import commits
from hilbertc.targets.numpy.array import ArrayLowering, plan_steps
from hilbertc.targets.numpy.array_terms import ArrayTerms

_WIDTH = 80
_SCALAR_TYPES = {"float64": "np.float64", "int64": "np.int64", "bool": "np.bool_"}


@dataclass(frozen=True)
class Doorway:
    """A function that is ready to emit, with the definition that it came from.

    If it holds only where sizes are as `assumed`, the `general` one serves all other calls.
    """

    function: Function
    plans: dict[int, Unrolling]
    source: Definition
    general: Function | None = None
    assumed: dict[Node, Node] = field(default_factory=dict)


def emit_doorway(doorway: Doorway, target: str, kernel_names: Namer) -> list[str]:
    """Return the source of a doorway's kernels, if it has any, and then its own."""
    function, source = doorway.general or doorway.function, doorway.source
    local = parameter_locals(source.parameters)
    namer = Namer([*local.values(), *map(snake_case, source.parameters)])
    receiver = namer.fresh("self") if source.model else ""
    fields = {x.name: x.name.partition(".")[2] for x in function.parameters if x.name not in local}
    local |= {name: namer.fresh(short) for name, short in fields.items()}
    call = namer.fresh("call")
    shapes = [size for each in function.parameters for size in each.node.shape]
    sizes = {
        x: namer.fresh(x.attr, keep_case=True) for x in walk.ordered(shapes) if x.op == Op.SIZE
    }
    versions = [(doorway.function, doorway.plans), *[(function, {})] * bool(doorway.general)]
    unconverted = set.intersection(*(_only_gathered(version) for version, _ in versions))
    sources, body, read = [], Lines(), set()
    for version, plans in versions:
        changes = commits.commits_of(version, source)
        is_general = version is function
        version = commits.before_commits(version, changes)
        kernels = Kernels(version, plans, kernel_names)
        launch = kernels.launch if target == "numba" else None
        lowering = ArrayLowering(version, plans, namer, call, launch)
        terms = lowering.terms
        terms.names.update({x.node: local[x.name] for x in version.parameters} | sizes)
        terms.unconverted = {x.node for x in version.parameters if x.name in unconverted}
        lowering.block(plan_steps(version, target))
        if changes:
            lowering.lines.add(*commits.commit_lines(changes, terms, call))
            lowering.lines.add(*["return"] * (not is_general))
        else:
            lowering.lines.add(f"return {_returned(function, version, terms, call)}")
        if is_general:
            body.add(*lowering.lines.lines)
        else:
            tests = [f"{sizes[size]} == {terms.term(x)}" for size, x in doorway.assumed.items()]
            body.add("# The usual case: no axis is stretched, so a one-hot is an index.")
            with body.under(f"if {' and '.join(tests)}"):
                body.add(*lowering.lines.lines)
        sources += kernels.sources
        read |= {x.attr[0] for x in walk.ordered(version.roots) if x.op == Op.PARAM}
    used = set(re.findall(r"(?<![\w.\"'])\w+", "\n".join(body.lines)))
    dtypes = leaves(function.dtypes)
    name = method_name(source) if source.model else snake_case(function.name)
    opening, itself = f'_Call("{source.title}")', f'globals()["{name}"]'
    returns = _nested(function.dtypes, map(_annotation, function.results, dtypes), "tuple[{}]")
    if source.model:
        itself = f"lambda *given: {receiver}.{name}(*given[{len(fields)}:])"
    if source.assigns:
        opening, returns = f'_Block("{source.title}", {receiver}._state)', "None"
    taken = [
        {
            "name": snake_case(x.name),
            "source_name": x.name,
            "value": (
                f'{receiver}._state["{fields[x.name]}"]'
                if x.name in fields
                else PUBLIC + snake_case(x.name)
            ),
            "local": local[x.name] if x.name in read else "",
            "shape": ", ".join(map(size_text, x.node.shape)),
            "options": _options(x, x.name in unconverted, x.name in fields or bool(source.assigns)),
            # A block has no batch axes, so the shape of an argument that it ignores means nothing.
            "matters": not source.assigns or x.name in read or _is_described(x, source),
        }
        for x in function.parameters
    ]
    text = rendering.render(
        "doorway",
        name=name,
        receiver=receiver,
        opening=opening,
        itself=itself,
        call=call,
        fields=taken[: len(fields)],
        parameters=taken[len(fields) :],
        looped=any(x.batching is Batching.LOOPED for x in function.parameters),
        sizes={name: size.attr for size, name in sizes.items() if name in used},
        body=body.lines,
        returns=returns,
        docstring=_docstring(source, function),
    )
    return [*sources, text]


def _is_described(parameter: Parameter, source: Definition) -> bool:
    """Return whether the source says anything of a parameter's shape."""
    own = [x for x in source.clauses[0].parameters if isinstance(x, tree.Parameter)]
    return bool(parameter.node.rank) or all(x.type for x in own if x.name == parameter.name)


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
        is_flag = node.op == Op.NE and node.args[1].constant == 0
        whole.update(node.args[(is_flag or node.op == Op.GATHER) and not node.loops :])
    return {each.name for each in function.parameters if each.node not in whole}


def _options(parameter: Parameter, unconverted: bool, is_never_batched: bool) -> str:
    options = ["dtype=None"] if unconverted else []
    options = options or ["dtype=np.bool_"] * (parameter.node.kind is Kind.MASK)
    if parameter.batching is not Batching.FREE and not is_never_batched:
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


def wrapped(lines: Iterable[str], margin: str = "") -> list[str]:
    """Return the lines of a docstring, for text whose items may hold several."""
    wrapper = textwrap.TextWrapper(_WIDTH, margin, margin * 2, break_long_words=False)
    return [part for x in lines for line in x.split("\n") for part in wrapper.wrap(line) or [""]]


def _docstring(source: Definition, function: Function) -> list[str]:
    def described(parameter: Parameter) -> str:
        notes = [", or fewer axes"] * parameter.broadcasts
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
