"""The calls that launch a doorway's kernels over a batch."""

from collections.abc import Mapping, Sequence

from hilbertc.ir import build
from hilbertc.ir import walk as graph
from hilbertc.ir.hints import hint_for
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel import choosing, walk
from hilbertc.kernel.costs import counted_cost, only_checks, searches
from hilbertc.kernel.regions import Region, lower_region
from hilbertc.kernel.statements import Call, Code, For, Kernel, Trace
from hilbertc.plan.kernel_policy import KernelPolicy
from hilbertc.plan.steps import Each, Repeat, defined
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.code import DTYPES, Precedence, call, conjunction, joined, tuple_of
from hilbertc.targets.names import Namer
from hilbertc.targets.numba.printer import ADDRESSES, KernelPrinter
from hilbertc.targets.numpy.array_terms import ArrayTerms
from hilbertc.targets.numpy.effects import spelt_message
from hilbertc.targets.numpy.writer import Writer

_JOINS = {
    Reduction.SUM: "np.add",
    Reduction.PRODUCT: "np.multiply",
    Reduction.MOST: "np.maximum",
    Reduction.LEAST: "np.minimum",
    Reduction.ARGMAX: "np.argmax",
}


class Kernels:
    """Writes the kernels of one doorway into `sources`."""

    def __init__(
        self, function: Function, plans: dict[int, Unrolling], names: Namer, sources: list[str]
    ) -> None:
        self._sources = sources
        self._function, self._plans, self._names = function, plans, names
        self._policy = KernelPolicy(function)
        self._read = [x for x in graph.ordered(function.roots) if x.op == Op.RESULT]

    def launch(self, caller: Writer, step: Repeat | Each) -> dict[Node, str]:
        """Write a region's kernels and the call to them. Return where each result is.

        That of a loop is given for the carried value.
        """
        function, owners = self._function, defined(step)
        wanted = {x.attr for x in self._read if x.args[0] in owners}
        region = lower_region(
            function, step, wanted, self._plans, self._policy, caller.terms.unconverted
        )
        name = self._names.fresh(f"{function.name}_{region.single.title}")
        launch = _Launch(caller, step, region)
        self._sources += launch.sources(name)
        # The greatest terms of an argmax are an output too, which only the launcher reads.
        outputs = region.single.outputs
        last = {each.node: each for each in outputs}
        results = {node: caller.namer.fresh(hint_for(function, node)) for node in last}
        targets = [results[each.node] if last[each.node] is each else "_" for each in outputs]
        text = launch.call(name)
        caller.lines.add(f"{tuple_of(targets)} = {text}" if targets else text)
        for node in owners:
            if node in results and caller.frame_of(node) != caller.frame_of(*owners):
                narrowed = call("_own_batch", results[node], str(node.rank), caller.batch(node))
                caller.lines.add(f"{results[node]} = {narrowed}")
        return results


