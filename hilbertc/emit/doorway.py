"""The Python function for one doorway: its signature, docstring, entry checks and body."""

from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING

from hilbertc.check.program import Definition
from hilbertc.emit.docstrings import doorway_docstring
from hilbertc.emit.linking import PUBLIC
from hilbertc.emit.naming import Namer, method_name, parameter_locals, snake_case
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Batching, Function, Kind, Node, Parameter
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import absent_axes, size_text
from hilbertc.nesting import folded, leaves, nested_like
from hilbertc.plan.positions import tables_of_positions
from hilbertc.plan.unroll import Unrolling
from hilbertc.syntax import tree
from hilbertc.target import Target
from hilbertc.targets import rendering
from hilbertc.targets.code import DTYPES, Lines, call, tuple_of
from hilbertc.targets.cuda.terms import CardTerms
from hilbertc.targets.numpy import commits
from hilbertc.targets.numpy.array import ArrayLowering
from hilbertc.targets.numpy.array_terms import ArrayTerms
from hilbertc.targets.variables import Variables

if TYPE_CHECKING:
    from hilbertc.targets.numba.host import HostLowering

PROBE = "_probe_"  # begins the name of a probe
_SCALAR_TYPES = {"float64": "np.float64", "int64": "np.int64", "bool": "np.bool_"}


@dataclass(frozen=True)
class Doorway:
    """A function that is ready to emit, with the definition that it came from.

    If it holds only where sizes are as `assumed`, the `general` one serves all other calls.
    `defaults` holds those that must be computed, by position. `name` is that of the Python
    function, if it is not the one that users call. One that `is_default` gives batch axes of
    length 1 to a result that is the same for every instance, since an empty batch would lose it.
    """

    function: Function
    plans: dict[int, Unrolling]
    source: Definition
    general: Function | None = None
    assumed: dict[Node, Node] = field(default_factory=dict)
    defaults: dict[int, "Doorway"] = field(default_factory=dict)
    name: str = ""
    is_default: bool = False
    probe: "Doorway | None" = None  # what runs first under `--nan raise`


def emit_doorway(doorway: Doorway, target: Target, kernel_names: Namer) -> list[str]:
    """Return the source of a doorway's kernels, if it has any, and then its own."""
    return _DoorwayWriter(doorway, target, kernel_names).sources()


