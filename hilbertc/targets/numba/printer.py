"""A kernel as a Python function, for Numba."""

from collections.abc import Collection

from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import TRUE, ZERO, Apply, Buffer, Constant, Expression, Variable
from hilbertc.kernel.runs import usual_runs
from hilbertc.kernel.statements import (
    BreakIf,
    Call,
    Code,
    Declare,
    Fail,
    Fill,
    For,
    If,
    Kernel,
    Let,
    Poll,
    Routine,
    Statement,
    Store,
    Swap,
    Trace,
)
from hilbertc.targets import rendering
from hilbertc.targets.code import Lines, Precedence, call, parenthesise, tuple_of
from hilbertc.targets.names import Namer
from hilbertc.targets.numba.predicting import with_predicted_argmaxes
from hilbertc.targets.numba.syntax import ExpressionPrinter

# Each routine's addresses: the library that has them, and their names there.
ADDRESSES = {Routine.MULTIPLY: ("blas", ["dgemm", "dgemv"]), Routine.SOLVE: ("lapack", ["dgesv"])}
# The names that the template and the statements below use.
_RESERVED = "first last layout at watch fault until_poll instance block unit parts report stop one"
_RESERVED += " dgemm dgemv dgesv"


class KernelPrinter:
    """Prints one kernel. `checks` numbers the messages of all the kernels of its region."""

    def __init__(self, kernel: Kernel, checks: list[Node], routines: list[Routine]) -> None:
        self._kernel, self._checks, self._routines = kernel, checks, routines
        self._namer, self._lines = Namer(_RESERVED.split()), Lines()
        self._names: dict[Variable | Buffer, str] = {}
        self._expressions = ExpressionPrinter(self._name)
        self._expressions.runs = usual_runs(kernel.body)
        self._branches = 0
        self.scratch = walk.declared(kernel.body)
        self.optional: set[Buffer] = set()  # scratch that need exist only if a branch is taken
        self.traces: list[Trace] = []

    def source(self, name: str, doorway: str, group: int, inner: Collection[Node]) -> str:
        """Return the function. Its `inner` sizes come last, and may be constants."""
        kernel, parts = self._kernel, self._kernel.parts
        sizes = [self._name(y) for x, y in kernel.sizes.items() if x not in inner]
        lengths = [self._name(kernel.sizes[each]) for each in inner]
        given = [*kernel.inputs.values(), *(table for table, _ in kernel.samplers.values())]
        results = [each.buffer for each in kernel.outputs]
        arrays = {each: self._array_name(each) for each in (*given, *results)}
        with self._lines.apart() as shapes:
            self._lines.add(*(f"{each} = _length({each})" for each in lengths))
            for buffer in self.scratch:
                self._restate(self._name(buffer), self._name(buffer), buffer)
        with self._lines.apart() as body:
            if kernel.width > 1:
                self._bind_lanes(arrays)
            else:
                self._bind_instance(arrays)
            if parts:
                span = call(
                    "_part_of", self._printed(parts.stop), "parts", "unit % parts", str(group)
                )
                self._lines.add(f"{self._name(parts.begin)}, {self._name(parts.end)} = {span}")
            self._block(with_predicted_argmaxes(kernel.body))
        return rendering.render(
            "kernel",
            name=name,
            doorway=doorway,
            title=kernel.title,
            parameters=[
                *(["parts"] if parts else []),
                *sizes,
                *(name for each in self._routines for name in ADDRESSES[each][1]),
                *lengths,
                *arrays.values(),
                *map(self._name, self.scratch),
                *(["report", "stop"] if self.traces else []),
            ],
            has_parts=bool(parts),
            polls=any(isinstance(each, Poll) for each in walk.statements_in(kernel.body)),
            width=kernel.width,
            shapes=shapes,
            body=body,
        )

    def _name(self, each: Variable | Buffer) -> str:
        if each not in self._names:
            is_size = each in self._kernel.sizes.values()
            self._names[each] = self._namer.fresh(each.hint, keep_case=is_size)
        return self._names[each]

    def _printed(self, value: Expression) -> str:
        return self._expressions.printed(value)

    def _array_name(self, each: Variable | Buffer) -> str:
        """Name the parameter that holds something for every instance."""
        is_sampler = any(each is table for table, _ in self._kernel.samplers.values())
        if is_sampler or (self._kernel.width > 1 and isinstance(each, Buffer)):
            return self._name(each)
        return self._namer.fresh(f"all_{self._name(each)}")

    def _restate(self, name: str, array: str, buffer: Buffer, *leading: str) -> None:
        """Bind an array, saying which of its lengths are constant or equal to others."""
        shape = [*leading, *map(self._printed, buffer.shape)]
        self._lines.assign(
            [(name, call("_shaped", array, tuple_of(shape)) if shape[1:] else array)]
        )

    def _bind_instance(self, arrays: dict[Variable | Buffer, str]) -> None:
        kernel, lines = self._kernel, self._lines
        needed = walk.reads(kernel.body) | walk.reads_of(
            kernel.parts.stop if kernel.parts else ZERO
        )
        given = [*kernel.inputs.values(), *(row for _, row in kernel.samplers.values())]
        for column, each in enumerate(given):
            if isinstance(each, Buffer) and each in needed:
                self._restate(self._name(each), f"{arrays[each]}[_uint(at[{column}])]", each)
            elif each in needed:
                row = f"at[{column}]"
                value = f"{arrays[each]}[_uint({row})]" if each in arrays else row
                lines.add(f"{self._name(each)} = {value}")
        for output in kernel.outputs:
            buffer, row = output.buffer, "unit" if output.how else "instance"
            if buffer.shape:
                self._restate(self._name(buffer), f"{arrays[buffer]}[_uint({row})]", buffer)
            else:
                self._expressions.scalars[buffer] = f"{arrays[buffer]}[_uint({row})]"

    def _bind_lanes(self, arrays: dict[Variable | Buffer, str]) -> None:
        kernel, lines, rows = self._kernel, self._lines, self._expressions.rows
        needed = walk.reads(kernel.body)
        lines.add(f"instance = _vmin(_lanes(block, {kernel.width}), last - 1)")
        given = [*kernel.inputs.values(), *(row for _, row in kernel.samplers.values())]
        for column, each in enumerate(given):
            row = f"_vrows(layout[{column}], instance)"
            if isinstance(each, Buffer) and each in needed:
                rows[each] = self._namer.fresh(f"{self._name(each)}_row")
                lines.add(f"{rows[each]} = {row}")
            elif each in needed:
                value = f"_vload({arrays[each]}, ({row},), True)" if each in arrays else row
                lines.add(f"{self._name(each)} = {value}")
        rows |= {each.buffer: "instance" for each in kernel.outputs}

    def _block(self, code: Code) -> None:
        for statement in code:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        lines, printed, expressions = self._lines, self._printed, self._expressions
        match statement:
            case Let(variable, Apply(Op.ADD, (first, term))) if (
                first is variable and not variable.has_lanes
            ):
                lines.add(f"{self._name(variable)} += {printed(term)}")
            case Let(variable, value):
                lines.add(f"{self._name(variable)} = {printed(value)}")
            case Store(buffer, at, value, adds, None):
                lines.add(
                    f"{expressions.cell(buffer, at)} {'+=' if adds else '='} {printed(value)}"
                )
            case Store(buffer, at, value, _, where) if where:
                lines.add(
                    call("_vstore", *expressions.cells(buffer, at), printed(value), printed(where))
                )
            case Fill():
                self._fill(statement)
            case Swap(buffer, other):
                a, b = self._name(buffer), self._name(other)
                lines.add(f"{a}, {b} = {b}, {a}")
            case Declare(buffer):
                self._declare(buffer)
            case If():
                self._if(statement)
            case For():
                self._for(statement)
            case BreakIf(condition):
                with lines.under(f"if {expressions.condition(condition)}"):
                    lines.add("break")
            case Fail():
                self._fail(statement)
            case Trace():
                lines.add(f"_call_at(report, ({len(self.traces)}, instance))")
                self.traces.append(statement)
                with lines.under("if stop[0]"):
                    lines.add("return")
            case Poll(cost):
                lines.add(rendering.render("poll", cost=printed(cost)).rstrip("\n"))
            case Call():
                self._call(statement)

    def _fill(self, fill: Fill) -> None:
        def own(buffer: Buffer | None) -> str:
            if buffer and fill.where:
                return f"{self._name(buffer)}[_vlane({self._expressions.rows[buffer]}, one)]"
            return self._name(buffer) if buffer else "None"

        copy = call("_copy", own(fill.buffer), own(fill.source))
        if not fill.where:
            return self._lines.add(copy)
        with self._lines.under(f"for one in range({self._kernel.width})"):
            if fill.where == TRUE:
                return self._lines.add(copy)
            with self._lines.under(f"if _vlane({self._printed(fill.where)}, one)"):
                self._lines.add(copy)

    def _declare(self, buffer: Buffer) -> None:
        """Scratch that no argument bounds might be too large, and only a branch might need it."""
        lengths = [size for size in buffer.shape if not isinstance(size, Constant)]
        is_unbounded = len(lengths) > 1 or any(size.varies for size in buffer.sizes)
        if self._branches and is_unbounded:
            self.optional.add(buffer)
            tests = [parenthesise(self._printed(x), Precedence.AND) for x in dict.fromkeys(lengths)]
            with self._lines.under(f"if not {self._name(buffer)}.size and {' and '.join(tests)}"):
                self._lines.add("fault[0], fault[1] = -1, first", "return")

    def _if(self, branch: If) -> None:
        tests = [self._expressions.condition(branch.condition)]
        while len(branch.then) == 1 and not branch.otherwise:
            if not isinstance(inner := branch.then[0], If) or inner.otherwise:
                break
            branch = inner
            tests.append(self._expressions.condition(branch.condition))
        self._branches += 1
        binding = Precedence.AND if tests[1:] else Precedence.CONDITIONAL
        with self._lines.under(f"if {' and '.join(parenthesise(x, binding) for x in tests)}"):
            self._block(branch.then)
        if branch.otherwise:
            with self._lines.under("else"):
                self._block(branch.otherwise)
        self._branches -= 1

    def _for(self, loop: For) -> None:
        lines, counter = self._lines, self._name(loop.variable)
        stop = self._printed(loop.stop) if loop.stop else "_FOREVER"
        if loop.start == ZERO:
            self._expressions.counters.add(loop.variable)
        with lines.apart() as body:
            self._block(loop.body)
        is_read = loop.variable in walk.reads(loop.body)
        if loop.unrolling.turns > 1 or loop.unrolling.full:
            trip = self._namer.fresh("trip")
            count = call("max", stop, "0") if any(x.low < 0 for x in loop.counts) else stop
            text = rendering.counted_loop(loop.unrolling, counter, trip, count, body, is_read)
            return lines.add(text)
        bounds = (
            [stop] if loop.start == ZERO and loop.step == 1 else [self._printed(loop.start), stop]
        )
        bounds += [str(loop.step)] if loop.step > 1 else []
        with lines.under(
            f"for {counter if is_read else '_' + counter} in {call('range', *bounds)}"
        ):
            lines.add(*body)

    def _fail(self, fail: Fail) -> None:
        if fail.check not in self._checks:
            self._checks.append(fail.check)
        values = ["instance", *map(self._printed, fail.values)]
        if fail.where:
            self._lines.add(f"one = _vfirst({self._printed(fail.where)})")
            values = [call("_vlane", each, "one") for each in values]
        report = [str(self._checks.index(fail.check) + 1), *values]
        self._lines.assign([(f"fault[{slot}]", text) for slot, text in enumerate(report)])
        self._lines.add("return")

    def _call(self, statement: Call) -> None:
        lines, buffers = self._lines, [self._name(each) for each in statement.buffers]
        scalars = [self._printed(each) for each in statement.scalars]
        match statement.routine:
            case Routine.MULTIPLY:
                with lines.under(f"if {call('_suits_blas', 'dgemm', *scalars[:3])}"):
                    lines.add(call("_multiply", "dgemm", "dgemv", *buffers, *scalars))
                with lines.under("else"):
                    self._block(statement.otherwise)
            case Routine.SOLVE:
                lines.add(call("_solve_in_place", "dgesv", *buffers))
            case Routine.ARGSORT:
                row = f"[{', '.join(scalars)}]" if scalars else ""
                order, spare, x = buffers
                lines.add(call("_sort_positions", order + row, spare, x + row))