class _Launch:
    def __init__(self, caller: Writer, step: Repeat | Each, region: Region) -> None:
        self._caller, self._step, self._region = caller, step, region
        self._terms, self._kernel = caller.terms, region.single
        self._statements = list(walk.statements_in(self._kernel.body))
        used = {each.routine for each in self._statements if isinstance(each, Call)}
        self._routines = [each for each in ADDRESSES if each in used]
        self._checks: list[Node] = []
        self._single = KernelPrinter(self._kernel, self._checks, self._routines)
        self._several = region.vectorised and KernelPrinter(
            region.vectorised, self._checks, self._routines
        )
        self._inner = inner_sizes(self._kernel, region.plain)
        outermost = (each for each in self._kernel.body if isinstance(each, For))
        self._group = max((each.step for each in outermost), default=1) if self._kernel.parts else 1

    def sources(self, name: str) -> list[str]:
        doorway = self._caller.function.name
        found = [self._single.source(f"_{name}_kernel", doorway, self._group, self._inner)]
        if self._several:
            found.append(self._several.source(f"_{name}_vectorised", doorway, 1, self._inner))
        return found

    def call(self, name: str) -> str:
        caller, terms, kernel = self._caller, self._terms, self._kernel
        cost, is_exact = counted_cost(self._region.plain, self._is_known)
        traces, owners = self._single.traces, defined(self._step)
        live = caller.conditions(Loop.of(owners[0]).live) if not kernel.parts else []
        sizes = [terms.term(size) for size in kernel.sizes if size not in self._inner]
        for library, routines in map(ADDRESSES.__getitem__, self._routines):
            sizes += [call("_routine", repr(library), repr(each)) for each in routines]
        outputs = [
            [
                terms.shape(x.buffer.sizes),
                DTYPES[x.buffer.kind],
                *([_JOINS[x.how]] if x.how else []),
            ]
            for x in kernel.outputs
        ]
        names_instance = any(check.attr.after_instance is not None for check in self._checks)
        return call(
            "_launch",
            f"_{name}_kernel",
            caller.whole_batch() if traces else caller.shape_of(caller.frame_of(*owners)),
            work=spelt_cost(cost, terms),
            live=conjunction(live) if live else None,
            firsts=self._firsts() if live else None,
            guessed=None if is_exact else "True",
            count=_most(kernel.parts.count, terms) if kernel.parts else None,
            group=self._group if self._group > 1 else None,
            vectorised=self._vectorised(f"_{name}_vectorised"),
            sizes=_listed(sizes),
            inner=_listed([terms.term(size) for size in self._inner]),
            inputs=_listed([self._input(x) for x in kernel.inputs]),
            samplers=_listed([f"({terms.term(x.args[0])}, {x.rank})" for x in kernel.samplers]),
            prepare="_with_guides" if kernel.samplers else None,
            iterations=(
                spelt_cost(searches(self._region.plain, self._is_known), terms)
                if kernel.samplers
                else None
            ),
            outputs=_listed(list(map(tuple_of, outputs))),
            scratch=self._scratch(self._single),
            messages=_listed(list(map(_message, self._checks))),
            whole=caller.whole_batch() if names_instance else None,
            reporter=call("_reporter", *map(self._trace, traces)) if traces else None,
        )

    def _firsts(self) -> str | None:
        """Print what a loop gives if no instance runs it."""
        loop = Loop.of(defined(self._step)[0])
        firsts = dict(zip(loop.variables, loop.firsts, strict=True))
        return _listed([self._terms.term(firsts[each.node]) for each in self._kernel.outputs])

    def _input(self, node: Node) -> str:
        dtype = "None" if node in self._terms.unconverted else DTYPES[node.kind]
        return f"({self._terms.term(node)}, {node.rank}, {dtype})"

    def _is_known(self, count: Node) -> bool:
        """Return whether the caller has a count to hand."""
        given = {*self._kernel.sizes, *self._kernel.inputs}
        parts = graph.ordered([count], lambda x: () if x in given else x.args)
        return all(x in given or x.op in (Op.CONST, Op.ADD, Op.SUB) for x in parts)

    def _scratch(self, printer: KernelPrinter) -> str | None:
        rooms = [
            [
                self._terms.shape(x.sizes),
                DTYPES[x.kind],
                *(['"optional"'] if x in printer.optional else []),
            ]
            for x in printer.scratch
        ]
        return _listed(list(map(tuple_of, rooms)))

    def _vectorised(self, name: str) -> str | None:
        if not (self._several and self._region.vectorised):
            return None
        swept = choosing.swept_buffers(self._region.plain)
        columns = [str(at) for at, x in enumerate(self._kernel.inputs.values()) if x in swept]
        width = str(self._region.vectorised.width)
        return call(
            "_Vectorised", name, width, scratch=self._scratch(self._several), swept=_listed(columns)
        )

    def _trace(self, trace: Trace) -> str:
        first, *texts = trace.trace.attr
        values = (self._single.scratch.index(each) for each in trace.values)
        return repr([first, *(x for pair in zip(values, texts, strict=True) for x in pair)])


def inner_sizes(kernel: Kernel, code: Code) -> list[Node]:
    """Return the sizes that bound loops within loops, and are the same in every launch."""
    loops = (each for each in walk.statements_in(code) if isinstance(each, For))
    inner = (x for loop in loops for x in walk.statements_in(loop.body) if isinstance(x, For))
    rare = (
        x
        for check in walk.statements_in(code)
        if only_checks(check)
        for x in walk.statements_in((check,))
    )
    cold = set(map(id, rare))
    bounds = {each.stop for each in inner if id(each) not in cold}
    return [node for node, size in kernel.sizes.items() if size in bounds and not node.loops]


def spelt_cost(cost: Mapping[tuple[Node, ...], int], terms: ArrayTerms) -> str:
    """Print a sum of products of counts, for the instance in which each is greatest."""
    products = []
    for counts, times in cost.items():
        factors = [_most(count, terms) for count in counts if count is not build.ONE]
        products.append(joined("*", Precedence.PRODUCT, [str(times), *factors], "1"))
    return joined("+", Precedence.SUM, products, "0")


def _message(node: Node) -> str:
    """Print a check's message, with the number of each value in its place."""
    check = Check.of(node)
    return tuple_of(spelt_message(check.message, list(map(str, range(len(check.values))))))


def _most(count: Node, terms: ArrayTerms) -> str:
    return call("_most_iterations", terms.term(count)) if count.varies else terms.term(count)


def _listed(items: Sequence[str]) -> str | None:
    return f"[{', '.join(items)}]" if items else None
