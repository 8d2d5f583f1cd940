"""A kernel as a Python function, which the runtime's walker turns into LLVM."""

from hilbertc.ir.names import Origin, origin_of
from hilbertc.ir.nodes import LARGEST_COUNT
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import ZERO, Apply, AsReal, Buffer, Constant, Expression, Variable
from hilbertc.kernel.runs import usual_runs
from hilbertc.kernel.statements import (
    BreakIf,
    Call,
    ChooseLanes,
    Code,
    Declare,
    Deferred,
    Fail,
    Fill,
    For,
    If,
    Kernel,
    Let,
    Parts,
    Poll,
    Report,
    Routine,
    Statement,
    Store,
    Swap,
    Trace,
)
from hilbertc.kernel.tidying import for_reading
from hilbertc.targets import rendering
from hilbertc.targets.code import DTYPES, Lines, Precedence, call, parenthesise, tuple_of
from hilbertc.targets.headings import Headings
from hilbertc.targets.names import Namer, choices_for
from hilbertc.targets.numba.predicting import with_predicted_argmaxes
from hilbertc.targets.numba.prefetching import with_prefetches
from hilbertc.targets.numba.syntax import ExpressionPrinter
from hilbertc.targets.numpy.effects import filled_in, interleaved
from hilbertc.targets.variables import Variables

_SPAN = "begin", "end"


