"""The array lowering's statements: NumPy code that runs a whole batch at once."""

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op
from hilbertc.memoising import cached_property
from hilbertc.plan.array_policy import ArrayPolicy
from hilbertc.plan.schedule import schedule
from hilbertc.plan.steps import Block, Branch, Compute, Each, Repeat, Step
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.code import call, tuple_of
from hilbertc.targets.numpy.binders import BinderWriter
from hilbertc.targets.numpy.branches import write_branch
from hilbertc.targets.numpy.effects import write_check, write_trace
from hilbertc.targets.numpy.loops import LoopWriter
from hilbertc.targets.numpy.writer import Writer
from hilbertc.targets.variables import Variables


class ArrayLowering(Writer):
    """Writes the body of a doorway. A target with kernels overrides `write` and `step`."""

    def __init__(
        self,
        function: Function,
        plans: dict[int, Unrolling],
        variables: Variables,
        call: str,
    ) -> None:
        super().__init__(function, variables, call)
        self.policy, self._plans = ArrayPolicy(function), plans
        self.results: dict[Node, dict[int, str]] = {}  # of each loop, by slot
        self.kernels: list[str] = []  # the sources of the functions that the body calls
        self.passed: set[Node] = set()  # the tables that kernels are given, in any dtype
        self.finished: dict[Node, str] = {}  # new arrays that a kernel has made for the whole batch

    @cached_property
    def _users(self) -> dict[Node, list[Node]]:
        return walk.users(self.function.roots)

    def write(self) -> None:
        self.block(schedule(self.function.roots, self.policy))

    def block(self, block: Block) -> None:
        # Finding a mask's ones counts them too, which spares a pass over it.
        stored = [step.node for step in block if isinstance(step, Compute)]
        listed = {build.apply(Op.COUNT, x.args[0]): x for x in stored if x.op == Op.NONZERO}
        with self.headings.block():
            for step in block:
                with self.headings.over(self.origin(step)):
                    self.step(step, listed)

    def step(self, step: Step, listed: dict[Node, Node]) -> None:
        """Write a step. `listed` gives the block's list of a mask's ones, by their count."""
        match step:
            case Repeat():
                self.results[step.node] = self.repeat(step)
            case Each():
                self.each(step)
            case Branch():
                write_branch(self, step, set(filter(self.policy.owns, step.selects)))
            case Compute(node) if node.op == Op.CHECK:
                write_check(self, node, step.operands)
            case Compute(node) if node.op == Op.AND and self.terms.has_passed(node):
                pass  # a guard that no read needs any more
            case Compute(node) if node in listed and listed[node] not in self.terms.names:
                self.store(node, f"len({self.stored(listed[node])})")
            case Compute(node) if node.op != Op.NONZERO or node not in self.terms.names:
                self._compute(node, step.donor)

    def repeat(self, step: Repeat) -> dict[int, str]:
        """Write a loop in Python, and return where its results are, by slot."""
        plan = self._plans.get(Loop.of(step.node).id, Unrolling())
        return LoopWriter(self, step, self.policy, plan).write()

    def each(self, step: Each) -> None:
        BinderWriter(self, step).write()

    def _compute(self, node: Node, donor: Node | None) -> None:
        match node.op:
            case Op.RESULT:
                self.terms.names[node] = self.results[node.args[0]][node.attr]
                if self.policy.owns(node):
                    self.terms.owned.add(node)
            case Op.TRACE:
                write_trace(self, node)
            case Op.SCATTER:
                self._scatter(node, donor is not None)
            case Op.SELECT if self.policy.owns(node):
                donors = {node: donor} if donor else {}
                write_branch(self, Branch([node], ([], []), donors), {node})
            case Op.GATHER if node.loops and not node.rank and len(self._users.get(node, ())) > 2:
                self.terms.reread.add(node)
                self.store(node, self.terms.fresh(node))
            case _:
                self.store(node, self.terms.fresh(node))

    def _scatter(self, node: Node, is_donated: bool) -> None:
        terms, scatter = self.terms, Scatter.of(node)
        name = self.own(node, scatter.table, self.frame_of(node), is_donated)
        value, masks = terms.lifted(scatter.value, len(scatter.written)), self.storage[name].masks
        if terms.has_passed(scatter.ok) and not masks and terms.is_plain_index(scatter.indices):
            cells = terms.subscript(name, scatter.table, scatter.indices)
            self.lines.add(f"{cells} {'+=' if scatter.adds else '='} {value}")
            return
        index = tuple_of(terms.index(scatter.table, scatter.indices))
        options = terms.options(scatter.ok, scatter.depth, *masks)
        self.lines.add(
            call("_add_at" if scatter.adds else "_set_at", name, index, value, **options)
        )