class _DoorwayWriter:
    def __init__(self, doorway: Doorway, target: Target, kernel_names: Namer) -> None:
        self._doorway, self._target, self._kernel_names = doorway, target, kernel_names
        function = self._function = doorway.general or doorway.function
        source = self._source = doorway.source
        local = parameter_locals([each.name for each in function.own_parameters])
        namer = self._namer = Namer([*local.values(), *map(snake_case, local)])
        self._receiver = namer.fresh("self") if source.model else ""
        # A method's first parameters are its model's fields, each called `Model.field`.
        self._fields = {
            x.name: x.name.partition(".")[2] for x in function.parameters if x.name not in local
        }
        self._local = local | {name: namer.fresh(short) for name, short in self._fields.items()}
        self._call = namer.fresh("call")
        shapes = walk.ordered(size for each in function.parameters for size in each.node.shape)
        self._sizes = {x: namer.fresh(x.attr, keep_case=True) for x in shapes if x.op == Op.SIZE}
        self._unconverted = _only_gathered(doorway.function) & _only_gathered(function)
        self._positions: set[str] = set()
        if target.has_kernels:
            self._positions = tables_of_positions(doorway.function) & tables_of_positions(function)
        self._kernels: list[str] = []
        self._read: set[Node] = set()
        self._passed: set[Node] = set()

    def sources(self) -> list[str]:
        function, source, receiver = self._function, self._source, self._receiver
        body = self._body()
        name = method_name(source) if source.model else snake_case(function.name)
        docstring = doorway_docstring(source, function)
        if self._doorway.name:
            task = "Look for a NaN in" if self._doorway.name.startswith(PROBE) else "Compute"
            name, docstring = self._doorway.name, [f"{task} {source.result_title}."]
        kind = "_Card" if self._target.has_card else "_"
        opening, itself = f'{kind}Call("{source.title}")', f'globals()["{name}"]'
        annotations = map(result_annotation, function.results, leaves(function.dtypes))
        typed = nested_like(function.dtypes, annotations)
        returns = folded(typed, lambda items: f"tuple[{', '.join(items)}]", dict)
        if source.model:
            itself = f"lambda *given: {receiver}.{name}(*given[{len(self._fields)}:])"
        if source.assigns:
            opening, returns = f'{kind}Block("{source.title}", {receiver}._state)', "None"
        taken = [self._taken(each) for each in function.parameters]
        if probe := self._doorway.probe:
            callee = self._probe_text(probe.name, [bool(each["matters"]) for each in taken])
            body.lines[:0] = [call("_refuse_nans", self._call, callee), ""]
        text = rendering.render(
            "doorway",
            name=name,
            has_card=self._target.has_card,
            receiver=receiver,
            opening=opening,
            itself=itself,
            call=self._call,
            fields=taken[: len(self._fields)],
            parameters=taken[len(self._fields) :],
            looped=any(x.batching is Batching.LOOPED for x in function.parameters),
            sizes={name: size.attr for size, name in self._sizes.items() if size in self._read},
            body=body.lines,
            returns=returns,
            docstring=docstring,
        )
        return [*self._kernels, text]

    def _probe_text(self, name: str, is_taken: list[bool]) -> str:
        """A method's probe reads its own fields, and is given 0 for what a block ignores."""
        if not self._receiver:
            return name
        places = count(len(self._fields))
        given = [f"given[{next(places)}]" if x else "0" for x in is_taken[len(self._fields) :]]
        return f"lambda *given: {call(f'{self._receiver}.{name}', *given, 'given[-1]')}"

    def _body(self) -> Lines:
        doorway, body = self._doorway, Lines()
        if not self._source.assigns and any(map(self._takes_batch, self._function.parameters)):
            with body.under(f"if 0 in {self._call}.batch"):
                body.add("# With no instances, there are only the results' shapes to find.")
                empty = _for_no_instances(self._function, doorway.is_default)
                body.add(*self._version(empty, {}, is_empty=True))
            body.add("")
        if doorway.general:
            terms = self._named(ArrayTerms(doorway.function), doorway.function)
            tests = [f"{terms.term(a)} == {terms.term(b)}" for a, b in doorway.assumed.items()]
            body.add("# The usual case, in which no axis is broadcast to fit another.")
            with body.under(f"if {' and '.join(tests)}"):
                body.add(*self._version(doorway.function, doorway.plans))
                if self._source.assigns:
                    body.add("return")
        plans = {} if doorway.general else doorway.plans
        body.add(*self._version(self._function, plans))
        return body

    def _takes_batch(self, parameter: Parameter) -> bool:
        is_own = parameter.name not in self._fields
        return is_own and parameter.batching in (Batching.FREE, Batching.LOOPED)

    def _version(
        self, version: Function, plans: dict[int, Unrolling], is_empty: bool = False
    ) -> list[str]:
        """Return the lines that compute one version's results, and return or commit them."""
        changes = commits.commits_of(version, self._source)
        version = commits.before_commits(version, changes)
        variables = Variables(self._namer.taken)
        given = version, plans, variables, self._call
        if self._target.has_kernels and not is_empty:
            lowering: ArrayLowering = _host_lowering(self._target)(*given, self._kernel_names)
        else:
            lowering = ArrayLowering(*given)
            if self._target.has_card:
                lowering.terms = CardTerms(version, self._call)
        terms = self._named(lowering.terms, version)
        for each in version.parameters:
            terms.names[each.node] = variables.given(self._local[each.name])
        lowering.write()
        # A probe may round differently, and so miss a NaN. A weight may start as one on purpose.
        refuses_nans = self._doorway.probe and not is_empty and not self._source.is_start
        if changes:
            *staging, commit = commits.commit_lines(changes, terms, self._call)
            refusal = [call("_refuse_nan_weights", self._call)] if refuses_nans else []
            lowering.lines.add(*staging, *refusal, commit)
        else:
            results = self._returned(version, lowering)
            results = call("_without_nans", self._call, results) if refuses_nans else results
            lowering.lines.add(f"return {results}")
        self._kernels += lowering.kernels
        self._passed |= lowering.passed
        return variables.named(lowering.lines.lines)

    def _named(self, terms: ArrayTerms, version: Function) -> ArrayTerms:
        terms.names.update({x.node: self._local[x.name] for x in version.parameters} | self._sizes)
        terms.unconverted = {
            x.node for x in version.parameters if x.name in self._unconverted | self._positions
        }
        terms.read = self._read
        return terms

    def _returned(self, version: Function, lowering: ArrayLowering) -> str:
        terms, ready = lowering.terms, _ready_to_return(version, lowering)
        given: set[Node] = set()
        pairs = zip(version.results, self._function.results, strict=True)
        ready -= {node for node, like in pairs if absent_axes(self._function, like)}

        def result(node: Node, like: Node, dtype: str) -> str:
            if self._doorway.is_default and not like.varies:
                array = call("np.asarray", terms.term(node), _SCALAR_TYPES[dtype])
                return f"{array}[(None,) * len({self._call}.batch) + (...,)]"
            absent = [[size.attr for size in sizes] for sizes in absent_axes(self._function, like)]
            if node in ready:
                name, is_first = terms.term(node), node not in given
                if DTYPES[node.kind] != _SCALAR_TYPES[dtype]:
                    return call(f"{name}.astype", _SCALAR_TYPES[dtype])
                given.add(node)
                return name if is_first else f"{name}.copy()"
            arguments = terms.passed_on(node), str(node.rank), _SCALAR_TYPES[dtype]
            return call(
                f"{self._call}.result", *arguments, optional=repr(absent) if absent else None
            )

        dtypes = self._function.dtypes
        results = map(result, version.results, self._function.results, leaves(dtypes))
        return str(folded(nested_like(dtypes, results), tuple_of, dict))

    def _taken(self, parameter: Parameter) -> dict[str, object]:
        name, source = parameter.name, self._source
        is_computed_with, is_passed = (
            any(node.op == Op.PARAM and node.attr[0] == name for node in nodes)
            for nodes in (self._read, self._passed)
        )
        is_read, is_field = is_computed_with or is_passed, name in self._fields
        options = []
        if name in self._unconverted or (is_passed and not is_computed_with):
            options += ["dtype=None", *["is_mask=True"] * (parameter.node.kind is Kind.MASK)]
        elif name in self._positions:
            options.append("keeps=(np.int64, np.int32)")
        elif parameter.node.kind is Kind.MASK:
            options.append("dtype=np.bool_")
        if parameter.batching is not Batching.FREE and not (is_field or source.assigns):
            options.append(f'batch="{parameter.batching.name.lower()}"')
        if parameter.broadcasts:
            options.append("broadcasts=True")
        if parameter.indexes:
            options.append(f'indexes="{parameter.indexes}"')
        return {
            "name": snake_case(name),
            "source_name": name,
            "value": (
                f'{self._receiver}._state["{self._fields[name]}"]'
                if is_field
                else PUBLIC + snake_case(name)
            ),
            "local": self._local[name] if is_read else "",
            "shape": ", ".join(map(size_text, parameter.node.shape)),
            "options": "".join(f", {each}" for each in options),
            # A block has no batch axes, so the shape of an argument that it ignores means nothing.
            "matters": not source.assigns or is_read or _is_described(parameter, source),
        }