class KernelPrinter:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self._lines = kernel, Lines()
        namer, sizes = Namer(_SPAN), kernel.sizes.values()
        self._names = {x: namer.fresh(x.hint, keep_case=x in sizes) for x in kernel.parameters}
        self._variables = Variables(namer.taken, in_kernel=True)
        self._expressions = ExpressionPrinter(self.name, usual_runs(kernel.body))
        self._spans = [_SPAN]  # the names for where a part lies on each axis
        self._counts: tuple[Expression, ...] = ()  # of the nest that is in parts
        self._depth = 0  # how many of its loops stand around the next statement
        self._parameters = [*map(self.name, kernel.parameters)]

    def source(self, name: str, doorway: str, decorator: str) -> str:
        self._headings = Headings(self._lines, doorway)
        self._block(self._body())
        return rendering.render(
            "kernel",
            decorator=decorator,
            name=name,
            doorway=doorway,
            title=self.kernel.title,
            parameters=self._parameters,
            width=self.kernel.width,
            body=self._variables.named(self._lines.lines),
        )

    def name(self, each: Variable | Buffer) -> str:
        if each not in self._names:
            self._names[each] = self._variables.new(each.hint, isinstance(each, Buffer))
        return self._names[each]

    def printed(self, value: Expression) -> str:
        return self._expressions.printed(value)

    def shape(self, buffer: Buffer) -> str:
        return tuple_of(map(self.printed, buffer.shape))

    def _body(self) -> Code:
        body = with_prefetches(self.kernel.body, {*self.kernel.inputs.values()})
        return for_reading(with_predicted_argmaxes(body))

    def _scratch(self, buffer: Buffer, **options: str) -> str:
        return call("_scratch", self.shape(buffer), DTYPES[buffer.kind], **options)

    def _steps(self, loop: For, bounds: list[str]) -> str:
        return call("range", *bounds, *([step] if (step := self._step(loop)) != "1" else []))

    def _block(self, code: Code) -> None:
        with self._headings.block():
            for statement in code:
                with self._headings.over(self._origin(statement)):
                    self._statement(statement)

    def _origin(self, statement: Statement) -> Origin | None:
        """Return the definition that a statement was inlined from, if a new variable tells."""
        match statement:
            case Let(new) | For(new) | Declare(new) | If(_, (*_, Let(new)), (_, *_)):
                return None if new in self._names else origin_of(new.hint)
        return None

    def _statement(self, statement: Statement) -> None:
        lines, printed, expressions = self._lines, self.printed, self._expressions
        match statement:
            case Let(variable, Apply(Op.ADD, (first, term))) if first is variable:
                lines.add(f"{self.name(variable)} += {printed(term)}")
            case Let(variable, value):
                lines.add(f"{self.name(variable)} = {printed(value)}")
            case Store(buffer, at, value, adds, None):
                sign = "+=" if adds else "="
                lines.add(f"{expressions.cell(buffer, at)} {sign} {printed(value)}")
            case Store(buffer, at, value, _, where) if where:
                cells = expressions.cells(buffer, at)
                lines.add(call("_vstore", *cells, printed(value), *expressions.mask(where)))
            case Fill(buffer, source, where):
                both = self.name(buffer), self.name(source) if source else "None"
                lines.add(call("_copy", *both, *([printed(where)] if where else [])))
            case Swap(buffer, other):
                a, b = self.name(buffer), self.name(other)
                lines.add(f"{a}, {b} = {b}, {a}")
            case Declare(buffer):
                lines.add(f"{self.name(buffer)} = {self._scratch(buffer)}")
            case If():
                self._if(statement)
            case For():
                self._for(statement)
            case Parts():
                self._parts(statement)
            case ChooseLanes(widths, sizes, gains, most, has_sum, if_short):
                axes = (f"({printed(x)}, {y:.3g})" for x, y in zip(sizes, gains, strict=True))
                choice = call(
                    "_lanes_for",
                    str(most),
                    *axes,
                    has_sum="True" if has_sum else None,
                    if_short=tuple_of(map(printed, if_short)) if if_short else None,
                )
                lines.add(f"{', '.join(map(self.name, widths))} = {choice}")
            case Deferred(body):
                lines.add("_build_when_reached()")
                self._block(body)
            case BreakIf(condition):
                with lines.under(f"if {expressions.condition(condition)}"):
                    lines.add("break")
            case Fail(check, values, where):
                template, places = filled_in(Check.of(check))
                shown = (values[at] for at in places)
                given = template, *(
                    printed(x.operand if isinstance(x, AsReal) else x) for x in shown
                )
                mask = printed(where) if where else None
                lines.add(f"raise {call('_fault', *given, where=mask)}")
            case Trace(trace, values):
                lines.add(call("_show", *interleaved(trace.attr, [*map(self.name, values)])))
            case Poll(cost, None):
                lines.add(call("_poll", printed(cost)))
            case Poll(cost, Report(values, form, is_nested)):
                report = [*map(printed, values), *([repr(form)] if form else [])]
                if is_nested:
                    lines.add(call("_report", *report))
                lines.add(
                    call("_poll", printed(cost), report=None if is_nested else tuple_of(report))
                )
            case Call():
                self._call(statement)

    def _if(self, branch: If) -> None:
        tests = [self._expressions.condition(branch.condition)]
        while len(branch.then) == 1 and not branch.otherwise:
            if not isinstance(inner := branch.then[0], If) or inner.otherwise:
                break
            branch = inner
            tests.append(self._expressions.condition(branch.condition))
        binding = Precedence.AND if tests[1:] else Precedence.CONDITIONAL
        with self._lines.under(f"if {' and '.join(parenthesise(x, binding) for x in tests)}"):
            self._block(branch.then)
        if branch.otherwise:
            with self._lines.under("else"):
                self._block(branch.otherwise)

    def _parts(self, parts: Parts) -> None:
        lines, self._counts = self._lines, parts.counts
        axes, code, self._spans = [], parts.body, []
        for count in parts.counts:
            loop = next(x for x in walk.all_of(For, code) if x.is_part)
            axes += [self.printed(count), self._step(loop)]
            index = loop.variable.hint.removeprefix("first_")
            begin, end = (self._variables.new(f"{x}_{index}") for x in _SPAN)
            self._spans.append((begin, end) if self._spans else _SPAN)
            code = loop.body
        names = ", ".join(name for span in self._spans for name in span)
        with lines.under(f"for {names} in {call('_parts', *axes, work=self.printed(parts.work))}"):
            self._block(parts.body)
            if parts.joins:
                with lines.under("with _in_order"):
                    self._block(parts.joins)

    def _step(self, loop: For) -> str:
        return self.name(loop.width) if loop.width else str(loop.step)

    def _for(self, loop: For) -> None:
        """What a loop first assigns ends with it, though another may hold the same statements."""
        known = len(self._names)
        self._loop(loop)
        while len(self._names) > known:
            self._names.popitem()

    def _loop(self, loop: For) -> None:
        lines, counter = self._lines, self.name(loop.variable)
        start = self.printed(loop.start)
        is_endless = isinstance(loop.stop, Constant) and loop.stop.value >= LARGEST_COUNT
        stop = self.printed(loop.stop) if loop.stop and not is_endless else "_FOREVER"
        if loop.is_part:
            begin, end = self._spans[self._depth]
            start = begin if loop.start == ZERO else call("max", start, begin)
            stop = end if loop.stop == self._counts[self._depth] else call("min", stop, end)
        self._depth += loop.is_part
        with lines.apart() as body:
            self._block(loop.body)
        self._depth -= loop.is_part
        is_read = loop.variable in self._expressions.read
        if loop.unrolling.iterations > 1 or loop.unrolling.full:
            names, hint = (counter, self._variables.new("trip")), loop.variable.hint
            count = call("max", stop, "0") if any(x.low < 0 for x in loop.counts) else stop
            text = rendering.counted_loop(loop.unrolling, names, hint, count, body, is_read)
            return lines.add(text)
        bounds = [stop] if (start, self._step(loop)) == ("0", "1") else [start, stop]
        steps = self._steps(loop, bounds)
        counter = counter if is_read else f"_{next(choices_for(loop.variable.hint))}"
        with lines.under(f"for {counter} in {steps}"):
            lines.add(*body)

    def _call(self, statement: Call) -> None:
        lines, buffers = self._lines, [self.name(each) for each in statement.buffers]
        scalars = [self.printed(each) for each in statement.scalars]
        match statement.routine:
            case Routine.MULTIPLY:
                (out, a, b), sizes = buffers, scalars[:3]
                in_a, in_b = scalars[3:5], scalars[5:]
                with lines.under(f"if {call('_suits_tiles', *sizes, in_a[1], in_b[0])}"):
                    factors = tuple_of([a, *in_a]), tuple_of([b, *in_b])
                    lines.add(call("_multiply", out, *sizes, *factors))
                with lines.under("else"):
                    self._block(statement.otherwise)
            case Routine.PREFETCH:
                lines.add(call("_prefetch", *buffers, *scalars))
            case Routine.SOLVE:
                lines.add(call("_solve_in_place", *buffers))
            case Routine.ARGSORT:
                row = f"[{', '.join(scalars)}]" if scalars else ""
                order, spare, x = buffers
                lines.add(call("_sort_positions", order + row, spare, x + row))