def _host_lowering(target: Target) -> "type[HostLowering]":
    """Import a target's kernel compiler, which is a quarter of all our imports."""
    if target.has_card:
        from hilbertc.targets.cuda.host import CardLowering

        return CardLowering
    from hilbertc.targets.numba.host import HostLowering

    return HostLowering


def _for_no_instances(function: Function, is_default: bool) -> Function:
    """Return the version for an empty batch, which finds the results' shapes and nothing else.

    No instance can fail or loop. Only arguments that decide a shape are still checked. A default
    that is the same for every instance is computed in full, since it may decide one.
    """
    results = tuple(
        x if is_default and not x.varies else build.broadcast(build.ZERO, x.shape)
        for x in function.results
    )
    deciding = frozenset[str]().union(*(each.varies for each in results))
    effects = tuple(
        x for x in function.effects if (x.varies or is_default) and x.varies <= deciding
    )
    names = {x: str(name) for x, name in function.names.items() if not x.rank}
    return replace(function, effects=effects, results=results, names=names)


def _ready_to_return(version: Function, lowering: ArrayLowering) -> set[Node]:
    """Return the results that are a kernel's own arrays, which no other result could share."""
    names = lowering.terms.names
    ready = {x for x, name in lowering.finished.items() if names.get(x) == name}
    if not ready:
        return ready

    def inputs(node: Node) -> tuple[Node, ...]:
        return () if node in ready else node.args

    return ready.difference(walk.ordered((x for x in version.results if x not in ready), inputs))


def _is_described(parameter: Parameter, source: Definition) -> bool:
    """Return whether the source says anything of a parameter's shape."""
    own = [x for x in source.clauses[0].parameters if isinstance(x, tree.Parameter)]
    return bool(parameter.node.rank) or all(x.type for x in own if x.name == parameter.name)


def _only_gathered(function: Function) -> set[str]:
    """Return the parameters that are only indexed once, or read as flags.

    They need no converting.
    """
    whole = set(function.results)
    for node in walk.ordered(function.roots):
        is_flag = node.op == Op.NE and node.args[1].constant == 0
        is_once = not node.loops and not node.indices
        if is_once and node.op in (Op.EQ, Op.NE) and node.args[0] is node.args[1]:
            continue  # the test for NaN, which a flag must pass
        whole.update(node.args[1:] if is_once and (is_flag or node.op == Op.GATHER) else node.args)
    return {each.name for each in function.parameters if each.node not in whole}


def result_annotation(result: Node, dtype: str) -> str:
    array = f"NDArray[{_SCALAR_TYPES[dtype]}]"
    return array if result.rank else f"{_SCALAR_TYPES[dtype]} | {array}"
